//! `read_result`: the rest of a clipped result, or one that has left the context.

use anyhow::{Context as _, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use toolkeep_core::text::head;
use toolkeep_gate::{Action, Builtin, Context, Data, Principal};
use toolkeep_store::Store;

use crate::context::rest_note;
use crate::session::{CLIP_CHARS, Stored};

/// Leaves room for the note at its end, so that a page is not itself clipped.
const PAGE_CHARS: usize = CLIP_CHARS - 200;
const PRUNED: &str = "[This result was old, and has been removed.]";

pub(crate) struct ReadResult(pub(crate) Store);

/// The result numbered `id` in the session of the call that `context` belongs to, which takes on its labels.
pub fn whole_result(store: &Store, id: i64, context: &Context) -> Result<String> {
    let session = context.principal().session().map_or("", |session| session);
    if context.principal().is_guest_in_group() {
        let is_withheld = is_of_an_earlier_turn(store, session, id)?;
        ensure!(
            !is_withheld,
            "The group was not shown the results of earlier turns, so a guest user cannot read them."
        );
    }
    let stored = Stored::result(store, session, id)?;
    let result = stored.with_context(|| format!("This session has no result with the id {id}."))?.message;
    context.pass_on_labels(&result.labels);
    Ok(result.text)
}

fn is_of_an_earlier_turn(store: &Store, session: &str, id: i64) -> Result<bool> {
    let later_turn = "SELECT 1 FROM messages WHERE session = ? AND id > ? AND role = 'user'
                      AND (text != '' OR extra -> 'images' IS NOT NULL) AND extra -> 'joins' IS NULL";
    store.read(|db| db.prepare(later_turn)?.exists((session, id)))
}

/// Empties the results from before the time `oldest`. Their rows stay, since each call must have one.
pub fn prune_results(store: &Store, oldest: i64) -> Result<()> {
    let query = "SELECT id FROM messages WHERE created_at < ? AND role = 'tool' AND text != ?";
    let old: Vec<i64> = store.read(|db| db.prepare(query)?.query_map((oldest, PRUNED), |row| row.get(0))?.collect())?;
    let update = "UPDATE messages SET text = ?, extra = json_remove(extra, '$.images') WHERE id = ?";
    for batch in old.chunks(100) {
        store.write(|db| batch.iter().try_for_each(|id| db.prepare_cached(update)?.execute((PRUNED, id)).map(drop)))?;
    }
    Ok(())
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    id: i64,
    /// In characters
    offset: Option<usize>,
}

#[async_trait]
impl Builtin for ReadResult {
    const NAME: &str = "read_result";
    const DESCRIPTION: &str = "Read a tool result that was clipped or has left the context.";
    type Args = Args;

    fn describe(&self, _: &Args, _: &Principal) -> Result<Action> {
        Ok(Action::reading(Data::Open))
    }

    async fn run(&self, Args { id, offset }: Args, context: &Context) -> Result<String> {
        let text = whole_result(&self.0, id, context)?;
        let offset = offset.unwrap_or(0);
        let total = text.chars().count();
        ensure!(offset <= total, "The offset is past the end: result {id} has {total} characters.");

        let page = head(&text[head(&text, offset).len()..], PAGE_CHARS);
        let next = offset + PAGE_CHARS;
        Ok(if next < total { format!("{page}\n{}", rest_note(id, next, total)) } else { page.to_owned() })
    }
}
