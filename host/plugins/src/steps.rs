//! Puts to the gate what a plugin does while it runs. Its grants allow these steps, but the rules may still ask.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use tokio::sync::Mutex;
use toolkeep_config::files::{ensure_room, real_path};
use toolkeep_core::Labels;
use toolkeep_core::text::one_line;
use toolkeep_gate::approvals::Scope;
use toolkeep_gate::{Action, Change, Context, Destination, Outside, Summary, labelled_lines};
use toolkeep_journal::Target;
use toolkeep_packages::Effect;
use toolkeep_packages::permissions::Folder;
use toolkeep_sandbox::{Act, only_reads};
use url::Url;

/// The steps of one call. Each kind is put to the gate once, and its answer holds for the rest of the call.
pub(crate) struct Steps {
    pub(crate) tool: String,
    /// The folders that the call holds.
    pub(crate) folders: Vec<Folder>,
    pub(crate) workspace: PathBuf,
    /// The digest of the plugin's skill.
    pub(crate) version: String,
    pub(crate) args: String,
    /// What the manifest says that the tool does.
    pub(crate) effect: Option<Effect>,
    /// Whether the skill is trusted, so that its manifest is believed where the host cannot enforce it.
    pub(crate) is_trusted: bool,
    /// Empty if the plugin itself is trusted.
    pub(crate) own_labels: Labels,
    pub(crate) answers: Mutex<BTreeMap<StepKind, Result<(), String>>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StepKind {
    ChangeFolder(PathBuf),
    ChangeHiddenFiles(PathBuf),
    ChangeFile(PathBuf),
    ActOutside { is_destructive: bool, recipients: Vec<String> },
}

impl Steps {
    /// The folder that was granted as `path`.
    pub(crate) fn folder(&self, path: &Path) -> Option<&Folder> {
        self.folders.iter().find(|folder| folder.path == path)
    }

    /// An error is the text of the denial.
    pub(crate) async fn authorize(&self, act: Act<'_>, context: &Context) -> Result<(), String> {
        match act {
            Act::Change(granted) => {
                let Some(folder) = self.folder(granted) else { return Ok(()) };
                let note = async {
                    ensure_room(&folder.real)?;
                    context.note_folder_change(&self.top_of(folder), &self.own_labels)
                };
                self.once(StepKind::ChangeFolder(granted.to_owned()), note).await
            }
            // A tool with a stated effect has been judged before the request set out.
            Act::Send { method, .. } if only_reads(method) || self.effect.is_some() => Ok(()),
            Act::Send { method, url } => {
                let is_destructive = method.eq_ignore_ascii_case("DELETE");
                let step = self.request_outside(method, url, self.arguments(), is_destructive, context);
                self.once(StepKind::ActOutside { is_destructive, recipients: Vec::new() }, step).await
            }
            _ => Ok(()),
        }
    }

    /// Keeps what `path` in the folder that was `granted` holds, so that the change can be undone.
    pub(crate) async fn authorize_change(&self, granted: &Path, path: &Path, context: &Context) -> Result<(), String> {
        let Some(folder) = self.folder(granted) else { return Ok(()) };
        let named = folder.real.join(path);
        // Writing follows a link in the last place, while removing or moving it does not.
        let entry = real_path(named.parent().unwrap_or(&named)).join(named.file_name().unwrap_or_default());
        for path in [real_path(&named), entry] {
            // The sandbox refuses a path that leaves its folder.
            let Ok(within) = path.strip_prefix(&folder.real) else { continue };
            let summary = Summary::new(format!("change {}", path.display()), labelled_lines(&self.arguments()));
            if !folder.in_workspace && is_hidden(within) {
                let step = Action::step(summary.clone()).changing(Change::OwnersData);
                let ask = async { Ok(context.authorize(&step).await?) };
                self.once(StepKind::ChangeHiddenFiles(granted.to_owned()), ask).await?;
            }
            let target = Target { folder: self.top_of(folder), path: path.clone() };
            self.once(StepKind::ChangeFile(path), context.watch(target, summary)).await?;
        }
        Ok(())
    }

    pub(crate) async fn once(&self, kind: StepKind, step: impl Future<Output = Result<()>>) -> Result<(), String> {
        let mut answers = self.answers.lock().await;
        if let Some(answer) = answers.get(&kind) {
            return answer.clone();
        }
        // A plugin can abandon the request that asks, and must not get to ask again by that.
        answers.insert(kind.clone(), Err("Denied: it withdrew its question to the owner.".into()));
        let answer = step.await.map_err(|error| format!("{error:#}"));
        answers.insert(kind, answer.clone());
        answer
    }

    pub(crate) async fn request_outside(
        &self,
        method: &str,
        url: &str,
        arguments: Value,
        is_destructive: bool,
        context: &Context,
    ) -> Result<()> {
        let host = Url::parse(url)?.host_str().unwrap_or_default().to_owned();
        let request = format!("{method} {}", one_line(url, 2000));
        self.act_outside(&host, arguments, &request, is_destructive, context).await
    }

    /// Puts to the gate that the tool acts at the server `place`. `request` is the last line of what the owner is shown.
    pub(crate) async fn act_outside(
        &self,
        place: &str,
        arguments: Value,
        request: &str,
        is_destructive: bool,
        context: &Context,
    ) -> Result<()> {
        let detail = format!("{}\n{request}", labelled_lines(&arguments));
        let summary = Summary::new(format!("act as you at {place}, through {}", self.tool), detail.trim());
        let outside = Outside {
            carrier: self.version.clone(),
            arguments,
            is_destructive,
            whole_tool: Scope::SecretsAfterUntrusted { version: self.version.clone() },
        };
        Ok(context.authorize(&Action::step(summary).sending_to(Destination::Outside(outside))).await?)
    }

    /// The whole workspace for a folder in it, and otherwise the folder itself.
    fn top_of(&self, folder: &Folder) -> PathBuf {
        if folder.in_workspace { real_path(&self.workspace) } else { folder.real.clone() }
    }

    pub(crate) fn arguments(&self) -> Value {
        serde_json::from_str(&self.args).unwrap_or_default()
    }
}

/// Other programs obey hidden files, such as git's hooks, before anyone could think of undoing them.
fn is_hidden(path: &Path) -> bool {
    path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."))
}
