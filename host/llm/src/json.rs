//! Small helpers for JSON whose shape differs from server to server.

use serde_json::{Map, Value};

/// The items of an array, or any other value as the only item.
pub(crate) fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Moves `items` into an object, under `name`. With no items, the object is empty.
pub(crate) fn take_as_field(name: &str, items: &mut Vec<Value>) -> Map<String, Value> {
    if items.is_empty() {
        return Map::new();
    }
    Map::from_iter([(name.into(), std::mem::take(items).into())])
}
