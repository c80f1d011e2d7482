//! The schemas by which tools are offered to a model.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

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
