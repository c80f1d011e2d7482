//! Works around a field that a server refuses or demands.

use toolkeep_core::Role;
use toolkeep_core::model::Request;

use super::known::Quirks;
use crate::failure::{Failure, Kind};

/// No model's limit on output is lower, so a lower number is about something else.
const FEWEST_OUTPUT_TOKENS: u64 = 512;
/// Reasoning as plain text, which a model can do without. A signature is never left out on a guess.
const PLAIN_REASONING: [&str; 2] = ["reasoning_content", "reasoning"];
/// The words by which an error points into a tool's schema.
const SCHEMA: &[&str] =
    &["schema*", "function parameters", "function declarations", "additionalproperties", "anyof", "oneof", "allof"];

/// A change to a request that a protocol allows.
#[derive(Clone, Copy)]
pub(crate) enum Workaround {
    /// Leaves out a field that toolkeep adds to requests.
    Omit(&'static str),
    /// Leaves out `field` when the server refuses what the field asks for, which its error calls `feature`.
    OmitFeature { field: &'static str, feature: &'static str },
    /// Leaves out a field that came from the model and is sent back to it.
    OmitEchoed(&'static str),
    /// Gives `reasoning_content` to each of the model's messages.
    FillReasoning,
    /// Gives an empty text to a message that holds only calls.
    FillContent,
    /// Gives each result the name of its tool.
    NameResults,
    /// Puts the system prompt into the first user message.
    AvoidSystemRole,
    /// Reduces tools' schemas to the keywords that every server knows.
    SimplifySchemas,
    /// Makes each call's id nine letters and digits long.
    ShortenIds,
    /// Sets `reasoning_effort` to `none`.
    TurnReasoningOff,
    /// Asks the API to drop the thinking blocks that no longer match the history.
    BindThinking,
    /// Asks for fewer tokens of output.
    LowerOutputLimit,
}

impl Quirks {
    /// These quirks with each of the workarounds that the error points to.
    pub(super) fn for_fields(&self, failure: &Failure, sent: Request<'_>, workarounds: &[Workaround]) -> Vec<Self> {
        if !matches!(failure.kind, Kind::Rejected | Kind::Internal | Kind::Overflow(_)) {
            return Vec::new();
        }
        workarounds.iter().filter_map(|&workaround| self.with(workaround, failure, sent)).collect()
    }

    /// These quirks with `workaround`, if `failure` is about it.
    fn with(&self, workaround: Workaround, failure: &Failure, sent: Request<'_>) -> Option<Self> {
        let body = &*failure.body;
        let is_demand = body.is_demand();
        let is_refusal = body.is_refusal();
        let mut new = self.clone();
        match workaround {
            // A passing fault's message may hold a plain word such as "include" by chance.
            Workaround::Omit(field) if failure.kind != Kind::Rejected && !field.contains('_') => return None,
            Workaround::Omit(field) if body.names(field) => new.refuse(field),
            Workaround::OmitFeature { field, feature } if is_refusal && body.mentions(&[feature]) => {
                new.refuse(field);
            }
            Workaround::OmitEchoed(field) if body.names(field) && is_demand => {
                new.refused_fields.remove(field);
            }
            Workaround::OmitEchoed(field) if body.names(field) && is_echoed(field, sent) => new.refuse(field),
            Workaround::FillReasoning if body.names("reasoning_content") => new.reasoning_required = is_demand,
            Workaround::FillReasoning if is_demand && body.is_about_reasoning() && has_answers(sent) => {
                new.reasoning_required = true;
            }
            Workaround::FillContent if body.names("content") && has_calls(sent) => {
                new.content_required |= is_demand || body.mentions(&["null", "none", "nil", "string"]);
            }
            Workaround::NameResults if body.names("name") && has_calls(sent) => {
                new.result_name_required = is_demand;
            }
            Workaround::AvoidSystemRole if is_refusal && body.mentions(&["system", "developer"]) => {
                new.no_system_role |= body.mentions(&["role*", "instruction*", "message*", "prompt*"]);
            }
            Workaround::SimplifySchemas if body.mentions(SCHEMA) => {
                new.simple_schemas |= !sent.tools.is_empty();
            }
            Workaround::ShortenIds if body.mentions(&["id", "ids"]) && body.mentions(&["call*", "tool*"]) => {
                new.short_ids |= has_calls(sent);
            }
            Workaround::TurnReasoningOff if body.names("reasoning_effort") => {
                new.reasoning_off = !self.reasoning_off;
            }
            Workaround::BindThinking if body.names("block_binding") => new.thinking_is_bound = false,
            Workaround::BindThinking if body.names("thinking") && body.mentions(&["bound"]) => {
                new.thinking_is_bound = true;
            }
            Workaround::LowerOutputLimit if body.names("max_tokens") => {
                let most = match failure.kind {
                    // The limit on output is counted against the context, and must leave room for the request.
                    Kind::Overflow(window) => window? / 4,
                    _ => body.numbers().filter(|&tokens| tokens < self.output_tokens()).max()?,
                };
                if (FEWEST_OUTPUT_TOKENS..self.output_tokens()).contains(&most) {
                    new.output_tokens = Some(most);
                }
            }
            _ => return None,
        }
        Some(new)
    }

    /// The harmless changes to try after an error that points to none. Each is tried alone, so that no more is given up
    /// than it takes, and then all together.
    pub(super) fn guesses_for_fields(
        &self,
        failure: &Failure,
        sent: Request<'_>,
        workarounds: &[Workaround],
    ) -> Vec<Self> {
        let mut guesses = Vec::new();
        let mut all_together = self.clone();
        for &workaround in workarounds {
            let mut alone = self.clone();
            alone.guess(workaround, sent);
            all_together.guess(workaround, sent);
            guesses.push(alone);
        }
        // An error about the session's reasoning has a cause, and the optional fields are no part of it.
        if !failure.is_stale_reasoning(sent) {
            let mut alone = self.clone();
            alone.refuse_optional_fields(sent, workarounds);
            all_together.refuse_optional_fields(sent, workarounds);
            guesses.push(alone);
        }
        guesses.push(all_together);
        guesses
    }

    /// Applies `workaround` if it is harmless and changes the request. One that is in use is undone, since it may
    /// itself have been a wrong guess.
    fn guess(&mut self, workaround: Workaround, sent: Request<'_>) {
        match workaround {
            Workaround::OmitEchoed(field) if PLAIN_REASONING.contains(&field) && is_echoed(field, sent) => {
                self.refuse(field);
            }
            Workaround::FillReasoning if has_answers(sent) => self.reasoning_required = !self.reasoning_required,
            Workaround::FillContent if has_calls(sent) => self.content_required = !self.content_required,
            Workaround::NameResults if has_calls(sent) => self.result_name_required = !self.result_name_required,
            _ => {}
        }
    }

    fn refuse_optional_fields(&mut self, sent: Request<'_>, workarounds: &[Workaround]) {
        for workaround in workarounds {
            match workaround {
                // This field is only sent to forbid calls.
                Workaround::Omit("tool_choice") if sent.may_call || sent.tools.is_empty() => {}
                Workaround::Omit(field) => self.refuse(field),
                _ => {}
            }
        }
    }

    fn refuse(&mut self, field: &str) {
        self.refused_fields.insert(field.into());
    }
}

fn has_answers(request: Request<'_>) -> bool {
    request.messages.iter().any(|message| message.role == Role::Assistant)
}

fn has_calls(request: Request<'_>) -> bool {
    request.messages.iter().any(|message| !message.calls.is_empty())
}

fn is_echoed(field: &str, request: Request<'_>) -> bool {
    let mut echoes = request.messages.iter().filter_map(|message| message.echo.as_ref());
    echoes.any(|echo| echo.calls.iter().chain([&echo.message]).any(|fields| fields.contains_key(field)))
}
