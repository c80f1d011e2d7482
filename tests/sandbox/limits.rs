use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use serde_json::json;
use toolkeep_sandbox::{Error, Grants, Host, Limit, Options, Sandbox};

use crate::support::guests::{self, Tiny, with_section};
use crate::support::model::{calls, say};
use crate::support::{Home, Model, Response, Server, Text};

const ONLY_READS: &str = "[permissions]\nread = [\"$WORKSPACE\"]";

#[test]
fn each_runaway_gets_its_own_error_and_the_next_call_works() {
    stop_each_runaway("");
}

#[test]
fn so_does_each_that_only_reads_a_folder() {
    stop_each_runaway(ONLY_READS);
}

fn stop_each_runaway(permissions: &str) {
    let home = Home::new();
    home.install_probe(&format!("{permissions}\n[limits]\ntimeout_secs = 3"));
    for (how, error) in [
        ("spin", "ran out of time (timeout_secs = 3)"),
        ("sleep", "ran out of time (timeout_secs = 3)"),
        (
            "allocate",
            "too much memory (memory_mb = 128). To allow more: toolkeep skill grant probe --limit memory_mb=256",
        ),
        ("recurse", "stack_kb"),
        ("recurse_wide", "stack_kb"),
        ("print", "too much output (output_kb = 1024)"),
        ("hold", "too many handles open (handles = 256)"),
        ("result", "too large a result (result_kb = 4096)"),
        ("giant_result", "too large a result (result_kb = 4096)"),
        ("exit", "exited with status 1"),
        ("purpose", "the probe gave up on purpose"),
    ] {
        let chat =
            home.feed("chat", format!("/call runaway {{\"how\":\"{how}\"}}\n/call probe {{\"op\":\"calls\"}}\n"));
        chat.stderr.has(error);
        assert_eq!(chat.ok(), "1", "{how}");
    }
}

#[test]
fn every_call_has_a_fresh_instance() {
    let home = Home::new();
    home.install_probe("");
    assert_eq!(home.feed("chat", "/call probe {\"op\":\"calls\"}\n".repeat(3)).ok(), "1\n1\n1");
}

#[test]
fn requests_and_their_bodies_are_bounded() {
    let server = Server::new(|request| match request.target.as_str() {
        "/large" => Response::new(200, vec![b'x'; 2 << 20]),
        "/silent" => Response::new(200, "").hanging(),
        _ => Response::new(200, ""),
    });
    let home = Home::new();
    home.install_probe(&format!(
        "[permissions]\nnet = [\"{}\"]\n[limits]\nrequests = 5\ntransfer_mb = 1\ntimeout_secs = 3",
        server.url
    ));
    home.call("runaway", json!({"how": "request", "url": server.url})).fails().has("requests = 5");
    assert_eq!(server.requests().len(), 5);
    home.probe(json!({"op": "http", "target": format!("{}/large", server.url)})).fails().has("transfer_mb = 1");
    home.probe(json!({"op": "http", "target": format!("{}/silent", server.url)})).fails().has("timeout_secs = 3");
}

/// A disk that hangs is played by keeping the only thread for file operations busy.
#[test]
fn a_call_whose_disk_hangs_ends_at_its_deadline() {
    let home = Home::new();
    home.write(".toolkeep/workspace/a.txt", "text");
    // This leaves the plugin's compiled code in the cache.
    home.call("read_file", json!({"path": "a.txt"})).ok();
    let mut options = Options::default();
    options.cache_dir = Some(home.state.join("cache/components"));
    let (_, wasm) = toolkeep_bundled::find("files").unwrap().files().find(|file| file.0 == "files.wasm").unwrap();
    let args = json!({"path": home.workspace().join("a.txt")}).to_string();
    let mut grants = Grants::default();
    grants.allow_read(home.workspace());

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(1).build().unwrap();
    runtime.block_on(async {
        let plugin = Sandbox::new(options).unwrap().load(&wasm).await.unwrap();
        let (wake_disk, disk) = mpsc::channel::<()>();
        tokio::task::spawn_blocking(move || disk.recv());
        let mut hurried = grants.clone();
        hurried.set_limit(Limit::TimeoutSecs, 1);
        let hung = plugin.call("read_file", &args, &hurried, Arc::new(())).await;
        assert_eq!(hung, Err(Error::Limit(Limit::TimeoutSecs, 1)));

        drop(wake_disk);
        assert_eq!(plugin.call("read_file", &args, &grants, Arc::new(())).await.unwrap(), "text");
    });
}

