//! What the embedding program lets one call touch.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use toolkeep_core::Redactor;
use toolkeep_net::{Credential, HostPattern, Placement, Reach, SecretAddress};

use crate::host::Store;
use crate::limits::Limit;

/// What a call may touch. The default is nothing, under the default limits. Clones are cheap.
#[derive(Clone, Default)]
pub struct Grants(pub(crate) Arc<Granted>);

#[derive(Clone, Default)]
pub(crate) struct Granted {
    pub(crate) hosts: Vec<(HostPattern, Reach)>,
    pub(crate) credentials: Vec<Credential>,
    pub(crate) secret_address: Option<SecretAddress>,
    hidden: Vec<String>,
    pub(crate) keeps_redirects: bool,
    pub(crate) redactor: Arc<Redactor>,
    pub(crate) folders: Vec<Folder>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) settings: BTreeMap<String, String>,
    pub(crate) store: Option<Arc<dyn Store>>,
    pub(crate) tools: Vec<String>,
    limits: BTreeMap<Limit, u32>,
}

#[derive(Clone)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    /// Where `path` must lead.
    pub(crate) real: Option<PathBuf>,
    pub(crate) writable: bool,
    pub(crate) closed: Option<Closed>,
}

/// A folder within a granted one that the plugin cannot open.
#[derive(Clone)]
pub(crate) struct Closed {
    path: PathBuf,
    except: Vec<PathBuf>,
}

impl Folder {
    fn real(&self) -> &Path {
        self.real.as_ref().unwrap_or(&self.path)
    }

