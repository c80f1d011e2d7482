//! Brings a repository's `AGENTS.md` to the model when it first works in a folder that the owner granted.
//!
//! The file is read by `read_file`, through the gate. So the file tools' grants decide what counts as granted, a link
//! cannot lead out of the folder, and the text is redacted, marked and audited like any other that is read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use toolkeep_config::expand_tilde;
use toolkeep_config::files::real_path;
use toolkeep_core::text::head;
use toolkeep_core::{Message, SkillText, Status, ToolCall};
use toolkeep_gate::{Answer, Tools};

use super::state::Turn;

const FILE_NAME: &str = "AGENTS.md";
const READER: &str = "read_file";
/// Instructions are looked for only at this many of a call's paths.
const MAX_PATHS: usize = 8;
const MAX_ARGUMENT_BYTES: usize = 8 << 10;
const MAX_CHARS: usize = 32_000;

impl Turn<'_> {
    /// Adds to `result` the instructions for the folders that `call` worked in, unless the context holds them.
    pub(super) async fn add_repository_instructions(&mut self, call: &ToolCall, result: &mut Message, tools: &Tools) {
        if !self.caller.principal.may_learn_about_machine() || tools.get(READER).is_none() {
            return;
        }
        let files: Vec<PathBuf> = paths_in(&call.arguments).iter().flat_map(|path| instruction_files(path)).collect();
        for file in files {
            // Nobody granted what lies in the workspace: it may be a stranger's repository that the model has cloned.
            let is_granted = !real_path(&file).starts_with(real_path(&self.agent.setup.home.workspace()));
            if !is_granted || !self.instruction_files_read.insert(file.clone()) {
                continue;
            }
            let Some(instructions) = self.read_instructions(&file, tools).await else { continue };
            let mut held = self.session.messages.iter().flat_map(|stored| &stored.message.repository_instructions);
            if !instructions.labels.is_marked() && held.any(|known| *known == instructions) {
                continue;
            }
            self.notify(&format!("loaded {}", instructions.name));
            result.labels.join(&instructions.labels);
            result.repository_instructions.push(instructions);
        }
    }

    async fn read_instructions(&self, file: &Path, tools: &Tools) -> Option<SkillText> {
        let caller = self.caller.clone().asking(Arc::new(Answer::Nobody));
        let arguments = json!({"path": file.to_str()?}).to_string();
        let outcome = self.gate.call_among(tools, READER, &arguments, &caller, &|| Ok(())).await;
        if outcome.status != Status::Ok || outcome.text.trim().is_empty() {
            return None;
        }
        let mut text = head(&outcome.text, MAX_CHARS.min(self.window.bytes() / 8)).to_owned();
        if text.len() < outcome.text.len() {
            text += &format!("\n[Clipped here; {READER} gives the rest.]");
        }
        Some(SkillText { name: file.display().to_string(), text, labels: outcome.report.labels })
    }
}

/// The absolute paths among a call's arguments, and among the words of its command if it has one.
fn paths_in(arguments: &str) -> Vec<PathBuf> {
    let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
    let mut candidates: Vec<String> = Vec::new();
    for (name, value) in arguments.as_object().into_iter().flatten() {
        match value.as_str().filter(|text| text.len() <= MAX_ARGUMENT_BYTES) {
            Some(line) if name == "command" => {
                let line = line.replace("${HOME}", "~").replace("$HOME", "~");
                let words = shlex::split(&line).unwrap_or_default();
                candidates.extend(words.iter().map(|word| word.trim_end_matches([';', '&', ')']).to_owned()));
            }
            Some(text) => candidates.push(text.trim().to_owned()),
            None => {}
        }
    }
    let paths = candidates.iter().map(|text| expand_tilde(text.as_ref()));
    paths.filter(|path| path.is_absolute()).take(MAX_PATHS).collect()
}

/// The files that apply to `path`, from the top of its repository down, so that the nearest has the last word.
fn instruction_files(path: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for folder in path.ancestors() {
        let file = folder.join(FILE_NAME);
        if file.is_file() {
            files.insert(0, file);
        }
        if folder.join(".git").exists() {
            break;
        }
    }
    files
}
