//! Works out when a message may be sent without breaking a service's rates.

use std::collections::{HashMap, VecDeque};

use parking_lot::Mutex;
use tokio::time::Instant;
use toolkeep_channels::{ChannelId, Rate};

/// This is more messages than any rate counts.
const REMEMBERED: usize = 128;

/// The times at which the latest messages were sent, or are due to be. The last one is first.
#[derive(Default)]
pub(super) struct SendTimes(VecDeque<Instant>);

/// The send times of all the chats of each service together.
#[derive(Default)]
pub(super) struct OverallSendTimes(Mutex<HashMap<ChannelId, SendTimes>>);

impl SendTimes {
    /// The earliest time at which another message keeps to all of `rates`.
    pub(super) fn next_free(&self, rates: &[Rate]) -> Instant {
        let free_times = rates.iter().filter_map(|rate| Some(*self.0.get(rate.count - 1)? + rate.period));
        free_times.fold(Instant::now(), Instant::max)
    }

    /// Reserves the next free time, and returns it.
    pub(super) fn reserve(&mut self, rates: &[Rate]) -> Instant {
        let time = self.next_free(rates);
        self.0.truncate(REMEMBERED);
        self.0.push_front(time);
        time
    }
}

impl OverallSendTimes {
    pub(super) fn next_free(&self, channel: &ChannelId, rate: Rate) -> Instant {
        self.0.lock().entry(channel.clone()).or_default().next_free(&[rate])
    }

    pub(super) fn reserve(&self, channel: &ChannelId, rate: Rate) -> Instant {
        self.0.lock().entry(channel.clone()).or_default().reserve(&[rate])
    }
}
