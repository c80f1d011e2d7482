//! `toolkeep approvals`: lists and revokes standing approvals.

use anyhow::Result;
use toolkeep_app::App;
use toolkeep_core::text::visible;
use toolkeep_gate::approvals::StoredApproval;

use crate::terminal::{print_json, print_list, print_status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List what you answered "always" to
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take standing approvals back
    Revoke {
        /// Their numbers, from the list
        #[arg(required_unless_present = "all", value_name = "NUMBER")]
        ids: Vec<i64>,
        /// All of them
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
}

pub(crate) fn run(app: &App, command: Command) -> Result<()> {
    match command {
        Command::List { json: true } => print_json(&app.standing_approvals()?),
        Command::List { json: false } => {
            print_list(&app.standing_approvals()?, "There is no standing approval.", describe)
        }
        Command::Revoke { ids, all } => {
            let ids = if all { app.standing_approvals()?.iter().map(|approval| approval.id).collect() } else { ids };
            for approval in app.revoke_approvals(&ids)? {
                print_status(&format!("Revoked {}", describe(&approval).trim_start()));
            }
            Ok(())
        }
    }
}

fn describe(approval: &StoredApproval) -> String {
    let session = approval.session.as_ref().map(|session| format!(" (in session {session} only)")).unwrap_or_default();
    visible(&format!("{:>4}  {}{session}: {}", approval.id, approval.tool, approval.rule.replace('\n', "\\n")))
        .into_owned()
}
