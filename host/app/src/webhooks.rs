//! Makes and removes webhooks, and hands their deliveries to the tasks that wait for them.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Serialize;
use tokio::net::TcpListener;
use tokio::time::sleep;
use toolkeep_config::{Trigger, files, webhook_name};
use toolkeep_schedule::events::Source;
use toolkeep_schedule::{Job, Notice, notices};
use toolkeep_webhooks::{Delivery, PATH_PREFIX, Receipt, Receiver, new_secret};

use crate::app::App;
use crate::tick::next_tick;

/// A new webhook waits for up to this many tenths of a second for a running daemon to listen.
const LISTENER_PATIENCE: u32 = 100;

/// One webhook, without its secret.
#[derive(Serialize, JsonSchema)]
pub struct WebhookInfo {
    /// What it is called.
    pub name: String,
    /// Where its deliveries go.
    pub url: String,
    /// The titles of the tasks that wait for it.
    pub tasks: Vec<String>,
}

/// A webhook that has just been made.
pub struct NewWebhook {
    /// Its name, its address and its tasks.
    pub info: WebhookInfo,
    /// What its senders need. Nothing shows it again.
    pub secret: SecretString,
    /// Whether a daemon listens for it.
    pub is_served: bool,
}

impl App {
    /// Makes a webhook. Its secret is a new one, unless the sender has `given` its own.
    pub async fn add_webhook(&self, name: &str, given: Option<SecretString>) -> Result<NewWebhook> {
        let name = webhook_name(name)?;
        let setup = self.setup();
        let secret = given.map_or_else(new_secret, Ok)?;
        setup.secrets.add_webhook(&name, &secret)?;

        let mut patience = if setup.home.has_daemon()? { LISTENER_PATIENCE } else { 0 };
        while patience > 0 && self.webhook_listener().is_none() {
            sleep(Duration::from_millis(100)).await;
            patience -= 1;
        }
        Ok(NewWebhook { info: self.webhook_info(name)?, secret, is_served: self.webhook_listener().is_some() })
    }

    /// All webhooks, by name.
    pub fn webhooks(&self) -> Result<Vec<WebhookInfo>> {
        self.setup().secrets.webhooks()?.into_iter().map(|name| self.webhook_info(name)).collect()
    }

    /// Removes a webhook, and returns what it was. Its tasks stay, and get no more events.
    pub fn remove_webhook(&self, name: &str) -> Result<WebhookInfo> {
        let name = webhook_name(name)?;
        let was_there = self.setup().secrets.remove_webhook(&name)?;
        ensure!(was_there, "there is no webhook {name}; `toolkeep webhook list` shows them");
        self.webhook_info(name)
    }

    fn webhook_info(&self, name: String) -> Result<WebhookInfo> {
        let jobs = self.jobs();
        let mut base = jobs.config.webhooks.public_url.trim_end_matches('/').to_owned();
        if base.is_empty() {
            let mut address = self.webhook_listener().map_or_else(|| jobs.config.webhooks.address(), Ok)?;
            if address.ip().is_unspecified() {
                address.set_ip(Ipv4Addr::LOCALHOST.into());
            }
            base = format!("http://{address}");
        }
        let mut tasks = jobs.awaiting_events()?;
        tasks.retain(|job| job.trigger() == Some(Trigger::Webhook(name.clone())));
        Ok(WebhookInfo {
            url: format!("{base}{PATH_PREFIX}{name}"),
            tasks: tasks.iter().map(Job::title).collect(),
            name,
        })
    }

    /// The file in which the daemon says where it listens, which the config does not if its port is 0.
    fn webhook_listener_file(&self) -> PathBuf {
        self.setup().home.cache().join("webhooks.address")
    }

    fn webhook_listener(&self) -> Option<SocketAddr> {
        if !self.setup().home.has_daemon().ok()? {
            return None;
        }
        std::fs::read_to_string(self.webhook_listener_file()).ok()?.parse().ok()
    }

    /// Listens whenever there is a webhook, until the future is dropped.
    pub async fn serve_webhooks(self: &Arc<Self>) {
        let mut told_failure = None;
        loop {
            let _ = std::fs::remove_file(self.webhook_listener_file());
            let address = loop {
                match self.wanted_webhook_address() {
                    Some(address) => break address,
                    None => next_tick().await,
                }
            };
            match self.listen_for_webhooks(address).await {
                Ok(()) => told_failure = None,
                Err(error) => {
                    if told_failure.replace(address) != Some(address) {
                        self.tell_of_listener_failure(&error);
                    }
                    next_tick().await;
                }
            }
        }
    }

    fn wanted_webhook_address(&self) -> Option<SocketAddr> {
        let setup = &self.services().setup;
        let has_webhooks = !setup.secrets.webhooks().ok()?.is_empty();
        if has_webhooks { setup.config.webhooks.address().ok() } else { None }
    }

    /// Serves at `address` for as long as that is wanted.
    async fn listen_for_webhooks(self: &Arc<Self>, address: SocketAddr) -> Result<()> {
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        let bound = listener.local_addr()?;
        files::create_private_dir(&self.setup().home.cache())?;
        files::write_atomic(&self.webhook_listener_file(), bound.to_string().as_bytes())?;
        tracing::info!("taking webhooks at http://{bound}{PATH_PREFIX}");
        let until_unwanted = async {
            while self.wanted_webhook_address() == Some(address) {
                next_tick().await;
            }
        };
        tokio::select! {
            () = toolkeep_webhooks::serve(listener, self.clone()) => {}
            () = until_unwanted => {}
        }
        Ok(())
    }

    fn tell_of_listener_failure(&self, error: &anyhow::Error) {
        let text = format!("No webhook works: {error:#}. Free that port, or name another in webhooks.listen.");
        tracing::warn!("{text}");
        let notice = Notice { text, source: "the listener for webhooks".into(), ..Notice::default() };
        if let Err(error) = notices::leave(self.store(), &notice) {
            tracing::warn!("{error:#}");
        }
    }

    /// The source of `job`, if that gets the deliveries to `webhook`. Its poller tells of one that is broken.
    async fn source_reading(&self, webhook: &str, job: &Job) -> Option<Source> {
        let trigger = job.trigger().filter(|trigger| !matches!(trigger, Trigger::Folder(_)))?;
        let source = self.services().sources().find(&trigger).await.ok()?;
        (source.webhook.as_deref() == Some(webhook)).then_some(source)
    }
}

#[async_trait]
impl Receiver for App {
    fn secret_of(&self, name: &str) -> Result<Option<SecretString>> {
        self.services().setup.secrets.webhook_secret(name)
    }

    /// One task's failure keeps no other from its events. The sender is then told to try again.
    async fn receive(&self, delivery: Delivery) -> Result<Receipt> {
        let mut receipts = Vec::new();
        for job in self.following_tasks()?.into_iter().filter(Job::is_listening) {
            if let Some(source) = self.source_reading(&delivery.webhook, &job).await {
                let events = source.receive(&delivery).await;
                receipts.push(events.and_then(|events| self.jobs().store_delivery(job.id, &events)));
            }
        }
        receipts.into_iter().try_fold(Receipt::Unwanted, |greatest, receipt| Ok(greatest.max(receipt?)))
    }
}
