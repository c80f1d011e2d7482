//! Links all the capabilities, and prepares them for each call.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use toolkeep_core::text::one_line;
use wasmtime::Engine;
use wasmtime::component::{Component, HasSelf, Linker};
use wasmtime_wasi::WasiCtxBuilder;

use super::bindings::{WASI_VERSION, WIT_VERSION, wit};
use super::{env, fs, http, output, sockets};
use crate::call::Call;
use crate::error::Error;
use crate::state::State;

const WASI_PACKAGES: [&str; 7] = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets"];
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub(crate) fn linker(engine: &Engine) -> Result<Linker<State>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    wit::Imports::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)?;
    fs::link(linker.allow_shadowing(true))?;
    http::link(&mut linker)?;
    Ok(linker)
}

/// Sets up WASI for one call.
pub(crate) fn prepare(wasi: &mut WasiCtxBuilder, call: &Arc<Call>) -> Result<(), Error> {
    wasi.max_random_size(MAX_RANDOM_BYTES);
    env::prepare(wasi, call);
    output::prepare(wasi, call);
    sockets::prepare(wasi);
    fs::prepare(wasi, call)
}

/// Says which import the linker could not satisfy, and what this host has instead.
pub(crate) fn link_error(component: &Component, error: &wasmtime::Error) -> anyhow::Error {
    let kind = component.component_type();
    let detail = format!("{error:#}");
    let blamed =
        kind.imports(component.engine()).map(|(name, _)| name).find(|name| detail.contains(&format!("`{name}`")));
    let Some(import) = blamed else {
        return anyhow!("the component does not fit this host: {}", one_line(&detail, 300));
    };
    let package = import.split(['/', '@']).next().unwrap_or(import);
    let has = match package.split_once(':') {
        Some(("toolkeep", "plugin")) => format!("{package}@{WIT_VERSION}"),
        Some(("wasi", name)) if WASI_PACKAGES.contains(&name) => format!("{package}@{WASI_VERSION}"),
        _ => format!("only toolkeep:plugin@{WIT_VERSION} and WASI {WASI_VERSION} ({})", WASI_PACKAGES.join(", ")),
    };
    anyhow!(
        "the component imports {}, but this host has {has}. Upgrade toolkeep, or rebuild the plugin against what this \
         host has ({})",
        one_line(import, 200),
        one_line(&error.root_cause().to_string(), 200),
    )
}
