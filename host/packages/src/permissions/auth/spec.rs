//! One `[auth.NAME]` as a manifest writes it, and what it comes to under a skill's settings.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolkeep_auth::{check_parameter, endpoint, redirect_uri, scopes_in};
use toolkeep_mail::{Protocol, Server};
use toolkeep_secrets::check_secret_name;
use url::Url;

use super::grant::AuthGrant;
use crate::permissions::hosts::parse_host;
use crate::permissions::kind::ManifestContext;
use crate::permissions::settings::{Settings, fill, settings_named_in};

const MAX_ITEMS: usize = 16;

/// Every text but `client_auth` and `instead_of` may name settings.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct AuthSpec {
    client_id: String,
    /// The name of the secret that holds the client's.
    client_secret: Option<String>,
    client_auth: Option<String>,
    authorize_url: Option<String>,
    device_url: Option<String>,
    token_url: String,
    revoke_url: Option<String>,
    redirect_uri: Option<String>,
    scopes: Vec<String>,
    hosts: Vec<String>,
    /// The secret that the skill uses for as long as this sign-in is not set up.
    instead_of: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    params: BTreeMap<String, String>,
}

impl AuthSpec {
    /// The texts whose settings the owner must fill in before the skill works.
    pub(super) fn required_templates(&self) -> Vec<&str> {
        if self.instead_of.is_some() {
            return Vec::new();
        }
        let page = self.authorize_url.as_ref().or(self.device_url.as_ref());
        [&self.client_id, &self.token_url].into_iter().chain(page).chain(&self.hosts).map(String::as_str).collect()
    }

    /// The keys of all the settings that it names.
    pub(super) fn named_settings(&self) -> impl Iterator<Item = &str> {
        let optional =
            [&self.client_secret, &self.authorize_url, &self.device_url, &self.revoke_url, &self.redirect_uri];
        let lists = self.scopes.iter().chain(&self.hosts).chain(self.params.values());
        let texts = [&self.client_id, &self.token_url].into_iter().chain(optional.into_iter().flatten()).chain(lists);
        texts.flat_map(|text| settings_named_in(text))
    }

    pub(super) fn check(&self, manifest: &ManifestContext<'_>) -> Result<()> {
        ensure!(!self.client_id.is_empty(), "give its `client_id`, which is usually a setting");
        ensure!(!self.token_url.is_empty(), "give its `token_url`");
        ensure!(self.authorize_url.is_some() || self.device_url.is_some(), "give its `authorize_url` or `device_url`");
        ensure!(!self.hosts.is_empty(), "name the `hosts` that get its token");
        ensure!(self.hosts.len().max(self.params.len()) <= MAX_ITEMS, "it has more than {MAX_ITEMS} hosts or params");
        for key in self.named_settings() {
            fill(&format!("{{settings.{key}}}"), manifest.settings)?;
        }
        self.instead_of.as_deref().map(check_secret_name).transpose()?;

        // An entry whose setting is still empty may come to cover any host.
        let listed: Vec<_> =
            manifest.hosts.iter().filter_map(|host| parse_host(host, manifest.settings).ok()).collect();
        for written in &self.hosts {
            let is_mail = fill(written, manifest.settings)?.is_some_and(|text| as_mail_server(&text).is_some());
            if !is_mail && let Some(host) = parse_host(written, manifest.settings)? {
                let is_listed =
                    listed.iter().any(|pattern| pattern.as_ref().is_none_or(|pattern| pattern.covers(&host)));
                ensure!(is_listed, "{host} is not under `net`; add it there");
            }
        }
        self.with_client("", String::new(), manifest.settings).map(drop)
    }

    /// Returns `None` while a setting that it cannot do without is empty.
    pub(super) fn resolve(&self, name: &str, settings: &Settings) -> Result<Option<AuthGrant>> {
        // The other settings may be meant for a login by password, and need not suit a sign-in that is not set up.
        let Some(client_id) = fill(&self.client_id, settings)? else { return Ok(None) };
        self.with_client(name, client_id, settings).with_context(|| format!("auth.{name}"))
    }

