//! How the owner names permissions in order to grant or revoke them.

/// A flag of `skill grant` and `skill revoke`.
#[derive(Debug, PartialEq)]
pub struct Flag {
    /// Its name, without the dashes.
    pub name: &'static str,
    /// What follows it.
    pub value: FlagValue,
    /// Its line in `--help`.
    pub help: &'static str,
}

/// What follows a flag.
#[derive(Debug, PartialEq)]
pub enum FlagValue {
    /// Nothing follows.
    None,
    /// Text follows, for which `--help` shows this placeholder.
    Text(&'static str),
    /// A folder follows. The command line makes a relative one absolute.
    Folder,
}

/// Permissions that the owner names, to grant or to revoke. An empty change stands for all of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GrantChange {
    named: Vec<(&'static Flag, String)>,
}

impl GrantChange {
    /// Names one more permission. `value` is empty for a flag that takes none.
    pub fn add(&mut self, flag: &'static Flag, value: &str) {
        self.named.push((flag, value.to_owned()));
    }

    /// Whether it names no permission.
    pub fn is_empty(&self) -> bool {
        self.named.is_empty()
    }

    pub(super) fn named_with(&self, flags: &[Flag]) -> impl Iterator<Item = (&Flag, &str)> {
        self.named.iter().filter(|(flag, _)| flags.contains(flag)).map(|(flag, value)| (*flag, value.as_str()))
    }
}
