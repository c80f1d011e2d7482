//! The slots and memory that running instances share, and one instance's own limit on memory.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::{Mutex, OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use wasmtime::ResourceLimiterAsync;

use crate::call::Call;
use crate::engine::SLOTS;
use crate::limits::Limit;

/// The budget is counted in WebAssembly's pages.
const PAGE: usize = 64 << 10;

pub(crate) struct Budget {
    pub(crate) slots: Semaphore,
    memory: Arc<Memory>,
}

struct Memory {
    pages: Arc<Semaphore>,
    /// Lets one instance at a time go past the budget. Without it, instances that each hold a part
    /// and wait for more would wait for ever.
    overdraft: Arc<Mutex<()>>,
}

impl Budget {
    pub(crate) fn new(memory_mb: u32) -> Self {
        let pages = Arc::new(Semaphore::new(memory_mb as usize * ((1 << 20) / PAGE)));
        Self { slots: Semaphore::new(SLOTS as usize), memory: Arc::new(Memory { pages, overdraft: Arc::default() }) }
    }

    pub(crate) fn limiter(&self, call: Arc<Call>) -> Limiter {
        Limiter { call, shared: self.memory.clone(), held: None, overdraft: None }
    }
}

/// Charges an instance for what it really grows to, so that idle limits hold up nobody.
pub(crate) struct Limiter {
    call: Arc<Call>,
    shared: Arc<Memory>,
    held: Option<OwnedSemaphorePermit>,
    /// Is set while this instance is the one that may go past the budget.
    overdraft: Option<OwnedMutexGuard<()>>,
}

impl Limiter {
    async fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.call.spend(Limit::MemoryMb, bytes as u64)?;
        if self.overdraft.is_some() {
            return Ok(true);
        }
        let wanted = bytes.div_ceil(PAGE) as u32;
        tokio::select! {
            biased;
            pages = self.shared.pages.clone().acquire_many_owned(wanted) => self.hold(pages?),
            overdraft = self.shared.overdraft.clone().lock_owned() => self.overdraft = Some(overdraft),
        }
        Ok(true)
    }

    fn hold(&mut self, pages: OwnedSemaphorePermit) {
        match &mut self.held {
            Some(held) => held.merge(pages),
            None => self.held = Some(pages),
        }
    }
}

#[async_trait]
impl ResourceLimiterAsync for Limiter {
    async fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired - current).await
    }

    async fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>())).await
    }
}
