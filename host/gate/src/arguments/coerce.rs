//! Mends the slips that models make in arguments, where the schema leaves no doubt.

use serde_json::Value;
use toolkeep_core::json::list;

/// References and alternatives are followed this far, and to this many schemas, for one value.
const MAX_HOPS: usize = 8;
const MAX_SHAPES: usize = 64;
/// With references followed, no value is mended deeper than this.
const MAX_DEPTH: usize = 64;

pub(crate) fn coerce(args: &mut Value, schema: &Value) {
    mend(args, schema, schema, 0);
}

fn mend(value: &mut Value, schema: &Value, root: &Value, depth: usize) {
    let mut shapes = Vec::new();
    alternatives(schema, root, 0, &mut shapes);
    if depth > MAX_DEPTH {
        return;
    }
    if !shapes.iter().any(|shape| admits(shape, value))
        && let Some(converted) = other_reading(value).filter(|new| shapes.iter().any(|shape| admits(shape, new)))
    {
        *value = converted;
    }
    shapes.retain(|shape| admits(shape, value));
    match (&mut *value, shapes.as_slice()) {
        (Value::Object(fields), [shape]) => fields.retain(|key, field| {
            let schema = shape["properties"].get(key).unwrap_or(&shape["additionalProperties"]);
            mend(field, schema, root, depth + 1);
            !field.is_null() || list(&shape["required"]).iter().any(|name| name == key) || takes_null(schema, root)
        }),
        (Value::Array(items), [shape]) => {
            for (index, item) in items.iter_mut().enumerate() {
                mend(item, shape["prefixItems"].get(index).unwrap_or(&shape["items"]), root, depth + 1);
            }
        }
        (Value::String(text), [shape]) => {
            let choices = list(&shape["enum"]).iter().filter_map(Value::as_str);
            if let [only] = choices.filter(|choice| choice.eq_ignore_ascii_case(text.trim())).collect::<Vec<_>>()[..] {
                *text = only.to_owned();
            }
        }
        // JSON Schema counts 5.0 as an integer, but a tool's parser may not.
        (Value::Number(number), [shape]) if has_type(shape, "integer") && !has_type(shape, "number") => {
            if let Some(float) = number.as_f64().filter(|float| number.is_f64() && float.abs() < 2f64.powi(53)) {
                *number = (float as i64).into();
            }
        }
        _ => {}
    }
}

/// Collects the plain schemas that `schema` stands for.
fn alternatives<'a>(schema: &'a Value, root: &'a Value, hops: usize, shapes: &mut Vec<&'a Value>) {
    let target = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let all_of = list(&schema["allOf"]);
    let only = if all_of.len() == 1 { all_of } else { &[] };
    let mut inner = list(&schema["anyOf"]).iter().chain(list(&schema["oneOf"])).chain(only).chain(target).peekable();
    if inner.peek().is_none() || !schema["type"].is_null() || hops == MAX_HOPS || shapes.len() >= MAX_SHAPES {
        shapes.push(schema);
    } else {
        for alternative in inner {
            alternatives(alternative, root, hops + 1, shapes);
        }
    }
}

/// What else a value of the wrong type could have meant.
fn other_reading(value: &Value) -> Option<Value> {
    match value {
        Value::String(text) => match text.trim().to_ascii_lowercase().as_str() {
            "true" => Some(true.into()),
            "false" => Some(false.into()),
            _ => serde_json::from_str(text).ok(),
        },
        // A fraction is left alone, since 1.10 would become "1.1".
        Value::Number(number) if !number.is_f64() => Some(number.to_string().into()),
        Value::Bool(flag) => Some(flag.to_string().into()),
        _ => None,
    }
}

fn admits(shape: &Value, value: &Value) -> bool {
    let kind = match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.as_f64().is_some_and(|n| n.fract() == 0.0) && has_type(shape, "integer") => {
            "integer"
        }
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    shape["type"].is_null() || has_type(shape, kind)
}

fn takes_null(schema: &Value, root: &Value) -> bool {
    let mut shapes = Vec::new();
    alternatives(schema, root, 0, &mut shapes);
    shapes.iter().any(|shape| match shape["enum"].as_array() {
        Some(choices) => choices.contains(&Value::Null),
        None => admits(shape, &Value::Null),
    })
}

fn has_type(shape: &Value, kind: &str) -> bool {
    shape["type"] == kind || list(&shape["type"]).iter().any(|name| name == kind)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn converts_only_where_there_is_no_doubt() {
        for (schema, given, expected) in [
            (json!({"type": "integer"}), json!(" 5"), json!({"x": 5})),
            (json!({"type": "integer"}), json!(5.0), json!({"x": 5})),
            (json!({"type": "integer"}), json!("5.5"), json!({"x": "5.5"})),
            (json!({"type": "boolean"}), json!("True"), json!({"x": true})),
            (json!({"type": "string"}), json!(5), json!({"x": "5"})),
            (json!({"type": "string"}), json!("[1]"), json!({"x": "[1]"})),
            (json!({"type": ["string", "integer"]}), json!("5"), json!({"x": "5"})),
            (json!({"type": "array", "items": {"type": "number"}}), json!("[\"1.5\"]"), json!({"x": [1.5]})),
            (json!({"anyOf": [{"type": "integer"}, {"type": "null"}]}), json!("5"), json!({"x": 5})),
            (json!({"type": "string", "enum": ["save"]}), json!("Save"), json!({"x": "save"})),
            (json!({"type": "string"}), json!(null), json!({})),
            (json!({"type": ["string", "null"]}), json!(null), json!({"x": null})),
        ] {
            let mut args = json!({"x": given});
            coerce(&mut args, &json!({"type": "object", "properties": {"x": schema}}));
            assert_eq!(args, expected, "{given} for {schema}");
        }
    }
}
