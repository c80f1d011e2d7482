//! People and their facts, as the model and the owner read them.

use toolkeep_people::{Fact, Person};

/// At most `most` of `lines`, or the sentence `none` if there are none.
pub(super) fn listing(lines: impl Iterator<Item = String>, most: usize, none: &str) -> String {
    let mut lines: Vec<String> = lines.collect();
    if lines.len() > most {
        let more = lines.drain(most..).count();
        lines.push(format!("And {more} more."));
    }
    if lines.is_empty() { none.into() } else { lines.join("\n") }
}

pub(super) fn fact_lines(facts: &[&Fact]) -> String {
    facts.iter().map(|fact| format!("\n{fact}")).collect()
}

fn labelled(fields: &[(&str, &str)]) -> String {
    fields.iter().filter(|(_, text)| !text.is_empty()).map(|(label, text)| format!("\n{label}: {text}")).collect()
}

pub(super) fn details(person: &Person) -> String {
    person.name.clone()
        + &labelled(&[("Relationship", &person.relationship), ("Style", &person.style), ("Notes", &person.notes)])
}

pub(super) fn view(person: &Person) -> String {
    let fields =
        labelled(&[("Style", &person.style), ("Notes", &person.notes), ("Linked to", &person.links.join(", "))]);
    format!("{person}{fields}{}", fact_lines(&person.facts.iter().collect::<Vec<_>>()))
}
