//! A flat view of XML, for the few things that the libraries leave out of a document. Names lose their prefixes.

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::QName;

pub(crate) enum Token<'a> {
    Open(Tag<'a>),
    Text(String),
    Close,
}

pub(crate) struct Tag<'a> {
    element: BytesStart<'a>,
    /// Where it starts in the text.
    pub(crate) offset: usize,
}

impl Tag<'_> {
    pub(crate) fn is(&self, name: &str) -> bool {
        self.element.local_name().as_ref() == name.as_bytes()
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<String> {
        self.value_where(|key| key.local_name().as_ref() == name.as_bytes())
    }

    /// For a tag that has both `id` and `r:id`.
    pub(crate) fn prefixed_attribute(&self, name: &str) -> Option<String> {
        self.value_where(|key| key.prefix().is_some() && key.local_name().as_ref() == name.as_bytes())
    }

    /// Whether any attribute has a name that `is_wanted`.
    pub(crate) fn has_attribute(&self, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        self.value_where(|key| is_wanted(key.local_name().as_ref())).is_some()
    }

    fn value_where(&self, is_wanted: impl Fn(QName<'_>) -> bool) -> Option<String> {
        let found = self.element.attributes().flatten().find(|attribute| is_wanted(attribute.key))?;
        Some(unescape(&String::from_utf8_lossy(&found.value)).ok()?.into_owned())
    }
}

/// The tokens of `xml`, up to its first fault.
pub(crate) fn tokens(xml: &str) -> impl Iterator<Item = Token<'_>> {
    let without_mark = xml.trim_start_matches('\u{feff}');
    let start = xml.len() - without_mark.len();
    let mut reader = Reader::from_str(without_mark);
    reader.config_mut().expand_empty_elements = true;
    std::iter::from_fn(move || {
        let offset = start + reader.buffer_position() as usize;
        Some(match reader.read_event().ok()? {
            Event::Eof => return None,
            Event::Start(element) => Token::Open(Tag { element, offset }),
            Event::End(_) => Token::Close,
            Event::Text(text) => Token::Text(text.decode().ok()?.into_owned()),
            Event::GeneralRef(name) => {
                Token::Text(unescape(&format!("&{};", name.decode().ok()?)).unwrap_or_default().into_owned())
            }
            _ => Token::Text(String::new()),
        })
    })
}

/// The opening tags that are called `name`.
pub(crate) fn tags<'a>(xml: &'a str, name: &'a str) -> impl Iterator<Item = Tag<'a>> {
    tokens(xml).filter_map(move |token| match token {
        Token::Open(tag) if tag.is(name) => Some(tag),
        _ => None,
    })
}

/// The text of the element that `xml` starts with, on one line. Only text inside an element in `holders` counts.
pub(crate) fn text_within(xml: &str, holders: &[&str]) -> String {
    let mut text = String::new();
    let mut open: Vec<bool> = Vec::new();
    for token in tokens(xml) {
        match token {
            Token::Open(tag) => {
                if ["p", "tab", "br", "s"].iter().any(|name| tag.is(name)) {
                    text.push(' ');
                }
                open.push(open.last() == Some(&true) || holders.iter().any(|name| tag.is(name)));
            }
            Token::Text(part) if open.last() == Some(&true) => text += &part,
            Token::Text(_) => {}
            Token::Close if open.len() <= 1 => break,
            Token::Close => drop(open.pop()),
        }
    }
    one_line(&text)
}

/// `xml` without the elements that are called `name`.
pub(crate) fn without(xml: &str, name: &str) -> String {
    let mut kept = String::new();
    let mut copied = 0;
    for tag in tags(xml, name) {
        let mut reader = Reader::from_str(&xml[tag.offset..]);
        reader.config_mut().expand_empty_elements = true;
        if tag.offset >= copied && reader.read_event().and_then(|_| reader.read_to_end(tag.element.name())).is_ok() {
            kept += &xml[copied..tag.offset];
            copied = tag.offset + reader.buffer_position() as usize;
        }
    }
    kept + &xml[copied..]
}

pub(crate) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `text` as XML holds it. The control characters that XML cannot hold are left out.
pub(crate) fn escape(text: &str) -> String {
    let is_forbidden = |c: char| (c < ' ' && !"\t\n\r".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}');
    quick_xml::escape::escape(text.replace(is_forbidden, "")).into_owned()
}
