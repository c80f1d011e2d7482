//! One erasure: what it would reach, carrying it out, and what the owner is told of it.

use std::fmt;

use anyhow::Result;
use rusqlite::Connection;
use serde_json::json;
use toolkeep_core::Labels;
use toolkeep_core::names::OWNER;
use toolkeep_core::text::counted;
use toolkeep_journal::Journal;
use toolkeep_memory::sessions::Said;
use toolkeep_memory::{Fact, facts};
use toolkeep_schedule::{Job, Jobs, Kind, Source, Work};
use toolkeep_setup::Setup;

use crate::files::{MAX_SEARCHED_BYTES, OwnFile, erase_from_chat_history, holds};
use crate::messages::Changes;
use crate::records;
use crate::remains::{Remains, some_of};
use crate::rewrite::Rewrite;
use crate::subject::{Subject, texts_in};
use crate::wording::Wording;

/// The erasure of one subject, before it is carried out. All its methods block.
pub struct Erasure<'a, S> {
    setup: &'a Setup,
    /// What is to be erased.
    pub subject: S,
    /// The facts that go.
    pub facts: Vec<Fact>,
    pub(crate) deleted: Deleted,
}

/// What goes as a whole, beside facts.
pub(crate) struct Deleted {
    pub(crate) jobs: Vec<Job>,
    pub(crate) files: Vec<OwnFile>,
}

/// What has been erased and what remains. It is displayed as whole sentences.
pub struct Erased {
    pub(crate) done: String,
    pub(crate) remains: Remains,
}

impl<'a> Erasure<'a, Wording> {
    /// Forgets `fact` of `user`, with all that it said before.
    pub fn of_fact(setup: &'a Setup, user: &str, fact: Fact) -> Result<Self> {
        let mut versions = facts::history(&setup.store, &fact)?;
        versions.push(fact.clone());
        Self::of(setup, Wording::of_fact(user, &versions), vec![fact])
    }

    /// Forgets the owner's `text`, with each fact that holds it or once did.
    pub fn of_text(setup: &'a Setup, text: &str) -> Result<Self> {
        let subject = Wording::of_text(OWNER, text)?;
        let facts = facts_about(setup, &subject)?.into_iter().map(|(_, fact)| fact).collect();
        Self::of(setup, subject, facts)
    }

    /// Carries it out.
    pub fn forget(&self) -> Result<Erased> {
        self.carry_out(|_| Ok(()))
    }
}

impl<'a, S: Subject> Erasure<'a, S> {
    /// Erases `subject`, with every fact that is about it. Each fact comes with the labels that showing it needs.
    pub fn with_its_facts(setup: &'a Setup, subject: S) -> Result<Self> {
        let labelled = |(user, mut fact): (String, Fact)| {
            if user != OWNER {
                fact.labels.add(toolkeep_core::Origin::OtherChats);
            }
            fact
        };
        let facts = facts_about(setup, &subject)?.into_iter().map(labelled).collect();
        Self::of(setup, subject, facts)
    }

    fn of(setup: &'a Setup, subject: S, facts: Vec<Fact>) -> Result<Self> {
        let user = subject.user();
        let mut jobs = removable_jobs(setup)?;
        jobs.retain(|job| user.is_none_or(|user| job.maker.user == user) && is_about(job, &subject));

        let mut files = OwnFile::sent_to(setup, "?1 IS NULL OR user = ?1", [user])?;
        if subject.includes_owner() {
            files.extend(OwnFile::attachments(&setup.home));
        }
        files.retain(|file| holds(&file.path(), |text| subject.is_in(text)));
        Ok(Self { setup, subject, facts, deleted: Deleted { jobs, files } })
    }

    /// What people and the model have said of the subject.
    pub fn said(&self) -> Result<Vec<Said>> {
        self.setup.store.read_snapshot(|db| Ok(Changes::find(db, &self.subject)?.said))
    }

    /// The tasks and probes that go.
    pub fn jobs(&self) -> &[Job] {
        &self.deleted.jobs
    }

    /// The tasks, probes and files that go, to follow "deletes". This is `None` if there are none.
    pub fn deletions(&self) -> Option<String> {
        self.deleted.in_words()
    }

