//! Refuses an argument that a tool does not know. The tool would drop it and still report success.

use anyhow::{Result, bail};
use serde_json::Value;
use toolkeep_core::names::nearest;
use toolkeep_core::text::one_line;

const MAX_LISTED_CHARS: usize = 1000;
/// With any of these, a schema may describe parameters that its `properties` do not list.
const WIDENING_KEYWORDS: [&str; 8] =
    ["$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties", "dependentSchemas", "dependencies"];

/// Fails if `args` holds a name that `schema` does not list, unless the schema leaves room for other names.
pub(crate) fn check_names(schema: &Value, args: &Value, is_builtin: bool) -> Result<()> {
    let known = parameter_names(schema);
    if takes_other_names(schema, is_builtin) {
        return Ok(());
    }
    let mut given = args.as_object().into_iter().flatten();
    let Some((unknown, _)) = given.find(|(name, value)| !value.is_null() && !known.contains(&name.as_str())) else {
        return Ok(());
    };

    let takes = if known.is_empty() { "no arguments".into() } else { one_line(&known.join(", "), MAX_LISTED_CHARS) };
    let unused = known.iter().copied().filter(|name| args.get(name).is_none());
    let hint = nearest(unknown, unused).map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default();
    bail!("it has no parameter `{}`, so nothing was done. It takes {takes}.{hint}", one_line(unknown, 80))
}

fn parameter_names(schema: &Value) -> Vec<&str> {
    let described = schema["properties"].as_object().into_iter().flatten();
    let mut names: Vec<&str> = described.map(|(name, _)| name.as_str()).collect();
    for required in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if !names.contains(&required) {
            names.push(required);
        }
    }
    names
}

fn takes_other_names(schema: &Value, is_builtin: bool) -> bool {
    if WIDENING_KEYWORDS.iter().any(|keyword| schema.get(keyword).is_some()) {
        return true;
    }
    match schema.get("additionalProperties").or(schema.get("unevaluatedProperties")) {
        Some(rule) => *rule != false,
        // A stranger's tool that lists no parameter at all has not said what it takes.
        None => !is_builtin && schema["properties"].as_object().is_none_or(|listed| listed.is_empty()),
    }
}
