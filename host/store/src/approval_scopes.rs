//! The part of migration 5 that SQL cannot do: it turns the sentences that standing approvals were into JSON.

use rusqlite::{Transaction, params};
use rusqlite_migration::HookResult;
use serde_json::{Value, json};

pub(crate) fn migrate(db: &Transaction<'_>) -> HookResult {
    let approvals: Vec<(i64, String)> = db
        .prepare("SELECT id, scope FROM approvals")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    for (id, sentence) in approvals {
        db.execute("UPDATE approvals SET scope = ? WHERE id = ?", params![scope(&sentence).to_string(), id])?;
    }

    let query = "SELECT path, cleared FROM written_folders";
    let folders: Vec<(String, String)> =
        db.prepare(query)?.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (path, cleared) in folders {
        let sentences: Vec<String> = serde_json::from_str(&cleared).unwrap_or_default();
        let scopes: Value = sentences.iter().map(|sentence| scope(sentence)).collect();
        db.execute("UPDATE written_folders SET cleared = ? WHERE path = ?", params![scopes.to_string(), path])?;
    }
    Ok(())
}

fn scope(sentence: &str) -> Value {
    let known = command_scope(sentence).or_else(|| server_scope(sentence)).or_else(|| other_scope(sentence));
    known.unwrap_or_else(|| json!({"kind": "unreadable", "text": sentence}))
}

fn command_scope(sentence: &str) -> Option<Value> {
    if let Some(rest) = sentence.strip_prefix("in \"") {
        let (dir, rest) = unquote(rest)?;
        return Some(json!({"kind": "exact_command", "dir": dir, "line": rest.strip_prefix(" exactly: ")?}));
    }
    if let Some(prefix) = sentence.strip_prefix("the prefix ") {
        return Some(json!({"kind": "prefix", "prefix": prefix}));
    }
    let (command, rest) = sentence.strip_prefix("any `")?.rsplit_once("` ")?;
    let level = match rest {
        "that only reads, outside confinement" => "safe",
        _ => rest.strip_prefix("of ")?.strip_suffix(" risk")?,
    };
    Some(json!({"kind": "command_kind", "command": command, "level": level}))
}

fn server_scope(sentence: &str) -> Option<Value> {
    let (server, rest) = sentence.strip_prefix("this tool of the MCP server ")?.rsplit_once(" (")?;
    let (fingerprint, reach) = rest.split_once(')')?;
    let kind = match reach {
        ", also after that server's own results" => "server_tool",
        " after untrusted content from elsewhere" => "server_tool_after_untrusted",
        _ => return None,
    };
    Some(json!({"kind": kind, "server": server, "fingerprint": fingerprint}))
}

fn other_scope(sentence: &str) -> Option<Value> {
    if let Some(origin) = sentence.strip_prefix("clicks, typing and scripts on ") {
        return Some(json!({"kind": "site", "origin": origin}));
    }
    if let Some(server) = sentence.strip_suffix(", as network.allow_private would") {
        return Some(json!({"kind": "private_host", "server": server}));
    }
    let version = sentence.strip_prefix("it to send with its secrets after untrusted content, in version ")?;
    Some(json!({"kind": "secrets_after_untrusted", "version": version}))
}

/// Reads a path as Rust's `{:?}` quotes one, from after its opening quote. Also returns what follows the closing one.
fn unquote(text: &str) -> Option<(String, &str)> {
    let mut path = String::new();
    let mut chars = text.chars();
    loop {
        match chars.next()? {
            '"' => return Some((path, chars.as_str())),
            '\\' => path.push(match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                'u' => {
                    let (digits, rest) = chars.as_str().strip_prefix('{')?.split_once('}')?;
                    chars = rest.chars();
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
                }
                quoted @ ('\\' | '"' | '\'') => quoted,
                _ => return None,
            }),
            plain => path.push(plain),
        }
    }
}
