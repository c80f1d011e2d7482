//! What can be read from a component's bytes without compiling them.

use anyhow::{Result, bail};
use serde_json::Value;
use wasmparser::{Parser, Payload};

/// Says what `wasm` is instead, if it is not a component.
pub(crate) fn check(wasm: &[u8]) -> Result<()> {
    if Parser::is_component(wasm) {
        return Ok(());
    }
    let start = String::from_utf8_lossy(&wasm[..wasm.len().min(200)]);
    let start = start.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    bail!(match start {
        _ if wasm.is_empty() => "the file is empty, not a WebAssembly component. Build or download it again",
        _ if Parser::is_core_wasm(wasm) => {
            "this is a core WebAssembly module, not a component. Build it for the target wasm32-wasip2, or wrap \
             it with `wasm-tools component new`"
        }
        _ if start.starts_with('<') => {
            "this is an HTML page, not a WebAssembly component. The download probably failed, or the link was \
             to a page about the file: download the raw file"
        }
        _ if start.starts_with("version https://git-lfs") => {
            "this is a Git LFS pointer, not a WebAssembly component. Run `git lfs pull`"
        }
        _ => "this is not a WebAssembly component: it does not begin like one. Build or download it again",
    })
}

/// The content of the custom section `toolkeep-manifest`.
pub fn embedded_manifest(wasm: &[u8]) -> Option<&[u8]> {
    custom_section(wasm, "toolkeep-manifest")
}

/// The names that a component imports, and those that it exports.
pub fn interfaces(wasm: &[u8]) -> (Vec<String>, Vec<String>) {
    let mut imports = Vec::new();
    let mut exports = Vec::new();
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                imports.extend(section.into_iter().map_while(Result::ok).map(|import| import.name.name.to_owned()));
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                exports.extend(section.into_iter().map_while(Result::ok).map(|export| export.name.name.to_owned()));
            }
            _ => {}
        }
    }
    (imports, exports)
}

/// The doc comments of the component's WIT, as `wit-parser` encodes them: a version byte, then JSON.
pub(crate) fn wit_docs(wasm: &[u8]) -> Value {
    let json = custom_section(wasm, "package-docs").and_then(|section| section.get(1..));
    json.and_then(|json| serde_json::from_slice(json).ok()).unwrap_or_default()
}

/// A compiler puts a section in the inner module and a tool adds one to the end, so the last wins.
fn custom_section<'a>(wasm: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let sections = Parser::new(0).parse_all(wasm).map_while(Result::ok).filter_map(|payload| match payload {
        Payload::CustomSection(section) if section.name() == name => Some(section.data()),
        _ => None,
    });
    sections.last()
}
