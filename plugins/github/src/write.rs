//! The tools that open, comment on and change issues and pull requests.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolkeep_sdk::Result;

use crate::api::{Repo, items, label_name, send, text};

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
    let opened = change(repo, "POST", path, json!({"title": title, "body": body, "head": head, "base": base}))?;
    Ok(format!("Opened {}", text(&opened["html_url"])))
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
    let comment = change(repo, "POST", &format!("issues/{number}/comments"), json!({"body": body}))?;
    Ok(format!("Commented: {}", text(&comment["html_url"])))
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
    let fields = json!({"state": state, "title": title, "labels": labels});
    let issue = change(repo, "PATCH", &format!("issues/{number}"), fields)?;
    let url = text(&issue["html_url"]);
    // GitHub answers with success, and drops the labels, when the token may not push to the repository.
    if labels.is_some_and(|labels| !has_exactly(&issue, &labels)) {
        return Err(format!("GitHub left the labels of {url} as they were; changing them needs push access").into());
    }
    Ok(format!("Updated {url}"))
}

fn has_exactly(issue: &Value, labels: &[String]) -> bool {
    let wanted: BTreeSet<String> = labels.iter().map(|label| label.trim().to_lowercase()).collect();
    let held = items(&issue["labels"]).iter().map(|label| label_name(label).to_lowercase());
    wanted == held.collect()
}

fn change(repo: Option<String>, method: &str, path: &str, mut fields: Value) -> Result<Value> {
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    Ok(send(Repo::new(repo)?.request(method, path).json(&fields)?)?.json)
}
