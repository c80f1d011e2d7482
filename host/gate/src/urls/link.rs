//! The facts about one URL that a caller wants to open.

use anyhow::{Context, Result};
use toolkeep_core::Labels;
use toolkeep_net::{HostPattern, Net};
use toolkeep_store::Store;
use url::{Position, Url};

use super::known::{self, KnownUrl};
use super::parse::parse;
use crate::principal::Principal;

/// A URL, with what its conversation knows of it.
#[derive(Clone, Debug)]
pub struct Link {
    /// The URL to request.
    pub url: Url,
    pub(crate) origin: HostPattern,
    /// `None` if the model composed it.
    pub(crate) known: Option<KnownUrl>,
    /// Whether an owner wrote any URL of its server.
    pub(crate) is_server_written_by_owner: bool,
    pub(crate) is_approved_with_job: bool,
    /// Whether it can be told without a lookup that its host is private and not listed in the config.
    pub(crate) is_private_on_its_face: bool,
}

impl Link {
    /// Gathers the facts about `url`. No name is looked up for this, since even a name can carry data.
    pub(crate) fn new(url: Url, principal: &Principal, store: &Store, net: &Net) -> Result<Self> {
        let is_approved_with_job = is_approved_with_job(&url, principal);
        let known = if is_approved_with_job && url.fragment().is_none() {
            Some(KnownUrl { url: url.clone(), is_from_owner: true })
        } else {
            known::find(store, principal, &url)?
        };
        Ok(Self {
            origin: HostPattern::origin_of(&url).context("that is not a web address")?,
            known,
            is_server_written_by_owner: known::is_server_written_by_owner(store, principal, &url)?,
            is_approved_with_job,
            is_private_on_its_face: net.is_blocked_without_lookup(&url),
            url,
        })
    }

    /// The spelling to request. In a marked turn it is the one that was written, since the model's choice among
    /// spellings could carry data too.
    pub(crate) fn spelling(&self, labels: &Labels) -> &Url {
        match &self.known {
            Some(known) if !labels.is_empty() => &known.url,
            _ => &self.url,
        }
    }

    pub(crate) fn is_composed(&self) -> bool {
        self.known.is_none()
    }

    pub(crate) fn is_written_by_owner(&self) -> bool {
        self.known.as_ref().is_some_and(|known| known.is_from_owner)
    }
}

fn is_approved_with_job(url: &Url, principal: &Principal) -> bool {
    let Some(job) = principal.job() else { return false };
    let mut approved = job.urls.iter().filter_map(|text| parse(text).ok());
    approved.any(|approved| approved[..Position::AfterQuery] == url[..Position::AfterQuery])
}
