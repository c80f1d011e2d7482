//! The plugins that come with toolkeep. The fakes follow each service's documented formats.

use serde_json::{Value, json};

use crate::support::{Home, Response, Server, Text};

#[test]
fn calculate_is_exact_where_it_can_be_and_says_what_is_wrong() {
    let cases = [
        ("17*23", "391"),
        ("0.1 + 0.2", "0.3"),
        ("2 + 3 * (4 - 1) ** 2", "29"),
        ("-2^2 + 2^3^2 + 2^-1", "508.5"),
        ("2^100", "1267650600228229401496703205376"),
        ("7 ÷ 2 × 3 − 1 =", "9.5"),
        ("-7 % 3 + 20!", "2432902008176640002"),
        ("ROUND(sqrt(2), 3) + max(1, 2) + log(1000) + cos(pi)", "5.414"),
        ("1.5e20 * 2", "3e20"),
        ("1/0", "error: division by zero"),
        ("sqrt(-1)", "error: the result is not a real number"),
        ("999999999999!", "error: the result is infinite"),
        ("1,000 + 1", "error: a comma is ambiguous"),
        ("17.5% * 2340", "409.5"),
        ("80 + 15%", "error: % gives a remainder"),
        ("(1 + ", "error: expected a number at the end"),
        (&"(".repeat(5000), "error: the expression nests more than 200 deep"),
    ];
    let lines: String = cases
        .iter()
        .map(|(expression, _)| format!("/call calculate {}\n", json!({"expression": expression})))
        .collect();
    let run = Home::new().feed("chat", lines);
    let (errors, values): (Vec<&str>, Vec<&str>) =
        cases.iter().map(|case| case.1).partition(|result| result.starts_with("error"));
    assert_eq!(run.ok(), values.join("\n"));
    errors.iter().for_each(|error| _ = run.stderr.has(error));
}

#[test]
fn files_writes_reads_edits_lists_and_searches_the_workspace() {
    let home = Home::new();
    home.call("write_file", json!({"path": "notes/todo.md", "content": "a long first draft"})).ok();
    home.call("write_file", json!({"path": "notes/todo.md", "content": "Milk\neggs\nmilk\n"})).ok();
    home.call("edit_file", json!({"path": "notes/todo.md", "old_text": "ilk", "new_text": ""})).fails().has("2 times");
    home.call("edit_file", json!({"path": "notes/todo.md", "old_text": "eggs", "new_text": "Éclairs"})).ok();
    assert_eq!(
        home.call("read_file", json!({"path": "notes/todo.md", "offset": 2, "limit": 1})).ok(),
        "Éclairs\n[Lines 2 to 2 of 3]"
    );
    assert_eq!(home.call("list_files", json!({})).ok(), "notes/");
    assert_eq!(home.call("list_files", json!({"path": "notes"})).ok(), "todo.md (19 bytes)");
    assert_eq!(home.call("search_files", json!({"query": "éCL"})).ok(), "notes/todo.md:2: Éclairs");
    assert_eq!(home.call("search_files", json!({"query": "^m.+k$|TODO", "regex": true})).ok().lines().count(), 3);
    home.call("read_file", json!({"path": "absent"})).fails().has("no such file");
}

#[test]
fn files_keeps_a_byte_order_mark_and_line_ends_as_they_were() {
    let home = Home::new();
    home.write(".toolkeep/workspace/saved.txt", "\u{feff}one\r\ntwo\r\n");
    assert_eq!(home.call("read_file", json!({"path": "saved.txt"})).ok(), "one\ntwo");
    home.call("edit_file", json!({"path": "saved.txt", "old_text": "one\ntwo", "new_text": "1\n2"})).ok();
    assert_eq!(home.read(".toolkeep/workspace/saved.txt"), "\u{feff}1\r\n2\r\n");
}

#[test]
fn files_reaches_another_folder_only_once_it_is_granted() {
    let home = Home::new();
    home.write("my notes/a.txt", "a note");
    let read = json!({"path": "~/my notes/a.txt"});
    home.call("read_file", read.clone()).fails().has("toolkeep skill grant files --read");
    home.call("read_file", json!({"path": "../secrets.toml"})).fails().has("tried to leave");
    home.call("read_file", json!({"path": "https://example.com/a"})).fails().has("web_fetch");
    home.run("skill grant files --read 'my notes'").ok();
    assert_eq!(home.call("read_file", read).ok(), "a note");
    home.follow_remedy(&home.call("write_file", json!({"path": "~/my notes/sub/b.txt", "content": "b"})).fails());
    home.call("write_file", json!({"path": "~/my notes/sub/b.txt", "content": "b"})).ok();
    home.run("skill remove files").fails().has("skill disable files");
}

