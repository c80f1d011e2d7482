//! The example plugin in Rust. `skills/authoring.rs` builds and runs it in the other languages.

use std::path::Path;

use serde_json::json;

use crate::support::{Home, Response, Run, Server, Text, guests};

/// Installs the example, as the skill `name`, for a server of its own.
pub fn fetches_a_title(home: &Home, source: &str, name: &str) {
    let server = Server::new(|request| Response::new(200, format!("<title> Café {} </title>", request.target)));
    let (tool, args) = (name.replace('-', "_"), json!({"path": "/about"}));
    home.run(&format!("skill install '{source}' --yes --set site={}", server.url)).ok();
    assert_eq!(home.call(&tool, args.clone()).ok(), "Café /about");
    home.run(&format!("skill revoke {name} --net {}", server.url)).ok();
    home.call(&tool, args).fails().has("not granted");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn rust_with_its_manifest_embedded() {
    let home = Home::new();
    home.write("lone.wasm", guests::built("page_title"));
    fetches_a_title(&home, "lone.wasm", "page-title");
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
