//! The beat to which a daemon looks for what other processes have changed.

use std::sync::LazyLock;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

/// Waits for up to a second. All who wait are woken together, since waking costs an idle daemon more than looking does.
pub async fn next_tick() {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    sleep_until(*FIRST + Duration::from_secs(FIRST.elapsed().as_secs() + 1)).await;
}
