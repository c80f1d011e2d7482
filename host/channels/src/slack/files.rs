//! Downloads the files that people send.

use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, LOCATION};
use url::Url;

use super::api::Api;
use crate::error::ChannelError;
use crate::http::{self, FILE_TIMEOUT, Response};
use crate::incoming::RemoteFile;

/// Slack serves files from these and their subdomains, and each of them wants the token.
const DOMAINS: [&str; 3] = ["slack.com", "slack-edge.com", "slack-files.com"];
const MAX_REDIRECTS: usize = 5;

/// Downloads at most the first `max_bytes` of `file`. The token goes to Slack's own hosts only.
pub(super) async fn download(api: &Api, file: &RemoteFile, max_bytes: usize) -> Result<Vec<u8>, ChannelError> {
    let mut next = Url::parse(&file.id).ok();
    for _ in 0..=MAX_REDIRECTS {
        // A file that is only linked from another service has its address there.
        let Some(url) = next.filter(|url| is_slack_host(url, &api.base_url)) else {
            return Err(ChannelError::Refused("Slack does not hold it; upload the file itself".into()));
        };
        let request = api.authorised(api.http.get(url.clone()));
        let response = http::send(request, FILE_TIMEOUT, max_bytes, "Slack's file server").await?;
        if response.status.is_redirection() {
            next = response.headers.get(LOCATION).and_then(|target| url.join(target.to_str().ok()?).ok());
            continue;
        }
        if matches!(response.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            || is_sign_in_page(&response, file)
        {
            let remedy = "add the scope files:read to the app, and reinstall it";
            return Err(ChannelError::Refused(format!("Slack asks the bot to sign in for it; {remedy}")));
        }
        return response.into_file();
    }
    Err(ChannelError::Refused(format!("Slack redirects its download more than {MAX_REDIRECTS} times")))
}

fn is_slack_host(url: &Url, api_url: &str) -> bool {
    let host = url.domain().unwrap_or_default();
    let is_within =
        |domain: &&str| host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    let is_configured = Url::parse(api_url).is_ok_and(|api| api.origin() == url.origin());
    is_configured || url.scheme() == "https" && DOMAINS.iter().any(is_within)
}

/// Slack answers a token that may not read files with HTTP 200 and a page. A file may be a page too, but then it has
/// the size that its message gave.
fn is_sign_in_page(response: &Response, file: &RemoteFile) -> bool {
    let is_labelled = response.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    let is_page = is_labelled || infer::text::is_html(&response.body);
    if !response.status.is_success() || !is_page {
        return false;
    }
    match file.bytes {
        0 => ![".html", ".htm"].iter().any(|ending| file.name.to_lowercase().ends_with(ending)),
        size => size != response.body.len() as u64,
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
            assert_eq!(is_slack_host(&address.parse().unwrap(), "https://slack.com/api"), is_allowed, "{address}");
        }
    }
}
