//! What a manifest may ask for at all.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use toolkeep_config::toml_file::Source;
use toolkeep_core::names::{UNGRANTABLE, is_portable};
use toolkeep_core::text::one_line;
use toolkeep_sandbox::{Grants, SecretPlace};
use toolkeep_secrets::check_secret_name;

use super::template::{fill, host};
use super::{folders, secrets};
use crate::manifest::{Permissions, SecretUse};

const MAX_PERMISSIONS: usize = 32;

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

pub(super) fn check_variable(name: &str) -> Result<()> {
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_name, "\"{}\" is not the name of a variable", one_line(name, 80));
    Ok(())
}

pub(crate) fn check_tool(name: &str) -> Result<()> {
    ensure!(is_portable(name), "\"{}\" is not the name of a tool", one_line(name, 80));
    ensure!(
        !UNGRANTABLE.contains(&name),
        "{name} cannot be granted to a plugin, which could then widen its own grants"
    );
    Ok(())
}
