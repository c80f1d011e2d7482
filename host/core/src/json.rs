//! Reads JSON whose shape differs from server to server.

use serde_json::Value;

/// The items of an array. Any other value has none.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
