use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::text::one_line;
use toolkeep_core::{Builtin, Caller, Context, Effects, Mark};
use toolkeep_gate::urls::{self, Source};
use toolkeep_net::HostPattern;
use toolkeep_web::search::{Hit, MAX_HITS, Service};
use url::Url;

use super::{REQUEST, Web};

const DEFAULT_HITS: usize = 5;
const MAX_QUERY_CHARS: usize = 500;

pub(crate) struct WebSearch(pub(crate) Arc<Web>);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    query: String,
    #[schemars(range(min = 1))]
    max_results: Option<usize>,
}

#[async_trait]
impl Builtin for WebSearch {
    const NAME: &str = "web_search";
    const DESCRIPTION: &str = "Search the web. Gives titles, URLs and snippets.";
    const EXPLAINS_TO_GUESTS: bool = true;
    type Args = Args;

    fn effects(&self, args: &Args, _: &Caller) -> Result<Effects> {
        let chars = args.query.trim().chars().count();
        ensure!((1..=MAX_QUERY_CHARS).contains(&chars), "a query has 1 to {MAX_QUERY_CHARS} characters");
        Ok(REQUEST.open_to_guests())
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let (web, setup) = (&self.0, &self.0.machine.setup);
        let service =
            Service { settings: &setup.config.search, secrets: &setup.secrets, net: &web.public, reader: &web.reader };
        let origin = HostPattern::origin_of(&service.endpoint()?);
        context.report.lock().hosts.extend(origin.map(|origin| origin.to_string()));
        context.report.lock().mark = Some(Mark::new("a web search"));
        let hits = service.search(args.query.trim(), args.max_results.unwrap_or(DEFAULT_HITS).min(MAX_HITS)).await?;
        let hits: Vec<(Url, &Hit)> = hits.iter().filter_map(|hit| Some((hit.url.parse().ok()?, hit))).collect();
        urls::note_all(&setup.store, &context.caller, Source::Content, hits.iter().map(|(url, _)| url.clone()))?;
        let entry = |(number, (url, hit)): (usize, &(Url, &Hit))| {
            let (title, snippet) = (one_line(&hit.title, 200), one_line(&hit.snippet, 500));
            format!("{number}. {title}\n   {url}\n   {snippet}").trim_end().to_owned()
        };
        let entries: Vec<String> = (1..).zip(&hits).map(entry).collect();
        Ok(if entries.is_empty() { "No results.".into() } else { entries.join("\n") })
    }
}
