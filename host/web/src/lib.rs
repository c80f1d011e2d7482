//! Reading pages, searching, and the browser. Whatever a stranger wrote is parsed in a child process, the [`Reader`].
//! Which addresses a caller may ask for is not decided here.

mod access;
pub mod browser;
mod charset;
mod download;
mod extract;
mod html;
mod reader;
pub mod search;

pub use crate::access::Access;
pub use crate::download::{Body, Download, MAX_BODY_BYTES, download};
pub use crate::extract::run_reader;
pub use crate::html::{Reading, Wall};
pub use crate::reader::{PendingRead, Reader};
