//! `manage_people`: what each action asks, and what it does.

mod args;
mod purge;

use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use toolkeep_core::{ActionParameters, Builtin, Caller, Context, Denied, Effects, Origin};
use toolkeep_people::{Book, Fact, Person, everyone, fold, is_enabled, upcoming};
use toolkeep_schedule::clock;

use self::args::{Action, Args};
use self::purge::Held;
use crate::machine::Machine;

const MAX_LISTED: usize = 200;
const MAX_UPCOMING: usize = 30;
/// Enough to take "financial" for "finance", and "religion" for "religious".
const STEM_CHARS: usize = 5;
const OFF: &str = "The contact book is off. Action \"enable\" switches it on";
const NAMING: &[&str] = &["name", "id", "person_name"];
const NAMING_A_FACT: &[&str] = &["fact_id", "name", "id", "person_name", "category", "key"];

pub(crate) struct ManagePeople(pub(crate) Arc<Machine>);

#[async_trait]
impl Builtin for ManagePeople {
    const NAME: &str = "manage_people";
    const DESCRIPTION: &str = "Add, list and change the owner's contacts. add_fact also keeps an alias, birthday or \
        anniversary (as category). audit lists unconfirmed facts. purge also erases a person from memory.";
    const ACTIONS: &[ActionParameters] = &[
        ("list", &["name", "person_name", "relationship"]),
        ("enable", &[]),
        ("disable", &[]),
        ("status", &[]),
        ("add", &["name", "person_name", "relationship", "notes", "communication_style"]),
        ("view", NAMING),
        ("update", &["name", "id", "person_name", "relationship", "notes", "communication_style"]),
        ("remove", NAMING),
        ("add_fact", &["name", "id", "person_name", "category", "key", "value"]),
        ("remove_fact", NAMING_A_FACT),
        ("link", &["name", "id", "person_name", "platform_id"]),
        ("export", NAMING),
        ("purge", NAMING),
        ("audit", NAMING),
        ("confirm", NAMING_A_FACT),
        ("upcoming", &[]),
    ];
    type Args = Args;

    fn effects(&self, args: &Args, caller: &Caller) -> Result<Effects> {
        let (is_on, people) = self.book()?;
        let is_typed = caller.origin == Origin::Owner;
        let unless_typed = |why: &str| (!is_typed).then(|| why.to_owned());
        ensure!(is_on || matches!(args.action, Action::Enable | Action::Disable | Action::Status | Action::Add), OFF);
        let is_overheard = &*caller.user != "owner" && caller.mark.is_some();
        let (action, reason) = match args.action {
            Action::List | Action::Audit | Action::Upcoming | Action::View | Action::Export if is_overheard => {
                let whom = args.person(&people).map_or("everyone".into(), ToString::to_string);
                (format!("Show in this group what is kept on {whom}"), None)
            }
            Action::Status | Action::List | Action::Audit | Action::Upcoming => return Ok(Effects::NONE),
            Action::View | Action::Export => return args.person(&people).map(|_| Effects::NONE),
            Action::Enable if is_on => return Ok(Effects::NONE),
            Action::Enable => ("Enable the contact book".into(), unless_typed("it keeps data on other people")),
            Action::Disable => ("Disable the contact book".into(), None),
            Action::Add => {
                let person = details(&args.new_person(&people)?);
                match is_on {
                    true => (format!("Add {person}"), None),
                    false => (
                        format!("Enable the contact book, and add {person}"),
                        Some("the book is off (people.enabled)".into()),
                    ),
                }
            }
            Action::Update => {
                (format!("Change {} to {}", args.person(&people)?, details(&args.changed_person(&people)?)), None)
            }
            Action::Remove => (format!("Remove {}", args.person(&people)?), unless_typed("that cannot be undone")),
            Action::AddFact => {
                let (person, fact) = (args.person(&people)?, args.new_fact()?);
                let action = format!("Note of {person}: {}/{} = {}", fact.category, fact.key, fact.value);
                (action, if is_typed { None } else { self.restriction(&fact)? })
            }
            Action::RemoveFact => {
                args.facts(&people).map(|(person, facts)| (format!("Remove from {person}:{}", lines(&facts)), None))?
            }
            Action::Confirm => {
                let (person, facts) = args.facts(&people)?;
                (
                    format!("Confirm of {person}:{}", lines(&facts)),
                    unless_typed("only you can vouch for what the model inferred"),
                )
            }
            Action::Link => (format!("Link {} to {}", args.person(&people)?, args.identity()?), None),
            Action::Purge => {
                let held = Held::on(&self.0, args.person(&people)?)?;
                (held.summary(), (!is_typed || held.is_beyond_the_book()).then(|| "that cannot be undone".into()))
            }
        };
        let effects =
            if args.action == Action::Purge { Effects::OUTSIDE.with_own_deadline() } else { Effects::INTERNAL };
        let reasons: Vec<String> = caller.doubt().into_iter().chain(reason).collect();
        Ok(if reasons.is_empty() { effects } else { effects.asking(action, reasons.join(", and ")) })
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let (setup, (is_on, people)) = (&self.0.setup, self.book()?);
        let book = Book { store: &setup.store, now: clock::now() };
        match args.action {
            Action::Enable | Action::Disable => {
                book.switch(args.action == Action::Enable)?;
                Ok(if args.action == Action::Enable {
                    "The contact book is on."
                } else {
                    "The contact book is off, and keeps what it holds."
                }
                .into())
            }
            Action::Status if is_on => Ok(format!("The contact book is on. People in it: {}.", people.len())),
            Action::Status => Ok(format!("{OFF}.")),
            Action::Add => {
                let person = args.new_person(&people)?;
                (!is_on).then(|| book.switch(true)).transpose()?;
                Ok(format!("Added {}.", Person { id: book.save(&person)?, ..person }))
            }
            Action::List => {
                let mut found = args.listed(&people);
                found.sort_by_cached_key(|person| fold(&person.name));
                Ok(listing(found.iter().map(ToString::to_string), MAX_LISTED, "Nobody is listed."))
            }
            Action::View => Ok(view(args.person(&people)?)),
            Action::Update => {
                args.changed_person(&people).and_then(|person| book.save(&person).map(|_| format!("Updated {person}.")))
            }
            Action::Remove => {
                let person = args.person(&people)?;
                setup.store.write(|db| toolkeep_people::remove(db, person.id)).map(|()| format!("Removed {person}."))
            }
            Action::AddFact => {
                let is_confirmed =
                    context.caller.origin == Origin::Owner || context.report.lock().approval == Some("owner");
                let (person, fact) = (args.person(&people)?, Fact { is_confirmed, ..args.new_fact()? });
                Ok(format!("Noted of {}: {}", person.name, Fact { id: book.save_fact(person, &fact)?, ..fact }))
            }
            Action::RemoveFact | Action::Confirm => {
                let ((person, facts), confirms) = (args.facts(&people)?, args.action == Action::Confirm);
                facts
                    .iter()
                    .try_for_each(|fact| if confirms { book.confirm(fact.id) } else { book.remove_fact(fact.id) })?;
                Ok(format!(
                    "{} {} of the facts on {}.",
                    if confirms { "Confirmed" } else { "Removed" },
                    facts.len(),
                    person.name
                ))
            }
            Action::Link => {
                let (person, identity) = (args.person(&people)?, args.identity()?);
                book.link(person, &identity).map(|()| format!("Linked {person} to {identity}. That grants no rights."))
            }
            Action::Export => Held::on(&self.0, args.person(&people)?)?.export(context),
            Action::Purge => Held::on(&self.0, args.person(&people)?)?.purge(),
            Action::Audit => {
                let only = args.names_someone().then(|| args.person(&people)).transpose()?;
                let chosen = people.iter().filter(|person| only.is_none_or(|only| only.id == person.id));
                let open = chosen.flat_map(|person| {
                    person
                        .facts
                        .iter()
                        .filter(|fact| !fact.is_confirmed)
                        .map(move |fact| format!("{}: {fact}", person.name))
                });
                Ok(listing(open, MAX_LISTED, "No fact is unconfirmed."))
            }
            Action::Upcoming => {
                let dates = upcoming(&people, clock::zoned(book.now, &setup.config.time_zone()?).date());
                Ok(listing(dates.into_iter().map(|date| date.line), MAX_UPCOMING, "No dates are known."))
            }
        }
    }
}

