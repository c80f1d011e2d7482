//! Rules for the names of tools.

/// The longest tool name that providers accept.
const MAX_LEN: usize = 64;

/// Names that no plugin may take. They are held also while their built-in is switched off.
pub const RESERVED: [&str; 20] = [
    "system_info",
    "terminal",
    "remember_fact",
    "manage_config",
    "web_fetch",
    "web_search",
    "browser",
    "send_file",
    "cli_agent",
    "scheduler",
    "health_probe",
    "manage_skills",
    "manage_people",
    "command_risk",
    "spawn_agent",
    "run_script",
    "update_instructions",
    "request_more_iterations",
    "read_result",
    "find_tools",
];

/// With any of these, a plugin or a script could give itself anything else.
pub const UNGRANTABLE: [&str; 3] = ["manage_config", "manage_skills", "update_instructions"];

/// Whether `name` is 1 to 64 letters, digits, `_` or `-`, which every provider accepts.
pub fn is_portable(name: &str) -> bool {
    (1..=MAX_LEN).contains(&name.len()) && name.chars().all(is_portable_char)
}

/// `name` if it is portable. Otherwise a portable name that depends on `name` alone, and so is the
/// same after a restart whichever other tools exist.
pub fn portable(name: &str) -> String {
    if is_portable(name) {
        return name.to_owned();
    }
    let hash = &crate::sha256(name)[..8];
    let stem = name.chars().map(|c| if is_portable_char(c) { c } else { '_' });
    format!("{}_{hash}", stem.take(MAX_LEN - hash.len() - 1).collect::<String>())
}

fn is_portable_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// The one of `known` that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(MAX_LEN).collect();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&typed, name), name))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
