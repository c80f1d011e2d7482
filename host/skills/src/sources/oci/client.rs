//! The OCI distribution protocol, over the client that keeps the address rules.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::{Value, json};
use toolkeep_config::files;
use toolkeep_core::text::one_line;
use toolkeep_net::{HostPattern, Response};
use url::Url;

use super::{INDEX, MANIFEST, MAX_MANIFEST_BYTES, Reference, digest_of};
use crate::Services;
use crate::sources::Typed;
use crate::sources::download::{Web, read_body};

pub(super) struct Client<'a> {
    web: Web<'a>,
    repository: Url,
    /// What `docker login` or `oras login` saved for this registry.
    login: Option<HeaderValue>,
    authorization: Option<HeaderValue>,
}

impl<'a> Client<'a> {
    pub(super) async fn connect(services: &'a Services, reference: &Reference, typed: Typed) -> Result<Self> {
        let mut base = reference.base.clone();
        let mut web = Web::new(services, &base, typed).await?;
        // A reference names no scheme, and a registry at home often has no certificate.
        let is_local = typed == Typed::ByOwner && HostPattern::origin_of(&base).is_some_and(|origin| origin.is_local());
        if is_local && web.send(Method::GET, &base.join("/v2/")?, HeaderMap::new(), Bytes::new()).await.is_err() {
            base = format!("http://{}", base.authority()).parse()?;
            web = Web::new(services, &base, typed).await?;
        }
        let login = saved_login(reference.base.authority()).filter(|_| typed == Typed::ByOwner);
        Ok(Self { web, repository: base.join(&format!("/v2/{}/", reference.repository))?, login, authorization: None })
    }

    pub(super) fn url(&self, kind: &str, name: &str) -> Result<Url> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-:".contains(c)) && !name.starts_with('.');
        ensure!(is_plain, "\"{}\" is not a tag or digest", one_line(name, 100));
        Ok(self.repository.join(&format!("{kind}/{name}"))?)
    }

    /// A manifest and its digest.
    pub(super) async fn manifest(&mut self, version: &str) -> Result<(Value, String)> {
        let bytes = self.get("manifests", version, MAX_MANIFEST_BYTES).await?;
        Ok((serde_json::from_slice(&bytes).context("its manifest is not JSON")?, digest_of(&bytes)))
    }

    /// What is asked for by its digest must have that digest.
    pub(super) async fn get(&mut self, kind: &str, name: &str, max_bytes: u64) -> Result<Vec<u8>> {
        let response = self.request(Method::GET, &self.url(kind, name)?, "", Bytes::new()).await?;
        let bytes = read_body(response, max_bytes).await?;
        let is_tag = kind == "manifests" && !name.contains(':');
        ensure!(
            is_tag || digest_of(&bytes) == name,
            "what the registry sent for {name} has another digest, so it is refused"
        );
        Ok(bytes)
    }

    /// Uploads a blob, and returns its descriptor.
    pub(super) async fn upload(&mut self, media_type: &str, bytes: &[u8]) -> Result<Value> {
        let started = self.request(Method::POST, &self.repository.join("blobs/uploads/")?, "", Bytes::new()).await?;
        let location = started.headers.get(LOCATION).context("the registry gave no place to upload to")?;
        let (mut url, digest) = (self.repository.join(location.to_str()?)?, digest_of(bytes));
        url.query_pairs_mut().append_pair("digest", &digest);
        self.request(Method::PUT, &url, "application/octet-stream", Bytes::copy_from_slice(bytes)).await?;
        Ok(json!({"mediaType": media_type, "digest": digest, "size": bytes.len()}))
    }

    pub(super) async fn request(
        &mut self,
        method: Method,
        url: &Url,
        content_type: &'static str,
        body: Bytes,
    ) -> Result<Response> {
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, format!("{MANIFEST}, {INDEX}, */*").parse()?);
        headers.extend((!content_type.is_empty()).then(|| (CONTENT_TYPE, HeaderValue::from_static(content_type))));
        let mut answered_challenge = false;
        loop {
            let own = self.authorization.clone().filter(|_| url.origin() == self.repository.origin());
            headers.extend(own.map(|value| (AUTHORIZATION, value)));
            let response = self.web.send(method.clone(), url, headers.clone(), body.clone()).await?;
            match (response.status, response.headers.get(WWW_AUTHENTICATE)) {
                (status, _) if status.is_success() => return Ok(response),
                (StatusCode::UNAUTHORIZED, Some(challenge)) if !answered_challenge => {
                    (self.authorization, answered_challenge) = (self.answer(challenge.to_str()?).await?, true);
                }
                _ => return Err(self.refusal(response).await),
            }
        }
    }

    async fn answer(&self, challenge: &str) -> Result<Option<HeaderValue>> {
        let Some((_, fields)) = challenge.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        else {
            return Ok(self.login.clone());
        };
        // The fields are `name="value"`, and a value may hold commas.
        let pieces: Vec<&str> = fields.split('"').collect();
        let fields: BTreeMap<&str, &str> =
            pieces.chunks_exact(2).map(|pair| (pair[0].trim_matches([',', ' ', '=']), pair[1])).collect();
        let mut url = Url::parse(fields.get("realm").context("the registry names no place to log in")?)?;
        url.query_pairs_mut().extend_pairs(fields.iter().filter(|(name, _)| matches!(**name, "service" | "scope")));
        let headers = self.login.clone().map(|login| (AUTHORIZATION, login)).into_iter().collect();
        let response = self.web.send(Method::GET, &url, headers, Bytes::new()).await?;
        if !response.status.is_success() {
            bail!(self.refusal(response).await);
        }
        let granted: Value = serde_json::from_slice(&read_body(response, MAX_MANIFEST_BYTES).await?)?;
        let token =
            granted["token"].as_str().or(granted["access_token"].as_str()).context("the registry gave no token")?;
        Ok(Some(format!("Bearer {token}").parse()?))
    }

    async fn refusal(&self, response: Response) -> anyhow::Error {
        let status = response.status;
        let body: Value = serde_json::from_slice(&read_body(response, MAX_MANIFEST_BYTES).await.unwrap_or_default())
            .unwrap_or_default();
        let remedy = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                format!("Log in with `oras login {}`", self.repository.authority())
            }
            _ => "Check the repository and the tag".into(),
        };
        let said = one_line(body["errors"][0]["message"].as_str().unwrap_or("no reason given"), 200);
        anyhow::anyhow!("the registry answered HTTP {status}: {said}. {remedy}")
    }
}

fn saved_login(registry: &str) -> Option<HeaderValue> {
    let folder =
        std::env::var_os("DOCKER_CONFIG").map(Into::into).or_else(|| Some(std::env::home_dir()?.join(".docker")))?;
    let config: Value =
        serde_json::from_slice(&files::read(&folder.join("config.json"), MAX_MANIFEST_BYTES).ok()??).ok()?;
    let name = if registry == "registry-1.docker.io" { "https://index.docker.io/v1/" } else { registry };
    format!("Basic {}", config["auths"][name]["auth"].as_str()?).parse().ok()
}
