//! What a client must show over HTTP.

use anyhow::{Result, ensure};
use toolkeep_config::Home;
use toolkeep_config::files::{self, Lock};
use toolkeep_secrets::new_token;

const TOKEN_VARIABLE: &str = "TOOLKEEP_MCP_TOKEN";
const SHORTEST_TOKEN: usize = 16;

/// The token that the owner has set, or else one that is made once for this home.
pub fn token(home: &Home) -> Result<String> {
    let path = home.mcp().join("server.token");
    let _lock = Lock::wait(&home.lock("mcp-token"))?;
    let from_environment = std::env::var(TOKEN_VARIABLE).ok().filter(|token| !token.is_empty());
    let token = match from_environment.or(files::read_text(&path, 1024)?) {
        Some(token) => token.trim().to_owned(),
        None => {
            let token = new_token()?;
            files::write_atomic(&path, token.as_bytes())?;
            token
        }
    };
    ensure!(
        token.len() >= SHORTEST_TOKEN,
        "a token has at least {SHORTEST_TOKEN} characters; change {TOKEN_VARIABLE}, or delete {}",
        path.display()
    );
    Ok(token)
}
