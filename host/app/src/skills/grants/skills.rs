//! A skill's row in the table.

use std::slice;

use anyhow::Result;
use toolkeep_auth::Account;
use toolkeep_gate::audit::LastUses;
use toolkeep_packages::Skill;
use toolkeep_packages::permissions::Access;
use toolkeep_setup::Setup;

use super::row::GrantColumn::{Files, Mail, Network, Other, Secrets};
use super::row::{Grant, GrantHolder, GrantTimes, HolderType, folder_label};

pub(super) fn row(setup: &Setup, skill: &Skill, uses: LastUses) -> Result<GrantHolder> {
    let entry = skill.entry()?;
    let mut warnings = Vec::new();
    let access = entry.access(setup, &skill.version.manifest()?).unwrap_or_else(|error| {
        warnings.push(format!("it cannot run: {error:#}"));
        Access::default()
    });

    let times = GrantTimes { uses };
    let mut grants = grants_in(setup, &skill.name, &access, &times);
    if !access.events.is_empty() {
        grants.push(times.held(Other, "events", "").labelled("start tasks with its events"));
    }
    if entry.grants.channel.enabled {
        grants.push(times.held(Other, "channel", "").labelled("carry your chats"));
    }
    if entry.is_built_in() {
        // toolkeep's everyday tools need what they come with, however seldom they are called.
        grants.iter_mut().for_each(|grant| grant.is_unused = false);
    }
    Ok(GrantHolder {
        holder_type: HolderType::Skill,
        name: skill.name.clone(),
        is_enabled: skill.enabled,
        is_trusted: skill.is_trusted(),
        is_built_in: entry.is_built_in(),
        last_used_at: times.uses.call,
        warnings,
        sign_in: None,
        grants,
    })
}

fn grants_in(setup: &Setup, skill: &str, access: &Access, times: &GrantTimes) -> Vec<Grant> {
    let mut grants = Vec::new();
    for host in &access.hosts {
        let kind = if host.private { "private" } else { "net" };
        let grant = times.reaching(Network, kind, &host.pattern.to_string(), slice::from_ref(&host.pattern));
        // A mail server is granted as private by its name, and no web request ever goes there.
        let may_be_for_mail = host.private && access.mail.is_some();
        grants.push(if may_be_for_mail { grant.unrecorded() } else { grant });
    }
    for folder in &access.folders {
        let kind = if folder.writable { "write" } else { "read" };
        grants
            .push(times.held(Files, kind, &folder.path.to_string_lossy()).labelled(folder_label(setup, &folder.real)));
    }

    let mut names: Vec<&str> = access.secrets.iter().map(|secret| secret.usage.name.as_str()).collect();
    names.sort_unstable();
    names.dedup();
    for name in names {
        let uses = access.secrets.iter().filter(|secret| secret.usage.name == name);
        let hosts: Vec<_> = uses.map(|secret| secret.host.clone()).collect();
        grants.push(times.reaching(Secrets, "secret", name, &hosts));
    }
    for auth in &access.auth {
        if let Account::Skill { auth: name, .. } = auth.session(setup, skill).account() {
            grants.push(times.held(Secrets, "auth", name).labelled(format!("the sign-in {name}")));
        }
    }
    grants.extend(access.keys.iter().map(|key| times.held(Secrets, "key", key).labelled(format!("the key {key}"))));
    grants.extend(access.env.iter().map(|name| times.held(Secrets, "env", name).labelled(format!("${name}"))));

    if let Some(mail) = &access.mail {
        // Revoking the mailbox would end sending too, so any call keeps it in use.
        let mailbox = times.held(Mail, "mail", "");
        grants.push(mailbox.labelled(format!("read the mail of {}", mail.address)));
        if let Some(smtp) = &mail.smtp {
            grants.push(times.mailing("send-mail", &smtp.to_string()).labelled(format!("send as {}", mail.address)));
        }
    }
    grants.extend(access.tools.iter().map(|tool| times.calling(tool)));
    grants.extend(access.packages.iter().map(|package| times.held(Other, "package", &package.to_string())));
    if access.store {
        grants.push(times.held(Other, "store", "").labelled("keep data of its own"));
    }
    grants
}
