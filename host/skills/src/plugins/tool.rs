//! One tool of an installed plugin.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use async_trait::async_trait;
use secrecy::ExposeSecret;
use serde_json::Value;
use toolkeep_config::files::create_private_dir;
use toolkeep_core::{Caller, Context, Effects, Mark, Provenance, Tool, function_schema, sha256};
use toolkeep_sandbox::{Grants, Limit};

use super::files::{self, FileCall};
use super::host::CallHost;
use super::leave::Leave;
use super::{Script, Storage, remedies};
use crate::Services;
use crate::access::{Access, Folder, Scope};
use crate::catalogue::{Skill, ToolSpec};
use crate::lock::Entry;
use crate::manifest::Manifest;

/// The sandbox keeps a plugin's time. The gate's deadline also covers the wait for a free slot.
const QUEUE_TIME: Duration = Duration::from_secs(120);

/// One version of a skill with its grants, shared by its tools.
pub(super) struct Installed {
    services: Arc<Services>,
    skill: Arc<Skill>,
    details: OnceLock<Result<(Entry, Manifest), String>>,
}

impl Installed {
    pub(super) fn new(services: Arc<Services>, skill: Arc<Skill>) -> Arc<Self> {
        Arc::new(Self { services, skill, details: OnceLock::new() })
    }

