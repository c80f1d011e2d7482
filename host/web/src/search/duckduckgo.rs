//! Reads the hits from DuckDuckGo's page for browsers without JavaScript.

use anyhow::{Result, ensure};
use dom_query::{Document, Selection};
use url::Url;

use super::hit::Hit;

pub(super) const CHALLENGED: &str = "DuckDuckGo answered with a challenge for bots, which is its rate limit, so nothing \
    was searched. Try again in some minutes, or change search.backend";

pub(crate) fn hits(page: &Document) -> Result<Vec<Hit>> {
    ensure!(!page.select("[class^='anomaly-modal'], #challenge-form").exists(), CHALLENGED);
    let hits: Vec<Hit> = page.select(".result:not(.result--ad)").iter().filter_map(|result| hit(&result)).collect();
    ensure!(
        !hits.is_empty() || page.select(".no-results, .result--no-result, .result--ad").exists(),
        "DuckDuckGo answered with a page that is no list of results, perhaps a challenge. Try again later, or change \
         search.backend"
    );
    Ok(hits)
}

fn hit(result: &Selection<'_>) -> Option<Hit> {
    let link = result.select_single("a.result__a");
    let url = Url::parse("https://duckduckgo.com/").ok()?.join(&link.attr("href")?).ok()?;
    // A link may lead through DuckDuckGo's redirector, which holds the target in its query.
    let target =
        url.query_pairs().find(|(name, _)| name == "uddg" && url.path() == "/l/").map(|(_, target)| target.into());
    let snippet = result.select_single(".result__snippet").text().into();
    Some(Hit { title: link.text().into(), url: target.unwrap_or_else(|| url.to_string()), snippet })
}
