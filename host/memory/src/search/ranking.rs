//! Ranks passages by their words, their meaning, their speaker, their date, and the passages around them. The weights
//! are round numbers, beside 1 for the best match of words.

use std::collections::BTreeSet;
use std::ops::Range;

use rusqlite::{Connection, OptionalExtension, params};
use toolkeep_core::time::DAY_MS;

use super::query::Query;
use super::signal::{NEAR_PLACES, Signal, Strength, best};
use crate::index::terms::Terms;
use crate::index::{FACTS, count_passages};

const WORDS: Strength = Strength { own: 0.2, near: 1.0, wide: 0.3 };
const MEANING: Strength = Strength { own: 0.25, near: 0.75, wide: 0.4 };
/// A passage of a few words seldom answers anything. One of this many bytes, or a fact, gets the whole weight.
const FULL_LENGTH: f32 = 300.0;
const LENGTH_WEIGHT: f32 = 0.2;
const SPEAKER: Boost = Boost { added: 0.1, times: 0.3 };
const DATE: Boost = Boost { added: 0.2, times: 1.0 };

/// This many passages are taken by each of words and meaning, and are then scored in full together with their neighbours.
const CANDIDATES: usize = 200;
/// A passage that is less close in meaning than this is found only by its words.
const LEAST_CLOSENESS: f32 = 0.25;
/// Where no passage is this close, the closest does not get the whole weight.
const GOOD_CLOSENESS: f32 = 0.6;

/// People tell of a thing for about this long after it has happened, and for less before.
const DAYS_AFTER: i64 = 14;
const DAYS_BEFORE: i64 = 3;

/// What a passage gains by being of the speaker or the time that the query names. Most of that is a factor, so that it
/// reorders the passages that match, and does not put the others above them.
struct Boost {
    added: f32,
    times: f32,
}

/// All that speaks for passages, apart from their meaning.
pub(super) struct Signals {
    terms: Vec<Signal>,
    speakers: Signal,
    dates: Signal,
    names_speaker: bool,
}

impl Signals {
    pub(super) fn find(db: &Connection, query: &Query) -> rusqlite::Result<Self> {
        let end = query.backlog.end();
        let total = count_passages(db, &query.user, end)?;
        let terms = query.terms.iter().map(|term| query.matches(db, term, total)).collect::<Result<_, _>>()?;
        let mut spoken = Vec::new();
        for speaker in &query.speakers {
            spoken.extend(Terms::of(&query.user).find(db, speaker, end)?.into_iter().map(|id| (id, 1.0)));
        }
        let mut dated = Vec::new();
        for time in &query.times {
            dated.extend(around_time(db, &query.user, time)?);
        }
        let names_speaker = query.speakers.iter().any(|speaker| !speaker.starts_with("@@"));
        Ok(Self { terms, speakers: Signal::new(spoken), dates: Signal::new(dated), names_speaker })
    }

    /// The passages that fit at all, the best first.
    pub(super) fn rank(&self, db: &Connection, closeness: &Signal) -> rusqlite::Result<Vec<i64>> {
        let words = Signal::sum(&self.terms);
        let best_words = words.strongest();
        let meaning = above_the_usual(closeness);

        let mut length = db.prepare_cached("SELECT length FROM passages WHERE id = ?")?;
        let mut scored = Vec::new();
        for id in self.candidates(&words, closeness) {
            let Some(bytes) = length.query_one([id], |row| row.get::<_, u32>(0)).optional()? else { continue };
            let fullness = if id < FACTS { 1.0 } else { (bytes as f32 / FULL_LENGTH).min(1.0) };
            let by_words: f32 = self.terms.iter().map(|term| weighed(term.around(id), WORDS)).sum();
            let score = by_words / best_words + weighed(meaning.around(id), MEANING) + LENGTH_WEIGHT * fullness;
            scored.push((id, self.boosted(id, score)));
        }
        Ok(best(scored, usize::MAX))
    }

    fn candidates(&self, words: &Signal, closeness: &Signal) -> BTreeSet<i64> {
        let strongest = |signal: &Signal, least: f32| {
            let scale = signal.strongest();
            let strong = signal.iter().filter(|(_, strength)| *strength >= least);
            best(strong.map(|(id, strength)| (id, self.boosted(id, strength / scale))).collect(), CANDIDATES)
        };
        let mut candidates = BTreeSet::from_iter(strongest(&self.dates, 1.0));
        if self.names_speaker {
            candidates.extend(strongest(&self.speakers, 1.0));
        }
        // In a long history most passages are somewhat close, and no speaker or date would lift those far behind the best.
        let least_closeness = LEAST_CLOSENESS.max(closeness.strongest() / 2.0);
        for id in strongest(words, 0.0).into_iter().chain(strongest(closeness, least_closeness)) {
            let reach = if id < FACTS { 0 } else { NEAR_PLACES };
            candidates.extend(id - reach..=id + reach);
        }
        candidates
    }

    fn boosted(&self, id: i64, score: f32) -> f32 {
        let speaker = self.speakers.at(id);
        let date = self.dates.at(id);
        (score + SPEAKER.added * speaker + DATE.added * date)
            * (1.0 + SPEAKER.times * speaker)
            * (1.0 + DATE.times * date)
    }
}

fn weighed(strength: Strength, weights: Strength) -> f32 {
    strength.own * weights.own + strength.near * weights.near + strength.wide * weights.wide
}

/// Rescales `closeness`, so that the usual passage has 0 and the closest 1. One person's passages are all alike in some
/// way, which says nothing of the query.
fn above_the_usual(closeness: &Signal) -> Signal {
    // A handful of passages says little of what is usual, so twenty unrelated ones are counted with them.
    let usual = closeness.iter().map(|(_, value)| value).sum::<f32>() / (closeness.len() + 20) as f32;
    let range = (closeness.strongest().max(GOOD_CLOSENESS) - usual).max(LEAST_CLOSENESS);
    Signal::new(
        closeness.iter().filter(|(_, value)| *value > usual).map(|(id, value)| (id, (value - usual) / range)).collect(),
    )
}

/// The passages of `user` from within `time`, with 1, and those from shortly before and after it, with less.
fn around_time(db: &Connection, user: &str, time: &Range<i64>) -> rusqlite::Result<Vec<(i64, f32)>> {
    let fade = |distance: i64, days: i64| 0.8 * (1.0 - distance as f32 / (days * DAY_MS) as f32);
    let mut query = db.prepare_cached("SELECT id, at FROM passages WHERE user = ? AND at > ? AND at < ?")?;
    let rows =
        query.query_map(params![user, time.start - DAYS_BEFORE * DAY_MS, time.end + DAYS_AFTER * DAY_MS], |row| {
            let (id, at): (i64, i64) = row.try_into()?;
            Ok(match at {
                _ if at < time.start => (id, fade(time.start - at, DAYS_BEFORE)),
                _ if at >= time.end => (id, fade(at - time.end, DAYS_AFTER)),
                _ => (id, 1.0),
            })
        })?;
    rows.collect()
}
