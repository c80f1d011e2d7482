//! Which value a skill gets for a secret that it names. Its own comes first. A shared one stays
//! bound to the host of its first grant, so that naming it is not enough to have it sent elsewhere.

use anyhow::{Result, bail, ensure};
use secrecy::SecretString;
use toolkeep_net::HostPattern;
use toolkeep_sandbox::SecretPlace;

use super::{Access, Scope, fill};
use crate::Setup;
use crate::lock::LockFile;
use crate::manifest::SecretUse;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SecretGrant {
    pub(crate) host: HostPattern,
    /// With the settings in `basic_user` filled in.
    pub(crate) usage: SecretUse,
}

pub(super) fn place(secret: &SecretUse) -> Result<SecretPlace<'_>> {
    match (&secret.header, &secret.query, &secret.basic_user) {
        (Some(name), None, None) => Ok(SecretPlace::Header(name)),
        (None, Some(name), None) => Ok(SecretPlace::Query(name)),
        (header, None, Some(user)) if header.as_ref().is_none_or(|name| name.eq_ignore_ascii_case("authorization")) => {
            Ok(SecretPlace::Basic(user))
        }
        _ => bail!("give exactly one of `header`, `query` and `basic_user`"),
    }
}

impl Access {
    /// The secrets that `skill` does not send, but that one of its hosts has had and might give back.
    pub(crate) fn sent_earlier(&self, setup: &Setup, skill: &str) -> Result<Vec<SecretString>> {
        if self.hosts.is_empty() {
            return Ok(Vec::new());
        }
        let is_reached = |host: HostPattern| self.hosts.iter().any(|own| own.pattern.covers(&host));
        let mut stored = setup.secrets.list()?;
        stored.retain(|secret| secret.host.iter().flat_map(|host| host.parse()).any(is_reached));
        let is_sent = |name: &str| self.secrets.iter().any(|secret| secret.usage.name == name);
        stored.retain(|secret| secret.skill.as_deref() != Some(skill) || !is_sent(&secret.name));
        let values = stored.iter().map(|secret| setup.secrets.get(&secret.name, secret.skill.as_deref()));
        values.filter_map(Result::transpose).map(|found| Ok(found?.0)).collect()
    }
}

impl SecretGrant {
    /// `None` while a setting that it names is empty.
    pub(super) fn resolve(scope: &Scope<'_>, secret: &SecretUse) -> Result<Option<Self>> {
        let user = secret.basic_user.as_ref().map(|user| fill(user, &scope.settings)).transpose()?;
        let Some(host) = scope.host(&secret.host)?.filter(|_| user != Some(None)) else { return Ok(None) };
        ensure!(host.is_exact(), "the secret {} must go to one host, not to the wildcard {host}", secret.name);
        Ok(Some(Self { host, usage: SecretUse { basic_user: user.flatten(), ..secret.clone() } }))
    }

    pub(crate) fn place(&self) -> Result<SecretPlace<'_>> {
        place(&self.usage)
    }

    /// The command that gives `skill` a value of its own.
    pub(crate) fn remedy(&self, skill: &str) -> String {
        format!("toolkeep secret set {} --skill {skill}", self.usage.name)
    }

    /// The command that replaces the value which `skill` gets now, be that its own or a shared one.
    pub(crate) fn replacement(&self, setup: &Setup, skill: &str) -> String {
        match setup.secrets.get(&self.usage.name, Some(skill)) {
            Ok(None) => format!("toolkeep secret set {}", self.usage.name),
            _ => self.remedy(skill),
        }
    }

    /// The value that `skill` would get, if one is set. It fails if that is not for it to use.
    pub(crate) fn value(&self, setup: &Setup, skill: &str) -> Result<Option<SecretString>> {
        let name = &self.usage.name;
        if let Some((own, _)) = setup.secrets.get(name, Some(skill))? {
            return Ok(Some(own));
        }
        let refusal = |why: String| {
            format!(
                "the secret {name} cannot be sent to {}: {why}. To give this skill its own, run: {}",
                self.host,
                self.remedy(skill)
            )
        };
        ensure!(!setup.uses.secrets.contains(name), refusal("the config uses it".into()));
        let Some((shared, bound)) = setup.secrets.get(name, None)? else { return Ok(None) };
        match bound {
            Some(host) => ensure!(host == self.host.in_full(), refusal(format!("it is bound to {host}"))),
            None => {
                if let Some(rival) = self.rival(setup, skill)? {
                    bail!(refusal(format!("the skill {rival} names it for another host")));
                }
            }
        }
        Ok(Some(shared))
    }

    /// As [`value`](Self::value), and notes this host with a secret that has gone to none yet. That binds a shared one.
    pub(crate) fn claim(&self, setup: &Setup, skill: &str) -> Result<Option<SecretString>> {
        let (name, value) = (&self.usage.name, self.value(setup, skill)?);
        let owner = setup.secrets.get(name, Some(skill))?.map(|_| skill);
        if !matches!(setup.secrets.get(name, owner)?, Some((_, None))) {
            return Ok(value);
        }
        setup.secrets.bind(name, owner, &self.host.in_full())?;
        // Another process may have bound it first.
        self.value(setup, skill)
    }

    /// Another skill that was granted this shared secret, for another host, before it was set.
    fn rival(&self, setup: &Setup, skill: &str) -> Result<Option<String>> {
        let name = &self.usage.name;
        for (other, entry) in LockFile::read_with_built_ins(&setup.home)?.skills {
            let mut uses = entry.grants.permissions.secrets.iter().filter(|secret| secret.name == *name).peekable();
            if other == skill || uses.peek().is_none() || setup.secrets.get(name, Some(&other))?.is_some() {
                continue;
            }
            let scope = Scope::new(setup, &entry.package(&other, setup)?.declared()?.manifest, &entry);
            if uses.any(|secret| scope.host(&secret.host).ok().flatten().as_ref() != Some(&self.host)) {
                return Ok(Some(other));
            }
        }
        Ok(None)
    }
}
