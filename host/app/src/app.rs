//! The running application: it keeps the services of the latest valid config, and what outlasts a change of it.

use std::sync::Arc;

use anyhow::{Result, bail};
use parking_lot::Mutex;
use tokio::sync::watch;
use toolkeep_config::files::Stamp;
use toolkeep_config::{Config, Home, Loaded, State};
use toolkeep_secrets::Secrets;
use toolkeep_setup::Setup;
use toolkeep_store::Store;

use crate::audience::Audience;
use crate::broker::Broker;
use crate::events::{Event, Events};
use crate::page::LiveTurns;
use crate::wiring::{ProcessResources, Services, wire};

/// All of toolkeep for one home. Each operation uses the latest valid config, and keeps that config until it ends.
pub struct App {
    pub(crate) resources: ProcessResources,
    pub(crate) events: Arc<Events>,
    pub(crate) broker: Arc<Broker>,
    pub(crate) live: LiveTurns,
    /// A process keeps the database that it started with. Its queues, sessions and tasks refer to each other by
    /// numbers that mean nothing in another database.
    store: Store,
    current: Mutex<Current>,
    config_warning: Mutex<Option<String>>,
    config_changes: watch::Sender<()>,
}

struct Current {
    /// The state of the config's file when it was last read.
    config_stamp: Stamp,
    services: Arc<Services>,
}

/// What [`App::open`] does when the config is broken.
#[derive(Clone, Copy, PartialEq)]
pub enum BrokenConfig {
    /// It fails.
    Fail,
    /// It warns, and uses the last good config if there is one.
    UseLastGood,
}

impl App {
    /// Reads the config of `home` and opens its database. Everything else starts when it is first needed.
    pub fn open(home: &Home, if_broken: BrokenConfig) -> Result<Arc<Self>> {
        let config_stamp = Stamp::of(&home.config());
        let resources = ProcessResources::new(home)?;
        let mut config_warning = None;
        let mut loaded = match Loaded::from_home(home) {
            Ok(loaded) => loaded,
            Err(error) => {
                let Some(last_good) = Loaded::last_good(home) else { return Err(error) };
                if if_broken == BrokenConfig::Fail {
                    let restore = r#"toolkeep tool call manage_config '{"action":"restore"}'"#;
                    bail!("{error:#}. Or return to the last good config: {restore}");
                }
                config_warning = Some(warn_of_broken_config(&error));
                last_good
            }
        };
        avoid_aidaemons_database(home, &mut loaded.config.state);
        warn_of_unknown_keys(&loaded);

        let store = Store::open(&loaded.config.database(home))?;
        let setup = setup_from(loaded, home, Arc::new(Secrets::new(home)), store.clone());
        let services = wire(setup, &resources);
        let events = Arc::new(Events::default());
        Ok(Arc::new(Self {
            resources,
            broker: Arc::new(Broker::new(events.clone())),
            events,
            live: LiveTurns::default(),
            store,
            current: Mutex::new(Current { config_stamp, services }),
            config_warning: Mutex::new(config_warning),
            config_changes: watch::Sender::new(()),
        }))
    }

    /// Ends all that was started, and leaves the database whole in its one file.
    pub async fn close(&self) {
        let resources = &self.resources;
        tokio::join!(resources.programs.browser.close(), resources.mcp.close());
        toolkeep_auth::finish_refreshes().await;
        let ended = resources.programs.supervisor.shut_down();
        if ended > 0 {
            tracing::warn!("ended {ended} of the commands in the background, since toolkeep is exiting");
            toolkeep_journal::Watch::wait_until_all_have_ended();
        }
        let _ = self.flush_audit_log();
        self.store.close();
    }

    /// Writes the audit records that are still batched.
    pub fn flush_audit_log(&self) -> Result<()> {
        self.services_in_use().gate.flush()
    }

