//! Embeds the sandbox alone: loads a component, grants it one site, and calls it.
//!
//! `cargo run --example embed -- page_title.wasm https://example.com '{"path": "/"}'`

use std::sync::Arc;

use anyhow::{Result, bail};
use toolkeep_sandbox::{Grants, Limit, Options, Sandbox};

#[tokio::main]
async fn main() -> Result<()> {
    let [_, file, site, args] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: embed FILE.wasm SITE JSON");
    };
    let wasm = std::fs::read(file)?;
    let sandbox = Sandbox::new(Options::default())?;

    // Whatever is not granted here stays closed.
    let mut grants = Grants::default();
    grants.allow_host(site)?.set_setting("site", site).set_limit(Limit::TimeoutSecs, 10);

    let tool = sandbox.describe(&wasm, &grants).await?.remove(0);
    let plugin = sandbox.load(&wasm).await?;
    let result = plugin.call(&tool.name, args, &grants, Arc::new(())).await?;
    println!("{}: {result}", tool.name);
    Ok(())
}
