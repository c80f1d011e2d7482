//! Puts each of the sandbox's refusals into words, with the command that would lift it.

use anyhow::anyhow;
use toolkeep_core::text::one_line;
use toolkeep_packages::permissions::{SecretGrant, check_tool};
use toolkeep_packages::remedies::grant_command;
use toolkeep_sandbox::{Denial, Error, Limit};

/// Says that a server answered `status` to a request with `secret`. `command` replaces the secret.
pub(crate) fn refused_secret(secret: &SecretGrant, status: u16, command: &str) -> String {
    let cause = if status == 401 { "It is wrong or has expired" } else { "It may be wrong, or lack a right" };
    format!(
        "{} answered {status} to a request with the secret {}. {cause}. To replace it: {command}",
        secret.host, secret.usage.name
    )
}

/// Says what `tool` was refused while its call went on.
pub(crate) fn denial(skill: &str, tool: &str, denial: &Denial) -> String {
    format!("Denied: {tool} tried to {}. {}", attempt(denial), remedy(skill, denial))
}

/// Adds a remedy to the error that ended a call, where there is one.
pub(crate) fn failure(skill: &str, error: Error) -> anyhow::Error {
    match error {
        Error::Limit(limit, value) => anyhow!("{error}. {}", how_to_raise(skill, limit, value)),
        Error::Stack => anyhow!(
            "{error}. If that is no bug, raise stack_kb under [sandbox] in the config, or link it with a larger stack"
        ),
        _ => error.into(),
    }
}

/// The result completes "It tried to …".
fn attempt(denial: &Denial) -> String {
    match denial {
        Denial::Host(origin) => format!("reach {origin}, which is not granted"),
        Denial::PrivateAddress(origin) => format!("reach {origin}, which is a private address"),
        Denial::Write(folder) => format!("write in {}, which it may only read", folder.display()),
        Denial::Escape(folder) => format!("leave {} by `..`, a link or an absolute path", folder.display()),
        Denial::Store => "use the store, which is not granted".into(),
        Denial::Tool(name) if check_tool(name).is_ok() => format!("call {name}, which is not granted"),
        Denial::Tool(name) => format!("call \"{}\"", one_line(name, 64)),
        Denial::Limit(limit, value) => format!("go past {} = {value}", limit.name()),
        other => format!("do what is not granted ({other:?})"),
    }
}

fn remedy(skill: &str, denial: &Denial) -> String {
    let grant = |flag: &str, value: &str| format!("To allow it: {}", grant_command(skill, flag, value));
    match denial {
        Denial::Host(origin) => grant("net", origin),
        Denial::PrivateAddress(origin) => grant("private", origin),
        Denial::Write(folder) => grant("write", &folder.to_string_lossy()),
        Denial::Escape(_) => {
            "No grant allows that: name the file by its own absolute path, in a folder that is granted.".into()
        }
        Denial::Store => grant("store", ""),
        Denial::Tool(name) if check_tool(name).is_ok() => grant("tool", name),
        Denial::Tool(_) => "No plugin can be granted that.".into(),
        Denial::Limit(limit, value) => how_to_raise(skill, *limit, *value),
        _ => String::new(),
    }
}

fn how_to_raise(skill: &str, limit: Limit, value: u32) -> String {
    let doubled = value.saturating_mul(2).min(limit.max_value());
    if doubled <= value {
        return "That is the most that can be allowed.".into();
    }
    format!("To allow more: {}", grant_command(skill, "limit", &format!("{}={doubled}", limit.name())))
}
