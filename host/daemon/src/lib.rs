//! `toolkeep run`. A message takes this way, whatever its service:
//!
//! [`links`] → [`intake`] → the stored [`queue`] → its chat's [`worker`] → the stored [`outbox`].
//!
//! What nobody asked for takes this one: the [`timekeeper`] → a stored notice → [`announcements`] → the outbox.

mod announcements;
mod chats;
mod edits;
mod inbox;
mod input;
mod intake;
mod links;
mod moves;
mod outbox;
pub mod pairing;
mod parts;
mod pending;
mod prune;
mod questions;
mod queue;
mod reply;
mod setup;
mod timekeeper;
mod worker;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::time::{Instant, interval, sleep, timeout};
use tokio_util::sync::CancellationToken;
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Live, Place, Service};
use toolkeep_config::Config;
use toolkeep_schedule::Holder;
use toolkeep_store::Store;

use crate::links::Links;
use crate::moves::Moves;
use crate::outbox::{Letter, Outbox};
use crate::parts::HeldParts;
pub use crate::pending::drop_pending;
pub use crate::prune::prune_daily;
use crate::questions::Questions;
use crate::timekeeper::Timekeeper;
use crate::worker::Workers;

/// How soon a change to the config takes effect when no message comes.
const TICK: Duration = Duration::from_secs(1);
/// A `/stop` that was sent while the daemon was down should arrive before its turn goes on.
const RESUME_AFTER: Duration = Duration::from_secs(1);
const CLEAN_EVERY: Duration = Duration::from_secs(3600);
/// For turns to end and their answers to be sent. What is left goes on at the next start.
const GRACE: Duration = Duration::from_secs(3);
const MAX_BACKOFF_SECS: u64 = 60;

struct Daemon {
    live: Arc<dyn Live>,
    store: Store,
    started: Instant,
    links: Links,
    held_parts: HeldParts,
    moves: Moves,
    workers: Workers,
    outbox: Outbox,
    questions: Questions,
    timekeeper: Timekeeper,
    /// The strangers that the log has told of, each with their wrong guesses of the code.
    strangers: Mutex<HashMap<Place, u32>>,
    /// Nothing more is taken in, or begun.
    closing: CancellationToken,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Owner,
    Guest,
}

/// Serves every configured chat service until `stop` is cancelled.
pub async fn run(live: Arc<dyn Live>, stop: CancellationToken) -> Result<()> {
    let (home, store) = (live.services().home.clone(), live.services().store.clone());
    let is_taken =
        || format!("a daemon is running for {} already; stop it, or use another --home", home.path().display());
    let _lock = home.claim_daemon()?.with_context(is_taken)?;
    let holder = Holder::new(&home)?;
    let daemon = Arc::new(Daemon {
        live,
        moves: Moves::load(&store)?,
        store,
        started: Instant::now(),
        links: Links::default(),
        held_parts: HeldParts::default(),
        workers: Workers::default(),
        outbox: Outbox::default(),
        questions: Questions::default(),
        timekeeper: Timekeeper::default(),
        strangers: Mutex::default(),
        closing: stop,
    });
    daemon.connect();
    daemon.resume_deliveries()?;
    let (own, waiting) = (daemon.clone(), queue::waiting_chats(&daemon.store)?);
    tokio::spawn(async move {
        sleep(RESUME_AFTER).await;
        waiting.into_iter().for_each(|chat| own.wake_worker(chat));
    });
    if !Service::ALL.iter().any(|service| service.is_on(&daemon.config())) {
        tracing::info!("running with no chat; `toolkeep init telegram` or `toolkeep init slack` connects one");
    }

    daemon.closing.run_until_cancelled(futures::future::join(daemon.keep_house(), daemon.keep_time(&holder))).await;
    let settled = async {
        while daemon.workers.is_busy()
            || daemon.timekeeper.is_busy()
            || daemon.announce().unwrap_or(false)
            || outbox::count(&daemon.store).is_ok_and(|count| count > 0)
        {
            sleep(Duration::from_millis(10)).await;
        }
    };
    let _ = timeout(GRACE, settled).await;
    daemon.suspend_turns()
}

