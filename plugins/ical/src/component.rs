//! The syntax: components that hold properties. Writing gives back every line that was read.

use std::fmt;

/// A deeper component stays as lines of its parent, so that walking the tree cannot exhaust the stack.
const MAX_DEPTH: usize = 8;
const MAX_LINE_BYTES: usize = 75;
/// Parameters are looked for this far, since that is done anew for each of a property's values.
const MAX_HEAD_BYTES: usize = 2048;

#[derive(Clone, Default)]
pub struct Component {
    /// Its name, in upper case.
    pub name: String,
    pub properties: Vec<Property>,
    pub components: Vec<Component>,
}

/// One unfolded line.
#[derive(Clone)]
pub struct Property {
    /// The name and the parameters, as they were written.
    pub head: String,
    /// The value, with its escapes.
    pub value: String,
}

/// The components of `text`, and whether it ends inside one.
pub(crate) fn parse(text: &str) -> (Vec<Component>, bool) {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let mut lines: Vec<String> = Vec::new();
    for line in text.split('\n').filter(|line| !line.is_empty()) {
        match (line.strip_prefix([' ', '\t']), lines.last_mut()) {
            (Some(rest), Some(earlier)) if !is_boundary(rest) => *earlier += rest,
            _ => lines.push(line.trim_start_matches(['\u{feff}', ' ', '\t']).to_owned()),
        }
    }

    let mut open = vec![Component::default()];
    for property in lines.iter().filter_map(|line| Property::parse(line)) {
        let name = || property.value.trim().to_ascii_uppercase();
        if property.is("BEGIN") && open.len() < MAX_DEPTH {
            // No component lies in another of its kind, so the earlier one has only lost its end.
            close(&mut open, &name());
            open.push(Component::new(&name()));
        } else if property.is("END") {
            close(&mut open, &name());
        } else if let Some(parent) = open.last_mut() {
            parent.properties.push(property);
        }
    }
    let outermost = open.get(1).map(|component| component.name.clone());
    if let Some(name) = &outermost {
        close(&mut open, name);
    }
    (open.swap_remove(0).components, outermost.is_some())
}

fn is_boundary(line: &str) -> bool {
    line.trim() == "BEGIN:VCALENDAR"
}

/// Closes the open component that is called `name`, if there is one, and those inside it.
fn close(open: &mut Vec<Component>, name: &str) {
    let Some(depth) = open.iter().rposition(|component| component.name == name) else { return };
    while open.len() > depth.max(1)
        && let Some(component) = open.pop()
        && let Some(parent) = open.last_mut()
    {
        parent.components.push(component);
    }
}

/// Splits `text` at each `separator` that is not within double quotes.
fn split_unquoted(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    text.split(move |c| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    })
}

impl Property {
    pub fn new(head: &str, value: impl ToString) -> Self {
        Self { head: head.into(), value: value.to_string() }
    }

    /// A property that holds any `text`. No character of that can begin another line.
    pub fn with_text(name: &str, text: &str) -> Self {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let escaped = text.replace('\\', "\\\\").replace(';', "\\;").replace(',', "\\,").replace('\n', "\\n");
        Self::new(name, escaped.replace(|c: char| c.is_control() && c != '\t', ""))
    }

    fn parse(line: &str) -> Option<Self> {
        let balanced = split_unquoted(line, ':').next().filter(|head| head.len() < line.len());
        let mut head = balanced.or(Some(line.split_once(':')?.0))?;
        // Outlook leaves the quotes off a zone such as `(UTC+01:00) Amsterdam`.
        if head.contains("TZID=") && head.matches('(').count() > head.matches(')').count() {
            head = line.rsplit_once(':')?.0;
        }
        Some(Self::new(head, &line[head.len() + 1..]))
    }

    pub fn name(&self) -> &str {
        self.head.split(';').next().unwrap_or_default().trim()
    }

    pub fn is(&self, name: &str) -> bool {
        self.name().eq_ignore_ascii_case(name)
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        let head = &self.head[..self.head.floor_char_boundary(MAX_HEAD_BYTES)];
        let mut pairs = split_unquoted(head, ';').skip(1).filter_map(|pair| pair.split_once('='));
        pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim().trim_matches('"'))
    }

    /// The value as text, without its escapes.
    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut chars = self.value.trim().chars();
        while let Some(c) = chars.next() {
            match (c == '\\').then(|| chars.next()).flatten() {
                None => text.push(c),
                Some('n' | 'N') => text.push('\n'),
                Some(escaped @ ('\\' | ';' | ',' | ':' | '"')) => text.push(escaped),
                Some(other) => text.extend([c, other]),
            }
        }
        text
    }
}

impl Component {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Property> {
        self.properties.iter().filter(move |property| property.is(name))
    }

    pub fn get(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.is(name))
    }

    /// The text of the property `name`, which is empty if there is none.
    pub fn text(&self, name: &str) -> String {
        self.get(name).map(Property::text).unwrap_or_default()
    }

    /// Whether the property `name` has this `value`, in any letter case.
    pub fn has(&self, name: &str, value: &str) -> bool {
        self.text(name).eq_ignore_ascii_case(value)
    }

    /// Puts `property` in place of any of the same name.
    pub fn set(&mut self, property: Property) {
        self.remove(property.name());
        self.properties.push(property);
    }

    pub fn remove(&mut self, name: &str) {
        self.properties.retain(|property| !property.is(name));
    }

    /// How often it has been revised.
    pub fn sequence(&self) -> i64 {
        self.text("SEQUENCE").parse().unwrap_or(0)
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "BEGIN:{}\r\n", self.name)?;
        for Property { head, value } in &self.properties {
            let line = format!("{head}:{value}");
            let (first, mut rest) = line.split_at(line.floor_char_boundary(MAX_LINE_BYTES));
            write!(f, "{first}\r\n")?;
            while !rest.is_empty() {
                let (part, later) = rest.split_at(rest.floor_char_boundary(MAX_LINE_BYTES - 1));
                write!(f, " {part}\r\n")?;
                rest = later;
            }
        }
        for component in &self.components {
            component.fmt(f)?;
        }
        write!(f, "END:{}\r\n", self.name)
    }
}
