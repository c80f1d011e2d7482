//! The plugins on offer, and when they change.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rmcp::model::Tool;
use tokio::sync::watch;
use toolkeep_core::parameters_of;
use toolkeep_gate::{Gate, Provenance, Tools};

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Gives the gate on the latest config.
pub type CurrentGate = Box<dyn Fn() -> Arc<Gate> + Send + Sync>;

pub(super) struct Offer {
    gate: CurrentGate,
    skills: Vec<String>,
    listed: watch::Sender<Arc<Listed>>,
}

#[derive(Default)]
pub(super) struct Listed {
    /// All the gate's tools, from which these were picked.
    from: Arc<Tools>,
    pub(super) tools: Tools,
    pub(super) described: Vec<Tool>,
}

impl Offer {
    pub(super) async fn watch(gate: CurrentGate, skills: Vec<String>) -> Result<Arc<Self>> {
        let offer = Arc::new(Self { gate, skills, listed: watch::Sender::default() });
        offer.current().await?;
        let watched = offer.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(LOOK_EVERY).await;
                // A client that asks is told what is wrong.
                let _ = watched.current().await;
            }
        });
        Ok(offer)
    }

    pub(super) fn changes(&self) -> watch::Receiver<Arc<Listed>> {
        self.listed.subscribe()
    }

    pub(super) async fn current(&self) -> Result<(Arc<Gate>, Arc<Listed>)> {
        let gate = (self.gate)();
        let from = gate.tools().await?;
        let known = self.listed.borrow().clone();
        if Arc::ptr_eq(&known.from, &from) {
            return Ok((gate, known));
        }
        let is_chosen = |skill: &str| self.skills.is_empty() || self.skills.iter().any(|chosen| chosen == skill);
        let tools = from.filter(|tool| matches!(tool.provenance(), Some(Provenance::Skill(skill)) if is_chosen(skill)));
        let describe = |tool: &dyn toolkeep_gate::Tool| {
            let mut schema = parameters_of(&tool.schema()).as_object().cloned().unwrap_or_default();
            schema.insert("type".into(), "object".into());
            Tool::new(tool.name().to_owned(), tool.description().to_owned(), schema)
        };
        let listed =
            Arc::new(Listed { described: tools.iter().map(|entry| describe(entry.tool())).collect(), tools, from });
        self.listed.send_if_modified(|known| std::mem::replace(known, listed.clone()).described != listed.described);
        Ok((gate, listed))
    }
}
