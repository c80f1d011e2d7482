//! Deadlines that stand still while the owner is being asked.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

/// How often a paused deadline that has nearly run out looks again.
const RECHECK: Duration = Duration::from_millis(20);

/// The time that one call has spent waiting for the owner. A wait also counts for the calls that
/// enclose it, but not for those beside it.
#[derive(Clone, Default)]
pub struct Pauses(Arc<Clock>);

#[derive(Default)]
struct Clock {
    outer: Option<Pauses>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    finished: Duration,
    waiting: u32,
    since: Option<Instant>,
}

/// A wait for the owner, which ends when this is dropped.
pub struct Pause(Pauses);

impl Pauses {
    /// The pauses of a call made inside this one.
    pub fn inner(&self) -> Self {
        Self(Arc::new(Clock { outer: Some(self.clone()), state: Mutex::default() }))
    }

    /// Starts a wait.
    pub fn pause(&self) -> Pause {
        self.update(|state| {
            state.waiting += 1;
            state.since.get_or_insert_with(Instant::now);
        });
        Pause(self.clone())
    }

    /// All the waiting so far, including a wait that is still going on.
    pub fn total(&self) -> Duration {
        let state = self.0.state.lock();
        state.finished + state.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn update(&self, change: impl Fn(&mut State)) {
        for pauses in std::iter::successors(Some(self), |pauses| pauses.0.outer.as_ref()) {
            change(&mut pauses.0.state.lock());
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        self.0.update(|state| {
            state.waiting -= 1;
            if state.waiting == 0
                && let Some(since) = state.since.take()
            {
                state.finished += since.elapsed();
            }
        });
    }
}

/// Runs `work` for at most `limit`, leaving out the time by which `paused` grows meanwhile.
pub async fn within<T>(limit: Duration, paused: impl Fn() -> Duration, work: impl Future<Output = T>) -> Option<T> {
    let started = Instant::now();
    let paused_before = paused();
    let mut work = std::pin::pin!(work);
    let mut left = limit;
    loop {
        if let Ok(done) = timeout(left, &mut work).await {
            return Some(done);
        }
        let used = started.elapsed().saturating_sub(paused().saturating_sub(paused_before));
        left = limit.checked_sub(used)?.max(RECHECK);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_wait_pauses_the_enclosing_deadline_but_not_its_neighbour() {
        let root = Pauses::default();
        let (outer, neighbour) = (root.inner(), root.inner());
        let limit = Duration::from_millis(200);
        let _pause = outer.inner().pause();
        let (paused, running) = tokio::join!(
            within(limit, || outer.total(), tokio::time::sleep(limit * 2)),
            within(limit, || neighbour.total(), std::future::pending::<()>()),
        );
        assert_eq!((paused, running), (Some(()), None));
    }
}
