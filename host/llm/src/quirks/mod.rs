//! How one model at one server differs from its protocol. Quirks are learnt from errors, and kept between processes.

mod adapted;
mod pictures;
mod search;
mod workarounds;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use toolkeep_config::{Home, files};
use toolkeep_core::sha256;

pub(crate) use self::adapted::Adapted;
pub(crate) use self::search::Search;
pub(crate) use self::workarounds::Workaround;

/// Servers are upgraded, so a quirk is learnt anew after this long.
const REMEMBER: Duration = Duration::from_secs(7 * 24 * 60 * 60);
/// A guess may have worked only because a fault passed at that moment, so it is soon put to the test again.
const REMEMBER_GUESS: Duration = Duration::from_secs(60 * 60);
const MAX_FILE_BYTES: u64 = 16 << 10;
const USUAL_OUTPUT_TOKENS: u64 = 32_000;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Quirks {
    /// The optional fields that the server refuses.
    refused_fields: BTreeSet<String>,
    /// Call ids must be nine letters and digits, as Mistral's templates demand.
    pub(crate) short_ids: bool,
    /// The model takes tools only with reasoning off.
    pub(crate) reasoning_off: bool,
    /// Each of the model's messages must have `reasoning_content`, also one that came with none.
    pub(crate) reasoning_required: bool,
    /// A thinking block holds only while nothing before it changes, and our history does change.
    pub(crate) thinking_is_bound: bool,
    /// The model's text begins with reasoning, whose opening tag is part of the prompt.
    pub(crate) starts_in_reasoning: bool,
    /// A message that holds only calls must have an empty text as its content, and not `null`.
    pub(crate) content_required: bool,
    /// A result must name its tool.
    pub(crate) result_name_required: bool,
    /// The system prompt must be part of the first user message.
    no_system_role: bool,
    /// Schemas may use only the keywords of [`subset`](crate::schema::subset).
    simple_schemas: bool,
    /// One of these quirks was found by trial, with no error that pointed to it.
    pub(crate) includes_a_guess: bool,
    output_tokens: Option<u64>,
    /// Pictures must be JPEGs with no longer side than this.
    picture_edge: Option<u32>,
    /// The most pictures in one request.
    picture_count: Option<usize>,
}

impl Quirks {
    /// Whether the optional `field` may be sent.
    pub(crate) fn takes(&self, field: &str) -> bool {
        !self.refused_fields.contains(field)
    }

    /// The limit on output, for a protocol in which every request must name one.
    pub(crate) fn output_tokens(&self) -> u64 {
        self.output_tokens.unwrap_or(USUAL_OUTPUT_TOKENS)
    }
}

/// The quirks of the models at one server, in a file each.
pub(crate) struct QuirkCache {
    folder: PathBuf,
    server: String,
}

impl QuirkCache {
    pub(crate) fn new(home: &Home, server: String) -> Self {
        Self { folder: home.cache().join("quirks"), server }
    }

    /// What is known of `model`. What is missing, old or unreadable is simply learnt again.
    pub(crate) fn get(&self, model: &str) -> Quirks {
        self.read(model).unwrap_or_default()
    }

    pub(crate) fn set(&self, model: &str, quirks: &Quirks) {
        if let Err(error) = self.write(model, quirks) {
            tracing::warn!("what was learnt about {model} will not last: {error:#}");
        }
    }

    fn read(&self, model: &str) -> Option<Quirks> {
        let path = self.path(model);
        let age = path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
        let bytes = files::read(&path, MAX_FILE_BYTES).ok()??;
        let quirks: Quirks = serde_json::from_slice(&bytes).ok()?;
        let lifetime = if quirks.includes_a_guess { REMEMBER_GUESS } else { REMEMBER };
        (age <= lifetime).then_some(quirks)
    }

    fn write(&self, model: &str, quirks: &Quirks) -> Result<()> {
        files::write_atomic(&self.path(model), &serde_json::to_vec(quirks)?)
    }

    fn path(&self, model: &str) -> PathBuf {
        self.folder.join(format!("{}.json", sha256(format!("{} {model}", self.server))))
    }
}
