//! Starts a proposal, and edits its settings, grants and switches.

use anyhow::{Result, bail, ensure};
use toolkeep_core::names::nearest;
use toolkeep_net::SecretAddress;
use url::Url;

use super::setup::SetupProgress;
use crate::catalogue::{Skill, Version};
use crate::dependencies::{Declared, PackagePins};
use crate::lock::LockEntry;
use crate::manifest::Manifest;
use crate::package::Package;
use crate::packages::Packages;
use crate::permissions::{Access, GrantChange, GrantContext, Granted, Pins};
use crate::vetting::{Sign, signs_in};

const MAX_SETTING_BYTES: usize = 16 << 10;

/// A skill as it would be after a change.
pub struct Proposal {
    pub(super) packages: Packages,
    pub(super) name: String,
    /// What the lock file says of the skill now, and must still say when this is committed.
    pub(super) locked: Option<LockEntry>,
    /// The skill as it runs now, if it loads.
    pub(super) running: Option<RunningSkill>,
    pub(super) entry: LockEntry,
    pub(super) version: Version,
    pub(super) manifest: Manifest,
    /// The real folders that the owner is shown, and that a commit pins.
    pub(super) pins: Pins,
    /// The files to install, if they change.
    pub(super) package: Option<Package>,
    pub(super) notes: Vec<String>,
    /// The signs of a bad skill in those files.
    pub(super) signs: Vec<Sign>,
    pub(super) progress: SetupProgress,
}

pub(super) struct RunningSkill {
    pub(super) entry: LockEntry,
    pub(super) version: Version,
}

impl Proposal {
    pub(crate) fn new(
        packages: &Packages,
        name: String,
        running: Option<&Skill>,
        entry: LockEntry,
        version: Version,
    ) -> Result<Self> {
        let locked = packages.lock_file()?.skills.remove(&name);
        let running = match running {
            Some(skill) => Some(RunningSkill { entry: skill.entry()?, version: skill.version.clone() }),
            None => None,
        };
        if let Some(RunningSkill { entry, .. }) = &running {
            let is_current = entry.is_own() || Some(entry) == locked.as_ref();
            ensure!(is_current, "the skill {name} was changed meanwhile; try again");
        }
        let version = version.named_for(&name, &entry);
        let manifest = version.manifest()?;
        let packages = packages.clone();
        let pins = Pins::of(&name);
        Ok(Self {
            packages,
            name,
            locked,
            running,
            entry,
            version,
            manifest,
            pins,
            package: None,
            notes: Vec::new(),
            signs: Vec::new(),
            progress: SetupProgress::default(),
        })
    }

    /// Adds the files to install, and what the owner should know about them.
    pub(crate) fn with_files(mut self, package: Package, notes: Vec<String>) -> Result<Self> {
        self.check_secrets_keep_their_hosts()?;
        self.check_password_keeps_its_servers()?;
        self.check_token_keeps_its_socket()?;
        self.check_address_stays_secret()?;
        self.notes = notes;
        if self.version.takes_commands() {
            self.notes.extend(Declared::in_files_of(&package).notes);
        }
        self.signs = signs_in(&package);
        self.package = Some(package);
        Ok(self)
    }

