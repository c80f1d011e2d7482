//! A provider whose tokens last for a second, so that nearly every call refreshes them.
//!
//! A kill between its answer and the daemon's write loses that answer, whatever the daemon does. So, as providers with
//! a grace period do, it takes a refresh token again until a token that replaced it has been used.

use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::server::Request;
use crate::support::{Response, Server};

pub struct Provider {
    pub server: Server,
    pub tokens: Arc<Mutex<Tokens>>,
}

/// Each pair of tokens has a number.
#[derive(Default)]
pub struct Tokens {
    pub issued: u32,
    newest_used: u32,
    /// How often a refresh token came after a newer token had been used.
    pub replays: u32,
}

impl Provider {
    pub fn new() -> Self {
        let tokens = Arc::<Mutex<Tokens>>::default();
        let shared = tokens.clone();
        Self { server: Server::new(move |request| shared.lock().unwrap().answer(request)), tokens }
    }
}

impl Tokens {
    fn answer(&mut self, request: &Request) -> Response {
        match request.target.as_str() {
            "/device" => {
                let page = format!("http://{}/enter", request.header("host").unwrap());
                let code = json!({"device_code": "d", "user_code": "WXYZ", "verification_uri": page, "interval": 1});
                Response::json(200, code)
            }
            "/token" => self.issue(request.arguments()["refresh_token"].as_str().map_or(0, number_in)),
            _ => {
                self.newest_used = self.newest_used.max(number_in(request.header("authorization").unwrap()));
                Response::new(200, "signed in")
            }
        }
    }

    fn issue(&mut self, presented: u32) -> Response {
        if presented < self.newest_used {
            self.replays += 1;
            return Response::json(400, json!({"error": "invalid_grant"}));
        }
        self.newest_used = presented;
        self.issued += 1;
        let [access, refresh] = ["access", "refresh"].map(|kind| format!("marker-{kind}-{:06}", self.issued));
        Response::json(200, json!({"access_token": access, "refresh_token": refresh, "expires_in": 1}))
    }
}

fn number_in(token: &str) -> u32 {
    token.rsplit_once('-').unwrap().1.parse().unwrap()
}
