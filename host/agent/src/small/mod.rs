//! Fewer and plainer tools for a small model, which loses its way among actions and optional parameters.
//!
//! A plain tool is only a way to word a call. It becomes a call of the real tool before the gate sees it.

mod size;

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};
use toolkeep_core::model::Offer;
use toolkeep_core::{ToolCall, function_schema};
use toolkeep_gate::Tools;

pub(crate) use self::size::is_small;

static ALL: LazyLock<File> =
    LazyLock::new(|| toml::from_str(include_str!("tools.toml")).expect("a test reads this file"));

#[derive(Deserialize)]
struct File {
    plain: Vec<PlainTool>,
}

/// One use of a real tool, under a name of its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlainTool {
    pub(crate) name: String,
    description: String,
    /// The real tool, if it has another name.
    tool: Option<String>,
    #[serde(default)]
    fixed: Map<String, Value>,
    /// Each parameter with its description.
    #[serde(default)]
    required: Map<String, Value>,
    #[serde(default)]
    optional: Map<String, Value>,
}

impl PlainTool {
    /// Those whose real tool is among `tools`, and whose name no other of them has.
    pub(crate) fn available(tools: &Tools) -> Vec<&'static Self> {
        let is_available = |plain: &&Self| match &plain.tool {
            Some(real) => tools.get(real).is_some() && tools.get(&plain.name).is_none(),
            None => tools.get(&plain.name).is_some(),
        };
        ALL.plain.iter().filter(is_available).collect()
    }

    pub(crate) fn offer(&self) -> Offer {
        let mut properties = Map::new();
        for (name, description) in self.required.iter().chain(&self.optional) {
            let mut property = json!({"type": "string"});
            if description != "" {
                property["description"] = description.clone();
            }
            properties.insert(name.clone(), property);
        }
        let mut parameters = json!({"type": "object", "properties": properties});
        if !self.required.is_empty() {
            parameters["required"] = self.required.keys().map(String::as_str).collect();
        }
        let schema = to_raw_value(&function_schema(&self.name, &self.description, parameters));
        Offer { name: self.name.clone(), schema: schema.expect("a value is JSON").into() }
    }

    /// The call of the real tool that `call` stands for. Arguments that are no object are left for the gate to refuse.
    pub(crate) fn real_call(&self, call: &ToolCall) -> ToolCall {
        let name = self.tool.as_ref().unwrap_or(&self.name).clone();
        let written = match call.arguments.trim() {
            "" | "null" => Ok(Map::new()),
            text => serde_json::from_str::<Map<String, Value>>(text),
        };
        let Ok(written) = written else { return ToolCall { name, ..call.clone() } };
        let mut arguments = self.fixed.clone();
        arguments.extend(written);
        ToolCall { id: call.id.clone(), name, arguments: Value::Object(arguments).to_string() }
    }
}
