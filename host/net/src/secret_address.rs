//! An address that is itself a credential, as that of a published calendar is. A plugin gets a stand-in for it.

use secrecy::{ExposeSecret, SecretString};
use toolkeep_core::PLACEHOLDER;
use url::{Position, Url};

use crate::pattern::HostPattern;

const ENCODED_PLACEHOLDER: &str = "%5BREDACTED%5D";
const CALENDAR_ENDING: &str = ".ics";
/// A shorter text, such as the path `calendar`, turns up in responses by chance, and redacting it would damage them.
const MIN_REDACTED_BYTES: usize = 16;

/// An address of which only the origin may be shown.
#[derive(Clone, Debug)]
pub struct SecretAddress {
    origin: HostPattern,
    /// Its scheme, host and port, and the first slash.
    start: String,
    /// The path and the query that follow.
    secret: SecretString,
    /// What the stand-in ends with, so that it still looks like a calendar or a folder.
    ending: &'static str,
}

impl SecretAddress {
    /// Reads an address as people copy it. Returns `None` if `text` is no web address, or has nothing after its host.
    pub fn of(text: &str) -> Option<Self> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("https", text.trim()));
        let is_webcal = scheme.to_ascii_lowercase().starts_with("webcal");
        let url = Url::parse(&format!("{}://{rest}", if is_webcal { "https" } else { scheme })).ok()?;
        let origin = HostPattern::origin_of(&url)?;
        let secret = url[Position::BeforePath..Position::AfterQuery].strip_prefix('/')?;
        let ending = match url.path().to_ascii_lowercase() {
            path if is_webcal || path.ends_with(CALENDAR_ENDING) => CALENDAR_ENDING,
            _ if secret.ends_with('/') => "/",
            _ => "",
        };
        let start = format!("{}/", url.origin().ascii_serialization());
        (!secret.is_empty()).then(|| Self { origin, start, secret: secret.into(), ending })
    }

    /// Where it leads.
    pub fn origin(&self) -> &HostPattern {
        &self.origin
    }

    /// Whether it is that of an `.ics` file, or has a query, as an export does and an account's folder does not.
    pub fn is_download(&self) -> bool {
        self.ending == CALENDAR_ENDING || self.secret.expose_secret().contains('?')
    }

    /// What a plugin and the owner are shown in its place.
    pub fn stand_in(&self) -> String {
        format!("{}{PLACEHOLDER}{}", self.start, self.ending)
    }

    /// The real address, if `url` is the stand-in or a path below it. The secret goes into no other place of a request,
    /// where a server might publish it.
    pub fn behind(&self, url: &str) -> Option<Url> {
        let path = url.strip_prefix(&self.start)?;
        let rest = path.strip_prefix(PLACEHOLDER).or_else(|| path.strip_prefix(ENCODED_PLACEHOLDER))?;
        if rest == self.ending {
            return format!("{}{}", self.start, self.secret.expose_secret()).parse().ok();
        }
        let below = format!("{}{}{rest}", self.start, self.stem());
        let is_below = rest.trim_start_matches(CALENDAR_ENDING).starts_with('/') && !below.contains('?');
        below.parse().ok().filter(|_| is_below)
    }

    /// The texts to redact: the whole secret, and each key in it, which a server may repeat as a file's name.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        self.keys().chain(Some(self.stem()).filter(|whole| whole.len() >= MIN_REDACTED_BYTES))
    }

    /// The runs of letters and digits in it that look random.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let runs = self.stem().split(|c: char| !c.is_ascii_alphanumeric());
        runs.filter(|run| run.len() >= MIN_REDACTED_BYTES && !run.bytes().all(|byte| byte.is_ascii_lowercase()))
    }

    /// The part that the placeholder stands for.
    fn stem(&self) -> &str {
        let secret = self.secret.expose_secret();
        secret.strip_suffix(self.ending).unwrap_or(secret)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stand_in_leads_back_to_the_address_however_that_was_written() {
        for (written, stand_in, real) in [
            ("https://a.example/k/basic.ics", "https://a.example/[REDACTED].ics", "https://a.example/k/basic.ics"),
            (" WEBCAL://A.example/k ", "https://a.example/[REDACTED].ics", "https://a.example/k"),
            ("a.example/A.ICS?key=k#top", "https://a.example/[REDACTED].ics", "https://a.example/A.ICS?key=k"),
            ("http://a.example:81?key=k", "http://a.example:81/[REDACTED]", "http://a.example:81/?key=k"),
            ("https://a.example/dav/k/", "https://a.example/[REDACTED]/", "https://a.example/dav/k/"),
        ] {
            let address = SecretAddress::of(written).unwrap();
            assert_eq!(address.stand_in(), stand_in);
            assert_eq!(address.behind(stand_in).unwrap().as_str(), real);
        }
        for text in ["", "ann@example.com", "https://a.example/", "imaps://a.example/k"] {
            assert!(SecretAddress::of(text).is_none(), "{text}");
        }
    }

    #[test]
    fn the_secret_goes_only_where_it_stood() {
        let address = SecretAddress::of("https://a.example/dav/k/").unwrap();
        assert_eq!(address.behind("https://a.example/%5BREDACTED%5D/x.ics").unwrap().path(), "/dav/k/x.ics");
        for url in [
            "https://b.example/[REDACTED]/",
            "http://a.example/[REDACTED]/",
            "https://a.example/comment/[REDACTED]/",
            "https://a.example/?text=[REDACTED]",
            "https://a.example/[REDACTED]/?next=b.example",
            "https://a.example/[REDACTED]x",
        ] {
            assert_eq!(address.behind(url), None, "{url}");
        }
    }
}
