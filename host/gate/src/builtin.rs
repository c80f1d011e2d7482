//! The adapter that gives a built-in its schema and argument parsing.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolkeep_core::{function_schema, schema_for};

use crate::action::Action;
use crate::arguments::{ActionParameters, check_used};
use crate::context::Context;
use crate::principal::Principal;
use crate::tool::Tool;

/// A native tool, written against a typed argument struct.
#[async_trait]
pub trait Builtin: Send + Sync + Sized + 'static {
    /// What the model calls the tool.
    const NAME: &str;
    /// What the model is told. It is sent with every request, so keep it tight.
    const DESCRIPTION: &str;
    /// As [`Tool::has_public_errors`].
    const HAS_PUBLIC_ERRORS: bool = false;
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
    fn describe(&self, args: &Self::Args, principal: &Principal) -> Result<Action>;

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

    async fn call(&self, args: &str, context: &Context) -> Result<String> {
        self.0.run(serde_json::from_str(args)?, context).await
    }

    fn describe(&self, args: &Value, principal: &Principal) -> Result<Action> {
        self.0.describe(&T::Args::deserialize(args)?, principal)
    }

    fn check_arguments(&self, args: &Value) -> Result<()> {
        T::check_arguments(args)?;
        check_used(T::ACTIONS, args)
    }

    fn has_public_errors(&self) -> bool {
        T::HAS_PUBLIC_ERRORS
    }
}
