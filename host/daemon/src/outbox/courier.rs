//! Delivers to one chat: its letters in order, and between them its drafts.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout_at};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Channel, Fault, Manners, Place, Post, Rate};
use toolkeep_schedule::clock;

use super::draft::{self, Draft};
use super::letter::{Body, Letter};
use super::pace::Window;
use super::undelivered;
use crate::{Daemon, backoff};

/// It stays for this long with nothing to do, since it remembers the chat's pace.
const LINGER: Duration = Duration::from_secs(60);
/// The indicator lasts for five seconds.
const TYPING_EVERY: Duration = Duration::from_secs(4);
/// The owner is told once a chat's messages have been held up for this long.
const OUTAGE_MS: i64 = 10 * 60_000;

pub(super) struct Courier {
    daemon: Arc<Daemon>,
    chat: Place,
    sent: Window,
    outage: Outage,
}

enum Outage {
    None,
    Since(i64),
    Reported,
}

/// What a draft needs next.
enum Chore {
    Typing(Place),
    Showing(Place, Option<Text>),
    /// Nothing until then, or until something is posted.
    Waiting(Option<Instant>),
}

impl Courier {
    pub(super) fn new(daemon: Arc<Daemon>, chat: Place) -> Self {
        Self { daemon, chat, sent: Window::default(), outage: Outage::None }
    }

    pub(super) async fn run(mut self, wake: Arc<Notify>) {
        let mut failures = 0;
        loop {
            match self.work().await {
                Ok(next) => {
                    failures = 0;
                    self.outage = Outage::None;
                    let is_woken = timeout_at(next.unwrap_or(Instant::now() + LINGER), wake.notified()).await.is_ok();
                    let mut lines = self.daemon.outbox.lines.lock();
                    if !is_woken && lines.get(&self.chat).is_some_and(|line| !line.has_news && line.drafts.is_empty()) {
                        return drop(lines.remove(&self.chat));
                    }
                }
                Err(Fault::Wait(time)) => sleep(time).await,
                Err(fault) => {
                    failures += 1;
                    self.note_outage(&fault);
                    tracing::warn!(
                        "cannot send to {}: {fault}. Trying again in {} s",
                        self.chat,
                        backoff(failures).as_secs()
                    );
                    sleep(backoff(failures)).await;
                }
            }
        }
    }

    fn note_outage(&mut self, fault: &Fault) {
        match self.outage {
            Outage::None => self.outage = Outage::Since(clock::now()),
            Outage::Since(start) if clock::now() - start >= OUTAGE_MS => {
                if self.daemon.report_outage(&self.chat, fault).unwrap_or(false) {
                    self.outage = Outage::Reported;
                }
            }
            Outage::Since(_) | Outage::Reported => {}
        }
    }

    /// Does all that is due, and returns when more will be.
    async fn work(&mut self) -> Result<Option<Instant>, Fault> {
        loop {
            self.daemon.outbox.lines.lock().get_mut(&self.chat).into_iter().for_each(|line| line.has_news = false);
            if let Some(new) = self.daemon.moves.destination(&self.chat.to_string()) {
                self.daemon.forward_letters(&self.chat, &new)?;
                return Ok(None);
            }
            let channel = &*self.daemon.channel(self.chat.service)?;
            if let Some((number, letter)) = super::first(&self.daemon.store, &self.chat)? {
                self.deliver(channel, number, letter).await?;
                continue;
            }
            let done = match self.chore(channel.manners(&self.chat.chat)) {
                Chore::Waiting(next) => return Ok(next),
                Chore::Typing(place) => channel.show_typing(&place).await,
                Chore::Showing(place, Some(text)) => self.show(channel, &place, &text).await,
                Chore::Showing(_, None) => Ok(()),
            };
            // A draft is not worth another try.
            unless_waiting(done)?;
        }
    }

    fn chore(&self, manners: &Manners) -> Chore {
        // Drafts leave half of the service's rate to answers.
        let spare = [Rate(manners.overall.0 / 2, manners.overall.1)];
        let overall = self.daemon.outbox.sent.lock().entry(self.chat.service).or_default().free_at(&spare);
        let (free_at, now) = (self.sent.free_at(manners.rates).max(overall), Instant::now());
        let mut lines = self.daemon.outbox.lines.lock();
        let Some(line) = lines.get_mut(&self.chat) else { return Chore::Waiting(None) };
        // A letter that has come meanwhile goes first: it may end an earlier turn's draft.
        let mut times = Vec::from_iter(line.has_news.then_some(now));
        for (place, draft) in line.drafts.iter_mut().filter(|_| !line.has_news) {
            let typing = draft.typing_due.filter(|_| manners.shows_typing);
            let showing = draft.is_stale.then(|| draft.due.max(free_at));
            if typing.is_some_and(|at| at <= now) {
                draft.typing_due = Some(now + TYPING_EVERY);
                return Chore::Typing(place.clone());
            } else if showing.is_some_and(|at| at <= now) {
                let text = draft.shown().or((!manners.shows_typing).then(|| Text::plain("…")));
                (draft.is_stale, draft.due) = (false, if text.is_some() { now + manners.edit_gap } else { now });
                return Chore::Showing(place.clone(), text);
            }
            times.extend(typing.into_iter().chain(showing));
        }
        Chore::Waiting(times.into_iter().min())
    }

    async fn show(&mut self, channel: &dyn Channel, place: &Place, text: &Text) -> Result<(), Fault> {
        let shown_in = draft::message(&self.daemon.store, place)?;
        let id = self
            .post(channel, place, Post { text, is_plain: false, buttons: &[], replaces: shown_in.as_deref() }, false)
            .await?;
        Ok(self.daemon.store.write(|db| draft::set_message(db, place, Some(&id)))?)
    }

