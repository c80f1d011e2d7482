//! Each refusal in words, with the command that would lift it. A plugin chooses what it asks for, so
//! whatever goes into a command is quoted.

use std::borrow::Cow;

use anyhow::anyhow;
use toolkeep_core::text::one_line;
use toolkeep_sandbox::{Denial, Error, Limit};

use crate::access::{Folder, SecretGrant, check_tool};

pub(super) fn grant_command(skill: &str, flag: &str, value: &str) -> String {
    format!("toolkeep skill grant {skill} --{flag} {}", quoted(value)).trim_end().to_owned()
}

fn quoted(value: &str) -> Cow<'_, str> {
    let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || ":/._-=".contains(c));
    if is_plain { value.into() } else { shlex::try_quote(value).unwrap_or_default() }
}

pub(crate) fn folder_is_gone(skill: &str, folder: &Folder) -> String {
    let path = folder.path.to_string_lossy();
    format!(
        "The folder {path}, which is granted to {skill}, does not exist. Put it back, or end the grant: \
         toolkeep skill revoke {skill} --read {}",
        quoted(&path)
    )
}

pub(crate) fn impossible_grant(skill: &str, error: &anyhow::Error) -> String {
    format!(
        "{skill} cannot run: {error:#}. Take that grant away with `toolkeep skill revoke {skill}` and its flag, such as \
         --read FOLDER"
    )
}

pub(super) fn refused_secret(secret: &SecretGrant, status: u16, command: &str) -> String {
    let cause = if status == 401 { "It is wrong or has expired" } else { "It may be wrong, or lack a right" };
    format!(
        "{} answered {status} to a request with the secret {}. {cause}. To replace it: {command}",
        secret.host, secret.usage.name
    )
}

pub(super) fn denial(skill: &str, tool: &str, denial: &Denial) -> String {
    let allow = |flag, value: &str| format!("To allow it: {}", grant_command(skill, flag, value));
    let (what, remedy) = match denial {
        Denial::Host(origin) => (format!("reach {origin}, which is not granted"), allow("net", origin)),
        Denial::PrivateAddress(origin) => {
            (format!("reach {origin}, which is a private address"), allow("private", origin))
        }
        Denial::Write(folder) => {
            let folder = folder.to_string_lossy();
            (format!("write in {folder}, which it may only read"), allow("write", &folder))
        }
        Denial::Escape(folder) => (
            format!("leave {} by `..`, a link or an absolute path", folder.display()),
            "No grant allows that: name the file by its own absolute path, in a folder that is granted.".into(),
        ),
        Denial::Store => ("use the store, which is not granted".into(), allow("store", "")),
        Denial::Tool(name) if check_tool(name).is_ok() => {
            (format!("call {name}, which is not granted"), allow("tool", name))
        }
        Denial::Tool(name) => (format!("call \"{}\"", one_line(name, 64)), "No plugin can be granted that.".into()),
        Denial::Limit(limit, value) => (format!("go past {} = {value}", limit.name()), raise(skill, *limit, *value)),
        other => (format!("do what is not granted ({other:?})"), String::new()),
    };
    format!("Denied: {tool} tried to {what}. {remedy}")
}

pub(super) fn failure(skill: &str, error: Error) -> anyhow::Error {
    match error {
        Error::Limit(limit, value) => anyhow!("{error}. {}", raise(skill, limit, value)),
        Error::Stack => anyhow!(
            "{error}. If that is no bug, raise stack_kb under [sandbox] in the config, or link it with a larger stack"
        ),
        _ => error.into(),
    }
}

fn raise(skill: &str, limit: Limit, value: u32) -> String {
    match value.saturating_mul(2).min(limit.max_value()) {
        more if more > value => {
            format!("To allow more: {}", grant_command(skill, "limit", &format!("{}={more}", limit.name())))
        }
        _ => "That is the most that can be allowed.".into(),
    }
}
