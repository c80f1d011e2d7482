//! The checks that `doctor` makes of the installed skills.

use anyhow::{Result, anyhow};
use toolkeep_packages::{MissingSkill, Packages};

/// A finding for each skill that was damaged, which is mended if it can be, and for each grant that cannot be used.
pub(crate) async fn check(packages: &Packages) -> Vec<Result<String>> {
    findings(packages).await.unwrap_or_else(|error| vec![Err(error)])
}

async fn findings(packages: &Packages) -> Result<Vec<Result<String>>> {
    let mut findings = Vec::new();
    for damaged in packages.missing(None)? {
        findings.push(mend(packages, damaged).await);
    }
    findings.extend(packages.unusable_grants().await?.into_iter().map(|problem| Err(anyhow!(problem))));
    if findings.is_empty() {
        findings.push(Ok("their files are whole, and their granted folders are there".into()));
    }
    Ok(findings)
}

async fn mend(packages: &Packages, damaged: MissingSkill) -> Result<String> {
    let name = damaged.name.clone();
    let fault = format!("the files of {name} were missing or changed");
    match packages.mend(damaged).await {
        Ok(Some(kept)) => Ok(format!("{fault}, and are restored. The damaged ones are in {}", kept.display())),
        Ok(None) => Ok(format!("{fault}, and are restored")),
        Err(error) => Err(anyhow!(
            "{fault}, and cannot be restored: {error:#}. Install it again, or remove it: toolkeep skill remove {name}"
        )),
    }
}
