//! What the agent remembers about each person: facts, their past messages and the owner's notes, under one search.

mod export;
pub mod facts;
pub mod group_messages;
mod import;
mod index;
mod memory;
mod search;
pub mod sessions;
pub mod words;

pub use crate::export::{export_all, export_session};
pub use crate::facts::Fact;
pub use crate::import::{History, Imported, import, read_openclaw};
pub use crate::index::{IndexProgress, remove_deleted_terms, text_files_in};
pub use crate::memory::Memory;
pub use crate::search::{Found, Hit, MAX_HITS, Source};
