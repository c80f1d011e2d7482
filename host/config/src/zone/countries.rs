//! Finds the time zones of a country, in the tables that come with the system's zone database.

use std::collections::BTreeMap;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Common names that `iso3166.tab` does not have, each with its country's code.
const OTHER_NAMES: [(&str, &str); 15] = [
    ("burma", "MM"),
    ("czechia", "CZ"),
    ("england", "GB"),
    ("great britain", "GB"),
    ("holland", "NL"),
    ("ivory coast", "CI"),
    ("northern ireland", "GB"),
    ("scotland", "GB"),
    ("turkiye", "TR"),
    ("uae", "AE"),
    ("uk", "GB"),
    ("united kingdom", "GB"),
    ("us", "US"),
    ("usa", "US"),
    ("wales", "GB"),
];

/// The names of the zones of each country, by the [`plain_name`] of the country. A name that two countries share, such
/// as "korea", has the zones of both. The map is empty on a system that lacks the tables.
pub(super) fn zones_by_country(database: &Path) -> BTreeMap<String, Vec<String>> {
    let country_table = std::fs::read_to_string(database.join("iso3166.tab")).unwrap_or_default();
    let zone_table = std::fs::read_to_string(database.join("zone.tab")).unwrap_or_default();

    let mut names_by_code: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for row in rows(&country_table) {
        if let [code, name] = row[..] {
            names_by_code.insert(code, spellings(name));
        }
    }
    for (name, code) in OTHER_NAMES {
        let names = names_by_code.entry(code).or_default();
        if !names.iter().any(|known| known == name) {
            names.push(name.to_owned());
        }
    }

    let mut zones: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for row in rows(&zone_table) {
        let [code, _coordinates, zone, ..] = row[..] else { continue };
        for name in names_by_code.get(code).into_iter().flatten() {
            zones.entry(name.clone()).or_default().push(zone.to_owned());
        }
    }
    zones
}

/// The name of a place in lower case, without accents, punctuation or "the".
pub(super) fn plain_name(name: &str) -> String {
    let unaccented: String = name.nfd().filter(|c| !is_combining_mark(*c)).collect();
    let lowercase = unaccented.to_lowercase().replace('&', " and ");
    let words: Vec<&str> = lowercase
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty() && *word != "the")
        .map(|word| if word == "saint" { "st" } else { word })
        .collect();
    words.join(" ")
}

/// The table writes "Korea (South)" for what people also call "South Korea" or "Korea".
fn spellings(name: &str) -> Vec<String> {
    let Some((main, qualifier)) = name.split_once(" (") else { return vec![plain_name(name)] };
    vec![plain_name(name), plain_name(main), plain_name(&format!("{qualifier} {main}"))]
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split('\t').collect())
}
