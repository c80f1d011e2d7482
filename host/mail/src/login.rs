//! What the host logs in with.

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};
use toolkeep_core::Redactor;
use toolkeep_core::text::one_line;

use crate::error::{Error, Result};

/// A shorter password can be guessed. A plugin could file a message with a million guesses, read it back, and learn
/// the right one from where the placeholder stands. App passwords are at least this long.
const MIN_REDACTED_BYTES: usize = 16;
const MAX_QUOTED_CHARS: usize = 300;

/// A user, and their proof.
pub struct Login {
    /// The name to log in with.
    pub user: String,
    /// The proof.
    pub credential: Credential,
}

/// What proves who the user is.
pub enum Credential {
    /// A password.
    Password(SecretString),
    /// An OAuth access token, which is sent with XOAUTH2.
    Token(SecretString),
}

impl Login {
    pub(crate) fn secret(&self) -> &str {
        let (Credential::Password(secret) | Credential::Token(secret)) = &self.credential;
        secret.expose_secret()
    }

    pub(crate) fn is_token(&self) -> bool {
        matches!(self.credential, Credential::Token(_))
    }

    /// The name of the SASL mechanism, and its one message in base64.
    pub(crate) fn sasl(&self) -> (&'static str, String) {
        let user = &self.user;
        let secret = self.secret();
        match self.credential {
            Credential::Password(_) => ("PLAIN", BASE64_STANDARD.encode(format!("\0{user}\0{secret}"))),
            Credential::Token(_) => {
                ("XOAUTH2", BASE64_STANDARD.encode(format!("user={user}\x01auth=Bearer {secret}\x01\x01")))
            }
        }
    }

    /// Removes the secret from what the server says once the user is logged in.
    pub(crate) fn redactor(&self) -> Result<Redactor> {
        let secret = Some(self.secret()).filter(|secret| self.is_token() || secret.len() >= MIN_REDACTED_BYTES);
        Redactor::new(secret).map_err(|error| Error::Failed(error.to_string()))
    }

    /// The error for a login that the server turned down with `words`.
    pub(crate) fn refused(&self, words: &str) -> Error {
        match Redactor::new([self.secret(), self.sasl().1.as_str()]) {
            Ok(redactor) => Error::LoginRefused(one_line(&redactor.redact(words), MAX_QUOTED_CHARS)),
            Err(error) => Error::Failed(error.to_string()),
        }
    }
}
