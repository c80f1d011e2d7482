//! Tasks that wait for events. A run waits for the end of a burst, so with a clock that stands still a test decides
//! which events share one.

mod changes;
mod folders;
mod loops;
mod rights;
mod runs;
mod sources;
mod webhooks;

use std::io::{self, Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::chat::Bot;
use crate::support::model::{content, last};
use crate::support::{Home, awaited};

pub const ANY_PORT: &str = "[webhooks]\nlisten = \"127.0.0.1:0\"\n";

/// One webhook, as its sender knows it.
pub struct Hook {
    name: String,
    secret: String,
}

impl Hook {
    pub fn add(home: &Home, name: &str) -> Self {
        let added = home.run(&format!("webhook add {name} --json")).json();
        Self { name: added["name"].as_str().unwrap().into(), secret: added["secret"].as_str().unwrap().into() }
    }

    /// Sends `body` with the secret as a bearer token, and returns the status.
    pub fn post(&self, home: &Home, id: &str, body: &str) -> u16 {
        self.send(home, &[&format!("Authorization: Bearer {}", self.secret), &format!("Idempotency-Key: {id}")], body)
    }

    /// Waits for a daemon to answer, and returns the status.
    fn send(&self, home: &Home, headers: &[&str], body: &str) -> u16 {
        awaited("the listener's answer", || self.try_send(home, headers, body).ok())
    }

    fn try_send(&self, home: &Home, headers: &[&str], body: &str) -> io::Result<u16> {
        let mut stream = TcpStream::connect(std::fs::read_to_string(home.state.join(ADDRESS_FILE))?)?;
        let head: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let request = format!(
            "POST /hooks/{} HTTP/1.1\r\nHost: x\r\n{head}Content-Length: {}\r\n\r\n{body}",
            self.name,
            body.len()
        );
        stream.write_all(request.as_bytes())?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        response.split(' ').nth(1).and_then(|status| status.parse().ok()).ok_or(io::ErrorKind::UnexpectedEof.into())
    }
}

const ADDRESS_FILE: &str = "cache/webhooks.address";

impl Home {
    /// Moves the test's clock on.
    pub fn pass_seconds(&self, seconds: i64) {
        let now: jiff::Timestamp = self.read("clock").parse().unwrap();
        self.set_clock(&jiff::Timestamp::from_second(now.as_second() + seconds).unwrap().to_string());
    }

    fn number(&self, query: &str) -> i64 {
        self.database().query_one(query, [], |row| row.get(0)).unwrap()
    }

    /// With no daemon, this polls the task's source and runs it in place. Returns its result.
    pub fn run_task(&self, name: &str) -> String {
        self.call("scheduler", json!({"action": "run", "name": name})).ok()
    }
}

impl Bot {
    /// Kills the daemon, and forgets its port, which another test's server may get.
    pub fn kill_with_listener(&mut self) {
        self.daemon = None;
        let _ = std::fs::remove_file(self.home.state.join(ADDRESS_FILE));
    }

    /// The message with which each turn began.
    pub fn turns(&self) -> Vec<String> {
        let requests = self.model.requests();
        requests.iter().map(last).filter(|message| message["role"] == "user").map(content).collect()
    }
}
