//! Limits how often each of several senders may do something.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Gives each key its own count, which starts again one period after it began.
pub struct RateLimit<K> {
    max_count: u32,
    period: Duration,
    windows: Mutex<HashMap<K, Window>>,
}

struct Window {
    began: Instant,
    count: u32,
}

impl<K: Eq + Hash> RateLimit<K> {
    /// A limit of `max_count` in each `period`.
    pub fn new(max_count: u32, period: Duration) -> Self {
        Self { max_count, period, windows: Mutex::default() }
    }

    /// Counts one more for `key`, and says whether that is within the limit.
    pub fn admit(&self, key: K, now: Instant) -> bool {
        let mut windows = self.windows.lock();
        windows.retain(|_, window| now.duration_since(window.began) < self.period);
        let window = windows.entry(key).or_insert(Window { began: now, count: 0 });
        window.count = window.count.saturating_add(1);
        window.count <= self.max_count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_has_its_own_share_of_a_period() {
        let minute = Duration::from_secs(60);
        let limit = RateLimit::new(3, minute);
        let now = Instant::now();
        assert!((0..3).all(|_| limit.admit("busy", now)));
        assert!(!limit.admit("busy", now + minute / 2));
        assert!(limit.admit("other", now + minute / 2));
        assert!(limit.admit("busy", now + minute));
    }
}
