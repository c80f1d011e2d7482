//! The fake's REST API.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::description;
use super::fake::{BOT, CHANNEL, HIDDEN, OWNER, State, THREAD, TIME, TOKEN, content, direct, error, user};
use crate::chat::with;
use crate::support::Response;
use crate::support::model::list;
use crate::support::server::Request;

const SUPPRESS_EMBEDS: u64 = 1 << 2;
const MAX_FILE_BYTES: usize = 10 << 20;

/// An error is something that Discord would refuse, or that the bot must never send.
type Checked<T> = Result<T, &'static str>;

impl State {
    pub(super) fn serve(&mut self, request: &Request) -> Response {
        let Some(target) = request.target.strip_prefix("/api/v10") else {
            return Response::new(200, "the file's content");
        };
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let body = match request.arguments() {
            form if form["payload_json"].is_string() => {
                self.uploads.push(form.clone());
                serde_json::from_str(form["payload_json"].as_str().unwrap()).unwrap()
            }
            json => json,
        };
        let response = self.answer(request, path, query, &body).unwrap_or_else(|violation| {
            self.violations.push(format!("{violation}: {} {target} {body}", request.method));
            error(400, 50035, "Invalid Form Body")
        });
        self.violations.extend(description::check(&request.method, path, query, &body, &response));
        response
    }

    fn answer(&mut self, request: &Request, path: &str, query: &str, body: &Value) -> Checked<Response> {
        if !request.header("user-agent").is_some_and(|agent| agent.starts_with("DiscordBot (")) {
            return Err("the client does not name itself");
        }
        if request.header("authorization") != Some(&format!("Bot {TOKEN}")) {
            return Ok(error(401, 0, "401: Unauthorized"));
        }
        if request.body.len() > MAX_FILE_BYTES {
            return Ok(error(413, 40005, "Request entity too large"));
        }
        let route = format!("{} {path}", request.method);
        if self.limited.as_ref().is_some_and(|(limited, until)| *limited == route && Instant::now() < *until) {
            return Err("it does not wait out a rate limit");
        }
        if self.rate_limits.pop_front_if(|limited| *limited == route).is_some() {
            self.limited = Some((route, Instant::now() + Duration::from_millis(900)));
            let limit =
                json!({"code": 0, "message": "You are being rate limited.", "retry_after": 0.95, "global": false});
            return Ok(Response::json(429, limit).header("retry-after", "1"));
        }

        let segments: Vec<&str> = path.split('/').skip(1).collect();
        let json = match (request.method.as_str(), segments.as_slice()) {
            ("GET", ["applications", "@me"]) => self.application(),
            ("GET", ["users", "@me"]) => with(user(BOT), json!({"mfa_enabled": false, "locale": "en-US"})),
            ("GET", ["gateway", "bot"]) => {
                let remaining = self.gateway.remaining_sessions;
                let limit =
                    json!({"total": 1000, "remaining": remaining, "reset_after": 600_000, "max_concurrency": 1});
                json!({"url": self.gateway.url, "shards": 1, "session_start_limit": limit})
            }
            ("POST", ["users", "@me", "channels"]) => {
                let person = body["recipient_id"].as_str().ok_or("no recipient")?;
                json!({"id": direct(person), "type": 1, "flags": 0, "recipients": [user(person)]})
            }
            (_, ["channels", HIDDEN, ..]) => return Ok(error(403, 50001, "Missing Access")),
            (_, ["channels", id, ..]) if ![CHANNEL, THREAD].contains(id) && !id.starts_with(&direct("")) => {
                return Err("there is no such channel");
            }
            ("GET", ["channels", id @ (CHANNEL | THREAD)]) => self.channel(id),
            ("GET", ["channels", id, "messages"]) => self.history(id, query)?,
            ("POST", ["channels", id, "messages"]) => return self.post(id, body),
            (method, ["channels", channel, "messages", id]) => return self.change(method, channel, id, body),
            ("POST", ["channels", _, "typing"]) => return Ok(Response::new(204, "")),
            ("POST", ["interactions", id, _, "callback"]) => {
                if !self.open_interactions.remove(*id) {
                    return Ok(error(400, 40060, "Interaction has already been acknowledged."));
                }
                match body["type"].as_u64() {
                    Some(4) => check_message(&body["data"])?,
                    Some(6) => {}
                    _ => return Err("this is no answer to a button"),
                }
                self.callbacks.push(body.clone());
                return Ok(Response::new(204, ""));
            }
            _ => return Err("there is no such route"),
        };
        Ok(Response::json(200, json))
    }

