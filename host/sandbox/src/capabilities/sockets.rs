//! Raw sockets and name lookups, which no grant opens. Either would get round the checks on HTTP.

use wasmtime_wasi::WasiCtxBuilder;

pub(super) fn prepare(wasi: &mut WasiCtxBuilder) {
    wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
}
