//! `toolkeep skill install --all`: a whole collection, with one review.

use anyhow::{Result, ensure};
use toolkeep_app::App;
use toolkeep_app::skills::{SkillAction, SkillPick};
use toolkeep_packages::{Fetched, Proposal, Summary};

use super::consent::{Consent, commit};
use crate::terminal::{print_error, print_status};

/// Installs each skill in `fetched`. One that fails does not stop the others.
pub(super) async fn install_all(app: &App, fetched: &Fetched, consent: &Consent) -> Result<()> {
    let mut proposals: Vec<Proposal> = Vec::new();
    let mut failed = Vec::new();
    for choice in fetched.choices() {
        match propose(app, fetched, &choice.folder, &proposals, consent).await {
            Ok(proposal) => proposals.push(proposal),
            Err(error) => {
                print_error(&error.context(format!("{} is left out", choice.name)));
                failed.push(choice.name);
            }
        }
    }
    ensure!(!proposals.is_empty(), "it holds no skill that can be installed");

    show(&proposals)?;
    consent.confirm(&format!("Install all {}?", proposals.len())).await?;
    for proposal in proposals {
        let name = proposal.name().to_owned();
        consent.ask_for_secrets(app, &proposal).await?;
        if let Err(error) = commit(app, SkillAction::Install, proposal).await {
            print_error(&error.context(name.clone()));
            failed.push(name);
        }
    }
    ensure!(failed.is_empty(), "not installed: {}", failed.join(", "));
    Ok(())
}

async fn propose(
    app: &App,
    fetched: &Fetched,
    folder: &str,
    earlier: &[Proposal],
    consent: &Consent,
) -> Result<Proposal> {
    let mut proposal = app.propose_install(fetched, SkillPick { skill: Some(folder), copy_name: None }).await?;
    ensure!(earlier.iter().all(|other| other.name() != proposal.name()), "another skill here has that name");
    consent.ask_for_settings(app, &mut proposal).await?;
    Ok(proposal)
}

/// Shows every skill. Those that need a closer look come last, next to the question, and are named there once more.
fn show(proposals: &[Proposal]) -> Result<()> {
    let mut summaries = proposals.iter().map(Proposal::summary).collect::<Result<Vec<Summary>>>()?;
    summaries.sort_by_key(|summary| (!summary.signs.is_empty(), !summary.abilities.is_empty(), summary.runs_commands));
    for summary in &summaries {
        print_status(&summary.to_string());
        print_status("");
    }

    let name_those = |title: &str, names: Vec<&str>| {
        if !names.is_empty() {
            print_status(&format!("{title}: {}", names.join(", ")));
        }
    };
    let names = |fits: fn(&Summary) -> bool| summaries.iter().filter(|one| fits(one)).map(|one| &*one.name).collect();
    name_those(
        "In place of an installed skill",
        proposals.iter().filter(|one| one.replaces()).map(Proposal::name).collect(),
    );
    name_those("With scripts", names(|summary| !summary.scripts.is_empty()));
    name_those("With permissions", names(|summary| !summary.abilities.is_empty()));
    name_those("With signs of a bad skill", names(|summary| !summary.signs.is_empty()));
    Ok(())
}
