//! Skills in Git repositories.

mod fetch;
mod repository;

pub(super) use self::repository::{Repository, raw_file_url};
