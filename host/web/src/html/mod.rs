//! Turns a page's HTML into Markdown.

mod content;
mod markdown;
mod page;
mod roles;
mod tree;
mod trim;
mod walls;

pub use self::page::Reading;
pub(crate) use self::page::{Extent, parse, read};
pub use self::walls::Wall;