impl ManagePeople {
    fn book(&self) -> Result<(bool, Vec<Person>)> {
        self.0.setup.store.read(|db| Ok((is_enabled(db, &self.0.setup.config.people)?, everyone(db)?)))
    }

    /// Why the model may not save `fact` on its own.
    fn restriction(&self, fact: &Fact) -> Result<Option<String>> {
        let (config, words) = (&self.0.setup.config, fold(&format!("{} {}", fact.category, fact.key)));
        let is_it = |category: &&String| {
            let stem: String = fold(category).chars().take(STEM_CHARS).collect();
            !stem.is_empty() && format!(" {words}").contains(&format!(" {stem}"))
        };
        let Some(category) = config.people.restricted_categories.iter().find(is_it) else { return Ok(None) };
        let rule = format!("{category} is in people.restricted_categories, which are never inferred");
        // Nobody would see the question.
        ensure!(!config.approvals.auto_approve, Denied(format!("Denied: {rule}. The owner can add it with /call.")));
        Ok(Some(rule))
    }
}

fn listing(lines: impl Iterator<Item = String>, most: usize, none: &str) -> String {
    let mut lines: Vec<String> = lines.collect();
    if lines.len() > most {
        let more = lines.drain(most..).count();
        lines.push(format!("And {more} more."));
    }
    if lines.is_empty() { none.into() } else { lines.join("\n") }
}

fn lines(facts: &[&Fact]) -> String {
    facts.iter().map(|fact| format!("\n{fact}")).collect()
}

fn labelled(fields: &[(&str, &str)]) -> String {
    fields.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("\n{label}: {text}")).collect()
}

fn details(person: &Person) -> String {
    person.name.clone()
        + &labelled(&[("Relationship", &person.relationship), ("Style", &person.style), ("Notes", &person.notes)])
}

fn view(person: &Person) -> String {
    let fields =
        labelled(&[("Style", &person.style), ("Notes", &person.notes), ("Linked to", &person.links.join(", "))]);
    format!("{person}{fields}{}", lines(&person.facts.iter().collect::<Vec<_>>()))
}
