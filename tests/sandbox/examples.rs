//! The same plugin in each language. `make examples` builds the slow ones and runs their tests.

use std::path::Path;

use serde_json::json;

use crate::support::{Home, Response, Run, Server, Text, guests};

fn fetches_a_title(home: &Home, source: &Path) {
    let server = Server::new(|request| Response::new(200, format!("<title> Café {} </title>", request.target)));
    home.run(&format!("skill install '{}' --yes --set site={}", source.display(), server.url)).ok();
    assert_eq!(home.call("page_title", json!({"path": "/about"})).ok(), "Café /about");
    home.run(&format!("skill revoke page-title --net {}", server.url)).ok();
    home.call("page_title", json!({"path": "/about"})).fails().has("not granted");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn rust_with_its_manifest_embedded() {
    let home = Home::new();
    fetches_a_title(&home, &home.write("lone.wasm", guests::built("page_title")));
}

#[test]
#[ignore = "needs `make examples`"]
fn python() {
    fetches_a_title(&Home::new(), &guests::target_dir().join("examples/python"));
}

#[test]
#[ignore = "needs `make examples`"]
fn javascript() {
    fetches_a_title(&Home::new(), &guests::target_dir().join("examples/js"));
}

#[test]
fn the_sandbox_crate_works_by_itself() {
    let (server, home) = (Server::new(|_| Response::new(200, "<title>Embedded</title>")), Home::cold());
    home.write("lone.wasm", guests::built("page_title"));
    // `cargo test --workspace` builds the examples beside the binary.
    let example = Path::new(env!("CARGO_BIN_EXE_toolkeep")).with_file_name("examples/embed");
    let running = home.program(example.to_str().unwrap()).args(["lone.wasm", &server.url, r#"{"path": "/"}"#]).spawn();
    assert_eq!(Run::of(running.expect("run `make test`, which builds the example")).ok(), "page_title: Embedded");
}
