//! Logs in to the mail account of one call, with its password or its token.

use std::sync::{Arc, OnceLock};

use secrecy::ExposeSecret;
use tokio::sync::Mutex;
use toolkeep_mail::{Credential, Endpoint, Error, IdleSessions, Login, Server, Session, Submission};
use toolkeep_net::{Net, Reach};
use toolkeep_packages::permissions::{Access, AuthGrant, HostGrant, MailGrant, MailPasswords};
use toolkeep_packages::remedies::{grant_command, set_secret_command};
use toolkeep_sandbox::{Denial, Host, HostError};

use super::sent::SentMessages;
use crate::base_host::BaseHost;

/// What the calls under one config share.
#[derive(Default)]
pub(crate) struct MailConnections {
    net: OnceLock<Arc<Net>>,
    idle: Arc<IdleSessions>,
}

/// The account that one call holds.
pub(crate) struct Account {
    pub(super) grant: MailGrant,
    passwords: MailPasswords,
    sign_in: Option<AuthGrant>,
    /// The call's hosts, among which the owner may have named a mail server as private.
    hosts: Vec<HostGrant>,
    pub(super) mailbox: Mutex<Option<Mailbox>>,
    pub(crate) sent: SentMessages,
}

/// An IMAP session, with what it was opened by.
pub(super) struct Mailbox {
    pub(super) session: Session,
    endpoint: Endpoint,
    login: Login,
    idle: Arc<IdleSessions>,
}

impl Account {
    /// Returns `None` unless `access` holds an account.
    pub(crate) fn new(access: &Access, passwords: MailPasswords) -> Option<Self> {
        let grant = access.mail.clone()?;
        let sign_in = access.sign_in_instead_of(&grant.password).cloned();
        Some(Self {
            grant,
            passwords,
            sign_in,
            hosts: access.hosts.clone(),
            mailbox: Mutex::default(),
            sent: SentMessages::default(),
        })
    }
}

/// The session is kept for later calls.
impl Drop for Account {
    fn drop(&mut self) {
        if let Some(Mailbox { session, endpoint, login, idle }) = self.mailbox.get_mut().take() {
            idle.put(&endpoint, &login, session);
        }
    }
}

impl BaseHost {
    pub(crate) fn account(&self) -> Result<&Account, HostError> {
        if let Some(account) = &self.mail {
            return Ok(account);
        }
        let is_granted = self.installed.details().is_ok_and(|details| !details.entry.grants.mail.is_empty());
        Err(HostError::Denied(if is_granted {
            format!("the mail account is not set up. To do that: toolkeep skill setup {}", self.skill())
        } else {
            format!("no mail account is granted. To allow it: {}", grant_command(self.skill(), "mail", ""))
        }))
    }

    /// Logs in to each of the account's servers.
    pub(crate) async fn check_mail_login(&self) -> Result<(), HostError> {
        let account = self.account()?;
        self.open_mailbox(account).await?;
        if let Some(server) = &account.grant.smtp {
            self.open_submission(account, server).await?.quit().await;
        }
        Ok(())
    }

    pub(super) async fn open_mailbox(&self, account: &Account) -> Result<Mailbox, HostError> {
        let endpoint = self.endpoint(account, &account.grant.imap);
        let mut login = self.login(account, &endpoint.server).await?;
        let idle = self.installed.runtime.mail.idle.clone();
        let mut opened = match idle.take(&endpoint, &login).await {
            Some(session) => Ok(session),
            None => Session::open(&endpoint, &login).await,
        };
        if self.renew_refused_token(account, &mut login, opened.as_ref().err()).await? {
            opened = Session::open(&endpoint, &login).await;
        }
        let session = self.note_opening(account, &endpoint.server, opened)?;
        Ok(Mailbox { session, endpoint, login, idle })
    }

    pub(super) async fn open_submission(&self, account: &Account, server: &Server) -> Result<Submission, HostError> {
        let endpoint = self.endpoint(account, server);
        let mut login = self.login(account, server).await?;
        let mut opened = Submission::open(&endpoint, &login).await;
        if self.renew_refused_token(account, &mut login, opened.as_ref().err()).await? {
            opened = Submission::open(&endpoint, &login).await;
        }
        self.note_opening(account, server, opened)
    }

