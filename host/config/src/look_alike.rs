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

/// Whether two names differ in nothing that a reader would notice. Letter case is noticed.
pub fn look_the_same(a: &OsStr, b: &OsStr) -> bool {
    appearance(a) == appearance(b)
}

fn name_in(folder: &Path, typed: &OsStr) -> Result<OsString> {
    if exists(&folder.join(typed)) {
        return Ok(typed.to_owned());
    }
    let wanted = appearance(typed).to_lowercase();
    let names = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES).map(|entry| entry.file_name());
    let mut near: Vec<OsString> = names.filter(|name| appearance(name).to_lowercase() == wanted).collect();
    if near.iter().any(|name| look_the_same(name, typed)) {
        near.retain(|name| look_the_same(name, typed));
    }
    if near.len() > 1 {
        near.sort();
        let names: Vec<String> = near.iter().take(MAX_NAMED).map(|name| escaped(name)).collect();
        bail!("{} could mean any of {}; name one exactly", one_line(&typed.to_string_lossy(), 300), names.join(", "));
    }
    Ok(near.pop().unwrap_or_else(|| typed.to_owned()))
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// The characters that a person would type for `name`.
fn appearance(name: &OsStr) -> String {
    let typed = |c: char| match c {
        '\u{2018}' | '\u{2019}' | '\u{2bc}' => Some('\''),
        '\u{201c}'..='\u{201e}' => Some('"'),
        '\u{2010}'..='\u{2015}' => Some('-'),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => None,
        '\u{fe0e}' | '\u{fe0f}' | '\u{feff}' => None,
        c if c.is_whitespace() => Some(' '),
        c => Some(c),
    };
    name.to_string_lossy().nfc().filter_map(typed).collect::<String>().trim().to_owned()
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
