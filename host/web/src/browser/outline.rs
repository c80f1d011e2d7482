//! A page's accessibility tree as a short outline, in which what can be acted on has a reference such as `e7`.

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
/// These have a line, and what they hold is set in below it. All other roles only lay text out.
const GROUPS: [&str; 10] =
    ["alert", "alertdialog", "dialog", "form", "heading", "image", "main", "navigation", "table", "Iframe"];
const INLINE: [&str; 8] = ["", "code", "emphasis", "mark", "strong", "subscript", "superscript", "time"];
const CELLS: [&str; 5] = ["cell", "columnheader", "gridcell", "rowheader", "LayoutTableCell"];
const STATES: [&str; 5] = ["checked", "disabled", "expanded", "pressed", "selected"];
const MAX_DEPTH: usize = 300;
const MAX_TEXT_CHARS: usize = 300;
const MAX_CHOICES: usize = 30;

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

/// A node keeps the number that it has in `references`.
pub(super) fn write(nodes: &[Value], frames: &HashMap<i64, String>, references: &mut Vec<i64>) -> String {
    let by_id = nodes.iter().filter_map(|node| Some((node["nodeId"].as_str()?, node))).collect();
    let mut outline = Outline { nodes: by_id, references, frames, text: String::new(), words: String::new() };
    nodes.first().into_iter().for_each(|root| outline.visit(root, "", 0, 0));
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

    /// `said` is the name on the line above, which its text would only repeat.
    fn visit(&mut self, node: &'a Value, mut said: &'a str, mut indent: usize, depth: usize) {
        let (role, name) = (if node["ignored"] == true { "" } else { value(node, "role") }, value(node, "name").trim());
        let is_editable =
            role == "generic" && property(node, "editable").is_string() && property(node, "focusable") == true;
        let is_control = CONTROLS.contains(&role) || is_editable;
        if role == "StaticText" {
            return self.words.push_str(if said.contains(name) && !name.is_empty() { "" } else { value(node, "name") });
        }
        let is_inline = INLINE.contains(&role) || CELLS.contains(&role);
        if !is_inline {
            self.end_line(indent);
        }
        if is_control || GROUPS.contains(&role) && !(role == "image" && (name.is_empty() || said.contains(name))) {
            let line = self.line(node, if is_editable { "textbox" } else { role }, name, is_control);
            let _ = writeln!(self.text, "{:indent$}{line}", "");
            (said, indent) = (name, indent + 1);
        }
        // The parts of a field are the browser's own.
        let is_field = is_control && !matches!(role, "link" | "listbox" | "treeitem" | "menuitem");
        for child in self.children(node).into_iter().filter(|_| depth < MAX_DEPTH && !is_field) {
            self.visit(child, said, indent, depth + 1);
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

    fn line(&mut self, node: &Value, role: &str, name: &str, is_control: bool) -> String {
        let (mut words, id) = (vec![role.to_lowercase()], node["backendDOMNodeId"].as_i64().unwrap_or_default());
        words.extend((!name.is_empty()).then(|| format!("\"{}\"", one_line(name, MAX_TEXT_CHARS))));
        if is_control {
            let place = self.references.iter().position(|&known| known == id).unwrap_or(self.references.len());
            self.references.extend((place == self.references.len()).then_some(id));
            words.push(format!("[e{}]", place + 1));
        }
        let held = node["value"]["value"]
            .as_str()
            .map(str::to_owned)
            .or(node["value"]["value"].as_f64().map(|n| n.to_string()));
        words.extend(held.filter(|held| !held.is_empty()).map(|held| format!("= {}", one_line(&held, MAX_TEXT_CHARS))));
        let is_on = |state: &&&str| property(node, state) == true || property(node, state) == "true";
        words.extend(STATES.iter().filter(is_on).map(|state| format!("({state})")));
        let address =
            property(node, "url").as_str().filter(|_| role == "link").or(self.frames.get(&id).map(|url| &**url));
        words.extend(address.filter(|url| url.starts_with("http") && url.len() <= 2048).map(Into::into));
        let options = self.children(node).into_iter().flat_map(|list| self.children(list));
        let options =
            options.filter(|option| role == "combobox" && value(option, "role") == "option").take(MAX_CHOICES);
        let choices: Vec<String> = options.map(|option| one_line(value(option, "name"), 60)).collect();
        words.extend((!choices.is_empty()).then(|| format!("of: {}", choices.join(", "))));
        words.join(" ")
    }
}
