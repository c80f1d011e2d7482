//! Word, PowerPoint, OpenDocument, EPUB and RTF. anydoc converts them, and these modules add what it leaves out.

pub(crate) mod comments;
mod convert;
mod relationships;
mod slides;
pub(crate) mod spreadsheet;

pub(crate) use self::convert::markdown;
pub(crate) use self::slides::slides;
