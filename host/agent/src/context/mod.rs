//! What the model sees of a session, and keeping that inside its window.

mod compact;
mod view;
mod window;

pub(crate) use compact::Compaction;
pub(crate) use view::{CLIP_CHARS, mark_in_sight, rest_note, size, view};
pub(crate) use window::Window;
