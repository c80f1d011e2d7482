//! Finds the time zone that a person means by an IANA name, a city or a country.

mod countries;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use toolkeep_core::text::one_line;

use self::countries::{plain_name, zones_by_country};

use crate::toml_file::normal;

const DATABASE: &str = "/usr/share/zoneinfo";
/// The parts of the database whose zones are named after places. In `Etc/`, GMT+2 is two hours behind Greenwich.
const AREAS: [&str; 10] = [
    "Africa/",
    "America/",
    "Antarctica/",
    "Arctic/",
    "Asia/",
    "Atlantic/",
    "Australia/",
    "Europe/",
    "Indian/",
    "Pacific/",
];
/// These end the old names of Australia's zones, and say nothing by themselves.
const COMPASS_POINTS: [&str; 3] = ["North", "South", "West"];
/// The database has these two, but without the summer time that most who type them have.
const WITHOUT_SUMMER_TIME: [(&str, &str); 2] = [("EST", "America/New_York"), ("MST", "America/Denver")];

/// A shorter name is one letter away from too many other places.
const MIN_MISSPELT_CHARS: usize = 5;

/// The zone with this IANA name or of this city or country, or the system's for an empty name.
pub fn time_zone(name: &str) -> Result<TimeZone> {
    let name = name.trim().replace(' ', "_");
    if name.is_empty() {
        return Ok(system_name().and_then(|name| by_file(&name)).unwrap_or_else(TimeZone::system));
    }
    match by_file(&name).or_else(|| TimeZone::get(&name).ok()) {
        Some(zone) => Ok(zone),
        None => by_place(&name),
    }
}

/// As [`time_zone`], for a name that was just typed, and so can still be refused if it is likely to be a mistake.
pub fn typed_time_zone(typed: &str) -> Result<TimeZone> {
    for (abbreviation, example) in WITHOUT_SUMMER_TIME {
        ensure!(
            !typed.trim().eq_ignore_ascii_case(abbreviation),
            "{abbreviation} does not say whether there is summer time; name a city, as in \"{example}\""
        );
    }
    time_zone(typed)
}

/// Countries come first, because an old name of a zone can be another country's: Pacific/Samoa is American Samoa.
fn by_place(typed: &str) -> Result<TimeZone> {
    let shown = one_line(&typed.replace('_', " "), 60);
    let countries = zones_by_country(Path::new(DATABASE));
    if let Some(zones) = countries.get(&plain_name(typed)) {
        let Some(name) = common_zone(zones) else {
            bail!("\"{shown}\" has several time zones; write one of {}", zones.join(", "));
        };
        return Ok(TimeZone::get(name)?);
    }

    let cities = zone_by_city();
    if let Some(name) = cities.get(&normal(typed)) {
        return Ok(TimeZone::get(name)?);
    }

    let hint = suggestion(typed, &cities, &countries).map(|name| format!(". Did you mean \"{name}\"?"));
    bail!(
        "\"{}\" is not a time zone; write a country, or an IANA name such as \"Europe/Paris\"{}",
        one_line(typed, 60),
        hint.unwrap_or_default()
    )
}

/// The first of `zones`, if they all show the same time throughout the coming year, as Germany's two do.
fn common_zone(zones: &[String]) -> Option<&str> {
    let now = Timestamp::now();
    let offsets = |name: &str| {
        let zone = TimeZone::get(name).ok()?;
        let days = (0..366).map(|day| now + SignedDuration::from_hours(24 * day));
        Some(days.map(|time| zone.to_offset(time)).collect::<Vec<_>>())
    };
    let (first, others) = zones.split_first()?;
    let expected = offsets(first);
    others.iter().all(|other| offsets(other) == expected).then_some(first)
}

/// The zone of the place that `typed` misspells. A name that merely resembles another is often a place far away.
fn suggestion<'a>(
    typed: &str,
    cities: &'a BTreeMap<String, String>,
    countries: &'a BTreeMap<String, Vec<String>>,
) -> Option<&'a str> {
    let place = plain_name(typed.rsplit('/').next()?);
    let typed_area = AREAS.into_iter().find(|area| normal(typed).starts_with(&normal(area)));

    let mut candidates = Vec::new();
    for (city, zone) in cities {
        if is_misspelling(&place, &plain_name(city)) {
            candidates.push(zone.as_str());
        }
    }
    for (country, zones) in countries {
        if is_misspelling(&place, country)
            && let Some(zone) = common_zone(zones)
        {
            candidates.push(zone);
        }
    }
    candidates.into_iter().find(|zone| typed_area.is_none_or(|area| zone.starts_with(area)))
}

/// Whether `typed` is `name`, or has one wrong, missing, extra or swapped letter after the first.
fn is_misspelling(typed: &str, name: &str) -> bool {
    if typed.chars().count() < MIN_MISSPELT_CHARS {
        return typed == name;
    }
    typed.chars().next() == name.chars().next() && strsim::osa_distance(typed, name) <= 1
}

/// Some cities are listed under two names, such as Asia/Istanbul and Europe/Istanbul, which are the same zone.
fn zone_by_city() -> BTreeMap<String, String> {
    let mut cities = BTreeMap::new();
    for name in jiff::tz::db().available().map(|name| name.to_string()) {
        if let Some((_, city)) = name.rsplit_once('/')
            && !COMPASS_POINTS.contains(&city)
            && AREAS.iter().any(|area| name.starts_with(area))
        {
            cities.insert(normal(city), name.clone());
        }
    }
    cities
}

/// jiff lists the whole database before its first lookup, which is a fifth of a short turn's time.
fn by_file(name: &str) -> Option<TimeZone> {
    if name.starts_with('/') || name.contains('.') {
        return None;
    }
    let rules = std::fs::read(Path::new(DATABASE).join(name)).ok()?;
    TimeZone::tzif(name, &rules).ok()
}

fn system_name() -> Option<String> {
    let linked = || Some(std::fs::read_link("/etc/localtime").ok()?.to_str()?.split_once("zoneinfo/")?.1.to_owned());
    std::env::var("TZ").ok().or_else(linked)
}
