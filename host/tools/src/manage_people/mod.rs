//! `manage_people`: the owner's contact book.

mod args;
mod purge;
mod text;
mod tool;

pub(crate) use self::tool::ManagePeople;
