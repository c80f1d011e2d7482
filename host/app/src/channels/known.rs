//! Keeps the list of chat services in line with the config and the installed plugins.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::sync::Mutex;
use toolkeep_bridge::PluginAdapter;
use toolkeep_channels::{Adapter, Registry};
use toolkeep_config::files::Stamp;
use toolkeep_config::{BUNDLED_CHATS, Config};
use toolkeep_packages::{Catalogue, Packages};
use toolkeep_plugins::ChannelPlugin;

use crate::app::App;
use crate::wiring::Services;

/// The chat services of this process.
#[derive(Default)]
pub(crate) struct KnownChannels {
    registry: Arc<Registry>,
    built_from: Mutex<Option<Inputs>>,
}

/// All that the adapters of the plugins depend on.
struct Inputs {
    config: Arc<Config>,
    /// This is `None` if no plugin is switched on, or the skills cannot be read.
    catalogue: Option<Arc<Catalogue>>,
    secrets: Stamp,
    /// This is kept only while a plugin is out of use, which pairing it anew may end.
    paired_sources: Option<BTreeMap<String, String>>,
}

impl Inputs {
    fn is_same_as(&self, other: &Self, packages: &Packages) -> bool {
        Arc::ptr_eq(&self.config, &other.config)
            && self.catalogue.as_ref().map(Arc::as_ptr) == other.catalogue.as_ref().map(Arc::as_ptr)
            && self.secrets == other.secrets
            && self.paired_sources.as_ref().is_none_or(|kept| *kept == packages.paired_sources().unwrap_or_default())
    }
}

impl App {
    /// The chat services, with the plugins as [`refresh_channels`](Self::refresh_channels) last found them.
    pub fn channels(&self) -> &Arc<Registry> {
        &self.resources.channels.registry
    }

    /// Looks for the plugins that the config switches on. While it names none, this reads nothing.
    pub async fn refresh_channels(&self) {
        let mut built_from = self.resources.channels.built_from.lock().await;
        let services = self.services();
        let setup = &services.setup;
        let mut names = setup.config.plugin_chats();
        names.retain(|_, section| section.enabled);

        let mut inputs =
            Inputs { config: setup.config.clone(), catalogue: None, secrets: Stamp::default(), paired_sources: None };
        if !names.is_empty() {
            inputs.catalogue = services.packages.catalogue().await.ok();
            inputs.secrets = Stamp::of(&setup.home.secrets());
        }
        if built_from.as_ref().is_some_and(|earlier| earlier.is_same_as(&inputs, &services.packages)) {
            return;
        }

        let mut adapters: Vec<Arc<dyn Adapter>> = Vec::new();
        for name in names.keys() {
            // This is read first, so that a pairing which comes meanwhile is noticed the next time.
            let paired_sources = services.packages.paired_sources().unwrap_or_default();
            adapters.push(Arc::new(match usable_plugin(&services, name).await {
                Ok(plugin) => PluginAdapter::new(setup, plugin),
                Err(error) => {
                    let is_trusted = is_paired_and_trusted(&services, name, &paired_sources).await;
                    inputs.paired_sources.get_or_insert(paired_sources);
                    PluginAdapter::unusable(setup, name, format!("{error:#}"), is_trusted)
                }
            }));
        }
        self.channels().set_plugins(adapters);
        *built_from = Some(inputs);
    }
}

/// Whether the owners in the section `name` keep their role while its plugin is out of use, so that their tasks go on.
async fn is_paired_and_trusted(services: &Services, name: &str, paired_sources: &BTreeMap<String, String>) -> bool {
    let skills = services.packages.channel_skills().await.unwrap_or_default();
    skills.iter().any(|skill| skill.name == name && skill.is_trusted && paired_sources.get(name) == Some(&skill.source))
}

/// The plugin `name`, if it is set up and is the one that the members in its section belong to.
async fn usable_plugin(services: &Services, name: &str) -> Result<ChannelPlugin> {
    let skills = services.packages.channel_skills().await?;
    let skill = skills.iter().find(|skill| skill.name == name && skill.is_installed);
    let skill = skill.with_context(|| {
        let first = if BUNDLED_CHATS.contains(&name) { "" } else { "install it, and " };
        format!("no channel plugin named {name} is installed; {first}run `toolkeep init {name}`")
    })?;
    skill.check_name()?;
    ensure!(
        skill.claim_members(&services.setup)?,
        "the people in its section were paired with an earlier plugin named {name}; `toolkeep init {name}` pairs this one"
    );
    let plugin = running_plugin(services, name).await?;
    ensure!(plugin.is_set_up()?, "it lacks its token or a setting; run `toolkeep init {name}`");
    Ok(plugin)
}

/// The installed plugin `name`, if it may run as a channel.
pub(super) async fn running_plugin(services: &Services, name: &str) -> Result<ChannelPlugin> {
    let plugin = services.plugins.channels().await?.into_iter().find(|plugin| plugin.id() == name);
    plugin.with_context(|| {
        format!(
            "the skill {name} is disabled, or may not be a channel; run `toolkeep skill enable {name}` or \
             `toolkeep skill grant {name} --channel`"
        )
    })
}
