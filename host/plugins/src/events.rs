//! Finds the installed event sources, and runs their callbacks. Those only read, so nobody is asked about them.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Serialize;
use toolkeep_core::text::{one_line, shorten};
use toolkeep_packages::permissions::{CallGrants, FolderMode};
use toolkeep_packages::remedies::grant_command;
use toolkeep_packages::{EventSpec, MAX_EVENT_FIELDS, PluginFile, Skill};
use toolkeep_protocol::events::{Batch, Poll, Webhook};

use crate::base_host::BaseHost;
use crate::callback_store::CallbackLabels;
use crate::fetch::allow_addresses_in;
use crate::installed::{Details, Installed};
use crate::mail::Account;
use crate::plugins::Plugins;
use crate::remedies;
use crate::script::Script;

const MAX_EVENTS: usize = 1000;
const MAX_KEY_BYTES: usize = 512;
const MAX_TEXT_CHARS: usize = 16_000;
const MAX_FIELD_CHARS: usize = 1000;
const MAX_CURSOR_BYTES: usize = 64 << 10;
const MAX_ERROR_CHARS: usize = 600;

/// One source of an installed skill.
#[derive(Clone)]
pub struct EventSource {
    installed: Arc<Installed>,
    name: String,
    spec: EventSpec,
    file: PluginFile,
}

impl Plugins {
    /// Lists the sources that may run: those that the enabled skills are granted. This loads no plugin.
    pub async fn event_sources(&self) -> Result<Vec<EventSource>> {
        let mut sources = Vec::new();
        for skill in self.packages.catalogue().await?.skills.iter().filter(|skill| skill.enabled) {
            sources.extend(self.sources_of(skill)?);
        }
        Ok(sources)
    }

    /// Finds the source that `on` names, as `SKILL.SOURCE` or, for a skill with one source, as `SKILL`.
    pub async fn event_source(&self, on: &str) -> Result<EventSource> {
        let on = on.trim();
        let all = self.event_sources().await?;
        if let Some(source) = all.iter().find(|source| source.id().eq_ignore_ascii_case(on)) {
            return Ok(source.clone());
        }
        let of_skill: Vec<&EventSource> = all.iter().filter(|source| source.skill().eq_ignore_ascii_case(on)).collect();
        match of_skill[..] {
            [only] => Ok(only.clone()),
            [] => Err(anyhow!(self.why_no_source(on, &all).await?)),
            _ => bail!("{on} has several events; name one of {}", listed(of_skill)),
        }
    }

    fn sources_of(&self, skill: &Arc<Skill>) -> Result<Vec<EventSource>> {
        let exported = &skill.version.callbacks.events;
        if exported.is_empty() {
            return Ok(Vec::new());
        }
        let installed = Installed::new(self.runtime.clone(), skill.clone());
        let Details { entry, manifest } = installed.details()?;
        let source = |name: &String| {
            let spec = manifest.events.get(name)?.clone();
            Some(EventSource {
                installed: installed.clone(),
                name: name.clone(),
                spec,
                file: exported.get(name)?.clone(),
            })
        };
        Ok(entry.grants.events.sources.iter().filter_map(source).collect())
    }

    async fn why_no_source(&self, on: &str, all: &[EventSource]) -> Result<String> {
        let catalogue = self.packages.catalogue().await?;
        let on = on.to_lowercase();
        let (name, own_name) = on.rsplit_once('.').unwrap_or((&on, ""));
        let is_bundled = toolkeep_bundled::find(name).is_some_and(|bundled| !bundled.built_in);
        let Some(skill) = catalogue.skills.iter().find(|skill| skill.name == name) else {
            return Ok(if is_bundled {
                format!("the skill {name} is not installed. To install it: toolkeep skill install {name}")
            } else {
                format!("there is no event {}; the installed skills have {}", one_line(&on, 80), listed(all))
            });
        };
        let exported = &skill.version.callbacks.events;
        Ok(if exported.is_empty() {
            format!("the skill {name} has no events. A later version may: toolkeep skill update {name}")
        } else if !own_name.is_empty() && !exported.keys().any(|known| known.eq_ignore_ascii_case(own_name)) {
            let known: Vec<String> = exported.keys().map(|known| format!("{name}.{known}")).collect();
            format!("there is no event {}; the skill has {}", one_line(&on, 80), known.join(", "))
        } else if !skill.enabled {
            format!("the skill {name} is disabled. To switch it on: toolkeep skill enable {name}")
        } else {
            format!("the events of {name} are not granted. To allow them: {}", grant_command(name, "events", ""))
        })
    }
}

fn listed<'a>(sources: impl IntoIterator<Item = &'a EventSource>) -> String {
    let ids: Vec<String> = sources.into_iter().map(EventSource::id).collect();
    if ids.is_empty() { "none".into() } else { ids.join(", ") }
}