    fn application(&self) -> Value {
        let flags = if self.lacks_intent { 0 } else { 1 << 19 };
        json!({
            "id": BOT, "name": "toolkeep", "flags": flags, "flags_new": flags.to_string(), "icon": null, "description": "",
            "type": null, "verify_key": "", "redirect_uris": [], "interactions_endpoint_url": null, "team": null,
            "role_connections_verification_url": null, "owner": user(OWNER), "approximate_guild_count": 1,
            "approximate_user_install_count": 0, "approximate_user_authorization_count": 0,
            "explicit_content_filter": 0, "eligible_oauth2_scopes": [],
        })
    }

    /// Gives the first messages after an id, but the newest of them first.
    fn history(&self, channel: &str, query: &str) -> Checked<Value> {
        let arguments: Value = url::form_urlencoded::parse(query.as_bytes()).collect();
        let number = |value: &Value| value.as_str().and_then(|text| text.parse::<u64>().ok());
        let after = number(&arguments["after"]).ok_or("after is no id")?;
        let limit = number(&arguments["limit"]).filter(|limit| (1..=100).contains(limit)).ok_or("a bad limit")?;
        let is_wanted = |message: &&Value| message["channel_id"] == channel && number(&message["id"]) > Some(after);
        let mut page: Vec<Value> = self.messages.iter().filter(is_wanted).take(limit as usize).cloned().collect();
        page.reverse();
        Ok(page.into())
    }

    fn post(&mut self, channel: &str, body: &Value) -> Checked<Response> {
        check_message(body)?;
        if self.blocked.as_deref() == Some(channel) {
            return Ok(error(403, 50007, "Cannot send messages to this user"));
        }
        let mut fields = shown_fields(body);
        if let Some(nonce) = body["nonce"].as_str() {
            if nonce.len() > 25 {
                return Err("the nonce is too long");
            }
            let earlier = self.messages.iter().find(|message| message["nonce"] == nonce);
            if let Some(earlier) = earlier.filter(|_| body["enforce_nonce"] == true) {
                return Ok(Response::json(200, earlier.clone()));
            }
            fields["nonce"] = nonce.into();
        }
        let response = Response::json(200, self.create(channel, BOT, fields));
        let is_dropped = self.drops_next_response && !content(body).is_empty();
        self.drops_next_response &= !is_dropped;
        Ok(if is_dropped { response.hanging() } else { response })
    }

    fn change(&mut self, method: &str, channel: &str, id: &str, body: &Value) -> Checked<Response> {
        let is_it = |message: &Value| message["id"] == id && message["channel_id"] == channel;
        let Some(index) = self.messages.iter().position(is_it) else {
            return Ok(error(404, 10008, "Unknown Message"));
        };
        if self.messages[index]["author"]["id"] != BOT {
            return Ok(error(403, 50003, "Cannot execute action on a DM channel"));
        }
        match method {
            "DELETE" => {
                self.messages.remove(index);
                Ok(Response::new(204, ""))
            }
            "PATCH" => {
                check_message(body)?;
                let fields = with(shown_fields(body), json!({"edited_timestamp": TIME}));
                Ok(Response::json(200, self.update(&id.into(), fields)))
            }
            _ => Err("there is no such route"),
        }
    }
}

/// The fields of a request as a message has them. Discord numbers the components.
fn shown_fields(body: &Value) -> Value {
    let mut fields = json!({"content": body["content"], "flags": body["flags"]});
    if let Some(rows) = body["components"].as_array() {
        let numbered = |component: &Value| with(component.clone(), json!({"id": 1}));
        let row = |row: &Value| {
            with(numbered(row), json!({"components": list(&row["components"]).iter().map(numbered).collect::<Value>()}))
        };
        fields["components"] = rows.iter().map(row).collect();
    }
    fields
}

fn check_message(message: &Value) -> Checked<()> {
    let has_length = |value: &Value, most: usize| value.as_str().is_some_and(|text| (1..=most).contains(&text.len()));
    let is_button = |button: &Value| {
        button["type"] == 2 && has_length(&button["custom_id"], 100) && has_length(&button["label"], 80)
    };
    let is_row = |row: &Value| {
        let buttons = list(&row["components"]);
        row["type"] == 1 && (1..=5).contains(&buttons.len()) && buttons.iter().all(is_button)
    };
    let rows = list(&message["components"]);
    match content(message) {
        text if text.chars().count() > 2000 => Err("it has more than 2,000 characters"),
        text if text.trim().is_empty() && list(&message["attachments"]).is_empty() => Err("it is empty"),
        _ if rows.len() > 5 || !rows.iter().all(is_row) => Err("its buttons are not valid"),
        // Discord allows these two, but they would notify people, and fetch an address that the model wrote.
        _ if message["allowed_mentions"] != json!({"parse": []}) => Err("it may ping"),
        _ if message["flags"].as_u64().unwrap_or(0) & SUPPRESS_EMBEDS == 0 => Err("its links get previews"),
        _ => Ok(()),
    }
}
