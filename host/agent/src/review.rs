//! Has the fast model read what the owner wrote in a session, for lasting facts and for a title. It sees nothing else: no
//! answer, result, quotation or file, and no fact that follows untrusted content.

use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::params;
use serde::Deserialize;
use serde_json::Value;
use toolkeep_core::model::Request;
use toolkeep_core::names::OWNER;
use toolkeep_core::text::{head, is_unspaced, one_line};
use toolkeep_core::{Labels, Message, Role};
use toolkeep_gate::text::Words;
use toolkeep_memory::sessions::MAX_TITLE_CHARS;
use toolkeep_memory::{Fact, facts};

use crate::agent::Agent;
use crate::session::{SessionId, session_model};
use crate::usage;

const INSTRUCTIONS: &str = "You pick lasting facts from what a user wrote to their assistant: who they are, their home, \
    family, health, work and standing preferences. Leave out requests, passing moods, pasted text, and what is known \
    already. Most conversations hold none. Write each value in the user's own words. Where a fact corrects a known one, \
    give that one's category/key as replaces. Answer with JSON alone, as in {\"title\": \"a few words on the \
    conversation\", \"facts\": [{\"category\": \"home\", \"key\": \"city\", \"value\": \"Lyon\", \"replaces\": null}]}";

const MAX_REQUEST_BYTES: usize = 12_000;
/// The rest of a longer message is more likely pasted than written.
const MAX_MESSAGE_CHARS: usize = 1000;
const MAX_KNOWN_FACTS: u32 = 100;
const MAX_KEPT: usize = 10;
/// Fewer words, as in "thank you", state no fact and are not worth a request.
const LEAST_WORDS: usize = 3;
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Review {
    title: Option<String>,
    /// Each is read by itself, so that one which is malformed does not cost the others.
    facts: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Proposal {
    category: Option<String>,
    key: String,
    value: Value,
    replaces: Option<String>,
}

impl Agent {
    /// Keeps the lasting facts from what the owner has written in `session` since it was last reviewed. Returns what they
    /// are told of that, if anything was kept. A failure is only logged, and the next review tries again.
    pub async fn review(&self, session: &SessionId) -> Option<String> {
        self.review_within(session, MAX_REQUEST_BYTES).await
    }

    pub(crate) async fn review_within(&self, session: &SessionId, max_bytes: usize) -> Option<String> {
        if !self.setup.config.memory.propose_facts {
            return None;
        }
        let kept = self.try_review(session, max_bytes.min(MAX_REQUEST_BYTES)).await.unwrap_or_else(|error| {
            tracing::debug!("no facts were picked from {session}: {error:#}");
            Vec::new()
        });
        (!kept.is_empty()).then(|| {
            format!("I kept this from what you said: {}. The memory command shows and forgets facts", kept.join("; "))
        })
    }

    async fn try_review(&self, session: &SessionId, max_bytes: usize) -> Result<Vec<String>> {
        let store = &self.setup.store;
        let erasures = self.erasures(session)?;
        let said = self.unreviewed_words(session, max_bytes * 2 / 3)?;
        let is_worth_it =
            |text: &String| text.split_whitespace().count() + text.matches(is_unspaced).count() >= LEAST_WORDS;
        if !said.iter().any(|(_, text)| is_worth_it(text)) {
            return Ok(Vec::new());
        }
        let last = said.last().map(|(number, _)| *number);
        let words = said.iter().map(|(_, text)| text.as_str()).collect::<Vec<_>>().join("\n");

        let mut known = self.memory.facts_bearing_on(OWNER, &words, |_| true).await?;
        known.extend(facts::recent(store, OWNER, MAX_KNOWN_FACTS)?);
        let known: Vec<String> = known.iter().filter(|fact| fact.labels.is_clean()).map(Fact::to_string).collect();
        let known = self.setup.secrets.redactor()?.redact(known.join("\n")).into_owned();
        let known = &known[..known.floor_char_boundary(max_bytes / 3)];
        let review = self.ask_for_review(session, format!("Known facts:\n{known}\n\nThe user wrote:\n{words}")).await?;

        // What the owner has forgotten or deleted while the model read it must not come back.
        if self.erasures(session)? != erasures {
            return Ok(Vec::new());
        }
        let own_words = Words::new(&words);
        let mut kept = Vec::new();
        for proposal in review.facts.iter().take(MAX_KEPT).flat_map(Proposal::deserialize) {
            kept.extend(self.keep(&proposal, &own_words)?);
        }
        let title = review.title.map(|title| one_line(&title, MAX_TITLE_CHARS)).filter(|title| !title.is_empty());
        let update = "UPDATE sessions SET reviewed = ?, title = coalesce(title, ?) WHERE id = ?";
        store.write(|db| db.execute(update, params![last, title, session.name()]))?;
        Ok(kept)
    }

    fn erasures(&self, session: &SessionId) -> Result<Option<i64>> {
        let query = "SELECT max(erasures) FROM sessions WHERE id = ?";
        self.setup.store.read(|db| db.query_one(query, [session.name()], |row| row.get(0)))
    }

    /// The latest of the owner's own messages that fit in `max_bytes`, each with its number, the oldest first.
    fn unreviewed_words(&self, session: &SessionId, max_bytes: usize) -> Result<Vec<(i64, String)>> {
        let query = "SELECT messages.id, text, extra ->> 'mark' FROM sessions JOIN messages ON session = sessions.id
                     WHERE sessions.id = ? AND user = ? AND parent IS NULL AND messages.id > reviewed
                         AND role = 'user' AND speaker IS NULL AND text != '' AND sessions.id NOT GLOB 'task:*'
                     ORDER BY messages.id DESC";
        self.setup.store.read(|db| {
            let mut said = Vec::new();
            let mut room = max_bytes;
            for row in db.prepare(query)?.query_map([session.name(), OWNER], |row| row.try_into())? {
                let (id, text, labels): (i64, String, Option<String>) = row?;
                let text = head(&text, MAX_MESSAGE_CHARS);
                let Some(left) = room.checked_sub(text.len()) else { break };
                if !Labels::from_column(labels).is_marked() {
                    room = left;
                    said.insert(0, (id, text.to_owned()));
                }
            }
            Ok(said)
        })
    }

    async fn ask_for_review(&self, session: &SessionId, text: String) -> Result<Review> {
        let toolkeep_setup::Setup { store, config, .. } = &self.setup;
        let zone = config.time_zone()?;
        usage::check_budget(store, &zone, config.state.daily_token_budget)?;
        let own_model = session_model(store, session)?.unwrap_or_else(|| config.provider.models.primary.clone());
        let messages = [Message::new(Role::User, text)];
        let request = Request {
            model: self.fast_model(&own_model),
            system: INSTRUCTIONS,
            messages: &messages,
            tools: &[],
            may_call: false,
        };
        let reply = tokio::time::timeout(TIMEOUT, self.provider()?.complete(request, &|_| ())).await?;
        let reply = reply.map_err(|error| anyhow::anyhow!("{error}"))?;
        store.write(|db| usage::record(db, &zone, session.name(), &reply.model, reply.usage.unwrap_or_default()))?;

        // Models like to put JSON into a code block, or to say a word before it.
        let answer = &reply.message.text;
        let json = answer.find('{').and_then(|start| answer.get(start..=answer.rfind('}')?));
        Ok(serde_json::from_str(json.context("the model gave no JSON")?)?)
    }

    /// Saves `proposal` if it is new and says nothing that the owner did not. Returns it as they are shown it.
    fn keep(&self, proposal: &Proposal, own_words: &Words) -> Result<Option<String>> {
        let store = &self.setup.store;
        let category = proposal.category.as_deref().unwrap_or_default();
        let value = match &proposal.value {
            Value::Number(number) => number.to_string(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let Ok(mut fact) = Fact::new(category, &proposal.key, &value) else { return Ok(None) };
        let mut corrected = facts::namesakes(store, OWNER, &fact)?;
        if let Some(name) = &proposal.replaces {
            // A small model may well be wrong about this, and a pinned fact is too important for that.
            corrected.extend(facts::named(store, OWNER, None, name).ok().flatten().filter(|old| !old.is_pinned));
        }
        corrected.dedup_by_key(|old| old.id);
        if !own_words.state_fact(&fact.name(), &fact.value) || corrected.iter().any(|old| old.value == fact.value) {
            return Ok(None);
        }
        fact.is_pinned = corrected.iter().any(|old| old.is_pinned);
        facts::save(store, OWNER, &fact, &corrected)?;
        let replaced = corrected.iter().map(|old| format!(" (in place of {})", one_line(&old.to_string(), 200)));
        Ok(Some(one_line(&fact.to_string(), 300) + &replaced.collect::<String>()))
    }
}
