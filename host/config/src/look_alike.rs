//! Finds the file that a person or a model means by a name that only looks like its own. A Mac, for one, stores accents
//! as separate characters, and puts a narrow no-break space into the name of each screenshot.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use toolkeep_core::text::one_line;
use unicode_normalization::UnicodeNormalization;

/// How many entries of one folder are compared.
const MAX_ENTRIES: usize = 100_000;
/// No system opens a longer path.
pub const MAX_PATH_BYTES: usize = 4096;
const MAX_NAMED: usize = 10;
/// The spellings in which names are compared, from the strictest to the loosest.
const SPELLINGS: [fn(&OsStr) -> String; 3] = [appearance, lowercase_appearance, latin_appearance];
/// Each Latin letter, with the Cyrillic and Greek letters that are drawn like it.
const HOMOGLYPHS: [(char, &str); 33] = [
    ('A', "\u{410}\u{391}"),
    ('B', "\u{412}\u{392}"),
    ('C', "\u{421}"),
    ('E', "\u{415}\u{395}"),
    ('H', "\u{41d}\u{397}"),
    ('I', "\u{406}\u{4c0}\u{399}"),
    ('J', "\u{408}"),
    ('K', "\u{41a}\u{39a}"),
    ('M', "\u{41c}\u{39c}"),
    ('N', "\u{39d}"),
    ('O', "\u{41e}\u{39f}"),
    ('P', "\u{420}\u{3a1}"),
    ('S', "\u{405}"),
    ('T', "\u{422}\u{3a4}"),
    ('X', "\u{425}\u{3a7}"),
    ('Y', "\u{423}\u{4ae}\u{3a5}"),
    ('Z', "\u{396}"),
    ('a', "\u{430}\u{3b1}"),
    ('c', "\u{441}"),
    ('d', "\u{501}"),
    ('e', "\u{435}"),
    ('h', "\u{4bb}"),
    ('i', "\u{456}\u{3b9}"),
    ('j', "\u{458}\u{3f3}"),
    ('l', "\u{4cf}"),
    ('o', "\u{43e}\u{3bf}"),
    ('p', "\u{440}\u{3c1}"),
    ('q', "\u{51b}"),
    ('s', "\u{455}"),
    ('v', "\u{3bd}"),
    ('w', "\u{51d}"),
    ('x', "\u{445}"),
    ('y', "\u{443}"),
];

/// `path`, which starts at `base` if it is relative, with each name spelled as it is on disk. A name that nothing
/// resembles stays as it is. It fails if several files resemble a name equally.
pub fn respell(base: &Path, path: &Path) -> Result<PathBuf> {
    if path.as_os_str().len() > MAX_PATH_BYTES || exists(&base.join(path)) {
        return Ok(path.to_owned());
    }
    let mut spelled = PathBuf::new();
    for name in path {
        let on_disk = name_in(&base.join(&spelled), name)?;
        spelled.push(on_disk);
    }
    // Taking a path apart loses its final slash.
    Ok(if spelled == path { path.to_owned() } else { spelled })
}

/// Whether two names are so alike that they cannot be meant for two files. [`respell`] also finds names that can be,
/// such as `Notes` for `notes`, `m²` for `m2`, or a word in another alphabet.
pub fn look_the_same(a: &OsStr, b: &OsStr) -> bool {
    appearance(a) == appearance(b)
}

fn name_in(folder: &Path, typed: &OsStr) -> Result<OsString> {
    if exists(&folder.join(typed)) {
        return Ok(typed.to_owned());
    }
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let names: Vec<OsString> = entries.take(MAX_ENTRIES).map(|entry| entry.file_name()).collect();
    let mut near = closest(&names, typed);
    if near.len() > 1 {
        near.sort();
        let names: Vec<String> = near.iter().take(MAX_NAMED).map(|name| escaped(name)).collect();
        bail!("{} could mean any of {}; name one exactly", one_line(&typed.to_string_lossy(), 300), names.join(", "));
    }
    Ok(near.pop().unwrap_or_else(|| typed.to_owned()))
}

/// The `names` that match `typed` in the strictest spelling in which any does.
fn closest(names: &[OsString], typed: &OsStr) -> Vec<OsString> {
    for spelling in SPELLINGS {
        let wanted = spelling(typed);
        let matching: Vec<OsString> = names.iter().filter(|name| spelling(name) == wanted).cloned().collect();
        if !matching.is_empty() {
            return matching;
        }
    }
    Vec::new()
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The characters that a person would type for `name`.
fn appearance(name: &OsStr) -> String {
    let typed = |c: char| match c {
        '\u{2018}' | '\u{2019}' | '\u{2bc}' => Some('\''),
        '\u{201c}'..='\u{201e}' => Some('"'),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => Some('-'),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => None,
        '\u{fe0e}' | '\u{fe0f}' | '\u{feff}' => None,
        c if c.is_whitespace() => Some(' '),
        c => Some(c),
    };
    name.to_string_lossy().nfc().filter_map(typed).collect::<String>().trim().to_owned()
}

fn lowercase_appearance(name: &OsStr) -> String {
    appearance(name).to_lowercase()
}

/// Also spells out compatibility forms, such as `ﬁ` and `…`, and takes each homoglyph for its Latin letter.
fn latin_appearance(name: &OsStr) -> String {
    let latin = |c: char| {
        if c.is_ascii() {
            return c;
        }
        HOMOGLYPHS.iter().find(|(_, others)| others.contains(c)).map_or(c, |(letter, _)| *letter)
    };
    appearance(name).nfkd().map(latin).flat_map(char::to_lowercase).collect()
}

/// `name` as a JSON string in ASCII, which shows each difference and can be copied into a call.
fn escaped(name: &OsStr) -> String {
    let json = serde_json::Value::from(name.to_string_lossy()).to_string();
    let ascii = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(ascii).collect()
}
