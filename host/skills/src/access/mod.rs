//! What grants come to once settings and paths are filled in, and the rules that no consent lifts.

mod folders;
mod secrets;
mod words;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use toolkeep_config::check_secret_name;
use toolkeep_config::toml_file::Source;
use toolkeep_core::names::is_portable;
use toolkeep_core::text::one_line;
use toolkeep_net::HostPattern;
use toolkeep_sandbox::{Grants, Limit, SecretPlace};
use url::Url;

pub(crate) use self::folders::Folder;
pub(crate) use self::secrets::SecretGrant;
use crate::lock::Entry;
use crate::manifest::{Manifest, Permissions, SecretUse, limit};
use crate::{Granted, Setup};

/// With either of these, a plugin could give itself anything else.
const UNGRANTABLE_TOOLS: [&str; 2] = ["manage_config", "manage_skills"];
const MAX_PERMISSIONS: usize = 32;
const SETTING: (&str, &str) = ("{settings.", "}");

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

/// Refuses permissions that make no sense whatever the owner's home and settings are.
pub(crate) fn check_permissions(
    permissions: &Permissions,
    settings: &BTreeMap<String, String>,
    source: &Source,
) -> Result<()> {
    let each = |key: &str, list: &[String], check: &dyn Fn(&str) -> Result<()>| {
        let too_many = format!("more than {MAX_PERMISSIONS}, which no owner could judge; ask for fewer");
        ensure!(list.len() <= MAX_PERMISSIONS, source.error(&format!("permissions.{key}"), too_many));
        let at = |index| format!("permissions.{key}[{index}]");
        list.iter()
            .enumerate()
            .try_for_each(|(index, item)| check(item).map_err(|error| source.error(&at(index), error)))
    };
    let folder = |path: &str| fill(path, settings)?.map_or(Ok(()), |path| folders::check_form(&path));
    each("net", &permissions.net, &|written| host(written, settings).map(drop))?;
    each("read", &permissions.read, &folder)?;
    each("write", &permissions.write, &folder)?;
    each("env", &permissions.env, &check_variable)?;
    each("tools", &permissions.tools, &check_tool)?;
    let too_many = || source.error("permissions.secrets", format!("more than {MAX_PERMISSIONS}; ask for fewer"));
    ensure!(permissions.secrets.len() <= MAX_PERMISSIONS, too_many());
    for (index, secret) in permissions.secrets.iter().enumerate() {
        let checked = check_secret(secret, &permissions.net, settings);
        checked.map_err(|error| source.error(&format!("permissions.secrets[{index}]"), error))?;
    }
    Ok(())
}

fn check_secret(secret: &SecretUse, net: &[String], settings: &BTreeMap<String, String>) -> Result<()> {
    check_secret_name(&secret.name)?;
    let place = secrets::place(secret)?;
    if let SecretPlace::Basic(user) = place {
        fill(user, settings)?;
    }
    let own = host(&secret.host, settings)?;
    let is_listed = net.iter().any(|written| {
        let listed = host(written, settings).ok().flatten();
        *written == secret.host || listed.zip(own.as_ref()).is_some_and(|(listed, own)| listed.covers(own))
    });
    ensure!(is_listed, "its host is not under `net`; add it there");
    let host = own.map_or("example.com".into(), |host| host.to_string());
    Grants::default().add_secret(&host, place, secret.format.as_deref().unwrap_or("{}"), "trial").map(drop)
}

fn check_variable(name: &str) -> Result<()> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_name, "\"{}\" is not the name of a variable", one_line(name, 80));
    Ok(())
}

pub(crate) fn check_tool(name: &str) -> Result<()> {
    ensure!(is_portable(name), "\"{}\" is not the name of a tool", one_line(name, 80));
    ensure!(
        !UNGRANTABLE_TOOLS.contains(&name),
        "{name} cannot be granted to a plugin, which could then widen its own grants"
    );
    Ok(())
}

fn host(written: &str, settings: &BTreeMap<String, String>) -> Result<Option<HostPattern>> {
    let Some(filled) = fill(written, settings)? else { return Ok(None) };
    // A setting holds a URL, of which the origin is granted.
    let origin = Url::parse(&filled).ok().filter(|_| filled != written).and_then(|url| HostPattern::origin_of(&url));
    origin.map_or_else(|| filled.parse(), Ok).map(Some)
}

/// `template` with its settings filled in, or `None` if one of them is empty.
fn fill(template: &str, settings: &BTreeMap<String, String>) -> Result<Option<String>> {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some((before, key, after)) = next_setting(rest) {
        match settings.get(key).map(|value| value.trim()) {
            None => bail!("it names the setting {}, which is not under [settings]; add it there", one_line(key, 80)),
            Some("") => return Ok(None),
            Some(value) => filled.extend([before, value]),
        }
        rest = after;
    }
    Ok(Some(filled + rest))
}

fn next_setting(template: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = template.split_once(SETTING.0)?;
    let (key, after) = rest.split_once(SETTING.1)?;
    Some((before, key.trim(), after))
}

fn named_settings(template: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(next_setting(template), |(_, _, after)| next_setting(after)).map(|(_, key, _)| key)
}

fn templates(permissions: &Permissions) -> impl Iterator<Item = &String> {
    let secrets =
        permissions.secrets.iter().flat_map(|secret| [Some(&secret.host), secret.basic_user.as_ref()]).flatten();
    permissions.net.iter().chain(&permissions.read).chain(&permissions.write).chain(secrets)
}
