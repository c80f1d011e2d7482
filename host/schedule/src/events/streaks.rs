//! Finds a task that wakes itself, alone or through other tasks.
//!
//! Nothing tells whether an event follows from a run, since the way may lead through a mail server or a build. So a
//! task whose every run is soon followed by an event is made to wait. A source that is merely busy goes on meanwhile,
//! which ends the streak. One that only echoes the task stays silent, and after a few such waits the task is paused.
//!
//! Another task may send the event that looks like a busy source. So one that follows another task's run ends only
//! the wait, and the next run is made to wait again. Soon all the tasks of a circle wait at once, and it falls silent.

use serde::{Deserialize, Serialize};
use toolkeep_core::time::HOUR_MS;

/// One speed of loop.
struct Echo {
    /// An event that comes within this time after a run may follow from it.
    within_ms: i64,
    /// How many runs in a row start without a wait.
    free_runs: u32,
    /// Whether only the runs that have changed something count.
    needs_change: bool,
}

/// The longer the wait, the more runs it takes, so that a busy source is seldom held up for long.
const ECHOES: [Echo; 3] = [
    Echo { within_ms: 20_000, free_runs: 50, needs_change: false },
    Echo { within_ms: 120_000, free_runs: 8, needs_change: true },
    Echo { within_ms: HOUR_MS, free_runs: 100, needs_change: true },
];
/// By chance, a source with an event every minute or so passes for an echo in about one wait of six.
const WAITS_BEFORE_PAUSE: u32 = 6;

/// How many runs in a row have each been followed by an event. Its serialised form is part of the database's format.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Streaks {
    /// One count for each of [`ECHOES`].
    runs: [u32; 3],
    last_ended_at: i64,
    /// The newest event that was waiting when a run was last counted. Working through a backlog is no streak.
    backlog_end: i64,
}

impl Streaks {
    pub(crate) fn is_unused(&self) -> bool {
        *self == Self::default()
    }

    /// The streaks of a task whose run is still going on at `now`.
    pub(crate) fn running_at(self, now: i64) -> Self {
        Self { last_ended_at: now, ..self }
    }

    /// Notes an event that has come between two runs. `others` are the streaks of the other tasks.
    pub(crate) fn note_event(&mut self, now: i64, others: &[Self]) {
        let idle_ms = now - self.last_ended_at;
        for (index, (runs, echo)) in self.runs.iter_mut().zip(&ECHOES).enumerate() {
            if idle_ms <= echo.within_ms {
                continue;
            }
            // The run that ends a wait may start late.
            let is_waiting = *runs >= echo.free_runs && idle_ms <= 3 * echo.within_ms;
            let may_be_cause = |other: &Self| other.runs[index] > 0 && now - other.last_ended_at <= echo.within_ms;
            *runs = if is_waiting && others.iter().any(may_be_cause) { echo.free_runs - 1 } else { 0 };
        }
        self.backlog_end = 0;
    }

    /// Notes the end of a run that took the events up to `newest_taken`.
    pub(crate) fn note_run(&mut self, now: i64, has_changed: bool, newest_taken: i64, newest_waiting: Option<i64>) {
        self.last_ended_at = now;
        if newest_taken < self.backlog_end {
            return;
        }
        self.backlog_end = newest_waiting.unwrap_or_default();
        for (runs, echo) in self.runs.iter_mut().zip(&ECHOES) {
            // A run that changes nothing ends no streak, since one change may come back as several events.
            *runs += u32::from(has_changed || !echo.needs_change);
        }
    }

    /// The time before which no run starts. A busy source has an event in the second half of that wait.
    pub(crate) fn held_until(&self) -> Option<i64> {
        let suspected = self.runs.iter().zip(&ECHOES).filter(|(runs, echo)| **runs >= echo.free_runs);
        suspected.map(|(_, echo)| self.last_ended_at + 2 * echo.within_ms).max()
    }

    /// Whether the task has shown that its events come only from itself.
    pub(crate) fn is_endless(&self) -> bool {
        self.runs.iter().zip(&ECHOES).any(|(runs, echo)| *runs >= echo.free_runs + WAITS_BEFORE_PAUSE)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_loop_is_found_although_every_other_run_changes_nothing() {
        let mut streaks = Streaks::default();
        let mut now = 0;
        for run in 0..30 {
            streaks.note_event(now + 30_000, &[]);
            now = (now + 30_000).max(streaks.held_until().unwrap_or_default());
            streaks.note_run(now, run % 2 == 0, run, None);
        }
        assert!(streaks.is_endless());
    }

    /// Plays two tasks for three days, or until one is paused, and returns whether one was. `events` holds times in
    /// seconds, each with its task. `caused_by` gives the events that follow a run, each with its delay.
    fn is_one_paused(mut events: BTreeSet<(i64, usize)>, caused_by: impl Fn(usize) -> Vec<(i64, usize)>) -> bool {
        let mut tasks = [Streaks::default(), Streaks::default()];
        let mut has_event = [false; 2];
        for second in 0..3 * 86_400 {
            let now = second * 1000;
            for task in 0..2 {
                if events.remove(&(second, task)) {
                    let others = [tasks[1 - task].clone()];
                    tasks[task].note_event(now, &others);
                    has_event[task] = true;
                }
                if has_event[task] && tasks[task].is_endless() {
                    return true;
                }
                if has_event[task] && tasks[task].held_until().is_none_or(|until| until <= now) {
                    has_event[task] = false;
                    tasks[task].note_run(now, true, 0, None);
                    events.extend(caused_by(task).into_iter().map(|(delay, woken)| (second + delay, woken)));
                }
            }
        }
        false
    }

    #[test]
    fn a_circle_of_two_is_found_whether_or_not_each_also_wakes_itself() {
        let delays = [3, 15, 50, 70, 110, 200, 900];
        for (own, other) in delays.into_iter().flat_map(|own| delays.map(|other| (own, other))) {
            for second_start in [1, 130, 500] {
                let first = || BTreeSet::from([(0, 0), (second_start, 1)]);
                assert!(is_one_paused(first(), |task| vec![(other, 1 - task)]), "{other}");
                assert!(is_one_paused(first(), |task| vec![(own, task), (other, 1 - task)]), "{own} {other}");
            }
        }
    }

    #[test]
    fn two_busy_sources_go_on() {
        for periods in [[5, 7], [10, 100], [45, 600], [110, 115], [30, 3000]] {
            let of_task = |task: usize| (0..3 * 86_400).step_by(periods[task]).map(move |second| (second, task));
            assert!(!is_one_paused(of_task(0).chain(of_task(1)).collect(), |_| Vec::new()), "{periods:?}");
        }
    }
}
