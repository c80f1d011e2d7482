//! Follows a skill's command while it runs: which hosts it reached or was refused, and what the model can do if it fails.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::Result;
use tokio::time::timeout;
use toolkeep_core::{FollowUp, RefusedHost};
use toolkeep_exec::Running;
use toolkeep_exec::confine::Confinement;
use toolkeep_exec::registries::Registry;
use toolkeep_gate::{Context, SkillUse};
use toolkeep_net::{Error, HostPattern, Net, Proxy, ProxyGrants};
use toolkeep_packages::permissions::Access;
use toolkeep_packages::remedies::grant_command;
use toolkeep_packages::{Packages, Skill};
use toolkeep_setup::Setup;
use toolkeep_skills::HOW_TO_GET_PACKAGES;

/// How Python and Node say that a package is missing.
const MISSING_PACKAGE: [&str; 4] = ["No module named", "Cannot find module", "Cannot find package", "pip install"];
/// How programs say that a file or a folder is closed to them.
const CLOSED_FILE: [&str; 3] = ["Permission denied", "Read-only file system", "EACCES"];
const CHECK_GRANTS_EVERY: Duration = Duration::from_secs(1);

/// One command of a skill.
#[derive(Clone)]
pub(in crate::terminal) struct SkillRun {
    skill: String,
    digest: String,
    proxy: Arc<Proxy>,
    /// What the skill held when the command started.
    access: Arc<Access>,
    was_revoked: Arc<AtomicBool>,
}

impl SkillRun {
    /// A skill with no host gets a proxy too, so that the owner learns which host it wants.
    pub(super) fn new(setup: &Setup, skill: &Skill, access: &Access) -> Self {
        let grants = ProxyGrants {
            hosts: access.hosts.iter().map(|host| host.pattern.clone()).collect(),
            private: access.hosts.iter().filter(|host| host.private).map(|host| host.pattern.clone()).collect(),
        };
        let net = Arc::new(Net::new(setup.config.trusted_certs(&setup.home)));
        Self {
            skill: skill.name.clone(),
            digest: skill.version.digest.clone(),
            proxy: Proxy::new(net, grants),
            access: access.clone().into(),
            was_revoked: Arc::default(),
        }
    }

    /// Ends the command, which has gone on in the background, once its skill loses a grant, or is disabled or removed.
    pub(in crate::terminal) fn end_when_revoked(&self, running: &Running, packages: &Packages) {
        let run = self.clone();
        let packages = packages.clone();
        let job = running.job();
        let mut done = Box::pin(running.until_done());
        tokio::spawn(async move {
            while timeout(CHECK_GRANTS_EVERY, &mut done).await.is_err() {
                // A lock file that cannot be read for the moment revokes nothing.
                if run.is_revoked(&packages).await.unwrap_or(false) {
                    run.was_revoked.store(true, Relaxed);
                    return job.end().await;
                }
            }
        });
    }

    async fn is_revoked(&self, packages: &Packages) -> Result<bool> {
        let catalogue = packages.catalogue().await?;
        let Some(skill) = catalogue.find(&self.skill).ok().filter(|skill| skill.enabled) else { return Ok(true) };
        let held_now = skill.entry()?.access(packages.setup(), &skill.version.manifest()?)?;
        Ok(self.access.exceeds(&held_now))
    }

    pub(super) fn proxy(&self) -> Arc<Proxy> {
        self.proxy.clone()
    }

    /// Puts what the command has done since the last report, in which it printed `output`, into the call's.
    pub(in crate::terminal) fn report(&self, output: &str, context: &Context) {
        context.caller.note_result(&SkillUse::results_name(&self.skill), output);
        if self.was_revoked.load(Relaxed) {
            let skill = &self.skill;
            context
                .report
                .lock()
                .deny(format!("The command was ended, since {skill} lost a grant or was switched off."));
        }
        let traffic = self.proxy.take_traffic();
        context.report.lock().hosts.extend(traffic.reached.iter().map(HostPattern::in_full));
        for failure in traffic.failures {
            match failure {
                Error::Refused(host) => self.tell_of_refusal(&host, false, context),
                Error::Private(host) => self.tell_of_refusal(&host, true, context),
                // The command has heard of it from the proxy.
                Error::Failed(_) => {}
            }
        }
    }

    fn tell_of_refusal(&self, host: &HostPattern, is_private: bool, context: &Context) {
        let skill = &self.skill;
        let origin = host.in_full();
        let attempt = format!("Denied: a command of {skill} tried to reach {origin}");
        let mut report = context.report.lock();
        if [Registry::PyPi, Registry::Npm].iter().any(|registry| registry.hosts().contains(host)) {
            let command = format!("toolkeep skill grant {skill} --package pypi:NAME (or npm:NAME)");
            return report.deny(format!("{attempt}, a registry of packages. To give it a package: {command}"));
        }

        let (why, flag) = if is_private { ("is a private address", "private") } else { ("is not granted", "net") };
        let denial = format!("{attempt}, which {why}. To allow it: {}", grant_command(skill, flag, &origin));
        // A script chooses the host, and one with a `*` would grant many.
        if !origin.contains(['*', '{']) {
            let digest = self.digest.clone();
            let refused = RefusedHost { skill: skill.clone(), origin, is_private, digest, denial: denial.clone() };
            report.follow_up(FollowUp::Grant(refused));
        }
        report.deny(denial);
    }

    /// What the model can do about a confined command that failed with `output`, where that shows the cause.
    pub(in crate::terminal) fn advice(&self, output: &str) -> Option<String> {
        let shows = |signs: &[&str]| signs.iter().any(|sign| output.contains(sign));
        if let Some(why) = Confinement::explain_network_error(output) {
            Some(why.into())
        } else if shows(&MISSING_PACKAGE) {
            Some(format!("The skill {} may lack a package. {HOW_TO_GET_PACKAGES}", self.skill))
        } else if shows(&CLOSED_FILE) {
            let workspace =
                "It ran confined: it writes only the workspace, and also reads the inbox and its own folder";
            Some(format!("{workspace}. For more: toolkeep skill grant {} --read FOLDER (or --write)", self.skill))
        } else {
            None
        }
    }
}