#[derive(Clone, Copy)]
enum Callback {
    Poll,
    Webhook,
}

impl EventSource {
    /// Its full name, `SKILL.SOURCE`.
    pub fn id(&self) -> String {
        format!("{}.{}", self.skill(), self.name)
    }

    /// The name of its skill.
    pub fn skill(&self) -> &str {
        &self.installed.skill.name
    }

    /// Whether the owner vouches for its skill.
    pub fn is_trusted(&self) -> bool {
        self.installed.is_trusted()
    }

    /// What its manifest says of it.
    pub fn spec(&self) -> &EventSpec {
        &self.spec
    }

    /// Returns each of its options, with the value in `given` or else its default.
    pub fn options(&self, given: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>> {
        self.spec.options_with(&self.id(), given)
    }

    /// Asks it what has happened.
    pub async fn poll(&self, poll: Poll) -> Result<Batch> {
        ensure!(!self.spec.webhook, "{} takes webhooks, and is not polled", self.id());
        let poll = Poll { options: self.options(&poll.options)?, ..poll };
        self.run(Callback::Poll, &poll, &poll.options).await
    }

    /// Hands it a request that has been verified.
    pub async fn webhook(&self, webhook: Webhook) -> Result<Batch> {
        ensure!(self.spec.webhook, "{} is polled, and takes no webhooks", self.id());
        let webhook = Webhook { options: self.options(&webhook.options)?, ..webhook };
        self.run(Callback::Webhook, &webhook, &webhook.options).await
    }

    async fn run(
        &self,
        callback: Callback,
        request: &(impl Serialize + Sync),
        options: &BTreeMap<String, String>,
    ) -> Result<Batch> {
        let setup = self.installed.setup();
        let skill = self.skill();
        let request = serde_json::to_string(request)?;
        let mut access = self.installed.access()?;
        access.tools.clear();
        let CallGrants { sandbox: mut grants, mail_passwords, notices, .. } =
            access.grants_for_call(setup, skill, FolderMode::ReadOnly, CallbackLabels::of(skill))?;
        self.installed.close_saved_files("", &mut grants);
        allow_addresses_in(options, &self.installed, &mut grants).await?;
        let mut host = BaseHost::new(&self.installed, &self.id(), &access);
        host.mail = Account::new(&access, mail_passwords);
        for notice in notices {
            host.tell(notice);
        }
        let host = Arc::new(host);

        let loader = &self.installed.runtime.loader;
        let read = || self.installed.file(&self.file.digest);
        let answer = if self.file.is_script {
            let (file, bytes) = read()?;
            Script::new(&file, &bytes)?.add_to(&mut grants, setup)?;
            let function = match callback {
                Callback::Poll => format!("#poll {}", self.name),
                Callback::Webhook => format!("#webhook {}", self.name),
            };
            loader.script_engine(&|_| ()).await?.call(&function, &request, &grants, host.clone()).await
        } else {
            let plugin = loader.plugin(&self.file.digest, read).await?;
            match callback {
                Callback::Poll => plugin.poll(&self.name, request, &grants, host.clone()).await,
                Callback::Webhook => plugin.webhook(&self.name, request, &grants, host.clone()).await,
            }
        };
        host.record_callback(answer.is_ok());
        let json = answer.map_err(|error| {
            anyhow!(host.explain(&one_line(&remedies::failure(skill, error).to_string(), MAX_ERROR_CHARS)))
        })?;
        self.checked(&json).with_context(|| format!("{} gave a batch that cannot be used", self.id()))
    }

    /// A text that is too long is cut. Anything else past a limit is an error, since mending it could lose an event.
    fn checked(&self, json: &str) -> Result<Batch> {
        let mut batch: Batch =
            serde_json::from_str(json).map_err(|error| anyhow!(one_line(&error.to_string(), MAX_ERROR_CHARS)))?;
        ensure!(batch.events.len() <= MAX_EVENTS, "it has more than {MAX_EVENTS} events");
        let cursor_bytes = batch.cursor.as_ref().map_or(0, String::len);
        ensure!(cursor_bytes <= MAX_CURSOR_BYTES, "its cursor is larger than {} KiB", MAX_CURSOR_BYTES >> 10);
        for event in &mut batch.events {
            ensure!(
                (1..=MAX_KEY_BYTES).contains(&event.key.len()),
                "an event needs a key of 1 to {MAX_KEY_BYTES} bytes"
            );
            ensure!(event.fields.len() <= MAX_EVENT_FIELDS, "an event has more than {MAX_EVENT_FIELDS} fields");
            event.text = shorten(&event.text, MAX_TEXT_CHARS).into();
            for value in event.fields.values_mut() {
                *value = shorten(value, MAX_FIELD_CHARS).into();
            }
            // Another plugin could pass its own words off as a friend's.
            if !self.is_trusted() {
                event.sender = None;
            }
        }
        Ok(batch)
    }
}
