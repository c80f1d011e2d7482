//! Speaks the OCI distribution protocol, over the HTTP client that keeps the address rules.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, LOCATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde_json::{Value, json};
use toolkeep_config::files;
use toolkeep_core::sha256;
use toolkeep_core::text::one_line;
use toolkeep_net::{HostPattern, Net, Response};
use url::Url;

use super::reference::{Reference, is_digest};
use crate::package::MAX_BYTES;
use crate::sources::download::{ChosenBy, Downloader, read_body};

pub(super) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub(super) const BINARY_TYPE: &str = "application/octet-stream";
const INDEX_TYPE: &str = "application/vnd.oci.image.index.v1+json";
const MAX_JSON_BYTES: u64 = 4 << 20;

/// A client for one repository of one registry.
pub(super) struct Client<'a> {
    downloader: Downloader<'a>,
    repository: Url,
    /// What `docker login` or `oras login` saved for this registry.
    saved_login: Option<HeaderValue>,
    /// The answer to the registry's latest challenge.
    authorization: Option<HeaderValue>,
}

pub(super) struct OciManifest {
    pub(super) json: Value,
    pub(super) digest: String,
}

struct Body {
    content_type: &'static str,
    bytes: Bytes,
}

impl<'a> Client<'a> {
    pub(super) async fn connect(net: &'a Net, reference: &Reference, chosen_by: ChosenBy) -> Result<Self> {
        let mut registry = reference.registry.clone();
        let mut downloader = Downloader::new(net, &registry, chosen_by).await?;
        let mut saved_login = None;
        if chosen_by == ChosenBy::Owner {
            saved_login = read_saved_login(registry.authority());
            // A reference names no scheme, and a registry at home often has no certificate.
            let is_local = HostPattern::origin_of(&registry).is_some_and(|origin| origin.is_local());
            if is_local && downloader.get(&registry.join("/v2/")?, HeaderMap::new()).await.is_err() {
                registry = format!("http://{}", registry.authority()).parse()?;
                downloader = Downloader::new(net, &registry, chosen_by).await?;
            }
        }
        let repository = registry.join(&format!("/v2/{}/", reference.repository))?;
        Ok(Self { downloader, repository, saved_login, authorization: None })
    }

    /// `version` is a tag or a digest.
    pub(super) async fn get_manifest(&mut self, version: &str) -> Result<OciManifest> {
        let response = self.request(Method::GET, &self.url("manifests", version)?, None).await?;
        let bytes = read_body(response, MAX_JSON_BYTES).await?;
        if is_digest(version) {
            verify_digest(&bytes, version)?;
        }
        let json = serde_json::from_slice(&bytes).context("its manifest is not JSON")?;
        Ok(OciManifest { json, digest: digest_of(&bytes) })
    }

    pub(super) async fn get_blob(&mut self, digest: &str) -> Result<Vec<u8>> {
        let response = self.request(Method::GET, &self.url("blobs", digest)?, None).await?;
        let bytes = read_body(response, MAX_BYTES).await?;
        verify_digest(&bytes, digest)?;
        Ok(bytes)
    }

    pub(super) async fn put_manifest(&mut self, version: &str, manifest: &Value) -> Result<()> {
        let body = Body { content_type: MANIFEST_TYPE, bytes: manifest.to_string().into() };
        self.request(Method::PUT, &self.url("manifests", version)?, Some(body)).await?;
        Ok(())
    }

    /// Uploads a blob, and returns its descriptor.
    pub(super) async fn put_blob(&mut self, media_type: &str, bytes: &[u8]) -> Result<Value> {
        let started = self.request(Method::POST, &self.repository.join("blobs/uploads/")?, None).await?;
        let location = started.headers.get(LOCATION).context("the registry gave no place to upload to")?;
        let digest = digest_of(bytes);
        let mut url = self.repository.join(location.to_str()?)?;
        url.query_pairs_mut().append_pair("digest", &digest);
        let body = Body { content_type: BINARY_TYPE, bytes: Bytes::copy_from_slice(bytes) };
        self.request(Method::PUT, &url, Some(body)).await?;
        Ok(json!({"mediaType": media_type, "digest": digest, "size": bytes.len()}))
    }

