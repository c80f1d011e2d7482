//! What grants come to once settings and paths are filled in, and the rules that no consent lifts.

mod check;
mod folders;
mod secrets;
mod template;
mod words;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use toolkeep_net::HostPattern;
use toolkeep_sandbox::Limit;

use self::check::check_variable;
pub(crate) use self::check::{check_permissions, check_tool};
pub(crate) use self::folders::Folder;
pub(crate) use self::secrets::SecretGrant;
use self::template::{fill, host, named_settings, templates};
pub(crate) use self::words::may_hold_keys;
use crate::lock::Entry;
use crate::manifest::{Manifest, limit};
use crate::{Granted, Setup};

/// Everything that a skill can touch.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Access {
    pub(crate) hosts: Vec<HostGrant>,
    pub(crate) secrets: Vec<SecretGrant>,
    pub(crate) folders: Vec<Folder>,
    pub(crate) env: Vec<String>,
    pub(crate) tools: Vec<String>,
    pub(crate) store: bool,
    pub(crate) attachments: bool,
    pub(crate) limits: BTreeMap<Limit, u32>,
    /// Settings that a grant names and that are empty, so that it grants nothing yet.
    pub(crate) empty_settings: Vec<String>,
}

impl Access {
    /// Whether it allows anything that `old` does not.
    pub(crate) fn exceeds(&self, old: &Self) -> bool {
        let had_host = |new: &HostGrant| {
            old.hosts.iter().any(|old| old.pattern.covers(&new.pattern) && old.private >= new.private)
        };
        let had_folder =
            |new: &Folder| old.folders.iter().any(|old| old.real == new.real && old.writable >= new.writable);
        let had_limit = |(limit, &value): (&Limit, &u32)| {
            value <= limit.default_value().max(old.limits.get(limit).copied().unwrap_or(0))
        };
        let same = self.hosts.iter().all(had_host)
            && self.folders.iter().all(had_folder)
            && self.limits.iter().all(had_limit)
            && self.secrets.iter().all(|secret| old.secrets.contains(secret))
            && self.env.iter().all(|name| old.env.contains(name))
            && self.tools.iter().all(|name| old.tools.contains(name));
        !same || self.store && !old.store || self.attachments && !old.attachments
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct HostGrant {
    pub(crate) pattern: HostPattern,
    pub(crate) private: bool,
}

/// One skill's settings in one home, which its grants are read against.
pub(crate) struct Scope<'a> {
    pub(crate) setup: &'a Setup,
    pub(crate) settings: BTreeMap<String, String>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(setup: &'a Setup, manifest: &Manifest, entry: &Entry) -> Self {
        let overridden = entry.settings.iter().filter(|(key, _)| manifest.settings.contains_key(*key));
        Self {
            setup,
            settings: manifest.settings.iter().chain(overridden).map(|(k, v)| (k.clone(), v.clone())).collect(),
        }
    }

    /// Fails if any grant is one that cannot be given.
    pub(crate) fn resolve(&self, granted: &Granted) -> Result<Access> {
        let permissions = &granted.permissions;
        let mut access = Access {
            env: permissions.env.clone(),
            tools: permissions.tools.clone(),
            store: permissions.store,
            attachments: permissions.attachments != Some(false),
            ..Access::default()
        };
        let hosts =
            granted.private.iter().map(|host| (host, true)).chain(permissions.net.iter().map(|host| (host, false)));
        for (written, private) in hosts {
            let Some(pattern) = self.host(written)? else { continue };
            ensure!(
                pattern.is_exact() || !private,
                "the wildcard {pattern} cannot cover private addresses; name one host"
            );
            if access.hosts.iter().all(|known| known.pattern != pattern) {
                access.hosts.push(HostGrant { private: private || pattern.is_local(), pattern });
            }
        }
        let folders =
            permissions.write.iter().map(|path| (path, true)).chain(permissions.read.iter().map(|path| (path, false)));
        for (written, writable) in folders {
            if let Some(path) =
                self.folder(written)?.filter(|path| access.folders.iter().all(|known| known.path != *path))
            {
                access.folders.push(Folder::checked(self.setup, path, writable)?);
            }
        }
        for secret in &permissions.secrets {
            access.secrets.extend(SecretGrant::resolve(self, secret)?);
        }
        for name in &access.env {
            check_variable(name)?;
            ensure!(
                !self.setup.uses.variables.contains(name),
                "the variable {name} cannot be granted, since the config uses it"
            );
        }
        access.tools.iter().try_for_each(|name| check_tool(name))?;
        for (name, &value) in &granted.limits {
            access.limits.insert(limit(name, value).with_context(|| name.clone())?, value);
        }
        let named = templates(permissions).chain(&granted.private).flat_map(|template| named_settings(template));
        access.empty_settings =
            named.filter(|key| self.settings.get(*key).is_none_or(String::is_empty)).map(Into::into).collect();
        access.empty_settings.sort();
        access.empty_settings.dedup();
        Ok(access)
    }

    /// `None` while a setting that it names is empty.
    pub(crate) fn host(&self, written: &str) -> Result<Option<HostPattern>> {
        host(written, &self.settings)
    }

    /// `None` while a setting that it names is empty.
    pub(crate) fn folder(&self, written: &str) -> Result<Option<PathBuf>> {
        fill(written, &self.settings)?.map(|path| folders::expand(self.setup, &path)).transpose()
    }

    /// The settings that `granted` names, with their values.
    pub(crate) fn named_by(&self, granted: &Granted) -> Vec<(String, String)> {
        let keys = templates(&granted.permissions).flat_map(|template| named_settings(template));
        keys.filter_map(|key| Some((key.to_owned(), self.settings.get(key)?.clone()))).collect()
    }

    /// The settings as a plugin gets them: one that names a folder is that folder's real path.
    pub(crate) fn settings_for_plugin(&self, granted: &Granted) -> impl Iterator<Item = (&str, String)> {
        let paths = granted.permissions.read.iter().chain(&granted.permissions.write);
        let folders: Vec<&str> = paths.flat_map(|path| named_settings(path)).collect();
        self.settings.iter().map(move |(key, value)| {
            let path = folders.contains(&key.as_str()).then(|| folders::expand(self.setup, value).ok()).flatten();
            (key.as_str(), path.map_or_else(|| value.clone(), |path| path.to_string_lossy().into_owned()))
        })
    }
}