    async fn deliver(&mut self, channel: &dyn Channel, number: i64, letter: Letter) -> Result<(), Fault> {
        let daemon = self.daemon.clone();
        let is_wanted = letter.question.as_ref().is_none_or(|id| daemon.questions.is_open(id));
        let sent = if is_wanted { self.send(channel, &letter).await } else { Ok(()) };
        let refusal = match sent {
            Ok(()) => None,
            // The letter stays, and is forwarded with the others.
            Err(Fault::Moved(new)) if daemon.follow_move(&self.chat, &new)? => return Ok(()),
            Err(fault @ (Fault::Refused(_) | Fault::Format(_) | Fault::Moved(_))) => Some(fault.to_string()),
            Err(fault) => return Err(fault),
        };
        let mut notice = String::new();
        if let Some(why) = &refusal {
            tracing::warn!("a message to {} was not delivered: {why}", self.chat);
            if let Some(id) = &letter.question {
                daemon.questions.close(id);
            }
            match &letter.body {
                Body::File { name, .. } => notice = format!("I could not send {name}: {why}."),
                Body::Removal { .. } => notice = "I cannot delete your message here. Please delete it yourself.".into(),
                _ => {}
            }
        }
        let owner_reads_notice = !notice.is_empty() && daemon.owners_places().contains(&self.chat);
        Ok(daemon.post(Letter::all_of(&letter.place, Text::plain(&notice)), |db| {
            db.prepare_cached("DELETE FROM outbox WHERE id = ?")?.execute([number])?;
            match &refusal {
                None => undelivered::forget_reported(db, &letter)?,
                Some(_) if owner_reads_notice => {}
                Some(why) => undelivered::record(db, &letter, why)?,
            }
            if letter.is_answer { draft::set_message(db, &letter.place, None) } else { Ok(()) }
        })?)
    }

    async fn send(&mut self, channel: &dyn Channel, letter: &Letter) -> Result<(), Fault> {
        let (place, drafted) = (&letter.place, draft::message(&self.daemon.store, &letter.place)?);
        let (text, buttons) = match &letter.body {
            Body::Text { text, buttons } => (text, buttons),
            Body::Removal { message } => return channel.delete(place, message).await,
            Body::Nothing => return self.clear_draft(channel, place, drafted).await,
            Body::Edit { message, text } => {
                let edit = Post { text, is_plain: false, buttons: &[], replaces: Some(message) };
                return self.post(channel, place, edit, false).await.map(drop);
            }
            Body::File { name, caption } => {
                self.clear_draft(channel, place, drafted).await?;
                self.keep_pace(channel, false).await;
                return channel.upload(place, name, letter.content.clone(), caption).await;
            }
        };
        let new = || Post { text, is_plain: false, buttons, replaces: None };
        match drafted.as_deref() {
            replaces @ Some(_) if letter.is_answer => {
                match self.post(channel, place, Post { replaces, ..new() }, true).await {
                    Err(Fault::Refused(_)) => self.clear_draft(channel, place, drafted).await?,
                    done => return done.map(drop),
                }
            }
            _ if letter.is_answer => {}
            _ => self.clear_draft(channel, place, drafted).await?,
        }
        let id = self.post(channel, place, new(), letter.is_answer).await?;
        if let Some(question) = letter.question.as_ref().filter(|_| !buttons.is_empty()) {
            self.with_draft(place, |draft| (draft.is_stale, draft.typing_due) = (false, None));
            self.daemon.questions.delivered(question, place.clone(), id, text.clone());
        }
        Ok(())
    }

    /// An answer must come last, so its draft gives way to any other message and begins again below it.
    async fn clear_draft(&self, channel: &dyn Channel, place: &Place, message: Option<String>) -> Result<(), Fault> {
        let Some(message) = message else { return Ok(()) };
        unless_waiting(channel.delete(place, &message).await)?;
        self.with_draft(place, |draft| draft.is_stale = true);
        Ok(self.daemon.store.write(|db| draft::set_message(db, place, None))?)
    }

    fn with_draft(&self, place: &Place, change: impl FnOnce(&mut Draft)) {
        self.daemon.outbox.lines.lock().get_mut(&self.chat).and_then(|line| line.drafts.get_mut(place)).map(change);
    }

    /// What the service cannot parse is sent once more as plain text.
    async fn post(
        &mut self,
        channel: &dyn Channel,
        place: &Place,
        post: Post<'_>,
        is_answer: bool,
    ) -> Result<String, Fault> {
        self.keep_pace(channel, is_answer).await;
        match channel.post(place, Post { ..post }).await {
            Err(Fault::Format(_)) => channel.post(place, Post { is_plain: true, ..post }).await,
            done => done,
        }
    }

    async fn keep_pace(&mut self, channel: &dyn Channel, is_answer: bool) {
        let manners = channel.manners(&self.chat.chat);
        wait_until(self.sent.book(if is_answer && manners.answers_at_once { &[] } else { manners.rates })).await;
        let slot = self.daemon.outbox.sent.lock().entry(self.chat.service).or_default().book(&[manners.overall]);
        wait_until(slot).await;
    }
}

/// The timer would round even a time that has passed up to its next millisecond.
async fn wait_until(at: Instant) {
    if at > Instant::now() {
        sleep_until(at).await;
    }
}

/// Ignores any fault but a demand for silence.
fn unless_waiting(done: Result<(), Fault>) -> Result<(), Fault> {
    done.or_else(|fault| if matches!(fault, Fault::Wait(_)) { Err(fault) } else { Ok(()) })
}
