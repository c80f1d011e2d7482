//! Writes a page's accessibility tree as a short outline, in which each control has a reference such as `e7`.

use std::collections::HashMap;
use std::fmt::Write;

use serde_json::Value;
use toolkeep_core::text::one_line;

const CONTROLS: [&str; 21] = [
    "button",
    "checkbox",
    "combobox",
    "link",
    "listbox",
    "menuitem",
    "menuitemcheckbox",
    "menuitemradio",
    "option",
    "radio",
    "searchbox",
    "slider",
    "spinbutton",
    "switch",
    "tab",
    "textbox",
    "treeitem",
    "DisclosureTriangle",
    "Date",
    "DateTime",
    "InputTime",
];
/// Each of these roles gets a line, with its content indented below it. All other roles only lay text out.
const GROUPS: [&str; 10] =
    ["alert", "alertdialog", "dialog", "form", "heading", "image", "main", "navigation", "table", "Iframe"];
const INLINE: [&str; 8] = ["", "code", "emphasis", "mark", "strong", "subscript", "superscript", "time"];
const CELLS: [&str; 5] = ["cell", "columnheader", "gridcell", "rowheader", "LayoutTableCell"];
const STATES: [&str; 5] = ["checked", "disabled", "expanded", "pressed", "selected"];
const MAX_DEPTH: usize = 300;
const MAX_TEXT_CHARS: usize = 300;
const MAX_CHOICES: usize = 30;
const MAX_URL_BYTES: usize = 2048;

struct Outline<'a> {
    nodes: HashMap<&'a str, &'a Value>,
    /// The nodes that references stand for, in the order of their numbers.
    references: &'a mut Vec<i64>,
    /// The addresses of frames, by their nodes.
    frames: &'a HashMap<i64, String>,
    text: String,
    /// The text since the last line.
    words: String,
}

/// Writes the outline of `nodes`. A node that is in `references` already keeps its number, and a new one is added.
pub(super) fn write(nodes: &[Value], frames: &HashMap<i64, String>, references: &mut Vec<i64>) -> String {
    let by_id = nodes.iter().filter_map(|node| Some((node["nodeId"].as_str()?, node))).collect();
    let mut outline = Outline { nodes: by_id, references, frames, text: String::new(), words: String::new() };
    if let Some(root) = nodes.first() {
        outline.visit(root, "", 0, 0);
    }
    outline.text
}

fn value<'a>(node: &'a Value, key: &str) -> &'a str {
    node[key]["value"].as_str().unwrap_or_default()
}

fn property<'a>(node: &'a Value, name: &str) -> &'a Value {
    let found = node["properties"].as_array().into_iter().flatten().find(|property| property["name"] == name);
    found.map_or(&Value::Null, |property| &property["value"]["value"])
}

impl<'a> Outline<'a> {
    fn children(&self, node: &Value) -> Vec<&'a Value> {
        let ids = node["childIds"].as_array().into_iter().flatten();
        ids.filter_map(|id| self.nodes.get(id.as_str()?).copied()).collect()
    }

    /// `label` is the name on the line above. Text that only repeats it is left out.
    fn visit(&mut self, node: &'a Value, mut label: &'a str, mut indent: usize, depth: usize) {
        let role = if node["ignored"] == true { "" } else { value(node, "role") };
        let name = value(node, "name").trim();
        let is_editable =
            role == "generic" && property(node, "editable").is_string() && property(node, "focusable") == true;
        let is_control = CONTROLS.contains(&role) || is_editable;
        if role == "StaticText" {
            if name.is_empty() || !label.contains(name) {
                self.words.push_str(value(node, "name"));
            }
            return;
        }
        let is_inline = INLINE.contains(&role) || CELLS.contains(&role);
        if !is_inline {
            self.end_line(indent);
        }
        let is_decoration = role == "image" && (name.is_empty() || label.contains(name));
        if is_control || (GROUPS.contains(&role) && !is_decoration) {
            let line = self.line(node, if is_editable { "textbox" } else { role }, name);
            let _ = writeln!(self.text, "{:indent$}{line}", "");
            label = name;
            indent += 1;
        }
        // The children of a field are the browser's own widgets, and no part of the page.
        let is_field = is_control && !matches!(role, "link" | "listbox" | "treeitem" | "menuitem");
        if depth < MAX_DEPTH && !is_field {
            for child in self.children(node) {
                self.visit(child, label, indent, depth + 1);
            }
        }
        if CELLS.contains(&role) && !self.words.is_empty() {
            self.words.push_str(" | ");
        } else if !is_inline {
            self.end_line(indent);
        }
    }

    fn end_line(&mut self, indent: usize) {
        let words = one_line(std::mem::take(&mut self.words).trim_end_matches([' ', '|']), MAX_TEXT_CHARS);
        if !words.is_empty() {
            let _ = writeln!(self.text, "{:indent$}{words}", "");
        }
    }

    fn line(&mut self, node: &Value, role: &str, name: &str) -> String {
        let id = node["backendDOMNodeId"].as_i64().unwrap_or_default();
        let mut words = vec![role.to_lowercase()];
        if !name.is_empty() {
            words.push(format!("\"{}\"", one_line(name, MAX_TEXT_CHARS)));
        }
        if CONTROLS.contains(&role) {
            words.push(format!("[e{}]", self.reference_number(id)));
        }
        let content = match node["value"]["value"].as_f64() {
            Some(number) => number.to_string(),
            None => value(node, "value").to_owned(),
        };
        if !content.is_empty() {
            words.push(format!("= {}", one_line(&content, MAX_TEXT_CHARS)));
        }
        for state in STATES {
            if property(node, state) == true || property(node, state) == "true" {
                words.push(format!("({state})"));
            }
        }
        let address = match role {
            "link" => property(node, "url").as_str(),
            _ => self.frames.get(&id).map(String::as_str),
        };
        if let Some(address) = address
            && address.starts_with("http")
            && address.len() <= MAX_URL_BYTES
        {
            words.push(address.into());
        }
        if role == "combobox" {
            words.extend(self.choices(node));
        }
        words.join(" ")
    }

    fn reference_number(&mut self, node: i64) -> usize {
        if let Some(index) = self.references.iter().position(|&known| known == node) {
            return index + 1;
        }
        self.references.push(node);
        self.references.len()
    }

    /// Lists the options of a drop-down list, if it has any.
    fn choices(&self, combobox: &Value) -> Option<String> {
        let items = self.children(combobox).into_iter().flat_map(|list| self.children(list));
        let options = items.filter(|item| value(item, "role") == "option").take(MAX_CHOICES);
        let names: Vec<String> = options.map(|option| one_line(value(option, "name"), 60)).collect();
        if names.is_empty() {
            return None;
        }
        Some(format!("of: {}", names.join(", ")))
    }
}
