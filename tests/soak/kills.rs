//! The daemon is killed while it carries out orders from chats, a browser and a script, against fakes that fail and
//! stall. The owner answers every question on the web page.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use super::orders::{KINDS, Order, Place, name_of, reply};
use super::processes::{descendants, working_in};
use super::provider::Provider;
use super::{check_database, query, verdict};
use crate::chat::{Bot, hang};
use crate::mail::fake::Fake;
use crate::memory::embedders;
use crate::sign_in::manifest;
use crate::support::api::origin_of;
use crate::support::mail::{ADDRESS, PASSWORD};
use crate::support::model::{delta, error, events, list};
use crate::support::{Api, Home, Model, Response, Server, eventually, is_alive, number_from};

const FIRST_CHAT: u64 = 1000;
const CHATS_IN_A_ROUND: u64 = 3;
const ORDERS_IN_A_ROUND: u64 = 6;
const IS_BUSY: &str =
    "SELECT EXISTS (SELECT 1 FROM incoming WHERE message IS NOT NULL) OR EXISTS (SELECT 1 FROM outbox)
    OR EXISTS (SELECT 1 FROM page_items WHERE kind IN ('waiting', 'begun'))
    OR EXISTS (SELECT 1 FROM notices WHERE sent_in IS NULL)
    OR EXISTS (SELECT 1 FROM jobs WHERE kind = 'turn' AND coalesce(next_at, wanted_at, holder) IS NOT NULL)";

pub struct Soak {
    pub bot: Bot,
    pub mail: Fake,
    pub provider: Provider,
    pub orders: Vec<Order>,
    pub browser: Api,
    script: Api,
    /// The processes that the kills have left, until a daemon has had the time to end them.
    left_running: Vec<u32>,
    is_calm: Arc<AtomicBool>,
    random: Rng,
}

#[test]
fn kills_lose_no_message_repeat_no_effect_and_leave_no_process() {
    let kills = number_from("SOAK_KILLS", 10);
    let mut soak = Soak::prepare(kills, number_from("SOAK_SEED", 1));
    for round in 0..kills {
        soak.live_until_killed(round);
        check_files(&soak.bot.home);
    }

    // However the kills fell, each kind of order is now carried out whole at least once.
    soak.is_calm.store(true, Relaxed);
    soak.bot.restart();
    soak.find_page();
    for _ in KINDS {
        soak.order_in_chat(kills);
    }
    eventually("the rest of the work", || {
        soak.answer_questions();
        soak.bot.telegram.state().updates.is_empty() && !query::<bool>(&soak.bot.home, IS_BUSY)
    });
    let refused = verdict::check_answers(&soak);
    verdict::check_index(&soak.bot.home);
    let daemon = soak.bot.daemon.take().unwrap();
    soak.left_running.extend(descendants(daemon.pid()));
    assert_eq!(daemon.stop(), Some(0));
    soak.left_running.extend(working_in(&soak.bot.home));
    soak.await_no_leftovers();

    // A daemon does not know what the one before it has just sent, so quick restarts can pass a chat's rate.
    soak.bot.telegram.forgive_haste();
    let effects = verdict::check_effects(&soak);
    let restored = verdict::check_undo(&soak);
    let on_page = soak.orders.iter().filter(|order| matches!(order.place, Place::Page(_))).count();
    println!(
        "{kills} kills, {} messages ({on_page} by the page or the API), {refused} answered with an error, {effects}, \
         {restored} files put back",
        soak.orders.len()
    );
}

impl Soak {
    fn prepare(kills: u64, seed: u64) -> Self {
        let is_calm = Arc::<AtomicBool>::default();
        let provider = Provider::new();
        let bot = troubled_bot((kills + 1) * CHATS_IN_A_ROUND, &provider.server.url, &is_calm, seed);
        let home = &bot.home;

        let mail = Fake::holding("");
        home.feed("secret set mail_password", PASSWORD).ok();
        let account = format!("--set address={ADDRESS} --set imap={} --set smtp={}", mail.imap, mail.smtp);
        home.run(&format!("skill install mail --yes {account}")).ok();
        home.install_trusted_probe(&manifest(&provider.server.url, ""));
        home.run("login probe --device").ok();
        let names = (0..(kills * ORDERS_IN_A_ROUND) as usize + KINDS.len()).map(name_of);
        for name in names.filter(|name| name.starts_with("delete")) {
            home.write(format!(".toolkeep/workspace/notes/{name}"), &name);
        }

        let web = home.web();
        let browser = web.browser(home);
        let script = web.token(home);
        Self {
            bot,
            mail,
            provider,
            orders: Vec::new(),
            browser,
            script,
            left_running: Vec::new(),
            is_calm,
            random: Rng::with_seed(seed),
        }
    }

    fn live_until_killed(&mut self, round: u64) {
        self.bot.restart();
        // One kill in four comes during the start, or just after.
        if self.random.u8(..4) == 0 {
            (0..ORDERS_IN_A_ROUND).for_each(|_| self.order_in_chat(round));
            sleep(Duration::from_millis(self.random.u64(..200)));
            return self.kill();
        }

        self.find_page();
        self.await_no_leftovers();
        let longest_gap_ms = self.random.u64(..800);
        for _ in 0..ORDERS_IN_A_ROUND {
            match self.random.u8(..6) {
                0 | 1 => self.order_on_page(round, &self.browser.clone()),
                2 => self.order_on_page(round, &self.script.clone()),
                _ => self.order_in_chat(round),
            }
            let until = Instant::now() + Duration::from_millis(self.random.u64(..=longest_gap_ms));
            while Instant::now() < until {
                self.answer_questions();
                sleep(until.saturating_duration_since(Instant::now()).min(Duration::from_millis(40)));
            }
        }
        self.kill();
    }

