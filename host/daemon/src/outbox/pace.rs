//! Keeps to a service's rates.

use std::collections::VecDeque;

use tokio::time::Instant;
use toolkeep_channels::Rate;

/// More than any rate counts.
const REMEMBERED: usize = 128;

/// When the latest messages were sent, or are due to be, the last first.
#[derive(Default)]
pub(super) struct Window(VecDeque<Instant>);

impl Window {
    /// From when on another keeps to all of `rates`.
    pub(super) fn free_at(&self, rates: &[Rate]) -> Instant {
        let each = rates.iter().filter_map(|Rate(count, time)| Some(*self.0.get(count - 1)? + *time));
        each.fold(Instant::now(), Instant::max)
    }

    /// Books the next free time.
    pub(super) fn book(&mut self, rates: &[Rate]) -> Instant {
        let at = self.free_at(rates);
        self.0.truncate(REMEMBERED);
        self.0.push_front(at);
        at
    }
}
