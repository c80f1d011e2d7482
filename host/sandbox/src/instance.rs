//! Sets up the Wasmtime store in which one call's instance runs, under that call's limits.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use wasmtime::component::ResourceTable;
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::WasiCtxBuilder;

use crate::call::Call;
use crate::capabilities;
use crate::error::Error;
use crate::http_client::HttpClient;
use crate::limits::Limit;
use crate::runtime::Runtime;
use crate::state::State;
use crate::ticker::TICK;

/// An instance may always copy this much to the host at once, however low its limits are.
const MIN_TRANSFER_BYTES: u64 = 32 << 20;

pub(crate) fn store(runtime: &Runtime, call: &Arc<Call>) -> Result<Store<State>, Error> {
    // By default WASI hands each file operation to another thread, so a disk that hangs cannot hold up the deadline.
    let mut wasi = WasiCtxBuilder::new();
    capabilities::prepare(&mut wasi, call)?;
    let handles = call.grants.amount(Limit::Handles) as usize;
    let mut table = ResourceTable::new();
    table.set_max_capacity(handles);
    let state = State {
        call: call.clone(),
        table,
        places: HashMap::new(),
        attachments: 0,
        wasi: wasi.build(),
        http: HttpClient::new(call.clone(), runtime.net.clone()),
        limiter: runtime.budget.limiter(call.clone()),
    };

    let mut store = Store::new(runtime.linker.engine(), state);
    store.limiter_async(|state| &mut state.limiter);
    // This count includes the borrows of the table's entries, and resources that the guest defines.
    store.set_max_component_handles(handles * 2);
    let transfers = [Limit::ResultKb, Limit::StoreMb, Limit::AttachmentsMb].map(|limit| call.grants.amount(limit) * 2);
    store.set_hostcall_fuel(transfers.into_iter().fold(MIN_TRANSFER_BYTES, u64::max) as usize);
    store.set_epoch_deadline(1);
    // The deadline stands still while the owner is asked, but an instance that computes meanwhile uses its time up.
    let mut computed = Duration::ZERO;
    store.epoch_deadline_callback(move |store| {
        let seconds_before = computed.as_secs();
        computed += TICK;
        store.data().call.spend(Limit::TimeoutSecs, computed.as_secs() - seconds_before)?;
        // Tokio's own yield lets it serve timers and sockets first; a plain one would starve them.
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    Ok(store)
}
