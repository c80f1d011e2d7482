//! Where untrusted content came from. The serialised forms are part of the database's format.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};

/// A turn can read any number of sites, and its labels are stored with each of its messages.
const MAX_ORIGINS: usize = 16;
/// Origins that are only carried along have a limit of their own, so that they never crowd out one that was read.
const MAX_CARRIED: usize = 4;

/// One source of untrusted content. It is displayed as the end of the sentence "This came from …".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// A page at this host.
    Site(String),
    /// The results of a web search.
    Search,
    /// What this program, such as `curl`, downloaded.
    Download(String),
    /// A server to which this probe was redirected.
    ProbeRedirect(String),
    /// The instructions or files of this skill.
    Skill(String),
    /// The files of any installed skill, as a command read them.
    SkillFiles,
    /// The skill at this address, which is not installed yet.
    SkillSource(String),
    /// The version of this skill that an update would install.
    SkillUpdate(String),
    /// The index of skills at this address.
    Index(String),
    /// This tool of a plugin.
    Plugin(String),
    /// A mail or an invitation that claims to come from this address.
    Sender(String),
    /// The MCP server of this name.
    Server(String),
    /// The coding agent of this name.
    Agent(String),
    /// A file that someone sent.
    InboxFile,
    /// A picture that someone sent.
    InboxPicture,
    /// The name of a file that a third person sent.
    FileName,
    /// A third person's voice note.
    VoiceNote,
    /// A message that was forwarded.
    Forwarded,
    /// A message that was quoted.
    Quoted,
    /// The messages of a thread from before the bot was addressed.
    Thread,
    /// The guest users of a group.
    Guests,
    /// A reminder that a guest user set.
    GuestReminder,
    /// Chats other than the owner's own.
    OtherChats,
    /// A script that called `toolkeep send`.
    Script,
    /// The messages of a group from before the bot was mentioned.
    Group,
    /// A delivery to the webhook of this name.
    Webhook(String),
    /// A file that has arrived in this folder.
    Folder(String),
    /// A source that was not read, but may have left its traces: in an earlier answer, or in a tool's description.
    Carried(Box<Origin>),
    /// A source of which the database holds only these words.
    Described(String),
    /// More sources than a set of labels lists.
    Unlisted,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Site(host) => write!(f, "a page at {host}"),
            Self::Search => write!(f, "a web search"),
            Self::Download(program) => write!(f, "what {program} fetched"),
            Self::ProbeRedirect(probe) => write!(f, "a redirect at the probe {probe}"),
            Self::Skill(name) => write!(f, "the skill {name}"),
            Self::SkillFiles => write!(f, "a skill's files"),
            Self::SkillSource(address) => write!(f, "the skill at {address}"),
            Self::SkillUpdate(name) => write!(f, "the update of {name}"),
            Self::Index(address) => write!(f, "the index {address}"),
            Self::Plugin(tool) => write!(f, "the plugin {tool}"),
            Self::Sender(address) => write!(f, "a message from {address}"),
            Self::Server(name) => write!(f, "the MCP server {name}"),
            Self::Agent(name) => write!(f, "the agent {name}"),
            Self::InboxFile => write!(f, "a file in the inbox"),
            Self::InboxPicture => write!(f, "a picture in the inbox"),
            Self::FileName => write!(f, "the name of someone else's file"),
            Self::VoiceNote => write!(f, "someone else's voice note"),
            Self::Forwarded => write!(f, "a forwarded message"),
            Self::Quoted => write!(f, "a quoted message"),
            Self::Thread => write!(f, "the earlier messages of this thread"),
            Self::Guests => write!(f, "what guest users wrote in this chat"),
            Self::GuestReminder => write!(f, "a guest user's reminder"),
            Self::OtherChats => write!(f, "other people's chats"),
            Self::Script => write!(f, "a script, through `toolkeep send`"),
            Self::Group => write!(f, "the earlier messages of this group"),
            Self::Webhook(name) => write!(f, "the webhook {name}"),
            Self::Folder(path) => write!(f, "a file that arrived in {path}"),
            Self::Carried(origin) => write!(f, "{origin}"),
            Self::Described(words) => write!(f, "{words}"),
            Self::Unlisted => write!(f, "further sources"),
        }
    }
}

impl Origin {
    /// The same source, as one that is only carried along.
    pub fn carried(self) -> Self {
        if self.is_carried() { self } else { Self::Carried(self.into()) }
    }

    fn is_carried(&self) -> bool {
        matches!(self, Self::Carried(_))
    }
}

/// The origins of the untrusted content that something holds or follows, in the order in which they were met. Labels
/// only ever join. What has read such content is *marked*, and what only carries some along is *exposed*.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Labels(Vec<Origin>);

