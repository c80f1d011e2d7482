//! Hands out the access token of one sign-in, and refreshes it once for all of a home's processes.

use std::time::Duration;

use anyhow::{Result, bail};
use secrecy::SecretString;
use tokio::sync::RwLock;
use tokio::time::{Instant, sleep, timeout};
use toolkeep_config::files::Lock;
use toolkeep_core::sha256;
use toolkeep_secrets::{Account, Lapse, RetiredToken, SignIn, Tokens};
use toolkeep_setup::Setup;
use toolkeep_store::now_ms;

use crate::error::{Cause, TokenError, login_command};
use crate::provider::add_scopes;
use crate::tokens::{self, Refusal};
use crate::transport::Transport;

const LOCK_TIMEOUT: Duration = Duration::from_secs(45);
const LOCK_POLL: Duration = Duration::from_millis(20);
const EXIT_GRACE: Duration = Duration::from_secs(10);
/// A replaced token whose end is not known is redacted for this long.
const RETIREMENT_MS: i64 = 3_600_000;
/// A server that refuses every token could otherwise have any number of them issued.
const MAX_RETIRED: usize = 16;

/// Each refresh in this process holds this for reading.
static REFRESHES: RwLock<()> = RwLock::const_new(());

/// The use of one sign-in. Clones are cheap.
#[derive(Clone)]
pub struct Session {
    pub(crate) setup: Setup,
    pub(crate) account: Account,
    pub(crate) terms: String,
}

/// How a sign-in stands, as far as is known without a request.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// It is expected to work.
    SignedIn,
    /// The owner has not signed in, or not for what is granted now.
    NotSignedIn,
    /// It has ended, for this reason.
    Lapsed(String),
    /// It works, but its server has demanded these further scopes.
    LacksScopes(Vec<String>),
}

/// Waits for the refreshes that are under way. A process that ended during one could lose a rotated refresh token.
pub async fn finish_refreshes() {
    let _ = timeout(EXIT_GRACE, REFRESHES.write()).await;
}

impl Session {
    /// `terms` says what the owner signs in for, such as the provider and the hosts. A sign-in that was made for other
    /// terms is not used.
    pub fn new(setup: &Setup, account: Account, terms: &str) -> Self {
        Self { setup: setup.clone(), account, terms: sha256(terms) }
    }

    /// Whose sign-in it is.
    pub fn account(&self) -> &Account {
        &self.account
    }

    /// The command that signs in.
    pub fn login_command(&self) -> String {
        login_command(&self.account)
    }

    /// How it stands.
    pub fn state(&self) -> Result<State> {
        Ok(match self.stored()? {
            None => State::NotSignedIn,
            Some(SignIn { lapse: Some(lapse), .. }) => State::Lapsed(lapse.why),
            Some(stored) if !stored.wanted_scopes.is_empty() => State::LacksScopes(stored.wanted_scopes),
            Some(_) => State::SignedIn,
        })
    }

    /// An access token that is not about to expire.
    pub async fn token(&self) -> Result<SecretString, TokenError> {
        let tokens = self.working()?.tokens;
        let is_due = |time: Option<i64>| time.is_some_and(|time| time <= now_ms());
        let renew_at = if tokens.refresh.is_some() { tokens.renew_at } else { tokens.expires_at };
        if !is_due(renew_at) {
            return Ok(tokens.access.into());
        }
        match self.refresh(tokens.access.clone()).await {
            Err(error) if !error.needs_login() && !is_due(tokens.expires_at) => Ok(tokens.access.into()),
            refreshed => refreshed,
        }
    }

    /// A token to try in place of one that a server has `refused`.
    pub async fn replace(&self, refused: &str) -> Result<SecretString, TokenError> {
        let stored = self.working()?;
        let retired = stored.retired.iter().filter(|token| token.expires_at > now_ms()).count();
        if retired >= MAX_RETIRED && stored.tokens.access == refused {
            return Err(self.error(Cause::Failed(format!("its last {MAX_RETIRED} tokens were replaced too soon"))));
        }
        self.refresh(refused.to_owned()).await
    }

    /// Ends the sign-in for the reason `why`, unless its access token is no longer `token`.
    pub fn lapse(&self, token: &str, why: &str) -> TokenError {
        let lapse = Lapse { why: why.to_owned(), is_told: false };
        match self.change(token, |stored| stored.lapse = stored.lapse.take().or(Some(lapse))) {
            Ok(true) => self.error(Cause::Lapsed(why.to_owned())),
            Ok(false) => self.error(Cause::Failed("it has just been changed; try again".into())),
            Err(error) => self.failed(&error),
        }
    }

