//! `weather`: Open-Meteo's forecast for a place.

mod api;
mod codes;
mod place;

use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_sdk::{Result, setting};

use crate::api::endpoint;
use crate::codes::sky;

/// Current weather and the daily forecast for a place.
#[derive(Deserialize, JsonSchema)]
struct Args {
    /// "Paris", "Paris, Texas" or "48.85,2.35"
    location: Option<String>,
    #[schemars(range(min = 1, max = 16))]
    days: Option<u8>,
}

#[derive(Deserialize)]
struct Forecast {
    current: Option<Current>,
    #[serde(default)]
    daily: Daily,
}

/// Any value is null where the weather model has none.
#[derive(Deserialize)]
struct Current {
    time: String,
    temperature_2m: Option<f64>,
    apparent_temperature: Option<f64>,
    relative_humidity_2m: Option<f64>,
    wind_speed_10m: Option<f64>,
    weather_code: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Daily {
    time: Vec<String>,
    weather_code: Vec<Option<f64>>,
    temperature_2m_min: Vec<Option<f64>>,
    temperature_2m_max: Vec<Option<f64>>,
    precipitation_sum: Vec<Option<f64>>,
    precipitation_probability_max: Vec<Option<f64>>,
}

fn weather(args: Args) -> Result<String> {
    let location = args.location.filter(|name| !name.trim().is_empty()).or_else(|| setting("default_location"));
    let place = place::find(&location.ok_or("give a location, since the setting default_location is empty")?)?;
    let mut request = endpoint("base_url", "forecast")?
        .query("latitude", place.latitude)
        .query("longitude", place.longitude)
        .query("current", "temperature_2m,apparent_temperature,relative_humidity_2m,wind_speed_10m,weather_code")
        .query(
            "daily",
            "weather_code,temperature_2m_min,temperature_2m_max,precipitation_sum,precipitation_probability_max",
        )
        .query("timezone", "auto")
        .query("forecast_days", args.days.unwrap_or(3));
    let (degrees, speed, depth) = match setting("units").unwrap_or_default().to_lowercase().as_str() {
        "" | "metric" => ("°C", " km/h", " mm"),
        "imperial" => {
            request = request.query("temperature_unit", "fahrenheit").query("wind_speed_unit", "mph");
            request = request.query("precipitation_unit", "inch");
            ("°F", " mph", " in")
        }
        other => return Err(format!("the setting units is \"{other}\"; make it metric or imperial").into()),
    };
    let Forecast { current, daily } = request.send()?.success()?.json()?;

    let mut lines = vec![place.to_string()];
    lines.extend(current.map(|now| {
        format!(
            "Now ({}): {}, {}, feels like {}, humidity {}, wind {}",
            now.time,
            sky(now.weather_code),
            measure(now.temperature_2m, degrees),
            measure(now.apparent_temperature, degrees),
            measure(now.relative_humidity_2m, "%"),
            measure(now.wind_speed_10m, speed),
        )
    }));
    lines.extend(daily.time.iter().enumerate().map(|(day, date)| {
        let of = |values: &[Option<f64>]| values.get(day).copied().flatten();
        format!(
            "{date}: {}, {} to {}, precipitation {} (chance {})",
            sky(of(&daily.weather_code)),
            measure(of(&daily.temperature_2m_min), degrees),
            measure(of(&daily.temperature_2m_max), degrees),
            measure(of(&daily.precipitation_sum), depth),
            measure(of(&daily.precipitation_probability_max), "%"),
        )
    }));
    lines.push("Weather data by Open-Meteo.com".into());
    Ok(lines.join("\n"))
}

fn measure(value: Option<f64>, unit: &str) -> String {
    value.map_or_else(|| "unknown".into(), |value| format!("{value}{unit}"))
}

toolkeep_sdk::export!(weather);
