//! Lists tools, and calls one for a person, with no model.

use std::sync::Arc;

use anyhow::Result;
use serde_json::json;
use toolkeep_agent::SessionId;
use toolkeep_core::Outcome;
use toolkeep_gate::{Caller, Tools};

use crate::app::App;
use crate::callers;
use crate::requester::Requester;

impl App {
    /// The tools that can be called now, in registration order.
    pub async fn list_tools(&self) -> Result<Arc<Tools>> {
        self.services().gate.tools().await
    }

    /// Calls `tool` with `arguments`, which are a JSON object. A failure or a refusal is an outcome like any other.
    pub async fn call_tool(
        &self,
        requester: &Requester,
        session: Option<&SessionId>,
        tool: &str,
        arguments: &str,
    ) -> Outcome {
        self.call_as(&callers::person_in_session(self, requester, session), tool, arguments).await
    }

    /// Lists the reminders and tasks that `requester` may see. Returns `None` if the scheduler is off.
    pub async fn list_tasks(&self, requester: &Requester, session: &SessionId) -> Option<Outcome> {
        if !self.config().scheduler.enabled {
            return None;
        }
        Some(self.call_tool(requester, Some(session), "scheduler", &json!({"action": "list"}).to_string()).await)
    }

    /// Lists the probes with their state. Returns `None` if probes are off.
    pub async fn list_probes(&self, requester: &Requester, session: &SessionId) -> Option<Outcome> {
        if !self.config().health.enabled {
            return None;
        }
        Some(self.call_tool(requester, Some(session), "health_probe", &json!({"action": "list"}).to_string()).await)
    }

    pub(crate) async fn call_as(&self, caller: &Caller, tool: &str, arguments: &str) -> Outcome {
        let gate = self.services().gate.clone();
        gate.call(tool, arguments, caller).await
    }
}
