//! What toolkeep does for a plugin without asking the gate: tokens, logins, and refusals in words. A callback has only
//! this, and a tool's call has it beneath its [`CallHost`](crate::host::CallHost).

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use toolkeep_core::text::one_line;
use toolkeep_core::{FollowUp, ImapPart, RefusedHost, Report};
use toolkeep_gate::audit::CallbackRun;
use toolkeep_packages::permissions::{Access, SecretGrant};
use toolkeep_sandbox::{Denial, Host, HostError};

use crate::installed::Installed;
use crate::mail::Account;
use crate::remedies;
use crate::sign_ins::SignIns;

pub(crate) struct BaseHost {
    pub(crate) installed: Arc<Installed>,
    /// The name of the tool, event source or channel that is running.
    pub(crate) name: String,
    pub(crate) report: Arc<Mutex<Report>>,
    pub(crate) mail: Option<Account>,
    /// The folders that it may only read, and that no grant would let it write.
    pub(crate) never_writable: Vec<PathBuf>,
    /// Whether it runs a channel, which alone may send requests that change something with nobody asked.
    pub(crate) is_channel: bool,
    secrets: Vec<SecretGrant>,
    sign_ins: SignIns,
}

impl BaseHost {
    /// Makes a host that only reads, and that has no mail account.
    pub(crate) fn new(installed: &Arc<Installed>, name: &str, access: &Access) -> Self {
        Self {
            installed: installed.clone(),
            name: name.into(),
            report: Arc::default(),
            mail: None,
            never_writable: access.folders.iter().map(|folder| folder.path.clone()).collect(),
            is_channel: false,
            secrets: access.secrets.clone(),
            sign_ins: SignIns::new(installed.setup(), &installed.skill.name, access),
        }
    }

    pub(crate) fn skill(&self) -> &str {
        &self.installed.skill.name
    }

    /// Tells the audit log of the callback that has run with this host, unless that was one of a skill's tests.
    pub(crate) fn record_callback(&self, has_worked: bool) {
        let runtime = &self.installed.runtime;
        if runtime.canned.is_some() {
            return;
        }
        let origin = if self.is_channel { "channel" } else { "event source" };
        let run =
            CallbackRun { skill: self.skill(), name: &self.name, origin, has_worked, report: &self.report.lock() };
        runtime.callback_log.note(&runtime.setup, &run);
    }

    /// Tells the model and the owner what the plugin was refused.
    pub(crate) fn tell(&self, denial: String) {
        self.report.lock().deny(denial);
    }

    /// Tells the model and the owner of `denial`, and makes it the plugin's error.
    pub(crate) fn refuse(&self, denial: String) -> HostError {
        self.tell(denial.clone());
        HostError::Denied(denial)
    }

    /// The words for what an event source may not do. `attempt` completes "It tried to …".
    pub(crate) fn only_reads(&self, attempt: &str) -> String {
        format!("Denied: {} tried to {attempt}, but an event source only reads.", self.name)
    }

    /// Adds what the plugin was refused to `problem`, since that holds the remedy.
    pub(crate) fn explain(&self, problem: &str) -> String {
        let denials = &self.report.lock().denials;
        if denials.is_empty() {
            problem.into()
        } else {
            format!("{}. {}", problem.trim_end_matches('.'), denials.join("\n"))
        }
    }

    /// Tells the model and the owner of `denial`, and of the grant that would lift it.
    pub(crate) fn tell_with_remedy(&self, denial: Denial) {
        if let Denial::Secret(origin, status) = &denial {
            return self.tell_of_refused_secrets(origin, *status);
        }
        if let Denial::Write(folder) = &denial
            && self.never_writable.contains(folder)
        {
            let tool = &self.name;
            return self.tell(format!(
                "Denied: {tool} tried to write in {}, which it may only read. No grant allows that in the inbox, or to \
                 an event source or one of a manifest's read_only_tools.",
                folder.display()
            ));
        }
        let words = remedies::denial(self.skill(), &self.name, &denial);
        // A plugin chooses the host, and one with a `*` would grant many.
        if let Denial::Host(origin) | Denial::PrivateAddress(origin) = &denial
            && !origin.contains(['*', '{'])
        {
            let is_private = matches!(denial, Denial::PrivateAddress(_));
            let refused = RefusedHost {
                skill: self.skill().into(),
                origin: origin.clone(),
                is_private,
                digest: self.installed.skill.version.digest.clone(),
                denial: words.clone(),
            };
            self.report.lock().follow_up(FollowUp::Grant(refused));
        }
        self.tell(words);
    }

    fn tell_of_refused_secrets(&self, origin: &str, status: u16) {
        if let Some(refusal) = self.sign_ins.refusal(origin, status) {
            self.tell(refusal);
        }
        for secret in self.secrets.iter().filter(|secret| secret.host.in_full() == origin) {
            let command = if self.is_channel {
                format!("toolkeep init {}", self.skill())
            } else {
                secret.replacement(self.installed.setup(), self.skill())
            };
            self.tell(remedies::refused_secret(secret, status, &command));
        }
    }
}

impl Host for BaseHost {
    fn permit_request<'a>(&'a self, method: &'a str, _url: &'a str, _body: &'a [u8]) -> BoxFuture<'a, bool> {
        if !self.is_channel {
            self.tell(self.only_reads(&format!("send a {} request", one_line(method, 20))));
        }
        Box::pin(async { self.is_channel })
    }

    fn token<'a>(
        &'a self,
        origin: &'a str,
        refused: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Option<String>, HostError>> {
        Box::pin(async move {
            self.sign_ins.token(origin, refused).await.map_err(|error| {
                error.add_to(&mut self.report.lock());
                HostError::Denied(format!("toolkeep has no token for {origin}"))
            })
        })
    }

    fn hidden_tokens(&self) -> Vec<String> {
        self.sign_ins.hidden()
    }

    fn imap(&self, command: Vec<ImapPart>, max_bytes: u64) -> BoxFuture<'_, Result<Vec<Vec<ImapPart>>, HostError>> {
        Box::pin(self.read_imap(command, max_bytes))
    }

    fn send_mail<'a>(&'a self, _recipients: &'a [String], _message: &'a [u8]) -> BoxFuture<'a, Result<(), HostError>> {
        Box::pin(async {
            self.account()?;
            Err(self.refuse(self.only_reads("send a message")))
        })
    }

    fn answer(&self, method: &str, url: &str, body: &[u8]) -> Option<(u16, Vec<(String, String)>, Vec<u8>)> {
        Some(self.installed.runtime.canned.as_ref()?.answer(method, url, body))
    }

    fn reached(&self, origin: &str) {
        self.report.lock().hosts.insert(origin.to_owned());
    }

    fn denied(&self, denial: Denial) {
        match denial {
            Denial::Tool(tool) => {
                let tool = one_line(&tool, 64);
                self.tell(format!("Denied: {} tried to call {tool}, but only a tool can call another.", self.name));
            }
            denial => self.tell_with_remedy(denial),
        }
    }

    fn printed(&self, text: &str) {
        if let Ok(redactor) = self.installed.setup().secrets.redactor() {
            tracing::debug!("{} printed: {}", self.name, redactor.redact(text.trim_end()));
        }
    }
}
