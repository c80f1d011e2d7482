//! A granted sign-in, with its settings filled in.

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use serde_json::json;
use toolkeep_auth::{Account, Client, Provider, Session};
use toolkeep_core::text::one_line;
use toolkeep_mail::Server;
use toolkeep_net::HostPattern;
use toolkeep_setup::Setup;
use url::Url;

use crate::permissions::Access;
use crate::remedies::set_secret_command;
use crate::secret_values::SecretValues;

/// A sign-in that a skill is granted, and for which the owner has given the settings.
#[derive(Clone, Debug, PartialEq)]
pub struct AuthGrant {
    pub(super) name: String,
    pub(super) client_id: String,
    /// The name of the secret that holds the client's.
    pub(super) client_secret: Option<String>,
    pub(super) uses_basic_auth: bool,
    pub(super) authorize_url: Option<Url>,
    pub(super) device_url: Option<Url>,
    pub(super) token_url: Url,
    pub(super) revoke_url: Option<Url>,
    pub(super) redirect_uri: Url,
    pub(super) scopes: Vec<String>,
    pub(super) parameters: Vec<(String, String)>,
    /// The web hosts that get the token.
    pub hosts: Vec<HostPattern>,
    /// The mail servers that get it, each with its port.
    pub(super) mail_servers: Vec<String>,
    pub(super) instead_of: Option<String>,
}

impl AuthGrant {
    /// Whether the token may be sent to the mail server `server`.
    pub fn covers_mail_server(&self, server: &Server) -> bool {
        self.mail_servers.contains(&server.to_string())
    }

    /// The use of this sign-in by `skill`. Tokens that were issued for another provider, client, scope or host are not
    /// part of it.
    pub fn session(&self, setup: &Setup, skill: &str) -> Session {
        let account = Account::Skill { skill: skill.into(), auth: self.name.clone() };
        let terms = json!([self.token_url.as_str(), self.client_id, self.scopes, self.origins(), self.mail_servers]);
        Session::new(setup, account, &terms.to_string())
    }

    /// The name of the client's secret and the host that gets it, if the client has one.
    pub(crate) fn client_secret(&self) -> Option<(&str, HostPattern)> {
        Some((self.client_secret.as_deref()?, HostPattern::origin_of(&self.token_url)?))
    }

    pub(crate) fn provider(&self, values: &SecretValues<'_>) -> Result<Provider> {
        let secret = self.client_secret().map(|(name, host)| client_secret_value(values, name, &host)).transpose()?;
        Ok(Provider {
            authorize_url: self.authorize_url.clone(),
            device_url: self.device_url.clone(),
            token_url: self.token_url.clone(),
            revoke_url: self.revoke_url.clone(),
            redirect_uri: self.redirect_uri.clone(),
            client: Client::Known { id: self.client_id.clone(), secret, uses_basic_auth: self.uses_basic_auth },
            scopes: self.scopes.clone(),
            parameters: self.parameters.clone(),
            resource: None,
            issuer: None,
            promises_issuer: false,
            may_be_private: self.is_provider_local(),
            origins: self.origins(),
        })
    }

    /// Completes "It can …". Every host of the provider is named, since each gets a code, a secret or a token.
    pub(super) fn ability(&self) -> String {
        let hosts = self.hosts.iter().map(HostPattern::to_string).chain(self.mail_servers.iter().cloned());
        let hosts = hosts.collect::<Vec<_>>().join(" and ");
        let provider = self.providers_hosts().iter().map(HostPattern::to_string).collect::<Vec<_>>().join(" and ");
        let client = one_line(&self.client_id, 100);
        let mut ability =
            format!("act as you at {hosts}, once you sign in through {provider} with the client {client}");
        if !self.scopes.is_empty() {
            ability += &format!(" and the scopes {}", self.scopes.join(" "));
        }
        if let Some((secret, host)) = self.client_secret() {
            ability += &format!(". {host} gets your secret {secret}");
        }
        ability + ". toolkeep sends the token, which the skill never sees"
    }

    /// toolkeep connects only to the host of `token_url`, so a local page for signing in opens no private address.
    pub(super) fn is_provider_local(&self) -> bool {
        HostPattern::origin_of(&self.token_url).is_some_and(|host| host.is_local())
    }

    fn origins(&self) -> Vec<String> {
        self.hosts.iter().map(HostPattern::in_full).collect()
    }

    fn providers_hosts(&self) -> Vec<HostPattern> {
        let urls =
            [self.authorize_url.as_ref(), self.device_url.as_ref(), Some(&self.token_url), self.revoke_url.as_ref()];
        let mut hosts = Vec::new();
        for host in urls.into_iter().flatten().filter_map(HostPattern::origin_of) {
            if !hosts.contains(&host) {
                hosts.push(host);
            }
        }
        hosts
    }
}

/// A client's secret stays with the first provider that was sent it, whatever an update makes of the endpoints.
fn client_secret_value(values: &SecretValues<'_>, name: &str, host: &HostPattern) -> Result<String> {
    let skill = values.skill;
    if let Some((_, Some(bound_to))) = values.setup.secrets.get(name, Some(skill))? {
        ensure!(
            bound_to == host.in_full(),
            "the secret {name} is bound to {bound_to}. To give another for {host}, first run: toolkeep secret remove \
             {name} --skill {skill}"
        );
    }
    let missing = || format!("the secret of its client is not set. To set it: {}", set_secret_command(skill, name));
    Ok(values.claim(name, host)?.with_context(missing)?.expose_secret().to_owned())
}

impl Access {
    /// The sign-in that takes the place of the secret `name`, if the owner has set one up.
    pub fn sign_in_instead_of(&self, name: &str) -> Option<&AuthGrant> {
        self.auth.iter().find(|grant| grant.instead_of.as_deref() == Some(name))
    }

    /// Drops each secret that a sign-in replaces, so that it is neither sent nor asked for.
    pub(crate) fn without_replaced_secrets(mut self) -> Self {
        let mut secrets = std::mem::take(&mut self.secrets);
        secrets.retain(|secret| self.sign_in_instead_of(&secret.usage.name).is_none());
        Self { secrets, ..self }
    }
}
