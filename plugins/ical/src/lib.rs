//! Reads, expands and writes iCalendar (RFC 5545). What it does not understand it keeps as it was written.

mod budget;
mod calendar;
mod component;
mod event;
mod moment;
mod overview;
mod pattern;
mod rule;
mod series;
mod show;
mod zone;

pub use jiff;

pub use crate::calendar::{Calendar, Occurrences, is_calendar, unfold};
pub use crate::component::{Component, Property};
pub use crate::event::{Occurrence, Person};
pub use crate::moment::Moment;
pub use crate::rule::Rule;
pub use crate::show::{Detail, day_and_time};
pub use crate::zone::{Zone, Zones, named_zone};
