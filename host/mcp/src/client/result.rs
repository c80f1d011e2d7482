//! A server's result, as the model gets it.

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;
use toolkeep_config::Home;
use toolkeep_core::{Attachment, Image};
use toolkeep_gate::Context;

const MAX_FILES: usize = 8;

/// Pictures go to the model. They and any other files are saved, so that it can send them when it is asked to.
pub(super) fn text_of(result: CallToolResult, home: &Home, context: &Context) -> Result<String> {
    let mut lines = Vec::new();
    let mut data = result.structured_content.map(|data| data.to_string());
    let mut files = 0;
    let mut keep = |base64: String, stem: &str| {
        // The structured form of a file would be megabytes of text.
        data = data.take().map(|data| if base64.is_empty() { data } else { data.replace(&base64, "…") });
        files += 1;
        if files > MAX_FILES {
            return Ok(format!("({stem} left out: a result holds at most {MAX_FILES} files)"));
        }
        save_file(base64, stem, home, context)
    };
    for block in result.content {
        lines.push(match block {
            ContentBlock::Text(text) => text.text,
            ContentBlock::Image(image) => keep(image.data, "image")?,
            ContentBlock::Audio(audio) => keep(audio.data, "audio")?,
            ContentBlock::Resource(embedded) => match embedded.resource {
                ResourceContents::TextResourceContents { uri, text, .. } => format!("{uri}:\n{text}"),
                ResourceContents::BlobResourceContents { uri, blob, .. } => {
                    format!("{uri}: {}", keep(blob, "file")?)
                }
                _ => continue,
            },
            ContentBlock::ResourceLink(link) => {
                format!("{}: {} {}", link.name, link.uri, link.description.unwrap_or_default())
            }
            _ => continue,
        });
    }
    // Most servers repeat the structured result as text.
    let is_repeated = |data: &Value| {
        let is_wrapped = |line: &String| {
            data.as_object().is_some_and(|fields| fields.len() == 1 && fields.values().all(|only| only == line))
        };
        lines.iter().any(|line| is_wrapped(line) || serde_json::from_str::<Value>(line).is_ok_and(|json| json == *data))
    };
    let data = data.and_then(|data| serde_json::from_str(&data).ok()).filter(|data| !is_repeated(data));
    let text = lines.into_iter().chain(data.map(|data| data.to_string())).collect::<Vec<_>>().join("\n");
    ensure!(result.is_error != Some(true), "{}", if text.is_empty() { "the server gave no reason" } else { &text });
    Ok(text)
}

/// Saves the file, and returns the line that stands for it. Its type is told from its bytes, since a provider
/// refuses a picture that is not what it claims.
fn save_file(base64: String, stem: &str, home: &Home, context: &Context) -> Result<String> {
    let Ok(bytes) = BASE64_STANDARD.decode(&base64) else {
        return Ok(format!("({stem} left out: it is not valid base64)"));
    };
    let (media_type, extension) =
        infer::get(&bytes).map_or(("application/octet-stream", "bin"), |kind| (kind.mime_type(), kind.extension()));
    let path = home.save_attachment(&format!("{stem}.{extension}"), &bytes)?;
    let mut line = format!("{stem}: {media_type}, {} bytes", bytes.len());
    let mut report = context.report.lock();
    if context.principal().is_owner_typing() {
        report.attachments.push(Attachment { path, ..Attachment::default() });
    } else {
        line += &format!(". The user does not get it unless you send_file {}", path.display());
    }
    if Image::TYPES.contains(&media_type) {
        report.images.push(Image { media_type: media_type.into(), base64 });
    }
    Ok(format!("({line})"))
}
