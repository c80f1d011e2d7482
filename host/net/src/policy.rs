//! The questions that a guarded request asks its caller at each hop.

use std::sync::Arc;

use futures::future::BoxFuture;
use toolkeep_core::Redactor;

use crate::credential::Credential;
use crate::error::Error;
use crate::message::Request;
use crate::pattern::HostPattern;
use crate::secret_address::SecretAddress;

/// Decides what one caller may reach.
pub trait Policy: Send + Sync {
    /// Judges one hop, before any lookup or connection.
    fn admit(&self, origin: &HostPattern) -> Result<Reach, Error>;

    /// Decides on a request that carries a secret and may change something, since it is not GET or HEAD.
    fn may_act<'a>(&'a self, _request: &'a Request) -> BoxFuture<'a, bool> {
        Box::pin(async { true })
    }

    /// Whether a redirect is followed. Otherwise it is returned as the response.
    fn follows_redirects(&self) -> bool {
        true
    }

    /// Runs just before each request is sent, and may still stop it.
    fn sending(&self, _origin: &HostPattern) -> Result<(), Error> {
        Ok(())
    }

    /// Runs when a request could not connect, and so never arrived.
    fn unreached(&self, _origin: &HostPattern) {}

    /// The secrets to add, each for its own origin.
    fn credentials(&self) -> &[Credential] {
        &[]
    }

    /// The address to request in place of its stand-in.
    fn secret_address(&self) -> Option<&SecretAddress> {
        None
    }

    /// The bearer token for `origin`, if it is sent one. With `refused`, it is one to try in place of that token.
    fn token<'a>(
        &'a self,
        _origin: &'a HostPattern,
        _refused: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Option<String>, Error>> {
        Box::pin(async { Ok(None) })
    }

    /// Whether the requests themselves hold secrets, beside any that are added.
    fn is_confidential(&self) -> bool {
        false
    }

    /// The redactor that removes those secrets from responses. It is asked for anew after each hop.
    fn redactor(&self) -> Arc<Redactor> {
        Arc::default()
    }
}

/// Which addresses an admitted origin may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Public addresses only.
    Public,
    /// Public and private addresses.
    Private,
}