    fn url(&self, collection: &str, name: &str) -> Result<Url> {
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "._-:".contains(c)) && !name.starts_with('.');
        ensure!(is_plain, "\"{}\" is not a tag or digest", one_line(name, 100));
        Ok(self.repository.join(&format!("{collection}/{name}"))?)
    }

    /// Sends a request, and once more after logging in if the registry asks for that.
    async fn request(&mut self, method: Method, url: &Url, body: Option<Body>) -> Result<Response> {
        let mut response = self.send(method.clone(), url, body.as_ref()).await?;
        if response.status == StatusCode::UNAUTHORIZED
            && let Some(challenge) = response.headers.get(WWW_AUTHENTICATE)
        {
            self.authorization = self.answer_challenge(challenge.to_str()?).await?;
            response = self.send(method, url, body.as_ref()).await?;
        }
        self.successful(response).await
    }

    async fn send(&self, method: Method, url: &Url, body: Option<&Body>) -> Result<Response> {
        let mut headers = HeaderMap::new();
        headers.insert(ACCEPT, format!("{MANIFEST_TYPE}, {INDEX_TYPE}, */*").parse()?);
        if let Some(body) = body {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static(body.content_type));
        }
        // An upload may go to another host, which must not get the registry's token.
        if let Some(authorization) = &self.authorization
            && url.origin() == self.repository.origin()
        {
            headers.insert(AUTHORIZATION, authorization.clone());
        }
        let bytes = body.map(|body| body.bytes.clone()).unwrap_or_default();
        self.downloader.send(method, url, headers, bytes).await
    }

    /// Returns the `Authorization` header that answers a `WWW-Authenticate` header.
    async fn answer_challenge(&self, challenge: &str) -> Result<Option<HeaderValue>> {
        let (scheme, fields) = challenge.split_once(' ').unwrap_or_default();
        if !scheme.eq_ignore_ascii_case("bearer") {
            return Ok(self.saved_login.clone());
        }
        let fields = challenge_fields(fields);
        let mut url = Url::parse(fields.get("realm").context("the registry names no place to log in")?)?;
        url.query_pairs_mut().extend_pairs(fields.iter().filter(|(name, _)| matches!(**name, "service" | "scope")));
        let mut headers = HeaderMap::new();
        if let Some(login) = &self.saved_login {
            headers.insert(AUTHORIZATION, login.clone());
        }

        let response = self.downloader.get(&url, headers).await?;
        let response = self.successful(response).await?;
        let answer: Value = serde_json::from_slice(&read_body(response, MAX_JSON_BYTES).await?)?;
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        Ok(Some(format!("Bearer {}", token.context("the registry gave no token")?).parse()?))
    }

    /// Passes a successful response on, and turns any other into an error with a remedy.
    async fn successful(&self, response: Response) -> Result<Response> {
        let status = response.status;
        if status.is_success() {
            return Ok(response);
        }
        let bytes = read_body(response, MAX_JSON_BYTES).await.unwrap_or_default();
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let reason = one_line(body["errors"][0]["message"].as_str().unwrap_or("no reason given"), 200);
        let remedy = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                format!("Log in with `oras login {}`", self.repository.authority())
            }
            _ => "Check the repository and the tag".into(),
        };
        Err(anyhow!("the registry answered HTTP {status}: {reason}. {remedy}"))
    }
}

fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

fn verify_digest(bytes: &[u8], digest: &str) -> Result<()> {
    ensure!(digest_of(bytes) == digest, "what the registry sent for {digest} has another digest, so it is refused");
    Ok(())
}

/// Reads fields of the form `name="value"`. A value may hold commas, so the text is split at the quotes.
fn challenge_fields(text: &str) -> BTreeMap<&str, &str> {
    let pieces: Vec<&str> = text.split('"').collect();
    pieces.chunks_exact(2).map(|pair| (pair[0].trim_matches([',', ' ', '=']), pair[1])).collect()
}

fn read_saved_login(registry: &str) -> Option<HeaderValue> {
    let folder = match std::env::var_os("DOCKER_CONFIG") {
        Some(folder) => PathBuf::from(folder),
        None => std::env::home_dir()?.join(".docker"),
    };
    let bytes = files::read(&folder.join("config.json"), MAX_JSON_BYTES).ok()??;
    let config: Value = serde_json::from_slice(&bytes).ok()?;
    let name = if registry == "registry-1.docker.io" { "https://index.docker.io/v1/" } else { registry };
    format!("Basic {}", config["auths"][name]["auth"].as_str()?).parse().ok()
}
