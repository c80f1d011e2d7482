//! `web_fetch`, `web_search` and `browser`, and what they share.

mod addresses;
mod browser;
mod fetch;
mod local;
mod search;

use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use toolkeep_core::Effects;
use toolkeep_core::text::head;
use toolkeep_net::{HostPattern, Net};
use toolkeep_web::Reader;

pub use self::addresses::parse as parse_url;
pub(crate) use self::browser::BrowserTool;
pub use self::browser::browser_setup;
pub(crate) use self::fetch::WebFetch;
pub(crate) use self::search::WebSearch;
use crate::machine::Machine;

/// A request leaves toolkeep, but changes nothing that another call would read.
const REQUEST: Effects = {
    let mut effects = Effects::NONE;
    effects.outside = true;
    effects
};

pub(crate) struct Web {
    machine: Arc<Machine>,
    reader: Reader,
    /// Reaches public addresses only.
    public: Arc<Net>,
    /// Reaches `network.allow_private` too.
    opened: OnceLock<Arc<Net>>,
    /// What "always" has added to that since this config was read.
    added: Mutex<Vec<HostPattern>>,
}

impl Web {
    pub(crate) fn new(machine: &Arc<Machine>, reader: Reader) -> Arc<Self> {
        let public = Net::new(machine.setup.config.trusted_certs(&machine.setup.home)).into();
        Arc::new(Self { machine: machine.clone(), reader, public, opened: OnceLock::new(), added: Mutex::default() })
    }

    fn opened(&self) -> &Arc<Net> {
        let (config, home) = (&self.machine.setup.config, &self.machine.setup.home);
        self.opened.get_or_init(|| Net::new(config.trusted_certs(home)).allowing_private(config.private_hosts()).into())
    }
}

/// The part `shown` of `text` from `offset`, widened to whole words. A link that the model has had cut short is no
/// link of the page's.
fn around<'a>(text: &'a str, offset: usize, shown: &str) -> &'a str {
    let start = head(text, offset).len();
    let end = text[start + shown.len()..].find([' ', '\n']).map_or(text.len(), |rest| start + shown.len() + rest);
    &text[text[..start].rfind([' ', '\n']).unwrap_or(0)..end]
}

/// The part of `text` from `offset`, and the line that says how to go on. It ends with a line or a word, so that no
/// link is cut in two.
fn part(text: &str, offset: usize, max_chars: usize) -> Result<(&str, String)> {
    let total = text.chars().count();
    ensure!(offset == 0 || offset < total, "the offset is past the end: there are {total} characters");
    let rest = &text[head(text, offset).len()..];
    let most = head(rest, max_chars);
    if most.len() == rest.len() {
        return Ok((rest, String::new()));
    }
    let ends = [most.rfind('\n'), most.rfind(' ')].into_iter().flatten();
    let shown = ends.into_iter().find(|&end| end >= most.len() * 9 / 10).map_or(most, |end| &most[..=end]);
    let next = offset + shown.chars().count();
    Ok((shown, format!("\n[Shown up to {next} of {total} characters; offset={next} gives more.]")))
}
