//! A plugin that makes one HTTP request.

use toolkeep_sdk::{Result, http, setting};

/// Gives the title of a page on the configured site.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {
    /// Such as /about
    path: String,
}

fn page_title(args: Args) -> Result<String> {
    let site = setting("site").ok_or("the setting `site` is empty")?;
    let page = http::get(&format!("{site}{}", args.path)).send()?.success()?.text();
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    Ok(title.ok_or("the page has no title")?.0.trim().to_owned())
}

toolkeep_sdk::export!(page_title);
toolkeep_sdk::manifest!("../../skill.toml");
