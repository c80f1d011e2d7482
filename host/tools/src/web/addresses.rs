//! Which URLs run unasked, which ask, and which are refused.

use anyhow::{Context as _, Result, ensure};
use toolkeep_config::PermissionMode;
use toolkeep_config::edit::Edit;
use toolkeep_core::text::one_line;
use toolkeep_core::{Approval, Caller, Context, Effects, Leave, Origin};
use toolkeep_gate::urls::{self, Known, Source};
use toolkeep_net::HostPattern;
use toolkeep_web::{Access, private_address_denial};
use url::{Position, Url};

use super::Web;

const MAX_URL_BYTES: usize = 8192;

/// A URL that a caller has asked for.
pub(super) struct Address {
    pub(super) url: Url,
    origin: HostPattern,
    /// An owner wrote it, and so may be asked to open it if it is private.
    is_typed: bool,
    /// Why it asks, if the model composed it after untrusted content.
    doubt: Option<String>,
}

/// As people type one: with no scheme, a private host means HTTP and any other HTTPS.
pub fn parse(text: &str) -> Result<Url> {
    ensure!(text.len() <= MAX_URL_BYTES, "a URL has at most {MAX_URL_BYTES} bytes");
    let (text, shown) = (text.trim().trim_matches(['<', '>']), one_line(text, 100));
    let is_port = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    let has_scheme = Url::parse(text).is_ok() && !text.split_once(':').is_some_and(|(_, rest)| is_port(rest));
    let with = |scheme: &str| Url::parse(&format!("{scheme}{text}")).ok();
    let url = match with("http://").as_ref().and_then(HostPattern::origin_of) {
        _ if has_scheme || text.contains("://") && !text.contains('?') || text.starts_with('/') => with(""),
        Some(origin) if origin.is_local() => with("http://"),
        _ => with("https://"),
    };
    url.filter(|url| HostPattern::origin_of(url).is_some())
        .with_context(|| format!("\"{shown}\" is not a web address; only http:// and https:// can be opened"))
}

/// Whether the owner approved `url` with the task that is running.
fn is_given(url: &Url, caller: &Caller) -> bool {
    let mut given = caller.unattended.iter().flat_map(|run| &run.urls).filter_map(|text| parse(text).ok());
    given.any(|given| given[..Position::AfterQuery] == url[..Position::AfterQuery])
}

impl Address {
    /// `effects`, with the question that this address raises.
    pub(super) fn asking(&self, effects: Effects) -> Effects {
        match &self.doubt {
            Some(reason) => effects.asking(format!("Open {}", self.url), reason.clone()),
            None => effects,
        }
    }
}

impl Web {
    pub(super) fn address(&self, url: Url, caller: &Caller) -> Result<Address> {
        let (store, is_marked) = (&self.machine.setup.store, caller.mark.is_some());
        let given = is_given(&url, caller).then(|| Known { url: url.clone(), is_typed: true });
        let given = given.filter(|given| given.url.fragment().is_none());
        let known = given.or(urls::find(store, caller, &url)?);
        let is_typed = caller.guest.is_none()
            && (caller.origin == Origin::Owner
                || known.as_ref().is_some_and(|known| known.is_typed)
                || !is_marked && urls::is_server_typed(store, caller, &url)?);
        let doubt = caller.mark.as_ref().filter(|_| known.is_none());
        let doubt = doubt.map(|mark| format!("the {} composed this URL, and {}", caller.origin, mark.reason()));
        let url = known.filter(|_| is_marked).map_or(url, |known| known.url);
        let origin = HostPattern::origin_of(&url).context("that is not a web address")?;
        if !is_typed && self.opened().is_blocked_without_lookup(&url) && !self.added.lock().contains(&origin) {
            return Err(private_address_denial(&origin).into());
        }
        Ok(Address { url, origin, is_typed, doubt })
    }

    /// What a call of `tool` may connect to for `address`. That a name is private shows only when it is looked up, so
    /// this asks while the call runs.
    pub(super) async fn access(&self, tool: &str, address: &Address, context: &Context) -> Result<Access> {
        let (Address { url, origin, .. }, setup, caller) = (address, &self.machine.setup, &context.caller);
        let (mut access, action) = (Access { net: self.opened().clone(), approved: None }, format!("Open {url}"));
        if let Some(guest) = &caller.guest {
            let has_any = !setup.config.network.allow_private.is_empty();
            if has_any && self.public.is_blocked(url).await && !access.net.is_blocked(url).await {
                let reason = format!("the guest user {guest} wants this, and it is a private address");
                context.gate.approve(tool, &Approval::once(action, reason), context).await?;
            } else {
                access.net = self.public.clone();
            }
        } else if self.added.lock().contains(origin) || is_given(url, caller) {
            access.approved = Some(origin.clone());
        } else if address.is_typed && access.net.is_blocked(url).await {
            let reason = "it is a private address, and network.allow_private does not list it".into();
            let rules = vec![format!("{}, as network.allow_private would", origin.server())];
            let setting = Some(format!("add \"{}\" to network.allow_private", origin.server()));
            let approval = Approval { action, reason, rules, setting };
            if setup.config.terminal.permission_mode == PermissionMode::Cautious {
                context.gate.approve(tool, &approval, context).await?;
            } else if context.gate.seek(tool, &approval, context).await? == Leave::Always {
                self.add(origin)?;
            }
            access.approved = Some(origin.clone());
        }
        urls::note_all(&setup.store, caller, Source::Sent, [url.clone()])?;
        Ok(access)
    }

    fn add(&self, origin: &HostPattern) -> Result<()> {
        Edit::Append("network.allow_private", &origin.server()).apply(&self.machine.setup.home)?;
        self.added.lock().push(origin.clone());
        Ok(())
    }
}
