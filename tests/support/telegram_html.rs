//! Telegram's rules for HTML, as its Bot API states them.

const STYLES: [&str; 4] = ["b", "i", "s", "u"];
const MAX_ENTITIES: usize = 100;

/// The text that `html` shows, or why Telegram would not take it as it is.
pub fn text_of(html: &str) -> Result<String, String> {
    let mut pieces = html.split('<');
    let mut open = Vec::<&str>::new();
    let mut entities = 0;
    let mut text = unescape(pieces.next().unwrap_or_default())?;
    for piece in pieces {
        let (tag, after) = piece.split_once('>').ok_or("a tag is not closed")?;
        let (name, attribute) = tag.split_once(' ').unwrap_or((tag, ""));
        let value = |start: &str| attribute.strip_prefix(start)?.strip_suffix('"').filter(|value| !value.contains('"'));
        let within = |names: &[&str]| open.iter().any(|outer| names.contains(outer));
        let is_valid = match name {
            _ if name.starts_with('/') => open.pop() == Some(&name[1..]),
            "code" if open.last() == Some(&"pre") => value("class=\"language-").is_some(),
            "code" | "pre" => attribute.is_empty() && open.iter().all(|outer| *outer == "blockquote"),
            "a" => !within(&["a", "code", "pre"]) && value("href=\"http").is_some_and(is_kept),
            "blockquote" => open.is_empty(),
            _ => STYLES.contains(&name) && !within(&["code", "pre"]),
        };
        if !is_valid {
            return Err(format!("<{tag}> may not stand here"));
        }
        if !name.starts_with('/') {
            entities += usize::from(open.last() != Some(&"pre"));
            open.push(name);
        }
        text.push_str(&unescape(after)?);
    }
    match open.last() {
        Some(name) => Err(format!("<{name}> has no end")),
        None if entities > MAX_ENTITIES => Err("too many entities".into()),
        None => Ok(text),
    }
}

/// Telegram drops a link whose host has no dot. `rest` is its address after "http".
fn is_kept(rest: &str) -> bool {
    unescape(rest).is_ok() && rest.split('/').nth(2).is_some_and(|host| host.contains('.'))
}

fn unescape(text: &str) -> Result<String, String> {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&amp;", "&")];
    let is_entity = |(at, _): (usize, &str)| entities.iter().any(|(name, _)| text[at..].starts_with(name));
    if text.contains('>') || !text.match_indices('&').all(is_entity) {
        return Err(format!("a bare > or & in {text:?}"));
    }
    Ok(entities.iter().fold(text.into(), |text, (name, sign)| text.replace(name, sign)))
}
