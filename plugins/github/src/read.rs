//! The tools that list and view issues and pull requests.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolkeep_sdk::Result;

use crate::api::{Page, Repo, items, label_name, send, text};

const PAGE_SIZE: u32 = 30;

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Issues,
    Pulls,
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Open,
    Closed,
    All,
}

/// List a GitHub repository's issues or pull requests, newest first.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct List {
    /// owner/name
    repo: Option<String>,
    #[serde(default)]
    kind: Kind,
    #[serde(default)]
    state: State,
    page: Option<u32>,
}

pub(crate) fn github_list(args: List) -> Result<String> {
    let page = args.page.unwrap_or(1).max(1);
    let request =
        Repo::new(args.repo)?.request("GET", text(&json!(args.kind))).query("state", text(&json!(args.state)));
    let Page { json, has_more } = send(request.query("per_page", PAGE_SIZE).query("page", page))?;
    // The list of issues holds the pull requests too.
    let wanted = items(&json).iter().filter(|item| args.kind == Kind::Pulls || item.get("pull_request").is_none());
    let mut lines: Vec<String> = wanted.map(headline).collect();
    if has_more {
        lines.push(format!("[More on page {}]", page + 1));
    }
    Ok(if lines.is_empty() { "There are none.".into() } else { lines.join("\n") })
}

/// Read a GitHub issue or pull request, with its comments and changed files.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct View {
    /// owner/name
    repo: Option<String>,
    number: u32,
}

pub(crate) fn github_view(View { repo, number }: View) -> Result<String> {
    let repo = Repo::new(repo)?;
    let issue = send(repo.request("GET", &format!("issues/{number}")))?.json;
    let mut parts =
        vec![format!("{}\n{}", headline(&issue), text(&issue["html_url"])), text(&issue["body"]).to_owned()];
    let mut add_all = |path: String, describe: fn(&Value) -> String| -> Result<()> {
        let page = send(repo.request("GET", &path).query("per_page", 100))?;
        parts.extend(items(&page.json).iter().map(describe));
        if page.has_more {
            parts.push("[Only the first 100 are shown]".into());
        }
        Ok(())
    };
    if issue["comments"] != 0 {
        add_all(format!("issues/{number}/comments"), |comment| {
            format!(
                "{} wrote at {}:\n{}",
                text(&comment["user"]["login"]),
                text(&comment["created_at"]),
                text(&comment["body"])
            )
        })?;
    }
    if issue.get("pull_request").is_some() {
        add_all(format!("pulls/{number}/files"), |file| {
            let name = text(&file["filename"]);
            let status = text(&file["status"]);
            format!("{name} ({status}, +{} -{})\n{}", file["additions"], file["deletions"], text(&file["patch"]))
        })?;
    }
    parts.retain(|part| !part.is_empty());
    Ok(parts.join("\n\n"))
}

fn headline(item: &Value) -> String {
    let is_merged = item["merged_at"].is_string() || item["pull_request"]["merged_at"].is_string();
    let mut facts = vec![if is_merged { "merged" } else { text(&item["state"]) }];
    if item["draft"] == true {
        facts.push("draft");
    }
    facts.extend(items(&item["labels"]).iter().map(label_name));
    format!("#{} {} ({}) by {}", item["number"], text(&item["title"]), facts.join(", "), text(&item["user"]["login"]))
}
