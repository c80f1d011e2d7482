//! Vouches for the usual call without the full validator, whose first use costs milliseconds and
//! megabytes. It only ever says yes early: whatever it does not know or like goes to that validator.

use serde_json::Value;

pub(crate) fn plainly_fits(schema: &Value, value: &Value) -> bool {
    let Some(keywords) = schema.as_object() else { return *schema == true };
    let mut fields = value.as_object().into_iter().flatten();
    let named = |(key, field): (&String, &Value)| match schema["properties"].get(key) {
        Some(own) => plainly_fits(own, field),
        None => schema.get("additionalProperties").is_none_or(|other| plainly_fits(other, field)),
    };
    keywords.iter().all(|(keyword, rule)| obeys(keyword, rule, value)) && fields.all(named)
}

fn obeys(keyword: &str, rule: &Value, value: &Value) -> bool {
    let compare = |holds: fn(&i64, &i64) -> bool| value.as_i64().zip(rule.as_i64()).is_some_and(|(a, b)| holds(&a, &b));
    let each = || rule.as_array().into_iter().flatten();
    match keyword {
        "description" | "title" | "default" | "examples" | "properties" | "additionalProperties" => true,
        "type" => is_a(rule, value) || each().any(|kind| is_a(kind, value)),
        "enum" => each().any(|choice| choice == value),
        "required" => each().all(|key| key.as_str().is_some_and(|key| value.get(key).is_some())),
        "minimum" => compare(i64::ge),
        "maximum" => compare(i64::le),
        "items" => value.as_array().into_iter().flatten().all(|item| plainly_fits(rule, item)),
        _ => false,
    }
}

fn is_a(kind: &Value, value: &Value) -> bool {
    match kind.as_str() {
        Some("object") => value.is_object(),
        Some("array") => value.is_array(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("number") => value.is_number(),
        Some("integer") => value.is_i64(),
        Some("null") => value.is_null(),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::json;

    use super::*;

    fn value(random: &mut Rng, depth: u8) -> Value {
        match random.u8(..if depth == 0 { 5 } else { 8 }) {
            0 => Value::Null,
            1 => random.bool().into(),
            2 => random.i64(-2..3).into(),
            3 => 1.5.into(),
            4 => ["a", "bb"][random.usize(..2)].into(),
            5 => (0..random.u8(..3)).map(|_| value(random, depth - 1)).collect(),
            _ => ["a", "b"][..random.usize(..3)].iter().map(|key| (*key, value(random, depth - 1))).collect(),
        }
    }

    fn schema(random: &mut Rng, depth: u8) -> Value {
        let kinds = ["object", "array", "string", "boolean", "number", "integer", "null"];
        let keyword = |random: &mut Rng| match random.u8(..if depth == 0 { 7 } else { 11 }) {
            0 => ("type", json!(random.choice(kinds))),
            1 => ("type", json!(random.choose_multiple(kinds, 3))),
            2 => ("enum", json!([value(random, 0), "z"])),
            3 => ("required", json!([random.choice(["a", "b"])])),
            4 => (["minimum", "maximum"][random.usize(..2)], random.i64(-1..2).into()),
            5 => ("minLength", 2.into()),
            6 => ("additionalProperties", random.bool().into()),
            7 => ("items", schema(random, depth - 1)),
            8 => ("additionalProperties", schema(random, depth - 1)),
            _ => ("properties", json!({"a": schema(random, depth - 1)})),
        };
        (0..random.u8(1..4)).map(|_| keyword(random)).collect()
    }

    #[test]
    fn never_vouches_for_what_the_full_validator_refuses() {
        let (mut random, mut vouched) = (Rng::with_seed(3), 0);
        for _ in 0..500 {
            let schema = schema(&mut random, 2);
            let validator = jsonschema::validator_for(&schema).unwrap();
            for value in (0..40).map(|_| value(&mut random, 2)).filter(|value| plainly_fits(&schema, value)) {
                assert!(validator.is_valid(&value), "{value} for {schema}");
                vouched += 1;
            }
        }
        assert!(vouched > 2000, "only {vouched} were vouched for");
    }
}
