//! Builds requests to Open-Meteo.

use toolkeep_sdk::{Result, http, setting};

/// Starts a request for the route `name` at the address in the setting `key`.
pub(crate) fn endpoint(key: &str, name: &str) -> Result<http::Request> {
    let base = setting(key).ok_or_else(|| format!("the setting {key} is empty"))?;
    Ok(http::get(&format!("{}/v1/{name}", base.trim_end_matches('/').trim_end_matches("/v1"))))
}
