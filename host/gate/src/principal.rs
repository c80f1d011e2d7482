//! Who makes a call, and with which rights. None of this travels in the arguments, which the model writes.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use toolkeep_core::names::OWNER;

/// Who is calling. The default has no rights, so each entry point must say whom it speaks for. Every method that
/// derives one principal from another keeps or narrows its rights.
#[derive(Clone, Debug, Default)]
pub struct Principal {
    role: Role,
    issuer: Issuer,
    person: Person,
    session: Option<Arc<str>>,
    /// The sessions of the agents that spawned this one, the person's own first.
    parents: Vec<Arc<str>>,
    job: Option<Arc<JobRights>>,
    /// Whether a script with an API token speaks for the person.
    has_token: bool,
    /// The only tools that it may call, if a plugin's grants limit those.
    granted_tools: Option<Arc<[String]>>,
}

#[derive(Clone, Debug, Default)]
enum Role {
    #[default]
    Nobody,
    /// A person of this name who may chat, but is no owner.
    Guest(Arc<str>),
    Owner,
}

/// What issued a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Issuer {
    /// The person typed it.
    #[default]
    Person,
    /// The model asked for it.
    Model,
    /// The plugin tool of this name asked for it.
    Plugin(String),
    /// It is the command of the probe of this name.
    Probe(String),
    /// The MCP client that calls itself this asked for it.
    Client(String),
    /// A script asked for it, with the API token of this name.
    Token(String),
}

/// The words for it in a question and in the audit log.
impl fmt::Display for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Person => f.write_str("owner"),
            Self::Model => f.write_str("model"),
            Self::Plugin(tool) => write!(f, "plugin {tool}"),
            Self::Probe(name) => write!(f, "probe {name}"),
            Self::Client(name) => write!(f, "MCP client {name}"),
            Self::Token(name) => write!(f, "API token {name}"),
        }
    }
}

/// The person for whom a call is made, and where they write.
#[derive(Clone, Debug, Default)]
pub struct Person {
    /// Whose memory the call uses: [`OWNER`], or the id of a guest user's chat or of a group.
    pub user: Arc<str>,
    /// Who they are in a chat, as in `telegram:123`.
    pub identity: Option<Arc<str>>,
    /// The chat, topic or thread that they write in, named likewise.
    pub chat: Option<Arc<str>>,
}

/// What the owner approved together with a task or a probe.
#[derive(Debug, Default)]
pub struct JobRights {
    /// Whether standing approvals hold for it.
    pub is_trusted: bool,
    /// The exact commands that it may run in the workspace.
    pub commands: Vec<String>,
    /// The exact URLs that it may open.
    pub urls: Vec<String>,
    /// How long a command is waited for, in place of the config's time.
    pub command_timeout: Option<Duration>,
}

impl Principal {
    /// The owner, at this machine.
    pub fn owner() -> Self {
        Self { role: Role::Owner, person: Person { user: OWNER.into(), ..Person::default() }, ..Self::default() }
    }

    /// A script that speaks for the owner, with the API token called `name`.
    pub fn token(name: &str) -> Self {
        Self { issuer: Issuer::Token(name.into()), has_token: true, ..Self::owner() }
    }

    /// The guest user called `name`.
    pub fn guest(name: &str, person: Person) -> Self {
        Self { role: Role::Guest(name.into()), person, ..Self::default() }
    }

    /// The same rights, used from a chat or for the maker of a job.
    pub fn as_person(self, person: Person) -> Self {
        Self { person, ..self }
    }

    /// The same rights, for the calls that `issuer` makes.
    pub fn issued_by(self, issuer: Issuer) -> Self {
        Self { issuer, ..self }
    }

    /// The same rights, within one session.
    pub fn in_session(self, session: Arc<str>) -> Self {
        Self { session: Some(session), ..self }
    }

    /// The same rights, apart from any session.
    pub fn outside_sessions(self) -> Self {
        Self { session: None, parents: Vec::new(), ..self }
    }