    /// Erases the subject, in one commit with `more`, and then rewrites the database so that no copy stays in its files.
    pub fn carry_out(&self, more: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> Result<Erased> {
        let Setup { home, config, store, .. } = self.setup;
        let subject: &dyn Subject = &self.subject;
        // The facts go last, so that after a failure the same request finds the rest.
        self.deleted.remove(self.setup)?;
        if subject.includes_owner() {
            erase_from_chat_history(home, |line| subject.is_likely_in(line))?;
            Journal::new(home, config, store).forget_contents(MAX_SEARCHED_BYTES, |text| subject.is_in(text))?;
        }
        let rewrite = Rewrite::begin(self.setup)?;
        let changes = store.write_synced(|db| {
            let changes = Changes::find(db, subject)?;
            changes.apply(db, subject)?;
            records::erase(db, subject)?;
            for fact in &self.facts {
                facts::remove_in(db, fact)?;
            }
            more(db)?;
            Ok(changes)
        })?;

        let mut done = format!(
            "Erased {} and what stood in {}",
            counted(self.facts.len(), "fact"),
            counted(changes.said.len(), "message")
        );
        done.extend(self.deletions().map(|deletions| format!(", and deleted {deletions}")));
        let mut remains = Remains::default();
        if subject.includes_owner() {
            remains = Remains::of(self.setup, subject)?;
            remains.add_backups(self.setup);
        }
        if !changes.doubtful.is_empty() {
            let remedy =
                if subject.includes_owner() { " (`toolkeep memory forget --text WORDS` erases those too)" } else { "" };
            let messages = counted(changes.doubtful.len(), "message");
            remains.places.insert(0, format!("{messages} in which the same words seem to mean something else{remedy}"));
        }
        Erased::after_rewriting(rewrite, done, remains)
    }
}

fn facts_about(setup: &Setup, subject: &dyn Subject) -> Result<Vec<(String, Fact)>> {
    let mut found = Vec::new();
    for (user, fact) in facts::of_everyone(&setup.store)? {
        let is_meant = |version: &Fact| subject.is_in(&version.to_string());
        let is_searched = subject.user().is_none_or(|searched| searched == user);
        if is_searched && (is_meant(&fact) || facts::history(&setup.store, &fact)?.iter().any(is_meant)) {
            found.push((user, fact));
        }
    }
    Ok(found)
}

/// The jobs that were made by calls. Those of the config are the owner's to edit.
pub(crate) fn removable_jobs(setup: &Setup) -> Result<Vec<Job>> {
    let mut jobs = jobs_of(setup).all(&[Kind::Reminder, Kind::Turn, Kind::Probe])?;
    jobs.retain(|job| job.source == Source::Tool);
    Ok(jobs)
}

fn jobs_of(setup: &Setup) -> Jobs {
    Jobs { store: setup.store.clone(), config: setup.config.clone() }
}

fn is_about(job: &Job, subject: &dyn Subject) -> bool {
    let work = match &job.work {
        Work::Task(task) => json!([task.prompt, task.message, task.urls, task.commands, task.on, task.filter]),
        other => json!(other),
    };
    let is_for_it =
        job.maker.recipient.as_ref().is_some_and(|to| subject.has_identity(&to.identity) || subject.is_in(&to.name));
    is_for_it || subject.is_in(&format!("{} {}\n{}", job.name(), texts_in(&work.to_string()), job.maker.words))
}

impl Deleted {
    pub(crate) fn in_words(&self) -> Option<String> {
        // A task's name or a file's may hold the very thing that is being erased, so neither is given.
        let ids: Vec<String> = self.jobs.iter().map(|job| job.id.to_string()).collect();
        let jobs = (!ids.is_empty()).then(|| format!("{} (id {})", counted(ids.len(), "task"), some_of(&ids)));
        let files = (!self.files.is_empty()).then(|| format!("{} from chats", counted(self.files.len(), "file")));
        let parts: Vec<String> = jobs.into_iter().chain(files).collect();
        (!parts.is_empty()).then(|| parts.join(" and "))
    }

    pub(crate) fn remove(&self, setup: &Setup) -> Result<()> {
        for job in &self.jobs {
            jobs_of(setup).remove(job)?;
            setup.store.write(|db| db.execute("UPDATE usage_tasks SET name = '' WHERE task = ?", [job.id]))?;
        }
        self.files.iter().try_for_each(|file| file.remove(setup))
    }
}

impl Erased {
    pub(crate) fn after_rewriting(rewrite: Rewrite<'_>, done: String, mut remains: Remains) -> Result<Self> {
        if !rewrite.finish()? {
            remains
                .places
                .push("the database's log, which another program is reading, until toolkeep next ends".into());
        }
        Ok(Self { done, remains })
    }

    /// The labels of the names that it gives.
    pub fn labels(&self) -> &Labels {
        &self.remains.labels
    }
}

impl fmt::Display for Erased {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}. The audit log keeps only that calls happened.", self.done)?;
        for place in &self.remains.places {
            writeln!(f, "It may remain in {place}.")?;
        }
        write!(
            f,
            "Backups and exports that were made earlier, the model's provider and chat services keep their own copies."
        )
    }
}
