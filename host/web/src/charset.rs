//! Decodes a body's bytes as text, in the charset that it declares.

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;

use crate::html;

/// Browsers look this far for a declaration before they begin to read a page.
const PRESCAN_BYTES: usize = 1024;
const MAX_XML_DECLARATION_BYTES: usize = 200;

pub(crate) struct Decoded {
    pub(crate) text: String,
    /// What the reader of the text must be told, if some bytes did not fit the charset.
    pub(crate) warning: Option<String>,
}

/// The kind of a body, which says where it may declare its charset.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Html,
    Other,
}

pub(crate) fn decode(bytes: &[u8], media_type: &Mime, format: Format) -> Decoded {
    let in_header = media_type.get_param(mime::CHARSET).and_then(|name| Encoding::for_label(name.as_str().as_bytes()));
    let at_start = if format == Format::Html { declared_at_start(bytes) } else { UTF_8 };
    let (mut text, mut encoding, mut is_malformed) = in_header.unwrap_or(at_start).decode(bytes);
    if is_malformed && let Some(declared) = declared_within(&text, format) {
        (text, encoding, is_malformed) = declared.decode(bytes);
    }
    let warning = is_malformed.then(|| {
        format!(
            "[Some characters are lost: this is not valid {}, and it declares no other encoding. A file from Excel or \
             an old site is often in Windows-1252, which `iconv -f WINDOWS-1252 -t UTF-8` converts.]",
            encoding.name()
        )
    });
    Decoded { text: text.into_owned(), warning }
}

fn declared_at_start(page: &[u8]) -> &'static Encoding {
    let start = String::from_utf8_lossy(&page[..page.len().min(PRESCAN_BYTES)]);
    in_meta_tags(&start).first().copied().unwrap_or(UTF_8)
}

/// A browser also obeys a `meta` tag that it meets late, by reading the page again.
fn declared_within(text: &str, format: Format) -> Option<&'static Encoding> {
    if format == Format::Other {
        return in_xml_declaration(text);
    }
    let declared = in_meta_tags(text).into_iter().find(|encoding| *encoding != UTF_8);
    declared.or_else(|| in_xml_declaration(text))
}

/// The encodings that a page declares, in order. It is parsed, so that a tag in a comment or a script does not count.
fn in_meta_tags(page: &str) -> Vec<&'static Encoding> {
    let Ok(page) = html::parse(page) else { return Vec::new() };
    let tags = page.select(r#"meta[charset], meta[http-equiv="content-type" i]"#);
    tags.iter().map(|tag| fhp_encoding::detect(tag.html().as_bytes())).collect()
}

fn in_xml_declaration(text: &str) -> Option<&'static Encoding> {
    let start = &text[..text.floor_char_boundary(MAX_XML_DECLARATION_BYTES)];
    let (declaration, _) = start.trim_start().strip_prefix("<?xml")?.split_once("?>")?;
    let label = declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}
