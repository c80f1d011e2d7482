use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::{Value, json};

use crate::{Caller, Context, Effects};

/// Something the model can call. `wit/plugin.wit` mirrors the four required methods.
#[async_trait]
pub trait Tool: Send + Sync {
    /// What the model calls the tool.
    fn name(&self) -> &str;

    /// What the tool does and when to use it, written for the model.
    fn description(&self) -> &str;

    /// The tool in OpenAI's function-calling format, as [`function_schema`] builds it.
    fn schema(&self) -> Value;

    /// Runs the tool on a JSON object that the gate has checked against the schema.
    async fn call(&self, args: &str) -> Result<String>;

    /// The [`schema`](Self::schema) as JSON text, for a tool that has it so already.
    fn schema_text(&self) -> String {
        self.schema().to_string()
    }

    /// What brought it, unless it is built in.
    fn provenance(&self) -> Option<Provenance<'_>> {
        None
    }

    /// Fails if arguments that fit the schema do not belong together. Any caller may hear the reason.
    fn check_arguments(&self, _args: &Value) -> Result<()> {
        Ok(())
    }

    /// What this call would do. The default assumes the most: an effect outside toolkeep.
    fn effects(&self, _args: &Value, _caller: &Caller) -> Result<Effects> {
        Ok(Effects::OUTSIDE)
    }

    /// Whether a guest user may hear why [`effects`](Self::effects) failed, since that tells nothing of the owner.
    fn explains_to_guests(&self) -> bool {
        false
    }

    /// [`call`](Self::call), for a tool that needs to know who calls or has more to report.
    async fn call_with(&self, args: &str, _context: &Context) -> Result<String> {
        self.call(args).await
    }
}

/// Where a tool that is not built in comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Provenance<'a> {
    /// The MCP server of this name.
    Server(&'a str),
    /// The skill of this name.
    Skill(&'a str),
}

/// A set of tools that can change while toolkeep runs, such as the installed plugins.
#[async_trait]
pub trait ToolSource: Send + Sync {
    /// The current tools: the same `Arc` for as long as nothing has changed.
    async fn tools(&self) -> Result<Arc<[Arc<dyn Tool>]>>;
}

/// One entry of OpenAI's `tools` array.
pub fn function_schema(name: &str, description: &str, parameters: Value) -> Value {
    let mut schema = json!({"type": "function", "function": {"name": name, "description": description}});
    schema["function"]["parameters"] = parameters;
    schema
}

/// The JSON Schema of the parameters in a [`function_schema`].
pub fn parameters_of(schema: &Value) -> &Value {
    &schema["function"]["parameters"]
}
