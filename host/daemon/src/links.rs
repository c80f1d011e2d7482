//! The connections to the services, kept as the config has them.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Context, Result};
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use toolkeep_channels::{Channel, Fault, Incoming, Inlet, Press, Service, Services};
use toolkeep_config::Config;
use toolkeep_config::files::Stamp;
use toolkeep_net::Net;

use crate::chats::Chat;
use crate::{Daemon, backoff, pairing, queue, warn_of};

#[derive(Default)]
pub(crate) struct Links {
    open: Mutex<HashMap<Service, Link>>,
    /// The config and the secrets that they were last compared with.
    seen: Mutex<Option<(Arc<Config>, Stamp)>>,
}

struct Link {
    fingerprint: String,
    channel: Arc<dyn Channel>,
    _listener: AbortOnDropHandle<()>,
}

impl Daemon {
    pub(crate) fn channel(&self, service: Service) -> Result<Arc<dyn Channel>> {
        let channel = self.links.open.lock().get(&service).map(|link| link.channel.clone());
        channel.with_context(|| format!("{service} is not connected; run `toolkeep init {}`", service.key()))
    }

    /// Connects anew to each service whose settings have changed. Where that fails, the old connection stays.
    pub(crate) fn connect(self: &Arc<Self>) {
        let services = self.live.services();
        let (config, stamp) = (&services.config, Stamp::of(&services.home.secrets()));
        let before = self.links.seen.lock().replace((config.clone(), stamp));
        if before.is_none_or(|(old, old_stamp)| !Arc::ptr_eq(&old, config) || old_stamp != stamp) {
            Service::ALL.into_iter().for_each(|service| warn_of(self.link(&services, service)));
        }
    }

    fn link(self: &Arc<Self>, Services { config, secrets, home, .. }: &Services, service: Service) -> Result<()> {
        if !service.is_on(config) {
            self.links.open.lock().remove(&service);
            return Ok(());
        }
        let fingerprint = service.fingerprint(config, secrets)?;
        let mut open = self.links.open.lock();
        if open.get(&service).is_none_or(|link| link.fingerprint != fingerprint) {
            let channel = service.connect(config, secrets, &Net::new(config.trusted_certs(home)))?;
            let listener = Listener { daemon: self.clone(), service, failures: AtomicU32::new(0) };
            let _listener = AbortOnDropHandle::new(tokio::spawn(listener.run(channel.clone())));
            open.insert(service, Link { fingerprint, channel, _listener });
        }
        Ok(())
    }
}

struct Listener {
    daemon: Arc<Daemon>,
    service: Service,
    /// In a row.
    failures: AtomicU32,
}

impl Listener {
    async fn run(self, channel: Arc<dyn Channel>) {
        let mut is_announced = false;
        let listen = async {
            loop {
                match self.listen(&*channel, &mut is_announced).await {
                    Err(Fault::Wait(time)) => sleep(time).await,
                    Err(fault) => {
                        let time = backoff(self.failures.fetch_add(1, Relaxed) + 1);
                        tracing::warn!("{}: {fault}. Trying again in {} s", self.service, time.as_secs());
                        sleep(time).await;
                    }
                }
            }
        };
        self.daemon.closing.run_until_cancelled(listen).await;
    }

    async fn listen(&self, channel: &dyn Channel, is_announced: &mut bool) -> Result<Infallible, Fault> {
        let (name, service) = (channel.name().await?, self.service);
        if !std::mem::replace(is_announced, true) {
            tracing::info!("listening on {service} as {name}");
            if service.owners(&self.daemon.config()).is_empty() {
                tracing::info!("{}", pairing::invite(&self.daemon.store, service, channel, &name)?);
            }
        }
        channel.listen(self).await
    }
}

#[async_trait]
impl Inlet for Listener {
    async fn receive(&self, messages: Vec<Incoming>) -> Result<()> {
        if !messages.is_empty() {
            messages.into_iter().try_for_each(|message| self.daemon.take_in(message))?;
            let store = self.daemon.store.clone();
            tokio::task::spawn_blocking(move || store.sync()).await??;
        }
        self.failures.store(0, Relaxed);
        Ok(())
    }

    fn press(&self, press: Press) {
        self.daemon.pressed(self.service, press);
    }

    fn chat_moved(&self, old: &str, new: &str) -> Result<()> {
        let old = self.service.chat_with(old);
        let store = &self.daemon.store;
        let id = old.to_string();
        // Anyone can add the bot to a group. One in which it has never been addressed has nothing to move.
        if Chat::load(store, &id)?.is_some() || queue::count(store, &id, "")?.0 > 0 {
            self.daemon.follow_move(&old, new)?;
        }
        Ok(())
    }
}
