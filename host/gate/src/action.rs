//! What a call would do, as its tool describes it. These are facts: which of them ask is decided in `policy`.

use std::time::Duration;

use toolkeep_exec::risk::Risk;

use crate::command::Command;
use crate::urls::Link;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const NO_TIMEOUT: Duration = Duration::from_secs(u32::MAX as u64);

/// One call, or one step of a call that is running.
#[derive(Debug)]
pub struct Action {
    /// Exactly what will happen, as the owner is shown it. Without one, they are shown the tool and its arguments.
    pub summary: Option<String>,
    /// Whose data it works with.
    pub reads: Data,
    /// What it changes. A call that changes anything runs alone and in order.
    pub changes: Vec<Change>,
    /// Whom it hands text to.
    pub sends: Vec<Destination>,
    /// The program that it starts.
    pub runs: Option<Program>,
    /// Whether it may act outside toolkeep's database, so that its audit record must be on disk before it runs.
    pub is_external: bool,
    /// How long it may run. Time spent waiting for the owner does not count.
    pub timeout: Duration,
}

/// Whose data a call works with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    /// What is public or the caller's own, or none at all.
    Open,
    /// The owner's files, machine or settings.
    Owners,
    /// What the owner keeps about other people.
    ContactBook,
}

/// A kind of change. Where one holds a text, that is the reason which the owner is given if they are asked.
#[derive(Debug)]
pub enum Change {
    /// The tool's everyday work, such as a new fact or a file in the workspace.
    Routine,
    /// Sets a new reminder with a fixed text.
    Reminder,
    /// Replaces or removes something that the owner keeps: a fact, a harmless setting, a file in their own folders.
    OwnersData,
    /// Makes or alters something that goes on acting after the turn: a task, a probe, a contact, a script.
    Lasting,
    /// Does what only the owner can mean, such as erasing a person or vouching for a fact.
    OnOwnersWord(&'static str),
    /// Saves a fact about a person in this restricted category.
    RestrictedFact(String),
    /// Lets toolkeep do more than before, or does what cannot be undone.
    WidensRights(String),
    /// Gives a task rights of its own.
    JobRights,
    /// Lets a task or a probe run a command of this risk unasked.
    StoresCommand(Risk),
}

/// Someone whom a call hands text to.
#[derive(Debug)]
pub enum Destination {
    /// A party that the owner chose: the search service, a plugin's fixed hosts, the person's own chat.
    Chosen,
    /// The server of a URL.
    Url(Link),
    /// A URL whose host is private, and which `network.allow_private` does not list.
    PrivateAddress(Link),
    /// A private host that `network.allow_private` lists.
    ListedAddress,
    /// The place that a skill is fetched from.
    SkillSource {
        /// Whether that is on this machine or its private network.
        is_private: bool,
    },
    /// Whichever host a plugin picks.
    AnyHost,
    /// A plugin's host, in a request that carries the owner's secret and may change something.
    WithSecret {
        /// The digest of the plugin's skill.
        version: String,
    },
    /// The site of this origin, on which the browser acts with the owner's logins.
    Site(String),
    /// An MCP server.
    Server(ServerTool),
}

/// One tool of an MCP server.
#[derive(Debug)]
pub struct ServerTool {
    /// The server's name in the config.
    pub server: String,
    /// Stands for the server's program or address, so that no approval passes to another that takes over its name.
    pub fingerprint: String,
    /// What the server calls the tool.
    pub tool: String,
    /// Whether the server's `allow` lists it.
    pub is_listed: bool,
}

/// A native program that a call starts.
#[derive(Debug)]
pub enum Program {
    /// A shell command.
    Command(Box<Command>),
    /// The coding agent of this name.
    Agent(String),
}

impl Action {
    /// A call that works with `data`, and so far does nothing else.
    pub fn reading(data: Data) -> Self {
        Self {
            summary: None,
            reads: data,
            changes: Vec::new(),
            sends: Vec::new(),
            runs: None,
            is_external: false,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// One step of a call that has been let run, for [`Context::authorize`](crate::Context::authorize).
    pub fn step(summary: String) -> Self {
        Self::reading(Data::Open).shown_as(summary)
    }

    /// Sets what the owner is shown.
    pub fn shown_as(mut self, summary: String) -> Self {
        self.summary = Some(summary);
        self
    }

    /// Adds a change.
    pub fn changing(mut self, change: Change) -> Self {
        self.changes.push(change);
        self
    }

    /// Adds a destination.
    pub fn sending_to(mut self, destination: Destination) -> Self {
        self.sends.push(destination);
        self.external()
    }

    /// Sets the program.
    pub fn running(mut self, program: Program) -> Self {
        self.runs = Some(program);
        self
    }

    /// Says that the call may act outside toolkeep's database.
    pub fn external(mut self) -> Self {
        self.is_external = true;
        self
    }

    /// Sets how long the call may run.
    pub fn within(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Lifts the gate's deadline, for a tool that keeps its own and names the setting when that is up.
    pub fn with_own_deadline(self) -> Self {
        self.within(NO_TIMEOUT)
    }
}
