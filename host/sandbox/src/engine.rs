//! Wasmtime's settings.

use anyhow::Result;
use wasmtime::{Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::layout::{Layout, compiler_config};
use crate::options::Options;

/// How many instances can run at once. One with several memories takes several slots.
pub(crate) const SLOTS: u32 = 64;
pub(crate) const TABLES_IN_A_SLOT: u32 = 4;
/// The most slots that one instance may take.
const MAX_SLOTS_PER_INSTANCE: u32 = 16;

/// Host functions run on the guest's stack, beyond what the guest may use.
const HOST_STACK: usize = 1 << 20;
/// Resetting this much by hand is quicker than handing the pages back.
const KEEP_RESIDENT: usize = 2 << 20;

pub(crate) fn start(options: &Options) -> Result<(Engine, Layout)> {
    let start = |layout| {
        let stack = options.stack_kb as usize * 1024;
        let mut config = compiler_config(layout);
        config.max_wasm_stack(stack).async_stack_size(stack + HOST_STACK);
        if layout == Layout::Pooled {
            config.allocation_strategy(InstanceAllocationStrategy::Pooling(pool()));
        }
        Engine::new(&config).map(|engine| (engine, layout))
    };
    Ok(start(Layout::Pooled).or_else(|_| start(Layout::Compact))?)
}

fn pool() -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS).total_stacks(SLOTS).total_core_instances(SLOTS * 256);
    pool.total_memories(SLOTS)
        .max_memories_per_component(MAX_SLOTS_PER_INSTANCE)
        .max_memories_per_module(MAX_SLOTS_PER_INSTANCE);
    pool.total_tables(SLOTS * TABLES_IN_A_SLOT).table_elements(1 << 20);
    pool.max_tables_per_component(MAX_SLOTS_PER_INSTANCE * TABLES_IN_A_SLOT)
        .max_tables_per_module(MAX_SLOTS_PER_INSTANCE);
    pool.max_core_instances_per_component(256).max_core_instance_size(8 << 20).max_component_instance_size(32 << 20);
    pool.linear_memory_keep_resident(KEEP_RESIDENT).table_keep_resident(KEEP_RESIDENT / 16);
    pool.pagemap_scan(Enabled::Auto).max_unused_warm_slots(8);
    pool
}
