use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolkeep_sdk::Result;

use crate::api::{Repo, send, text};

/// Open a GitHub issue or, given head and base, a pull request.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Create {
    /// owner/name
    repo: Option<String>,
    title: String,
    body: Option<String>,
    /// The branch with the changes
    head: Option<String>,
    /// The branch to merge into
    base: Option<String>,
}

pub(crate) fn github_create(Create { repo, title, body, head, base }: Create) -> Result<String> {
    let path = match (&head, &base) {
        (None, None) => "issues",
        (Some(_), Some(_)) => "pulls",
        _ => return Err("a pull request needs both head and base".into()),
    };
    change(repo, "POST", path, json!({"title": title, "body": body, "head": head, "base": base}), "Opened")
}

/// Comment on a GitHub issue or pull request.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Comment {
    /// owner/name
    repo: Option<String>,
    number: u32,
    body: String,
}

pub(crate) fn github_comment(Comment { repo, number, body }: Comment) -> Result<String> {
    change(repo, "POST", &format!("issues/{number}/comments"), json!({"body": body}), "Commented:")
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Open,
    Closed,
}

/// Close, reopen, retitle or relabel a GitHub issue or pull request.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Update {
    /// owner/name
    repo: Option<String>,
    number: u32,
    state: Option<State>,
    title: Option<String>,
    /// Replaces all its labels
    labels: Option<Vec<String>>,
}

pub(crate) fn github_update(Update { repo, number, state, title, labels }: Update) -> Result<String> {
    if state.is_none() && title.is_none() && labels.is_none() {
        return Err("give state, title or labels".into());
    }
    change(
        repo,
        "PATCH",
        &format!("issues/{number}"),
        json!({"state": state, "title": title, "labels": labels}),
        "Updated",
    )
}

fn change(repo: Option<String>, method: &str, path: &str, mut fields: Value, done: &str) -> Result<String> {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    let changed = send(Repo::new(repo)?.request(method, path).json(&fields)?)?.json;
    Ok(format!("{done} {}", text(&changed["html_url"])))
}