    fn endpoint(&self, account: &Account, server: &Server) -> Endpoint {
        let origin = server.origin();
        let is_private =
            origin.is_local() || account.hosts.iter().any(|host| host.private && host.pattern.covers(origin));
        let setup = self.installed.setup();
        let net =
            self.installed.runtime.mail.net.get_or_init(|| Net::new(setup.config.trusted_certs(&setup.home)).into());
        Endpoint {
            server: server.clone(),
            reach: if is_private { Reach::Private } else { Reach::Public },
            net: net.clone(),
        }
    }

    async fn login(&self, account: &Account, server: &Server) -> Result<Login, HostError> {
        let credential = match &account.sign_in {
            Some(sign_in) => self.token(sign_in, server).await?,
            None => self.password(account, server)?,
        };
        Ok(Login { user: account.grant.user.clone(), credential })
    }

    fn password(&self, account: &Account, server: &Server) -> Result<Credential, HostError> {
        let MailPasswords { imap, smtp } = &account.passwords;
        if let Some(password) = if *server == account.grant.imap { imap } else { smtp } {
            return Ok(Credential::Password(password.clone()));
        }
        let name = &account.grant.password;
        let command = set_secret_command(self.skill(), name);
        Err(HostError::Denied(if imap.is_none() {
            format!("the secret {name} is not set. To set it: {command}")
        } else {
            format!("the shared secret {name} is not for {server}. To give this skill its own: {command}")
        }))
    }

    async fn token(&self, sign_in: &AuthGrant, server: &Server) -> Result<Credential, HostError> {
        if !sign_in.covers_mail_server(server) {
            return Err(HostError::Denied(format!("the skill's sign-in does not list {server} among its hosts")));
        }
        let token = sign_in.session(self.installed.setup(), self.skill()).token().await;
        token.map(Credential::Token).map_err(|error| self.no_token(&error))
    }

    /// A server may end a token early. Says whether `login` has a new one, with which to try once more.
    async fn renew_refused_token(
        &self,
        account: &Account,
        login: &mut Login,
        error: Option<&Error>,
    ) -> Result<bool, HostError> {
        let (Some(sign_in), Credential::Token(refused), Some(Error::LoginRefused(_))) =
            (&account.sign_in, &login.credential, error)
        else {
            return Ok(false);
        };
        let renewed = sign_in.session(self.installed.setup(), self.skill()).replace(refused.expose_secret()).await;
        login.credential = Credential::Token(renewed.map_err(|error| self.no_token(&error))?);
        Ok(true)
    }

    fn no_token(&self, error: &toolkeep_auth::TokenError) -> HostError {
        error.add_to(&mut self.report.lock());
        HostError::Failed(error.to_string())
    }

    /// Notes `server` for the audit log, and gives a refused login its remedy.
    fn note_opening<T>(&self, account: &Account, server: &Server, opened: Result<T, Error>) -> Result<T, HostError> {
        if !matches!(opened, Err(Error::Private(_))) {
            self.reached(&server.to_string());
        }
        let Err(Error::LoginRefused(words)) = opened else { return opened.map_err(|error| self.mail_error(error)) };
        self.tell(format!("{server} said: {words}"));
        let setup = self.installed.setup();
        let name = &account.grant.password;
        let remedy = match &account.sign_in {
            Some(sign_in) => format!("To sign in again: {}", sign_in.session(setup, self.skill()).login_command()),
            None => format!(
                "Many providers take only an app password. To replace it: {}",
                set_secret_command(self.skill(), name)
            ),
        };
        Err(HostError::Failed(format!("{server} refused the login of {}. {remedy}", account.grant.user)))
    }

    pub(super) fn mail_error(&self, error: Error) -> HostError {
        match &error {
            Error::Private(origin) => {
                self.denied(Denial::PrivateAddress(origin.in_full()));
                HostError::Denied(error.to_string())
            }
            Error::NotAllowed(_) => HostError::Denied(error.to_string()),
            Error::TooLarge => HostError::Limit(error.to_string()),
            Error::Tls(_) | Error::LoginRefused(_) | Error::Rejected(_) | Error::Failed(_) => {
                HostError::Failed(error.to_string())
            }
        }
    }
}
