//! Converts the arguments and the result of a native function between JavaScript and Rust.

use boa_engine::object::builtins::{AlignedVec, JsArrayBuffer, JsUint8Array};
use boa_engine::{Context, JsArgs, JsNativeError, JsResult, JsValue};
use serde_json::Value;
use toolkeep_sdk::Result;

pub(super) type Native = fn(&mut Args<'_>) -> Result<Reply>;

pub(super) struct Args<'a> {
    values: &'a [JsValue],
    context: &'a mut Context,
}

pub(super) enum Reply {
    Json(Value),
    Bytes(Vec<u8>),
}

pub(super) fn run(native: Native, values: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let reply = native(&mut Args { values, context });
    match reply.map_err(|error| JsNativeError::error().with_message(error.to_string()))? {
        Reply::Json(Value::Null) => Ok(JsValue::undefined()),
        Reply::Json(json) => JsValue::from_json(&json, context),
        Reply::Bytes(bytes) => {
            let buffer = JsArrayBuffer::from_byte_block(AlignedVec::from_slice(0, &bytes), context)?;
            Ok(JsUint8Array::from_array_buffer(buffer, context)?.into())
        }
    }
}

impl Args<'_> {
    /// The argument at `index` as text, unless it is missing or undefined.
    pub(super) fn optional(&mut self, index: usize) -> Option<String> {
        let value = self.values.get(index).filter(|value| !value.is_undefined())?;
        Some(value.to_string(self.context).ok()?.to_std_string_lossy())
    }

    pub(super) fn text(&mut self, index: usize) -> Result<String> {
        Ok(self.optional(index).ok_or("a string is missing among the arguments")?)
    }

    pub(super) fn number(&self, index: usize) -> f64 {
        self.values.get_or_undefined(index).as_number().unwrap_or(0.0)
    }

    pub(super) fn bytes(&mut self, index: usize) -> Result<Vec<u8>> {
        let object = self.values.get_or_undefined(index).as_object();
        let array = object.and_then(|object| JsUint8Array::from_object(object).ok());
        Ok(array.and_then(|array| array.to_vec(self.context).ok()).ok_or("bytes are missing among the arguments")?)
    }
}

impl Reply {
    pub(super) fn of(json: impl Into<Value>) -> Result<Self> {
        Ok(Self::Json(json.into()))
    }
}
