//! `update_instructions`: changes `instructions.md`, which begins every system prompt. The owner approves the exact difference.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use similar::TextDiff;
use toolkeep_config::files;
use toolkeep_config::{Home, MAX_INSTRUCTIONS_BYTES};
use toolkeep_core::text::one_line;
use toolkeep_gate::{Action, Builtin, Change, Context, Data, Principal, Summary};

use crate::arguments::optional;

/// The owner must be able to read all that they approve.
const MAX_ADDED_CHARS: usize = 4000;

pub(crate) struct UpdateInstructions {
    pub(crate) home: Home,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Args {
    add: Option<String>,
    /// The exact text of one that no longer holds
    remove: Option<String>,
}

struct Edit {
    before: String,
    after: String,
}

#[async_trait]
impl Builtin for UpdateInstructions {
    const NAME: &str = "update_instructions";
    const DESCRIPTION: &str =
        "Change your standing instructions for all chats, when the owner says how to behave from now on.";
    type Args = Args;

    fn describe(&self, args: &Args, _: &Principal) -> Result<Action> {
        Ok(self.plan(args)?.action())
    }

    async fn run(&self, args: Args, context: &Context) -> Result<String> {
        let _lock = self.home.lock_instructions()?;
        let edit = self.plan(&args)?;
        if edit.before == edit.after {
            return Ok("The standing instructions say that already.".into());
        }
        context.check_still_approved(&edit.action())?;
        files::write_atomic(&self.home.instructions(), edit.after.as_bytes())?;
        Ok("The standing instructions are changed. Follow them from this answer on.".into())
    }
}

impl UpdateInstructions {
    fn plan(&self, args: &Args) -> Result<Edit> {
        let added = optional(&args.add);
        let removed = optional(&args.remove);
        ensure!(added.is_some() || removed.is_some(), "give `add`, `remove`, or both to replace an instruction");
        let added = added.unwrap_or_default();
        ensure!(added.chars().count() <= MAX_ADDED_CHARS, "`add` holds at most {MAX_ADDED_CHARS} characters");

        let mut before = self.home.read_instructions()?;
        if !before.is_empty() && !before.ends_with('\n') {
            before.push('\n');
        }
        let after = match removed {
            Some(removed) => replace(&before, removed, added)?,
            None if format!("\n{before}").contains(&format!("\n{added}\n")) => before.clone(),
            None => format!("{before}{added}\n"),
        };
        let most_kib = MAX_INSTRUCTIONS_BYTES >> 10;
        ensure!(
            after.len() as u64 <= MAX_INSTRUCTIONS_BYTES,
            "the standing instructions hold at most {most_kib} KiB; `remove` some first"
        );
        Ok(Edit { before, after })
    }
}

/// Puts `new` where `old` stands in `text`. A line that this leaves with no words, such as a lone bullet, goes too.
fn replace(text: &str, old: &str, new: &str) -> Result<String> {
    let start = match text.match_indices(old).collect::<Vec<_>>()[..] {
        [(start, _)] => start,
        [] if text.trim().is_empty() => bail!("there are no standing instructions yet, so leave `remove` out"),
        [] => bail!("the standing instructions do not hold that text. They are: {}", one_line(text, 2000)),
        _ => bail!("that text stands there more than once; give more of the words around it in `remove`"),
    };
    let end = start + old.len();
    let line_start = text[..start].rfind('\n').map_or(0, |place| place + 1);
    let line_end = text[end..].find('\n').map_or(text.len(), |length| end + length + 1);

    let line = [&text[line_start..start], new, &text[end..line_end]].concat();
    let line = if line.contains(char::is_alphanumeric) { line.as_str() } else { "" };
    Ok([&text[..line_start], line, &text[line_end..]].concat())
}

impl Edit {
    fn action(&self) -> Action {
        let action = Action::reading(Data::Owners);
        if self.before == self.after {
            return action;
        }
        let change = Change::WidensRights("only the owner changes the standing instructions".into());
        action
            .changing(change)
            .external()
            .shown_as(Summary::new("change its standing instructions", self.difference()).with_button("Allow and save"))
    }

    fn difference(&self) -> String {
        let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&self.before, &self.after);
        let mut shown = String::new();
        for change in diff.grouped_ops(1).iter().flatten().flat_map(|operation| diff.iter_changes(operation)) {
            shown += &format!("{} {change}", change.tag());
        }
        shown.trim_end().to_owned()
    }
}
