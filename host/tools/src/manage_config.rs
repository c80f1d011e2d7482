use std::sync::Arc;

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_config::edit::{self, Difference, Edit};
use toolkeep_config::{Home, Loaded};
use toolkeep_core::{ActionParameters, Builtin, Caller, Context, Effects};
use toolkeep_secrets::Secrets;

use crate::arguments::given;

pub(crate) struct ManageConfig(pub(crate) Home, pub(crate) Arc<Secrets>);

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Read,
    Get,
    Set,
    Restore,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    action: Action,
    /// With its section, as in agent.timezone; or a section for get
    key: Option<String>,
    /// A TOML literal
    value: Option<String>,
}

#[async_trait]
impl Builtin for ManageConfig {
    const NAME: &str = "manage_config";
    const DESCRIPTION: &str = "Read or change toolkeep's config. restore undoes the last change.";
    const ACTIONS: &[ActionParameters] =
        &[("read", &[]), ("get", &["key"]), ("set", &["key", "value"]), ("restore", &[])];
    type Args = Args;

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        let differences = match args.action {
            Action::Read => return Ok(Effects::NONE),
            Action::Get => return given(&args.key, "key").map(|_| Effects::NONE),
            Action::Set | Action::Restore => args.with_edit(|edit| edit.preview(&self.0))?,
        };
        let reason = match &caller.mark {
            Some(mark) => mark.reason(),
            None if differences.iter().all(Difference::is_harmless) => return Ok(Effects::OUTSIDE),
            None => "only the owner changes what toolkeep may do, or whom it talks to".into(),
        };
        Ok(Effects::OUTSIDE.asking(format!("Change the config:\n{}", lines(&differences)), reason))
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let was_approved = context.report.lock().approval.is_some();
        let apply = |edit: Edit<'_>| {
            let changed = edit.apply_if(&self.0, |difference| was_approved || difference.is_harmless())?;
            // So that a key among its arguments stays out of the audit log.
            Loaded::from_home(&self.0)?.credentials.into_iter().for_each(|key| self.1.protect(key));
            Ok(changed)
        };
        match args.action {
            Action::Read => Ok(format!("{}# Other keys have their defaults; get shows them.", edit::read(&self.0)?)),
            Action::Get => edit::get(&self.0, given(&args.key, "key")?),
            Action::Set | Action::Restore => Ok(match &args.with_edit(apply)?[..] {
                [] => "No value has changed.".into(),
                changed => format!("{}\nThis applies from the next message on.", lines(changed)),
            }),
        }
    }
}

impl Args {
    fn with_edit<T>(&self, work: impl FnOnce(Edit<'_>) -> Result<T>) -> Result<T> {
        if self.action == Action::Restore {
            return work(Edit::Restore);
        }
        work(Edit::Set(&[(given(&self.key, "key")?, self.value.as_deref().context("this action needs `value`")?)]))
    }
}

fn lines(differences: &[Difference]) -> String {
    differences.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}
