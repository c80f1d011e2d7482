//! Codes that cannot be guessed.

use anyhow::{Context, Result};

/// These characters are not mistaken for one another.
const ALPHABET: &[u8; 32] = b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

/// Returns ten random characters, which hold 50 bits.
pub(crate) fn random_code() -> Result<String> {
    let mut bytes = [0; 10];
    getrandom::fill(&mut bytes).ok().context("the system gives no random numbers")?;
    Ok(bytes.iter().map(|byte| char::from(ALPHABET[usize::from(*byte) % ALPHABET.len()])).collect())
}