impl Labels {
    /// Whether no untrusted content is involved at all.
    pub fn is_clean(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether untrusted content was read.
    pub fn is_marked(&self) -> bool {
        self.0.iter().any(|origin| !origin.is_carried())
    }

    /// The same sources, as ones that are only carried along.
    pub fn carried(&self) -> Self {
        let mut carried = Self::default();
        for origin in self.iter() {
            carried.add(origin.clone().carried());
        }
        carried
    }

    /// Each origin, the first one first.
    pub fn iter(&self) -> impl Iterator<Item = &Origin> {
        self.0.iter()
    }

    /// Adds one origin.
    pub fn add(&mut self, origin: Origin) {
        if self.0.contains(&origin) {
            return;
        }
        let of_its_kind = self.0.iter().filter(|known| known.is_carried() == origin.is_carried()).count();
        if origin.is_carried() {
            if of_its_kind < MAX_CARRIED {
                self.0.push(origin);
            }
        } else if of_its_kind < MAX_ORIGINS {
            self.0.push(origin);
        } else if !self.0.contains(&Origin::Unlisted) {
            self.0.push(Origin::Unlisted);
        }
    }

    /// Adds all the origins of `other`.
    pub fn join(&mut self, other: &Self) {
        for origin in other.iter() {
            self.add(origin.clone());
        }
    }

    /// The value for a database column, which is NULL where there are no labels.
    pub fn to_column(&self) -> Option<String> {
        if self.is_clean() {
            return None;
        }
        Some(serde_json::json!(self).to_string())
    }

    /// Reads what [`to_column`](Self::to_column) gave. Any other text is taken as the description of one source.
    pub fn from_column(column: Option<String>) -> Self {
        let Some(text) = column else { return Self::default() };
        match serde_json::from_str(&text) {
            Ok(origins) => Self(origins),
            Err(_) => Origin::Described(text).into(),
        }
    }
}

impl From<Origin> for Labels {
    fn from(origin: Origin) -> Self {
        Self(vec![origin])
    }
}

impl From<Option<Origin>> for Labels {
    fn from(origin: Option<Origin>) -> Self {
        Self(origin.into_iter().collect())
    }
}

/// Names the first origin, and says whether there are more. What was read comes before what is carried along, and a
/// sender before the plugins that brought their message. The others stay unnamed, since strangers choose the names of
/// sites and senders, and this text remains in the model's context.
impl fmt::Display for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_marked = self.is_marked();
        let mut named: Vec<&Origin> = self.iter().filter(|origin| origin.is_carried() != is_marked).collect();
        named.sort_by_key(|origin| !matches!(origin, Origin::Sender(_)));
        match named[..] {
            [] => write!(f, "nowhere"),
            [only] => write!(f, "{only}"),
            // A message never comes without the plugins that have read it, which "elsewhere" would pass off as more.
            [sender @ Origin::Sender(_), ref rest @ ..]
                if rest.iter().all(|other| matches!(other, Origin::Plugin(_))) =>
            {
                let plugins: Vec<String> = rest.iter().map(ToString::to_string).collect();
                write!(f, "{sender}, through {}", plugins.join(" and "))
            }
            [first, ..] => write!(f, "{first} and elsewhere"),
        }
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        /// Rows that version 0.1.0 wrote hold a description in place of a list.
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Stored {
            Origins(Vec<Origin>),
            Described(String),
        }

        Ok(match Option::deserialize(deserializer)? {
            Some(Stored::Origins(origins)) => Self(origins),
            Some(Stored::Described(words)) => Origin::Described(words).into(),
            None => Self::default(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_join_without_repeats_and_never_grow_past_their_limit() {
        let mut labels = Labels::from(Origin::Search);
        labels.join(&Origin::Search.into());
        assert_eq!(labels.to_string(), "a web search");

        for number in 0..100 {
            labels.add(Origin::Site(format!("{number}.example")));
        }
        assert_eq!(labels.to_string(), "a web search and elsewhere");
        assert_eq!((labels.iter().count(), labels.iter().last()), (MAX_ORIGINS + 1, Some(&Origin::Unlisted)));
    }

    #[test]
    fn what_is_carried_along_exposes_and_never_hides_what_is_read() {
        let mut labels = Labels::default();
        for number in 0..100 {
            labels.add(Origin::Site(format!("{number}.example")).carried());
        }
        assert!(!labels.is_clean() && !labels.is_marked());
        labels.add(Origin::Search);
        assert!(labels.is_marked());
        assert_eq!(labels.to_string(), "a web search");
        assert_eq!(Labels::from_column(labels.to_column()), labels);
    }

    #[test]
    fn every_stored_form_reads_back() {
        let mut labels = Labels::from(Origin::Server("notes".into()));
        labels.add(Origin::InboxFile);
        assert_eq!(Labels::from_column(labels.to_column()), labels);
        assert_eq!(Labels::from_column(Labels::default().to_column()), Labels::default());

        let described = Labels::from(Origin::Described("a page at example.com".into()));
        assert_eq!(Labels::from_column(Some("a page at example.com".into())), described);
        assert_eq!(serde_json::from_str::<Labels>(r#""a page at example.com""#).unwrap(), described);
        assert_eq!(serde_json::from_str::<Labels>("null").unwrap(), Labels::default());
    }
}
