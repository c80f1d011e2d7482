//! Puts to the gate what a plugin does while it runs. Its grants allow these steps, but the rules may still ask.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::sync::Mutex;
use toolkeep_config::files::real_path;
use toolkeep_core::Labels;
use toolkeep_core::text::one_line;
use toolkeep_gate::{Action, Change, Context, Destination};
use toolkeep_packages::permissions::Folder;
use toolkeep_sandbox::Act;

/// The steps of one call. Each kind is put to the gate once, and its answer holds for the rest of the call.
pub(crate) struct Steps {
    /// The folders outside the workspace that the call holds.
    pub(crate) outside_folders: Vec<Folder>,
    pub(crate) workspace: PathBuf,
    /// The digest of the plugin's skill.
    pub(crate) version: String,
    pub(crate) args: String,
    /// Empty if the plugin itself is trusted.
    pub(crate) own_labels: Labels,
    pub(crate) answers: Mutex<BTreeMap<StepKind, Result<(), String>>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StepKind {
    ChangeFolder(PathBuf),
    SendSecret,
}

impl Steps {
    /// An error is the text of the denial.
    pub(crate) async fn authorize(&self, act: Act<'_>, context: &Context) -> Result<(), String> {
        let kind = match act {
            Act::Change(folder) => StepKind::ChangeFolder(folder.to_owned()),
            _ => StepKind::SendSecret,
        };
        let mut answers = self.answers.lock().await;
        if let Some(answer) = answers.get(&kind) {
            return answer.clone();
        }

        // A plugin can abandon the request that asks, and must not get to ask again by that.
        answers.insert(kind.clone(), Err("Denied: it withdrew its question to the owner.".into()));
        let answer = match act {
            Act::Change(folder) => self.change(folder, context).await,
            Act::Send { method, url } => self.send(method, url, context).await,
            _ => Ok(()),
        };
        let answer = answer.map_err(|error| format!("{error:#}"));
        answers.insert(kind, answer.clone());
        answer
    }

    async fn change(&self, path: &Path, context: &Context) -> Result<()> {
        let Some(folder) = self.outside_folders.iter().find(|folder| folder.path == path) else {
            return context.note_folder_change(&real_path(&self.workspace), &self.own_labels);
        };
        let summary = format!("Let it change files in {}, for this call:\n{}", folder.real.display(), self.args);
        context.authorize(&Action::step(summary).changing(Change::OwnersData)).await?;
        context.note_folder_change(&folder.real, &self.own_labels)
    }

    async fn send(&self, method: &str, url: &str, context: &Context) -> Result<()> {
        let summary = format!("Send {method} {} with your secret, for this call:\n{}", one_line(url, 2000), self.args);
        let step = Action::step(summary).sending_to(Destination::WithSecret { version: self.version.clone() });
        Ok(context.authorize(&step).await?)
    }
}
