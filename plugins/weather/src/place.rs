//! Finds the coordinates of a place by its name.

use std::fmt;

use serde::Deserialize;
use toolkeep_sdk::Result;

use crate::api::endpoint;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Place {
    name: String,
    pub(crate) latitude: f64,
    pub(crate) longitude: f64,
    /// The state or region.
    admin1: String,
    country: String,
    country_code: String,
}

#[derive(Deserialize)]
struct Found {
    /// The service leaves this out when nothing matches.
    #[serde(default)]
    results: Vec<Place>,
}

pub(crate) fn find(location: &str) -> Result<Place> {
    let mut parts = location.split(',').map(str::trim);
    let name = parts.next().unwrap_or_default();
    let within = parts.next().unwrap_or_default();
    if let (Ok(latitude), Ok(longitude)) = (name.parse(), within.parse()) {
        if parts.next().is_some() {
            return Err(format!("write \"{location}\" as two numbers with decimal points, as in 48.85,2.35").into());
        }
        return Ok(Place { name: format!("{latitude}, {longitude}"), latitude, longitude, ..Place::default() });
    }
    // The service matches names alone, so what follows the comma chooses among its results.
    let found: Found =
        endpoint("geocoding_url", "search")?.query("name", name).query("count", 20).send()?.success()?.json()?;
    let within = match within.to_lowercase().as_str() {
        "uk" => "gb".to_owned(),
        "usa" => "us".to_owned(),
        other => other.to_owned(),
    };
    let fits = |place: &Place| {
        [&place.admin1, &place.country, &place.country_code].iter().any(|part| part.to_lowercase() == within)
    };
    if found.results.is_empty() {
        return Err(format!("no place is named \"{name}\"; try the nearest town, or coordinates").into());
    }
    let names: Vec<String> = found.results.iter().take(8).map(Place::to_string).collect();
    match found.results.into_iter().find(|place| within.is_empty() || fits(place)) {
        Some(place) => Ok(place),
        None => Err(format!("no place matches \"{location}\". There are: {}", names.join("; ")).into()),
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parts = vec![&*self.name, &self.admin1, &self.country];
        parts.retain(|part| !part.is_empty());
        parts.dedup();
        f.write_str(&parts.join(", "))
    }
}
