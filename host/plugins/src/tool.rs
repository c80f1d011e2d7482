//! One tool of an installed plugin.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use serde_json::Value;
use toolkeep_core::{Labels, Origin, function_schema};
use toolkeep_gate::text::values_not_in_schema;
use toolkeep_gate::{Action, Change, Context, Data, Destination, HandOver, Principal, Provenance, Tool};
use toolkeep_packages::permissions::{Access, CallGrants, FolderMode};
use toolkeep_packages::{FILES_SKILL, Manifest, ToolSpec};
use toolkeep_sandbox::{Error, Grants, Limit, Plugin};

use crate::base_host::BaseHost;
use crate::documents::Documents;
use crate::fetch::Fetch;
use crate::files::FileCall;
use crate::host::CallHost;
use crate::installed::{Details, Installed};
use crate::mail::Account;
use crate::reads::Reads;
use crate::remedies;
use crate::script::Script;
use crate::steps::Steps;

/// The sandbox keeps a plugin's time. The gate's deadline also covers the wait for a free slot.
const QUEUE_TIME: Duration = Duration::from_secs(120);

pub(crate) struct PluginTool {
    installed: Arc<Installed>,
    /// The tool's place among those of its skill, which are followed by those of its set-up.
    index: usize,
    script: OnceLock<Script>,
}

impl PluginTool {
    pub(crate) fn new(installed: Arc<Installed>, index: usize) -> Self {
        Self { installed, index, script: OnceLock::new() }
    }

    pub(crate) fn is_built_in(&self) -> bool {
        self.installed.details().is_ok_and(|details| details.entry.is_built_in())
    }

    fn spec(&self) -> &ToolSpec {
        let version = &self.installed.skill.version;
        version.tools.get(self.index).unwrap_or_else(|| &version.setup_tools[self.index - version.tools.len()])
    }

    fn skill(&self) -> &str {
        &self.installed.skill.name
    }

    /// The name and the bytes of the tool's component or script.
    fn file(&self) -> Result<(String, Vec<u8>)> {
        self.installed.file(&self.spec().component)
    }

    fn script(&self) -> Result<&Script> {
        if let Some(script) = self.script.get() {
            return Ok(script);
        }
        let (name, bytes) = self.file()?;
        let script = Script::new(&name, &bytes)?;
        Ok(self.script.get_or_init(|| script))
    }

    fn is_read_only(&self, manifest: &Manifest) -> bool {
        manifest.is_read_only(&self.spec().export)
    }

    /// `None` unless this is one of the built-in file tools.
    fn file_call<'a>(&'a self, manifest: &Manifest, principal: &'a Principal) -> Option<FileCall<'a>> {
        if self.skill() != FILES_SKILL || !self.is_built_in() {
            return None;
        }
        Some(FileCall {
            setup: self.installed.setup(),
            principal,
            writes: !self.is_read_only(manifest),
            replaces: self.name() == "write_file",
        })
    }

    /// Calls the tool in `plugin`. The inner result is the plugin's own.
    async fn run(
        &self,
        plugin: &Plugin,
        args: &str,
        mut grants: Grants,
        host: CallHost,
        context: &Context,
    ) -> Result<Result<String, Error>> {
        let export = &self.spec().export;
        let effect = host.steps.effect.as_ref();
        let mut parsed =
            if effect.is_some_and(|own| own.url.is_some()) { serde_json::from_str(args)? } else { Value::Null };
        let Some(fetch) = Fetch::of(&self.installed, export, &parsed)? else {
            return Ok(plugin.call(export, args, &grants, Arc::new(host)).await);
        };
        let link = fetch.begin(&mut parsed, &mut grants, context).await?;
        let result = plugin.call(export, &parsed.to_string(), &grants, Arc::new(host)).await;
        if let Ok(text) = &result {
            fetch.finish(&link, text, context)?;
        }
        Ok(result)
    }