    /// The rights of a sub-agent that works in `session`.
    pub fn for_sub_agent(mut self, session: Arc<str>) -> Self {
        self.parents.push(self.session.take().unwrap_or_else(|| session.clone()));
        self.in_session(session)
    }

    /// The rights of one run of a task or a probe, at which nobody is present.
    pub fn for_job(self, rights: JobRights) -> Self {
        Self { job: Some(rights.into()), ..self }
    }

    /// The rights of the calls that the plugin `tool` makes.
    pub(crate) fn for_plugin(self, tool: &str, granted_tools: &[String]) -> Self {
        Self { issuer: Issuer::Plugin(tool.to_owned()), granted_tools: Some(granted_tools.into()), ..self }
    }

    /// What issued the call.
    pub fn issuer(&self) -> &Issuer {
        &self.issuer
    }

    /// The person for whom the call is made.
    pub fn person(&self) -> &Person {
        &self.person
    }

    /// Whose memory the call uses.
    pub fn user(&self) -> &Arc<str> {
        &self.person.user
    }

    /// The session of the turn that makes the call. A sub-agent has one of its own.
    pub fn session(&self) -> Option<&Arc<str>> {
        self.session.as_ref()
    }

    /// The session that the person is in, also for a sub-agent.
    pub fn conversation(&self) -> Option<&Arc<str>> {
        self.parents.first().or(self.session.as_ref())
    }

    /// How many agents stand between the person and this caller.
    pub fn sub_agent_depth(&self) -> usize {
        self.parents.len()
    }

    /// What was approved with the task or probe that is running, if one is.
    pub fn job(&self) -> Option<&JobRights> {
        self.job.as_deref()
    }

    /// The person's name, if they are a guest user.
    pub fn guest_name(&self) -> Option<&str> {
        match &self.role {
            Role::Guest(name) => Some(name),
            Role::Nobody | Role::Owner => None,
        }
    }

    /// Whether an owner is behind the call.
    pub fn is_owner(&self) -> bool {
        matches!(self.role, Role::Owner)
    }

    /// Whether an owner typed the call, with no model or plugin in between.
    pub fn is_owner_typing(&self) -> bool {
        self.is_owner() && self.issuer == Issuer::Person
    }

    /// Whether the conversation is a group's, which has a memory of its own that is no one person's.
    pub fn is_in_group(&self) -> bool {
        let Person { user, identity, .. } = &self.person;
        identity.as_ref().is_some_and(|identity| identity != user && **user != *OWNER)
    }

    /// Whether it may see no more of its session than the group saw.
    pub fn is_guest_in_group(&self) -> bool {
        !self.is_owner() && self.is_in_group()
    }

    /// Whether it may be told about the owner's machine: its folders, its skills, and why something failed there.
    pub fn may_learn_about_machine(&self) -> bool {
        self.is_owner()
    }

    /// Whether it may see and change the jobs that `maker` made. The owner's own chats see all of them, a group sees
    /// the group's, and a guest user sees only their own.
    pub fn may_manage_jobs_of(&self, maker: &Person) -> bool {
        let is_own = self.is_owner() || maker.identity == self.person.identity;
        is_own && (**self.user() == *OWNER || *self.user() == maker.user)
    }

    /// Whether `tool` is among those that it may call. Only a plugin's grants narrow these.
    pub fn may_call(&self, tool: &str) -> bool {
        self.granted_tools.as_ref().is_none_or(|granted| granted.iter().any(|name| name == tool))
    }

    /// Whether a plugin stands between the person and this caller.
    pub fn is_under_plugin(&self) -> bool {
        self.granted_tools.is_some()
    }

    /// Whether the call is made in a turn that an API token has started, and not by one of the token's own routes.
    pub(crate) fn is_in_tokens_turn(&self) -> bool {
        self.has_token && !matches!(self.issuer, Issuer::Token(_))
    }

    pub(crate) fn has_rights(&self) -> bool {
        !matches!(self.role, Role::Nobody)
    }

    /// Whether what the owner has allowed for good holds for this caller.
    pub(crate) fn has_standing(&self) -> bool {
        self.is_owner() && self.job().is_none_or(|job| job.is_trusted)
    }
}
