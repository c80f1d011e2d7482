//! What a caller asks of the browser, and what it gets back.

use std::time::Duration;

use parking_lot::Mutex;
use toolkeep_core::Report;
use url::Url;

use super::chrome::Setup;
use crate::access::Access;

/// One thing to do in a tab. A selector is CSS, or a reference from a snapshot.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    /// Gives only the tab's address.
    Locate,
    /// Loads a page, and gives its outline.
    Navigate(&'a Url),
    /// Gives the page's outline.
    Snapshot,
    /// Takes a screenshot of the window, or of this selector.
    Screenshot(Option<&'a str>),
    /// Gives the text of the page, or of this selector.
    Text(Option<&'a str>),
    /// Waits until this selector is visible. With none, it waits for all of the step's time.
    Wait(Option<&'a str>),
    /// Acts with the owner's logins, provided that the tab still has the origin of this URL.
    Act(&'a Url, Act<'a>),
}

impl Step<'_> {
    /// Whether the step may have changed what the page shows, or asks to see it.
    pub(super) fn gives_outline(self) -> bool {
        match self {
            Self::Navigate(_) | Self::Snapshot | Self::Wait(_) | Self::Act(_, Act::Click(_)) => true,
            // A final line break presses Enter.
            Self::Act(_, Act::Fill(_, value)) => value.ends_with('\n'),
            Self::Locate | Self::Screenshot(_) | Self::Text(_) | Self::Act(_, Act::Evaluate(_)) => false,
        }
    }
}

/// An action on a page.
#[derive(Clone, Copy)]
pub enum Act<'a> {
    /// Clicks this selector.
    Click(&'a str),
    /// Gives this selector that value.
    Fill(&'a str, &'a str),
    /// Runs this script.
    Evaluate(&'a str),
}

/// One call's use of the browser.
pub struct Visit<'a> {
    /// How Chrome starts.
    pub setup: &'a Setup,
    /// The session whose tab is used.
    pub session: &'a str,
    /// What pages may reach.
    pub access: Access,
    /// How long a step may take.
    pub time: Duration,
    /// The call's report, to which the hosts that pages reached or were refused are added.
    pub report: &'a Mutex<Report>,
}

/// What a step found.
#[derive(Default)]
pub struct StepOutput {
    /// The tab's address, if it shows a web page.
    pub url: Option<Url>,
    /// An outline, a text or a script's result.
    pub text: String,
    /// A screenshot, as a PNG.
    pub picture: Vec<u8>,
    /// The messages of the page's dialogs, which were all accepted.
    pub dialogs: Vec<String>,
}
