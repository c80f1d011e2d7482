//! Counts what a plugin writes to a file through a stream.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::call::Call;
use crate::limits::Limit;

/// A stream to a file, which charges the write quota before each write.
pub(super) struct Metered {
    pub(super) inner: DynOutputStream,
    pub(super) call: Arc<Call>,
}

impl Metered {
    fn charge(&self, bytes: &[u8]) -> StreamResult<()> {
        self.call.spend(Limit::WriteMb, bytes.len() as u64).map_err(|error| StreamError::Trap(error.into()))
    }
}

#[async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.inner.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.inner.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.inner.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.inner.check_write()
    }

    async fn cancel(&mut self) {
        self.inner.cancel().await;
    }
}

#[async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.inner.ready().await;
    }
}
