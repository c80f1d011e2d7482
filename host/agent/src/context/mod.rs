//! What the model sees of a session, and keeping that inside its window.

mod compact;
mod view;
mod window;

pub(crate) use compact::Compaction;
pub(crate) use view::{labels_in_sight, rest_note, size, total_size, view};
pub(crate) use window::Window;
