//! All the servers of one process.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;
use toolkeep_core::text::one_line;
use toolkeep_core::time::MINUTE_MS;
use toolkeep_exec::Supervisor;
use toolkeep_gate::{Tool, ToolSource};
use toolkeep_setup::Setup;
use toolkeep_store::now_ms;

use super::consent::Starter;
use super::keeper::Keeper;
use super::listing::Listing;
use super::prompt::McpPrompt;
use super::server::Server;
use super::status::ServerStatus;
use super::tool::McpTool;

/// A server that the command can do without is waited for only this long.
const MOMENT: Duration = Duration::from_secs(1);
const FAILURE_MEMORY_MS: i64 = 10 * MINUTE_MS;

/// The servers of this process. Each outlasts a change of the config that leaves its section alone.
#[derive(Default)]
pub struct Servers(Mutex<State>);

#[derive(Default)]
struct State {
    keepers: Vec<Arc<Keeper>>,
    are_started: bool,
    tools: Arc<[Arc<dyn Tool>]>,
    /// The listings that `tools` was made from.
    listings: Vec<Arc<Listing>>,
}

/// What a command that runs once needs of the servers.
#[derive(Clone, Copy)]
pub enum Need<'a> {
    /// A list from each, which the cache may give.
    Lists,
    /// The same, but the present list from each that starts within a moment.
    RecentLists,
    /// The present list of the server that this tool is named after.
    Tool(&'a str),
}

impl Servers {
    /// Takes on the servers of `setup`, and stops those that it has changed or lost.
    pub fn configure(&self, setup: &Setup, supervisor: &Arc<Supervisor>) {
        let mut state = self.0.lock();
        let mut old = std::mem::take(&mut state.keepers);
        for (name, settings) in setup.config.mcp.iter().filter(|(_, settings)| settings.enabled) {
            let unchanged =
                old.iter().position(|keeper| keeper.server.name == *name && keeper.server.is_unchanged_in(setup));
            state.keepers.push(match unchanged {
                Some(place) => old.swap_remove(place),
                None => Keeper::new(Server::new(name, settings, setup, supervisor)),
            });
        }

        for keeper in old {
            keeper.stop();
        }
        if state.are_started {
            state.start_all();
        }
    }

    /// Starts every server in the background, and from now on each that is added.
    pub fn start(&self) {
        let mut state = self.0.lock();
        state.are_started = true;
        state.start_all();
    }

    /// Starts the servers that meet `need`, and waits for those. One that fails has said so in the log.
    pub async fn wait_for(&self, need: Need<'_>) {
        join_all(self.all().into_iter().map(|keeper| wait_for_one(keeper, need))).await;
    }

    /// Connects to the servers of these `names`, or with no name to each.
    pub async fn check(&self, names: &[String]) -> Vec<ServerStatus> {
        join_all(self.named(names).into_iter().map(ServerStatus::of)).await
    }

    /// Tries again at once each server that was down for want of a sign-in, and has one now.
    pub fn reconnect_after_sign_in(&self) {
        for keeper in self.all().iter().filter(|keeper| keeper.server.bearer.is_mended()) {
            keeper.try_again();
        }
    }

    /// A tool that asks the owner, for each of those servers that may not run without their consent.
    pub fn starters(&self, names: &[String]) -> Vec<Arc<dyn Tool>> {
        self.named(names).iter().filter_map(Starter::of).collect()
    }

    /// The prompts of all servers.
    pub fn prompts(&self) -> Vec<McpPrompt> {
        self.all().iter().flat_map(McpPrompt::all).collect()
    }

    /// The prompt that is called `typed`, with or without its server's name.
    pub fn find_prompt(&self, typed: &str) -> Result<McpPrompt> {
        let mut found = self.prompts();
        found.retain(|prompt| [prompt.name(), prompt.own_name()].iter().any(|name| name.eq_ignore_ascii_case(typed)));
        if let Some(exact) = found.iter().position(|prompt| prompt.name() == typed) {
            return Ok(found.swap_remove(exact));
        }
        let names: Vec<&str> = found.iter().map(Tool::name).collect();
        ensure!(names.len() <= 1, "several prompts have that name; write {}", names.join(" or "));
        found
            .pop()
            .with_context(|| format!("there is no prompt \"{}\"; the command alone lists them", one_line(typed, 80)))
    }

    /// Closes each connection. The supervisor ends whichever program is slow to go.
    pub async fn close(&self) {
        let keepers = self.all();
        for keeper in &keepers {
            keeper.stop();
        }
        let _ = timeout(MOMENT, join_all(keepers.iter().map(|keeper| keeper.stopped()))).await;
    }

    fn named(&self, names: &[String]) -> Vec<Arc<Keeper>> {
        let mut keepers = self.all();
        keepers.retain(|keeper| names.is_empty() || names.contains(&keeper.server.name));
        keepers
    }

    fn all(&self) -> Vec<Arc<Keeper>> {
        self.0.lock().keepers.clone()
    }
}

impl State {
    fn start_all(&self) {
        for keeper in &self.keepers {
            keeper.start();
        }
    }
}

async fn wait_for_one(keeper: Arc<Keeper>, need: Need<'_>) {
    let listing = keeper.listing();
    // A server that keeps failing would otherwise hold up every command.
    let has_just_failed = listing.failed_at.is_some_and(|at| (0..FAILURE_MEMORY_MS).contains(&(now_ms() - at)));
    let is_needed = match need {
        Need::Tool(name) if !keeper.server.may_have(name) => return,
        Need::Tool(_) => true,
        Need::Lists if listing.tools.is_some() => return keeper.start(),
        Need::Lists | Need::RecentLists => listing.tools.is_none() && !has_just_failed,
    };
    // The call itself will say why it cannot be made.
    if let Need::Tool(name) = need
        && McpTool::all(&keeper, &listing).any(|tool| tool.name() == name)
    {
        keeper.leave_reporting_to_caller();
    }

    let mut connecting = std::pin::pin!(keeper.peer());
    if timeout(MOMENT, &mut connecting).await.is_ok() {
        return;
    }
    let name = &keeper.server.name;
    if is_needed {
        tracing::info!("waiting for the MCP server {name}");
        let _ = connecting.await;
    } else if listing.tools.is_none() {
        tracing::warn!("going on without the MCP server {name}, which just failed; `toolkeep mcp list` waits for it");
    }
}

fn tools_of(keeper: &Arc<Keeper>, listing: &Listing) -> Vec<Arc<dyn Tool>> {
    if listing.tools.is_none() {
        return Vec::from_iter(Starter::of(keeper));
    }
    McpTool::all(keeper, listing).map(|tool| Arc::new(tool) as _).collect()
}

#[async_trait]
impl ToolSource for Servers {
    async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>> {
        let mut state = self.0.lock();
        let listings: Vec<Arc<Listing>> = state.keepers.iter().map(|keeper| keeper.listing()).collect();
        let is_unchanged = listings.iter().map(Arc::as_ptr).eq(state.listings.iter().map(Arc::as_ptr));
        if !is_unchanged {
            state.tools =
                state.keepers.iter().zip(&listings).flat_map(|(keeper, listing)| tools_of(keeper, listing)).collect();
            state.listings = listings;
        }
        Ok(state.tools.clone())
    }
}
