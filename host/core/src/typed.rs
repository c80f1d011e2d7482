//! The adapter that gives a built-in its schema and argument parsing.

use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::actions::{ActionParameters, check_used};
use crate::{Caller, Context, Effects, Tool, function_schema};

/// A native tool, written against a typed argument struct.
#[async_trait]
pub trait Builtin: Send + Sync + Sized + 'static {
    /// What the model calls the tool.
    const NAME: &str;
    /// What the model is told. It is sent with every request, so keep it tight.
    const DESCRIPTION: &str;
    /// As [`Tool::explains_to_guests`].
    const EXPLAINS_TO_GUESTS: bool = false;
    /// For a tool with an `action` parameter: each action with the parameters that it uses, the default action first.
    /// The gate refuses a call that gives any other a value. For example: `&[("list", &[]), ("get", &["key"])]`.
    const ACTIONS: &[ActionParameters] = &[];

    /// The parameters. The doc comments of its fields are sent to the model too.
    type Args: DeserializeOwned + JsonSchema + Send;

    /// The description, for a tool whose own depends on this machine.
    fn description(&self) -> &str {
        Self::DESCRIPTION
    }

    /// Refuses a mix of arguments for which it has a better remedy than the one that [`ACTIONS`](Self::ACTIONS) gives.
    fn check_arguments(_args: &Value) -> Result<()> {
        Ok(())
    }

    /// What this call would do. An error means that the arguments do not make sense.
    fn effects(&self, args: &Self::Args, caller: &Caller) -> Result<Effects>;

    /// Runs the call.
    async fn run(&self, args: Self::Args, context: &Context) -> Result<String>;

    /// The built-in as a [`Tool`].
    fn into_tool(self) -> Arc<dyn Tool> {
        Arc::new(Typed(self))
    }
}

/// Makes a [`Tool`] of a [`Builtin`].
struct Typed<T>(T);

#[async_trait]
impl<T: Builtin> Tool for Typed<T> {
    fn name(&self) -> &str {
        T::NAME
    }

    fn description(&self) -> &str {
        self.0.description()
    }

    fn schema(&self) -> Value {
        function_schema(T::NAME, self.0.description(), schema_for::<T::Args>())
    }

    async fn call(&self, _: &str) -> Result<String> {
        bail!("{} must be called through the gate, which says who is calling", T::NAME)
    }

    fn effects(&self, args: &Value, caller: &Caller) -> Result<Effects> {
        self.0.effects(&T::Args::deserialize(args)?, caller)
    }

    fn check_arguments(&self, args: &Value) -> Result<()> {
        T::check_arguments(args)?;
        check_used(T::ACTIONS, args)
    }

    fn explains_to_guests(&self) -> bool {
        T::EXPLAINS_TO_GUESTS
    }

    async fn call_with(&self, args: &str, context: &Context) -> Result<String> {
        self.0.run(serde_json::from_str(args)?, context).await
    }
}

/// The JSON Schema of `T`, with no references and nothing that only costs tokens.
pub fn schema_for<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| {
        settings.meta_schema = None;
        settings.inline_subschemas = true;
    });
    let generator = settings.with_transform(RecursiveTransform(tighten)).into_generator();
    let mut schema = generator.into_root_schema_for::<T>();
    schema.remove("description");
    // OpenAI refuses an object schema without `properties`.
    schema.ensure_object().entry("properties").or_insert_with(|| json!({}));
    schema.to_value()
}

/// An optional parameter is one that is not required; the gate drops a `null` given for it.
fn tighten(schema: &mut Schema) {
    for noise in ["title", "format", "default"] {
        schema.remove(noise);
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(kind) = schema.get_mut("type")
        && let Some([only, null]) = kind.as_array().map(Vec::as_slice)
        && null == "null"
    {
        *kind = only.clone();
    }
}
