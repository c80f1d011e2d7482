//! Works out which of OpenClaw's agents a bot answers for. Whoever reached only another agent, which may have had far
//! fewer rights, must not reach the imported one.

use serde_json::Value;
use toolkeep_core::json::list;

use super::members::user_id;
use super::openclaw::{OpenClaw, text};

const ANY: &str = "*";

/// The `bindings` that hold for one bot.
pub(super) struct Routes<'a> {
    openclaw: &'a OpenClaw,
    service: &'a str,
    bindings: Vec<&'a Value>,
}

impl<'a> Routes<'a> {
    /// A binding that names no account holds only for the service's default one.
    pub(super) fn of(openclaw: &'a OpenClaw, service: &'a str, account: &str, is_default: bool) -> Self {
        let holds = |binding: &&Value| {
            let wanted = &binding["match"];
            text(&wanted["channel"]).is_some_and(|channel| channel.eq_ignore_ascii_case(service))
                && text(&wanted["accountId"]).map_or(is_default, |id| id == ANY || id.eq_ignore_ascii_case(account))
        };
        Self { openclaw, service, bindings: list(&openclaw.config["bindings"]).iter().filter(holds).collect() }
    }

    /// Whether any of the bot's chats goes to the imported agent.
    pub(super) fn serve_agent(&self) -> bool {
        self.reach_agent(None) || self.bindings.iter().any(|binding| self.is_imported(binding))
    }

    /// Whether the private chat of `person`, or of anyone whom no binding names, goes to the imported agent.
    pub(super) fn reach_agent(&self, person: Option<&str>) -> bool {
        let ranked = self.bindings.iter().filter_map(|binding| Some((self.rank(&binding["match"], person)?, binding)));
        match ranked.min_by_key(|(rank, _)| *rank) {
            Some((_, binding)) => self.is_imported(binding),
            None => self.openclaw.agent == self.openclaw.default_agent,
        }
    }

    fn is_imported(&self, binding: &Value) -> bool {
        text(&binding["agentId"]).is_some_and(|agent| agent.eq_ignore_ascii_case(&self.openclaw.agent))
    }

    /// The binding with the lowest rank wins. One that does not fit the private chat has none.
    fn rank(&self, wanted: &Value, person: Option<&str>) -> Option<u8> {
        let peer = &wanted["peer"];
        if !wanted["guildId"].is_null() {
            return None;
        }
        if peer.is_null() {
            let is_for_team = !wanted["teamId"].is_null();
            return Some(if is_for_team { 2 } else { 3 + u8::from(wanted["accountId"] == ANY) });
        }
        if peer["kind"] != "direct" && peer["kind"] != "dm" {
            return None;
        }
        let id = text(&peer["id"]).map_or_else(|| peer["id"].to_string(), str::to_owned);
        if id == ANY {
            return Some(1);
        }
        (user_id(self.service, &id)? == person?).then_some(0)
    }
}
