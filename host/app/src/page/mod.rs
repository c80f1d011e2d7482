//! Conversations as the web page and the API have them. A turn belongs to the daemon and not to a connection, so it
//! goes on whoever is watching.
//!
//! A message is [`send`]t, its turn is [`live`] until it ends, and then it is [`history`]. What the session's messages
//! do not hold, such as files and toolkeep's own words, is [`stored`] beside them.

mod completion;
mod files;
mod history;
mod item;
mod live;
mod resume;
mod search;
mod send;
mod stored;
mod view;

pub use self::completion::{ClientMessage, ClientRole, Completion};
pub use self::history::ItemCursor;
pub use self::item::{CallStatus, Content, FileSender, Item, PageFile, Tone};
pub(crate) use self::live::LiveTurns;
pub use self::live::{LiveChanges, TurnUpdate};
pub use self::search::{FoundSession, is_writable};
pub use self::send::PageMessage;
