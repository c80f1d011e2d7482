//! The commands of a chat. None of these calls a model.

use anyhow::{Result, bail, ensure};
use toolkeep_agent::{SessionId, session_model, set_session_model, usage};
use toolkeep_core::model::Usage;
use toolkeep_core::text::one_line;
use toolkeep_core::{Caller, Dispatch, Outcome};
use toolkeep_skills::Summary;

use crate::Services;

const MAX_MODEL_CHARS: usize = 200;

const HELP: &str = "\
/new             Start a new session
/tools           List the tools
/skills          List the skills
/skill NAME TEXT Load a skill's instructions with this message
/cost            Show the tokens used
/model [NAME]    Show this session's model, or change it (`default` changes it back)
/call TOOL JSON  Call a tool yourself, with no model
/help            Show this";

/// A line that starts with a command's name.
pub(crate) struct Command<'a> {
    pub(crate) name: String,
    rest: &'a str,
}

/// What a command gives.
pub(crate) enum Response {
    Text(String),
    Call(Outcome),
}

impl<'a> Command<'a> {
    /// `None` for a message, such as one that starts with a path.
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let (name, rest) = first_word(line.trim_start().strip_prefix('/')?);
        // `/skill` is part of a message, which the agent reads.
        let is_command = name.chars().all(|c| c.is_ascii_alphabetic()) && !name.eq_ignore_ascii_case("skill");
        is_command.then(|| Self { name: name.to_ascii_lowercase(), rest })
    }

    pub(crate) async fn run(&self, services: &Services, session: &mut SessionId, caller: &Caller) -> Result<Response> {
        let lines = |lines: Vec<String>| lines.join("\n");
        Ok(Response::Text(match self.name.as_str() {
            "help" | "" => HELP.into(),
            "new" => renew(services, session, caller)?,
            "tools" => lines(services.gate.tools().await?.iter().map(|entry| entry.headline()).collect()),
            "skills" => lines(services.skills.list("").await?.iter().map(Summary::headline).collect()),
            "cost" => cost(services, session)?,
            "model" => model(services, session, caller, self.rest)?,
            "call" => {
                let (tool, args) = first_word(self.rest);
                ensure!(!tool.is_empty(), "name a tool, as in /call calculate {{\"expression\":\"17*23\"}}");
                let caller = Caller { session: Some(session.name().clone()), ..caller.clone() };
                return Ok(Response::Call(services.gate.clone().dispatch(tool, args, &caller).await));
            }
            name => bail!("there is no command /{}; /help lists them", one_line(name, 40)),
        }))
    }
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

fn renew(services: &Services, session: &mut SessionId, caller: &Caller) -> Result<String> {
    let fresh = SessionId::fresh();
    if let Some(model) = session_model(&services.store, session)? {
        set_session_model(&services.store, &fresh, &caller.user, Some(&model))?;
    }
    let old = std::mem::replace(session, fresh);
    Ok(format!("This is a new session, {session}. The last one is kept as {old}."))
}

fn model(services: &Services, session: &SessionId, caller: &Caller, name: &str) -> Result<String> {
    ensure!(name.chars().count() <= MAX_MODEL_CHARS, "a model's name has at most {MAX_MODEL_CHARS} characters");
    if !name.is_empty() {
        let chosen = Some(name).filter(|name| !name.eq_ignore_ascii_case("default"));
        set_session_model(&services.store, session, &caller.user, chosen)?;
    }
    services.agent.provider()?;
    let model = session_model(&services.store, session)?;
    Ok(format!("This session uses {}.", model.as_ref().unwrap_or(&services.config.provider.models.primary)))
}

fn cost(services: &Services, session: &SessionId) -> Result<String> {
    let describe = |used: Usage| {
        let price = if used.cost > 0.0 { format!(", ${:.4}", used.cost) } else { String::new() };
        let Usage { input_tokens, cached_tokens, output_tokens, .. } = used;
        format!(
            "{} tokens ({input_tokens} in, of which {cached_tokens} cached; {output_tokens} out){price}",
            used.tokens()
        )
    };
    let (store, budget) = (&services.store, services.config.state.daily_token_budget);
    let budget = if budget > 0 { format!(", of a budget of {budget}") } else { String::new() };
    let today = usage::today(store, &services.config.time_zone()?)?;
    Ok(format!("This session: {}\nToday: {}{budget}", describe(usage::of_session(store, session)?), describe(today)))
}
