//! Which parameters each action of a tool uses, so that no argument is dropped in silence.

use anyhow::{Result, bail};
use serde_json::Value;

/// A value of a tool's `action` parameter, and the other parameters that it uses.
pub type ActionParameters = (&'static str, &'static [&'static str]);

/// Fails if `args` holds a value that its action would ignore. The first of `actions` is the default.
pub(crate) fn check_used(actions: &[ActionParameters], args: &Value) -> Result<()> {
    let chosen = match args["action"].as_str() {
        Some(name) => actions.iter().find(|(action, _)| *action == name),
        None => actions.first(),
    };
    let Some((action, used)) = chosen else { return Ok(()) };

    for (name, value) in args.as_object().into_iter().flatten() {
        if name == "action" || used.contains(&name.as_str()) || is_blank(value) {
            continue;
        }
        let takes = if used.is_empty() { "no other argument".into() } else { used.join(", ") };
        let users = actions.iter().filter(|(_, used)| used.contains(&name.as_str()));
        let users: Vec<&str> = users.map(|(action, _)| *action).collect();
        bail!(
            "the action {action} does not use `{name}`, so nothing was done. It takes {takes}. \
             Leave `{name}` out, or choose an action that uses it: {}",
            users.join(", ")
        );
    }
    Ok(())
}

/// Some models fill in every parameter, and give those that they mean to leave out an empty value.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.is_empty(),
    }
}
