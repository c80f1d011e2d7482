//! Checks a call's arguments against its tool's schema.

use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail, ensure};
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::{Value, json};
use toolkeep_core::text::one_line;

use crate::coerce::coerce;
use crate::plain::plainly_fits;

/// The most JSON text that one call may be given.
pub const MAX_ARGUMENT_BYTES: usize = 8 << 20;
const MAX_PROBLEMS_SHOWN: usize = 5;
/// Bounds the work of a stranger's `pattern`.
const MAX_BACKTRACKING: usize = 100_000;
/// Bounds a schema with its references followed, which can double at every step.
const MAX_EXPANDED_NODES: usize = 100_000;
const MAX_EXPANDED_DEPTH: usize = 128;

pub(crate) struct Checker {
    schema: Value,
    /// Built for the first call that [`plainly_fits`] cannot vouch for.
    validator: OnceLock<Result<Validator, String>>,
}

/// Refuses a schema of parameters that calls could not be checked against.
pub fn check_schema(schema: &Value) -> Result<()> {
    validator(schema).map(drop)
}

fn validator(schema: &Value) -> Result<Validator> {
    measure(schema, schema, &mut Vec::new(), 0, &mut 0)?;
    let options =
        jsonschema::options().with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKING));
    options.offline().build(schema).map_err(|error| anyhow!("its schema is not valid: {}", describe(&error)))
}

impl Checker {
    pub(crate) fn new(schema: Value) -> Self {
        Self { schema, validator: OnceLock::new() }
    }

    /// The arguments in `text`, converted where the schema leaves no doubt.
    pub(crate) fn check(&self, text: &str) -> Result<Value> {
        ensure!(text.len() <= MAX_ARGUMENT_BYTES, "they are larger than the limit of {} MiB", MAX_ARGUMENT_BYTES >> 20);
        let mut args = match text.trim() {
            "" | "null" => json!({}),
            text => serde_json::from_str(text).map_err(|error| {
                let fault = if error.is_eof() { "cut off" } else { "not valid JSON" };
                anyhow!("they are {fault} ({error}), so nothing ran. Send one whole JSON object")
            })?,
        };
        coerce(&mut args, &self.schema);
        ensure!(args.is_object(), "they must be a JSON object, such as {{\"name\": \"value\"}}");
        if !plainly_fits(&self.schema, &args) {
            let built = self.validator.get_or_init(|| validator(&self.schema).map_err(|error| error.to_string()));
            let validator = built.as_ref().map_err(|why| anyhow!("they cannot be checked: {why}"))?;
            if !validator.is_valid(&args) {
                let problems = validator.iter_errors(&args).take(MAX_PROBLEMS_SHOWN);
                bail!(problems.map(|problem| describe(&problem)).collect::<Vec<_>>().join("; "));
            }
        }
        Ok(args)
    }
}

fn describe(problem: &ValidationError<'_>) -> String {
    // The value is shortened on its own, so that the rule after it is never cut off.
    let value = one_line(&problem.instance().to_string(), 60);
    let text = one_line(&problem.masked_with(value).to_string(), 300);
    match problem.instance_path().as_str().strip_prefix('/') {
        Some(place) => format!("{}: {text}", one_line(place, 100)),
        None => text,
    }
}

fn measure<'a>(
    node: &'a Value,
    root: &'a Value,
    open: &mut Vec<&'a str>,
    depth: usize,
    nodes: &mut usize,
) -> Result<()> {
    *nodes += 1;
    ensure!(
        *nodes <= MAX_EXPANDED_NODES && depth <= MAX_EXPANDED_DEPTH,
        "its schema expands to more than {MAX_EXPANDED_NODES} values or {MAX_EXPANDED_DEPTH} levels"
    );
    if let Some(reference) = node["$ref"].as_str().filter(|reference| !open.contains(reference))
        && let Some(target) = reference.strip_prefix('#').and_then(|pointer| root.pointer(pointer))
    {
        open.push(reference);
        measure(target, root, open, depth + 1, nodes)?;
        open.pop();
    }
    let fields = node.as_object().into_iter().flat_map(|fields| fields.values());
    fields
        .chain(node.as_array().into_iter().flatten())
        .try_for_each(|inner| measure(inner, root, open, depth + 1, nodes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_that_double_at_every_step_are_refused() {
        let step =
            |n: usize| (format!("d{n}"), json!({"allOf": vec![json!({"$ref": format!("#/$defs/d{}", n + 1)}); 2]}));
        let schema = json!({"$ref": "#/$defs/d0", "$defs": serde_json::Map::from_iter((0..30).map(step))});
        assert!(check_schema(&schema).unwrap_err().to_string().contains("expands to more than"));
    }

    #[test]
    fn a_recursive_schema_works() {
        let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}, "next": {"$ref": "#"}}});
        let checked = Checker::new(schema).check(r#"{"next": {"next": {"n": "3"}}}"#);
        assert_eq!(checked.unwrap(), json!({"next": {"next": {"n": 3}}}));
    }
}
