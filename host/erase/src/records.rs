//! Takes a subject out of the logs and the smaller tables.

use rusqlite::types::Value;
use rusqlite::{Connection, params};
use toolkeep_memory::sessions::ERASED;

use crate::subject::{Subject, texts_in, without_sentences};

/// What a label says once the source that it named is erased.
pub(crate) const ERASED_SOURCE: &str = "a source that was erased";

/// These select the rows of the person whom `?1` names, or all rows if that is NULL.
const IN_SESSIONS: &str = "(?1 IS NULL OR session IN (SELECT id FROM sessions WHERE user = ?1))";
const OF_USER: &str = "(?1 IS NULL OR user = ?1)";
const OF_CALLER: &str = "(?1 IS NULL OR user = ?1 OR session IN (SELECT id FROM sessions WHERE user = ?1))";
const OF_JOBS: &str = "(?1 IS NULL OR job IN (SELECT id FROM jobs WHERE maker ->> 'user' = ?1))";
const OF_NOTICES: &str = "(coalesce(?1, 'owner') = 'owner' OR notice ->> '$.chats[0]' = ?1)";
const OWNERS: &str = "coalesce(?1, 'owner') = 'owner'";

/// One kind of text in one table.
struct Column {
    table: &'static str,
    /// What tells its rows apart.
    key: &'static str,
    text: &'static str,
    whose: &'static str,
    /// The assignment that blanks it. With none, the row is deleted.
    blank: Option<&'static str>,
}

const fn column(table: &'static str, key: &'static str, text: &'static str, whose: &'static str) -> Column {
    Column { table, key, text, whose, blank: None }
}

impl Column {
    const fn blanked(self, assignment: &'static str) -> Self {
        Self { blank: Some(assignment), ..self }
    }

    fn erase(&self, db: &Connection, user: Option<&str>, is_meant: impl Fn(&str) -> bool) -> rusqlite::Result<()> {
        let Self { table, key, text, whose, blank } = self;
        let mut query = db.prepare(&format!("SELECT {key}, {text} FROM {table} WHERE {whose} AND {text} != ''"))?;
        let mut keys = Vec::new();
        for row in query.query_map([user], |row| <(Value, String)>::try_from(row))? {
            let (key, text) = row?;
            if is_meant(&texts_in(&text)) {
                keys.push(key);
            }
        }
        let change = blank.map_or(format!("DELETE FROM {table}"), |blank| format!("UPDATE {table} SET {blank}"));
        let mut change = db.prepare(&format!("{change} WHERE {whose} AND {key} = ?2"))?;
        keys.iter().try_for_each(|key| change.execute(params![user, key]).map(drop))
    }
}

/// Nobody wrote these texts and nothing depends on them, so one is erased if it is likely about the subject.
const LOGS: [Column; 10] = [
    column("audit", "id", "error", OF_CALLER).blanked("error = '[erased]'"),
    column("audit", "id", "touched", OF_CALLER).blanked("touched = NULL"),
    column("known_urls", "url", "url", IN_SESSIONS),
    column("browser_pages", "session", "url", IN_SESSIONS),
    column("runs", "id", "text", OF_JOBS).blanked("text = ''"),
    column("listeners", "job", "failure", OF_JOBS).blanked("failure = '[erased]'"),
    column("last_uses", "target", "target", OWNERS),
    column("page_items", "id", "text || ' ' || coalesce(path, '')", OWNERS),
    column("usage_tasks", "session", "name", OWNERS).blanked("name = ''"),
    column("undelivered", "id", "excerpt", OWNERS).blanked("excerpt = ''"),
];

/// These texts are still in use, so one is erased only if it is surely about the subject.
const RECORDS: [Column; 7] = [
    column("notices", "id", "notice", OF_NOTICES),
    column("events", "id", "text", OF_JOBS).blanked("text = NULL, mark = NULL"),
    column("events", "id", "mark", OF_JOBS).blanked("mark = 'a source that was erased'"),
    column("listeners", "job", "cursor", OF_JOBS).blanked("cursor = NULL, has_begun = 0"),
    column("approvals", "id", "scope", OWNERS),
    column("audit", "id", "mark", OF_CALLER).blanked("mark = 'a source that was erased'"),
    column("sessions", "id", "mark", OF_USER).blanked("mark = 'a source that was erased'"),
];

pub(crate) fn erase(db: &Connection, subject: &dyn Subject) -> rusqlite::Result<()> {
    for column in &LOGS {
        column.erase(db, subject.user(), |text| subject.is_likely_in(text))?;
    }
    for column in &RECORDS {
        column.erase(db, subject.user(), |text| subject.is_in(text))?;
    }
    erase_arguments(db, subject)?;
    erase_message_being_answered(db, subject)
}

/// The audit log keeps that each call happened, when, for whom, and under which rule.
fn erase_arguments(db: &Connection, subject: &dyn Subject) -> rusqlite::Result<()> {
    let mut query = db.prepare(&format!("SELECT id, tool, arguments FROM audit WHERE {OF_CALLER}"))?;
    let mut ids = Vec::new();
    for row in query.query_map([subject.user()], |row| <(i64, String, String)>::try_from(row))? {
        let (id, tool, arguments) = row?;
        if subject.is_in_call(&tool, &arguments) {
            ids.push(id);
        }
    }
    let blank = "UPDATE audit SET arguments = '{}', error = iif(error IS NULL, NULL, ?) WHERE id = ?";
    ids.iter().try_for_each(|id| db.prepare_cached(blank)?.execute(params![ERASED, id]).map(drop))
}

/// The request to forget something may well repeat it, and stays in the daemon's queue until it is answered.
fn erase_message_being_answered(db: &Connection, subject: &dyn Subject) -> rusqlite::Result<()> {
    let query = format!(
        "SELECT id, message ->> 'text' FROM incoming
         WHERE attempts > 0 AND message ->> 'text' != '' AND chat IN (SELECT id FROM chats WHERE {IN_SESSIONS})"
    );
    let messages: Vec<(i64, String)> =
        db.prepare(&query)?.query_map([subject.user()], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (id, text) in messages {
        let cleaned = without_sentences(&text, subject, |text| subject.fits(text));
        db.execute("UPDATE incoming SET message = json_set(message, '$.text', ?) WHERE id = ?", params![cleaned, id])?;
    }
    Ok(())
}
