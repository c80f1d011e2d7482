//! Standing approvals: the rules that the owner answered "always" to.

use anyhow::Result;
use rusqlite::params;
use serde::Serialize;
use toolkeep_config::{Config, PermissionMode};
use toolkeep_core::Caller;
use toolkeep_store::{Store, now_ms};

/// The standing approvals, as one permission mode sees them.
#[derive(Clone)]
pub struct Standing {
    store: Store,
    by_session: bool,
}

/// One standing approval.
#[derive(Debug, Serialize)]
pub struct Rule {
    /// Its number, by which it is revoked.
    pub id: i64,
    /// The tool that it is for.
    pub tool: String,
    /// What it covers.
    pub rule: String,
    /// The one session in which it holds, if it does not last.
    pub session: Option<String>,
    /// When it was given, in milliseconds since 1970.
    pub created_at: i64,
}

impl Standing {
    /// What the audit log says of a call that one of these covered.
    pub const WORD: &str = "standing approval";

    /// Those in `store`.
    pub fn new(config: &Config, store: &Store) -> Self {
        Self { store: store.clone(), by_session: config.terminal.permission_mode == PermissionMode::Cautious }
    }

    /// The session that a rule is kept for: empty where it lasts, and `None` where none can be kept.
    fn scope<'a>(&self, caller: &'a Caller) -> Option<&'a str> {
        let scope = if self.by_session { caller.conversation().map(|session| &**session) } else { Some("") };
        scope.filter(|_| caller.has_standing())
    }

    /// Whether the owner has approved `rule` for `caller`. If that cannot be read, they are asked.
    pub fn holds(&self, tool: &str, rule: &str, caller: &Caller) -> bool {
        let query = "SELECT 1 FROM approvals WHERE tool = ? AND rule = ? AND session = ?";
        let exists = |session| self.store.read(|db| db.prepare_cached(query)?.exists([tool, rule, session]));
        self.scope(caller).is_some_and(|session| exists(session).unwrap_or(false))
    }

    /// What the owner is told of "always", where it would hold.
    pub(crate) fn offer(&self, rules: &[String], caller: &Caller) -> Option<String> {
        let span = if self.scope(caller)?.is_empty() { "From now on" } else { "In this session" };
        (!rules.is_empty()).then(|| format!("{span}, allow {}", rules.join(", and ")))
    }

    pub(crate) fn grant(&self, tool: &str, rules: &[String], caller: &Caller) -> Result<()> {
        let insert = "INSERT OR IGNORE INTO approvals (tool, rule, session, created_at) VALUES (?, ?, ?, ?)";
        let session = self.scope(caller);
        self.store.write(|db| {
            rules.iter().try_for_each(|rule| db.execute(insert, params![tool, rule, session, now_ms()]).map(drop))
        })
    }

    /// All of them, oldest first.
    pub fn list(&self) -> Result<Vec<Rule>> {
        self.store.read(|db| {
            let mut all =
                db.prepare("SELECT id, tool, rule, nullif(session, ''), created_at FROM approvals ORDER BY id")?;
            let rows = all.query_map([], |row| {
                let (id, tool, rule, session, created_at) = row.try_into()?;
                Ok(Rule { id, tool, rule, session, created_at })
            });
            rows?.collect()
        })
    }

    /// Removes those with these numbers.
    pub fn revoke(&self, ids: &[i64]) -> Result<()> {
        let delete = "DELETE FROM approvals WHERE id = ?";
        self.store.write_synced(|db| ids.iter().try_for_each(|id| db.execute(delete, [id]).map(drop)))
    }
}