impl Daemon {
    fn config(&self) -> Arc<Config> {
        self.live.services().config.clone()
    }

    /// `None` for a stranger.
    fn role(&self, service: Service, person: &str) -> Option<Role> {
        let config = self.config();
        let is_among = |people: Vec<String>| people.iter().any(|id| id == person);
        is_among(service.owners(&config))
            .then_some(Role::Owner)
            .or(is_among(service.allowed(&config)).then_some(Role::Guest))
    }

    async fn keep_house(self: &Arc<Self>) {
        let (mut tick, mut cleaned) = (interval(TICK), None::<Instant>);
        let database = self.config().database(&self.live.services().home);
        let mut has_moved = false;
        loop {
            tick.tick().await;
            self.connect();
            self.stop_turns_of_strangers();
            if let Some(trouble) = self.live.trouble() {
                warn_of(self.tell_owners(&trouble));
            }
            if !has_moved && self.store.has_moved() {
                has_moved = true;
                let warning = format!(
                    "{} was moved or replaced while toolkeep has it open. Restart toolkeep now: until then it writes \
                     to the old file",
                    database.display()
                );
                tracing::warn!("{warning}");
                warn_of(self.tell_owners(&warning));
            }
            warn_of(self.report_undelivered());
            if cleaned.is_none_or(|at| at.elapsed() >= CLEAN_EVERY) {
                let (services, jobs) = (self.live.services(), self.jobs());
                let own = services.clone();
                tokio::spawn(async move { prune_daily(&own).await });
                let clean =
                    move || warn_of(inbox::sweep(&services, 0).and(queue::forget_old(&jobs.store)).and(jobs.prune()));
                drop(tokio::task::spawn_blocking(clean));
                cleaned = Some(Instant::now());
            }
        }
    }

    /// That of whoever made a job. With no identity, they did so on this machine.
    fn role_of(&self, identity: &Option<String>) -> Option<Role> {
        let Some(identity) = identity else { return Some(Role::Owner) };
        Place::parse(identity).and_then(|own| self.role(own.service, &own.chat))
    }

    /// The private chat of each service's first owner.
    fn owners_places(&self) -> Vec<Place> {
        let config = self.config();
        let first = |service: Service| Some(service.chat_with(service.owners(&config).first()?));
        Service::ALL.into_iter().filter(|service| service.is_on(&config)).filter_map(first).collect()
    }

    /// Sends `text` to the owners' private chats, or logs it when no chat is connected.
    fn tell_owners(self: &Arc<Self>, text: &str) -> Result<()> {
        let places = self.owners_places();
        if places.is_empty() {
            tracing::info!("with no chat connected, this is not sent: {text}");
        }
        places.iter().try_for_each(|place| self.tell(place, text))
    }

    fn tell(self: &Arc<Self>, place: &Place, text: &str) -> Result<()> {
        self.post(Letter::all_of(place, Text::plain(text)), |_| Ok(()))
    }
}

/// For work that nobody waits for.
fn warn_of(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!("{error:#}");
    }
}

/// The wait after so many failures in a row.
fn backoff(failures: u32) -> Duration {
    Duration::from_secs(2u64.saturating_pow(failures.saturating_sub(1)).min(MAX_BACKOFF_SECS))
}

/// Ten characters, or 50 bits, that cannot be guessed and are not mistaken for one another.
fn random_code() -> Result<String> {
    let mut bytes = [0; 10];
    getrandom::fill(&mut bytes).ok().context("the system gives no random numbers")?;
    Ok(bytes.iter().map(|byte| char::from(b"ABCDEFGHJKLMNPQRSTUVWXYZ23456789"[usize::from(byte % 32)])).collect())
}
