//! What all the plugins of one sandbox share.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_net::Net;
use wasmtime::component::Linker;

use crate::budget::Budget;
use crate::compile::Compiler;
use crate::options::Options;
use crate::state::State;
use crate::ticker::Ticker;
use crate::{capabilities, engine};

pub(crate) struct Runtime {
    pub(crate) compiler: Compiler,
    pub(crate) linker: Linker<State>,
    pub(crate) budget: Budget,
    pub(crate) ticker: Ticker,
    pub(crate) net: Arc<Net>,
}

impl Runtime {
    pub(crate) fn new(options: Options) -> Result<Self> {
        let (engine, layout) = engine::start(&options)?;
        Ok(Self {
            linker: capabilities::linker(&engine)?,
            budget: Budget::new(options.memory_budget_mb),
            ticker: Ticker::new(&engine),
            net: Arc::new(Net::new(options.trusted_certs.clone())),
            compiler: Compiler::new(engine, layout, options),
        })
    }
}
