//! Installs a skill in a scratch home, and runs its cases there.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use toolkeep_core::Status;
use toolkeep_gate::{Answer, Caller, Gate, Principal, Toolbox};
use toolkeep_packages::Fetched;

use super::callbacks::TestedCallbacks;
use super::case::{Subject, TestFile};
use crate::canned::{CannedHttp, text_or_json};
use crate::plugins::Plugins;
use crate::runtime::Runtime;

/// How one case went.
pub struct CaseResult {
    /// The name of the case.
    pub name: String,
    /// What was wrong. It is empty if the case passed.
    pub failures: Vec<String>,
}

impl Plugins {
    /// Runs the cases in the file `path` against the skill in `fetched`, in order.
    pub async fn test(&self, fetched: &Fetched, path: &Path) -> Result<Vec<CaseResult>> {
        let file = TestFile::read(path)?;
        let scratch = self.packages.scratch_home()?;
        let mut proposal = scratch.packages.propose_install(fetched, None).await?;
        for (key, value) in &file.settings {
            proposal.set(key, value)?;
        }
        proposal.confine_to_scratch();
        let skill = proposal.name().to_owned();
        proposal.commit().await?;

        let canned = Arc::new(CannedHttp::default());
        let runtime = Runtime {
            setup: scratch.packages.setup().clone(),
            loader: self.runtime.loader.clone(),
            transcriber: self.runtime.transcriber.clone(),
            mail: Default::default(),
            callback_log: Default::default(),
            canned: Some(canned.clone()),
        };
        let plugins = Self::with_runtime(scratch.packages.clone(), runtime);
        let gate = Gate::new(scratch.packages.setup().clone(), Toolbox::new(Vec::new(), vec![plugins.clone()]));
        let owner = Caller::new(Principal::owner()).asking(Arc::new(Answer::Deny));

        let mut callbacks = TestedCallbacks::new(&plugins, &skill);
        let mut results = Vec::new();
        for (mut case, number) in file.cases.into_iter().zip(1..) {
            canned.begin_case(std::mem::take(&mut case.http));
            let subject = case.subject()?;
            let mut denials = Vec::new();
            let outcome = match subject {
                Subject::Tool(tool) => {
                    let args = case.args.as_ref().map(text_or_json).unwrap_or_default();
                    let outcome = gate.call(tool, &args, &owner).await;
                    denials = outcome.report.denials;
                    if outcome.status == Status::Ok { Ok(outcome.text) } else { Err(anyhow!(outcome.text)) }
                }
                Subject::Event(name) => callbacks.event(name, &case).await,
                Subject::Listen(input) => callbacks.listen(input, &case).await,
                Subject::Act(action) => callbacks.act(action, &case).await,
            };
            let mut failures = canned.end_case();
            failures.extend(case.failure(&outcome.map_err(|error| format!("{error:#}"))));
            if !failures.is_empty() {
                failures.extend(denials);
            }
            let name = case.name.clone().unwrap_or_else(|| format!("case {number} ({})", subject.name()));
            results.push(CaseResult { name, failures });
        }
        gate.flush()?;
        Ok(results)
    }
}
