//! Says where an event or a question belongs, so that each front end can pick its own.

use toolkeep_channels::ChatAddress;

/// Whom a piece of work is done for.
#[derive(Clone, Debug, PartialEq)]
pub enum Audience {
    /// The owner at this process's terminal.
    Terminal,
    /// A person who is waiting in a chat.
    Chat(Route),
    /// The chat that a task or a probe reports to. Nobody is waiting there.
    Job {
        /// The job's title, which a question names.
        title: String,
        /// Its chats.
        route: Route,
    },
    /// Nobody, since a task or a probe runs with no chat connected.
    Nobody,
}

/// The two chats that a piece of work concerns. They are the same chat when an owner asks.
#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// Where results go.
    pub chat: ChatAddress,
    /// Where the responsible owner is asked, and is told what a call was refused.
    pub owner_chat: ChatAddress,
}

impl Audience {
    /// An owner in `chat`.
    pub(crate) fn owner_in(chat: &ChatAddress) -> Self {
        Self::Chat(Route { chat: chat.clone(), owner_chat: chat.clone() })
    }

    /// The chats of this audience, if it is in any.
    pub fn route(&self) -> Option<&Route> {
        match self {
            Self::Chat(route) | Self::Job { route, .. } => Some(route),
            Self::Terminal | Self::Nobody => None,
        }
    }
}
