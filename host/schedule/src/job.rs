//! One task or probe. The serialised forms here are part of the database's format.

use serde::{Deserialize, Serialize};
use toolkeep_config::{Config, Probe, Schedule, Task};
use toolkeep_core::Labels;
use toolkeep_gate::{OWNER, Person, Principal};

use crate::clock;
use crate::events::streaks::Streaks;
use crate::health::Health;
use crate::timing::{Timing, when_in_words};
use crate::waiting::Wait;

/// Something that runs at set times, or when an event comes.
#[derive(Clone)]
pub struct Job {
    /// Its number, which is 0 until it is saved.
    pub id: i64,
    /// Where it came from.
    pub source: Source,
    /// What it does.
    pub work: Work,
    /// When it runs.
    pub timing: Timing,
    /// For whom it runs.
    pub maker: Maker,
    /// Whether its schedule is set aside.
    pub is_paused: bool,
    /// Whether a run is under way.
    pub is_running: bool,
    /// Its next time, if it has one.
    pub next_at: Option<i64>,
    /// When a run outside the schedule, or another try, is wanted.
    pub wanted_at: Option<i64>,
    pub(crate) state: State,
}

/// What a job does.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Sends a message, or takes a turn.
    Task(Task),
    /// Checks something.
    Probe(Probe),
    /// Tells of birthdays and of whom to get in touch with.
    People,
}

/// Jobs of one kind never wait for those of another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A task with a message.
    Reminder,
    /// A task with a prompt.
    Turn,
    /// A probe.
    Probe,
    /// The contact book's one job.
    People,
}

/// Where a job came from.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// A call.
    Tool,
    /// The config.
    Config,
    /// `toolkeep send --prompt`.
    Send,
}

/// Who made a job, and where.
#[derive(Clone, Serialize, Deserialize)]
pub struct Maker {
    /// Whose facts it has.
    pub user: String,
    /// Who they are in a chat. It runs with the rights that they then have.
    pub identity: Option<String>,
    /// Where it reports.
    pub chat: Option<String>,
    /// The session that it was made in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// The untrusted content that may have shaped its words, unless an owner has read them.
    #[serde(rename = "mark")]
    pub labels: Labels,
    /// What its maker wrote when the model made it, if the model's words for it may have been steered.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub words: String,
    /// The owner has approved this probe's command, or that its address is private.
    pub is_approved: bool,
    /// Whom the maker has set this reminder for, if not for the chat that they made it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipient: Option<Recipient>,
}

/// The person who gets a reminder that someone else has set.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipient {
    /// Their private chat, which identifies them.
    pub identity: String,
    /// What the reminder's maker is told that they are called.
    pub name: String,
    /// Whom they are told that the reminder is from.
    pub from: String,
}

/// What its runs so far mean for the next.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    /// How often the present run has been tried again.
    pub(crate) retries: usize,
    /// How often in a row the provider has refused the key.
    pub(crate) refusals: u32,
    /// When a failure was last told, if none has succeeded since.
    pub(crate) told_at: Option<i64>,
    /// When the run that is under way was due, if it is late.
    pub(crate) late_for: Option<i64>,
    pub(crate) health: Health,
    /// The sign-ins for which it is paused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) wait: Option<Wait>,
    /// Whether it was for one event, and has had that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_had_event: bool,
    #[serde(skip_serializing_if = "Streaks::is_unused")]
    pub(crate) streaks: Streaks,
}

impl Job {
    /// A job that is not saved yet. A probe's first check is at once.
    pub fn new(source: Source, work: Work, timing: Timing, maker: Maker) -> Self {
        let next_at = timing.after(clock::now());
        let state = State::default();
        let wanted_at = matches!(work, Work::Probe(_)).then(clock::now);
        Self { id: 0, source, work, timing, maker, is_paused: false, is_running: false, next_at, wanted_at, state }
    }

    /// What it is called.
    pub fn name(&self) -> &str {
        self.work.name()
    }

