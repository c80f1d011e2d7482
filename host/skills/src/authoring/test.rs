//! `skill test`: a file of calls and what they should give, run in the real sandbox. It uses a
//! scratch home and canned HTTP answers, so it touches nothing of the owner's and needs no consent.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use toolkeep_config::{Config, Home, files};
use toolkeep_core::text::one_line;
use toolkeep_core::{Answer, Caller, Dispatch, Outcome, Status};
use toolkeep_gate::{Gate, Toolbox};
use toolkeep_secrets::Secrets;
use toolkeep_store::Store;

use crate::{Fetched, Setup, Skills};

/// The file of cases in a project.
pub const TESTS_FILE: &str = "tests.toml";
const MAX_BYTES: u64 = 16 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Tests {
    #[serde(default)]
    settings: BTreeMap<String, String>,
    #[serde(default, rename = "case")]
    cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: Option<String>,
    tool: String,
    args: Option<Value>,
    /// The whole result: its text, or the JSON value that it is.
    expect: Option<Value>,
    contains: Option<String>,
    /// Part of the error with which the call must fail.
    error: Option<String>,
    #[serde(default)]
    http: Vec<Exchange>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Exchange {
    method: Option<String>,
    /// The whole address, or its start and a `*`.
    url: String,
    /// Part of the request's body.
    request_contains: Option<String>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Text, or a value to send as JSON.
    body: Option<Value>,
}

/// How one case went.
pub struct CaseResult {
    /// Its name.
    pub name: String,
    /// What was wrong. It is empty if the case passed.
    pub faults: Vec<String>,
}

/// The answers for the case that is running. Each is given once.
#[derive(Default)]
pub(crate) struct Canned {
    waiting: Mutex<Vec<Exchange>>,
    unexpected: Mutex<Vec<String>>,
}

impl Canned {
    pub(crate) fn answer(&self, method: &str, url: &str, body: &[u8]) -> (u16, Vec<(String, String)>, Vec<u8>) {
        let fits = |exchange: &mut Exchange| {
            let url_fits = exchange.url.strip_suffix('*').map_or(exchange.url == url, |start| url.starts_with(start));
            let body_fits =
                exchange.request_contains.as_ref().is_none_or(|part| String::from_utf8_lossy(body).contains(part));
            url_fits && body_fits && exchange.method.as_deref().unwrap_or("GET").eq_ignore_ascii_case(method)
        };
        let Some(exchange) = self.waiting.lock().extract_if(.., fits).next() else {
            self.unexpected.lock().push(format!("no [[case.http]] answers {method} {url}"));
            return (501, Vec::new(), Vec::new());
        };
        (
            exchange.status.unwrap_or(200),
            exchange.headers.into_iter().collect(),
            exchange.body.map(text_of).unwrap_or_default().into(),
        )
    }
}

fn text_of(value: Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Skills {
    /// The skills of a home that lasts as long as its folder, and shares this one's compiled code.
    fn scratch(&self, canned: Arc<Canned>) -> Result<(Arc<Self>, tempfile::TempDir)> {
        let (folder, own) = (tempfile::tempdir()?, &self.services);
        let home = Home::open(Some(folder.path()))?;
        let config = Arc::new(Config { sandbox: own.config.sandbox.clone(), ..Config::default() });
        let (secrets, store) = (Arc::new(Secrets::new(&home)), Store::open(&config.database(&home))?);
        let setup = Setup { home, config, uses: Default::default(), secrets, store, compiler_command: Vec::new() };
        Ok((Self::with(own.loader.twin(), setup, Some(canned)), folder))
    }

    /// The skill in `fetched` as a new user would see it at install.
    pub async fn inspect(&self, fetched: &Fetched) -> Result<crate::Summary> {
        let (skills, _folder) = self.scratch(Arc::default())?;
        skills.propose_install(fetched, None).await?.summary()
    }

    /// Runs the cases in the file `path` against the skill in `fetched`, in order.
    pub async fn test(&self, fetched: &Fetched, path: &Path) -> Result<Vec<CaseResult>> {
        let text =
            files::read_text(path, MAX_BYTES)?.with_context(|| format!("there is no file {}", path.display()))?;
        let tests: Tests =
            toml::from_str(&text).with_context(|| format!("{} is not a file of cases", path.display()))?;
        ensure!(!tests.cases.is_empty(), "{} has no [[case]]", path.display());

        let canned = Arc::<Canned>::default();
        let (skills, _folder) = self.scratch(canned.clone())?;
        let mut proposal = skills.propose_install(fetched, None).await?;
        tests.settings.iter().try_for_each(|(key, value)| proposal.set(key, value))?;
        proposal.confine_to_scratch();
        proposal.commit().await?;
        let Setup { config, secrets, store, .. } = &skills.services.setup;
        let gate = Gate::new(Toolbox::new(Vec::new(), vec![skills.clone()]), config, secrets.clone(), store.clone());

        let (owner, mut results) = (Caller::owner(Arc::new(Answer::Deny)), Vec::new());
        for (mut case, number) in tests.cases.into_iter().zip(1..) {
            *canned.waiting.lock() = std::mem::take(&mut case.http);
            let outcome =
                gate.clone().dispatch(&case.tool, &case.args.take().map(text_of).unwrap_or_default(), &owner).await;
            let mut faults = std::mem::take(&mut *canned.unexpected.lock());
            faults.extend(canned.waiting.lock().iter().map(|exchange| format!("{} was never requested", exchange.url)));
            faults.extend(case.fault(&outcome));
            if !faults.is_empty() {
                faults.extend(outcome.report.denials);
            }
            results.push(CaseResult {
                name: case.name.unwrap_or_else(|| format!("case {number} ({})", case.tool)),
                faults,
            });
        }
        gate.flush()?;
        Ok(results)
    }
}

impl Case {
    fn fault(&self, outcome: &Outcome) -> Option<String> {
        let (text, shown) = (&outcome.text, one_line(&outcome.text, 500));
        let is = |expected: &Value| {
            expected == text
                || (!expected.is_string() && serde_json::from_str::<Value>(text).is_ok_and(|json| json == *expected))
        };
        match (outcome.status == Status::Ok, &self.error, &self.expect, &self.contains) {
            (_, None, None, None) => Some("the case checks nothing; give it `expect`, `contains` or `error`".into()),
            (false, None, ..) => Some(format!("it failed: {shown}")),
            (true, Some(part), ..) => Some(format!("expected an error with \"{part}\", got the result: {shown}")),
            (_, Some(part), ..) | (.., Some(part)) if !text.contains(part) => {
                Some(format!("expected \"{part}\" in: {shown}"))
            }
            (_, _, Some(expected), _) if !is(expected) => Some(format!("expected {expected}, got: {shown}")),
            _ => None,
        }
    }
}
