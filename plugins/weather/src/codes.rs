//! Puts weather codes into words.

/// The words for a WMO weather code, as Open-Meteo uses them.
pub(crate) fn sky(code: Option<f64>) -> &'static str {
    match code.map(|code| code as u8) {
        Some(0) => "clear sky",
        Some(1) => "mainly clear",
        Some(2) => "partly cloudy",
        Some(3) => "overcast",
        Some(45 | 48) => "fog",
        Some(51 | 53 | 55) => "drizzle",
        Some(56 | 57) => "freezing drizzle",
        Some(61) => "light rain",
        Some(63) => "rain",
        Some(65) => "heavy rain",
        Some(66 | 67) => "freezing rain",
        Some(71 | 77) => "light snow",
        Some(73) => "snow",
        Some(75) => "heavy snow",
        Some(80 | 81) => "rain showers",
        Some(82) => "violent rain showers",
        Some(85 | 86) => "snow showers",
        Some(95) => "thunderstorm",
        Some(96 | 99) => "thunderstorm with hail",
        _ => "unknown conditions",
    }
}
