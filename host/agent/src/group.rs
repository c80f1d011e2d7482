//! What a group saw of its session. It saw what people wrote and the answers, but no call, result or reasoning.

use toolkeep_core::{Message, Role, ToolCall};

const WITHHELD_RESULT: &str = "[The group was not shown this result, so it is withheld.]";

/// `message` without what the group was not shown. A call stays paired with its result, since servers demand that.
pub(crate) fn as_the_group_saw(message: &Message) -> Message {
    match message.role {
        Role::User => Message { skills: Vec::new(), ..message.clone() },
        Role::Assistant if message.calls.is_empty() => Message { echo: None, ..message.clone() },
        Role::Assistant => {
            let without_arguments = |call: &ToolCall| ToolCall { arguments: "{}".into(), ..call.clone() };
            let calls = message.calls.iter().map(without_arguments).collect();
            Message { calls, ..Message::new(Role::Assistant, "") }
        }
        Role::Tool => Message { call_id: message.call_id.clone(), ..Message::new(Role::Tool, WITHHELD_RESULT) },
    }
}
