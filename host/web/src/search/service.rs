//! Asks the search service that the config names.

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, ACCEPT_LANGUAGE, CONTENT_TYPE, RETRY_AFTER};
use secrecy::ExposeSecret;
use serde_json::Value;
use toolkeep_config::{Search, SearchBackend};
use toolkeep_core::text::{head, one_line};
use toolkeep_net::{Net, describe, read_capped};
use toolkeep_secrets::Secrets;
use url::Url;

use super::duckduckgo;
use super::hit::{Hit, MAX_HITS};
use crate::download::Body;
use crate::extract::Task;
use crate::reader::Reader;

const MAX_ANSWER_BYTES: usize = 4 << 20;
const MAX_TEXT_CHARS: usize = 1000;
const SEARXNG_LIMITER: &str = "Its limiter allows a program only a few searches an hour: add this machine's address to \
    `pass_ip` under [botdetection.ip_lists] in its limiter.toml";

/// The service that the config names.
pub struct Service<'a> {
    /// `[search]`
    pub settings: &'a Search,
    /// The secrets, which may hold the service's key.
    pub secrets: &'a Secrets,
    /// The clients. The owner chose the service's address, so it may be private.
    pub net: &'a Net,
    /// The reader, for a service that answers with a page.
    pub reader: &'a Reader,
}

impl Service<'_> {
    fn name(&self) -> &'static str {
        match self.settings.backend {
            SearchBackend::Duckduckgo => "DuckDuckGo",
            SearchBackend::Brave => "Brave",
            SearchBackend::Searxng => "SearXNG",
        }
    }

    /// The URL that queries go to. `base_url` may give all of it, or only its start.
    pub fn endpoint(&self) -> Result<Url> {
        let (public, path) = match self.settings.backend {
            SearchBackend::Duckduckgo => ("https://html.duckduckgo.com", "/html/"),
            SearchBackend::Brave => ("https://api.search.brave.com", "/res/v1/web/search"),
            SearchBackend::Searxng => ("", "/search"),
        };
        let base = if self.settings.base_url.is_empty() { public } else { &self.settings.base_url };
        let mut url: Url = base.parse().ok().context("SearXNG needs search.base_url, the address of your instance")?;
        let base_path = url.path().trim_end_matches('/').to_owned();
        let given = (0..=path.len()).rev().find(|&length| base_path.ends_with(&path[..length])).unwrap_or(0);
        url.set_path(&format!("{base_path}{}", &path[given..]));
        Ok(url)
    }

    /// The first `count` results for `query`.
    pub async fn search(&self, query: &str, count: usize) -> Result<Vec<Hit>> {
        let (status, body) = self.ask(query, count).await?;
        let mut hits = match self.settings.backend {
            SearchBackend::Duckduckgo => {
                // DuckDuckGo turns programs away with these statuses, or with a page that says so.
                ensure!(!matches!(status.as_u16(), 202 | 403 | 418), duckduckgo::CHALLENGED);
                ensure!(status.is_success(), "DuckDuckGo answered {status}. Try again later");
                self.reader.prepare().run(Task::SearchHits, &body).await?
            }
            SearchBackend::Brave => brave(status, &self.json(status, &body)?)?,
            SearchBackend::Searxng if status == StatusCode::FORBIDDEN => {
                bail!("SearXNG refuses to answer in JSON. Add `json` to `search.formats` in its settings.yml")
            }
            SearchBackend::Searxng if status.is_redirection() => bail!(
                "SearXNG answered {status}. Check search.base_url; if that is right, it takes toolkeep for a bot. \
                 {SEARXNG_LIMITER}"
            ),
            SearchBackend::Searxng => searxng(status, &self.json(status, &body)?)?,
        };
        let mut seen = std::collections::HashSet::new();
        hits.retain(|hit| hit.url.starts_with("http") && seen.insert(hit.url.clone()));
        hits.truncate(count);
        Ok(hits)
    }

    async fn ask(&self, query: &str, count: usize) -> Result<(StatusCode, Body)> {
        let mut url = self.endpoint()?;
        let name = self.name();
        let count = count.to_string();
        let options: &[(&str, &str)] = match self.settings.backend {
            SearchBackend::Duckduckgo => &[],
            SearchBackend::Brave => &[("count", &count), ("text_decorations", "false")],
            SearchBackend::Searxng => &[("format", "json")],
        };
        url.query_pairs_mut().append_pair("q", query).extend_pairs(options);
        let mut request = self.net.trusted()?.get(url);
        if self.settings.backend == SearchBackend::Brave {
            let key = self.secrets.resolve("search.api_key", &self.settings.api_key)?;
            ensure!(!key.expose_secret().is_empty(), "Brave needs search.api_key");
            request = request.header("x-subscription-token", key.expose_secret()).header(ACCEPT, "application/json");
        }
        if self.settings.backend == SearchBackend::Searxng {
            // SearXNG's limiter turns away a request without these. With `*`, the instance chooses the language.
            request = request.header(ACCEPT, "application/json, text/html;q=0.5").header(ACCEPT_LANGUAGE, "*");
        }
        let unreachable = |error| anyhow!("cannot reach {name}: {}", describe(&error));
        let response = request.send().await.map_err(unreachable)?;
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let status = response.status();
        let media_type = header(CONTENT_TYPE).unwrap_or_default().to_owned();
        let wait = header(RETRY_AFTER).and_then(|seconds| seconds.parse::<u32>().ok());
        let bytes = read_capped(response, MAX_ANSWER_BYTES).await.map_err(unreachable)?;
        if status == StatusCode::TOO_MANY_REQUESTS {
            bail!("{name}'s rate limit is reached, so nothing was searched. {}", self.rate_limit_remedy(wait, &bytes));
        }
        Ok((status, Body { url: None, media_type, bytes }))
    }

    /// Says what to do about a rate limit. Waiting is advised only where it helps.
    fn rate_limit_remedy(&self, wait_seconds: Option<u32>, answer: &[u8]) -> String {
        if self.settings.backend == SearchBackend::Searxng {
            return SEARXNG_LIMITER.into();
        }
        let answer: Value = serde_json::from_slice(answer).unwrap_or_default();
        if answer["error"]["code"].as_str().is_some_and(|code| code.contains("QUOTA")) {
            return "The plan's quota for the month is used up: raise it, or change search.backend".into();
        }
        let wait = wait_seconds.map_or_else(|| "later".into(), |seconds| format!("in {seconds} s"));
        format!("Try again {wait}, or change search.backend")
    }

    fn json(&self, status: StatusCode, body: &Body) -> Result<Value> {
        serde_json::from_slice(&body.bytes).ok().with_context(|| {
            let name = self.name();
            format!("{name} answered {status} with no JSON, perhaps with a challenge page. Check search.base_url")
        })
    }
}

