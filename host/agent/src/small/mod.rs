//! Fewer and plainer tools for a small model, which loses its way among actions and optional parameters.
//!
//! A plain tool is only a way to word a call. It becomes a call of the real tool before the gate sees it.

mod size;

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};
use toolkeep_core::model::Offer;
use toolkeep_core::text::one_line;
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
    /// The plain tools whose real tool is among `tools`, and whose name no other of them has.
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
    pub(crate) fn real_call(&self, call: &ToolCall) -> Result<ToolCall> {
        let Some(real) = &self.tool else { return Ok(call.clone()) };
        let written = match call.arguments.trim() {
            "" | "null" => Ok(Map::new()),
            text => serde_json::from_str::<Map<String, Value>>(text),
        };
        let Ok(mut arguments) = written else { return Ok(ToolCall { name: real.clone(), ..call.clone() }) };

        arguments.retain(|_, value| !value.is_null());
        self.check_names(&arguments).with_context(|| format!("Invalid arguments for {}", self.name))?;
        arguments.extend(self.fixed.clone());
        Ok(ToolCall { id: call.id.clone(), name: real.clone(), arguments: Value::Object(arguments).to_string() })
    }

    /// The real tool's refusal would list parameters that the model was never offered.
    fn check_names(&self, arguments: &Map<String, Value>) -> Result<()> {
        let known: Vec<&str> = self.required.keys().chain(self.optional.keys()).map(String::as_str).collect();
        let takes = if known.is_empty() { "no arguments".into() } else { known.join(", ") };
        if let Some(unknown) = arguments.keys().find(|name| !known.contains(&name.as_str())) {
            bail!("it has no parameter `{}`, so nothing was done. It takes {takes}.", one_line(unknown, 80));
        }
        if let Some(missing) = self.required.keys().find(|name| !arguments.contains_key(*name)) {
            bail!("`{missing}` is missing, so nothing was done. It takes {takes}.");
        }
        Ok(())
    }
}
