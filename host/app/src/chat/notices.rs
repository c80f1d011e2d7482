//! Tells the model what a chat was sent unasked, such as a task's result, so that a person can reply to it.

use anyhow::Result;
use serde_json::json;
use toolkeep_agent::Input;
use toolkeep_config::PermissionMode;
use toolkeep_core::text::push_line;
use toolkeep_schedule::{clock, notices};

use crate::app::App;

/// Adds the notices that `chat` has been sent since its last turn to `input`. Returns the number of the last, or 0.
pub(super) fn recall_notices(app: &App, chat: &str, input: &mut Input) -> Result<i64> {
    let config = app.config();
    let mut last_number = 0;
    for (number, notice) in notices::list(app.store(), Some(chat))? {
        let time = clock::tell(notice.at, &config.time_zone()?);
        let heading = format!("On {time} this chat got a message from {}", notice.source);
        // The model's own answer only exposes a later turn, just as its answer to any marked turn does.
        let is_exempt = notice.is_answer && config.terminal.permission_mode != PermissionMode::Cautious;
        if notice.labels.is_marked() && !is_exempt {
            input.labels.join(&notice.labels);
            input.may_have_composed_links = true;
            push_line(&mut input.quote, &format!("{heading}:\n{}", notice.text));
        } else {
            input.labels.join(&notice.labels.carried());
            input.add_note(&format!("{heading}: {}", json!(notice.text)));
        }
        last_number = number;
    }
    Ok(last_number)
}
