//! The signed-in browsers and the API's tokens. Only the digest of each one's secret is stored.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, OptionalExtension, Row, params};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::sleep;
use toolkeep_core::text::one_line;
use toolkeep_core::{WEB_KEY_PREFIX, sha256};
use toolkeep_gate::Change;
use toolkeep_schedule::clock;

use crate::app::App;
use crate::requester::Requester;
use crate::roles::Role;

/// A browser that has not been used for this long is signed out.
const BROWSER_IDLE_MS: i64 = 30 * 24 * 3_600_000;
/// A use is recorded no more often than this, so that reading a page writes nothing.
const RECORD_USE_EVERY_MS: i64 = 60_000;
/// Another process may revoke a key, so the key of a running turn is looked up this often.
const CHECK_KEY_EVERY: Duration = Duration::from_secs(1);
const MAX_TOKENS: usize = 100;
const MAX_NAME_CHARS: usize = 60;
const SELECT: &str = "SELECT id, kind, name, maker, created_at, used_at FROM web_keys WHERE kind != 'code'";

/// One signed-in browser, or one token.
#[derive(Clone, Debug)]
pub struct WebKey {
    /// Its number, by which it is revoked.
    pub id: i64,
    /// Which of the two it is.
    pub kind: WebKeyKind,
    /// The browser's make, or what the owner has called the token.
    pub name: String,
    /// When it was made.
    pub created_at: i64,
    /// When it was last used, to within a minute.
    pub used_at: Option<i64>,
    /// The owner whose chat it came from, unless it came from the terminal.
    pub(super) maker: Option<String>,
}

/// What holds a key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WebKeyKind {
    /// A browser, in which the owner sees and approves things.
    Browser,
    /// A script, which approves nothing.
    Token,
}

impl WebKeyKind {
    /// The word for it in the database and in lists.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Browser => "browser",
            Self::Token => "token",
        }
    }
}

impl WebKey {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (id, kind, name, maker, created_at, used_at): (_, String, _, _, _, _) = row.try_into()?;
        let kind = if kind == WebKeyKind::Browser.as_str() { WebKeyKind::Browser } else { WebKeyKind::Token };
        Ok(Self { id, kind, name, maker, created_at, used_at })
    }
}

impl App {
    /// Finds the key of this `kind` that has `secret`, if it still holds.
    pub fn authenticate(&self, kind: WebKeyKind, secret: &SecretString) -> Result<Option<WebKey>> {
        let query = format!("{SELECT} AND kind = ? AND digest = ?");
        let values = params![kind.as_str(), sha256(secret.expose_secret())];
        let found =
            self.store().read(|db| db.prepare_cached(&query)?.query_one(values, WebKey::from_row).optional())?;
        let Some(key) = found.filter(|key| self.still_holds(key)) else { return Ok(None) };

        let now = clock::now();
        if key.used_at.is_none_or(|used_at| now - used_at >= RECORD_USE_EVERY_MS) {
            // A full disk must not lock the owner out of the page that tells them of it.
            let _ = self.store().write(|db| db.execute("UPDATE web_keys SET used_at = ? WHERE id = ?", [now, key.id]));
        }
        Ok(Some(key))
    }

    /// The browsers and tokens that hold, oldest first.
    pub fn web_keys(&self) -> Result<Vec<WebKey>> {
        let mut keys = self.stored_keys()?;
        keys.retain(|key| self.still_holds(key));
        Ok(keys)
    }

    /// Makes a token, and returns its number and its secret. That is never shown again.
    pub async fn create_web_token(&self, requester: &Requester, name: &str) -> Result<(i64, SecretString)> {
        let name = name.trim();
        ensure!(
            (1..=MAX_NAME_CHARS).contains(&name.chars().count()),
            "a token's name has 1 to {MAX_NAME_CHARS} characters"
        );
        let count = self.web_keys()?.iter().filter(|key| key.kind == WebKeyKind::Token).count();
        ensure!(count < MAX_TOKENS, "there are {MAX_TOKENS} tokens already; revoke one first");

        let name = one_line(name, MAX_NAME_CHARS);
        let maker = requester.web_key().and_then(|key| key.maker.as_deref());
        let change = Change::WidensRights("a token lets a script talk to your agent".into());
        let create = async {
            let secret = new_secret()?;
            let id = self.store().write_synced(|db| insert(db, WebKeyKind::Token.as_str(), &secret, &name, maker))?;
            Ok((id, secret))
        };
        self.change(requester, "web_token", json!({"name": name}), change, create).await
    }

