//! The one handler for a field that a server refuses or demands.

use toolkeep_core::model::Request;

use super::Quirks;
use crate::failure::{Complaint, Failure, Kind};

/// No model's limit on output is lower, so a lower number is about something else.
const FEWEST_OUTPUT_TOKENS: u64 = 512;
/// Reasoning as plain text, which a model can do without. A signature is never left out on a guess.
const PLAIN_REASONING: [&str; 2] = ["reasoning_content", "reasoning"];

/// A change to a request that a protocol allows.
#[derive(Clone, Copy)]
pub(crate) enum Workaround {
    /// Leaves out a field that toolkeep adds to requests.
    Omit(&'static str),
    /// Leaves out a field that came from the model and is sent back to it.
    OmitEchoed(&'static str),
    FillReasoning,
    ShortenIds,
    TurnReasoningOff,
    BindThinking,
    LowerOutputLimit,
}

impl Quirks {
    /// The workarounds that the error points to or, where it names no field, those that are safe to guess.
    pub(super) fn for_fields(&self, failure: &Failure, sent: Request<'_>, workarounds: &[Workaround]) -> Vec<Self> {
        if !matches!(failure.kind, Kind::Rejected | Kind::Internal | Kind::Overflow(_)) {
            return Vec::new();
        }
        let mut answers: Vec<Self> = workarounds.iter().filter_map(|&way| self.with(way, failure, sent)).collect();
        if failure.kind == Kind::Rejected {
            answers.push(self.guess(&failure.complaint, sent, workarounds));
        }
        answers
    }

    /// These quirks with `workaround`, if `failure` is about it.
    fn with(&self, workaround: Workaround, failure: &Failure, sent: Request<'_>) -> Option<Self> {
        let complaint = &*failure.complaint;
        let is_demand = complaint.mentions(&["missing", "require*", "lack*", "must be passed", "must be sent"]);
        let mut new = self.clone();
        match workaround {
            // A passing fault's message may hold a plain word such as "include" by chance.
            Workaround::Omit(field) if failure.kind != Kind::Rejected && !field.contains('_') => return None,
            Workaround::Omit(field) if complaint.names(field) => {
                new.refused_fields.insert(field.into());
            }
            Workaround::OmitEchoed(field) if complaint.names(field) && is_demand => {
                new.refused_fields.remove(field);
            }
            Workaround::OmitEchoed(field) if complaint.names(field) && is_echoed(field, sent) => {
                new.refused_fields.insert(field.into());
            }
            Workaround::FillReasoning if complaint.names("reasoning_content") => {
                new.reasoning_required = is_demand;
            }
            Workaround::ShortenIds if complaint.mentions(&["id", "ids"]) && complaint.mentions(&["call*", "tool*"]) => {
                new.short_ids |= sent.messages.iter().any(|message| !message.calls.is_empty());
            }
            Workaround::TurnReasoningOff if complaint.names("reasoning_effort") => {
                new.reasoning_off = !self.reasoning_off;
            }
            Workaround::BindThinking if complaint.names("block_binding") => new.thinking_is_bound = false,
            Workaround::BindThinking if complaint.names("thinking") && complaint.mentions(&["bound"]) => {
                new.thinking_is_bound = true;
            }
            Workaround::LowerOutputLimit if complaint.names("max_tokens") => {
                let most = match failure.kind {
                    // The limit on output is counted against the context, and must leave room for the request.
                    Kind::Overflow(window) => window? / 4,
                    _ => complaint.numbers().filter(|&tokens| tokens < self.output_tokens()).max()?,
                };
                if (FEWEST_OUTPUT_TOKENS..self.output_tokens()).contains(&most) {
                    new.output_tokens = Some(most);
                }
            }
            _ => return None,
        }
        Some(new)
    }

    fn guess(&self, complaint: &Complaint, sent: Request<'_>, workarounds: &[Workaround]) -> Self {
        let is_about_a_field = complaint.mentions(&["unknown", "unrecogni*", "unexpected", "extra", "additional"])
            && complaint.mentions(&["field*", "param*", "propert*", "argument*", "input*", "key*"]);
        let mut new = self.clone();
        for &workaround in workarounds {
            let field = match workaround {
                Workaround::OmitEchoed(field) if PLAIN_REASONING.contains(&field) && is_echoed(field, sent) => field,
                Workaround::Omit(field) if is_about_a_field => field,
                _ => continue,
            };
            // One at a time, so that no more is given up than it takes.
            if new.refused_fields.insert(field.into()) {
                break;
            }
        }
        new
    }
}

fn is_echoed(field: &str, request: Request<'_>) -> bool {
    let mut echoes = request.messages.iter().filter_map(|message| message.echo.as_ref());
    echoes.any(|echo| echo.calls.iter().chain([&echo.message]).any(|fields| fields.contains_key(field)))
}
