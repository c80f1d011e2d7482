//! The servers under `[mcp]`, and their tools.

mod connection;
mod http;
mod keeper;
mod listing;
mod page;
mod result;
mod schema;
mod tool;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;
use toolkeep_config::{Config, Home};
use toolkeep_core::{Tool, ToolSource};
use toolkeep_exec::Supervisor;
use toolkeep_secrets::Secrets;
use toolkeep_store::{Store, now_ms};

use self::keeper::Server;
use self::listing::Listing;
use self::tool::McpTool;

/// How long a server is waited for when it need not be.
const MOMENT: Duration = Duration::from_secs(1);
const FAILURE_MEMORY_MS: i64 = 10 * 60 * 1000;

/// What the servers are run with.
#[derive(Clone)]
pub struct Setup {
    /// The home.
    pub home: Home,
    /// Its config.
    pub config: Arc<Config>,
    /// Its secrets.
    pub secrets: Arc<Secrets>,
    /// Its database.
    pub store: Store,
    /// Starts programs.
    pub supervisor: Arc<Supervisor>,
}

/// The servers of this process. Each outlasts a change of the config that leaves its section alone.
#[derive(Default)]
pub struct Servers(Mutex<State>);

#[derive(Default)]
struct State {
    servers: Vec<Arc<Server>>,
    are_started: bool,
    /// The tools, and the listings that they were made from.
    tools: Arc<[Arc<dyn Tool>]>,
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
    pub fn configure(&self, setup: &Setup) {
        let mut state = self.0.lock();
        let mut old = std::mem::take(&mut state.servers);
        for (name, settings) in setup.config.mcp.iter().filter(|(_, settings)| settings.enabled) {
            let same = old.iter().position(|server| server.name == *name && server.runs_on(setup));
            state.servers.push(same.map_or_else(|| Server::new(name, settings, setup), |place| old.swap_remove(place)));
        }
        old.iter().for_each(|server| server.stop());
        state.servers.iter().filter(|_| state.are_started).for_each(Server::start);
    }

    /// Starts every server in the background, and from now on each that is added.
    pub fn start(&self) {
        let mut state = self.0.lock();
        state.are_started = true;
        state.servers.iter().for_each(Server::start);
    }

    /// Starts the servers that meet `need`, and waits for those. One that fails has said so in the log.
    pub async fn wait_for(&self, need: Need<'_>) {
        let wait = async |server: Arc<Server>| {
            let listing = server.listing();
            // One that keeps failing would otherwise hold up every command.
            let has_just_failed = listing.failed_at.is_some_and(|at| (0..FAILURE_MEMORY_MS).contains(&(now_ms() - at)));
            let is_needed = match need {
                Need::Tool(name) if !server.may_have(name) => return,
                Need::Tool(_) => true,
                Need::Lists if listing.tools.is_some() => return server.start(),
                Need::Lists | Need::RecentLists => listing.tools.is_none() && !has_just_failed,
            };
            // The call itself will say why it cannot be made.
            if let Need::Tool(name) = need
                && McpTool::all(&server, &listing).any(|tool| tool.name() == name)
            {
                server.leave_reporting_to_caller();
            }
            let (name, mut connecting) = (&server.name, std::pin::pin!(server.peer()));
            match timeout(MOMENT, &mut connecting).await {
                Err(_) if is_needed => {
                    tracing::info!("waiting for the MCP server {name}");
                    let _ = connecting.await;
                }
                Err(_) if listing.tools.is_none() => {
                    tracing::warn!(
                        "going on without the MCP server {name}, which just failed; `toolkeep mcp list` waits for it"
                    );
                }
                _ => {}
            }
        };
        join_all(self.all().into_iter().map(wait)).await;
    }

    /// Connects to each server, and gives its name and its number of tools.
    pub async fn check(&self) -> Vec<(String, Result<usize>)> {
        let check = async |server: Arc<Server>| {
            server.leave_reporting_to_caller();
            (server.name.clone(), server.peer().await.map(|_| McpTool::all(&server, &server.listing()).count()))
        };
        join_all(self.all().into_iter().map(check)).await
    }

    /// Takes leave of each server. The supervisor ends whichever is slow to go.
    pub async fn close(&self) {
        let servers = self.all();
        servers.iter().for_each(|server| server.stop());
        let _ = timeout(MOMENT, join_all(servers.iter().map(|server| server.stopped()))).await;
    }

    fn all(&self) -> Vec<Arc<Server>> {
        self.0.lock().servers.clone()
    }
}

#[async_trait]
impl ToolSource for Servers {
    async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>> {
        let mut state = self.0.lock();
        let listings: Vec<Arc<Listing>> = state.servers.iter().map(|server| server.listing()).collect();
        if !listings.iter().map(Arc::as_ptr).eq(state.listings.iter().map(Arc::as_ptr)) {
            let all = state.servers.iter().zip(&listings).flat_map(|(server, listing)| McpTool::all(server, listing));
            (state.tools, state.listings) = (all.map(|tool| Arc::new(tool) as _).collect(), listings);
        }
        Ok(state.tools.clone())
    }
}
