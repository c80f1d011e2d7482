use anyhow::{Result, bail};
use toolkeep_channels::Services;
use toolkeep_channels::terminal::tell;
use toolkeep_core::text::visible;
use toolkeep_gate::standing::{Rule, Standing};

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

pub(crate) fn run(app: &Services, command: Command) -> Result<()> {
    let standing = Standing::new(&app.config, &app.store);
    let mut rules = standing.list()?;
    match command {
        Command::List { json } => super::list(&rules, json, "There is no standing approval.", describe),
        Command::Revoke { ids, all } => {
            if let Some(id) = ids.iter().find(|id| rules.iter().all(|rule| rule.id != **id)) {
                bail!("there is no approval {id}, so none was revoked; `toolkeep approvals list` shows them");
            }
            rules.retain(|rule| all || ids.contains(&rule.id));
            standing.revoke(&rules.iter().map(|rule| rule.id).collect::<Vec<_>>())?;
            rules.iter().for_each(|rule| tell(&format!("Revoked {}", describe(rule).trim_start())));
            Ok(())
        }
    }
}

fn describe(rule: &Rule) -> String {
    let session = rule.session.as_ref().map(|session| format!(" (in session {session} only)")).unwrap_or_default();
    visible(&format!("{:>4}  {}{session}: {}", rule.id, rule.tool, rule.rule.replace('\n', "\\n"))).into_owned()
}
