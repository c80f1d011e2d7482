use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::text::one_line;
use toolkeep_core::{ActionParameters, Builtin, Caller, Context, Effects, Mark};
use toolkeep_memory::{self as memory, Fact};
use toolkeep_store::Store;

use crate::arguments::{given, optional};

const DEFAULT_CATEGORY: &str = "general";
const MAX_NAME_CHARS: usize = 100;
const MAX_VALUE_CHARS: usize = 4000;
const MAX_LISTED: u32 = 200;
const MAX_FOUND_FACTS: u32 = 20;
const MAX_FOUND_MESSAGES: u32 = 5;
/// The first search of a long history indexes all of it, which is slow on a small board.
const SEARCH_TIME: Duration = Duration::from_secs(600);

pub(crate) struct RememberFact(pub(crate) Store);

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[default]
    Save,
    Search,
    List,
    Forget,
    Confirm,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    #[serde(default)]
    action: Action,
    category: Option<String>,
    key: Option<String>,
    value: Option<String>,
    /// For search
    query: Option<String>,
}

#[async_trait]
impl Builtin for RememberFact {
    const NAME: &str = "remember_fact";
    const DESCRIPTION: &str = "Remember a fact about the user, or recall what they told you. save (default) keeps one \
        value per category and key; search covers facts and past chats; confirm asks the owner to vouch for an \
        unconfirmed fact.";
    const ACTIONS: &[ActionParameters] = &[
        ("save", &["category", "key", "value"]),
        ("search", &["query"]),
        ("list", &["category"]),
        ("forget", &["category", "key"]),
        ("confirm", &["category", "key"]),
    ];
    type Args = Args;

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        let asking = |action: String, mark: &Mark| Effects::INTERNAL.asking(action, mark.reason());
        let effects = match (args.action, &caller.mark) {
            (Action::Search, _) => {
                given(&args.query, "query").map(|_| Effects { timeout: SEARCH_TIME, ..Effects::NONE })?
            }
            (Action::List, _) => Effects::NONE,
            (Action::Save, mark) => {
                let new = args.new_fact(caller)?;
                match (self.confirmed_twin(&new, caller)?, mark) {
                    (Some(old), Some(mark)) if old.value != new.value => {
                        asking(format!("Replace the fact {old}\nwith {new}"), mark)
                    }
                    _ => Effects::INTERNAL,
                }
            }
            (Action::Forget, Some(mark)) => asking(format!("Forget the fact {}", self.named(args, caller)?), mark),
            (Action::Forget, None) => self.named(args, caller).map(|_| Effects::INTERNAL)?,
            (Action::Confirm, _) => {
                let fact = self.named(args, caller)?;
                fact.mark.as_ref().map_or(Effects::INTERNAL, |mark| asking(format!("Trust the fact {fact}"), mark))
            }
        };
        Ok(effects.open_to_guests())
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let (store, caller) = (&self.0, &context.caller);
        match args.action {
            Action::Save => self.save(&args, caller),
            Action::Search => self.search(given(&args.query, "query")?, context).await,
            Action::List => {
                let facts = memory::list(store, &caller.user, optional(&args.category), None, MAX_LISTED)?;
                let mut lines = recall(&facts, context);
                if facts.len() == MAX_LISTED as usize {
                    lines.push(format!("These are the newest {MAX_LISTED}; search finds older ones."));
                }
                Ok(if lines.is_empty() { "No facts are saved.".into() } else { lines.join("\n") })
            }
            Action::Forget => {
                let fact = self.named(&args, caller)?;
                memory::forget(store, &caller.user, &fact)?;
                Ok(format!("Forgot {}/{}.", fact.category, fact.key))
            }
            Action::Confirm => {
                let fact = Fact { mark: None, ..self.named(&args, caller)? };
                memory::save(store, &caller.user, &fact)?;
                Ok(format!("Confirmed {fact}"))
            }
        }
    }
}

