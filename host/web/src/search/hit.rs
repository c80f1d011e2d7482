//! One result of a search.

use serde::{Deserialize, Serialize};

/// No service gives more hits than this on one page.
pub const MAX_HITS: usize = 20;

/// One result of a search.
#[derive(Serialize, Deserialize)]
pub struct Hit {
    /// The page's title.
    pub title: String,
    /// The page's address.
    pub url: String,
    /// An excerpt from the page.
    pub snippet: String,
}
