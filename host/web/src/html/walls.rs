//! Recognises the pages that a site shows in place of the one that was asked for.

use dom_query::Document;
use serde::{Deserialize, Serialize};

/// A wall says little. A page with more letters than this only speaks of one.
const MOST_ON_A_WALL: usize = 1200;
/// With fewer, a page that has scripts is a frame for them to fill.
const LEAST_ON_A_PAGE: usize = 200;

/// These strings appear in the markup of the common services that screen visitors.
const CHALLENGE_MARKUP: [&str; 9] = [
    "cf-browser-verification",
    "_cf_chl_opt",
    "cf-error-details",
    "captcha-delivery.com",
    "px-captcha",
    "_Incapsula_Resource",
    "awswaf.com",
    "anubis_challenge",
    "/errors/validateCaptcha",
];
const CHALLENGE_WORDS: [&str; 10] = [
    "just a moment",
    "checking your browser",
    "are you a robot",
    "not a robot",
    "not a bot",
    "you are human",
    "you are a human",
    "unusual traffic",
    "pardon our interruption",
    "complete the captcha",
];
const SCRIPT_WORDS: [&str; 5] = [
    "enable javascript",
    "requires javascript",
    "javascript is required",
    "javascript is disabled",
    "javascript enabled",
];

/// What keeps a reader from a page.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wall {
    /// A check that keeps programs out.
    Bots,
    /// The content comes only from scripts.
    Scripts,
}

/// `letters` is how much text the page shows.
pub(super) fn find(document: &Document, html: &str, title: &str, letters: usize) -> Option<Wall> {
    if letters > MOST_ON_A_WALL {
        return None;
    }
    let said = format!("{title} {}", document.select("h1, h2, p, noscript").text()).to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let is_bare = letters < LEAST_ON_A_PAGE;
    let has_challenge_markup = CHALLENGE_MARKUP.iter().any(|markup| html.contains(markup));
    let reads_like_challenge =
        says(&CHALLENGE_WORDS) && letters < 2 * LEAST_ON_A_PAGE && !document.select_single("article").exists();
    if has_challenge_markup || reads_like_challenge {
        return Some(Wall::Bots);
    }
    let mounts = document.select("#root, #app, #__next, #__nuxt, #___gatsby, app-root");
    let awaits_script = letters < 20 || mounts.iter().any(|mount| mount.text().trim().len() < 20);
    let needs_script = says(&SCRIPT_WORDS) || (awaits_script && document.select_single("script").exists());
    (is_bare && needs_script).then_some(Wall::Scripts)
}
