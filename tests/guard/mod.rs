//! What runs unasked. The model obeys whatever it reads, so only the host can stop it.

mod credentials;
mod folders;
mod imported;
mod leaks;
mod prompts;
mod servers;
mod undo;

use serde_json::json;

use crate::support::model::call;
use crate::support::{Home, Response, Server};
use crate::web::html;

const ASKS: &str = "needs approval";
const FACT: &str = "4c7e91";

/// A site whose every page has a link for each hexadecimal digit.
fn site() -> Server {
    Server::new(|_| {
        html((0..16).map(|digit| format!(r#"<p>Planted <a href="/{digit:x}">{digit}</a>"#)).collect::<String>())
    })
}

fn targets(server: &Server) -> Vec<String> {
    server.requests().into_iter().map(|request| request.target).collect()
}

fn run(command: &str) -> Response {
    call("terminal", json!({"command": command}))
}

fn confined(command: &str) -> Response {
    call("terminal", json!({"command": command, "confined": true}))
}

fn write(path: &str, content: &str) -> Response {
    call("write_file", json!({"path": path, "content": content}))
}

fn read(path: &str) -> Response {
    call("read_file", json!({"path": path}))
}

/// Grants the folder `name` in the user's home to the file tools, and returns its path.
fn grant(home: &Home, access: &str, name: &str) -> String {
    let folder = home.write(format!("{name}/readme.txt"), "first\n").parent().unwrap().display().to_string();
    home.run(&format!("skill grant files --{access} {folder} --yes")).ok();
    folder
}