    /// Whether `path` within it leads into its closed part, or may do so.
    pub(crate) fn is_closed_at(&self, path: &Path) -> bool {
        let Some(closed) = &self.closed else { return false };
        match self.real().join(path).canonicalize() {
            Ok(real) => real.starts_with(&closed.path) && !closed.except.iter().any(|open| real.starts_with(open)),
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }
}

/// Where in a request a secret goes.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum SecretPlace<'a> {
    /// In the header of this name.
    Header(&'a str),
    /// In the query parameter of this name.
    Query(&'a str),
    /// As the password of basic authentication, for this user.
    Basic(&'a str),
}

impl Grants {
    fn edit(&mut self) -> &mut Granted {
        Arc::make_mut(&mut self.0)
    }

    /// Allows HTTP requests to `[scheme://]host[:port]` (HTTPS on 443 unless it says otherwise),
    /// `*.example.com` or `*`. It covers a private address only if it names one, such as `localhost`.
    pub fn allow_host(&mut self, pattern: &str) -> Result<&mut Self> {
        let pattern: HostPattern = pattern.parse()?;
        let reach = if pattern.is_local() { Reach::Private } else { Reach::Public };
        self.edit().hosts.push((pattern, reach));
        Ok(self)
    }

    /// Allows HTTP requests to one host, even if its name resolves to a private address.
    pub fn allow_private_host(&mut self, host: &str) -> Result<&mut Self> {
        let pattern: HostPattern = host.parse()?;
        ensure!(pattern.is_exact(), "the wildcard {pattern} cannot cover private addresses; name one host");
        self.edit().hosts.push((pattern, Reach::Private));
        Ok(self)
    }

    /// Adds `format`, with `secret` for its `{}`, to each request to `host`, and redacts the secret
    /// from every response. The plugin never sees it. The host must be allowed too.
    pub fn add_secret(&mut self, host: &str, place: SecretPlace<'_>, format: &str, secret: &str) -> Result<&mut Self> {
        let placement = match place {
            SecretPlace::Header(name) => Placement::Header(name.into()),
            SecretPlace::Query(name) => Placement::Query(name.into()),
            SecretPlace::Basic(user) => Placement::Basic(user.into()),
        };
        self.edit().credentials.push(Credential::new(host.parse()?, &placement, format, secret)?);
        self.renew_redactor()
    }

    /// Sends each request for the stand-in of `address` to the real address, and redacts that from every response. Its
    /// host must be allowed too.
    pub fn set_secret_address(&mut self, address: SecretAddress) -> Result<&mut Self> {
        self.edit().secret_address = Some(address);
        self.renew_redactor()
    }

    /// Redacts `secret` from every response without sending it, for one that an allowed host has been sent before.
    pub fn hide_secret(&mut self, secret: &str) -> Result<&mut Self> {
        self.edit().hidden.push(secret.into());
        self.renew_redactor()
    }

    fn renew_redactor(&mut self) -> Result<&mut Self> {
        let redactor = Redactor::new(self.0.secrets())?;
        self.edit().redactor = Arc::new(redactor);
        Ok(self)
    }

    /// Removes the secrets from `text`, as they are removed from every response.
    pub fn redact(&self, text: &str) -> String {
        self.0.redactor.redact(text).into_owned()
    }

    /// Hands each redirect to the plugin as a response, and follows none.
    pub fn keep_redirects(&mut self) -> &mut Self {
        self.edit().keeps_redirects = true;
        self
    }

    /// Allows reading a folder, which the plugin sees at the same path.
    pub fn allow_read(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        self.edit().folders.push(Folder { path: folder.into(), real: None, writable: false, closed: None });
        self
    }

    /// Allows reading and writing a folder, which the plugin sees at the same path.
    pub fn allow_write(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        self.edit().folders.push(Folder { path: folder.into(), real: None, writable: true, closed: None });
        self
    }

    /// Holds an allowed `folder` to `real`, a path without links, for one that others could replace with a link.
    pub fn pin_folder(&mut self, folder: &Path, real: &Path) -> &mut Self {
        for allowed in &mut self.edit().folders {
            if allowed.path == folder {
                allowed.real = Some(real.into());
            }
        }
        self
    }

    /// Takes `path` out of each allowed folder above it, but for the folders in `except`. These paths have no links.
    pub fn close_folder(&mut self, path: PathBuf, except: Vec<PathBuf>) -> &mut Self {
        let closed = Closed { path, except };
        for allowed in &mut self.edit().folders {
            if closed.path.ancestors().skip(1).any(|above| above == allowed.real()) {
                allowed.closed = Some(closed.clone());
            }
        }
        self
    }

    /// Allows calling a tool through [`Host::call_tool`](crate::Host::call_tool).
    pub fn allow_tool(&mut self, name: &str) -> &mut Self {
        self.edit().tools.push(name.into());
        self
    }

    /// Gives the plugin an environment variable.
    pub fn set_env(&mut self, name: &str, value: &str) -> &mut Self {
        self.edit().env.push((name.into(), value.into()));
        self
    }

    /// Gives the plugin a setting.
    pub fn set_setting(&mut self, key: &str, value: &str) -> &mut Self {
        self.edit().settings.insert(key.into(), value.into());
        self
    }

    /// Gives the plugin storage that outlives a call.
    pub fn set_store(&mut self, store: Arc<dyn Store>) -> &mut Self {
        self.edit().store = Some(store);
        self
    }

    /// Sets a limit, to no more than its [`max_value`](Limit::max_value).
    pub fn set_limit(&mut self, limit: Limit, value: u32) -> &mut Self {
        self.edit().limits.insert(limit, value.min(limit.max_value()));
        self
    }

    pub(crate) fn limits_only(&self) -> Self {
        Self(Arc::new(Granted { limits: self.0.limits.clone(), ..Granted::default() }))
    }
}

impl Granted {
    /// The texts that no response may show.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = &str> {
        let sent = self.credentials.iter().flat_map(Credential::spellings);
        let address = self.secret_address.iter().flat_map(SecretAddress::spellings);
        sent.chain(address).chain(self.hidden.iter().map(String::as_str))
    }

    pub(crate) fn limit(&self, limit: Limit) -> u32 {
        self.limits.get(&limit).copied().unwrap_or_else(|| limit.default_value())
    }

    /// The limit in bytes, seconds or a count.
    pub(crate) fn amount(&self, limit: Limit) -> u64 {
        limit.amount(self.limit(limit))
    }
}
