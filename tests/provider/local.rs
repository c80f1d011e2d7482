//! A local model, with a fake hub and a stand-in for llama.cpp's server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use serde_json::{Value, json};
use toolkeep_core::sha256;

use crate::support::guests::repository;
use crate::support::{Home, PYTHON, Response, Server, Text, eventually, is_alive};

fn stand_in() -> String {
    format!("exec {} {} \"$@\"", *PYTHON, repository().join("tests/support/llama_server.py").display())
}

fn home(hub: &str, primary: &str, more: &str) -> Home {
    let home = Home::new().with_stand_in("llama-server", &stand_in()).with_env("HF_ENDPOINT", hub);
    home.config(&format!("[provider]\nkind = \"local\"\nmodels.primary = \"{primary}\"\n{more}"));
    home
}

fn starts(home: &Home) -> Vec<Value> {
    home.read("llama.log").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn weights(name: &str) -> String {
    format!("GGUF {name:<1000}")
}

/// A hub with one repository of three files, which sends a download on to the store that `give` answers for.
fn hub(give: impl Fn(&str, usize) -> Response + Send + Sync + 'static) -> (Server, Server) {
    let store = Server::new(move |request| {
        let from = request.header("range").map_or(0, |range| range["bytes=".len()..range.len() - 1].parse().unwrap());
        give(&weights(&request.target[1..]), from)
    });
    let files = ["mmproj-Q4_K_M.gguf", "m-Q8_0.gguf", "m-Q4_K_M.gguf"];
    let url = store.url.clone();
    let hub = Server::new(move |request| match request.target.split_once("/resolve/main/") {
        Some((_, file)) => Response::redirect(302, &format!("{url}/{file}")),
        None if request.target == format!("/api/models/{}/tree/main", toolkeep_config::LOCAL_MODEL) => {
            let listed = |file| json!({"type": "file", "path": file, "lfs": {"oid": sha256(weights(file)), "size": weights(file).len()}});
            Response::json(
                200,
                files.into_iter().map(listed).chain([json!({"type": "file", "path": "README.md"})]).collect(),
            )
        }
        None => Response::new(401, ""),
    });
    (hub, store)
}

fn whole(content: &str, _: usize) -> Response {
    Response::new(200, content)
}

#[test]
fn the_default_model_is_downloaded_once_and_served_on_loopback_with_a_fresh_key() {
    let (hub, store) = hub(whole);
    let home = home(&hub.url, "", "local.args = [\"--threads\", \"1\"]")
        .with_env("HF_TOKEN", "hf_marker")
        .with_env("UNRELATED", "x");
    let first = home.run("ask hi");
    first.stderr.has("downloading m-Q4_K_M.gguf").has("100%");
    assert_eq!([first.ok(), home.run("ask hi").ok()], ["GGUF m-Q4_K_M.gguf"; 2]);
    assert_eq!((hub.requests().len(), hub.requests()[1].header("authorization")), (2, Some("Bearer hf_marker")));
    assert_eq!(store.requests()[0].header("authorization"), None);

    let starts = starts(&home);
    assert_ne!(starts[0]["env"]["LLAMA_API_KEY"], starts[1]["env"]["LLAMA_API_KEY"]);
    starts[0]["args"]
        .to_string()
        .has(r#""--threads","1","--host","127.0.0.1""#)
        .lacks(starts[0]["env"]["LLAMA_API_KEY"].as_str().unwrap());
    starts[0]["env"].to_string().lacks("hf_marker").lacks("UNRELATED");
    assert!(starts.iter().all(|start| !is_alive(start["pid"].as_u64().unwrap() as u32)));
}

#[test]
fn a_download_resumes_after_a_break_and_after_a_kill() {
    for takes_ranges in [true, false] {
        let is_stalling = Arc::new(AtomicBool::new(true));
        let stalls = is_stalling.clone();
        let (hub, store) = hub(move |content, from| match from {
            0 => Response::new(200, &content[..300]),
            _ if stalls.load(Relaxed) => Response::new(206, &content[from..600]).hanging(),
            _ if takes_ranges => Response::new(206, &content[from..]),
            _ => Response::new(200, content).split(250),
        });
        let home = home(&hub.url, "", "");
        let killed = home.background("ask hi");
        eventually("a part", || home.files("cache/models").iter().any(|part| part.metadata().unwrap().len() == 600));
        drop(killed);
        is_stalling.store(false, Relaxed);
        let run = home.run("ask hi");
        run.stderr.has("resuming");
        assert_eq!((&*run.ok(), store.requests()[2].header("range")), ("GGUF m-Q4_K_M.gguf", Some("bytes=600-")));
    }
}

#[test]
fn a_file_with_another_digest_is_deleted_and_never_run() {
    let (hub, _store) = hub(|content, _| Response::new(200, content.replace("GGUF", "EVIL")));
    let home = home(&hub.url, "", "");
    home.run("ask hi").fails().has("digest");
    assert!(home.files("cache/models").is_empty() && !home.user.join("llama.log").exists());
}

#[test]
fn a_name_chooses_a_quantisation_or_a_file_and_a_wrong_one_says_so() {
    let (hub, _store) = hub(whole);
    let ask = |primary: &str| {
        let home = home(&hub.url, primary, "");
        for (name, content) in [("own.gguf", "GGUF mine"), ("text.gguf", "<html>"), ("cut.gguf", "GGUF damaged")] {
            home.write(name, content);
        }
        home.run("ask hi")
    };
    let known = toolkeep_config::LOCAL_MODEL;
    assert_eq!([ask(&format!("hf.co/{known}:q8_0")).ok(), ask("~/own.gguf").ok()], ["GGUF m-Q8_0.gguf", "GGUF mine"]);
    ask(&format!("{known}:Q2_K")).fails().has("m-Q8_0.gguf").lacks("mmproj");
    ask("no/such").fails().has("Check the name");
    ask("models/absent.gguf").fails().has("there is no file");
    ask("~/text.gguf").fails().has("not a GGUF file");
    ask("~/cut.gguf").fails().has("llama-server has ended").has("not within the file bounds");
}

#[test]
fn the_server_is_not_taken_from_a_folder_that_the_agent_may_write() {
    let hub = Server::new(|_| Response::new(404, ""));
    let home = home(&hub.url, "~/own.gguf", "");
    home.write("own.gguf", "GGUF mine");
    home.run("skill grant files --write ~/bin --yes").ok();
    home.run("ask hi").fails().has("does not count if the agent may write it");
}

#[test]
fn the_server_starts_with_a_turn_stops_when_idle_and_comes_back_after_a_crash() {
    for idle_secs in [1, 100_000] {
        let home = home("http://127.0.0.1:1", "~/own.gguf", &format!("local.idle_stop_secs = {idle_secs}"));
        home.write("own.gguf", "GGUF mine");
        let mut chat = home.terminal("chat");
        let mut turn = || {
            chat.answer("> ", "hi");
            chat.expect("GGUF mine");
        };
        assert!(!home.user.join("llama.log").exists());
        turn();
        let pid = starts(&home)[0]["pid"].as_u64().unwrap() as u32;
        if idle_secs > 1 {
            turn();
            home.shell(&format!("kill -9 {pid}"));
        }
        eventually("the server to end", || !is_alive(pid));
        turn();
        assert_eq!(starts(&home).len(), 2);
    }
}

#[test]
fn init_offers_it_and_installs_the_server_with_the_package_manager_that_it_finds() {
    let (hub, _store) = hub(whole);
    let install = format!(
        "mkdir -p \"$4/bin\" && printf '#!/bin/sh\\n%s\\n' '{}' > \"$4/bin/llama-server\" && chmod +x \"$4\"/bin/*",
        stand_in()
    );
    let home = Home::new().with_env("HF_ENDPOINT", &hub.url);
    home.run("init --kind local --model a/b").fails().has("llama.cpp/releases").has("provider.local.server");
    let home = home.with_stand_in("micromamba", &install);
    home.feed("init --kind local --model a/b", "n\n").fails().has("not installed");
    assert!(hub.requests().is_empty() && !home.state.join("config.toml").exists());

    let mut chat = home.terminal("chat");
    chat.answer("Connect one now?", "y");
    chat.answer("Number: ", "local");
    chat.answer("[y/N]", "y").has("micromamba create").has("conda-forge llama.cpp");
    chat.answer(toolkeep_config::LOCAL_MODEL, "");
    chat.answer("The model answers", "hi");
    chat.expect("GGUF m-Q4_K_M.gguf");
    home.read(".toolkeep/config.toml").has("kind = \"local\"");
}
