//! Messages with buttons. They are open only in this process, so a restart expires them.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::{Instant, timeout_at};
use toolkeep_channels::markup::Text;
use toolkeep_channels::{Place, Press, Service};
use toolkeep_core::text::visible;
use toolkeep_core::{Answer, Approver, Caller, Dispatch, Question, RefusedHost};

use crate::outbox::Letter;
use crate::{Daemon, Role, random_code, warn_of};

const DELIVERY_TIME: Duration = Duration::from_secs(3600);
const GRANT_TIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Default)]
pub(crate) struct Questions(Mutex<HashMap<String, UnboundedSender<Step>>>);

enum Step {
    /// With the place, the id and the text of the message that has its buttons.
    Delivered(Place, String, Text),
    Pressed(usize),
}

impl Questions {
    pub(crate) fn is_open(&self, id: &str) -> bool {
        self.0.lock().contains_key(id)
    }

    pub(crate) fn delivered(&self, id: &str, place: Place, message: String, text: Text) {
        self.0.lock().get(id).inspect(|open| _ = open.send(Step::Delivered(place, message, text)));
    }

    /// Nobody may approve what they have not seen whole.
    pub(crate) fn close(&self, id: &str) {
        self.0.lock().remove(id);
    }
}

/// When it ends in any way, its buttons give way to its outcome.
struct Open<'a> {
    daemon: &'a Arc<Daemon>,
    id: String,
    shown: Option<(Place, String, Text)>,
    outcome: String,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.daemon.questions.close(&self.id);
        if let Some((place, message, text)) = self.shown.take() {
            warn_of(self.daemon.post(vec![Letter::edit(&place, message, text.then_aside(&self.outcome))], |_| Ok(())));
        }
    }
}

impl Daemon {
    /// The place among `labels` of the button that an owner presses within `time` of the delivery.
    pub(crate) async fn choose(
        self: &Arc<Self>,
        place: &Place,
        text: Text,
        labels: &[&str],
        time: Duration,
    ) -> Result<usize, Answer> {
        let id = random_code().map_err(|_| Answer::Nobody)?;
        let (sender, mut steps) = unbounded_channel();
        self.questions.0.lock().insert(id.clone(), sender);
        let buttons = labels.iter().enumerate().map(|(place, label)| (format!("{id}.{place}"), label.to_string()));
        let letters = Letter::question(place, text, &id, buttons.collect());
        let mut open = Open { daemon: self, id, shown: None, outcome: "Withdrawn.".into() };
        self.post(letters, |_| Ok(())).map_err(|_| Answer::Nobody)?;

        let (mut deadline, mut pressed) = (Instant::now() + DELIVERY_TIME, None);
        loop {
            match timeout_at(deadline, steps.recv()).await {
                Ok(Some(Step::Delivered(place, message, text))) => {
                    (open.shown, deadline) = (Some((place, message, text)), Instant::now() + time)
                }
                // A quick press can overtake the word of the delivery.
                Ok(Some(Step::Pressed(place))) => pressed = pressed.or(labels.get(place).map(|label| (place, label))),
                Err(_) if open.shown.is_some() => {
                    open.outcome = "Expired.".into();
                    return Err(Answer::Expired);
                }
                Ok(None) | Err(_) => return Err(Answer::Nobody),
            }
            if let Some((place, label)) = pressed.filter(|_| open.shown.is_some()) {
                open.outcome = format!("Answered: {label}");
                return Ok(place);
            }
        }
    }

    pub(crate) fn pressed(self: &Arc<Self>, service: Service, press: Press) {
        let (Some(role), Ok(channel)) = (self.role(service, &press.sender), self.channel(service)) else { return };
        let pass_on =
            |(id, place): (&str, &str)| self.questions.0.lock().get(id)?.send(Step::Pressed(place.parse().ok()?)).ok();
        let refusal = match role {
            Role::Guest => Some("Only an owner can answer this."),
            Role::Owner => press.button.split_once('.').and_then(pass_on).is_none().then_some("This has expired."),
        };
        tokio::spawn(async move { channel.answer_press(&press, refusal).await });
    }

    pub(crate) async fn offer_grant(self: Arc<Self>, place: Place, refused: RefusedHost) {
        let RefusedHost { skill, origin, is_private, digest, denial } = refused;
        let text = Text::default().then_block(&visible(&denial));
        if self.choose(&place, text, &["Allow this host"], GRANT_TIME).await.is_ok() {
            let key = if is_private { "private" } else { "net" };
            let grant = json!({"action": "grant", "name": skill, "key": key, "value": origin}).to_string();
            // The button was the approval, unless the files are not the ones that the owner knows.
            let services = self.live.services();
            let is_known = services.packages.is_known_as(&skill, &digest).await.unwrap_or(false);
            let asking =
                ChatApprover { daemon: self.clone(), asked_in: place.clone(), waiting_in: place.clone(), about: None };
            let caller = Caller::owner(if is_known { Arc::new(Answer::Once) } else { Arc::new(asking) });
            let outcome = services.gate.clone().dispatch("manage_skills", &grant, &caller).await;
            warn_of(self.tell(&place, &outcome.text));
        }
    }
}

/// Asks with buttons.
pub(crate) struct ChatApprover {
    pub(crate) daemon: Arc<Daemon>,
    pub(crate) asked_in: Place,
    /// Where the turn is, which for a guest user's is elsewhere.
    pub(crate) waiting_in: Place,
    /// The job that asks, if it is one.
    pub(crate) about: Option<String>,
}

#[async_trait]
impl Approver for ChatApprover {
    async fn ask(&self, question: &Question<'_>) -> Answer {
        if self.waiting_in != self.asked_in {
            warn_of(self.daemon.tell(&self.waiting_in, "That needs the owner's approval, so I am asking them."));
        }
        let about = self.about.as_ref().map(|job| format!("In {}, ", visible(job))).unwrap_or_default();
        let text = Text::plain(&(about + &question.headline())).then_block(&visible(&question.approval.action));
        let text = text.then_plain(&question.meaning_of_always().unwrap_or_default());
        let mut choices = vec![("Once", Answer::Once), ("Always", Answer::Always), ("Deny", Answer::Deny)];
        choices.retain(|(_, answer)| *answer != Answer::Always || question.always.is_some());
        let labels: Vec<&str> = choices.iter().map(|(label, _)| *label).collect();
        self.daemon
            .choose(&self.asked_in, text, &labels, question.timeout)
            .await
            .map_or_else(|none| none, |place| choices[place].1)
    }
}
