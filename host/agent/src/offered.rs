//! Which tools a request holds. The rest wait until `find_tools` finds them.

use std::sync::Arc;

use anyhow::Result;
use toolkeep_core::ToolCall;
use toolkeep_core::model::Offer;
use toolkeep_gate::{Builtin, Entry, Tool, Tools};

use crate::find_tools::FindTools;
use crate::session::Session;
use crate::small::PlainTool;

/// Of the tools that a session has found, the latest this many stay in its requests.
const MAX_KEPT: usize = 25;
/// How many tools of skills and servers a small model is offered beside the plain ones.
const MAX_ADDED_FOR_SMALL_MODEL: usize = 8;

pub(crate) struct OfferedTools {
    /// This includes the tools that are not offered, since a model that knows a name need not search for it.
    pub(crate) callable: Tools,
    always: Vec<Offer>,
    plain: Vec<&'static PlainTool>,
}

impl OfferedTools {
    /// Offers the first `max_tools` of `tools`, and then `loop_tools`.
    pub(crate) fn full(tools: Arc<Tools>, max_tools: usize, loop_tools: &[Arc<dyn Tool>]) -> Self {
        let count = tools.iter().count();
        let finder = (count > max_tools).then(|| FindTools::new(tools.clone(), max_tools).into_tool());
        let callable = tools.with(loop_tools.iter().cloned().chain(finder));
        let offered = callable.iter().take(count.min(max_tools)).chain(callable.iter().skip(count));
        let always = offered.map(|entry| entry.offer().clone()).collect();
        Self { callable, always, plain: Vec::new() }
    }

    /// Offers the plain tools, a few of those that the owner has added, and then `loop_tools`.
    pub(crate) fn small(tools: &Tools, max_tools: usize, loop_tools: &[Arc<dyn Tool>]) -> Self {
        let plain = PlainTool::available(tools);
        let is_added = |entry: &&Entry| {
            entry.tool().provenance().is_some() && plain.iter().all(|plain| plain.name != entry.tool().name())
        };
        let added = tools.iter().filter(is_added).take(MAX_ADDED_FOR_SMALL_MODEL).map(|entry| entry.offer().clone());
        let mut always: Vec<Offer> = plain.iter().map(|plain| plain.offer()).chain(added).take(max_tools).collect();

        let hidden = tools.filter(|tool| always.iter().all(|offer| offer.name != tool.name()));
        let callable = tools.with(loop_tools.iter().cloned().chain([FindTools::plain(hidden).into_tool()]));
        always.extend(callable.iter().skip(tools.iter().count()).map(|entry| entry.offer().clone()));
        Self { callable, always, plain }
    }

    /// What was found comes last, and in the order of finding, so that a provider's cache keeps what it can.
    pub(crate) fn offers(&self, session: &Session) -> Vec<Offer> {
        let is_new = |name: &&String| self.always.iter().all(|offer| offer.name != **name);
        let found = found_in(session).into_iter().filter(is_new).filter_map(|name| self.callable.get(name));
        self.always.iter().chain(found.map(Entry::offer)).cloned().collect()
    }

    /// `call` as the gate will see it, which differs where it is that of a plain tool.
    pub(crate) fn real_call(&self, call: &ToolCall) -> Result<ToolCall> {
        match self.plain.iter().find(|plain| plain.name == call.name) {
            Some(plain) => plain.real_call(call),
            None => Ok(call.clone()),
        }
    }
}

/// The names of the tools that `session` has found and still keeps, the oldest first.
fn found_in(session: &Session) -> Vec<&String> {
    let mut found: Vec<&String> = Vec::new();
    for latest in session.messages.iter().map(|stored| &stored.message.found) {
        let new: Vec<&String> = latest.iter().filter(|name| !found.contains(name)).collect();
        let surplus = (found.len() + new.len()).saturating_sub(MAX_KEPT);
        found.extract_if(.., |name| !latest.contains(name)).take(surplus).for_each(drop);
        found.extend(new);
    }
    found
}