    fn details(&self) -> Result<&(Entry, Manifest)> {
        let parse = || Ok((self.skill.entry()?, self.skill.version.manifest()?));
        let details = self.details.get_or_init(|| parse().map_err(|error: anyhow::Error| error.to_string()));
        details
            .as_ref()
            .map_err(|why| anyhow!("the cache is damaged ({why}); delete {}", self.services.home.cache().display()))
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

    pub(super) fn services(&self) -> &Services {
        &self.installed.services
    }

    pub(super) fn is_built_in(&self) -> bool {
        self.installed.details().is_ok_and(|(entry, _)| entry.is_built_in())
    }

    pub(super) fn digest(&self) -> &str {
        &self.installed.skill.version.digest
    }

    /// The name and the bytes of its component or script.
    fn file(&self) -> Result<(String, Vec<u8>)> {
        let package = self.installed.details()?.0.package(self.skill(), self.services())?;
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
            setup: self.services(),
            caller,
            writes: !self.is_read_only(manifest),
            replaces: self.name() == "write_file",
        })
    }

    /// The sandbox's form of `access`. What cannot be given now is left out, and the owner is told.
    fn grants(&self, access: &Access, host: &CallHost) -> Result<Grants> {
        let (services, skill, mut grants) = (self.services(), self.skill(), Grants::default());
        for host in &access.hosts {
            let allow = if host.private { Grants::allow_private_host } else { Grants::allow_host };
            allow(&mut grants, &host.pattern.to_string())?;
        }
        for secret in &access.secrets {
            let (name, format) = (&secret.usage.name, secret.usage.format.as_deref().unwrap_or("{}"));
            match secret.claim(services, skill)? {
                Some(value) => {
                    grants.add_secret(&secret.host.to_string(), secret.place()?, format, value.expose_secret())?;
                }
                None => host.tell(format!(
                    "The secret {name} is not set, so requests go without it. To set it: {}",
                    secret.remedy(skill)
                )),
            }
        }
        for secret in access.sent_earlier(services, skill)? {
            grants.hide_secret(secret.expose_secret())?;
        }
        for key in &access.empty_settings {
            host.tell(format!("The setting {key} is empty. To set it: toolkeep skill set {skill} {key} VALUE"));
        }
        self.grant_folders(&access.folders, &mut grants, host)?;
        for (name, value) in access.env.iter().filter_map(|name| Some((name, std::env::var(name).ok()?))) {
            grants.set_env(name, &value);
        }
        for name in &access.tools {
            grants.allow_tool(name);
        }
        for (&limit, &value) in &access.limits {
            grants.set_limit(limit, value);
        }
        if access.store {
            grants.set_store(Arc::new(Storage { store: services.store.clone(), skill: skill.to_owned() }));
        }
        Ok(grants)
    }

    fn grant_folders(&self, folders: &[Folder], grants: &mut Grants, host: &CallHost) -> Result<()> {
        let (services, may_write) = (self.services(), !self.is_read_only(&self.installed.details()?.1));
        let mut variables = BTreeMap::new();
        for folder in folders {
            let (path, shown) = (&folder.path, folder.path.display());
            if folder.is_gone() {
                host.tell(remedies::folder_is_gone(self.skill(), folder));
                continue;
            }
            if folder.is_ours {
                create_private_dir(path)?;
            }
            let (allow, access): (fn(&mut Grants, _) -> &mut Grants, _) = match folder.writable && may_write {
                true => (Grants::allow_write, "write"),
                false => (Grants::allow_read, "read"),
            };
            allow(grants, path).pin_folder(path, &folder.real);
            host.context.report.lock().folders.push(format!("{shown} ({access})"));
            variables.extend(folder.variables(services));
        }
        for (name, path) in variables {
            grants.set_env(name, &path.to_string_lossy());
        }
        Ok(())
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
        let (granted, permissions) = (&entry.grants, &entry.grants.permissions);
        let writes = !permissions.write.is_empty() && !self.is_read_only(manifest);
        let seconds =
            granted.limits.get(Limit::TimeoutSecs.name()).copied().unwrap_or(Limit::TimeoutSecs.default_value());
        let effects = Effects {
            ordered: writes || permissions.store || !permissions.tools.is_empty(),
            outside: writes || !permissions.net.is_empty() || !granted.private.is_empty(),
            timeout: Duration::from_secs(seconds.into()) + QUEUE_TIME,
            for_guests: self.file_call(manifest, caller).is_some_and(|call| call.reads_own_file(args)),
            ..Effects::NONE
        };
        let is_any = |host: &String| {
            Scope::new(self.services(), manifest, entry)
                .host(host)
                .is_ok_and(|host| host.is_some_and(|host| host.is_any()))
        };
        Ok(match &caller.mark {
            Some(mark) if permissions.net.iter().any(is_any) => effects.asking(
                format!("Call {} with {args}", self.name()),
                format!("it may reach any host, and {}", mark.reason()),
            ),
            _ => effects,
        })
    }

    async fn call_with(&self, args: &str, context: &Context) -> Result<String> {
        let (services, skill, spec) = (self.services(), self.skill(), self.spec());
        let (entry, manifest) = self.installed.details()?;
        let scope = Scope::new(services, manifest, entry);
        let mut access =
            scope.resolve(&entry.grants).map_err(|error| anyhow!(remedies::impossible_grant(skill, &error)))?;
        let file_call = self.file_call(manifest, &context.caller);
        let prepared = file_call.map(|call| call.prepare(args, &mut access.folders)).transpose()?;
        let args = prepared.as_deref().unwrap_or(args);
        let is_untrusted =
            !entry.trusted || !access.hosts.is_empty() || access.folders.iter().any(|folder| folder.has_inbox);
        let own_mark = is_untrusted.then(|| Mark::new(format!("the plugin {}", spec.name)));
        context.report.lock().mark = own_mark.clone();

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
            may_attach: access.attachments,
            secrets: access.secrets.clone(),
            never_writable: never_writable.map(|folder| folder.path.clone()).collect(),
            leave,
            inner_caller,
        };
        let mut grants = self.grants(&access, &host)?;
        for (key, value) in scope.settings_for_plugin(&entry.grants) {
            grants.set_setting(key, &value);
        }
        // Compiling has a limit of its own, and is not the call's time.
        let compiling = context.caller.pauses.pause();
        let plugin = if spec.is_script {
            self.script()?.add_to(&mut grants, services)?;
            services.loader.engine(&*context.caller.progress).await?
        } else {
            services.loader.plugin(&spec.component, || self.file()).await?
        };
        drop(compiling);
        plugin.call(&spec.export, args, &grants, Arc::new(host)).await.map_err(|error| remedies::failure(skill, error))
    }
}
