//! Limits the work on repeats. Anyone can put an invitation into a calendar, so each gets only its own share of the
//! work, and a costly one cannot keep the others from being listed.

/// The steps that one call may take in all, which last a few seconds. A step is about one day or time that is tried.
const IN_ALL: usize = 20_000_000;
/// An invitation with a time zone of its own, and a daily rule that has counted for ten years, needs fewer.
const FEWEST_FOR_A_CALENDAR: usize = 50_000;
const MOST_FOR_A_PART: usize = 1_000_000;

/// The steps that are left.
#[derive(Clone, Copy)]
pub(crate) struct Budget(usize);

impl Budget {
    /// The share of one among this many `calendars`.
    pub(crate) fn among(calendars: usize) -> Self {
        Self((IN_ALL / calendars.max(1)).max(FEWEST_FOR_A_CALENDAR))
    }

    /// The share of one among this many `parts` of a calendar.
    pub(crate) fn share(self, parts: usize) -> Self {
        Self((self.0 / parts.max(1)).min(MOST_FOR_A_PART))
    }

    /// Says whether that many `steps` were left. After a refusal, none are.
    pub(crate) fn spend(&mut self, steps: usize) -> bool {
        let is_enough = steps <= self.0;
        self.0 = self.0.saturating_sub(steps);
        is_enough
    }
}
