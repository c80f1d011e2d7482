//! Translates between the names of tools and the names that Gemini accepts for functions.

/// A function's name must start with a letter or an underscore. It may hold a dot, which a tool's name never does.
pub(super) fn wire_name(name: &str) -> String {
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') { name.into() } else { format!("_.{name}") }
}

/// Undoes [`wire_name`].
pub(super) fn tool_name(wire_name: &str) -> &str {
    wire_name.trim_start_matches("_.")
}
