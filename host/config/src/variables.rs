//! `${VARIABLE}` in the config's strings.

use anyhow::{Context, Result, ensure};

/// `text` with the values that its variables have in this process.
pub(crate) fn expand_from_environment(text: &str) -> Result<String> {
    expand(text, |name| std::env::var(name).ok())
}

/// `text` with each `${NAME}` replaced by what `lookup` gives, and each `$${` by `${`.
pub(crate) fn expand(text: &str, mut lookup: impl FnMut(&str) -> Option<String>) -> Result<String> {
    const LITERAL: &str = "write $${ for a literal ${";
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').with_context(|| format!("${{ is never closed; {LITERAL}"))?;
        let name = name.trim();
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        ensure!(is_name, "${{…}} must hold the name of a variable; {LITERAL}");
        let value = lookup(name)
            .with_context(|| format!("the variable {name} is not set; export it, or write the value here"))?;
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expands_once_and_keeps_escapes() {
        let lookup = |name: &str| (name == "A").then(|| "${B}".to_owned());
        assert_eq!(expand("$1 ${A} $${A}", lookup).unwrap(), "$1 ${B} ${A}");
        assert!(expand("${B}", lookup).unwrap_err().to_string().contains("variable B is not set"));
        assert!(expand("${A", lookup).unwrap_err().to_string().contains("never closed"));
    }
}