    /// The skill's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Overrides a setting.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let known: Vec<&str> = self.manifest.settings.keys().map(String::as_str).collect();
        let Some(known_key) = known.iter().find(|known| known.eq_ignore_ascii_case(key.trim())) else {
            let hint = match nearest(key, known.iter().copied()) {
                Some(near) => format!("did you mean {near}?"),
                None => format!("it has: {}", known.join(", ")),
            };
            bail!("the skill {} has no setting {key}; {hint}", self.name);
        };
        ensure!(value.len() <= MAX_SETTING_BYTES, "a setting holds at most {MAX_SETTING_BYTES} bytes");
        let holds_password = Url::parse(value).is_ok_and(|url| url.password().is_some());
        ensure!(
            !holds_password || self.manifest.setup.address.is_none(),
            "the skill can read its settings, so give the address with no user name and password. The password is \
             asked for afterwards, as a secret"
        );
        self.progress.has_new_address |= self.manifest.setup.address.as_deref() == Some(*known_key);
        self.entry.settings.insert(known_key.to_string(), value.trim().to_owned());
        Ok(())
    }

    /// Adds `change` to the grants or, if it is empty, all that the manifest requests. Each folder among those is
    /// granted where its path leads now.
    pub fn grant(&mut self, change: &GrantChange) -> Result<()> {
        let requested = self.manifest.requested();
        let mut named = Granted::default();
        for grants in [&mut self.entry.grants, &mut named] {
            if change.is_empty() {
                grants.grant_requested(&requested);
            } else {
                grants.grant(change, &requested)?;
            }
        }
        let is_for_commands = !named.packages.names.is_empty() || !named.keys.names.is_empty();
        ensure!(
            !is_for_commands || self.version.takes_commands(),
            "{} has only plugins, which cannot be given a package or a key",
            self.name
        );
        let settings = self.entry.effective_settings(&self.manifest);
        named.renew_pins(&GrantContext { setup: &self.packages.setup, settings: &settings, pins: &self.pins })
    }

    /// Takes `change` from the grants or, if it is empty, everything.
    pub fn revoke(&mut self, change: &GrantChange) -> Result<()> {
        if change.is_empty() {
            self.entry.grants = Granted::nothing();
            return Ok(());
        }
        let settings = self.entry.effective_settings(&self.manifest);
        let context = GrantContext { setup: &self.packages.setup, settings: &settings, pins: &self.pins };
        self.entry.grants.revoke(change, &context)
    }

    /// Records the versions of its packages that have been installed.
    pub fn set_package_pins(&mut self, pins: PackagePins) {
        self.entry.pins = pins;
    }

    /// Switches the skill on or off. It keeps its grants, settings and store.
    pub fn set_enabled(&mut self, enabled: bool) {
        self.entry.enabled = enabled;
    }

    /// Vouches for these very files, or takes that back.
    pub fn set_trusted(&mut self, trusted: bool) {
        self.entry.trusted = trusted;
    }

    /// Records that the owner has been shown the whole source of a script, and has approved it.
    pub fn set_reviewed(&mut self) {
        self.entry.unreviewed = false;
    }

    /// Keeps only the grants that touch nothing of the owner's, for a test in a scratch home.
    pub fn confine_to_scratch(&mut self) {
        self.entry.grants.confine_to_scratch();
    }

    /// Works out what the skill could touch after the change.
    pub(super) fn access(&self) -> Result<Access> {
        self.entry.access_with(&self.packages.setup, &self.manifest, &self.pins)
    }

    /// Works out what the skill can touch now, which is nothing if it cannot run.
    pub(super) fn running_access(&self) -> Access {
        let Some(RunningSkill { entry, version }) = &self.running else { return Access::default() };
        version.manifest().and_then(|manifest| entry.access(&self.packages.setup, &manifest)).unwrap_or_default()
    }

    /// Refuses new files that would be shown the address which is kept from the installed ones.
    fn check_address_stays_secret(&self) -> Result<()> {
        let Some(address) = self.running_access().secret_address else { return Ok(()) };
        let is_that_address = |value: &str| {
            let stand_in = address.stand_in();
            SecretAddress::of(value).is_some_and(|other| other.behind(&stand_in) == address.behind(&stand_in))
        };
        match self.access()?.settings.iter().find(|(_, value)| is_that_address(value)) {
            Some((key, _)) => bail!(
                "it would be shown the secret address in the setting {key}. If that is right, first run: toolkeep \
                 skill set {} {key} ''",
                self.name
            ),
            None => Ok(()),
        }
    }

    /// Refuses new files that would log in with the installed skill's own password at other mail servers.
    fn check_password_keeps_its_servers(&self) -> Result<()> {
        let Some(locked) = &self.locked else { return Ok(()) };
        let Some(mail) = self.access()?.mail else { return Ok(()) };
        let skill = &self.name;
        let name = &mail.password;
        let Some((_, bound_to)) = self.packages.setup.secrets.get(name, Some(skill))? else { return Ok(()) };
        let keeps_servers = match self.running_access().mail {
            Some(now) => now.covers_servers_of(&mail),
            None => {
                locked.source == self.entry.source && bound_to.is_none_or(|host| host == mail.imap.origin().in_full())
            }
        };
        ensure!(
            keeps_servers,
            "it would send the installed skill's secret {name} to a new mail server. If that is right, first run: \
             toolkeep secret remove {name} --skill {skill}"
        );
        Ok(())
    }

    /// Refuses new files that would put the installed skill's own secret into another field, or another host's frames.
    fn check_token_keeps_its_socket(&self) -> Result<()> {
        let Some(login) = self.access()?.channel.login else { return Ok(()) };
        let skill = &self.name;
        let name = &login.secret;
        let is_set = self.packages.setup.secrets.get(name, Some(skill))?.is_some();
        ensure!(
            !is_set || self.running_access().channel.login.as_ref() == Some(&login) || !self.replaces(),
            "it would send the installed skill's secret {name} to a socket at {}, in the field {}. If that is right, \
             first run: toolkeep secret remove {name} --skill {skill}",
            login.host,
            login.field
        );
        Ok(())
    }

    /// Refuses new files that would send one of the installed skill's own secrets to another host.
    fn check_secrets_keep_their_hosts(&self) -> Result<()> {
        let Some(locked) = &self.locked else { return Ok(()) };
        let skill = &self.name;
        let sent_now = self.running_access().secrets;
        for secret in self.access()?.secrets {
            let name = &secret.usage.name;
            let Some((_, bound_to)) = self.packages.setup.secrets.get(name, Some(skill))? else { continue };
            let hosts_now: Vec<_> =
                sent_now.iter().filter(|now| now.usage.name == *name).map(|now| &now.host).collect();
            let keeps_host = if hosts_now.is_empty() {
                // The installed version may have dropped the secret only to hide the move.
                locked.source == self.entry.source && bound_to.is_none_or(|host| host == secret.host.in_full())
            } else {
                hosts_now.contains(&&secret.host)
            };
            ensure!(
                keeps_host,
                "it would send the installed skill's secret {name} to a new host, {}. If that is right, first run: \
                 toolkeep secret remove {name} --skill {skill}",
                secret.host
            );
        }
        Ok(())
    }
}
