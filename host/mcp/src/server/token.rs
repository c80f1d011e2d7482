//! What a client must show over HTTP.

use anyhow::{Result, ensure};
use toolkeep_config::Home;
use toolkeep_config::files::{self, Lock};
use toolkeep_secrets::new_token;

const TOKEN_VARIABLE: &str = "TOOLKEEP_MCP_TOKEN";
const SHORTEST_TOKEN: usize = 16;

/// The owner's own, or one that is made once for this home.
pub fn token(home: &Home) -> Result<String> {
    let (path, _lock) = (home.mcp().join("server.token"), Lock::wait(&home.lock("mcp-token"))?);
    let token =
        match std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty()).or(files::read_text(&path, 1024)?) {
            Some(token) => token.trim().to_owned(),
            None => new_token().and_then(|token| files::write_atomic(&path, token.as_bytes()).map(|()| token))?,
        };
    ensure!(
        token.len() >= SHORTEST_TOKEN,
        "a token has at least {SHORTEST_TOKEN} characters; change {TOKEN_VARIABLE}, or delete {}",
        path.display()
    );
    Ok(token)
}