    /// Its name for a sentence, with the id that the model needs.
    pub fn title(&self) -> String {
        match (&self.work, self.source) {
            (_, Source::Send) => "a script's prompt".into(),
            (Work::Task(task), _) => match &self.maker.recipient {
                Some(recipient) => format!("task {} \"{}\" for {}", self.id, task.name, recipient.name),
                None => format!("task {} \"{}\"", self.id, task.name),
            },
            (Work::Probe(probe), _) => format!("the probe \"{}\"", probe.name),
            (Work::People, _) => "the contact book".into(),
        }
    }

    /// The session of the last run of the job `id`.
    pub(crate) fn session(id: i64) -> String {
        format!("task:{id}")
    }

    /// What it does, if it is a task.
    pub(crate) fn task(&self) -> Option<&Task> {
        match &self.work {
            Work::Task(task) => Some(task),
            Work::Probe(_) | Work::People => None,
        }
    }

    /// Whether it has one run at most.
    pub fn is_once(&self) -> bool {
        matches!(self.timing.schedule, Schedule::Once(_)) || self.task().is_some_and(|task| task.oneshot)
    }

    /// Whether it keeps a zone of its own when the owner's changes.
    pub fn names_zone(&self) -> bool {
        self.task().is_some_and(|task| !task.timezone.is_empty())
    }

    /// Whether a time or an event is still to start it.
    pub fn has_runs_to_come(&self) -> bool {
        self.next_at.is_some() || self.awaits_events()
    }

    /// The owner's chat that it names to report to, or an empty text for the chat that made it.
    pub fn own_chat(&self) -> &str {
        self.task().map_or("", |task| &task.chat)
    }

    /// As in "every weekday at 07:00", and "at each event of mail that fits from:ann".
    pub fn when_in_words(&self) -> String {
        match &self.work {
            Work::Task(task) => when_in_words(task, &self.timing),
            Work::Probe(_) | Work::People => self.timing.in_words(),
        }
    }

    /// Its times from the next on.
    pub fn next_times(&self) -> impl Iterator<Item = i64> {
        std::iter::successors(self.next_at, |time| if self.is_once() { None } else { self.timing.after(*time) })
    }

    /// How many checks in a row have failed.
    pub fn failures(&self) -> u32 {
        self.state.health.failures
    }
}

impl Work {
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Task(task) => &task.name,
            Self::Probe(probe) => &probe.name,
            Self::People => "",
        }
    }

    /// Its kind.
    pub fn kind(&self) -> Kind {
        match self {
            Self::Task(task) if task.prompt.is_empty() => Kind::Reminder,
            Self::Task(_) => Kind::Turn,
            Self::Probe(_) => Kind::Probe,
            Self::People => Kind::People,
        }
    }
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 4] = [Self::Reminder, Self::People, Self::Turn, Self::Probe];
    /// The kinds that `scheduler` manages.
    pub const TASKS: [Self; 2] = [Self::Reminder, Self::Turn];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Reminder => "reminder",
            Self::Turn => "turn",
            Self::Probe => "probe",
            Self::People => "people",
        }
    }

    /// Whether `config` lets jobs of this kind run.
    pub fn is_on(self, config: &Config) -> bool {
        match self {
            Self::Reminder | Self::Turn => config.scheduler.enabled,
            Self::Probe => config.health.enabled,
            Self::People => true,
        }
    }
}

impl Source {
    pub(crate) const ALL: [Self; 3] = [Self::Tool, Self::Config, Self::Send];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Config => "config",
            Self::Send => "send",
        }
    }
}

impl Maker {
    /// The owner, in no chat.
    pub fn owner() -> Self {
        Self {
            user: OWNER.into(),
            identity: None,
            chat: None,
            session: None,
            labels: Labels::default(),
            words: String::new(),
            is_approved: false,
            recipient: None,
        }
    }

    /// Whoever `principal` acts for.
    pub fn of(principal: &Principal) -> Self {
        let Person { user, identity, chat } = principal.person();
        Self {
            user: user.to_string(),
            identity: identity.as_deref().map(Into::into),
            chat: chat.as_deref().map(Into::into),
            session: principal.conversation().map(ToString::to_string),
            ..Self::owner()
        }
    }

    /// The person for whom the job's calls are made.
    pub fn person(&self) -> Person {
        Person {
            user: self.user.as_str().into(),
            identity: self.identity.as_deref().map(Into::into),
            chat: self.chat.as_deref().map(Into::into),
        }
    }
}
