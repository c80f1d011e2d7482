//! A message as rich text blocks. Unlike Slack's own markup, they need no escapes and so show code exactly.

use serde_json::{Value, json};

use crate::Post;
use crate::markup::Span;

/// The text, and the buttons under it.
pub(super) fn of(post: &Post<'_>) -> Vec<Value> {
    let section = |run: &[Span]| {
        let mut elements: Vec<Value> = run.iter().flat_map(elements).collect();
        if post.is_plain {
            elements = vec![json!({"type": "text", "text": post.text.unstyled()})];
        }
        json!({"type": if post.is_plain { "rich_text_section" } else { kind(&run[0]) }, "elements": elements})
    };
    let sections: Vec<Value> = post.text.0.chunk_by(|a, b| post.is_plain || kind(a) == kind(b)).map(section).collect();
    let button = |(id, label): &(String, String)| json!({"type": "button", "action_id": id, "value": id, "text": {"type": "plain_text", "text": label}});
    let buttons: Vec<Value> = post.buttons.iter().map(button).collect();
    let actions = (!buttons.is_empty()).then(|| json!({"type": "actions", "elements": buttons}));
    let text = json!({"type": "rich_text", "elements": sections});
    if post.is_plain && actions.is_none() { Vec::new() } else { [text].into_iter().chain(actions).collect() }
}

fn kind(span: &Span) -> &'static str {
    match &span.style {
        style if style.block.is_some() => "rich_text_preformatted",
        style if style.quoted => "rich_text_quote",
        _ => "rich_text_section",
    }
}

/// Cut after each `<`, so that no string anywhere in a request spells a ping such as `<!channel>`.
fn elements(Span { text, style }: &Span) -> impl Iterator<Item = Value> {
    text.split_inclusive('<').map(move |text| {
        let mut element = json!({"type": "text", "text": text});
        let styles = [("bold", style.bold), ("italic", style.italic), ("strike", style.struck), ("code", style.code)];
        styles.iter().filter(|(_, is_on)| *is_on).for_each(|(name, _)| element["style"][name] = true.into());
        if let Some(url) = &style.link {
            (element["type"], element["url"]) = ("link".into(), url.as_str().into());
        }
        element
    })
}