    fn kill(&mut self) {
        let daemon = self.bot.daemon.take().unwrap();
        self.left_running.extend(descendants(daemon.pid()));
        drop(daemon);
        self.left_running.extend(working_in(&self.bot.home));
    }

    fn await_no_leftovers(&mut self) {
        for pid in std::mem::take(&mut self.left_running) {
            eventually(&format!("the process {pid} to end"), || !is_alive(pid));
        }
    }

    fn find_page(&mut self) {
        let origin = origin_of(self.bot.daemon.as_ref().unwrap());
        self.browser = self.browser.moved_to(&origin);
        self.script = self.script.moved_to(&origin);
    }

    /// Each round has chats and sessions of its own, so that none grows long enough to be compacted.
    fn order_in_chat(&mut self, round: u64) {
        let chat = (FIRST_CHAT + round * CHATS_IN_A_ROUND + self.random.u64(..CHATS_IN_A_ROUND)) as i64;
        let name = name_of(self.orders.len());
        self.bot.telegram.say(chat, &format!("order:{name}"));
        self.orders.push(Order { name, place: Place::Chat(chat) });
    }

    /// The last message to the page is sent again too, as by a client that had lost its connection.
    fn order_on_page(&mut self, round: u64, sender: &Api) {
        let is_on_page = |order: &&Order| matches!(order.place, Place::Page(_));
        let session = format!("page-{round}-{}", self.random.u8(..2));
        self.orders.push(Order { name: name_of(self.orders.len()), place: Place::Page(session) });
        for Order { name, place } in self.orders.iter().rev().filter(is_on_page).take(2) {
            let Place::Page(session) = place else { continue };
            let message = json!({"id": format!("message-{name}"), "text": format!("order:{name}")});
            sender.post(&format!("/api/sessions/{session}/messages"), message).ok();
        }
    }

    fn answer_questions(&self) {
        for question in list(&self.browser.get("/api/approvals").ok()["items"]) {
            let choice = match question["detail"].as_str().unwrap() {
                // No rule asks whether a fact that was set aside is to be kept.
                _ if question["rule"].is_null() => "keep",
                detail if detail.contains("forbidden_") => "deny",
                _ => "once",
            };
            let path = format!("/api/approvals/{}", question["id"].as_str().unwrap());
            let reply = self.browser.post(&path, json!({"choice": choice}));
            assert!([200, 404].contains(&reply.status), "{}", reply.text());
        }
    }
}

/// A bot whose model and Telegram fail now and then, until `is_calm`.
fn troubled_bot(chats: u64, api: &str, is_calm: &Arc<AtomicBool>, seed: u64) -> Bot {
    let dice = |seed| {
        let is_calm = is_calm.clone();
        let random = Mutex::new(Rng::with_seed(seed));
        move || if is_calm.load(Relaxed) { u8::MAX } else { random.lock().unwrap().u8(..30) }
    };
    let throw = dice(seed + 1);
    let api = api.to_owned();
    let model = Model::new(move |request| match throw() {
        0 | 1 => error(500, "down"),
        2 => hang("stalled"),
        3 => events(&[delta(json!({"content": "cut off"}))]),
        _ => reply(request, &api),
    });
    let bot = Bot::prepare(model, "");
    let throw = dice(seed + 2);
    bot.telegram.interfere(move |_, _| match throw() {
        0 => Some(Response::new(502, "")),
        1 => Some(Response::new(200, "{").hanging()),
        _ => None,
    });

    let telegram = bot.telegram.config(&format!("owner_ids = {:?}", Vec::from_iter(FIRST_CHAT..FIRST_CHAT + chats)));
    let memory = format!("[memory]\nmodel = \"tiny\"\nbase_url = \"{}\"", Server::new(embedders::answer).url);
    let terminal = "[terminal]\ninitial_timeout_secs = 1";
    bot.home.config(&bot.model.config(&format!("idle_timeout_secs = 1\n{telegram}{memory}\n{terminal}")));
    bot
}

/// This works on a copy, so that the daemon finds the files just as the kill left them.
fn check_files(home: &Home) {
    let copy = Home::cold();
    for name in ["toolkeep.db", "toolkeep.db-wal", "config.toml", "secrets.toml", "skills.lock"] {
        if let Ok(bytes) = std::fs::read(home.state.join(name)) {
            copy.write(format!(".toolkeep/{name}"), bytes);
        }
    }
    check_database(&copy);
    copy.run("approvals list").ok();
    copy.read(".toolkeep/secrets.toml").parse::<toml::Table>().unwrap();
    let lock: toml::Table = copy.read(".toolkeep/skills.lock").parse().unwrap();
    for digest in lock["skills"].as_table().unwrap().values().filter_map(|skill| skill.get("digest")?.as_str()) {
        assert!(home.state.join("installed").join(digest).is_dir(), "the version {digest} is missing");
    }
}
