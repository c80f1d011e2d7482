use std::time::Duration;

use tokio::time::{Instant, interval_at};

const FIRST: Duration = Duration::from_secs(2);
const EVERY: Duration = Duration::from_secs(4);

/// Runs `work`, and while that takes long, tells the owner what `describe` says.
pub(crate) async fn with_progress<T>(work: impl Future<Output = T>, describe: impl Fn(Duration) -> String) -> T {
    let (started, mut work) = (Instant::now(), std::pin::pin!(work));
    let mut ticks = interval_at(started + FIRST, EVERY);
    loop {
        tokio::select! {
            done = &mut work => return done,
            _ = ticks.tick() => tracing::info!("{}", describe(started.elapsed())),
        }
    }
}
