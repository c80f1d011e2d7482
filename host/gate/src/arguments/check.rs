//! Checks a call's arguments against its tool's schema.

use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail, ensure};
use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::{Value, json};
use toolkeep_core::text::one_line;

use super::bounds::{check_size, check_work};
use super::coerce::coerce;
use super::unknown::check_names;

/// The most JSON text that one call may be given.
pub const MAX_ARGUMENT_BYTES: usize = 8 << 20;
const MAX_PROBLEMS_SHOWN: usize = 5;
/// Bounds the work of a stranger's `pattern`.
const MAX_BACKTRACKING: usize = 100_000;
const MAX_PATTERN_BYTES: usize = 512 << 10;

pub(crate) struct Checker {
    schema: Value,
    is_builtin: bool,
    /// It is built for the first call, since most tools are never called in a process.
    validator: OnceLock<Result<Validator, String>>,
}

/// Refuses a schema of parameters that calls could not be checked against.
pub fn check_schema(schema: &Value) -> Result<()> {
    validator(schema).map(drop)
}

fn validator(schema: &Value) -> Result<Validator> {
    check_size(schema)?;
    let options = jsonschema::options().with_pattern_options(
        PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKING).size_limit(MAX_PATTERN_BYTES),
    );
    options.offline().build(schema).map_err(|error| anyhow!("its schema is not valid: {}", describe(&error)))
}

impl Checker {
    pub(crate) fn new(schema: Value, is_builtin: bool) -> Self {
        Self { schema, is_builtin, validator: OnceLock::new() }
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
        check_names(&self.schema, &args, self.is_builtin)?;
        let built = self.validator.get_or_init(|| validator(&self.schema).map_err(|error| error.to_string()));
        let validator = built.as_ref().map_err(|why| anyhow!("they cannot be checked: {why}"))?;
        check_work(&self.schema, &args)?;
        if !validator.is_valid(&args) {
            let problems = validator.iter_errors(&args).take(MAX_PROBLEMS_SHOWN);
            bail!(problems.map(|problem| describe(&problem)).collect::<Vec<_>>().join("; "));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recursive_schema_works() {
        let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}, "next": {"$ref": "#"}}});
        let checked = Checker::new(schema, false).check(r#"{"next": {"next": {"n": "3"}}}"#);
        assert_eq!(checked.unwrap(), json!({"next": {"next": {"n": 3}}}));
    }
}
