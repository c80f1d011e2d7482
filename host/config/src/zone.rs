use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use jiff::tz::TimeZone;
use toolkeep_core::names::nearest;
use toolkeep_core::text::one_line;

use crate::Config;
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

impl Config {
    /// The owner's time zone.
    pub fn time_zone(&self) -> Result<TimeZone> {
        time_zone(&self.agent.timezone)
    }
}

/// The zone with this IANA name or of this city, or the system's for an empty name.
pub fn time_zone(name: &str) -> Result<TimeZone> {
    let name = name.trim().replace(' ', "_");
    if name.is_empty() {
        return Ok(system_name().and_then(|name| by_file(&name)).unwrap_or_else(TimeZone::system));
    }
    match by_file(&name).or_else(|| TimeZone::get(&name).ok()) {
        Some(zone) => Ok(zone),
        None => by_city(&name),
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

/// Some cities are listed under two names, such as Asia/Istanbul and Europe/Istanbul, which are the same zone.
fn by_city(typed: &str) -> Result<TimeZone> {
    let mut cities = BTreeMap::new();
    for name in jiff::tz::db().available().map(|name| name.to_string()) {
        if let Some((_, city)) = name.rsplit_once('/')
            && !COMPASS_POINTS.contains(&city)
            && AREAS.iter().any(|area| name.starts_with(area))
        {
            cities.insert(normal(city), name.clone());
        }
    }
    let city = normal(typed);
    if let Some(name) = cities.get(&city) {
        return Ok(TimeZone::get(name)?);
    }
    let near = nearest(city.rsplit('/').next().unwrap_or_default(), cities.keys().map(String::as_str));
    let hint = near.map(|city| format!(". Did you mean \"{}\"?", cities[city])).unwrap_or_default();
    bail!("\"{}\" is not a time zone; write an IANA name such as \"Europe/Paris\"{hint}", one_line(typed, 60))
}

/// jiff lists the whole database before its first lookup, which is a fifth of a short turn's time.
fn by_file(name: &str) -> Option<TimeZone> {
    let path = (!name.starts_with('/') && !name.contains('.')).then(|| Path::new(DATABASE).join(name))?;
    TimeZone::tzif(name, &std::fs::read(path).ok()?).ok()
}

fn system_name() -> Option<String> {
    let linked = || Some(std::fs::read_link("/etc/localtime").ok()?.to_str()?.split_once("zoneinfo/")?.1.to_owned());
    std::env::var("TZ").ok().or_else(linked)
}
