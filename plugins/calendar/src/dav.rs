//! The requests of WebDAV and CalDAV (RFC 4791). The host adds the login to each.

use std::ops::Range;

use ical::jiff::Timestamp;
use markup::one_line;
use markup::xml::{self, Document, Element};
use toolkeep_sdk::http::{self, Response};
use toolkeep_sdk::{Result, setting};

use crate::times::in_utc;

const NAMESPACES: &str = r#"xmlns:d="DAV:" xmlns:c="urn:ietf:params:xml:ns:caldav""#;
const MULTI_STATUS: u16 = 207;
pub(crate) const CHANGED_MEANWHILE: &str = "nothing was changed, since someone has changed or deleted that event after \
    it was listed. Call calendar_list again to see it as it is now, and use its new id";

/// A server's answer about some resources.
pub(crate) struct Listing {
    url: String,
    top: Element,
}

/// What a write expects to find at its address.
pub(crate) enum Expected<'a> {
    Nothing,
    /// The version with this entity tag.
    Version(&'a str),
}

impl Listing {
    /// Each resource with its address.
    pub(crate) fn resources(&self) -> impl Iterator<Item = (String, &Element)> {
        let responses = self.top.find_all("response").into_iter();
        responses.filter_map(|response| Some((self.address(&response.find("href")?.text()), response)))
    }

    /// The values of a property that holds addresses, as they are written.
    pub(crate) fn hrefs_in(&self, property: &str) -> Vec<String> {
        self.top.find_all(property).into_iter().flat_map(|found| found.find_all("href")).map(Element::text).collect()
    }

    /// Only the path of `href` counts, since the login is for one host. iCloud names a numbered host of its own, and a
    /// server behind a proxy its inner name.
    pub(crate) fn address(&self, href: &str) -> String {
        let path = match href.split_once("://") {
            Some((_, rest)) if !href.starts_with('/') => rest.find('/').map_or("/", |slash| &rest[slash..]),
            _ => href,
        };
        resolve(&self.url, path)
    }
}

/// The host writes a placeholder for the secret part of an address, and its brackets are not valid in a path.
pub(crate) fn resolve(base: &str, reference: &str) -> String {
    let escaped = |address: &str| address.replace("[REDACTED]", "%5BREDACTED%5D");
    markup::resolve(&escaped(base), &escaped(reference))
}

/// Asks for the `properties` of `url`, and with a `depth` of 1 for those of its members. Returns `None` if `url` does
/// not speak WebDAV.
pub(crate) fn properties(url: &str, depth: u8, properties: &str) -> Result<Option<Listing>> {
    let body = format!("<d:propfind {NAMESPACES}><d:prop>{properties}</d:prop></d:propfind>");
    let response = query("PROPFIND", url, depth, &body)?;
    match response.status {
        MULTI_STATUS => listing(url, &response).map(Some),
        401 | 429 | 502..=504 => Err(status_in_words(&response).into()),
        _ => Ok(None),
    }
}

/// The objects of the calendar at `url` that have an event within `range`. Returns `None` if the calendar is closed to
/// this account, or gone.
pub(crate) fn events(url: &str, range: &Range<Timestamp>) -> Result<Option<Listing>> {
    let report = |condition: &str| {
        let filter = format!(
            r#"<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT">{condition}</c:comp-filter></c:comp-filter>"#
        );
        let wanted = "<d:prop><d:getetag/><c:calendar-data/></d:prop>";
        query(
            "REPORT",
            url,
            1,
            &format!("<c:calendar-query {NAMESPACES}>{wanted}<c:filter>{filter}</c:filter></c:calendar-query>"),
        )
    };
    let mut response =
        report(&format!(r#"<c:time-range start="{}" end="{}"/>"#, in_utc(range.start), in_utc(range.end)))?;
    // One event whose rule the server cannot expand fails the whole query.
    if matches!(response.status, 400 | 500 | 501) {
        response = report("")?;
    }
    match response.status {
        MULTI_STATUS => listing(url, &response).map(Some),
        403 | 404 => Ok(None),
        _ => Err(failure(&response).into()),
    }
}

pub(crate) fn put(url: &str, expected: Expected<'_>, calendar: &str) -> Result<()> {
    write(http::request("PUT", url).header("content-type", "text/calendar; charset=utf-8").body(calendar), expected)
}

pub(crate) fn delete(url: &str, expected: Expected<'_>) -> Result<()> {
    write(http::request("DELETE", url), expected)
}

fn write(request: http::Request, expected: Expected<'_>) -> Result<()> {
    let request = match expected {
        Expected::Nothing => request.header("if-none-match", "*"),
        Expected::Version("") => {
            return Err("nothing was changed: the server gives no ETag, so a newer edit could be overwritten".into());
        }
        Expected::Version(tag) => request.header("if-match", tag),
    };
    let response = request.send()?;
    match response.status {
        200..300 => Ok(()),
        404 | 412 if matches!(expected, Expected::Version(_)) => Err(CHANGED_MEANWHILE.into()),
        _ => Err(format!("nothing was changed: {}", failure(&response)).into()),
    }
}

fn query(method: &str, url: &str, depth: u8, body: &str) -> Result<Response> {
    let request = http::request(method, url).header("depth", &depth.to_string());
    let request = request.header("content-type", "application/xml; charset=utf-8");
    request.body(format!(r#"<?xml version="1.0" encoding="utf-8"?>{body}"#)).send()
}

fn listing(url: &str, response: &Response) -> Result<Listing> {
    let Document { top, is_cut } = xml::parse(&response.text());
    if is_cut {
        return Err("the calendar server's answer is cut short; try again".into());
    }
    Ok(Listing { url: url.into(), top })
}

/// Why the server turned a request away, with its own words.
fn failure(response: &Response) -> String {
    match one_line(&xml::parse(&response.text()).top.text(), 200) {
        said if said.is_empty() => status_in_words(response),
        said => format!("{}. {said}", status_in_words(response)),
    }
}

/// This leaves out the server's own words, which often quote the address.
pub(crate) fn status_in_words(response: &Response) -> String {
    let status = response.status;
    match (status, setting("user")) {
        (401, None) => "the calendar server wants a login (401), and the setting `user` is empty".into(),
        (401, Some(user)) => {
            format!("the calendar server refused the login of {user} (401). Many want an app password")
        }
        (403, _) => "the calendar server does not allow that (403)".into(),
        _ => format!("the calendar server answered with the status {status}"),
    }
}