impl RememberFact {
    fn save(&self, args: &Args, caller: &Caller) -> Result<String> {
        let mut fact = args.new_fact(caller)?;
        // Either it is unchanged, or the owner has just approved this very value.
        if self.confirmed_twin(&fact, caller)?.is_some() {
            fact.mark = None;
        }
        memory::save(&self.0, &caller.user, &fact)?;
        let caveat = fact
            .mark
            .map(|mark| format!(" It follows content from {mark}, so it stays out of the prompt until confirmed."));
        Ok(format!("Saved {}/{}.{}", fact.category, fact.key, caveat.unwrap_or_default()))
    }

    async fn search(&self, query: &str, context: &Context) -> Result<String> {
        let store = self.0.clone();
        let user = context.caller.user.clone();
        let words = query.to_owned();
        let search = tokio::task::spawn_blocking(move || {
            let facts = memory::search_facts(&store, &user, &words, MAX_FOUND_FACTS)?;
            let messages = memory::search_messages(&store, &user, &words, MAX_FOUND_MESSAGES)?;
            anyhow::Ok((facts, messages))
        });
        let (facts, messages) = search.await??;

        let mut lines = recall(&facts, context);
        for message in messages {
            let day = Timestamp::from_millisecond(message.at)?.strftime("%F");
            lines.push(format!("{day}, {} said: {}", message.role, excerpt(&message.text, query)));
            context.raise_mark(&message.mark);
        }
        Ok(if lines.is_empty() { "Nothing matches.".into() } else { lines.join("\n") })
    }

    /// The trusted fact that saving `new` would replace.
    fn confirmed_twin(&self, new: &Fact, caller: &Caller) -> Result<Option<Fact>> {
        Ok(memory::get(&self.0, &caller.user, &new.category, &new.key)?.filter(|old| old.mark.is_none()))
    }

    /// The one fact that `args` name. The category may be left out where the key says enough.
    fn named(&self, args: &Args, caller: &Caller) -> Result<Fact> {
        let key = given(&args.key, "key")?;
        let mut facts = memory::list(&self.0, &caller.user, optional(&args.category), Some(key), 2)?;
        ensure!(facts.len() < 2, "several categories have that key; give `category` too");
        facts.pop().context("no such fact is saved; action \"list\" shows them")
    }
}

impl Args {
    fn new_fact(&self, caller: &Caller) -> Result<Fact> {
        let (category, key) = (optional(&self.category).unwrap_or(DEFAULT_CATEGORY), given(&self.key, "key")?);
        let value = given(&self.value, "value")?;
        if [category, key].iter().any(|name| name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control)) {
            bail!("a category or key is one line of at most {MAX_NAME_CHARS} characters");
        }
        ensure!(value.chars().count() <= MAX_VALUE_CHARS, "a value holds at most {MAX_VALUE_CHARS} characters");
        Ok(Fact { id: 0, category: category.into(), key: key.into(), value: value.into(), mark: caller.mark.clone() })
    }
}

/// A line for each fact. An unconfirmed one marks the turn that reads it.
fn recall(facts: &[Fact], context: &Context) -> Vec<String> {
    let line = |fact: &Fact| {
        context.raise_mark(&fact.mark);
        fact.mark.as_ref().map_or_else(|| fact.to_string(), |mark| format!("{fact} (unconfirmed, from {mark})"))
    };
    facts.iter().map(line).collect()
}

/// The part of a long message around the longest word of `query` that it holds.
fn excerpt(text: &str, query: &str) -> String {
    let (lower, query) = (text.to_ascii_lowercase(), query.to_ascii_lowercase());
    let hits = query.split(|c: char| !c.is_alphanumeric()).filter_map(|word| Some((word.len(), lower.find(word)?)));
    let start = text.floor_char_boundary(hits.max().map_or(0, |(_, place)| place.saturating_sub(100)));
    format!("{}{}", if start > 0 { "…" } else { "" }, one_line(&text[start..], 300))
}
