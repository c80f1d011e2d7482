//! What a component says about its tools, which is a stranger's text until it has been checked.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use toolkeep_core::text::one_line;

const MAX_TOOLS: usize = 256;
const MAX_NAME_BYTES: usize = 256;
const MAX_DESCRIPTION_BYTES: usize = 16 << 10;
const MAX_SCHEMA_BYTES: usize = 128 << 10;

/// One tool of a component.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolInfo {
    /// The name to call it by.
    pub name: String,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments. It refers to nothing outside itself.
    pub parameters: Value,
}

impl ToolInfo {
    /// Reads a schema in any form that the WIT allows. `names` win over what the schema says.
    pub(super) fn parse(schema: &str, names: Option<(String, String)>) -> Result<Self> {
        ensure!(schema.len() <= MAX_SCHEMA_BYTES, "a tool's schema is larger than {} KiB", MAX_SCHEMA_BYTES >> 10);
        let schema: Value = serde_json::from_str(schema).context("a tool's schema is not JSON")?;
        let function = schema.get("function").unwrap_or(&schema);
        let text = |key: &str| function[key].as_str().unwrap_or_default().to_owned();
        let (name, description) = names.unwrap_or_else(|| (text("name"), text("description")));

        let is_bare = function["type"] == "object" || function.get("properties").is_some();
        let mut parameters = match function.get("parameters").filter(|parameters| !parameters.is_null()) {
            Some(parameters) if !is_bare => parameters.clone(),
            None if !is_bare && function.get("name").is_some() => json!({}),
            _ => function.clone(),
        };
        let not_object = || format!("the parameters of {} must be the JSON Schema of an object", one_line(&name, 80));
        let fields = parameters.as_object_mut().with_context(not_object)?;
        ensure!(fields.entry("type").or_insert("object".into()) == "object", not_object());
        fields.entry("properties").or_insert(json!({}));
        remove_external_refs(&mut parameters);
        Ok(Self { name, description, parameters })
    }
}

/// Removes references to other documents, which nobody will fetch: any value fits there instead.
fn remove_external_refs(schema: &mut Value) {
    match schema {
        Value::Object(fields) => {
            fields.retain(|key, value| match (key.as_str(), value.as_str()) {
                ("$ref", Some(target)) => target.starts_with('#'),
                ("$schema", Some(draft)) => draft.contains("://json-schema.org/"),
                ("$id" | "id" | "$dynamicRef" | "$recursiveRef", Some(_)) => false,
                _ => true,
            });
            for value in fields.values_mut() {
                remove_external_refs(value);
            }
        }
        Value::Array(items) => {
            for item in items {
                remove_external_refs(item);
            }
        }
        _ => {}
    }
}

/// Returns `tools` if they are within the limits and no two share a name.
pub(crate) fn checked(tools: Vec<ToolInfo>) -> Result<Vec<ToolInfo>> {
    ensure!(
        (1..=MAX_TOOLS).contains(&tools.len()),
        "a component has 1 to {MAX_TOOLS} tools, and this has {}",
        tools.len()
    );
    let mut names = HashSet::new();
    for tool in &tools {
        let name = one_line(&tool.name, 80);
        ensure!((1..=MAX_NAME_BYTES).contains(&tool.name.len()), "a tool's name is empty or too long: \"{name}\"");
        ensure!(names.insert(&tool.name), "two of its tools are named {name}");
        let kib = MAX_DESCRIPTION_BYTES >> 10;
        ensure!(tool.description.len() <= MAX_DESCRIPTION_BYTES, "the description of {name} is larger than {kib} KiB");
    }
    Ok(tools)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_schema_gives_the_same_tool() {
        let parameters = json!({"type": "object", "properties": {"parameters": {"type": "string"}}});
        let function = json!({"name": "other", "description": "other", "parameters": parameters});
        for schema in [json!({"type": "function", "function": function}), function, parameters.clone()] {
            let tool = ToolInfo::parse(&schema.to_string(), Some(("own".into(), "text".into()))).unwrap();
            assert_eq!((&*tool.name, &*tool.description, &tool.parameters), ("own", "text", &parameters));
        }
    }
}
