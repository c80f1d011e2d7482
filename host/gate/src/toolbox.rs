//! The tools on offer, in registration order.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use serde_json::Value;
use serde_json::value::RawValue;
use toolkeep_core::model::Offer;
use toolkeep_core::names::nearest;
use toolkeep_core::text::one_line;
use toolkeep_core::{Approval, Caller, Effects, Tool, ToolSource, parameters_of};

use crate::approval::guests_reason;
use crate::arguments::Checker;
use crate::search::Index;

/// The built-ins, and after them whatever each source holds at the moment.
pub struct Toolbox {
    builtins: Tools,
    sources: Vec<Arc<dyn ToolSource>>,
    current: Mutex<Option<Current>>,
}

struct Current {
    from: Vec<Arc<[Arc<dyn Tool>]>>,
    tools: Arc<Tools>,
}

/// A list of tools that does not change.
#[derive(Clone, Default)]
pub struct Tools {
    entries: Arc<[Arc<Entry>]>,
    index: Arc<OnceLock<Index>>,
}

/// A tool, with what is derived from its schema when first needed.
pub struct Entry {
    tool: Arc<dyn Tool>,
    offer: OnceLock<Offer>,
    checker: OnceLock<Checker>,
}

impl Toolbox {
    /// Registers `builtins` in the order given.
    pub fn new(builtins: Vec<Arc<dyn Tool>>, sources: Vec<Arc<dyn ToolSource>>) -> Self {
        Self { builtins: Tools::default().with(builtins), sources, current: Mutex::default() }
    }

    pub(crate) async fn current(&self) -> Result<Arc<Tools>> {
        let mut from = Vec::new();
        for source in &self.sources {
            from.push(source.tools().await?);
        }
        let mut current = self.current.lock();
        current.take_if(|current| !current.from.iter().zip(&from).all(|(old, new)| Arc::ptr_eq(old, new)));
        let add = |tools: Tools, more: &Arc<[Arc<dyn Tool>]>| tools.with(more.iter().cloned());
        let rebuild = || Current { tools: Arc::new(from.iter().fold(self.builtins.clone(), add)), from };
        Ok(current.get_or_insert_with(rebuild).tools.clone())
    }
}

impl Tools {
    /// These tools, and then `more`. The first of a name wins, so that nothing shadows a built-in.
    pub fn with(&self, more: impl IntoIterator<Item = Arc<dyn Tool>>) -> Self {
        let more: Vec<Arc<dyn Tool>> = more.into_iter().collect();
        let mut names = HashSet::new();
        let is_first = |tool: &&Arc<dyn Tool>| self.get(tool.name()).is_none();
        let (new, later): (Vec<_>, Vec<_>) = more.iter().partition(|tool| is_first(tool) && names.insert(tool.name()));
        later.iter().for_each(|tool| {
            tracing::warn!("two tools are named {}, so the later is left out; rename its server", tool.name())
        });
        let new = new.into_iter().cloned();
        let new = new.map(|tool| Arc::new(Entry { tool, offer: OnceLock::new(), checker: OnceLock::new() }));
        Self { entries: self.entries.iter().cloned().chain(new).collect(), ..Self::default() }
    }

    /// Those of these tools that are among `names`.
    pub fn only(&self, names: &[String]) -> Self {
        self.filter(|tool| names.iter().any(|name| name == tool.name()))
    }

    /// Those of these tools that `is_kept` says.
    pub fn filter(&self, is_kept: impl Fn(&dyn Tool) -> bool) -> Self {
        Self {
            entries: self.entries.iter().filter(|entry| is_kept(entry.tool())).cloned().collect(),
            ..Self::default()
        }
    }

    /// The tools after the first `skipped` that match `query`, the best first.
    pub fn search(&self, query: &str, skipped: usize) -> impl Iterator<Item = &Entry> {
        let index = self.index.get_or_init(|| Index::of(self.iter().map(Entry::tool)));
        index.rank(query).into_iter().filter(move |&place| place >= skipped).map(|place| &*self.entries[place])
    }

    /// Each tool in order.
    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map(|entry| &**entry)
    }

    /// Whether this call must wait for the calls before it, and those after it for this one.
    pub fn runs_alone(&self, name: &str, args: &str, caller: &Caller) -> bool {
        let prepared = self.get(name).and_then(|entry| entry.prepare(args, caller).ok());
        prepared.is_some_and(|(_, effects)| effects.ordered || effects.approval.is_some())
    }

    /// The tool called `name`.
    pub fn get(&self, name: &str) -> Option<&Entry> {
        self.iter().find(|entry| entry.tool.name() == name)
    }

    pub(crate) fn find(&self, name: &str) -> Result<&Entry> {
        self.get(name).ok_or_else(|| {
            let names = self.iter().map(|entry| entry.tool.name());
            let hint = match nearest(name, names) {
                Some(near) => format!("Did you mean {near}?"),
                None => "`toolkeep tool list` shows them all.".into(),
            };
            anyhow!("There is no tool named \"{}\". {hint}", one_line(name, 80))
        })
    }
}

impl Entry {
    /// The tool itself.
    pub fn tool(&self) -> &dyn Tool {
        &*self.tool
    }

    /// Its name and description on one line.
    pub fn headline(&self) -> String {
        format!("{:<15} {}", self.tool.name(), one_line(self.tool.description(), 100))
    }

    /// The tool as a request offers it.
    pub fn offer(&self) -> &Offer {
        self.offer.get_or_init(|| Offer {
            name: self.tool.name().to_owned(),
            schema: RawValue::from_string(self.tool.schema_text()).expect("a tool's schema is JSON").into(),
        })
    }

    /// The arguments as they will run, and what they will do.
    pub(crate) fn prepare(&self, args: &str, caller: &Caller) -> Result<(Value, Effects)> {
        let name = self.tool.name();
        let is_builtin = self.tool.provenance().is_none();
        let checker = self.checker.get_or_init(|| Checker::new(parameters_of(&self.tool.schema()).clone(), is_builtin));
        let invalid = |error: anyhow::Error| error.context(format!("Invalid arguments for {name}"));
        let args = checker.check(args).map_err(invalid)?;
        self.tool.check_arguments(&args).map_err(invalid)?;
        let effects = self.effects(&args, caller).map_err(invalid)?;
        Ok((args, effects))
    }

    /// The tool's own account, except that whatever is not open to a guest user asks an owner.
    pub(crate) fn effects(&self, args: &Value, caller: &Caller) -> Result<Effects> {
        // The reason could tell a guest user of the owner's files.
        let is_hidden = caller.guest.is_some() && !self.tool.explains_to_guests();
        let discreet = |error| if is_hidden { anyhow!("this call cannot be made as it is") } else { error };
        let mut effects = self.tool.effects(args, caller).map_err(discreet)?;
        let Some(guest) = caller.guest.as_ref().filter(|_| !effects.for_guests || effects.approval.is_some()) else {
            return Ok(effects);
        };
        let (action, besides) = match effects.approval.take() {
            Some(Approval { action, reason, .. }) => (action, format!(", and {reason}")),
            None => (format!("Call {} with {args}", self.tool.name()), String::new()),
        };
        Ok(Effects { covered_by: None, ..effects }.asking(action, guests_reason(guest) + &besides))
    }
}
