//! `toolkeep webhook`: makes the addresses at which other programs wake a task.

use anyhow::Result;
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use toolkeep_app::App;
use toolkeep_app::tasks::{NewWebhook, WebhookInfo};

use crate::terminal::prompt::NeedlessYes;
use crate::terminal::{print_json, print_list, print_result, print_status, prompt};

const MAX_STDIN_BYTES: usize = 4096;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a webhook, and print its address and its secret
    Add {
        /// Its name, for a task's `on = "webhook:NAME"`
        name: String,
        /// Take the secret from a hidden prompt or from stdin, for a sender that issues its own
        #[arg(long)]
        own_secret: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the webhooks, without their secrets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Remove a webhook
    Remove {
        /// Its name
        name: String,
        #[command(flatten)]
        _yes: NeedlessYes,
    },
}

pub(crate) async fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::Add { name, own_secret, json } => {
            let given = if own_secret { Some(read_secret().await?) } else { None };
            let webhook = app.add_webhook(&name, given).await?;
            let NewWebhook { info: WebhookInfo { name, url, .. }, secret, .. } = &webhook;
            let shown = if own_secret { None } else { Some(secret.expose_secret()) };
            if json {
                print_json(&json!({"name": name, "url": url, "secret": shown}))?;
            } else {
                print_result(&format!("Address: {url}\nSecret:  {}", shown.unwrap_or("the one that you gave")))?;
            }
            advise(app, &webhook)
        }
        Command::List { json: true } => print_json(&app.webhooks()?),
        Command::List { json: false } => {
            print_list(&app.webhooks()?, "There is no webhook; `toolkeep webhook add NAME` makes one.", describe)
        }
        Command::Remove { name, .. } => {
            let WebhookInfo { name, tasks, .. } = app.remove_webhook(&name)?;
            print_status(&format!("Removed the webhook {name}."));
            if !tasks.is_empty() {
                print_status(&format!("No events reach {} until you add it again.", tasks.join(" and ")));
            }
            Ok(())
        }
    }
}

async fn read_secret() -> Result<SecretString> {
    if prompt::is_interactive() {
        return prompt::hidden("The webhook's secret (hidden): ").await;
    }
    Ok(prompt::read_stdin(MAX_STDIN_BYTES)?.trim().into())
}

fn advise(app: &App, NewWebhook { info, is_served, .. }: &NewWebhook) -> Result<()> {
    print_status(
        "The secret is not shown again. POST with the header `Authorization: Bearer SECRET`, or give both to GitHub, \
         GitLab or Gitea.",
    );
    if info.tasks.is_empty() {
        print_status(&format!("A task waits for it with: on = \"webhook:{}\"", info.name));
    }
    if !app.setup().home.has_daemon()? {
        print_status("No daemon is running, so nothing listens until `toolkeep run`.");
    } else if !is_served {
        print_status("The daemon does not listen yet. If its log says that the port is taken, set webhooks.listen.");
    }
    Ok(())
}

fn describe(WebhookInfo { name, url, tasks }: &WebhookInfo) -> String {
    let tasks = if tasks.is_empty() { "no task waits for it".into() } else { tasks.join(", ") };
    format!("{name}  {url}  ({tasks})")
}
