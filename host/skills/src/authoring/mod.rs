//! Writing a skill: from a new project to a published one.

mod project;
mod publish;
mod test;

pub use self::project::{Language, build, create, fingerprint};
pub use self::publish::{SigningKey, listing, pack, sign};
pub(crate) use self::test::Canned;
pub use self::test::{CaseResult, TESTS_FILE};
