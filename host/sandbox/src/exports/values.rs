//! Converts between JSON and WIT values, in the shapes that `schema.rs` describes.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, from_value, json};
use wasmtime::component::{Type, Val};

/// The field `name` of `object`, as a `kind`.
pub(super) fn field(object: &Value, name: &str, kind: &Type) -> Result<Val> {
    from_json(&object[name], kind).with_context(|| name.to_owned())
}

fn from_json(json: &Value, kind: &Type) -> Result<Val> {
    let items = || json.as_array().context("expected an array");
    let payload = |name: &str, kind: Option<Type>| kind.map(|kind| field(json, name, &kind).map(Box::new)).transpose();
    let choice = |json: &Value, mut names: &mut dyn Iterator<Item = &str>| {
        (&mut names).find(|name| json == name).map(str::to_owned).context("not one of the choices")
    };
    Ok(match kind {
        Type::Bool => Val::Bool(from_value(json.clone())?),
        Type::U8 => Val::U8(from_value(json.clone())?),
        Type::U16 => Val::U16(from_value(json.clone())?),
        Type::U32 => Val::U32(from_value(json.clone())?),
        Type::U64 => Val::U64(from_value(json.clone())?),
        Type::S8 => Val::S8(from_value(json.clone())?),
        Type::S16 => Val::S16(from_value(json.clone())?),
        Type::S32 => Val::S32(from_value(json.clone())?),
        Type::S64 => Val::S64(from_value(json.clone())?),
        Type::Float32 => Val::Float32(from_value(json.clone())?),
        Type::Float64 => Val::Float64(from_value(json.clone())?),
        Type::Char => Val::Char(from_value(json.clone())?),
        Type::String => Val::String(from_value(json.clone())?),
        Type::List(list) => Val::List(items()?.iter().map(|item| from_json(item, &list.ty())).collect::<Result<_>>()?),
        Type::Record(record) => {
            let fields = record.fields().map(|f| Ok((f.name.to_owned(), field(json, f.name, &f.ty)?)));
            Val::Record(fields.collect::<Result<_>>()?)
        }
        Type::Tuple(tuple) => {
            ensure!(items()?.len() == tuple.types().len(), "expected {} items", tuple.types().len());
            Val::Tuple(
                items()?.iter().zip(tuple.types()).map(|(item, kind)| from_json(item, &kind)).collect::<Result<_>>()?,
            )
        }
        Type::Enum(choices) => Val::Enum(choice(json, &mut choices.names())?),
        Type::Flags(flags) => {
            Val::Flags(items()?.iter().map(|flag| choice(flag, &mut flags.names())).collect::<Result<_>>()?)
        }
        Type::Option(_) if json.is_null() => Val::Option(None),
        Type::Option(option) => Val::Option(Some(Box::new(from_json(json, &option.ty())?))),
        Type::Variant(variant) => {
            let case =
                variant.cases().find(|case| json["tag"] == case.name).context("`tag` is not one of the cases")?;
            Val::Variant(case.name.to_owned(), payload("val", case.ty)?)
        }
        Type::Result(result) if json.get("err").is_some() => Val::Result(Err(payload("err", result.err())?)),
        Type::Result(result) => Val::Result(Ok(payload("ok", result.ok())?)),
        _ => bail!("JSON cannot hold this type"),
    })
}

pub(super) fn to_json(value: Val) -> Value {
    let payload = |value: Option<Box<Val>>| value.map_or(Value::Null, |value| to_json(*value));
    match value {
        Val::Bool(flag) => flag.into(),
        Val::U8(number) => number.into(),
        Val::U16(number) => number.into(),
        Val::U32(number) => number.into(),
        Val::U64(number) => number.into(),
        Val::S8(number) => number.into(),
        Val::S16(number) => number.into(),
        Val::S32(number) => number.into(),
        Val::S64(number) => number.into(),
        // The number is converted through its shortest text, or 0.1 would widen to 0.10000000149.
        Val::Float32(number) => number.to_string().parse::<f64>().ok().into(),
        Val::Float64(number) => number.into(),
        Val::Char(c) => c.to_string().into(),
        Val::String(text) | Val::Enum(text) => text.into(),
        Val::List(items) | Val::Tuple(items) => items.into_iter().map(to_json).collect(),
        Val::Record(fields) => fields.into_iter().map(|(name, value)| (name, to_json(value))).collect(),
        Val::Flags(names) => names.into(),
        Val::Option(value) => payload(value),
        Val::Variant(tag, None) => json!({"tag": tag}),
        Val::Variant(tag, value) => json!({"tag": tag, "val": payload(value)}),
        Val::Result(Ok(value)) => json!({"ok": payload(value)}),
        Val::Result(Err(value)) => json!({"err": payload(value)}),
        _ => Value::Null,
    }
}
