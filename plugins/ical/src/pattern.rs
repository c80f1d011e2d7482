//! The starts that one event's rules and dates give it, worked out within its share of the work.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use markup::one_line;

use crate::budget::Budget;
use crate::event::Event;
use crate::moment::{Length, Moment};
use crate::rule::Rule;

const MAX_RULES: usize = 10;

/// Starts by their instants, each with a length if it has its own.
pub(crate) type Starts = BTreeMap<Timestamp, (Moment, Option<Length>)>;

pub(crate) struct Pattern {
    first: Moment,
    rules: Vec<Rule>,
    excluding_rules: Vec<Rule>,
    /// The starts that need no rule.
    listed: Starts,
    budget: Budget,
    /// Whether a limit was reached, so that starts may be missing.
    pub(crate) is_cut: bool,
}

impl Pattern {
    pub(crate) fn new(event: &Event<'_>, mut listed: Starts, budget: Budget, problems: &mut BTreeSet<String>) -> Self {
        let first = event.start.clone();
        let rules = rules_of(event, "RRULE", problems);
        let excluding_rules = if event.repeats { rules_of(event, "EXRULE", problems) } else { Vec::new() };
        if rules.is_empty() || !rules.iter().all(|rule| rule.has_ended_by(first.civil, &first.zone)) {
            listed.entry(first.instant()).or_insert((first.clone(), None));
        }
        Self { first, rules, excluding_rules, listed, budget, is_cut: false }
    }

    /// All the starts that are on `days` are among these.
    pub(crate) fn starts(&mut self, days: &RangeInclusive<Date>) -> Starts {
        let (by_rule, is_cut) = follow(&self.rules, &self.first, days, &mut self.budget);
        self.is_cut |= is_cut;
        by_rule.into_iter().map(|start| (start.instant(), (start, None))).chain(self.listed.clone()).collect()
    }

    /// The starts on `days` that a rule takes out.
    pub(crate) fn excluded(&mut self, days: &RangeInclusive<Date>) -> Vec<Timestamp> {
        let (by_rule, is_cut) = follow(&self.excluding_rules, &self.first, days, &mut self.budget);
        self.is_cut |= is_cut;
        by_rule.iter().map(Moment::instant).collect()
    }

    /// Whether `start` is surely none of its starts.
    pub(crate) fn lacks(&mut self, start: &Moment) -> bool {
        let day = start.civil.date();
        let instant = start.instant();
        let (by_rule, is_cut) = follow(&self.rules, &self.first, &(day..=day), &mut self.budget);
        !is_cut && !self.listed.contains_key(&instant) && by_rule.iter().all(|own| own.instant() != instant)
    }
}

fn rules_of(event: &Event<'_>, name: &str, problems: &mut BTreeSet<String>) -> Vec<Rule> {
    let mut note = |why: String| {
        problems.insert(format!("The repeats of \"{}\" are missing: {why}.", event.title()));
    };
    let mut written = event.component.all(name).filter(|property| !property.value.trim().is_empty());
    let mut rules = Vec::new();
    for property in written.by_ref().take(MAX_RULES) {
        match property.value.parse::<Rule>() {
            Ok(rule) if event.start.is_day => rules.push(rule.for_whole_days()),
            Ok(rule) => rules.push(rule),
            Err(why) => note(format!("in its rule, {}", one_line(&why, 80))),
        }
    }
    if written.next().is_some() {
        note(format!("only its first {MAX_RULES} rules are followed"));
    }
    rules
}

/// The starts on `days` that `rules` give a series which begins at `first`, and whether there may be more.
fn follow(rules: &[Rule], first: &Moment, days: &RangeInclusive<Date>, budget: &mut Budget) -> (Vec<Moment>, bool) {
    let mut found = Vec::new();
    let mut is_cut = false;
    for rule in rules {
        let starts = rule.starts(first.civil, &first.zone, days.clone(), budget);
        is_cut |= starts.is_cut;
        for time in starts.times {
            found.push(first.at(if first.is_day { time.date().to_datetime(Time::midnight()) } else { time }));
        }
    }
    (found, is_cut)
}
