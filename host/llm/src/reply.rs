//! What every protocol's reader of replies shares.

use std::ops::ControlFlow;

use serde_json::Value;
use toolkeep_core::model::{CutOff, OnProgress, Progress, Reply};
use toolkeep_core::text::one_line;

use crate::failure::{Failure, Kind};

const MAX_CALLS: usize = 128;

/// Builds a reply from what a server sends.
pub(crate) trait Assemble: Send {
    /// Takes one event, and breaks if the server has said that nothing more will come.
    fn event(&mut self, event: &Value) -> Result<ControlFlow<()>, Failure>;

    /// Takes a whole answer, and says whether it was one.
    fn whole(&mut self, body: &Value) -> Result<bool, Failure>;

    /// Whether the answer is whole, though its usage may still follow.
    fn is_finished(&self) -> bool;
}

pub(crate) fn check_call_count(count: usize) -> Result<(), Failure> {
    if count > MAX_CALLS {
        let message = format!("it asked for more than {MAX_CALLS} calls at once. Ask for less at a time");
        return Err(Failure::new(Kind::Permanent, message));
    }
    Ok(())
}

/// What a provider's word for the end of an answer means, if it means that the answer is not whole.
pub(crate) fn cut_off_by(reason: &str) -> Option<CutOff> {
    let reason = reason.to_lowercase();
    let holds = |parts: &[&str]| parts.iter().any(|part| reason.contains(part));
    if holds(&["recitation", "copyright"]) {
        return Some(CutOff::Recitation);
    }
    if holds(&["filter", "safety", "refus", "prohibit", "block", "sensitive", "spii", "guardrail", "policy", "moderat"])
    {
        return Some(CutOff::ContentFilter);
    }
    if holds(&["length", "token", "context"]) && !holds(&["eos", "stop"]) {
        return Some(CutOff::OutputLimit);
    }
    holds(&["abort", "cancel", "insufficient", "timeout", "pause", "fail"]).then_some(CutOff::Unfinished)
}

/// Deals with a reply that the provider stopped for `reason`. None of its calls run, and with no text it is no reply.
/// A reply that only reached the limit on output is left as it is.
pub(crate) fn conclude(mut reply: Reply, reason: &str, progress: OnProgress<'_>) -> Result<Reply, Failure> {
    let reason = one_line(reason, 60);
    let has_text = !reply.message.text.trim().is_empty();
    match reply.cut_off {
        None | Some(CutOff::OutputLimit) => return Ok(reply),
        Some(_) if has_text => {}
        Some(CutOff::Unfinished) => {
            return Err(Failure::new(
                Kind::Transient(None),
                format!("it stopped with no answer ({reason}). Ask again"),
            ));
        }
        Some(CutOff::ContentFilter | CutOff::Recitation) => {
            return Err(Failure::new(Kind::Filtered, format!("it declined to answer ({reason}). Word it differently")));
        }
    }
    progress(Progress::Notice(&format!("the provider ended the answer with the reason \"{reason}\"")));
    reply.message.calls.clear();
    reply.message.echo = None;
    Ok(reply)
}

/// Arguments as JSON text, whether they came as that or as JSON itself.
pub(crate) fn arguments_text(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        json => json.to_string(),
    }
}

/// Reads a count of tokens. It is capped, so that an absurd count from a server cannot overflow the sums.
pub(crate) fn tokens(count: &Value) -> u64 {
    count.as_u64().unwrap_or(0).min(u32::MAX.into())
}
