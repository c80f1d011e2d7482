//! `web_search`: asks the search service that the config names.

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::Origin;
use toolkeep_core::text::one_line;
use toolkeep_gate::urls::{self, Author};
use toolkeep_gate::{Action, Builtin, Context, Data, Destination, Principal};
use toolkeep_net::HostPattern;
use toolkeep_web::search::{Hit, MAX_HITS, Service};
use url::Url;

use super::shared::Web;

const DEFAULT_HITS: usize = 5;
const MAX_QUERY_CHARS: usize = 500;

pub(crate) struct WebSearch {
    pub(crate) web: Arc<Web>,
}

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
    const HAS_PUBLIC_ERRORS: bool = true;
    type Args = Args;

    fn describe(&self, args: &Args, _: &Principal) -> Result<Action> {
        let chars = args.query.trim().chars().count();
        ensure!((1..=MAX_QUERY_CHARS).contains(&chars), "a query has 1 to {MAX_QUERY_CHARS} characters");
        Ok(Action::reading(Data::Open).sending_to(Destination::Chosen))
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let web = &self.web;
        let setup = &web.machine.setup;
        let service = Service {
            settings: &setup.config.search,
            secrets: &setup.secrets,
            net: web.network.public(),
            reader: &web.reader,
        };
        let origin = HostPattern::origin_of(&service.endpoint()?);
        context.report.lock().hosts.extend(origin.map(|origin| origin.to_string()));
        context.label_result(Origin::Search);
        let hits = service.search(args.query.trim(), args.max_results.unwrap_or(DEFAULT_HITS).min(MAX_HITS)).await?;
        let hits: Vec<(Url, &Hit)> = hits.iter().filter_map(|hit| Some((hit.url.parse().ok()?, hit))).collect();
        urls::note_all(&setup.store, context.principal(), Author::Given, hits.iter().map(|(url, _)| url.clone()))?;
        let entry = |(number, (url, hit)): (usize, &(Url, &Hit))| {
            let title = one_line(&hit.title, 200);
            let snippet = one_line(&hit.snippet, 500);
            format!("{number}. {title}\n   {url}\n   {snippet}").trim_end().to_owned()
        };
        let entries: Vec<String> = (1..).zip(&hits).map(entry).collect();
        Ok(if entries.is_empty() { "No results.".into() } else { entries.join("\n") })
    }
}
