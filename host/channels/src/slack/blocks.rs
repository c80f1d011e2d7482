//! Writes a message as rich text blocks. Unlike Slack's own markup, blocks need no escapes and so show code exactly.

use serde_json::{Value, json};

use crate::channel::{Button, Formatting, Post};
use crate::markup::Span;

/// The blocks for the text of `post` and its buttons. Plain text without buttons needs none.
pub(super) fn blocks_of(post: &Post<'_>) -> Vec<Value> {
    let sections = match post.formatting {
        Formatting::Styled => post.text.0.chunk_by(|a, b| section_type(a) == section_type(b)).map(section).collect(),
        Formatting::Plain if post.buttons.is_empty() => return Vec::new(),
        Formatting::Plain => {
            vec![json!({"type": "rich_text_section", "elements": [{"type": "text", "text": post.text.unstyled()}]})]
        }
    };
    let mut blocks = vec![json!({"type": "rich_text", "elements": sections})];
    if !post.buttons.is_empty() {
        let buttons: Vec<Value> = post.buttons.iter().map(button).collect();
        blocks.push(json!({"type": "actions", "elements": buttons}));
    }
    blocks
}

fn button(Button { id, label }: &Button) -> Value {
    json!({"type": "button", "action_id": id, "value": id, "text": {"type": "plain_text", "text": label}})
}

fn section(spans: &[Span]) -> Value {
    let elements: Vec<Value> = spans.iter().flat_map(elements).collect();
    json!({"type": section_type(&spans[0]), "elements": elements})
}

fn section_type(span: &Span) -> &'static str {
    if span.style.block.is_some() {
        "rich_text_preformatted"
    } else if span.style.quoted {
        "rich_text_quote"
    } else {
        "rich_text_section"
    }
}

/// The text is cut after each `<`, so that no string anywhere in a request spells a ping such as `<!channel>`.
fn elements(Span { text, style }: &Span) -> impl Iterator<Item = Value> {
    let styles = [("bold", style.bold), ("italic", style.italic), ("strike", style.struck), ("code", style.code)];
    text.split_inclusive('<').map(move |text| {
        let mut element = json!({"type": "text", "text": text});
        for (name, is_on) in styles {
            if is_on {
                element["style"][name] = true.into();
            }
        }
        if let Some(url) = &style.link {
            element["type"] = "link".into();
            element["url"] = url.as_str().into();
        }
        element
    })
}
