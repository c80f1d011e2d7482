//! Reports the failures of work that nobody waits for.

use anyhow::Result;

pub(crate) fn log_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!("{error:#}");
    }
}
