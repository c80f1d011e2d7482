//! What a plugin must ask for while it runs in a marked turn, although it holds the grant.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::sync::Mutex;
use toolkeep_core::text::one_line;
use toolkeep_core::{Approval, Context, Mark};
use toolkeep_gate::written;
use toolkeep_packages::permissions::Folder;
use toolkeep_sandbox::Act;

use super::tool::PluginTool;

/// One call's questions. Each is asked once.
pub(super) struct Leave {
    folders: Vec<Folder>,
    digest: String,
    args: String,
    /// Set if the plugin itself is not trusted.
    own_mark: Option<Mark>,
    /// By folder, and under `None` for sending secrets.
    answers: Mutex<BTreeMap<Option<PathBuf>, Result<(), String>>>,
}

impl Leave {
    pub(super) fn new(folders: Vec<Folder>, digest: &str, args: &str, own_mark: Option<Mark>) -> Self {
        Self { folders, digest: digest.into(), args: args.into(), own_mark, answers: Mutex::default() }
    }

    /// An error is the refusal's text.
    pub(super) async fn seek(&self, act: Act<'_>, tool: &PluginTool, context: &Context) -> Result<(), String> {
        let key = if let Act::Change(folder) = act { Some(folder.to_owned()) } else { None };
        let mut answers = self.answers.lock().await;
        if !answers.contains_key(&key) {
            // A plugin can abandon the request that asks, and must not get to ask again by that.
            answers.insert(key.clone(), Err("Denied: it withdrew its question to the owner.".into()));
            let answer = match act {
                Act::Change(folder) => self.change(folder, tool, context).await,
                Act::Send { method, url } => self.send(method, url, tool, context).await,
                _ => Ok(()),
            };
            answers.insert(key.clone(), answer.map_err(|error| format!("{error:#}")));
        }
        answers[&key].clone()
    }

    async fn change(&self, path: &Path, tool: &PluginTool, context: &Context) -> Result<()> {
        let (setup, mark) = (tool.setup(), context.caller.mark.as_ref());
        let outside = self.folders.iter().find(|folder| folder.path == path && !folder.in_workspace);
        if let (Some(folder), Some(mark)) = (outside, mark) {
            let action = format!("Let it change files in {}, for this call:\n{}", folder.real.display(), self.args);
            context.gate.approve(&tool.spec().name, &Approval::once(action, mark.reason()), context).await?;
        }
        let workspace = || toolkeep_config::files::real_path(&setup.home.workspace());
        let real = outside.map_or_else(workspace, |folder| folder.real.clone());
        written::record(&setup.store, &real, self.own_mark.as_ref().or(mark))
    }

    async fn send(&self, method: &str, url: &str, tool: &PluginTool, context: &Context) -> Result<()> {
        let Some(mark) = &context.caller.mark else { return Ok(()) };
        let approval = Approval {
            action: format!("Send {method} {} with your secret, for this call:\n{}", one_line(url, 2000), self.args),
            reason: mark.reason(),
            rules: vec![format!("it to send with its secrets after untrusted content, in version {}", self.digest)],
            setting: None,
        };
        Ok(context.gate.approve(&tool.spec().name, &approval, context).await?)
    }
}
