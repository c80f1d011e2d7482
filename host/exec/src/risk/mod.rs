//! How risky a command line is. Safe means known to only read, with these very options, and to reach
//! no secret. Whatever is not understood is not safe.

mod command;
mod harmless;
mod options;
mod paths;
mod reach;
mod rules;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use self::paths::Budget;
use crate::Places;
use crate::shell::{self, Doubt};

/// How deep `sh -c`, `sudo` and their like may enclose one another.
const MAX_WRAPPING: usize = 16;
const MAX_REASONS: usize = 8;

/// How much harm a command could do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// It only reads, and no secret.
    Safe,
    /// It changes something, or is not known.
    #[default]
    Medium,
    /// It destroys something, or may read a secret.
    High,
    /// It could take over or wreck the machine.
    Critical,
}

/// What is known of a line before it runs.
#[derive(Debug, Default, Serialize)]
pub struct Risk {
    /// The level of its riskiest part.
    pub level: Level,
    /// Whether it is refused in every mode.
    pub blocked: bool,
    /// The reasons for its level, the gravest first.
    pub reasons: Vec<String>,
    /// Its commands that are not safe, or only so when confined. `None` if it has more to it than those, such as a redirection.
    #[serde(skip)]
    pub parts: Option<Vec<Part>>,
    /// What it touches.
    #[serde(skip)]
    pub reach: Reach,
}

/// One command of a line that needs the owner's approval.
#[derive(Debug)]
pub struct Part {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// Its own level.
    pub level: Level,
    /// The program and subcommand, if a rule knows them and they do not run whatever follows.
    pub kind: Option<String>,
    /// Whether all commands of that kind are about as risky.
    pub is_family: bool,
}

/// What a line touches. An exposed folder is one that plugins or confined commands can write.
#[derive(Debug, Default)]
pub struct Reach {
    /// The exposed folders that it runs in or names.
    pub exposed: BTreeSet<PathBuf>,
    /// Whether a link or a name in an exposed folder could lead it elsewhere while it runs.
    pub is_steerable: bool,
    /// Whether it obeys settings in an exposed folder.
    pub obeys_exposed: bool,
    /// The files and folders that it was found to read, outside the exposed folders.
    pub reads: BTreeSet<PathBuf>,
    /// The folders that it lists.
    pub lists: BTreeSet<PathBuf>,
    /// The programs that it runs.
    pub programs: BTreeSet<String>,
    /// The scripts that it runs.
    pub scripts: BTreeSet<PathBuf>,
    /// Where its output comes from, if that is untrusted.
    pub source: Option<String>,
}

/// The state of one line's assessment.
struct Assessor<'a> {
    places: &'a Places,
    exposed: Vec<&'a Path>,
    /// Each folder that the next command may run in: as `cd` named it, and where it really is.
    dirs: Vec<(PathBuf, PathBuf)>,
    budget: Budget,
    findings: Vec<(Level, String)>,
    /// Whether the line would fail under confinement.
    needs_more_than_files: bool,
    /// Whether the line runs text whose content is not known.
    runs_unknown: bool,
    downloads: bool,
    risk: Risk,
}

/// Judges `line` as it would run in the real folder `dir`. `written` are the folders, beside the workspace, in which
/// plugins have changed something. Fails only for a line past the limits.
pub fn assess(line: &str, dir: &Path, places: &Places, written: &[PathBuf]) -> Result<Risk> {
    let mut assessor = Assessor {
        places,
        exposed: [&places.workspace, &places.inbox].into_iter().chain(written).map(PathBuf::as_path).collect(),
        dirs: Vec::new(),
        budget: Budget::new(),
        findings: Vec::new(),
        needs_more_than_files: false,
        runs_unknown: false,
        downloads: false,
        risk: Risk { parts: Some(Vec::new()), ..Risk::default() },
    };
    assessor.enter(dir.into(), dir.into());
    assessor.assess_line(line, 0)?;
    Ok(assessor.verdict())
}

impl Assessor<'_> {
    fn assess_line(&mut self, text: &str, depth: usize) -> Result<()> {
        ensure!(depth <= MAX_WRAPPING, "more than {MAX_WRAPPING} commands are nested in one another; simplify it");
        let line = shell::parse(text, &self.places.user.to_string_lossy())?;
        for doubt in line.doubts {
            self.risk.blocked |= doubt == Doubt::ForkBomb;
            match doubt {
                Doubt::Unparsed => self.add_line_finding(Level::High, "it does not parse as a shell command".into()),
                Doubt::ForkBomb => {
                    self.add_line_finding(Level::Critical, "it starts copies of itself without end".into())
                }
                Doubt::Syntax(what) => self.add_line_finding(Level::Medium, format!("it uses {what}")),
            }
        }
        for command in &line.commands {
            self.assess_simple(command, depth)?;
        }
        Ok(())
    }

    /// Notes a finding about the whole line, which no approval of a program and its subcommand may cover.
    fn add_line_finding(&mut self, level: Level, reason: String) {
        self.risk.parts = None;
        self.findings.push((level, reason));
    }

    fn level_since(&self, start: usize) -> Level {
        self.findings[start..].iter().map(|(level, _)| *level).max().unwrap_or(Level::Safe)
    }

    fn verdict(mut self) -> Risk {
        if self.downloads && self.runs_unknown {
            self.add_line_finding(Level::Critical, "it runs what it downloads".into());
        }
        if self.risk.reach.is_steerable && self.needs_more_than_files && self.level_since(0) == Level::Safe {
            let reason = "it depends on files that plugins can change, and cannot be confined since it also reaches \
                          beyond them; run its parts apart, or in another working_dir";
            self.add_line_finding(Level::Medium, reason.into());
        }
        let level = self.level_since(0);
        self.findings.retain(|(own, _)| *own > Level::Safe || level == Level::Safe);
        self.findings.sort_by_key(|(level, _)| std::cmp::Reverse(*level));
        for (_, reason) in self.findings {
            if self.risk.reasons.len() < MAX_REASONS && !self.risk.reasons.contains(&reason) {
                self.risk.reasons.push(reason);
            }
        }
        Risk { level, ..self.risk }
    }
}

impl Level {
    /// The word for it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Safe => "safe",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

#[cfg(test)]
mod tests;
