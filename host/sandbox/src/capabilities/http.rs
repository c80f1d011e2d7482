//! Bounds the parts of a `wasi:http` request while a plugin builds it. `http_client.rs` sends the request.

use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::types::{HostOutgoingRequest, Method};

use super::bindings::WASI_VERSION;
use crate::http_client::MAX_HEADER_BYTES;
use crate::state::State;

/// Wasmtime would keep these strings at any length, outside the plugin's memory.
pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut types = linker.instance(&format!("wasi:http/types@{WASI_VERSION}"))?;
    macro_rules! bound {
        ($name:literal => $method:ident, $long:pat => $text:ident) => {
            types.func_wrap(
                concat!("[method]outgoing-request.", $name),
                |mut store: StoreContextMut<'_, State>, (request, value)| match value {
                    $long if String::len($text) > MAX_HEADER_BYTES => Ok((Err(()),)),
                    value => Ok((HostOutgoingRequest::$method(&mut store.data_mut().http(), request, value)?,)),
                },
            )?
        };
    }
    bound!("set-method" => set_method, Method::Other(ref text) => text);
    bound!("set-authority" => set_authority, Some(ref text) => text);
    bound!("set-path-with-query" => set_path_with_query, Some(ref text) => text);
    Ok(())
}
