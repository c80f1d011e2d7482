//! Who makes a call. None of this travels in the arguments, which the model writes.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::deadline::Pauses;
use crate::{Approval, Approver, Denied, Leave, Mark, Outcome, Report};

/// What issued a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The owner typed it.
    Owner,
    /// The model asked for it.
    Model,
    /// The plugin tool of this name asked for it.
    Plugin(String),
    /// It is the command of the probe of this name.
    Probe(String),
    /// The MCP client that calls itself this asked for it.
    Client(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Owner => f.write_str("owner"),
            Self::Model => f.write_str("model"),
            Self::Plugin(tool) => write!(f, "plugin {tool}"),
            Self::Probe(name) => write!(f, "probe {name}"),
            Self::Client(name) => write!(f, "MCP client {name}"),
        }
    }
}

/// Everything that the gate knows about who is calling.
#[derive(Clone)]
pub struct Caller {
    /// What issued the call.
    pub origin: Origin,
    /// The person it is made for. Facts are kept apart by this.
    pub user: Arc<str>,
    /// Their name, if they are a guest user and no owner.
    pub guest: Option<Arc<str>>,
    /// Who they are in a chat, as in `telegram:123`.
    pub identity: Option<Arc<str>>,
    /// The chat, topic or thread that they write in, named likewise.
    pub chat: Option<Arc<str>>,
    /// Set for the run of a task or a probe.
    pub unattended: Option<Arc<Unattended>>,
    /// The conversation, if there is one.
    pub session: Option<Arc<str>>,
    /// Set once the caller has read untrusted content.
    pub mark: Option<Mark>,
    /// Stops the call.
    pub cancel: CancellationToken,
    /// Reaches the owner.
    pub approver: Arc<dyn Approver>,
    /// The time that the calls around this one have spent waiting for the owner.
    pub pauses: Pauses,
    /// How many plugins' calls enclose this one.
    pub depth: u32,
    /// What has happened so far under the outermost of those.
    pub nested: Option<Arc<Nested>>,
    /// The only tools that it may call, if a plugin's grants limit those.
    pub granted: Option<Arc<[String]>>,
    /// The sessions of the agents that spawned this one, the person's own first.
    pub parents: Vec<Arc<str>>,
    /// How many sub-agents have been spawned for the person's message.
    pub spawned: Arc<AtomicU32>,
    /// Shows the person a line about a call that takes long.
    pub progress: Arc<dyn Fn(&str) + Send + Sync>,
    /// Is told when this very call has its leave and begins. If it fails, the call does not run.
    pub on_start: Option<Arc<dyn Fn() -> anyhow::Result<()> + Send + Sync>>,
}

/// What the owner approved with a task or a probe, and what one run of it has done.
#[derive(Default)]
pub struct Unattended {
    /// Whether standing approvals hold for it.
    pub is_trusted: bool,
    /// The exact commands that it may run in the workspace.
    pub commands: Vec<String>,
    /// The exact URLs that it may open.
    pub urls: Vec<String>,
    /// How long a command is waited for, in place of the config's time.
    pub patience: Option<Duration>,
    /// A call has begun that may have changed something, so the run cannot be repeated.
    pub has_acted: AtomicBool,
}

/// Counts that all the calls under one plugin's call share, so that nesting multiplies no limit.
#[derive(Default)]
pub struct Nested {
    /// Approvals raised.
    pub prompts: AtomicU32,
    /// Calls made by the plugins that it called.
    pub calls: AtomicU32,
}

impl Caller {
    /// The owner, outside any session.
    pub fn owner(approver: Arc<dyn Approver>) -> Self {
        Self {
            origin: Origin::Owner,
            user: "owner".into(),
            guest: None,
            identity: None,
            chat: None,
            unattended: None,
            session: None,
            mark: None,
            cancel: CancellationToken::new(),
            approver,
            pauses: Pauses::default(),
            depth: 0,
            nested: None,
            granted: None,
            parents: Vec::new(),
            spawned: Arc::default(),
            progress: Arc::new(|_| ()),
            on_start: None,
        }
    }

    /// The session that the person is in, also for a sub-agent.
    pub fn conversation(&self) -> Option<&Arc<str>> {
        self.parents.first().or(self.session.as_ref())
    }

    /// Whether the conversation is a group's, which has a memory of its own that is no one person's.
    pub fn is_in_group(&self) -> bool {
        self.identity.as_ref().is_some_and(|person| *person != self.user && *self.user != *"owner")
    }

    /// Whether this is a guest user in a group, who may see no more of the session than the group saw.
    pub fn is_guest_in_group(&self) -> bool {
        self.guest.is_some() && self.is_in_group()
    }

    /// Whether what the owner has allowed for good holds for this caller.
    pub fn has_standing(&self) -> bool {
        self.guest.is_none() && self.unattended.as_ref().is_none_or(|run| run.is_trusted)
    }

    /// Why a lasting change asks, if the owner may not be who wants it.
    pub fn doubt(&self) -> Option<String> {
        let unattended = || self.unattended.as_ref().map(|_| "a scheduled task wants this".into());
        self.mark.as_ref().map(Mark::reason).or_else(unattended)
    }

    /// The caller of whatever the plugin `tool` calls, which always counts as marked.
    pub fn through_plugin(&self, tool: &str, granted: &[String]) -> Self {
        Self {
            origin: Origin::Plugin(tool.to_owned()),
            mark: Some(Mark::new(format!("the plugin {tool}"))),
            depth: self.depth + 1,
            nested: Some(self.nested.clone().unwrap_or_default()),
            granted: Some(granted.into()),
            ..self.clone()
        }
    }
}

/// What a running call is given.
#[derive(Clone)]
pub struct Context {
    /// Who is calling.
    pub caller: Caller,
    /// The gate, for a tool that calls other tools.
    pub gate: Arc<dyn Dispatch>,
    /// What the call has to tell beside its result. It is kept even if the call fails.
    pub report: Arc<Mutex<Report>>,
}

impl Context {
    /// Marks the call's result with `mark` too.
    pub fn raise_mark(&self, mark: &Option<Mark>) {
        Mark::raise(&mut self.report.lock().mark, mark);
    }
}

/// The gate, as tools see it.
#[async_trait]
pub trait Dispatch: Send + Sync {
    /// Calls the tool `name` through all of the gate's steps.
    async fn dispatch(self: Arc<Self>, name: &str, args: &str, caller: &Caller) -> Outcome;

    /// Asks the owner on behalf of a running call of `tool`, for one that learns what it would do
    /// only by starting.
    async fn approve(&self, tool: &str, approval: &Approval, context: &Context) -> Result<(), Denied>;

    /// As [`approve`](Self::approve), for a tool that keeps an "always" itself.
    async fn seek(&self, tool: &str, approval: &Approval, context: &Context) -> Result<Leave, Denied>;
}
