//! Requests to what toolkeep listens on: the proxy, webhooks, and the API.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use toolkeep_net::{Net, Proxy, ProxyGrants};

use super::{fuzz, mutations, parts, run, runtime, texts};
use crate::chat::Bot;
use crate::events::ANY_PORT;
use crate::support::model::{content, last, list, say};
use crate::support::{Api, Model, PNG_BASE64, Text, awaited};

/// A server may hang up on a longer request before all of it is written.
const MAX_BYTES: usize = 8000;
/// A webhook takes 300 a minute.
const DELIVERIES_PER_HOOK: u64 = 250;

/// `api` with a header for each of the `lines`.
fn with_headers(api: &Api, lines: &str) -> Api {
    let lines = lines.replace('\r', "");
    lines.lines().filter_map(|line| line.split_once(": ")).fold(api.clone(), |api, (name, value)| api.with(name, value))
}

#[test]
fn a_proxy_that_grants_nothing_refuses_every_request() {
    let runtime = runtime();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    let proxy = Proxy::new(Arc::new(Net::new(Vec::new())), ProxyGrants::default());
    runtime.spawn(proxy.clone().serve(listener));
    let seeds = [
        "CONNECT a.test:443 HTTP/1.1\r\nHost: a.test:443\r\n\r\nearly",
        "POST http://me:pw@b.test:8080/a?b#c HTTP/1.0\r\nUpgrade: websocket\r\nContent-Length: 4\r\n\r\nbody",
    ];
    fuzz("the proxy's requests", &seeds, &[], 500, |request| {
        let exchange = async {
            let mut client = TcpStream::connect(address).await.unwrap();
            client.write_all(&request.as_bytes()[..request.len().min(MAX_BYTES)]).await.unwrap();
            // The proxy may have answered and hung up already.
            let _ = client.shutdown().await;
            let mut status = [0; 12];
            client.read_exact(&mut status).await.unwrap();
            status
        };
        let status = runtime.block_on(exchange);
        assert!(
            (status.starts_with(b"HTTP/1.1 4") || status.ends_with(b"502")) && proxy.take_traffic().reached.is_empty()
        );
        status.ends_with(b"403")
    });
}

#[test]
fn only_a_delivery_with_the_secret_is_read() {
    let bot = Bot::on_clock(Model::new(|_| say("ok")), ANY_PORT);
    let seeds = [
        "authorization: Bearer SECRET\nx-github-event: push\nidempotency-key: 1\u{1e}{\"a\": {\"b\": [1, \"é\", null]}}",
        "x-gitlab-token: SECRET\ncontent-type: application/x-www-form-urlencoded\u{1e}payload=%7B%22a%22%3A1%7D&b=c+d&b=",
        "webhook-id: 1\nwebhook-timestamp: 1900000000\nwebhook-signature: v1,YWJj v1,ZA==\nx-hub-signature-256: sha256=00ff",
    ];
    let rounds = Cell::new(0_u64);
    let secret = RefCell::new(String::new());
    fuzz("webhooks", &seeds, &[], 200, |input| {
        let round = rounds.replace(rounds.get() + 1);
        let name = format!("h{}", round / DELIVERIES_PER_HOOK);
        if round.is_multiple_of(DELIVERIES_PER_HOOK) {
            secret
                .replace(bot.home.run(&format!("webhook add {name} --json")).json()["secret"].as_str().unwrap().into());
            bot.home
                .schedule(json!({"name": name, "on": format!("webhook:{name}"), "filter": "a.b=never", "prompt": "x"}));
        }
        let address =
            awaited("the listener", || std::fs::read_to_string(bot.home.state.join("cache/webhooks.address")).ok());
        let [headers, body] = parts(&input[..input.floor_char_boundary(MAX_BYTES)]);
        let sender = with_headers(&Api::at(&address), &headers.replacen("SECRET", &secret.borrow(), 2));
        let status = sender.send("POST", &format!("/hooks/{name}"), body.as_bytes()).status;
        assert!(status / 100 == 4 || (status == 200 && headers.contains("SECRET")), "{status}");
        status == 200
    });
}

#[test]
fn the_api_answers_every_request_and_shows_any_markdown() {
    let model = Model::new(|request| say(&format!("So:\n\n{}", content(last(request)))));
    let home = model.home("");
    let web = home.web();
    let browser = web.browser(&home);
    let token = web.token(&home);

    let (cookie_name, cookie) = browser.header("cookie").split_once('=').unwrap();
    let host = browser.header("host");
    let seeds = [
        format!("host: {host}\norigin: http://{host}\ncookie: a=é; {cookie_name}=COOKIE; b\nx-toolkeep-key: KEY"),
        format!("host: {}\nauthorization: TOKEN\nsec-fetch-site: same-origin", host.replace("127.0.0.1", "localhost")),
    ];
    let secrets =
        [("COOKIE", cookie), ("KEY", browser.header("x-toolkeep-key")), ("TOKEN", token.header("authorization"))];
    fuzz("the API's hosts and cookies", &seeds, &[], 300, |input| {
        let input = &input[..input.floor_char_boundary(MAX_BYTES)];
        let headers = secrets.iter().fold(input.to_owned(), |text, (word, secret)| text.replacen(word, secret, 2));
        let status = with_headers(&web.stranger(), &headers).get("/api/sessions").status;
        let has_key = input.contains("TOKEN") || (input.contains("COOKIE") && input.contains("KEY"));
        assert!(status / 100 == 4 || (status == 200 && has_key), "{status}");
        status == 200
    });

    let picture = json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{PNG_BASE64}")}});
    let messages = json!([{"role": "system", "content": "a"}, {"role": "user", "content": [{"type": "text", "text": "é"}, picture]}]);
    let request = json!({"messages": messages, "n": 1, "tool_choice": "auto", "stream": false}).to_string();
    let bodies =
        mutations(&[request], 100).filter(|body| serde_json::from_str::<Value>(body).is_ok()).collect::<Vec<_>>();
    run("OpenAI's requests", bodies.into_iter(), |body| {
        let reply = token.send("POST", "/v1/chat/completions", body.as_bytes());
        assert!(reply.status < 500, "{}", reply.text());
        reply.status == 200
    });

    fuzz("Markdown for the page", &texts::MARKDOWN, &[], 15, |text| {
        let id = browser.post("/api/sessions", json!({})).ok()["id"].as_str().unwrap().to_owned();
        browser
            .post(
                &format!("/api/sessions/{id}/messages"),
                json!({"id": toolkeep_core::sha256(&id)[..16], "text": format!("Say:\n\n{text}")}),
            )
            .ok();
        let shown = || -> Option<Value> {
            let items = browser.get(&format!("/api/sessions/{id}/items")).ok();
            list(&items["items"]).iter().find_map(|item| item.get("markdown").filter(|tree| tree.is_array()).cloned())
        };
        !list(&awaited("the answer", shown)).is_empty()
    });
    web.daemon.logs("").lacks("panicked");
}
