use serde_json::{Value, json};

use crate::support::model::{call, say};
use crate::support::server::closed_port;
use crate::support::{Home, Model, Response, Server, Text};

pub fn get(url: &str) -> Value {
    json!({"op": "http", "target": url})
}

/// The headers and body as the plugin saw them.
pub fn seen(result: &Value) -> String {
    result["backwards"].as_str().unwrap().chars().rev().collect()
}

fn granted(hosts: &[&str]) -> Home {
    let home = Home::new();
    home.install_probe(&format!("[permissions]\nnet = {hosts:?}"));
    home
}

#[test]
fn a_granted_host_is_reached_and_audited() {
    let server = Server::new(|request| Response::new(201, format!("{} {}", request.method, request.body.len())));
    let home = granted(&[&server.url]);
    let post = json!({"op": "http", "target": server.url, "method": "POST", "text": "x", "count": 300_000});
    let result = home.probe(post).json();
    assert_eq!(result["status"], 201);
    seen(&result).has("POST 300000");
    assert_eq!(home.audit()[0]["hosts"], json!([server.url]));
    home.run("audit").ok().has(&format!("reached: {}", server.url));
}

#[test]
fn a_denial_reaches_the_model_and_the_owner_with_the_command_that_lifts_it() {
    let server = Server::new(|_| Response::new(200, "hello"));
    let model = Model::script([call("probe", get(&server.url)), say("ok")]);
    let home = model.home("");
    home.install_probe("");
    let run = home.run("ask hi");
    let denial = format!(
        "probe tried to reach {0}, which is not granted. To allow it: toolkeep skill grant probe --net {0}",
        server.url
    );
    run.stderr.has(&denial);
    model.results()[0].has(&denial);
    assert!(server.requests().is_empty() && home.audit()[0]["hosts"] == json!([]));

    home.follow_remedy(&run.stderr);
    seen(&home.probe(get(&server.url)).json()).has("hello");
    home.run(&format!("skill revoke probe --net {}", server.url)).ok();
    home.probe(get(&server.url)).fails().has("not granted");
}

#[test]
fn every_redirect_hop_is_checked() {
    let far =
        Server::new(|request| Response::new(200, format!("far got {} {:?}", request.body, request.header("cookie"))));
    let target = far.url.clone();
    let near = Server::new(move |request| match request.target.as_str() {
        "/loop" => Response::redirect(302, "/loop"),
        "/file" => Response::redirect(302, "file:///etc/hostname"),
        _ => Response::redirect(307, &target),
    });
    let home = granted(&[&near.url]);
    let post =
        json!({"op": "http", "target": near.url, "method": "POST", "text": "body", "headers": {"cookie": "mine"}});
    let refusal = home.probe(post.clone()).fails();
    assert!(far.requests().is_empty());

    home.follow_remedy(refusal.has(&far.url));
    seen(&home.probe(post).json()).has("far got body None");
    home.probe(get(&format!("{}/loop", near.url))).fails().has("more than 10 redirects");
    home.probe(get(&format!("{}/file", near.url))).fails().has("only http and https");
}

#[test]
fn a_wildcard_covers_no_private_address_in_any_spelling() {
    let server = Server::new(|_| Response::new(200, ""));
    let port = server.url.rsplit(':').next().unwrap();
    let home = granted(&[&format!("http://*:{port}")]);
    for host in [
        "127.0.0.1",
        "127.1",
        "2130706433",
        "0x7f000001",
        "0177.0.0.1",
        "[::ffff:127.0.0.1]",
        "localhost",
        "LOCALHOST.",
    ] {
        home.probe(get(&format!("http://{host}:{port}/"))).fails().has("private address");
    }
    assert!(server.requests().is_empty());
    home.follow_remedy(&home.probe(get(&server.url)).fails());
    home.probe(get(&server.url)).ok();
    home.run("skill grant probe --private '*.example.com'").fails().has("wildcard");
}

#[test]
fn the_scheme_and_port_are_part_of_a_grant() {
    let (server, other) = (Server::new(|_| Response::new(200, "")), Server::new(|_| Response::new(200, "")));
    let home = granted(&[server.url.trim_start_matches("http://"), &other.url]);
    home.probe(get(&server.url)).fails().has("not granted");
    assert!(server.requests().is_empty());
}

#[test]
fn raw_sockets_and_tunnels_stay_closed() {
    let server = Server::new(|_| Response::new(200, ""));
    let home = granted(&[&server.url]);
    assert_eq!(home.probe(json!({"op": "sockets"})).json(), json!([false, false, false]));
    home.probe(json!({"op": "http", "target": server.url, "method": "CONNECT"})).fails();
    assert!(server.requests().is_empty());
}

#[test]
fn https_is_verified() {
    let (server, certificate) = Server::with_tls(|_| Response::new(200, "secure"));
    let home = granted(&[&server.url]);
    home.probe(get(&server.url)).fails().has("network.trusted_certs");
    home.write("ca.pem", certificate);
    home.config("[network]\ntrusted_certs = \"~/ca.pem\"");
    seen(&home.probe(get(&server.url)).json()).has("secure");
}

#[test]
fn a_permission_that_names_a_setting_grants_that_origin_and_asks_when_it_changes() {
    let (first, second) = (Server::new(|_| Response::new(200, "")), Server::new(|_| Response::new(200, "")));
    let home = Home::new();
    home.install_probe("[permissions]\nnet = [\"{settings.url}\"]\n[settings]\nurl = \"\"\ncolour = \"red\"");
    home.probe(get(&first.url)).fails().has("toolkeep skill set probe url");

    home.run(&format!("skill set probe url {}/api/v1 --yes", first.url)).ok();
    home.probe(get(&first.url)).ok();
    home.run(&format!("skill set probe url {}", second.url)).fails().has(&second.url).has("--yes");
    home.probe(get(&second.url)).fails();
    home.run(&format!("skill set probe url={} --yes", second.url)).ok();
    home.probe(get(&second.url)).ok();
    home.probe(get(&first.url)).fails();

    home.run("skill set probe colour blue").ok();
    assert_eq!(home.probe(json!({"op": "setting", "target": "colour"})).ok(), "blue");
    home.run("skill set probe color blue").fails().has("did you mean colour?");
}

#[test]
fn a_request_that_is_still_under_way_when_the_call_ends_is_audited() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, (closed, _socket)) = (format!("http://{}", silent.local_addr().unwrap()), closed_port());
    let home = granted(&[&url, &closed]);
    home.run("skill grant probe --limit timeout_secs=2").ok();
    home.probe(get(&url)).fails().has("timeout_secs");
    home.probe(get(&closed)).fails().has("cannot reach");
    assert_eq!(home.audit().iter().map(|record| &record["hosts"]).collect::<Vec<_>>(), [&json!([url]), &json!([])]);
}
