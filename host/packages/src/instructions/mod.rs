//! Reads what a `SKILL.md` declares about its skill.

mod front_matter;
mod requirements;
mod skill_md;

pub use self::skill_md::{Instructions, MAX_BYTES, body};
pub(crate) use self::skill_md::{SkillMd, claims_to_be_a_skill, is_written_by_aidaemon};