    /// Revokes the keys with these `ids`, and returns them. If any id is unknown, none is revoked.
    pub async fn revoke_web_keys(&self, requester: &Requester, ids: &[i64]) -> Result<Vec<WebKey>> {
        let (mut keys, lapsed): (Vec<_>, Vec<_>) =
            self.stored_keys()?.into_iter().partition(|key| self.still_holds(key));
        if let Some(id) = ids.iter().find(|id| keys.iter().all(|key| key.id != **id)) {
            bail!("there is no browser or token {id}, so none was revoked; `toolkeep web list` shows them");
        }
        keys.retain(|key| ids.contains(&key.id));

        // A link that is still open would let whoever is being shut out sign in again. So would a key that no list
        // shows, once its maker is an owner again.
        let ending: Vec<i64> = keys.iter().chain(&lapsed).map(|key| key.id).collect();
        let delete = "DELETE FROM web_keys WHERE id IN (SELECT value FROM json_each(?)) OR kind = 'code'";
        let revoke = async { self.store().write_synced(|db| db.execute(delete, [json!(ending).to_string()])) };
        self.change(requester, "web_revoke", json!({"ids": ids}), Change::Routine, revoke).await?;
        Ok(keys)
    }

    /// Whether a question that only the page shows can be seen by anyone.
    pub(crate) fn has_signed_in_browser(&self) -> bool {
        let is_served = self.resources.page_listener.lock().is_some();
        is_served && self.web_keys().is_ok_and(|keys| keys.iter().any(|key| key.kind == WebKeyKind::Browser))
    }

    /// Whether `key`, which held when it was shown, has not been revoked since.
    pub(crate) fn is_still_signed_in(&self, key: &WebKey) -> Result<bool> {
        Ok(self.web_keys()?.iter().any(|known| known.id == key.id))
    }

    /// Stops the work of `requester` once its key is revoked, for as long as the result is kept.
    pub(crate) fn stop_when_signed_out(self: &Arc<Self>, requester: &Requester) -> JoinSet<()> {
        let mut watcher = JoinSet::new();
        let Some(key) = requester.web_key().cloned() else { return watcher };
        let app = self.clone();
        let cancel = requester.cancel.clone();
        watcher.spawn(async move {
            while app.is_still_signed_in(&key).unwrap_or(true) {
                sleep(CHECK_KEY_EVERY).await;
            }
            cancel.cancel();
        });
        watcher
    }

    fn stored_keys(&self) -> Result<Vec<WebKey>> {
        let query = format!("{SELECT} ORDER BY id");
        self.store().read(|db| db.prepare_cached(&query)?.query_map([], WebKey::from_row)?.collect())
    }

    fn still_holds(&self, key: &WebKey) -> bool {
        let idle_for = clock::now() - key.used_at.unwrap_or(key.created_at);
        let has_lapsed = key.kind == WebKeyKind::Browser && idle_for > BROWSER_IDLE_MS;
        !has_lapsed && self.role_of_maker(key.maker.as_deref()) == Some(Role::Owner)
    }
}

/// Its prefix lets the redactor find it in any text.
pub(super) fn new_secret() -> Result<SecretString> {
    let random = toolkeep_secrets::new_token().context("no key was made")?;
    Ok(format!("{WEB_KEY_PREFIX}{random}").into())
}

/// Stores a code, a browser or a token, and returns its number.
pub(super) fn insert(
    db: &Connection,
    kind: &str,
    secret: &SecretString,
    name: &str,
    maker: Option<&str>,
) -> rusqlite::Result<i64> {
    let mut insert =
        db.prepare("INSERT INTO web_keys (kind, digest, name, maker, created_at) VALUES (?, ?, ?, ?, ?)")?;
    insert.insert(params![kind, sha256(secret.expose_secret()), name, maker, clock::now()])
}
