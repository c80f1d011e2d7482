use std::path::Path;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;

use crate::Config;

const DATABASE: &str = "/usr/share/zoneinfo";

impl Config {
    /// The owner's time zone.
    pub fn time_zone(&self) -> Result<TimeZone> {
        time_zone(&self.agent.timezone)
    }
}

/// The zone with this IANA name, or the system's for an empty one.
pub fn time_zone(name: &str) -> Result<TimeZone> {
    let name = name.trim().replace(' ', "_");
    if name.is_empty() {
        return Ok(system_name().and_then(|name| by_file(&name)).unwrap_or_else(TimeZone::system));
    }
    let remedy = || format!("\"{name}\" is not a time zone; write an IANA name such as \"Europe/Paris\"");
    by_file(&name).or_else(|| TimeZone::get(&name).ok()).with_context(remedy)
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
