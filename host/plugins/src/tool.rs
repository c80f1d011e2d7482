//! One tool of an installed plugin.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use async_trait::async_trait;
use serde_json::Value;
use toolkeep_core::{Caller, Context, Effects, Mark, Provenance, Tool, function_schema, sha256};
use toolkeep_packages::permissions::{CallGrants, FolderMode};
use toolkeep_packages::remedies::impossible_grant;
use toolkeep_packages::{LockEntry, Manifest, Skill, ToolSpec};
use toolkeep_sandbox::Limit;
use toolkeep_setup::Setup;

use super::files::{self, FileCall};
use super::host::CallHost;
use super::leave::Leave;
use super::remedies;
use super::runtime::Runtime;
use super::script::Script;

/// The sandbox keeps a plugin's time. The gate's deadline also covers the wait for a free slot.
const QUEUE_TIME: Duration = Duration::from_secs(120);

/// One version of a skill with its grants, shared by its tools.
pub(super) struct Installed {
    runtime: Arc<Runtime>,
    skill: Arc<Skill>,
    details: OnceLock<Result<(LockEntry, Manifest), String>>,
}

impl Installed {
    pub(super) fn new(runtime: Arc<Runtime>, skill: Arc<Skill>) -> Arc<Self> {
        Arc::new(Self { runtime, skill, details: OnceLock::new() })
    }

    fn details(&self) -> Result<&(LockEntry, Manifest)> {
        let parse = || Ok((self.skill.entry()?, self.skill.version.manifest()?));
        let details = self.details.get_or_init(|| parse().map_err(|error: anyhow::Error| error.to_string()));
        details.as_ref().map_err(|why| {
            anyhow!("the cache is damaged ({why}); delete {}", self.runtime.setup.home.cache().display())
        })
    }
}

#[derive(Clone)]
pub(super) struct PluginTool {
    installed: Arc<Installed>,
    index: usize,
    script: Arc<OnceLock<Script>>,
}

impl PluginTool {
    pub(super) fn new(installed: Arc<Installed>, index: usize) -> Self {
        Self { installed, index, script: Arc::default() }
    }

    pub(super) fn spec(&self) -> &ToolSpec {
        &self.installed.skill.version.tools[self.index]
    }

    pub(super) fn skill(&self) -> &str {
        &self.installed.skill.name
    }

    pub(super) fn runtime(&self) -> &Runtime {
        &self.installed.runtime
    }

    pub(super) fn setup(&self) -> &Setup {
        &self.runtime().setup
    }

    pub(super) fn is_built_in(&self) -> bool {
        self.installed.details().is_ok_and(|(entry, _)| entry.is_built_in())
    }

    pub(super) fn digest(&self) -> &str {
        &self.installed.skill.version.digest
    }

    /// The name and the bytes of its component or script.
    fn file(&self) -> Result<(String, Vec<u8>)> {
        let package = self.installed.details()?.0.package(self.skill(), self.setup())?;
        let own = package.plugins().find(|(_, bytes)| sha256(bytes) == self.spec().component);
        own.map(|(name, bytes)| (name.into(), bytes.into())).context("its file has just changed; call it again")
    }

    fn script(&self) -> Result<&Script> {
        match self.script.get() {
            Some(script) => Ok(script),
            None => self
                .file()
                .and_then(|(name, bytes)| Script::new(&name, &bytes))
                .map(|script| self.script.get_or_init(|| script)),
        }
    }

    fn is_read_only(&self, manifest: &Manifest) -> bool {
        manifest.read_only_tools.contains(&self.spec().export)
    }

    /// `None` unless this is one of the built-in file tools.
    fn file_call<'a>(&'a self, manifest: &Manifest, caller: &'a Caller) -> Option<FileCall<'a>> {
        let is_file_tool = self.skill() == files::SKILL && self.is_built_in();
        is_file_tool.then(|| FileCall {
            setup: self.setup(),
            caller,
            writes: !self.is_read_only(manifest),
            replaces: self.name() == "write_file",
        })
    }
}

#[async_trait]
impl Tool for PluginTool {
    fn name(&self) -> &str {
        &self.spec().name
    }

    fn description(&self) -> &str {
        &self.spec().description
    }