#[test]
fn weather_finds_the_place_and_reports_its_forecast() {
    let place = |latitude: f64, admin1, country| json!({"name": "Paris", "latitude": latitude, "longitude": 2.35, "admin1": admin1, "country": country});
    let server = Server::new(move |request| match request.target.split_once('?').unwrap() {
        ("/v1/search", query) if query.starts_with("name=Paris&") => Response::json(
            200,
            json!({"results": [place(48.85, "Île-de-France", "France"), place(33.66, "Texas", "United States")]}),
        ),
        ("/v1/search", _) => Response::json(200, json!({"generationtime_ms": 0.4})),
        (_, query) if query.starts_with("latitude=99") => {
            Response::json(400, json!({"error": true, "reason": "Latitude must be in range"}))
        }
        _ => Response::json(
            200,
            json!({
                "current": {"time": "2026-12-25T12:00", "interval": 900, "temperature_2m": 4.2, "apparent_temperature": 1.0,
                    "relative_humidity_2m": 80, "wind_speed_10m": 12.5, "weather_code": 61},
                "daily": {"time": ["2026-12-25"], "weather_code": [73], "temperature_2m_min": [-1.0], "temperature_2m_max": [5.5],
                    "precipitation_sum": [2.4], "precipitation_probability_max": [null]},
            }),
        ),
    });
    let home = Home::new();
    home.call("weather", json!({})).fails().has("no tool named");
    home.run("skill install weather").fails().has("send requests to api.open-meteo.com");
    home.run(&format!("skill install weather --yes --set base_url={0} --set geocoding_url={0}", server.url)).ok();

    let report = home.call("weather", json!({"location": "Paris, texas", "days": 1})).ok();
    report.has("Paris, Texas").has("light rain, 4.2°C").has("2026-12-25: snow, -1°C to 5.5°C, precipitation 2.4 mm");
    server.requests()[1].target.has("/v1/forecast?latitude=33.66&longitude=2.35").has("forecast_days=1");
    home.call("weather", json!({"location": "Nowhere & co"})).fails().has("no place is named");
    home.call("weather", json!({"location": "48,85, 2,35"})).fails().has("decimal points");
    home.call("weather", json!({"location": "99, 0"})).fails().has("Latitude must be in range");

    home.run("skill set weather units Imperial").ok();
    home.run("skill set weather default_location Paris").ok();
    home.call("weather", json!({})).ok().has("France").has("°F");
    server.requests().last().unwrap().target.has("temperature_unit=fahrenheit");
}

fn github() -> Server {
    let issue = json!({"number": 1, "title": "A bug", "state": "open", "user": {"login": "reporter"}, "labels": [{"name": "bug"}],
        "body": null, "comments": 0, "html_url": "https://github.com/o/r/issues/1"});
    let pull = json!({"number": 2, "title": "A fix", "state": "closed", "user": {"login": "fixer"}, "labels": [], "body": "Fixes it",
        "comments": 1, "pull_request": {"merged_at": "2026-01-01T00:00:00Z"}});
    Server::new(move |request| {
        let reply = |body: Value| Response::json(200, body);
        match (&*request.method, request.target.split('?').next().unwrap().strip_prefix("/repos/o/r/")) {
            _ if request.header("user-agent").is_none() => {
                Response::new(403, "Request forbidden by administrative rules")
            }
            _ if request.header("authorization") != Some("Bearer ghp_marker") => {
                Response::json(401, json!({"message": "Bad credentials"}))
            }
            ("GET", Some("issues")) => {
                reply(json!([pull, issue])).header("link", "<https://api.github.com/x?page=2>; rel=\"next\"")
            }
            ("GET", Some("pulls")) => reply(json!([pull])),
            ("GET", Some("issues/2")) => reply(pull.clone()),
            ("GET", Some("issues/2/comments")) => reply(json!([{"user": {"login": "reviewer"}, "body": "Looks good"}])),
            ("GET", Some("pulls/2/files")) => reply(
                json!([{"filename": "a.rs", "status": "modified", "additions": 1, "deletions": 0, "patch": "+fix"}]),
            ),
            ("POST" | "PATCH", Some(_)) => Response::json(201, issue.clone()),
            _ => Response::json(404, json!({"message": "Not Found"})),
        }
    })
}

#[test]
fn github_reads_and_writes_with_the_injected_token() {
    let (server, home) = (github(), Home::new());
    home.run(&format!("skill install github --yes --set base_url={} --set default_repo=o/r", server.url)).ok();
    home.call("github_list", json!({})).fails().has("Bad credentials").has("toolkeep secret set github_token");
    home.feed("secret set github_token --skill github", "ghp_marker").ok();

    assert_eq!(home.call("github_list", json!({})).ok(), "#1 A bug (open, bug) by reporter\n[More on page 2]");
    assert_eq!(home.call("github_list", json!({"kind": "pulls", "state": "all"})).ok(), "#2 A fix (merged) by fixer");
    home.call("github_view", json!({"number": 2})).ok().has("Fixes it").has("Looks good").has("a.rs (modified, +1 -0)");
    home.call("github_view", json!({"number": 9})).fails().has("HTTP 404");
    home.call("github_view", json!({"repo": "o/../../user", "number": 1})).fails().has("write owner/name");
    home.call("github_update", json!({"number": 1, "labels": ["Bug"]})).ok();
    home.call("github_update", json!({"number": 1, "labels": ["dropped"]})).fails().has("push access");

    for (tool, args, sent, body) in [
        ("github_create", json!({"title": "T"}), "POST issues", json!({"title": "T"})),
        (
            "github_create",
            json!({"title": "T", "head": "fix", "base": "main"}),
            "POST pulls",
            json!({"title": "T", "head": "fix", "base": "main"}),
        ),
        ("github_comment", json!({"number": 1, "body": "B"}), "POST issues/1/comments", json!({"body": "B"})),
        ("github_update", json!({"number": 1, "state": "closed"}), "PATCH issues/1", json!({"state": "closed"})),
    ] {
        home.call(tool, args).ok().has("https://github.com/o/r/issues/1");
        let request = server.requests().pop().unwrap();
        assert_eq!(
            (&*format!("{} {}", request.method, &request.target["/repos/o/r/".len()..]), request.json()),
            (sent, body)
        );
    }
}