    /// Makes toolkeep's side of a call with `access`, and labels the call's result.
    fn host(
        &self,
        access: &Access,
        may_attach: bool,
        args: &str,
        reads: Arc<Reads>,
        context: &Context,
    ) -> Result<CallHost> {
        let Details { entry, manifest } = self.installed.details()?;

        // Even a trusted plugin passes on what a host wrote.
        let is_untrusted = !self.installed.is_trusted() || !access.hosts.is_empty() || access.mail.is_some();
        let mut own_labels = if is_untrusted { Origin::Plugin(self.name().into()).into() } else { Labels::default() };
        context.pass_on_labels(&own_labels);
        // No command may run under an earlier approval in a folder that a guest user has changed.
        if !context.principal().is_owner() {
            own_labels.add(Origin::OtherChats);
        }

        let version = &self.installed.skill.version;
        let granted_tools: Vec<String> = access.tools.iter().map(|name| version.tool_meant_by(name).into()).collect();
        let inner_caller = context.caller.for_plugin(self.name(), &granted_tools);
        let mut context = context.clone();
        context.caller.share_question_limit(&inner_caller);

        let is_read_only = self.is_read_only(manifest);
        let never_writable =
            access.folders.iter().filter(|folder| is_read_only || (folder.is_ours && !folder.in_workspace));
        let mut base = BaseHost::new(&self.installed, self.name(), access);
        base.report = context.report.clone();
        base.never_writable = never_writable.map(|folder| folder.path.clone()).collect();
        Ok(CallHost {
            base,
            context,
            inner_caller,
            may_attach,
            reads,
            documents: None,
            steps: Steps {
                tool: self.name().into(),
                folders: access.folders.clone(),
                workspace: self.installed.setup().home.workspace(),
                version: entry.digest.clone(),
                args: args.into(),
                effect: manifest.effect_of(&self.spec().export),
                is_trusted: self.installed.is_trusted(),
                own_labels,
                answers: Default::default(),
            },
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

    /// With hundreds of plugins, parsing each schema only to print it again would slow every start.
    fn schema_text(&self) -> String {
        let name = Value::from(self.name());
        let description = Value::from(self.description());
        let parameters = &self.spec().parameters;
        format!(
            r#"{{"type":"function","function":{{"name":{name},"description":{description},"parameters":{parameters}}}}}"#
        )
    }

    fn provenance(&self) -> Option<Provenance<'_>> {
        Some(Provenance::Skill(self.skill()))
    }

    fn untrusted_author(&self) -> Option<Origin> {
        (!self.installed.is_trusted()).then(|| Origin::Skill(self.skill().into()))
    }

    /// The action follows from the grants. What a manifest says of a tool is believed only of a trusted skill.
    fn describe(&self, args: &Value, principal: &Principal) -> Result<Action> {
        let Details { entry, manifest } = self.installed.details()?;
        let granted = &entry.grants;

        let reads_own_file = self.file_call(manifest, principal).is_some_and(|call| call.reads_own_file(args));
        let timeout = Duration::from_secs(granted.limits.value(Limit::TimeoutSecs).into()) + QUEUE_TIME;
        let mut action = Action::reading(if reads_own_file || granted.is_empty() { Data::Open } else { Data::Owners })
            .of_skill(self.skill())
            .within(timeout);

        let may_change = !granted.folders.write.is_empty() || manifest.effect_of(&self.spec().export).is_some();
        if may_change && !self.is_read_only(manifest) {
            action = action.changing(Change::Routine).external();
        } else if granted.store.enabled || !granted.tools.names.is_empty() {
            action = action.changing(Change::Routine);
        }

        if granted.hosts.is_empty() && granted.mail.is_empty() {
            return Ok(action);
        }
        if let Some(fetch) = Fetch::of(&self.installed, &self.spec().export, args)? {
            let link = fetch.link(principal)?;
            return Ok(action.shown_as(link.summary()).sending_to(Destination::Url(link)));
        }
        let may_reach_any_host = entry.may_reach_any_host(manifest);
        if may_reach_any_host {
            action = action.sending_to(Destination::AnyHost);
        } else if self.installed.is_trusted() {
            return Ok(action.sending_to(Destination::Chosen));
        }
        let hand_over = HandOver {
            version: entry.digest.clone(),
            values: values_not_in_schema(args, &self.schema()),
            own_tools: self.installed.skill.version.tools.iter().map(|tool| tool.name.clone()).collect(),
        };
        Ok(action.sending_to(Destination::Plugin(hand_over)))
    }

    async fn call(&self, args: &str, context: &Context) -> Result<String> {
        let setup = self.installed.setup();
        let skill = self.skill();
        let spec = self.spec();
        let Details { entry, manifest } = self.installed.details()?;

        let mut access = self.installed.access()?;
        let file_call = self.file_call(manifest, context.principal());
        let args = match &file_call {
            Some(file_call) => &file_call.prepare(args, &mut access.folders)?,
            None => args,
        };

        let folder_mode = if self.is_read_only(manifest) { FolderMode::ReadOnly } else { FolderMode::AsGranted };
        let reads = Arc::new(Reads::new(context, setup.inbox()));
        let CallGrants { sandbox: mut grants, may_attach, mail_passwords, folders, notices } =
            access.grants_for_call(setup, skill, folder_mode, reads.clone())?;
        if !folders.is_empty() {
            self.installed.close_saved_files(args, &mut grants);
        }
        context.report.lock().folders.extend(folders);
        for notice in notices {
            context.report.lock().deny(notice);
        }
        let mut host = self.host(&access, may_attach, args, reads.clone(), context)?;
        host.base.mail = Account::new(&access, mail_passwords);
        let sent_mail = host.base.mail.as_ref().map(|account| account.sent.clone()).unwrap_or_default();
        if file_call.is_some() {
            let documents = host.documents.insert(Documents::new(self.installed.runtime.clone(), context));
            documents.lend_to(&mut grants, entry.grants.limits.value(Limit::MemoryMb));
        }

        // Compiling has a limit of its own, and is not the call's time.
        let compiling = context.caller.pauses.pause();
        let loader = &self.installed.runtime.loader;
        let plugin = if spec.is_script {
            self.script()?.add_to(&mut grants, setup)?;
            loader.script_engine(&*context.caller.progress).await?
        } else {
            loader.plugin(&spec.component, || self.file()).await?
        };
        drop(compiling);

        let result = self.run(&plugin, args, grants, host, context).await?;
        reads.pass_on_labels(&[args, result.as_deref().unwrap_or_default()])?;
        sent_mail.settle(result.map_err(|error| remedies::failure(skill, error)))
    }
}
