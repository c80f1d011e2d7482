//! Tells a task's chat once that its source keeps failing, and once that it works again.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};
use toolkeep_core::text::shorten;
use toolkeep_core::time::HOUR_MS;
use toolkeep_core::{Labels, Origin};

use crate::clock;
use crate::job::Job;
use crate::jobs::Jobs;
use crate::notices::{self, Notice};

/// A source that fails and recovers in turns is reported this often at most.
const RETELL_MS: i64 = 6 * HOUR_MS;
const KEPT_CHARS: usize = 1000;

impl Job {
    /// The labels of what its source has said of a failure.
    pub fn failure_labels(&self) -> Labels {
        let mut labels = self.maker.labels.clone();
        labels.add(Origin::Described(format!("the events of task {}", self.id)));
        labels
    }
}

impl Jobs {
    /// Why the source of `job` keeps failing, if it does.
    pub fn source_failure(&self, job: &Job) -> Result<Option<String>> {
        let query = "SELECT failure FROM listeners WHERE job = ? AND failure IS NOT NULL";
        self.store.read(|db| db.prepare_cached(query)?.query_one([job.id], |row| row.get(0)).optional())
    }

    /// Notes `why` the source that `jobs` share keeps failing.
    pub fn note_source_failure(&self, jobs: &[Job], why: &str) -> Result<()> {
        let why = shorten(why.trim_end_matches('.'), KEPT_CHARS);
        let mark_as_told = "UPDATE listeners SET is_told = 1, told_at = ?2
                            WHERE job = ?1 AND NOT is_told AND (told_at IS NULL OR abs(?2 - told_at) >= ?3)";
        self.store.write(|db| {
            let mut untold = Vec::new();
            for job in jobs {
                db.execute("UPDATE listeners SET failure = ? WHERE job = ?", params![why, job.id])?;
                if db.execute(mark_as_told, [job.id, clock::now(), RETELL_MS])? > 0 {
                    untold.push(job);
                }
            }
            tell(db, &untold, |titles| format!("No events reach {titles}: {why}.\nI keep trying."))
        })
    }

    /// Notes that the source that `jobs` share has answered.
    pub fn note_source_works(&self, jobs: &[Job]) -> Result<()> {
        let mut recovered = Vec::new();
        for job in jobs {
            if self.source_failure(job)?.is_some() {
                recovered.push(job);
            }
        }
        if recovered.is_empty() {
            return Ok(());
        }
        self.store.write(|db| {
            let mut told = Vec::new();
            for job in recovered {
                if db.execute("UPDATE listeners SET is_told = 0 WHERE job = ? AND is_told", [job.id])? > 0 {
                    told.push(job);
                }
                db.execute("UPDATE listeners SET failure = NULL WHERE job = ?", [job.id])?;
            }
            tell(db, &told, |titles| format!("Events reach {titles} again."))
        })
    }
}

/// Gives each chat one notice for all of its `jobs`.
fn tell(db: &Connection, jobs: &[&Job], text_for: impl Fn(&str) -> String) -> rusqlite::Result<()> {
    let mut jobs = jobs.to_vec();
    jobs.sort_by_key(|job| (job.own_chat().to_owned(), job.maker.chat.clone()));
    for of_chat in jobs.chunk_by(|a, b| a.own_chat() == b.own_chat() && a.maker.chat == b.maker.chat) {
        let titles: Vec<String> = of_chat.iter().map(|job| job.title()).collect();
        let notice = Notice::of(of_chat[0], text_for(&titles.join(" and ")));
        notices::add(db, &Notice { labels: of_chat[0].failure_labels(), ..notice })?;
    }
    Ok(())
}
