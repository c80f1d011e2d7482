//! Applies the quirks that are the same in every protocol, before a client writes the request.

use std::borrow::Cow;

use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use toolkeep_core::model::{Offer, Request};
use toolkeep_core::{Message, ToolCall, function_schema};

use super::known::Quirks;
use super::pictures::with_fitting_pictures;
use crate::schema::{Function, subset};

/// A request whose pictures, system prompt and tools are as the model takes them.
pub(crate) struct Adapted<'a> {
    original: Request<'a>,
    system: &'a str,
    messages: Cow<'a, [Message]>,
    tools: Cow<'a, [Offer]>,
}

impl<'a> Adapted<'a> {
    pub(crate) async fn new(original: Request<'a>, quirks: &Quirks) -> Self {
        let mut system = original.system;
        let mut messages = with_fitting_pictures(original.messages, quirks).await;
        if quirks.no_system_role
            && let Some(first) = messages.to_mut().first_mut()
        {
            first.text = format!("{system}\n\n{}", first.text);
            system = "";
        }
        let tools = if quirks.simple_schemas {
            original.tools.iter().map(with_simple_schema).collect()
        } else {
            Cow::Borrowed(original.tools)
        };
        Self { original, system, messages, tools }
    }

    pub(crate) fn request(&self) -> Request<'_> {
        Request { system: self.system, messages: &self.messages, tools: &self.tools, ..self.original }
    }
}

impl Quirks {
    /// Turns back into JSON the arguments that a simplified schema asked for as text.
    pub(crate) fn restore_arguments(&self, calls: &mut [ToolCall], tools: &[Offer]) {
        if !self.simple_schemas {
            return;
        }
        for call in calls {
            let Ok(mut arguments) = serde_json::from_str::<Value>(&call.arguments) else { continue };
            subset::restore_arguments(&mut arguments, &call.name, tools);
            call.arguments = arguments.to_string();
        }
    }
}

fn with_simple_schema(offer: &Offer) -> Offer {
    let function = Function::of(offer);
    let mut parameters = subset::rewrite(&function.parameters);
    if !parameters["properties"].is_object() {
        parameters = json!({"type": "object", "properties": {}});
    }
    let schema = function_schema(&offer.name, &function.description, parameters);
    let schema = to_raw_value(&schema).expect("a JSON value can always be written");
    Offer { name: offer.name.clone(), schema: schema.into() }
}
