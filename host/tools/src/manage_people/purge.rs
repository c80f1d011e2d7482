//! All that is held on one person: their entry, and whatever else in memory names them.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};
use toolkeep_core::{Builtin, Context};
use toolkeep_memory::Traces;
use toolkeep_people::{Fact, Mentions, Person};
use toolkeep_schedule::{Job, Jobs, Kind, Work};

use super::ManagePeople;
use super::args::Args;
use crate::machine::Machine;

pub(super) struct Held<'a> {
    subject: Subject<'a>,
    jobs: Jobs,
    traces: Traces,
    /// The owner set these on purpose, so they are only pointed out.
    tasks: Vec<Job>,
}

struct Subject<'a> {
    person: &'a Person,
    mentions: Mentions,
}

impl Subject<'_> {
    /// A call of `manage_people` can be about them by an id, or by part of a name.
    fn is_in(&self, tool: Option<&str>, text: &str) -> bool {
        let args = tool.and_then(|_| serde_json::from_str::<Value>(text).ok());
        let is_theirs = |args: &Value| {
            let named = serde_json::from_value::<Args>(args.clone());
            named.is_ok_and(|named| {
                named.names_someone() && !named.candidates(std::slice::from_ref(self.person)).is_empty()
            }) || self.person.facts.iter().any(|fact| args["fact_id"] == fact.id)
        };
        match args {
            Some(args) if tool == Some(ManagePeople::NAME) && is_theirs(&args) => true,
            Some(args) => self.mentions.are_in(&args.to_string().replace("\\n", " ")),
            None => self.mentions.are_in(text),
        }
    }
}

impl<'a> Held<'a> {
    pub(super) fn on(machine: &Machine, person: &'a Person) -> Result<Self> {
        let (subject, setup) = (Subject { person, mentions: Mentions::of(person) }, &machine.setup);
        let traces = Traces::find(&setup.store, &|tool, text| subject.is_in(tool, text))?;
        let jobs = Jobs { store: setup.store.clone(), config: setup.config.clone() };
        let mut tasks = jobs.all(&Kind::TASKS)?;
        tasks.retain(|job| matches!(&job.work, Work::Task(task) if subject.is_in(None, &format!("{} {} {}", task.name, task.prompt, task.message))));
        Ok(Self { subject, jobs, traces, tasks })
    }

    pub(super) fn is_beyond_the_book(&self) -> bool {
        !self.traces.facts.is_empty() || !self.traces.said.is_empty()
    }

    pub(super) fn summary(&self) -> String {
        let (person, Traces { facts, said, .. }) = (self.subject.person, &self.traces);
        let names = person.names().collect::<Vec<_>>().join("\", \"");
        format!(
            "Erase {person}, and all that names \"{names}\": {} remembered facts and {} past messages",
            facts.len(),
            said.len()
        )
    }

    pub(super) fn export(&self, context: &Context) -> Result<String> {
        let (Person { id, name, relationship, notes, style, facts, links }, traces) =
            (self.subject.person, &self.traces);
        let marks = traces.facts.iter().map(|fact| &fact.mark).chain(traces.said.iter().map(|said| &said.mark));
        context.report.lock().mark =
            marks.chain(self.tasks.iter().map(|job| &job.maker.mark)).flatten().next().cloned();
        let fact = |Fact { id, category, key, value, is_confirmed }: &Fact| json!({"fact_id": id, "category": category, "key": key, "value": value, "confirmed": is_confirmed});
        let said = traces.said.iter().map(|said| {
            json!({"at": Timestamp::from_millisecond(said.at).unwrap_or_default().to_string(), "role": said.role, "text": said.text})
        });
        Ok(serde_json::to_string_pretty(&json!({
            "id": id, "name": name, "relationship": relationship, "notes": notes, "communication_style": style, "platform_ids": links,
            "facts": facts.iter().map(fact).collect::<Value>(),
            "remembered": traces.facts.iter().map(ToString::to_string).collect::<Value>(),
            "messages": said.collect::<Value>(),
            "tasks": self.tasks.iter().map(Job::title).collect::<Value>(),
        }))?)
    }

    pub(super) fn purge(&self) -> Result<String> {
        let (subject, store) = (&self.subject, &self.jobs.store);
        store.write_synced(|db| {
            self.traces.erase(db, &|tool, text| subject.is_in(tool, text))?;
            let is_about =
                |tool: &str, args: &str, error: &str| subject.is_in(Some(tool), args) || subject.is_in(None, error);
            toolkeep_gate::audit::erase(db, toolkeep_memory::ERASED, is_about)?;
            toolkeep_schedule::erase(db, &|text| subject.is_in(None, text))?;
            toolkeep_people::remove(db, subject.person.id)
        })?;
        store.compact()?;
        let ids: Vec<String> = self.tasks.iter().map(|job| job.id.to_string()).collect();
        let left = if ids.is_empty() {
            String::new()
        } else {
            format!(" These tasks name them, and are kept: {}.", ids.join(", "))
        };
        Ok(format!(
            "Purged the entry, {} remembered facts and {} past messages.{left}",
            self.traces.facts.len(),
            self.traces.said.len()
        ))
    }
}
