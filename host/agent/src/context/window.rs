//! How much a model can read: from the config, else from the provider, else from an overflow.

use anyhow::Result;
use rusqlite::{OptionalExtension, params};
use toolkeep_core::time::DAY_MS;
use toolkeep_store::now_ms;

use crate::agent::Agent;

/// This is assumed until something better is known.
const ASSUMED_TOKENS: u64 = 128_000;
/// A request this small fits any model, so its window need not be asked for.
const ALWAYS_FITS_BYTES: usize = 12_000;
/// A local server may be restarted with another size.
const REMEMBER_MS: i64 = DAY_MS;
/// Prose takes about four; code and JSON take less.
const USUAL_BYTES_PER_TOKEN: f64 = 3.5;
/// The rest of the window is for the answer.
const SHARE_FOR_REQUEST: f64 = 0.85;

pub(crate) struct Window {
    tokens: Option<u64>,
    settled: bool,
    bytes_per_token: f64,
    /// No request may be larger than this, since a larger one has overflowed.
    ceiling: usize,
}

impl Window {
    pub(crate) fn new(configured_tokens: u64) -> Self {
        let tokens = Some(configured_tokens).filter(|&tokens| tokens > 0);
        Self { tokens, settled: tokens.is_some(), bytes_per_token: USUAL_BYTES_PER_TOKEN, ceiling: usize::MAX }
    }

    /// The largest request, in bytes of text, that is thought to fit.
    pub(crate) fn bytes(&self) -> usize {
        let tokens = self.tokens.unwrap_or(ASSUMED_TOKENS) as f64;
        ((tokens * SHARE_FOR_REQUEST * self.bytes_per_token) as usize).min(self.ceiling)
    }

    /// Finds out the window, if a request of `bytes` makes that matter.
    pub(crate) async fn settle(&mut self, agent: &Agent, model: &str, bytes: usize) -> Result<()> {
        if self.settled || bytes <= ALWAYS_FITS_BYTES {
            return Ok(());
        }
        let query = "SELECT tokens FROM context_windows WHERE provider = ? AND model = ? AND learnt_at > ?";
        let key = (agent.provider()?.address(), model, now_ms() - REMEMBER_MS);
        let known =
            agent.setup.store.read(|db| db.query_one(query, key, |row| row.get::<_, Option<u32>>(0)).optional())?;
        match known {
            Some(tokens) => self.set(tokens),
            None => self.learn(agent, model, agent.provider()?.context_window(model).await)?,
        }
        Ok(())
    }

    /// Takes note that a request of `bytes` was too large for a window of `tokens`.
    pub(crate) fn overflowed(&mut self, agent: &Agent, model: &str, bytes: usize, tokens: Option<u64>) -> Result<()> {
        self.ceiling = bytes * 3 / 4;
        if tokens.is_some() {
            self.learn(agent, model, tokens)?;
        }
        Ok(())
    }

    /// Takes note that the provider counted `tokens` in a request of `bytes`. Only denser text than
    /// usual is believed, since a server that truncates counts too few.
    pub(crate) fn counted(&mut self, bytes: usize, tokens: u64) {
        if bytes > ALWAYS_FITS_BYTES {
            self.bytes_per_token = (bytes as f64 / tokens as f64).clamp(1.0, USUAL_BYTES_PER_TOKEN);
        }
    }

    fn set(&mut self, tokens: Option<u32>) {
        self.tokens = tokens.map(u64::from);
        self.settled = true;
    }

    fn learn(&mut self, agent: &Agent, model: &str, tokens: Option<u64>) -> Result<()> {
        let tokens = tokens.and_then(|tokens| u32::try_from(tokens).ok()).filter(|&tokens| tokens > 0);
        self.set(tokens);
        let row = params![agent.provider()?.address(), model, tokens, now_ms()];
        agent.setup.store.write(|db| db.execute("REPLACE INTO context_windows VALUES (?, ?, ?, ?)", row).map(drop))
    }
}