    /// Passes every later event to `subscriber`. See [`Event`] for what a subscriber may rely on.
    pub fn subscribe(&self, subscriber: impl Fn(&Audience, Event<'_>) + Send + Sync + 'static) {
        self.events.subscribe(Box::new(subscriber));
    }

    /// The questions that wait for the owner.
    pub fn broker(&self) -> &Arc<Broker> {
        &self.broker
    }

    /// The home, with its latest valid config, its secrets and its database.
    pub fn setup(&self) -> Setup {
        self.services().setup.clone()
    }

    /// The latest valid config. This is the same `Arc` for as long as the config has not changed.
    pub fn config(&self) -> Arc<Config> {
        self.services().setup.config.clone()
    }

    /// Tells of each new config, once an operation has found it. The daemon looks for one every second.
    pub fn watch_config(&self) -> watch::Receiver<()> {
        self.config_changes.subscribe()
    }

    /// The database.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// Returns what is wrong with the config, once for each time that it is found so.
    pub fn take_config_warning(&self) -> Option<String> {
        self.config_warning.lock().take()
    }

    /// Returns the current services, after building new ones if the config's file has changed.
    pub(crate) fn services(&self) -> Arc<Services> {
        let mut current = self.current.lock();
        let stamp = Stamp::of(&current.services.setup.home.config());
        if stamp != current.config_stamp {
            current.config_stamp = stamp;
            match self.reload(&current.services.setup) {
                Ok(setup) => {
                    current.services = wire(setup, &self.resources);
                    self.config_changes.send_replace(());
                }
                Err(error) => *self.config_warning.lock() = Some(warn_of_broken_config(&error)),
            }
        }
        current.services.clone()
    }

    /// Returns the services that the latest operation used, without looking at the config's file again.
    pub(crate) fn services_in_use(&self) -> Arc<Services> {
        self.current.lock().services.clone()
    }

    fn reload(&self, old: &Setup) -> Result<Setup> {
        let home = &old.home;
        let mut loaded = Loaded::from_home(home)?;
        avoid_aidaemons_database(home, &mut loaded.config.state);
        let in_use = old.config.database(home);
        let wanted = loaded.config.database(home);
        if wanted != in_use {
            let warning = format!(
                "state.db_path has changed, but toolkeep uses {0} until it is restarted. To keep your conversations, \
                 facts and tasks, stop it, move {0} to {1}, and start it again",
                in_use.display(),
                wanted.display(),
            );
            tracing::warn!("{warning}");
            *self.config_warning.lock() = Some(warning);
        }
        loaded.config.state.db_path.clone_from(&old.config.state.db_path);
        warn_of_unknown_keys(&loaded);
        Ok(setup_from(loaded, home, old.secrets.clone(), self.store.clone()))
    }
}

fn setup_from(loaded: Loaded, home: &Home, secrets: Arc<Secrets>, store: Store) -> Setup {
    for credential in loaded.credentials {
        secrets.protect(credential);
    }
    Setup { home: home.clone(), config: Arc::new(loaded.config), uses: Arc::new(loaded.uses), secrets, store }
}

/// Logs the warning, and returns it for the owner's chats.
fn warn_of_broken_config(error: &anyhow::Error) -> String {
    let warning = format!("{error:#}. The last good config is used meanwhile");
    tracing::warn!("{warning}");
    warning
}

fn warn_of_unknown_keys(loaded: &Loaded) {
    for key in &loaded.unknown {
        tracing::warn!("{}", key.message);
    }
}

/// A config that was copied from aidaemon names that program's database, which toolkeep must not touch.
fn avoid_aidaemons_database(home: &Home, state: &mut State) {
    if state.db_path.ends_with("aidaemon.db") && toolkeep_store::is_foreign(&home.resolve(&state.db_path)) {
        let theirs = std::mem::replace(&mut state.db_path, State::default().db_path);
        tracing::warn!("state.db_path is ignored, since {theirs} is aidaemon's; toolkeep uses {}", state.db_path);
    }
}
