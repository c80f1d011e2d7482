//! Which checks of a probe are worth an alert.

use serde::{Deserialize, Serialize};
use toolkeep_config::Probe;
use toolkeep_core::time::HOUR_MS;

use crate::clock;
use crate::ended::{Ended, Verdict};

/// A target that has this many outages within `FLAPPING_MS` is flapping.
const FLAPS: usize = 3;
const FLAPPING_MS: i64 = 3 * HOUR_MS;
/// It has ceased to flap once it has been up, or down, for this long.
const SETTLED_MS: i64 = HOUR_MS;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Health {
    /// How many checks in a row have failed.
    pub(crate) failures: u32,
    is_down: bool,
    is_flapping: bool,
    /// When `is_down` last changed.
    since: i64,
    /// When the latest outages began.
    outages: Vec<i64>,
}

impl Health {
    /// Takes in one check, and returns the alert that it calls for.
    pub(crate) fn count(&mut self, probe: &Probe, check: &Ended, now: i64) -> Option<String> {
        self.failures = match check.verdict {
            Verdict::Ok => 0,
            Verdict::Failed => self.failures.saturating_add(1),
            _ => return None,
        };
        let is_down = self.failures >= probe.consecutive_failures_alert || self.is_down && self.failures > 0;
        let has_changed = is_down != self.is_down;
        let lasted = now - self.since;
        if has_changed {
            self.is_down = is_down;
            self.since = now;
            if is_down {
                self.outages.push(now);
            }
            self.outages.retain(|began| now - began < FLAPPING_MS);
            self.outages.drain(..self.outages.len().saturating_sub(FLAPS));
        }
        let name = &probe.name;
        let found = check.text.trim_end_matches('.');
        Some(match (self.is_flapping, has_changed) {
            (true, false) if lasted >= SETTLED_MS => {
                self.is_flapping = false;
                format!("{name} has settled, and is {}: {found}.", if is_down { "down" } else { "up" })
            }
            (true, _) | (false, false) => return None,
            (false, true) if !is_down => {
                format!("{name} has recovered, and is up after {}: {found}.", clock::span(lasted))
            }
            (false, true) if self.outages.len() < FLAPS => {
                format!("{name} is down: {found}. Failed checks in a row: {}.", self.failures)
            }
            (false, true) => {
                self.is_flapping = true;
                format!(
                    "{name} is flapping, and has failed again: {found}. The next alert comes once it has been steady for an hour."
                )
            }
        })
    }
}
