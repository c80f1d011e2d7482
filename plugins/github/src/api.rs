//! Sends requests to GitHub's REST API, and says what to do about its errors.

use serde_json::Value;
use toolkeep_sdk::{Result, http, setting};

/// One repository's part of the API.
pub(crate) struct Repo {
    url: String,
}

/// A response's JSON, and whether there are further pages.
pub(crate) struct Page {
    pub(crate) json: Value,
    pub(crate) has_more: bool,
}

impl Repo {
    pub(crate) fn new(name: Option<String>) -> Result<Self> {
        let name = name.filter(|name| !name.trim().is_empty()).or_else(|| setting("default_repo"));
        let name = name.ok_or("give `repo` as owner/name, since the setting default_repo is empty")?;
        let name = name.trim().trim_start_matches("https://github.com/").trim_end_matches('/').trim_end_matches(".git");
        // A name with any other character could steer the token to another endpoint.
        let is_part = |part: &str| {
            !part.trim_matches('.').is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if !name.split_once('/').is_some_and(|(owner, repo)| is_part(owner) && is_part(repo)) {
            return Err(format!("\"{name}\" is not a repository; write owner/name").into());
        }
        let base = setting("base_url").ok_or("the setting base_url is empty")?;
        Ok(Self { url: format!("{}/repos/{name}", base.trim_end_matches('/')) })
    }

    pub(crate) fn request(&self, method: &str, path: &str) -> http::Request {
        http::request(method, &format!("{}/{path}", self.url))
            .header("accept", "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28")
    }
}

pub(crate) fn send(request: http::Request) -> Result<Page> {
    let response = request.send()?;
    let remedy = match response.status {
        200..300 => {
            let has_more = response.header("link").is_some_and(|links| links.contains("rel=\"next\""));
            return Ok(Page { json: response.json()?, has_more });
        }
        403 | 429
            if response.header("x-ratelimit-remaining") == Some("0") || response.header("retry-after").is_some() =>
        {
            "The rate limit is reached; try later."
        }
        401 => "The owner can set a token: toolkeep secret set github_token --skill github",
        403 => "The token lacks the permission for this.",
        404 => "Check the name and number; a private repository needs a token that can see it.",
        _ => "",
    };
    let error: Value = response.json().unwrap_or_default();
    let details = error.get("errors").map(|errors| format!(" {errors}")).unwrap_or_default();
    Err(format!("GitHub answered HTTP {}: {}{details}. {remedy}", response.status, text(&error["message"])).into())
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(crate) fn label_name(label: &Value) -> &str {
    label.as_str().unwrap_or(text(&label["name"]))
}
