//! Asks the owner about one call.

use std::sync::atomic::Ordering;
use std::time::Duration;

use toolkeep_config::Approvals;
use toolkeep_core::{Answer, Approval, Caller, Question};

/// More than this, and a plugin could wear its owner down.
const MAX_PROMPTS_FOR_A_PLUGIN: u32 = 3;

/// The word for the audit log, and either leave to run or the refusal's text.
pub(crate) async fn seek(
    settings: &Approvals,
    tool: &str,
    approval: &Approval,
    caller: &Caller,
) -> (&'static str, Result<(), String>) {
    if settings.auto_approve {
        return ("auto_approve", Ok(()));
    }
    let refuse =
        |word, why: &str| (word, Err(format!("Denied: {tool} needs approval ({}), and {why}", approval.reason)));
    let raised = caller.nested.as_ref().map_or(0, |nested| nested.prompts.fetch_add(1, Ordering::Relaxed));
    if raised >= MAX_PROMPTS_FOR_A_PLUGIN {
        let why = format!("one call of a plugin may ask only {MAX_PROMPTS_FOR_A_PLUGIN} times. Call the plugin again.");
        return refuse("too many", &why);
    }

    let timeout = Duration::from_secs(settings.timeout_secs);
    let _pause = caller.pauses.pause();
    match caller.approver.ask(&Question { tool, origin: &caller.origin, approval, timeout }).await {
        Answer::Once => ("owner", Ok(())),
        Answer::Deny => refuse("refused", "the owner refused. Do not try it another way."),
        Answer::Expired => {
            let why = format!("no answer came within {} s (approvals.timeout_secs).", settings.timeout_secs);
            refuse("expired", &why)
        }
        Answer::Nobody => refuse(
            "nobody to ask",
            "there is nobody to ask. Run it in a terminal, pass --yes to `tool call`, or set approvals.auto_approve.",
        ),
    }
}
