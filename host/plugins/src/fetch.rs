//! A call of a trusted tool that fetches the address in one of its arguments. The gate judges that address as it does
//! one for `web_fetch`, however wide the skill's grant is.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;
use toolkeep_gate::urls::{self, Author, Link};
use toolkeep_gate::{Context, Principal};
use toolkeep_net::HostPattern;
use toolkeep_sandbox::Grants;
use url::Url;

use crate::installed::{Details, Installed};

pub(crate) struct Fetch<'a> {
    installed: &'a Installed,
    /// The argument that holds the address.
    argument: String,
    url: Url,
}

impl<'a> Fetch<'a> {
    /// `None` unless the tool with this exported name is such a tool, and `args` give it an address.
    pub(crate) fn of(installed: &'a Installed, export: &str, args: &Value) -> Result<Option<Self>> {
        let effect = installed.details()?.manifest.effect_of(export);
        let Some(argument) = effect.and_then(|effect| effect.url) else { return Ok(None) };
        if !installed.is_trusted() {
            return Ok(None);
        }
        let Some(typed) = args[&argument].as_str() else { return Ok(None) };
        let mut url = urls::parse(typed)?;
        url.set_fragment(None);
        Ok(Some(Self { installed, argument, url }))
    }

    fn skill(&self) -> &str {
        &self.installed.skill.name
    }

    /// The facts about the address, for the gate.
    pub(crate) fn link(&self, principal: &Principal) -> Result<Link> {
        let link = self.installed.network().link_of_skill(self.url.clone(), self.skill(), principal)?;
        Ok(if self.is_granted_by_name(&link.url)? { link.at_granted_host() } else { link })
    }

    /// Puts the spelling to request into `args`, and lets the call reach that address as `web_fetch` could.
    pub(crate) async fn begin(&self, args: &mut Value, grants: &mut Grants, context: &Context) -> Result<Link> {
        let network = self.installed.network();
        let link = network.link_of_skill_to_request(self.url.clone(), self.skill(), context)?;
        args[&self.argument] = link.url.as_str().into();

        // The wildcard covers neither another port nor a private host that the owner has allowed.
        let Details { entry, manifest } = self.installed.details()?;
        if entry.may_reach_any_host(manifest)
            && !self.is_granted_by_name(&link.url)?
            && let Some(origin) = HostPattern::origin_of(&link.url)
        {
            if network.open_for_plugin(&link, context).await? {
                grants.allow_private_host(&origin.to_string())?;
            } else if !origin.is_local() {
                grants.allow_host(&origin.to_string())?;
            }
        }
        Ok(link)
    }

    /// Notes that the call has read `link`. The links in its `result` are then those of a page.
    pub(crate) fn finish(&self, link: &Link, result: &str, context: &Context) -> Result<()> {
        self.installed.network().note_fetched(link, self.skill(), context)?;
        urls::note(&self.installed.setup().store, context.principal(), Author::Content, result)
    }

    /// Whether the skill holds the very host of `url`, and not just a wildcard for it.
    fn is_granted_by_name(&self, url: &Url) -> Result<bool> {
        let Details { entry, manifest } = self.installed.details()?;
        let origin = HostPattern::origin_of(url);
        let hosts = entry.access(self.installed.setup(), manifest)?.hosts;
        Ok(hosts.iter().any(|host| Some(&host.pattern) == origin.as_ref()))
    }
}

/// Lets a trusted source that may reach any host also reach the addresses among a task's `options`, as its tools could:
/// at another port, or at a private host that the config lists. Nobody can be asked, so no other private host opens.
pub(crate) async fn allow_addresses_in(
    options: &BTreeMap<String, String>,
    installed: &Installed,
    grants: &mut Grants,
) -> Result<()> {
    let Details { entry, manifest } = installed.details()?;
    if !installed.is_trusted() || !entry.may_reach_any_host(manifest) {
        return Ok(());
    }
    let network = installed.network();
    let lists_private_hosts = !installed.setup().config.network.allow_private.is_empty();
    let words = options.values().flat_map(|value| value.split_whitespace());
    let mut addresses: Vec<Url> = words.filter_map(|word| word.trim_matches([',', '<', '>']).parse().ok()).collect();
    // A source that is given no address reads those that the owner has had its skill fetch.
    if addresses.is_empty() {
        addresses = urls::subscriptions(&installed.setup().store, &installed.skill.name)?;
    }
    for url in addresses {
        let Some(origin) = HostPattern::origin_of(&url) else { continue };
        if lists_private_hosts
            && network.public().is_blocked(&url).await
            && !network.with_listed_hosts().is_blocked(&url).await
        {
            grants.allow_private_host(&origin.to_string())?;
        } else if !origin.is_local() {
            grants.allow_host(&origin.to_string())?;
        }
    }
    Ok(())
}
