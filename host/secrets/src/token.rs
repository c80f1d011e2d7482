//! Makes random tokens.

use anyhow::{Result, anyhow};

/// A key that nobody can guess.
pub fn new_token() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("the system gives no random numbers: {error}"))?;
    Ok(hex::encode(bytes))
}