fn brave(status: StatusCode, answer: &Value) -> Result<Vec<Hit>> {
    let [code, detail] = ["code", "detail"].map(|key| answer["error"][key].as_str().unwrap_or_default());
    let is_about_key = code.contains("TOKEN") || matches!(status.as_u16(), 401..=403);
    let remedy = if is_about_key { " Check search.api_key" } else { "" };
    ensure!(status.is_success(), "Brave answered {status}: {}{remedy}", one_line(detail, 300));
    Ok(hits_in(&answer["web"]["results"], "description", without_markup))
}

fn searxng(status: StatusCode, answer: &Value) -> Result<Vec<Hit>> {
    ensure!(status.is_success() && answer["results"].is_array(), "SearXNG answered {status}, with no list of results");
    let hits = hits_in(&answer["results"], "content", str::to_owned);
    if let Some(failed) = answer["unresponsive_engines"].as_array()
        && !failed.is_empty()
        && hits.is_empty()
    {
        let failed = one_line(&Value::from(&failed[..]).to_string(), 400);
        bail!("SearXNG's engines failed: {failed}. Try again later");
    }
    Ok(hits)
}

fn hits_in(results: &Value, snippet_key: &str, as_text: fn(&str) -> String) -> Vec<Hit> {
    let hit = |result: &Value| {
        let text = |key: &str| as_text(head(result[key].as_str().unwrap_or_default(), MAX_TEXT_CHARS));
        Hit { title: text("title"), url: result["url"].as_str().unwrap_or_default().into(), snippet: text(snippet_key) }
    };
    results.as_array().into_iter().flatten().take(4 * MAX_HITS).map(hit).collect()
}

/// Brave sends entities and tags for emphasis, even with no decorations. Any other `<` is part of the text.
fn without_markup(text: &str) -> String {
    let plain = text.replace("<strong>", "").replace("</strong>", "");
    dom_query::Document::fragment(plain.replace('<', "&lt;")).text().to_string()
}