    fn schema(&self) -> Value {
        let parameters = serde_json::from_str(self.spec().parameters.get()).unwrap_or_default();
        function_schema(self.name(), self.description(), parameters)
    }

    /// With hundreds of plugins, parsing each schema only to print it again slows every start.
    fn schema_text(&self) -> String {
        let (name, description) = (Value::from(self.name()), Value::from(self.description()));
        let parameters = &self.spec().parameters;
        format!(
            r#"{{"type":"function","function":{{"name":{name},"description":{description},"parameters":{parameters}}}}}"#
        )
    }

    async fn call(&self, _: &str) -> Result<String> {
        bail!("{} must be called through the gate, which says who is calling", self.name())
    }

    fn provenance(&self) -> Option<Provenance<'_>> {
        Some(Provenance::Skill(self.skill()))
    }

    /// Follows from the grants alone: what a plugin says of itself is not relied on.
    fn effects(&self, args: &Value, caller: &Caller) -> Result<Effects> {
        let (entry, manifest) = self.installed.details()?;
        let granted = &entry.grants;
        let writes = !granted.folders.write.is_empty() && !self.is_read_only(manifest);
        let seconds = granted.limits.value(Limit::TimeoutSecs);
        let effects = Effects {
            ordered: writes || granted.store.enabled || !granted.tools.names.is_empty(),
            outside: writes || !granted.hosts.is_empty(),
            timeout: Duration::from_secs(seconds.into()) + QUEUE_TIME,
            for_guests: self.file_call(manifest, caller).is_some_and(|call| call.reads_own_file(args)),
            ..Effects::NONE
        };
        Ok(match &caller.mark {
            Some(mark) if entry.may_reach_any_host(manifest) => effects.asking(
                format!("Call {} with {args}", self.name()),
                format!("it may reach any host, and {}", mark.reason()),
            ),
            _ => effects,
        })
    }

    async fn call_with(&self, args: &str, context: &Context) -> Result<String> {
        let (setup, skill, spec) = (self.setup(), self.skill(), self.spec());
        let (entry, manifest) = self.installed.details()?;
        let mut access = entry.access(setup, manifest).map_err(|error| anyhow!(impossible_grant(skill, &error)))?;
        let file_call = self.file_call(manifest, &context.caller);
        let prepared = file_call.map(|call| call.prepare(args, &mut access.folders)).transpose()?;
        let args = prepared.as_deref().unwrap_or(args);
        let is_untrusted =
            !entry.trusted || !access.hosts.is_empty() || access.folders.iter().any(|folder| folder.has_inbox);
        let own_mark = is_untrusted.then(|| Mark::new(format!("the plugin {}", spec.name)));
        context.report.lock().mark = own_mark.clone();

        let folder_mode = if self.is_read_only(manifest) { FolderMode::ReadOnly } else { FolderMode::AsGranted };
        let CallGrants { sandbox: mut grants, may_attach, folders, notices } =
            access.grants_for_call(setup, skill, folder_mode)?;
        context.report.lock().folders.extend(folders);
        for notice in notices {
            context.report.lock().deny(notice);
        }

        let inner_caller = context.caller.through_plugin(&spec.name, &access.tools);
        let leave = Leave::new(access.folders.clone(), &entry.digest, args, own_mark);
        let never_writable = access
            .folders
            .iter()
            .filter(|folder| folder.is_ours && !folder.in_workspace || self.is_read_only(manifest));
        let host = CallHost {
            tool: self.clone(),
            // Its own questions count with those of the tools that it calls.
            context: Context {
                caller: Caller { nested: inner_caller.nested.clone(), ..context.caller.clone() },
                ..context.clone()
            },
            may_attach,
            secrets: access.secrets.clone(),
            never_writable: never_writable.map(|folder| folder.path.clone()).collect(),
            leave,
            inner_caller,
        };
        // Compiling has a limit of its own, and is not the call's time.
        let compiling = context.caller.pauses.pause();
        let plugin = if spec.is_script {
            self.script()?.add_to(&mut grants, setup)?;
            self.runtime().loader.script_engine(&*context.caller.progress).await?
        } else {
            self.runtime().loader.plugin(&spec.component, || self.file()).await?
        };
        drop(compiling);
        plugin.call(&spec.export, args, &grants, Arc::new(host)).await.map_err(|error| remedies::failure(skill, error))
    }
}
