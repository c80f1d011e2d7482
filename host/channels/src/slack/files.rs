//! Downloads the files that people send.

use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use url::Url;

use super::api::Api;
use crate::http::{self, Answer, FILE_TIME};
use crate::{Fault, Remote};

/// Slack serves files from these and their subdomains, and each of them wants the token.
const DOMAINS: [&str; 3] = ["slack.com", "slack-edge.com", "slack-files.com"];
const MAX_REDIRECTS: usize = 5;

/// At most the first `max_bytes` of `file`. The token goes to Slack's own hosts only.
pub(super) async fn download(api: &Api, file: &Remote, max_bytes: usize) -> Result<Vec<u8>, Fault> {
    let mut next = Url::parse(&file.id).ok();
    for _ in 0..=MAX_REDIRECTS {
        // A file that is only linked from another service has its address there.
        let Some(url) = next.filter(|url| is_slacks(url, &api.base)) else {
            return Err(Fault::Refused("Slack does not hold it; upload the file itself".into()));
        };
        let request = api.authorised(api.http.get(url.clone()));
        let answer = http::send(request, FILE_TIME, max_bytes, "Slack's file server").await?;
        if answer.status.is_redirection() {
            next = answer.headers.get(LOCATION).and_then(|target| url.join(target.to_str().ok()?).ok());
            continue;
        }
        if matches!(answer.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) || is_sign_in_page(&answer, file) {
            let remedy = "add the scope files:read to the app, and reinstall it";
            return Err(Fault::Refused(format!("Slack asks the bot to sign in for it; {remedy}")));
        }
        return answer.content();
    }
    Err(Fault::Refused(format!("Slack redirects its download more than {MAX_REDIRECTS} times")))
}

fn is_slacks(url: &Url, api_url: &str) -> bool {
    let host = url.domain().unwrap_or_default();
    let is_within =
        |domain: &&str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let is_configured = Url::parse(api_url).is_ok_and(|api| api.origin() == url.origin());
    is_configured || url.scheme() == "https" && DOMAINS.iter().any(is_within)
}

/// Slack answers a token that may not read files with HTTP 200 and a page. A file may be a page too, but then it has
/// the size that its message gave.
fn is_sign_in_page(answer: &Answer, file: &Remote) -> bool {
    let is_labelled = answer.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    let is_page = is_labelled || infer::text::is_html(&answer.body);
    if !answer.status.is_success() || !is_page {
        return false;
    }
    match file.bytes {
        0 => ![".html", ".htm"].iter().any(|ending| file.name.to_lowercase().ends_with(ending)),
        size => size != answer.body.len() as u64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_slacks_own_hosts_get_the_token() {
        for (address, is_allowed) in [
            ("https://files.slack.com/a", true),
            ("https://files-origin.slack.com/a", true),
            ("https://slack-files.com/a", true),
            ("https://a.slack-edge.com/a", true),
            ("http://files.slack.com/a", false),
            ("https://notslack.com/a", false),
            ("https://files.slack.com.example/a", false),
            ("https://files.slack.com@other.example/a", false),
        ] {
            assert_eq!(is_slacks(&address.parse().unwrap(), "https://slack.com/api"), is_allowed, "{address}");
        }
    }
}
