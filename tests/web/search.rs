//! `web_search`, against fakes that answer in each service's own form.

use serde_json::{Value, json};

use super::html;
use crate::support::{Home, Response, Run, Server, Text};

const KEY: &str = "brave-marker-key";

/// DuckDuckGo's page, with an advertisement first and each link through its redirector.
pub fn duckduckgo(urls: &[String]) -> Response {
    let result = |class: &str, href: &str, title: &str| {
        format!(
            r#"<div class="result results_links results_links_deep {class}"><div class="links_main links_deep result__body">
            <h2 class="result__title"><a rel="nofollow" class="result__a" href="{href}">{title}</a></h2>
            <a class="result__snippet" href="{href}">About <b>tea</b> &amp; more</a></div></div>"#
        )
    };
    let hits = urls.iter().zip(1..).map(|(url, number)| {
        let target: String = url::form_urlencoded::byte_serialize(url.as_bytes()).collect();
        result("web-result", &format!("//duckduckgo.com/l/?uddg={target}&amp;rut=0f"), &format!("Hit {number}"))
    });
    let advertisement = result("result--ad", "https://duckduckgo.com/y.js?ad_provider=x", "Sponsored");
    html(format!(r#"<div id="links" class="results">{advertisement}{}</div>"#, hits.collect::<String>()))
}

fn search(backend: &str, answer: Response, args: Value) -> (Run, Server) {
    let home = Home::new();
    let server = Server::new(move |_| answer.clone());
    home.config(&format!("[search]\nbackend = \"{backend}\"\nbase_url = \"{}/\"\napi_key = \"{KEY}\"", server.url));
    (home.call("web_search", args), server)
}

fn answered(backend: &str, answer: Response) -> Run {
    search(backend, answer, json!({"query": "tea"})).0
}

#[test]
fn each_service_gives_numbered_hits() {
    let urls: Vec<String> = (1..=7).map(|n| format!("https://example.com/{n}?a=b&c=d")).collect();
    let results = |snippet: &str, text: &str| -> Vec<Value> {
        urls.iter().zip(1..).map(|(url, n)| json!({"title": format!("Hit {n}"), "url": url, snippet: text})).collect()
    };
    let brave = json!({"type": "search", "web": {"type": "search", "results": results("description", "About <strong>tea</strong> &amp; more")}});
    let searxng = json!({"query": "", "results": results("content", "About tea & more"), "unresponsive_engines": [["bing", "timeout"]]});
    for (backend, answer, target) in [
        ("DuckDuckGo", duckduckgo(&urls), "/html/?q=a%26b%3D+%C3%A9"),
        ("brave", Response::json(200, brave), "/res/v1/web/search?q=a%26b%3D+%C3%A9&count=5&text_decorations=false"),
        ("searxng", Response::json(200, searxng), "/search?q=a%26b%3D+%C3%A9&format=json"),
    ] {
        let (run, server) = search(backend, answer.clone(), json!({"query": "a&b= é"}));
        assert!(
            run.ok().starts_with("1. Hit 1\n   https://example.com/1?a=b&c=d\n   About tea & more\n2. Hit 2"),
            "{run:?}"
        );
        run.ok().has("5. Hit 5").lacks("6. ");
        let request = &server.requests()[0];
        assert_eq!(
            (&*request.target, request.header("x-subscription-token")),
            (target, (backend == "brave").then_some(KEY))
        );
        search(backend, answer, json!({"query": "tea", "max_results": 100})).0.ok().has("7. Hit 7");
    }
}

#[test]
fn only_a_real_lack_of_results_is_reported_as_one() {
    let with = |status, response: Response| Response { status, ..response };
    let challenge = || html(r#"<form id="challenge-form"><div class="anomaly-modal__title">Bots</div></form>"#);
    let refusal = |status, code| {
        Response::json(
            status,
            json!({"type": "ErrorResponse", "error": {"status": status, "code": code, "detail": format!("No: {KEY}.")}}),
        )
    };
    for (backend, answer, why) in [
        ("duckduckgo", with(202, challenge()), "challenge"),
        ("duckduckgo", challenge(), "challenge"),
        ("duckduckgo", html("<p>Something else"), "no list of results"),
        (
            "duckduckgo",
            Response::new(429, "").header("retry-after", "30"),
            "rate limit is reached, so nothing was searched. Try again in 30 s",
        ),
        ("duckduckgo", Response::new(500, ""), "500"),
        ("brave", refusal(429, "RATE_LIMITED"), "rate limit"),
        ("brave", refusal(422, "SUBSCRIPTION_TOKEN_INVALID"), "search.api_key"),
        ("searxng", Response::new(403, "Forbidden"), "search.formats"),
        ("searxng", Response::new(429, "Too Many Requests"), "rate limit"),
        ("searxng", html("<title>Making sure you're not a bot!</title>"), "challenge"),
        (
            "searxng",
            Response::json(200, json!({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]})),
            "CAPTCHA",
        ),
    ] {
        answered(backend, answer).fails().has(why).lacks(KEY);
    }
    for (backend, answer) in [
        ("duckduckgo", html(r#"<div class="result result--no-result"><span class="no-results">None</span></div>"#)),
        ("brave", Response::json(200, json!({"type": "search", "query": {"original": "tea"}}))),
        ("searxng", Response::json(200, json!({"results": [], "unresponsive_engines": []}))),
    ] {
        assert_eq!(answered(backend, answer).ok(), "No results.");
    }
}

#[test]
fn what_a_service_lacks_is_named() {
    let home = Home::new();
    let server = Server::new(|_| Response::json(200, json!({"results": []})));
    let call = |config: &str, query: &str| {
        home.config(config);
        home.call("web_search", json!({"query": query}))
    };
    call("[search]\nbackend = \"searxng\"", "tea").fails().has("search.base_url");
    call(&format!("[search]\nbackend = \"brave\"\nbase_url = \"{}\"", server.url), "tea")
        .fails()
        .has("needs search.api_key");
    let whole = format!("[search]\nbackend = \"searxng\"\nbase_url = \"{}/searx/search\"", server.url);
    call(&whole, " ").fails().has("1 to 500 characters");
    call(&whole, "tea").ok();
    assert_eq!(super::targets(&server), ["/searx/search?q=tea&format=json"]);
}

#[test]
fn angle_brackets_in_a_hit_are_text() {
    const TEXT: &str = "Use Option<T> when a<b & c>d";
    let hit = |key: &str, text: &str| json!([{"title": TEXT, "url": "https://example.com/", key: text}]);
    let escaped = "Use <strong>Option</strong>&lt;T&gt; when a&lt;b &amp; c&gt;d";
    let page = format!(
        r#"<div class="result"><a class="result__a" href="https://example.com/">{escaped}</a><a class="result__snippet">{escaped}</a></div>"#
    );
    for (backend, answer) in [
        ("searxng", Response::json(200, json!({"results": hit("content", TEXT)}))),
        ("brave", Response::json(200, json!({"web": {"results": hit("description", escaped)}}))),
        ("duckduckgo", html(page)),
    ] {
        assert_eq!(answered(backend, answer).ok(), format!("1. {TEXT}\n   https://example.com/\n   {TEXT}"));
    }
    answered("searxng", Response::json(200, json!({"results": hit("content", "Write &amp;")}))).ok().has("Write &amp;");
}

#[test]
fn searxngs_limiter_gets_its_headers_and_a_limit_that_waiting_does_not_lift_says_what_does() {
    let (_, server) = search("searxng", Response::json(200, json!({"results": []})), json!({"query": "tea"}));
    for (header, wanted) in [("accept", "text/html"), ("accept-encoding", "gzip"), ("accept-language", "*")] {
        server.requests()[0].header(header).unwrap().has(wanted);
    }
    for answer in [Response::new(429, "Too Many Requests"), Response::redirect(302, "/")] {
        answered("searxng", answer).fails().has("pass_ip").lacks("Try again");
    }
    let used_up = json!({"type": "ErrorResponse", "error": {"status": 429, "code": "QUOTA_LIMITED"}});
    answered("brave", Response::json(429, used_up)).fails().has("quota").lacks("Try again");
}
