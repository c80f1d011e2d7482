//! The connections to the services, kept as the config has them.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Context, Result};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::task::AbortOnDropHandle;
use toolkeep_channels::{Channel, Fault, Incoming, Inlet, Press, Service};
use toolkeep_config::files::Stamp;
use toolkeep_net::Net;

use crate::{Daemon, backoff, pairing};

#[derive(Default)]
pub(crate) struct Links(Mutex<HashMap<Service, Link>>);

struct Link {
    /// What it was made from.
    settings: Value,
    open: Option<(Arc<dyn Channel>, AbortOnDropHandle<()>)>,
}

impl Daemon {
    pub(crate) fn channel(&self, service: Service) -> Result<Arc<dyn Channel>> {
        let channel = self.links.0.lock().get(&service).and_then(|link| Some(link.open.as_ref()?.0.clone()));
        channel.with_context(|| format!("{service} is not connected; run `toolkeep init {}`", service.key()))
    }

    /// Connects anew to each service whose settings have changed.
    pub(crate) fn connect(self: &Arc<Self>) {
        let (services, mut net) = (self.live.services(), None);
        let (config, secrets) = (&services.config, format!("{:?}", Stamp::of(&services.home.secrets())));
        for service in Service::ALL {
            let own = if service == Service::Slack { json!(config.slack) } else { json!(config.telegram) };
            let settings = json!([own, config.network.trusted_certs, secrets]);
            let mut links = self.links.0.lock();
            if links.get(&service).is_some_and(|link| link.settings == settings) {
                continue;
            }
            let net = net.get_or_insert_with(|| Net::new(config.trusted_certs(&services.home)));
            let channel = service.is_on(config).then(|| service.connect(config, &services.secrets, net));
            let channel = channel.and_then(|channel| channel.inspect_err(|error| tracing::error!("{error:#}")).ok());
            let listen = |channel: Arc<dyn Channel>| {
                let listener = Listener { daemon: self.clone(), service, failures: AtomicU32::new(0) };
                (channel.clone(), AbortOnDropHandle::new(tokio::spawn(listener.run(channel))))
            };
            links.insert(service, Link { settings, open: channel.map(listen) });
        }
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
                let started = Instant::now();
                match self.listen(&*channel, &mut is_announced).await {
                    Ok(()) => sleep_until(started + backoff(1)).await,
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

    async fn listen(&self, channel: &dyn Channel, is_announced: &mut bool) -> Result<(), Fault> {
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
}
