//! Decodes a file's bytes as text, or says why it cannot.

use toolkeep_sdk::fs;

const MAX_MIB: u64 = 32;
const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a file, with what it takes to save it in the same form.
pub(crate) struct Content {
    /// The text, without a byte-order mark.
    pub(crate) text: String,
    encoding: Encoding,
    has_mark: bool,
}

#[derive(Clone, Copy)]
enum Encoding {
    Utf8,
    Utf16Le,
    Utf16Be,
}

/// Why a file gives no text.
pub(crate) enum Unreadable {
    TooLarge,
    Pdf,
    Binary,
    NotUtf8 { line: usize },
    Io(std::io::Error),
}

impl Content {
    pub(crate) fn load(path: &str) -> Result<Self, Unreadable> {
        if fs::metadata(path).is_ok_and(|file| file.size > MAX_MIB << 20) {
            return Err(Unreadable::TooLarge);
        }
        let bytes = fs::read(path).map_err(Unreadable::Io)?;
        let (mut text, encoding) = match bytes[..] {
            [b'%', b'P', b'D', b'F', b'-', ..] => return Err(Unreadable::Pdf),
            [0xff, 0xfe, ..] => (utf16(&bytes, u16::from_le_bytes)?, Encoding::Utf16Le),
            [0xfe, 0xff, ..] => (utf16(&bytes, u16::from_be_bytes)?, Encoding::Utf16Be),
            _ => (utf8(bytes)?, Encoding::Utf8),
        };
        let has_mark = text.starts_with(BYTE_ORDER_MARK);
        if has_mark {
            text.remove(0);
        }
        Ok(Self { text, encoding, has_mark })
    }

    /// `text` as the bytes that this file would hold.
    pub(crate) fn encode(&self, mut text: String) -> Vec<u8> {
        if self.has_mark {
            text.insert(0, BYTE_ORDER_MARK);
        }
        match self.encoding {
            Encoding::Utf8 => text.into_bytes(),
            Encoding::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Encoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        }
    }

    /// Each line, and what ends it. A lone CR ends a line only in a file that has no LF, as old Mac programs save them.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        let separator = if self.text.contains('\n') { '\n' } else { '\r' };
        self.text.split_inclusive(separator).map(move |whole| {
            let line = whole.strip_suffix("\r\n").or(whole.strip_suffix(separator)).unwrap_or(whole);
            whole.split_at(line.len())
        })
    }
}

fn utf8(bytes: Vec<u8>) -> Result<String, Unreadable> {
    if bytes.contains(&0) {
        return Err(Unreadable::Binary);
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Unreadable::NotUtf8 { line: valid.split(|byte| *byte == b'\n').count() }
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Unreadable> {
    let (pairs, rest) = bytes.as_chunks();
    let units: Vec<u16> = pairs.iter().copied().map(unit).collect();
    if !rest.is_empty() || units.contains(&0) {
        return Err(Unreadable::Binary);
    }
    String::from_utf16(&units).map_err(|_| Unreadable::Binary)
}

impl Unreadable {
    /// The cause in a few words, for a list of files.
    pub(crate) fn cause(&self) -> String {
        match self {
            Self::TooLarge => format!("larger than {MAX_MIB} MiB"),
            Self::Pdf => "PDF, which web_fetch reads".into(),
            Self::Binary => "binary".into(),
            Self::NotUtf8 { .. } => "not UTF-8 text".into(),
            Self::Io(error) => format!("unreadable: {}", error.kind()),
        }
    }

    /// The cause and the remedy for the one file `path`.
    pub(crate) fn explain(&self, path: &str) -> String {
        match self {
            Self::TooLarge => {
                format!("{path} is larger than the limit of {MAX_MIB} MiB; use head, tail or grep in the terminal")
            }
            Self::Pdf => format!("{path} is a PDF; web_fetch reads it, with this path as `url`"),
            Self::Binary => format!(
                "{path} is not UTF-8 text: it holds NUL bytes, as binary files, padded exports and UTF-16 with no \
                 byte-order mark do"
            ),
            Self::NotUtf8 { line } => format!(
                "{path} is not UTF-8 text (see line {line}): it was saved in another encoding, such as Excel's \
                 Windows-1252. Have it saved as UTF-8, or read it in the terminal, naming its encoding: \
                 iconv -f WINDOWS-1252 -t UTF-8 '{}'",
                path.replace('\'', r"'\''")
            ),
            Self::Io(error) => error.to_string(),
        }
    }
}
