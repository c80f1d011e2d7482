//! Reads a rich message, which is a tree of blocks, as Markdown and files. A kind of node that is not known here gives
//! the text that it holds.

use serde_json::Value;
use toolkeep_core::json::list;
use toolkeep_core::text::fence;

use crate::incoming::RemoteFile;

/// The blocks that hold a file in a field of their own name, each with the name for a file that has none.
const MEDIA: [(&str, &str); 5] = [
    ("photo", "photo.jpg"),
    ("video", "video.mp4"),
    ("animation", "animation.mp4"),
    ("audio", "audio"),
    ("voice_note", "voice.ogg"),
];

/// Writes the `blocks` of `parent` as Markdown. The parent is a message, a block or a list's item.
pub(super) fn markdown(parent: &Value) -> String {
    paragraphs(list(&parent["blocks"]).iter().map(block))
}

/// Lists the files in the `blocks` of `parent`, in order.
pub(super) fn files(parent: &Value, is_foreign: bool) -> Vec<RemoteFile> {
    let mut found = Vec::new();
    for child in list(&parent["blocks"]).iter().chain(list(&parent["items"])) {
        found.extend(file(child, is_foreign));
        found.extend(files(child, is_foreign));
    }
    found
}

fn file(block: &Value, is_foreign: bool) -> Option<RemoteFile> {
    let (kind, usual_name) = MEDIA.into_iter().find(|(kind, _)| block["type"] == *kind)?;
    let largest_size = list(&block[kind]).iter().max_by_key(|size| size["width"].as_u64());
    let file = largest_size.unwrap_or(&block[kind]);
    Some(RemoteFile {
        id: file["file_id"].as_str()?.into(),
        name: file["file_name"].as_str().unwrap_or(usual_name).into(),
        bytes: file["file_size"].as_u64().unwrap_or(0),
        is_speech: kind == "voice_note",
        is_foreign,
    })
}

fn block(block: &Value) -> String {
    let text = inline(&block["text"]);
    let content = match string(&block["type"]) {
        "heading" => {
            let level = block["size"].as_u64().unwrap_or(1).clamp(1, 6);
            format!("{} {text}", "#".repeat(level as usize))
        }
        "pre" => {
            let fence = fence(&text, 3);
            format!("{fence}{}\n{text}\n{fence}", string(&block["language"]))
        }
        "divider" => "---".into(),
        "mathematical_expression" => format!("$${}$$", string(&block["expression"])),
        "list" => lines(list(&block["items"]).iter().map(item)),
        "blockquote" | "pullquote" => {
            let quoted = paragraphs([text, markdown(block), inline(&block["credit"])]);
            lines(quoted.lines().map(|line| format!("> {line}")))
        }
        "table" => table(list(&block["cells"])),
        "map" => format!("Location: {}, {}", block["location"]["latitude"], block["location"]["longitude"]),
        _ => paragraphs([inline(&block["summary"]), text, markdown(block)]),
    };
    paragraphs([content, inline(&block["caption"]), inline(&block["caption"]["credit"])])
}

fn item(item: &Value) -> String {
    let bullet = item["value"].as_i64().map_or("- ".into(), |number| format!("{number}. "));
    let checkbox = if item["is_checked"] == true {
        "[x] "
    } else if item["has_checkbox"] == true {
        "[ ] "
    } else {
        ""
    };
    let indented = markdown(item).replace('\n', &format!("\n{}", " ".repeat(bullet.len())));
    format!("{bullet}{checkbox}{indented}")
}

fn table(rows: &[Value]) -> String {
    let cell = |cell: &Value| {
        let text = inline(&cell["text"]).replace('|', "\\|").replace('\n', " ");
        let columns = cell["colspan"].as_u64().unwrap_or(1).clamp(1, 20);
        format!(" {text} {}", "|".repeat(columns as usize))
    };
    let mut written: Vec<String> =
        rows.iter().map(|row| format!("|{}", list(row).iter().map(cell).collect::<String>())).collect();
    if let Some(columns) = rows.iter().map(|row| list(row).len()).max() {
        written.insert(1, format!("|{}", " --- |".repeat(columns)));
    }
    lines(written)
}

fn inline(node: &Value) -> String {
    let text = match node {
        Value::String(text) => return text.clone(),
        Value::Array(nodes) => return nodes.iter().map(inline).collect(),
        Value::Object(_) => inline(&node["text"]),
        _ => return String::new(),
    };
    let with_target = |field: &str| match string(&node[field]) {
        target if target == text => text.clone(),
        target => format!("[{text}]({target})"),
    };
    match string(&node["type"]) {
        "bold" => format!("**{text}**"),
        "italic" => format!("*{text}*"),
        "strikethrough" => format!("~~{text}~~"),
        "subscript" => format!("<sub>{text}</sub>"),
        "superscript" => format!("<sup>{text}</sup>"),
        "code" => format!("{0}{text}{0}", fence(&text, 1)),
        "mathematical_expression" => format!("${}$", string(&node["expression"])),
        "custom_emoji" => string(&node["alternative_text"]).into(),
        field @ ("url" | "email_address" | "phone_number") => with_target(field),
        _ => text,
    }
}

fn paragraphs(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn lines(texts: impl IntoIterator<Item = String>) -> String {
    texts.into_iter().collect::<Vec<_>>().join("\n")
}

fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
