//! What a skill can do, in plain words, for the owner to judge.

use std::path::Path;

use toolkeep_core::names::RESERVED;
use toolkeep_core::text::one_line;

use super::{Access, HostGrant, SecretGrant};

/// Folders under the user's home that hold keys.
const KEY_FOLDERS: [&str; 8] = [".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".config"];

impl Access {
    /// Each completes "It can …".
    pub(crate) fn abilities(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.hosts.iter().map(host_words).collect();
        lines.extend(self.secrets.iter().map(secret_words));
        lines.extend(self.folders.iter().map(|folder| {
            let verbs = if folder.writable { "read, write and delete" } else { "read" };
            format!("{verbs} everything in {}", folder.real.display())
        }));
        lines.extend(self.env.iter().map(|name| format!("read the environment variable {name}")));
        lines.extend(self.tools.iter().map(|name| format!("call the tool {name}, {}", tool_reach(name))));
        lines.extend(self.store.then(|| "keep data of its own between calls (store)".into()));
        let raised = self.limits.iter().filter(|(limit, value)| **value > limit.default_value());
        lines.extend(raised.map(|(limit, value)| {
            format!("go past a default limit: {} = {value} instead of {}", limit.name(), limit.default_value())
        }));
        lines
    }

    /// What its abilities add up to, where that is more than each shows.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let folders = self.folders.iter().map(|folder| format!("the files in {}", folder.real.display()));
        let variables = self.env.iter().map(|name| format!("the variable {name}"));
        let results = self.tools.iter().map(|name| format!("what {name} tells it"));
        let reads = folders.chain(variables).chain(results).collect::<Vec<_>>().join(", ");
        let hosts = match self.hosts.iter().any(|host| host.pattern.is_any()) {
            true => "any host".into(),
            false => self.hosts.iter().map(|host| host.pattern.to_string()).collect::<Vec<_>>().join(", "),
        };

        let mut warnings = Vec::new();
        if !reads.is_empty() && !hosts.is_empty() {
            warnings.push(format!("it can read {reads}, and could send that to {hosts}"));
        }
        for secret in &self.secrets {
            if self.hosts.iter().any(|host| !host.pattern.is_exact()) {
                warnings.push(format!("it could send what it reads as you at {} to {hosts}", secret.host));
            }
            if !secret.host.is_https() && !secret.host.is_local() {
                warnings.push(format!("the secret {} travels unencrypted to {}", secret.usage.name, secret.host));
            }
        }
        for folder in self.folders.iter().filter(|folder| !folder.in_workspace) {
            let shown = folder.real.display();
            if may_hold_keys(&folder.real) {
                warnings.push(format!("{shown} may hold your keys or credentials"));
            }
            if folder.writable && !hosts.is_empty() {
                warnings.push(format!("it could put whatever it downloads into {shown}"));
            }
        }
        warnings
    }
}

pub(crate) fn may_hold_keys(folder: &Path) -> bool {
    KEY_FOLDERS.iter().any(|name| folder.iter().any(|part| part == *name) || folder.join(name).exists())
}

/// Where a secret goes matters: a service may publish what it is sent in the wrong place.
fn secret_words(SecretGrant { host, usage }: &SecretGrant) -> String {
    let place = match (&usage.basic_user, &usage.header, &usage.query) {
        (Some(user), ..) => format!("as the password of {}", one_line(user, 60)),
        (_, Some(header), _) => format!("in the header {}", one_line(header, 60)),
        (.., query) => format!("in the query parameter {}", one_line(query.as_deref().unwrap_or_default(), 60)),
    };
    let form = usage.format.as_ref().map(|format| format!(", as \"{}\"", one_line(format, 60))).unwrap_or_default();
    format!("act as you at {host}: toolkeep sends your secret {} there {place}{form}", usage.name)
}

fn host_words(HostGrant { pattern, private }: &HostGrant) -> String {
    let plain = if pattern.is_https() { "" } else { ", unencrypted" };
    match private {
        _ if pattern.is_any() => format!("send requests to any host on the internet ({pattern}{plain})"),
        true => format!("send requests to {pattern}, on this machine or your private network{plain}"),
        false => format!("send requests to {pattern}{plain}"),
    }
}

/// A grant by name holds for a built-in that comes in a later release too, so all are described.
fn tool_reach(name: &str) -> &'static str {
    match name {
        "system_info" => "which tells this machine's name, system, load and disks",
        "remember_fact" => "which reads everything remembered about you, searches your past chats, and saves facts",
        "terminal" | "cli_agent" | "health_probe" => {
            "which runs commands as you: some unasked, the rest with your approval"
        }
        "web_fetch" | "web_search" | "browser" => "which reaches the web beyond the hosts listed here",
        "spawn_agent" => "which spends your model's tokens, on an agent that has only this skill's tools",
        "run_script" | "scheduler" => "which can go on to call any other tool",
        "manage_people" => "which reads and changes your contact book",
        "send_file" => "which sends you files from the workspace and the outbox folders",
        _ if RESERVED.contains(&name) => "which is built in",
        _ => "with every permission that that tool has",
    }
}
