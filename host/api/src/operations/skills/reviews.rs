//! The two steps of any change that may widen a skill's rights. A review holds the very files and grants that it
//! shows, and committing it fetches nothing anew.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_app::skills::{SkillAction, SkillChange, SkillPick, SkillSecret, named_permissions};
use toolkeep_core::PLACEHOLDER;
use toolkeep_packages::{Proposal, Sign};

use super::sources::Sources;
use super::views::{OpenSettingView, SkillView, readable};
use super::{HeldId, NamedGrant};
use crate::frame::Access::Browser;
use crate::frame::{Context, Error, Nothing, Result, Route};
use crate::operations::held::Held;

type Settings = BTreeMap<String, String>;
type Reviews = Held<Waiting>;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::post("/api/skill-reviews", Browser, "Show what a change to a skill would do", begin),
        Route::patch("/api/skill-reviews/{id}", Browser, "Give a review some settings", answer),
        Route::post("/api/skill-reviews/{id}/commit", Browser, "Make the change that a review shows", commit),
    ]
}

/// A proposal that waits for consent.
struct Waiting {
    action: SkillAction,
    proposal: Proposal,
    /// Whether it is still as its id's review shows it. A setting that was refused may have changed it in part.
    is_as_shown: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
enum ReviewRequest {
    /// Installs a skill from `source`, or from the fetched source `source_id`.
    Install {
        source: Option<String>,
        source_id: Option<String>,
        /// Which skill, where the source holds several.
        skill: Option<String>,
        /// Installs a second copy under this name.
        copy_name: Option<String>,
        #[serde(default)]
        settings: Settings,
    },
    /// Fetches a newer version.
    Update { name: String },
    /// Goes back to the version before.
    RollBack { name: String },
    /// Switches a skill on.
    Enable { name: String },
    /// Vouches for a skill's present files.
    Trust { name: String },
    /// Changes settings.
    Configure { name: String, settings: Settings },
    /// Grants these permissions or, with none, all that the skill asks for.
    Grant {
        name: String,
        #[serde(default)]
        grants: Vec<NamedGrant>,
    },
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ReviewSettings {
    settings: Settings,
}

#[derive(Serialize, JsonSchema)]
struct Review {
    /// Stands for exactly what is shown here. An update that has found nothing newer has none.
    id: Option<String>,
    /// The skill as it would be.
    skill: SkillView,
    /// Whether it could then do anything that it cannot do now.
    widens: bool,
    /// Whether other files of that name are installed.
    replaces: bool,
    /// The signs of a bad skill in the new files.
    signs: Vec<Sign>,
    /// The settings to ask for. The answer to one may fill later ones.
    open_settings: Vec<OpenSettingView>,
    missing_secrets: Vec<SkillSecret>,
    /// How it differs from what is installed, as the lines of a diff.
    changes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Committed {
    name: String,
    message: String,
    /// Why its packages are not installed, although the skill is.
    warning: Option<String>,
}

async fn begin(cx: Context, _: Nothing, request: ReviewRequest) -> Result<Review> {
    let (action, name, change, settings) = match request {
        ReviewRequest::Install { source, source_id, skill, copy_name, settings } => {
            let fetched = match (source, source_id) {
                (Some(source), None) => Arc::new(cx.app.fetch_skills(&source).await?),
                (None, Some(id)) => cx.state::<Sources>().with(&id, Arc::clone)?,
                _ => return Err(Error::invalid("give either `source` or `source_id`")),
            };
            let copy_name = copy_name.as_deref().filter(|name| !name.trim().is_empty());
            let proposal = cx.app.propose_install(&fetched, SkillPick { skill: skill.as_deref(), copy_name }).await?;
            return hold(&cx, SkillAction::Install, proposal, &settings).await;
        }
        ReviewRequest::Update { name } => return update(&cx, &name).await,
        ReviewRequest::RollBack { name } => (SkillAction::RollBack, name, SkillChange::RollBack, None),
        ReviewRequest::Enable { name } => (SkillAction::Enable, name, SkillChange::Enable(true), None),
        ReviewRequest::Trust { name } => (SkillAction::Trust, name, SkillChange::Trust(true), None),
        ReviewRequest::Configure { name, settings } => {
            (SkillAction::Configure, name, SkillChange::Configure, Some(settings))
        }
        ReviewRequest::Grant { name, grants } => {
            let permissions = named_permissions(grants.iter().map(NamedGrant::as_pair))?;
            (SkillAction::Grant, name, SkillChange::Grant(permissions), None)
        }
    };
    let proposal = cx.app.propose_skill_change(&name, change).await?;
    hold(&cx, action, proposal, &settings.unwrap_or_default()).await
}

async fn update(cx: &Context, name: &str) -> Result<Review> {
    match cx.app.propose_update(name).await? {
        Some(proposal) => hold(cx, SkillAction::Update, proposal, &Settings::new()).await,
        None => review_of(&cx.app.propose_skill_change(name, SkillChange::Configure).await?),
    }
}

async fn hold(cx: &Context, action: SkillAction, mut proposal: Proposal, settings: &Settings) -> Result<Review> {
    let review = review_with(cx, &mut proposal, settings).await?;
    let id = cx.state::<Reviews>().add(Waiting { action, proposal, is_as_shown: true })?;
    Ok(Review { id: Some(id), ..review })
}

async fn answer(cx: Context, HeldId { id }: HeldId, ReviewSettings { settings }: ReviewSettings) -> Result<Review> {
    let reviews = cx.state::<Reviews>();
    let mut waiting = reviews.take(&id)?;
    let review = review_with(&cx, &mut waiting.proposal, &settings).await;
    waiting.is_as_shown = review.is_ok();
    match review {
        Ok(review) => Ok(Review { id: Some(reviews.add(waiting)?), ..review }),
        Err(error) => {
            reviews.put(id, waiting);
            Err(error)
        }
    }
}

async fn commit(cx: Context, HeldId { id }: HeldId, _: Nothing) -> Result<Committed> {
    let reviews = cx.state::<Reviews>();
    let waiting = reviews.take(&id)?;
    if !waiting.is_as_shown {
        reviews.put(id, waiting);
        return Err(Error::conflict("a setting was refused since this was shown; correct that setting first"));
    }
    let Waiting { action, proposal, .. } = waiting;
    let name = proposal.name().to_owned();
    let warning = cx.app.accept_proposal(&cx.requester(), action, proposal, &|_| ()).await?;
    Ok(Committed { message: action.done(&name), name, warning })
}

async fn review_with(cx: &Context, proposal: &mut Proposal, settings: &Settings) -> Result<Review> {
    for (key, value) in settings {
        if value.contains(PLACEHOLDER) {
            return Err(Error::invalid("a part of that setting was hidden, so type the whole of it again"));
        }
        proposal.set(key, value)?;
    }
    cx.app.find_servers(proposal).await?;
    review_of(proposal)
}

fn review_of(proposal: &Proposal) -> Result<Review> {
    let summary = proposal.summary()?;
    Ok(Review {
        id: None,
        widens: proposal.widens()?,
        replaces: proposal.replaces(),
        signs: summary.signs.clone(),
        open_settings: proposal.open_settings()?.into_iter().map(Into::into).collect(),
        missing_secrets: proposal.missing_secrets()?.into_iter().map(Into::into).collect(),
        changes: readable(&summary.changes),
        skill: summary.into(),
    })
}
