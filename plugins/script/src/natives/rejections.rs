//! Tracks the promises that were rejected and have no handler.

use std::cell::RefCell;

use boa_engine::builtins::promise::{OperationType, Promise, PromiseState};
use boa_engine::object::builtins::JsPromise;
use boa_engine::{Context, JsError, JsObject, JsResult, JsValue};

thread_local! {
    static UNHANDLED: RefCell<Vec<JsObject<Promise>>> = RefCell::default();
}

pub(crate) fn track(promise: &JsObject<Promise>, operation: OperationType) {
    UNHANDLED.with_borrow_mut(|all| match operation {
        OperationType::Reject => all.push(promise.clone()),
        OperationType::Handle => all.retain(|other| other != promise),
    });
}

/// Throws the reason of the first unhandled rejection, if there is one.
pub(super) fn throw_unhandled(_: &JsValue, _: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    match UNHANDLED.take().into_iter().next().map(|promise| JsPromise::from(promise).state()) {
        Some(PromiseState::Rejected(reason)) => Err(JsError::from_opaque(reason)),
        _ => Ok(JsValue::undefined()),
    }
}