    fn with_client(&self, name: &str, client_id: String, settings: &Settings) -> Result<Option<AuthGrant>> {
        let text = |written: Option<&String>| match written {
            Some(written) => Ok(fill(written, settings)?.filter(|text| !text.is_empty())),
            None => anyhow::Ok(None),
        };
        let url = |written: Option<&String>| text(written)?.as_deref().map(endpoint).transpose();

        let authorize_url = url(self.authorize_url.as_ref())?;
        authorize_url.iter().flat_map(Url::query_pairs).try_for_each(|(name, _)| check_parameter(&name))?;
        let device_url = url(self.device_url.as_ref())?;
        let revoke_url = url(self.revoke_url.as_ref())?;
        let redirect_uri = redirect_uri(&text(self.redirect_uri.as_ref())?.unwrap_or_default())?;
        let client_secret = text(self.client_secret.as_ref())?;
        client_secret.as_deref().map(check_secret_name).transpose().context("`client_secret` names a secret")?;
        let uses_basic_auth = match self.client_auth.as_deref() {
            None | Some("post") => false,
            Some("basic") => true,
            Some(_) => bail!("`client_auth` is \"post\" or \"basic\""),
        };

        let mut scopes = Vec::new();
        for written in &self.scopes {
            scopes.extend(text(Some(written))?);
        }
        let scopes = scopes_in(&scopes.join(" "))?;
        let mut parameters = Vec::new();
        for (key, written) in &self.params {
            check_parameter(key)?;
            parameters.extend(text(Some(written))?.map(|value| (key.clone(), value)));
        }

        let mut hosts = Vec::new();
        let mut mail_servers = Vec::new();
        for written in &self.hosts {
            if let Some(server) = text(Some(written))?.as_deref().and_then(as_mail_server) {
                mail_servers.push(server);
            } else if let Some(host) = parse_host(written, settings)? {
                ensure!(host.is_exact(), "a token must go to named hosts, not to the wildcard {host}");
                ensure!(host.is_https() || host.is_local(), "a token would travel unencrypted to {host}; use https");
                hosts.push(host);
            }
        }

        let Some(token_url) = url(Some(&self.token_url))? else { return Ok(None) };
        // The client's secret is bound to the host of `token_url`, and the refresh token is meant for that host alone.
        for (key, other) in [("device_url", &device_url), ("revoke_url", &revoke_url)] {
            let is_same_host = other.as_ref().is_none_or(|other| other.origin() == token_url.origin());
            ensure!(is_same_host, "`{key}` is sent secrets, so it must be at the host of `token_url`");
        }
        if (authorize_url.is_none() && device_url.is_none()) || (hosts.is_empty() && mail_servers.is_empty()) {
            return Ok(None);
        }
        Ok(Some(AuthGrant {
            name: name.to_owned(),
            client_id,
            client_secret,
            uses_basic_auth,
            authorize_url,
            device_url,
            token_url,
            revoke_url,
            redirect_uri,
            scopes,
            parameters,
            hosts,
            mail_servers,
            instead_of: self.instead_of.clone(),
        }))
    }
}

fn as_mail_server(text: &str) -> Option<String> {
    [Protocol::Imap, Protocol::Smtp]
        .into_iter()
        .find_map(|protocol| Some(Server::parse(text, protocol).ok()?.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(authorize_url: &str, host: &str) -> AuthGrant {
        let spec = AuthSpec {
            client_id: "mine".into(),
            authorize_url: Some(authorize_url.into()),
            token_url: "https://id.example.com/token".into(),
            hosts: vec![host.into()],
            ..AuthSpec::default()
        };
        spec.resolve("account", &Settings::new()).unwrap().unwrap()
    }

    #[test]
    fn a_mail_server_that_is_written_without_its_port_gets_the_token_there_alone() {
        let grant = grant("https://id.example.com/authorize", "imaps://imap.example.com");
        let covers = |server| grant.covers_mail_server(&Server::parse(server, Protocol::Imap).unwrap());
        assert!(covers("imaps://imap.example.com") && covers("imaps://IMAP.example.com:993"));
        assert!(!covers("imaps://imap.example.com:994") && !covers("imap://imap.example.com"));
    }

    #[test]
    fn a_local_page_for_signing_in_does_not_let_the_token_endpoint_be_private() {
        assert!(!grant("http://localhost:1/authorize", "api.example.com").is_provider_local());
    }
}
