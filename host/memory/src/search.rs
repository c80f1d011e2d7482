//! Ranked search, for queries as people and models type them.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use rusqlite::{Connection, Row};
use toolkeep_core::Labels;
use toolkeep_core::text::is_unspaced;
use toolkeep_store::Store;

use crate::facts::Fact;
use crate::index;

const MAX_WORDS: usize = 32;
const MAX_WORD_CHARS: usize = 32;
/// A word without spaces gives many terms, so their number has a limit of its own.
const MAX_TERMS: usize = 128;
/// A short word counts for less than any that the index finds.
const SHORT_WORD_SCORE: f64 = 1e-7;
/// The index holds trigrams, so a shorter word must be found by reading.
const SHORTEST_INDEXED: usize = 3;

/// Something that was said in an earlier turn.
pub struct PastMessage {
    /// When it was said, in milliseconds since 1970.
    pub at: i64,
    /// `user` or `assistant`.
    pub role: String,
    /// What was said.
    pub text: String,
    /// Set if it is untrusted content.
    pub labels: Labels,
}

/// The words of a query. Only letters and digits survive, so none of it is read as query syntax.
struct Terms {
    /// The longer words, which the index finds.
    indexed: BTreeSet<String>,
    /// The shorter words, which only reading finds.
    short: BTreeSet<String>,
}

impl Terms {
    fn of(query: &str) -> Self {
        let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let mut indexed = Vec::new();
        let mut short = Vec::new();
        for word in words.take(MAX_WORDS) {
            let chars: Vec<char> = word.to_lowercase().chars().take(MAX_WORD_CHARS).collect();
            // Where words have no spaces between them, any part of the run may be one.
            let unspaced = chars.iter().copied().any(is_unspaced);
            if chars.len() < SHORTEST_INDEXED {
                short.push(String::from_iter(&chars));
            } else if unspaced {
                indexed.extend(chars.windows(SHORTEST_INDEXED).map(String::from_iter));
                short.extend(chars.windows(2).map(String::from_iter));
            } else {
                indexed.push(String::from_iter(&chars));
            }
        }
        // Beside a real word, "is" and "my" would match nearly everything.
        short.retain(|word| indexed.is_empty() || !word.is_ascii());
        Self {
            indexed: indexed.into_iter().take(MAX_TERMS).collect(),
            short: short.into_iter().take(MAX_TERMS).collect(),
        }
    }

    /// The ids of the best `limit` rows of `user` in `corpus`. Among equals, the newest comes first.
    fn rank(&self, db: &Connection, corpus: &Corpus, user: &str, limit: u32) -> rusqlite::Result<Vec<i64>> {
        let mut scores: HashMap<i64, f64> = HashMap::new();
        if !self.indexed.is_empty() {
            let quoted: Vec<String> = self.indexed.iter().map(|term| format!("\"{term}\"")).collect();
            let mut matching = db.prepare(corpus.matching)?;
            let hits = matching.query_map((user, quoted.join(" OR ")), |row| row.try_into())?;
            scores = hits.collect::<rusqlite::Result<_>>()?;
        }
        if !self.short.is_empty() {
            let mut all = db.prepare(corpus.all)?;
            let mut rows = all.query([user])?;
            while let Some(row) = rows.next()? {
                let text = row.get_ref(1)?.as_str()?.to_lowercase();
                let found = self.short.iter().filter(|word| text.contains(*word)).count();
                if found > 0 {
                    *scores.entry(row.get(0)?).or_default() += found as f64 * SHORT_WORD_SCORE;
                }
            }
        }
        let mut ranked: Vec<(i64, f64)> = scores.into_iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        Ok(ranked.into_iter().take(limit as usize).map(|(id, _)| id).collect())
    }
}

/// The queries by which one kind of row is searched. The first parameter of each is the user.
struct Corpus {
    /// Gives the id and the score of each row that the index finds for the second parameter.
    matching: &'static str,
    /// Gives the id and the text of every row.
    all: &'static str,
}

const FACTS: Corpus = Corpus {
    matching: "SELECT id, -rank FROM facts_index CROSS JOIN facts ON id = facts_index.rowid
               WHERE user = ? AND facts_index MATCH ?",
    all: "SELECT id, category || ' ' || key || ' ' || value FROM facts WHERE user = ?",
};

/// What the model wrote beside a call is left out. It was not part of an answer, and a group may never have seen it.
const MESSAGES: Corpus = Corpus {
    matching: "SELECT messages.id, -rank FROM messages_index
               CROSS JOIN messages ON messages.id = messages_index.rowid CROSS JOIN sessions ON sessions.id = session
               WHERE user = ? AND parent IS NULL AND messages_index MATCH ? AND extra -> 'calls' IS NULL",
    all: "SELECT messages.id, text FROM sessions CROSS JOIN messages ON session = sessions.id
          WHERE user = ? AND parent IS NULL AND role != 'tool' AND extra -> 'calls' IS NULL",
};

/// The best `limit` facts of `user` for `query`. This may block for long, but holds up nothing else.
pub fn search_facts(store: &Store, user: &str, query: &str, limit: u32) -> Result<Vec<Fact>> {
    store.read_snapshot(|db| {
        let best = Terms::of(query).rank(db, &FACTS, user, limit)?;
        best.iter().map(|id| db.query_one("SELECT * FROM facts WHERE id = ?", [id], Fact::from_row)).collect()
    })
}

/// As [`search_facts`], among the messages that `user` and the agent exchanged.
pub fn search_messages(store: &Store, user: &str, query: &str, limit: u32) -> Result<Vec<PastMessage>> {
    index::catch_up(store)?;
    store.read_snapshot(|db| {
        let best = Terms::of(query).rank(db, &MESSAGES, user, limit)?;
        let select = "SELECT created_at, role, text, extra ->> 'mark' FROM messages WHERE id = ?";
        let past_message = |row: &Row<'_>| {
            let labels = Labels::from_column(row.get(3)?);
            Ok(PastMessage { at: row.get(0)?, role: row.get(1)?, text: row.get(2)?, labels })
        };
        best.iter().map(|id| db.query_one(select, [id], past_message)).collect()
    })
}
