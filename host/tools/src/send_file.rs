//! Hands the user a file from one of the folders that the owner has opened for that.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_config::expand_tilde;
use toolkeep_config::files::real_path;
use toolkeep_core::text::one_line;
use toolkeep_core::{Attachment, Builtin, Caller, Context, Denied, Effects};

use crate::machine::Machine;

pub(crate) struct SendFile(pub(crate) Arc<Machine>);

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    file_path: String,
    caption: Option<String>,
}

#[async_trait]
impl Builtin for SendFile {
    const NAME: &str = "send_file";
    const DESCRIPTION: &str =
        "Send the user a file that they ask for, from the workspace, the inbox or an outbox folder.";
    type Args = Args;

    fn effects(&self, args: &Args, _: &Caller) -> Result<Effects> {
        self.locate(&args.file_path).map(|_| Effects::OUTSIDE)
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let (setup, (folder, path)) = (&self.0.setup, self.locate(&args.file_path)?);
        let (shown, most_mb) = (one_line(&path.to_string_lossy(), 300), setup.config.files.max_file_size_mb);
        let content = read_within(&folder, &path, (u64::from(most_mb) << 20) + 1)
            .with_context(|| format!("cannot send {shown}"))?;
        ensure!(
            content.len() as u64 <= u64::from(most_mb) << 20,
            "{shown} is larger than {most_mb} MB (files.max_file_size_mb)"
        );
        ensure!(!content.is_empty(), "{shown} is empty");
        if setup.secrets.redactor()?.redact_bytes(&content) != content {
            return Err(Denied(format!(
                "Denied: {shown} holds one of toolkeep's secrets, and no setting lets it be sent."
            ))
            .into());
        }
        let attachment = Attachment { path, caption: args.caption.unwrap_or_default(), content: Some(content.into()) };
        context.report.lock().attachments.push(attachment);
        Ok("Sent.".into())
    }
}

impl SendFile {
    /// The open folder that `named` lies in, and where it really is.
    fn locate(&self, named: &str) -> Result<(PathBuf, PathBuf)> {
        let (setup, places, shown) = (&self.0.setup, self.0.places(), one_line(named, 300));
        let spelled = toolkeep_config::look_alike::respell(&places.workspace, &expand_tilde(named.trim().as_ref()))?;
        let path = real_path(&places.workspace.join(spelled));
        // What an MCP tool returns is saved there.
        let attachments = real_path(&setup.home.attachments());
        if path.starts_with(&attachments) {
            return Ok((attachments, path));
        }
        if let Some(why) = places.secret(&path) {
            return Err(Denied(format!("Denied: {shown} {why}, and no setting lets it be sent.")).into());
        }
        let outboxes = setup.config.files.outbox_dirs.iter().map(|folder| real_path(&setup.home.resolve(folder)));
        let mut open = [places.workspace.clone(), places.inbox.clone()].into_iter().chain(outboxes);
        let outside =
            || Denied(format!("Denied: {shown} is not in the workspace, the inbox or a folder in files.outbox_dirs."));
        Ok((open.find(|folder| path.starts_with(folder)).ok_or_else(outside)?, path))
    }
}

/// No link that appears after the check leads out of `folder`, and a pipe does not block.
pub(crate) fn read_within(folder: &Path, path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    let file = Dir::open_ambient_dir(folder, ambient_authority())?.open_with(path.strip_prefix(folder)?, &options)?;
    ensure!(file.metadata()?.is_file(), "it is not a plain file; pack a folder into an archive first");
    let mut content = Vec::new();
    file.take(max_bytes).read_to_end(&mut content)?;
    Ok(content)
}
