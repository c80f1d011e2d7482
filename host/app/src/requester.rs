//! Says who asks for an operation, and what stops it.

use tokio_util::sync::CancellationToken;
use toolkeep_gate::OWNER;

use crate::audience::Audience;
use crate::roles::{ChatSender, Role};

/// The person who asks for an operation.
#[derive(Clone)]
pub struct Requester {
    pub(crate) front_end: FrontEnd,
    /// Cancelling this stops the operation.
    pub cancel: CancellationToken,
}

#[derive(Clone)]
pub(crate) enum FrontEnd {
    Terminal,
    TerminalApprovingAll,
    Chat(Box<ChatSender>),
}

impl Requester {
    /// The owner, at this process's terminal.
    pub fn terminal() -> Self {
        Self { front_end: FrontEnd::Terminal, cancel: CancellationToken::new() }
    }

    /// The owner at the terminal, who has approved beforehand whatever the operation asks.
    pub fn terminal_approving_all() -> Self {
        Self { front_end: FrontEnd::TerminalApprovingAll, cancel: CancellationToken::new() }
    }

    pub(crate) fn chat(sender: ChatSender, cancel: CancellationToken) -> Self {
        Self { front_end: FrontEnd::Chat(Box::new(sender)), cancel }
    }

    /// The sender, if the request came from a chat.
    pub(crate) fn chat_sender(&self) -> Option<&ChatSender> {
        match &self.front_end {
            FrontEnd::Chat(sender) => Some(sender),
            FrontEnd::Terminal | FrontEnd::TerminalApprovingAll => None,
        }
    }

    pub(crate) fn role(&self) -> Role {
        self.chat_sender().map_or(Role::Owner, |sender| sender.role)
    }

    pub(crate) fn audience(&self) -> Audience {
        self.chat_sender().map_or(Audience::Terminal, |sender| Audience::Chat(sender.route()))
    }

    /// The name under which their facts and sessions are kept. A group has its own, as has each guest user.
    pub(crate) fn user(&self) -> String {
        match self.chat_sender() {
            Some(sender) if sender.role == Role::Guest || sender.is_in_group() => {
                sender.address.without_thread().to_string()
            }
            _ => OWNER.into(),
        }
    }
}
