//! The commands that a bot is told of, so that it can list them and tell them from other bots' commands.

/// The commands of a chat.
pub struct CommandMenu(pub Vec<MenuEntry>);

/// One command.
pub struct MenuEntry {
    /// Its name, without a prefix.
    pub name: &'static str,
    /// What it does.
    pub description: &'static str,
    /// Whether words may follow its name.
    pub takes_arguments: bool,
    /// Whether it acts on the chat in which it is typed with all of its threads, and so must open no thread itself.
    pub acts_on_whole_chat: bool,
}

impl CommandMenu {
    /// Finds the command that `line` starts with, as in `/help`.
    pub fn find(&self, line: &str) -> Option<&MenuEntry> {
        let name = line.strip_prefix('/')?.split(char::is_whitespace).next()?;
        self.0.iter().find(|entry| entry.name.eq_ignore_ascii_case(name))
    }

    /// Rewrites `!stop` as `/stop`, if `text` is a command that starts with `prefix`.
    pub fn with_slash(&self, text: &str, prefix: char) -> Option<String> {
        let command = format!("/{}", text.strip_prefix(prefix)?);
        self.find(&command)?;
        Some(command)
    }

    /// Whether `line` is a command and cannot be meant as a sentence, as "/help me write" can.
    pub(crate) fn is_unmistakable(&self, line: &str) -> bool {
        let has_arguments = line.split_whitespace().nth(1).is_some();
        self.find(line).is_some_and(|entry| entry.takes_arguments || !has_arguments)
    }

    pub(crate) fn acts_on_whole_chat(&self, line: &str) -> bool {
        self.find(line).is_some_and(|entry| entry.acts_on_whole_chat)
    }
}
