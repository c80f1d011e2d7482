//! Finds a model's file, and downloads it from Hugging Face unless the owner named a local one.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::{LOCATION, RANGE};
use reqwest::{Response, StatusCode};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep, timeout};
use toolkeep_config::Home;
use toolkeep_config::files::{Lock, create_private_dir};
use toolkeep_core::text::one_line;
use toolkeep_net::{Net, describe, read_capped};
use url::Url;

const HUB: &str = "https://huggingface.co";
/// This quantisation is the usual balance of size and quality.
const QUANTISATION: &str = "q4_k_m";
const MAX_LISTING_BYTES: usize = 4 << 20;
const MAX_REDIRECTS: usize = 5;
/// A download is given up after this many attempts in a row that gain no byte.
const MAX_FAILURES: u32 = 3;
const IDLE_TIMEOUT: Duration = Duration::from_secs(60);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct ListedFile {
    path: String,
    lfs: Option<LfsInfo>,
}

#[derive(Deserialize)]
struct LfsInfo {
    /// The file's SHA-256.
    oid: String,
    size: u64,
}

/// The GGUF file that `model` names, as a path or as `owner/repository[:quantisation]`.
pub(super) async fn file_of(model: &str, home: &Home, net: &Net, notify: &(dyn Fn(&str) + Sync)) -> Result<PathBuf> {
    let name = model.trim_start_matches("https://").trim_start_matches("huggingface.co/").trim_start_matches("hf.co/");
    let (repository, choice) = name.split_once(':').unwrap_or((name, ""));
    let is_word = |word: &str| {
        word.starts_with(char::is_alphanumeric) && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let is_repository = repository.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name));
    let is_file = home.resolve(model).is_file() || repository.to_lowercase().ends_with(".gguf");
    if !is_repository || is_file || !(choice.is_empty() || is_word(choice)) {
        return checked_local_file(&home.resolve(model));
    }
    let folder = home.cache().join("models").join(repository.to_lowercase());
    let choice = choice.to_lowercase();
    let file = folder.join(format!("{}.gguf", if choice.is_empty() { "default" } else { &choice }));
    let mut has_notified = false;
    while !file.exists() {
        let Some(_lock) = Lock::try_take(&home.lock("model-download"))? else {
            if !has_notified {
                notify("waiting for a download that is under way");
                has_notified = true;
            }
            sleep(Duration::from_millis(200)).await;
            continue;
        };
        if !file.exists() {
            Hub::new(net)?
                .fetch(repository, &choice, &file, notify)
                .await
                .with_context(|| format!("cannot download {repository}"))?;
        }
    }
    Ok(file)
}

fn checked_local_file(path: &Path) -> Result<PathBuf> {
    let remedy = "provider.models.primary is a GGUF file's path, or a Hugging Face repository as in owner/name:Q4_K_M";
    ensure!(path.is_file(), "there is no file {}; {remedy}", path.display());
    let mut magic = [0; 4];
    let is_model = File::open(path).with_context(|| path.display().to_string())?.read_exact(&mut magic).is_ok()
        && magic == *b"GGUF";
    ensure!(is_model, "{} is not a GGUF file; {remedy}", path.display());
    Ok(path.into())
}

struct Hub<'a> {
    net: &'a Net,
    base: Url,
}

impl<'a> Hub<'a> {
    fn new(net: &'a Net) -> Result<Self> {
        let named = std::env::var("HF_ENDPOINT").ok().filter(|address| !address.trim().is_empty());
        let base = format!("{}/", named.as_deref().unwrap_or(HUB).trim().trim_end_matches('/'));
        Ok(Self { net, base: base.parse().context("HF_ENDPOINT is not a web address")? })
    }

    async fn fetch(&self, repository: &str, choice: &str, file: &Path, notify: &(dyn Fn(&str) + Sync)) -> Result<()> {
        let listing = self.get(self.base.join(&format!("api/models/{repository}/tree/main"))?, 0).await?;
        let listing = timeout(IDLE_TIMEOUT, read_capped(listing, MAX_LISTING_BYTES))
            .await?
            .map_err(|error| anyhow!(describe(&error)))?;
        let listing = serde_json::from_slice(&listing).context("the hub's answer is no list of files")?;
        let (name, content) = choose(listing, choice)?;
        let mut url = self.base.join(&format!("{repository}/resolve/main"))?;
        if let Ok(mut path) = url.path_segments_mut() {
            path.push(&name);
        }
        // The partial file is named by its digest, so that a download never resumes into another version.
        let part = file.with_file_name(format!("{}.part", content.oid));
        create_private_dir(file.parent().unwrap_or(file))?;
        let mut out = File::options().create(true).append(true).open(&part)?;
        let mut done = out.metadata()?.len();
        let verb = if done == 0 { "downloading" } else { "resuming the download of" };
        notify(&format!("{verb} {} ({} MB)", one_line(&name, 100), content.size / 1_000_000));
        let mut failures = 0;
        while done < content.size {
            let result = self.append(&url, &mut out, content.size).await;
            let before = std::mem::replace(&mut done, out.metadata()?.len());
            failures = if done > before { 0 } else { failures + 1 };
            if failures == MAX_FAILURES {
                let cause = result.err().unwrap_or_else(|| anyhow!("the hub sends less than it lists"));
                bail!("{cause:#}. The next try goes on from where this one stopped");
            }
            sleep(Duration::from_millis(300) * failures).await;
        }
        let written = part.clone();
        let found_digest =
            tokio::task::spawn_blocking(move || out.sync_all().and_then(|()| digest(&written))).await??;
        if found_digest != content.oid {
            fs::remove_file(&part)?;
            bail!("what came does not have the digest that the hub lists, so it was deleted. Try again");
        }
        Ok(fs::rename(part, file)?)
    }

