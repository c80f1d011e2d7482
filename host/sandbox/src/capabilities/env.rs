//! Environment variables: only those that were granted, never the host's own.

use wasmtime_wasi::WasiCtxBuilder;

use crate::call::Call;

pub(super) fn prepare(wasi: &mut WasiCtxBuilder, call: &Call) {
    wasi.envs(&call.grants.env);
}
