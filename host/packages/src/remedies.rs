//! The commands that mend a skill's grants. A plugin chooses what it asks for, so whatever goes into one is quoted.

use std::borrow::Cow;
use std::path::Path;

/// The command that grants `skill` a permission. `value` is empty for a flag that takes none.
pub fn grant_command(skill: &str, flag: &str, value: &str) -> String {
    format!("toolkeep skill grant {skill} --{flag} {}", quoted(value)).trim_end().to_owned()
}

/// The command that gives `skill` a value of its own for the secret `name`.
pub(crate) fn set_secret_command(skill: &str, name: &str) -> String {
    format!("toolkeep secret set {name} --skill {skill}")
}

pub(crate) fn set_setting_command(skill: &str, key: &str) -> String {
    format!("toolkeep skill set {skill} {key} VALUE")
}

pub(crate) fn folder_is_gone(skill: &str, folder: &Path) -> String {
    let path = folder.to_string_lossy();
    format!(
        "The folder {path}, which is granted to {skill}, does not exist. Put it back, or end the grant: \
         toolkeep skill revoke {skill} --read {}",
        quoted(&path)
    )
}

/// Tells the owner that one of the grants of `skill` can no longer be given, for the reason in `error`.
pub fn impossible_grant(skill: &str, error: &anyhow::Error) -> String {
    format!(
        "{skill} cannot run: {error:#}. Take that grant away with `toolkeep skill revoke {skill}` and its flag, such as \
         --read FOLDER"
    )
}

fn quoted(value: &str) -> Cow<'_, str> {
    let is_plain = value.chars().all(|c| c.is_ascii_alphanumeric() || ":/._-=".contains(c));
    if is_plain { value.into() } else { shlex::try_quote(value).unwrap_or_default() }
}