    /// Adds to `out` as much of the rest as one response gives.
    async fn append(&self, url: &Url, out: &mut File, size: u64) -> Result<()> {
        let mut done = out.metadata()?.len();
        let mut response = self.get(url.clone(), done).await?;
        // A server that takes no ranges sends it all again.
        let mut to_skip = if response.status() == StatusCode::PARTIAL_CONTENT { 0 } else { done };
        let mut last_report = Instant::now();
        while done < size
            && let Some(chunk) = timeout(IDLE_TIMEOUT, response.chunk())
                .await
                .context("the hub went silent")?
                .map_err(|error| anyhow!(describe(&error)))?
        {
            let skipped = to_skip.min(chunk.len() as u64);
            out.write_all(&chunk[skipped as usize..]).context("cannot write it")?;
            to_skip -= skipped;
            done += chunk.len() as u64 - skipped;
            if last_report.elapsed() >= PROGRESS_INTERVAL || done >= size {
                tracing::info!("downloaded {} of {} MB ({}%)", done / 1_000_000, size / 1_000_000, done * 100 / size);
                last_report = Instant::now();
            }
        }
        Ok(())
    }

    /// The body of `url` from `offset` on. `HF_TOKEN` goes to the hub, and not to where it redirects.
    async fn get(&self, mut url: Url, offset: u64) -> Result<Response> {
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.net.trusted()?.get(url.clone());
            let token = std::env::var("HF_TOKEN").unwrap_or_default();
            if !token.is_empty() && url.origin() == self.base.origin() {
                request = request.bearer_auth(token.trim());
            }
            if offset > 0 {
                request = request.header(RANGE, format!("bytes={offset}-"));
            }
            let host = url.origin().ascii_serialization();
            let response = timeout(IDLE_TIMEOUT, request.send()).await.with_context(|| format!("{host} is silent"))?;
            let response = response.map_err(|error| anyhow!("cannot reach {host}: {}", describe(&error)))?;
            match (response.status().as_u16(), response.headers().get(LOCATION)) {
                (200..=299, _) => return Ok(response),
                (300..=399, Some(next)) => url = url.join(next.to_str()?)?,
                (status @ (401 | 403 | 404), _) => {
                    bail!("{host} answered HTTP {status}. Check the name; for a gated model, set HF_TOKEN")
                }
                (status, _) => bail!("{host} answered HTTP {status}"),
            }
        }
        bail!("the hub redirects more than {MAX_REDIRECTS} times")
    }
}

/// Chooses the file with the quantisation `choice`. If that is empty, it takes the usual one or the only one.
fn choose(listing: Vec<ListedFile>, choice: &str) -> Result<(String, LfsInfo)> {
    let is_model = |path: &str| path.ends_with(".gguf") && !path.contains("mmproj") && !path.contains("-of-0");
    let is_digest = |content: &LfsInfo| content.oid.len() == 64 && hex::decode(&content.oid).is_ok();
    let models = listing.into_iter().filter(|file| is_model(&file.path.to_lowercase()));
    let mut models: Vec<_> = models.filter_map(|file| Some((file.path, file.lfs.filter(is_digest)?))).collect();
    ensure!(!models.is_empty(), "it holds no model as one GGUF file; name a repository that does");
    models.sort_by_key(|(path, _)| path.len());
    let wanted = if choice.is_empty() { QUANTISATION } else { choice };
    if let Some(index) = models.iter().position(|(path, _)| path.to_lowercase().contains(wanted)) {
        return Ok(models.swap_remove(index));
    }
    if choice.is_empty() && models.len() == 1 {
        return Ok(models.remove(0));
    }
    let names: Vec<&str> = models.iter().map(|(path, _)| &**path).collect();
    let names = one_line(&names.join(", "), 1000);
    bail!("it has no {wanted}; put `:` and the end of one of these after its name: {names}")
}

fn digest(path: &Path) -> std::io::Result<String> {
    let mut file = File::open(path)?;
    let mut hasher = Sha256::new();
    let mut chunk = vec![0; 1 << 20];
    while let count @ 1.. = file.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
    }
    Ok(hex::encode(hasher.finalize()))
}
