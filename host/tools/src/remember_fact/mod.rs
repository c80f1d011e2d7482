//! `remember_fact`: saves, finds and forgets what the agent knows of a person.

mod save;
mod show;

use std::time::Duration;

use anyhow::{Context as _, Result};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::Labels;
use toolkeep_erase::Erasure;
use toolkeep_gate::{Action, ActionParameters, Builtin, Change, Context, Data, Principal, Summary};
use toolkeep_memory::{Fact, Memory, facts};
use toolkeep_setup::Setup;

use self::save::Saving;
use crate::arguments::{optional, required};

/// The first search of a long history indexes all of it, which is slow on a small board.
const SEARCH_TIME: Duration = Duration::from_secs(600);

pub(crate) struct RememberFact {
    pub(crate) setup: Setup,
    pub(crate) memory: Memory,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Operation {
    #[default]
    Save,
    Search,
    List,
    History,
    Forget,
    Confirm,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    #[serde(default)]
    action: Operation,
    category: Option<String>,
    key: Option<String>,
    value: Option<String>,
    pin: Option<bool>,
    replaces: Option<String>,
    /// For search
    query: Option<String>,
}

#[async_trait]
impl Builtin for RememberFact {
    const NAME: &str = "remember_fact";
    const DESCRIPTION: &str = "Remember a fact about the user, or recall one. save (default) keeps one value per \
        category and key; pin it if vital. search covers facts, past chats and notes; forget erases all traces; \
        confirm asks the owner to vouch.";
    const ACTIONS: &[ActionParameters] = &[
        ("save", &["category", "key", "value", "pin", "replaces"]),
        ("search", &["query"]),
        ("list", &["category"]),
        ("history", &["category", "key"]),
        ("forget", &["category", "key"]),
        ("confirm", &["category", "key"]),
    ];
    type Args = Args;

    fn describe(&self, args: &Args, principal: &Principal) -> Result<Action> {
        let user = principal.user();
        // Each person has facts of their own, so a guest user may work with theirs.
        let action = Action::reading(Data::Open);
        Ok(match args.action {
            Operation::Search => {
                required(&args.query, "query")?;
                action.within(SEARCH_TIME)
            }
            Operation::List | Operation::History => action,
            Operation::Save => Saving::of(self, args, user)?.describe(action),
            Operation::Forget => {
                let fact = self.named(args, user)?;
                let (change, detail) = match Erasure::of_fact(&self.setup, user, fact.clone())?.deletions() {
                    None => (Change::ForgetsFact, fact.to_string()),
                    Some(deletions) => (
                        Change::ForgetsFactAndRecords { key: fact.key.clone() },
                        format!("{fact}\nThis also deletes {deletions}, in which it stands."),
                    ),
                };
                let summary = Summary::new("forget a fact", detail).with_button("Allow and forget");
                action.changing(change).shown_as(summary).with_own_deadline()
            }
            Operation::Confirm => {
                let fact = self.named(args, user)?;
                if fact.labels.is_clean() {
                    return Ok(action.changing(Change::Routine));
                }
                let reason = format!("the fact follows untrusted content from {}", fact.labels);
                action
                    .changing(Change::WidensRights(reason))
                    .shown_as(Summary::new("trust a fact", fact.to_string()).with_button("Allow and keep"))
            }
        })
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let user = context.principal().user();
        match args.action {
            Operation::Save => Saving::of(self, &args, user)?.save(context).await,
            Operation::Search => self.search(required(&args.query, "query")?, context).await,
            Operation::List => self.list(optional(&args.category), context),
            Operation::History => self.history(&self.named(&args, user)?, context),
            Operation::Forget => self.forget(self.named(&args, user)?, context).await,
            Operation::Confirm => {
                let fact = Fact { labels: Labels::default(), ..self.named(&args, user)? };
                facts::save(&self.setup.store, user, &fact, &[])?;
                Ok(format!("Confirmed {fact}"))
            }
        }
    }
}

impl RememberFact {
    /// Works the erasure out anew, since more may have been said while the owner was asked.
    async fn forget(&self, fact: Fact, context: &Context) -> Result<String> {
        let setup = self.setup.clone();
        let user = context.principal().user().clone();
        let name = fact.name();
        context.gate.flush()?;
        let erased = tokio::task::spawn_blocking(move || Erasure::of_fact(&setup, &user, fact)?.forget()).await??;
        context.pass_on_labels(erased.labels());
        Ok(format!("Forgot {name}. {erased}"))
    }

    /// The one fact that `args` name.
    fn named(&self, args: &Args, user: &str) -> Result<Fact> {
        let fact = facts::named(&self.setup.store, user, optional(&args.category), required(&args.key, "key")?)?;
        fact.context("no such fact is saved; action \"list\" shows them")
    }
}
