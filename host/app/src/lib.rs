//! All that toolkeep can do, for any front end. The terminal, the chats and the web page are views of this crate.
//!
//! A front end opens an [`App`], says who is asking with a [`Requester`], and calls the app's methods, which return
//! data. What happens meanwhile arrives as [`Event`]s, and questions for the owner wait in the [`Broker`].
//!
//! Each module below adds one group of operations to [`App`].

mod access;
mod app;
mod audience;
mod backup;
mod broker;
mod browser;
mod callers;
mod calls;
mod change;
mod channels;
mod chat;
mod commands;
mod connect_model;
mod doctor;
mod events;
mod facts;
mod family;
mod import;
mod inbox;
mod jobs;
mod listening;
mod mcp;
pub mod memory;
mod model_check;
mod page;
mod pairing;
pub mod people;
mod prompt;
mod prune;
mod random;
pub mod records;
mod reports;
mod requester;
mod roles;
mod secrets;
mod send;
mod sessions;
mod sign_in;
pub mod skills;
pub mod status;
pub mod tasks;
mod tick;
mod turns;
mod undo;
mod webhooks;
mod wiring;

pub use toolkeep_auth::{Account, Instructions, Login, LoginMethod, State as SignInState, holds_redirect};
pub use toolkeep_backup::Restored;
pub use toolkeep_erase::{Erased, SessionDeletion};

pub use crate::access::{BrowserSecret, LINK_MINUTES, PageAddress, PublishedPage, WebKey, WebKeyKind};
pub use crate::app::{App, BrokenConfig};
pub use crate::audience::{Audience, PageTurn, Route};
pub use crate::backup::restore_backup;
pub use crate::broker::Broker;
pub use crate::channels::{AddedChannel, ChatField, ChatService, Ownership};
pub use crate::chat::{ChatAnswer, ChatReply, ChatRequest, ChatSession, ChatWork, follow_up_input};
pub use crate::commands::{Command, CommandInfo, CommandLine, CommandReply, SecretArguments, commands_outside_chats};
pub use crate::connect_model::{
    ApiKey, Header, ModelCandidate, ModelList, ModelServer, ServerChoice, is_credential, save_time_zone, server_choices,
};
pub use crate::doctor::{Finding, diagnose};
pub use crate::events::Event;
pub use crate::family::Announcement;
pub use crate::import::{ImportPlan, ImportStep};
pub use crate::jobs::JobRunner;
pub use crate::mcp::{ImportedServers, NewMcpServer, import_mcp_servers};
pub use crate::page::{
    CallStatus, ClientMessage, ClientRole, Completion, Content, FileSender, FoundSession, Item, ItemCursor,
    LiveChanges, PageFile, PageMessage, Tone, TurnUpdate, is_writable,
};
pub use crate::pairing::Pairing;
pub use crate::prompt::{Choice, Prompt, Resolution, origins_in_words};
pub use crate::records::AuditFilter;
pub use crate::requester::Requester;
pub use crate::roles::{ChatSender, Role};
pub use crate::sign_in::{LapsedSignIn, SignInStatus};
pub use crate::skills::{SetupState, SkillNeed, SkillSetting};
pub use crate::tick::next_tick;
pub use crate::undo::{FileChanges, UndoReport, UndoRequest, UndoTarget};
