//! Bounds the work that a stranger's schema can cause. Validation runs in the host and cannot be
//! stopped midway, and references can double that work at every step.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const MAX_NODES: usize = 100_000;
const MAX_PATTERNS: usize = 200;
const MAX_DEPTH: usize = 256;
const MAX_STEPS: usize = 5_000_000;

/// Refuses a schema that is too large to compile once its references are followed.
pub(crate) fn check_size(schema: &Value) -> Result<()> {
    Walk::new(schema).expand(schema, 0)
}

/// Refuses a value that a schema which refers to itself would take too long over.
pub(crate) fn check_work(schema: &Value, value: &Value) -> Result<()> {
    Walk::new(schema).apply(schema, value, 0)
}

struct Walk<'a> {
    root: &'a Value,
    open_references: Vec<&'a str>,
    steps: usize,
    patterns: usize,
}

impl<'a> Walk<'a> {
    fn new(root: &'a Value) -> Self {
        Self { root, open_references: Vec::new(), steps: 0, patterns: 0 }
    }

    fn target(&self, reference: &str) -> Result<&'a Value> {
        let pointer = reference.strip_prefix('#').filter(|pointer| !pointer.contains('%'));
        pointer
            .and_then(|pointer| self.root.pointer(pointer))
            .context("its schema has a `$ref` that is not a pointer such as #/$defs/name")
    }

    fn expand(&mut self, node: &'a Value, depth: usize) -> Result<()> {
        self.steps += 1;
        self.patterns +=
            usize::from(node["pattern"].is_string()) + node["patternProperties"].as_object().map_or(0, |all| all.len());
        ensure!(
            self.steps <= MAX_NODES && depth <= MAX_DEPTH,
            "its schema expands to more than {MAX_NODES} values or {MAX_DEPTH} levels"
        );
        ensure!(self.patterns <= MAX_PATTERNS, "its schema has more than {MAX_PATTERNS} patterns");
        if let Some(reference) = node["$ref"].as_str().filter(|reference| !self.open_references.contains(reference)) {
            self.open_references.push(reference);
            self.expand(self.target(reference)?, depth + 1)?;
            self.open_references.pop();
        }
        children(node).try_for_each(|inner| self.expand(inner, depth + 1))
    }

    /// Visits every pair of a schema and a value that a validator might.
    fn apply(&mut self, schema: &'a Value, value: &Value, depth: usize) -> Result<()> {
        self.steps += 1;
        ensure!(self.steps <= MAX_STEPS && depth <= MAX_DEPTH, "checking them against its schema is too much work");
        if let Some(schemas) = schema.as_array() {
            return schemas.iter().try_for_each(|schema| self.apply(schema, value, depth));
        }
        for (keyword, rule) in schema.as_object().into_iter().flatten() {
            let mut apply = |schema: &'a Value, value: &Value| self.apply(schema, value, depth + 1);
            match (keyword.as_str(), rule.as_str()) {
                ("$ref", Some(reference)) => self.apply(self.target(reference)?, value, depth + 1)?,
                ("allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "propertyNames", _) => {
                    apply(rule, value)?
                }
                ("dependentSchemas" | "dependencies", _) => {
                    children(rule).try_for_each(|schema| apply(schema, value))?
                }
                ("properties", _) => {
                    let mut fields = value.as_object().into_iter().flatten();
                    fields.try_for_each(|(key, field)| rule.get(key).map_or(Ok(()), |schema| apply(schema, field)))?;
                }
                ("patternProperties", _) => {
                    children(rule).try_for_each(|schema| children(value).try_for_each(|field| apply(schema, field)))?
                }
                (other, _) if ["items", "Items", "Properties", "contains"].iter().any(|end| other.ends_with(end)) => {
                    children(value).try_for_each(|inner| apply(rule, inner))?;
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_object().into_iter().flat_map(|fields| fields.values()).chain(value.as_array().into_iter().flatten())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_that_is_too_much_to_compile_is_refused() {
        let step = |n: usize| {
            (format!("d{n}"), json!({"allOf": vec![json!({"$ref": format!("#/$defs/d{}", (n + 1) % 30)}); 2]}))
        };
        for (schema, why) in [
            (
                json!({"$ref": "#/$defs/d0", "$defs": serde_json::Map::from_iter((0..30).map(step))}),
                "expands to more than",
            ),
            (json!({"$ref": "#anchor", "$defs": {"a": {"$anchor": "anchor"}}}), "not a pointer"),
            (json!({"allOf": vec![json!({"pattern": "a"}); 300]}), "patterns"),
        ] {
            assert!(check_size(&schema).unwrap_err().to_string().contains(why), "{why}");
        }
    }

    #[test]
    fn recursion_is_refused_only_where_it_doubles() {
        let deep = (0..40).fold(json!({}), |inner, _| json!({"a": inner}));
        let branch = json!({"properties": {"a": {"$ref": "#"}, "b": {"$ref": "#"}}});
        check_work(&branch, &deep).unwrap();
        check_work(&json!({"anyOf": [branch, branch]}), &deep).unwrap_err();
    }
}
