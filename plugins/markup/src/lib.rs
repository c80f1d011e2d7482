//! Reads XML and HTML as servers really send them: with bare ampersands, HTML's entities, and tags that never close.

pub mod html;
pub mod tree_size;
pub mod xml;

use oxiri::{Iri, IriRef};

/// The address that `reference` means on the page at `base`. Without an absolute `base`, that is `reference` itself.
pub fn resolve(base: &str, reference: &str) -> String {
    let reference = reference.split_whitespace().collect::<Vec<_>>().join("%20");
    match (Iri::parse(base), IriRef::parse(reference.as_str())) {
        (Ok(base), Ok(relative)) => base.resolve_unchecked(&relative).into_inner(),
        _ => reference,
    }
}

/// `text` on one line, cut after `max_chars`.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}

/// A number that stands for `text`, and is the same in every build. It is FNV-1a, and so no defence against forgery.
pub fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}
