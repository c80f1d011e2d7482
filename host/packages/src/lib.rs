//! The life of a skill before it runs: where it comes from, who signed it, what it requests, what the owner granted,
//! and the lock file and the catalogue that record all this.
//!
//! [`Packages::fetch`] reads a [`Source`] into memory. The `propose_` methods turn that, or an installed skill, into a
//! [`Proposal`]. The owner judges its [`Summary`], and [`Proposal::commit`] writes the [`LockFile`], from which the
//! [`Catalogue`] is built.

pub mod authoring;
mod call_grants;
mod catalogue;
mod channel_skills;
mod channel_spec;
mod command_grants;
mod dependencies;
mod difference;
mod effects;
mod event_spec;
mod health;
mod inspector;
mod install;
pub mod instructions;
mod lines;
mod lock;
mod manage;
mod manifest;
mod names;
mod open_folders;
mod own_folder;
mod package;
mod packages;
pub mod permissions;
mod progress;
mod proposal;
pub mod remedies;
mod revoked;
mod scratch;
mod search;
mod secret_values;
mod setup_plan;
mod sign_ins;
mod skill_store;
mod sources;
mod summary;
mod sync;
mod vetting;

pub use crate::catalogue::{Callbacks, Catalogue, PluginFile, Skill, ToolSpec, Version};
pub use crate::channel_skills::ChannelSkill;
pub use crate::channel_spec::{ChannelSpec, RateSpec};
pub use crate::command_grants::CommandGrants;
pub use crate::dependencies::{Dependency, Ecosystem, PackagePins, Pinned};
pub use crate::effects::{Effect, EffectKind};
pub use crate::event_spec::{EventSpec, MAX_EVENT_FIELDS};
pub use crate::inspector::{Inspector, PluginDescription};
pub use crate::lock::{LockEntry, LockFile};
pub use crate::manage::remove_environment;
pub use crate::manifest::Manifest;
pub use crate::names::{is_script, skill_name};
pub use crate::open_folders::{FILES_SKILL, OpenFolders};
pub use crate::own_folder::own_skills_folder;
pub use crate::package::Package;
pub use crate::packages::Packages;
pub use crate::permissions::GrantChange;
pub use crate::progress::with_progress;
pub use crate::proposal::{MissingSecret, OpenSetting, Proposal, ServerSearch};
pub use crate::revoked::RevokedGrants;
pub use crate::scratch::ScratchHome;
pub use crate::sign_ins::SkillSignIn;
pub use crate::sources::{Choice, ChosenBy, Fetched, IndexEntry, SearchResults, Source};
pub use crate::summary::Summary;
pub use crate::sync::MissingSkill;
pub use crate::vetting::{Sign, VetReport};