#[tokio::test]
async fn computing_uses_time_up_even_while_the_owner_is_asked() {
    struct AlwaysAsking(Instant);
    impl Host for AlwaysAsking {
        fn paused(&self) -> Duration {
            self.0.elapsed()
        }
    }

    let home = Home::new();
    let mut options = Options::default();
    options.cache_dir = Some(home.state.join("cache/components"));
    let plugin = Sandbox::new(options).unwrap().load(&guests::built("probe")).await.unwrap();
    let mut grants = Grants::default();
    grants.set_limit(Limit::TimeoutSecs, 1);
    let spinning = plugin.call("runaway", r#"{"how": "spin"}"#, &grants, Arc::new(AlwaysAsking(Instant::now())));
    let ended = tokio::time::timeout(Duration::from_secs(300), spinning).await;
    assert_eq!(ended, Ok(Err(Error::Limit(Limit::TimeoutSecs, 1))));
}

#[test]
fn runaways_hold_up_no_other_call() {
    let mut all = vec![("runaway", json!({"how": "spin"})); 12];
    all.push(("probe", json!({"op": "say", "text": "quick"})));
    for permissions in ["", ONLY_READS] {
        let model = Model::script([calls(&all)]);
        let home = model.home("");
        home.install_probe(&format!("{permissions}\n[limits]\ntimeout_secs = 3600"));
        home.terminal("ask hi").expect("probe: quick");
    }
}

#[test]
fn instances_that_together_pass_the_memory_budget_take_turns() {
    let hungry = vec![("runaway", json!({"how": "allocate"})); 6];
    let model = Model::script([calls(&hungry), say("ok")]);
    let home = model.home("[sandbox]\nmemory_budget_mb = 16");
    home.install_probe("[limits]\nmemory_mb = 32");
    home.run("ask hi").ok();
    assert!(model.results().iter().all(|result| result.contains("memory_mb = 32")));
}

#[test]
fn all_of_a_components_memories_count_together() {
    let home = Home::new();
    home.write("wide.wasm", Tiny { core: "(memory 1100) (memory 1100)", ..Tiny::named("wide") }.build());
    home.run("skill install wide.wasm --yes").fails().has("memory_mb = 128");
}

#[test]
fn a_40_mb_component_and_1_mb_of_json_fit_the_default_limits() {
    let home = Home::new();
    home.write("echo.wasm", with_section(guests::built("echo"), "ballast", &vec![7; 40 << 20]));
    home.run("skill install echo.wasm --yes").ok();
    let args = json!({"query": "q", "list": (0..160_000).collect::<Vec<_>>()});
    assert_eq!(home.call("echo", args.clone()).json()["list"], args["list"]);
}

fn slow_to_compile() -> Vec<u8> {
    let body = "(if (local.get 0) (then (loop (br_if 0 (i32.load (local.get 0))))))".repeat(20_000);
    Tiny { core: &format!("(func (param i32) {body})").repeat(8), ..Tiny::named("slow") }.build()
}

#[test]
fn a_reloaded_config_keeps_the_sandbox_and_changed_limits_take_effect() {
    let model = Model::script([]);
    let home = model.home("");
    home.write("tiny.wasm", Tiny::named("tiny").build());
    home.run("skill install tiny.wasm --yes").ok();
    let slow = home.write("slow.wasm", slow_to_compile());
    let mut chat = home.terminal("chat");
    chat.answer("> ", r#"/call tiny { "n": 1 }"#);
    chat.expect(r#"{"n":1}"#);

    // A new sandbox would have to compile the component again, and would write it to the cache.
    std::fs::remove_dir_all(home.state.join("cache/components")).unwrap();
    home.config(&model.config("[scheduler]\nenabled = false"));
    chat.answer("> ", "/call scheduler {}");
    chat.expect("no tool named");
    chat.answer("> ", r#"/call tiny { "n": 2 }"#);
    chat.expect(r#"{"n":2}"#);
    assert!(home.files("cache/components").is_empty());

    home.config(&model.config("[sandbox]\ncompile_timeout_secs = 1"));
    chat.answer("> ", &format!("/call manage_skills {}", json!({"action": "add", "url": slow})));
    chat.expect("compile_timeout_secs = 1");
}

#[test]
#[cfg(target_os = "linux")]
fn compiling_is_bounded_in_time_and_memory() {
    let home = Home::new();
    home.write("slow.wasm", slow_to_compile());
    for limit in ["compile_timeout_secs = 1", "compile_memory_mb = 32"] {
        home.config(&format!("[sandbox]\n{limit}"));
        home.run("skill install slow.wasm --yes").fails().has(limit);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn plugins_compile_and_run_in_4_gib_of_address_space() {
    let (home, limit) = (Home::cold(), "ulimit -v 4194304");
    assert_eq!(home.run_under(limit, r#"tool call calculate '{"expression": "17*23"}'"#).ok(), "391");
    home.run_under(limit, &format!("skill install --yes {}", home.skill("probe", &guests::built("probe"), ""))).ok();
    home.run_under(limit, r#"tool call runaway '{"how": "allocate"}'"#).fails().has("memory_mb = 128");
}

#[test]
fn a_request_cannot_make_the_host_hold_long_strings() {
    let home = Home::new();
    home.install_probe("");
    let set = |count: usize| home.probe(json!({"op": "long_request", "text": "a", "count": count})).json();
    assert_eq!([set(10), set(100_000)], [json!([true, true, true]), json!([false, false, false])]);
}
