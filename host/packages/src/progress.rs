//! Tells the owner that slow work is still going on.

use std::time::Duration;

use tokio::time::{Instant, interval_at};

const FIRST_REPORT: Duration = Duration::from_secs(2);
const REPORT_INTERVAL: Duration = Duration::from_secs(4);

/// Runs `work`. If that takes long, it regularly logs what `describe` makes of the time so far.
pub async fn with_progress<T>(work: impl Future<Output = T>, describe: impl Fn(Duration) -> String) -> T {
    let started = Instant::now();
    let mut work = std::pin::pin!(work);
    let mut ticks = interval_at(started + FIRST_REPORT, REPORT_INTERVAL);
    loop {
        tokio::select! {
            done = &mut work => return done,
            _ = ticks.tick() => tracing::info!("{}", describe(started.elapsed())),
        }
    }
}
