//! JSON Schemas for WIT types. `values.rs` converts the values that they describe.

use serde_json::{Map, Value, json};
use wasmtime::component::Type;

/// Types can nest so that their schemas double at every level.
const MAX_TYPES: usize = 20_000;

#[derive(Default)]
pub(super) struct Builder {
    visited: usize,
}

impl Builder {
    pub(super) fn is_exhausted(&self) -> bool {
        self.visited > MAX_TYPES
    }

    /// A field of an `option` type may be left out.
    pub(super) fn object<'a>(&mut self, fields: impl Iterator<Item = (&'a str, Type)>) -> Option<Value> {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for (name, kind) in fields {
            let kind = match kind {
                Type::Option(option) => option.ty(),
                kind => {
                    required.push(name);
                    kind
                }
            };
            properties.insert(name.to_owned(), self.of(&kind)?);
        }
        Some(json!({"type": "object", "properties": properties, "required": required}))
    }

    /// `None` for a type that JSON cannot hold.
    pub(super) fn of(&mut self, kind: &Type) -> Option<Value> {
        self.visited += 1;
        if self.is_exhausted() {
            return None;
        }
        let integer = |least: i64, most: u64| json!({"type": "integer", "minimum": least, "maximum": most});
        Some(match kind {
            Type::Bool => json!({"type": "boolean"}),
            Type::U8 => integer(0, u8::MAX.into()),
            Type::U16 => integer(0, u16::MAX.into()),
            Type::U32 => integer(0, u32::MAX.into()),
            Type::U64 => json!({"type": "integer", "minimum": 0}),
            Type::S8 => integer(i8::MIN.into(), i8::MAX as u64),
            Type::S16 => integer(i16::MIN.into(), i16::MAX as u64),
            Type::S32 => integer(i32::MIN.into(), i32::MAX as u64),
            Type::S64 => json!({"type": "integer"}),
            Type::Float32 | Type::Float64 => json!({"type": "number"}),
            Type::Char => json!({"type": "string", "minLength": 1, "maxLength": 1}),
            Type::String => json!({"type": "string"}),
            Type::List(list) => json!({"type": "array", "items": self.of(&list.ty())?}),
            Type::Record(record) => self.object(record.fields().map(|field| (field.name, field.ty)))?,
            Type::Tuple(tuple) => {
                let items: Vec<Value> = tuple.types().map(|kind| self.of(&kind)).collect::<Option<_>>()?;
                // OpenAI refuses an array schema without `items`.
                json!({"type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items, "items": {}})
            }
            Type::Enum(choices) => self.one_of_names(choices.names()),
            Type::Flags(flags) => {
                json!({"type": "array", "items": self.one_of_names(flags.names()), "uniqueItems": true})
            }
            Type::Option(option) => json!({"anyOf": [self.of(&option.ty())?, {"type": "null"}]}),
            Type::Variant(variant) => {
                let cases = variant.cases().map(|case| {
                    let mut schema = self.object(case.ty.map(|kind| ("val", kind)).into_iter())?;
                    schema["properties"]["tag"] = self.one_of_names([case.name].into_iter());
                    schema["required"].as_array_mut()?.insert(0, "tag".into());
                    Some(schema)
                });
                json!({"anyOf": cases.collect::<Option<Vec<_>>>()?})
            }
            Type::Result(result) => {
                let sides = [("ok", result.ok()), ("err", result.err())].into_iter().map(|(side, kind)| {
                    let payload = kind.map_or(Some(json!({"type": "null"})), |kind| self.of(&kind))?;
                    Some(json!({"type": "object", "properties": {side: payload}, "required": [side]}))
                });
                json!({"anyOf": sides.collect::<Option<Vec<_>>>()?})
            }
            _ => return None,
        })
    }

    fn one_of_names<'a>(&mut self, names: impl ExactSizeIterator<Item = &'a str>) -> Value {
        self.visited += names.len();
        json!({"type": "string", "enum": names.collect::<Vec<_>>()})
    }
}
