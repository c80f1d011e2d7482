//! The record of what is known about one model at one server.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

const USUAL_OUTPUT_TOKENS: u64 = 32_000;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Quirks {
    /// The optional fields that the server refuses.
    pub(super) refused_fields: BTreeSet<String>,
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
    pub(super) no_system_role: bool,
    /// Schemas may use only the keywords of [`subset`](crate::schema::subset).
    pub(super) simple_schemas: bool,
    /// One of these quirks was found by trial, with no error that pointed to it.
    pub(crate) includes_a_guess: bool,
    pub(super) output_tokens: Option<u64>,
    /// Pictures must be JPEGs with no longer side than this.
    pub(super) picture_edge: Option<u32>,
    /// The most pictures in one request.
    pub(super) picture_count: Option<usize>,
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