    /// Notes that a request with `token` needed `scopes`, which the next login then asks for too.
    pub fn want_scopes(&self, token: &str, scopes: Vec<String>) -> TokenError {
        match self.change(token, |stored| add_scopes(&mut stored.wanted_scopes, &scopes)) {
            Ok(true) => self.error(Cause::LacksScopes(scopes)),
            Ok(false) => self.error(Cause::Failed("it has just been changed; try again".into())),
            Err(error) => self.failed(&error),
        }
    }

    pub(crate) fn stored(&self) -> Result<Option<SignIn>> {
        Ok(self.setup.secrets.sign_in(&self.account)?.filter(|stored| stored.terms == self.terms))
    }

    fn working(&self) -> Result<SignIn, TokenError> {
        match self.stored().map_err(|error| self.failed(&error))? {
            None => Err(self.error(Cause::NotSignedIn)),
            Some(SignIn { lapse: Some(lapse), .. }) => Err(self.error(Cause::Lapsed(lapse.why))),
            Some(stored) => Ok(stored),
        }
    }

    /// The refresh is a task of its own. A caller that gave up halfway would lose a rotated refresh token.
    async fn refresh(&self, stale: String) -> Result<SecretString, TokenError> {
        let session = self.clone();
        let task = tokio::spawn(async move {
            let _under_way = REFRESHES.read().await;
            let _only_refresh = session.lock().await.map_err(|error| session.failed(&error))?;
            session.refresh_alone(&stale).await
        });
        task.await.map_err(|error| self.failed(&error.into()))?
    }

    async fn refresh_alone(&self, stale: &str) -> Result<SecretString, TokenError> {
        let SignIn { client, tokens, .. } = self.working()?;
        // Whoever held the lock before has refreshed it.
        if tokens.access != stale {
            return Ok(tokens.access.into());
        }
        let Some(refresh_token) = tokens.refresh else {
            return Err(self.lapse(stale, "its token no longer works, and the provider gave none to renew it with"));
        };
        let transport = Transport::new(&self.setup, client.may_be_private);
        let grant = [("grant_type", "refresh_token"), ("refresh_token", refresh_token.as_str())];
        let issued = tokens::request(&transport, &client, &grant).await;
        let mut fresh = issued.map_err(|error| match error.downcast_ref::<Refusal>() {
            Some(refusal) if refusal.is_final() => self.lapse(stale, &refusal.to_string()),
            _ => self.failed(&error),
        })?;
        fresh.refresh.get_or_insert(refresh_token);

        let replace_tokens = |stored: &mut SignIn| {
            stored.retired = retired_after(stored, &fresh);
            stored.tokens = fresh;
        };
        self.change(stale, replace_tokens).map_err(|error| self.failed(&error))?;
        Ok(self.working()?.tokens.access.into())
    }

    async fn lock(&self) -> Result<Lock> {
        let path = self.setup.home.lock(&format!("sign-in-{}", &sha256(self.account.to_string())[..16]));
        let deadline = Instant::now() + LOCK_TIMEOUT;
        while Instant::now() < deadline {
            if let Some(lock) = Lock::try_take(&path)? {
                return Ok(lock);
            }
            sleep(LOCK_POLL).await;
        }
        bail!("another toolkeep process has been refreshing it for {} s", LOCK_TIMEOUT.as_secs())
    }

    /// Changes the sign-in whose access token is `token`, and says whether it was still there. So a logout or a new
    /// login is never undone by a request that began before it.
    fn change(&self, token: &str, change: impl FnOnce(&mut SignIn)) -> Result<bool> {
        self.setup.secrets.change_sign_in(&self.account, |slot| {
            slot.as_mut().filter(|stored| stored.tokens.access == token).map(change).is_some()
        })
    }

    fn error(&self, cause: Cause) -> TokenError {
        TokenError { account: self.account.clone(), cause }
    }

    fn failed(&self, error: &anyhow::Error) -> TokenError {
        self.error(Cause::Failed(format!("{error:#}")))
    }
}

/// The access tokens of `old` that may still work once it has the `new` ones.
pub(crate) fn retired_after(old: &SignIn, new: &Tokens) -> Vec<RetiredToken> {
    let now = now_ms();
    let mut retired = old.retired.clone();
    let expires_at = old.tokens.expires_at.unwrap_or(now + RETIREMENT_MS);
    retired.push(RetiredToken { value: old.tokens.access.clone(), expires_at });
    retired.retain(|token| token.expires_at > now && token.value != new.access);
    retired
}
