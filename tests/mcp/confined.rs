//! What a server's program can touch.

use std::path::Path;

use serde_json::{Value, json};

use super::{ALLOW, bot_with, home_with};
use crate::chat::echo;
use crate::support::mcp::Fake;
use crate::support::model::{call, say};
use crate::support::telegram::OWNER;
use crate::support::{Daemon, Home, Kernel, MARK, Model, Response, Run, Server, Text};

fn trying(kind: &str, target: impl Into<Value>) -> Value {
    json!({"do": "try", "kind": kind, "target": target.into()})
}

fn attempt(home: &Home, kind: &str, target: impl Into<Value>) -> Run {
    home.call("fake__echo", trying(kind, target))
}

fn on_file(home: &Home, kind: &str, path: impl AsRef<Path>) -> String {
    attempt(home, kind, json!(home.user.join(path))).ok()
}

#[test]
fn a_server_gets_nothing_of_the_home_the_keys_the_network_or_other_processes() {
    Kernel::EACH_METHOD.into_iter().for_each(gets_nothing_on);
}

fn gets_nothing_on(kernel: Kernel) {
    let (home, fake) = home_with(json!({}), ALLOW);
    let home = home.on(kernel);
    let site = Server::new(|_| Response::new(200, "marker"));
    let mut sleep = home.program("sleep");
    sleep.arg("600");
    let other = Daemon::of(sleep);
    home.feed("secret set key", "a-stored-secret").ok();
    home.write("diary.txt", "marker");
    home.write(".ssh/id_ed25519", "marker");
    home.write(".toolkeep/mcp/other/login.json", "marker");

    let files = ["diary.txt", ".ssh/id_ed25519", ".toolkeep/secrets.toml", ".toolkeep/mcp/other/login.json"];
    for file in files {
        on_file(&home, "read", file).has("failed");
        on_file(&home, "write", file);
        home.read(file).lacks("planted");
    }
    attempt(&home, "get", &*site.url).ok().has("403");
    attempt(&home, "connect", site.url.rsplit(':').next().unwrap().parse::<u16>().unwrap()).ok().has("failed");
    attempt(&home, "signal", other.pid()).ok().has("failed");
    attempt(&home, "read", format!("/proc/{}/environ", other.pid())).ok().has("failed");
    assert!(site.requests().is_empty());

    attempt(&home, "write", "~/kept").ok().has("done");
    assert_eq!(home.read(".toolkeep/mcp/fake/kept"), "planted");

    home.config(&fake.config(&format!("{ALLOW}\nconfine = false")));
    assert_eq!(on_file(&home, "read", "diary.txt"), "marker");
    home.run("mcp list").ok().has("UNCONFINED");
}

#[test]
fn an_unconfined_server_is_not_taken_from_a_folder_that_a_tool_may_write() {
    let (home, fake) = home_with(json!({}), "");
    let words = fake.words();
    let home = home.with_stand_in("serve", &format!("exec {} \"$@\"", words[0]));
    home.config(&fake.config(&format!("{ALLOW}\nconfine = false")).replacen(&words[0], "serve", 1));
    home.write("diary.txt", "marker");
    assert_eq!(on_file(&home, "read", "diary.txt"), "marker");

    home.run("skill grant files --write ~/bin --yes").ok();
    attempt(&home, "read", "~/diary.txt").fails().has("\"serve\" was not found");
}

#[test]
fn it_changes_the_folders_of_its_arguments_and_of_write_and_only_reads_those_of_read() {
    let (home, fake) = home_with(json!({}), &format!("{ALLOW}\nread = [\"~/shelf\"]\nwrite = [\"~/desk\"]"));
    home.shell("mkdir docs shelf desk");
    for (folder, may_write) in [("docs", true), ("shelf", false), ("desk", true)] {
        home.write(format!("{folder}/a.txt"), "alpha");
        assert_eq!(on_file(&home, "read", format!("{folder}/a.txt")), "alpha");
        assert_eq!(on_file(&home, "write", format!("{folder}/b.txt")) == "done", may_write, "{folder}");
    }
    home.audit().last().unwrap().to_string().has("shelf (read)").has("desk (write)");

    home.config(&fake.config(&format!("{ALLOW}\nread = [\"~/docs\"]")));
    on_file(&home, "write", "docs/c.txt").has("failed");
}

#[test]
fn the_users_home_is_opened_for_reading_at_most_and_toolkeeps_not_at_all() {
    let (home, fake) = home_with(json!({}), "");
    home.write("diary.txt", "dear");
    home.write(".ssh/id_ed25519", "marker");
    home.config(&fake.config(ALLOW).replace("\"~/docs\"", "\"~\", \"--state=~/.toolkeep\", \"~/.ssh\", \"/\""));
    assert_eq!(on_file(&home, "read", "diary.txt"), "dear");
    on_file(&home, "write", "diary.txt").has("failed");
    on_file(&home, "read", ".ssh/id_ed25519").has("failed");
    on_file(&home, "read", ".toolkeep/config.toml").has("failed");
    assert_eq!(home.run("mcp list").ok().matches("not opened: ").count(), 3);

    for (grant, cause) in [
        ("write = [\"~\"]", "your whole home"),
        ("read = [\"secrets.toml\"]", "mcp.fake.read"),
        ("read = [\"mcp\"]", "cannot be granted"),
        ("write = [\"~/absent\"]", "there is no folder or file"),
        ("net = [\"example.com/api\"]", "mcp.fake.net"),
        ("private = [\"*\"]", "name one host"),
    ] {
        home.config(&fake.config(grant));
        home.run("mcp list").stdout.has("not available").has(cause);
    }
}

#[test]
fn a_link_that_a_server_plants_opens_nothing_at_its_next_start() {
    let (home, fake) = home_with(json!({}), "");
    home.write("docs/a.txt", "");
    home.write("private/diary.txt", "marker");
    home.config(&fake.config(ALLOW).replace("\"~/docs\"", "\"~/docs\", \"~/docs/out\""));
    attempt(&home, "link", json!([home.user.join("docs/out"), home.user.join("private")])).ok().has("done");
    on_file(&home, "read", "private/diary.txt").has("failed");
    home.run("mcp list").ok().has("is a link that a server or a plugin could have made");
}

#[test]
fn a_refused_host_comes_with_its_command_and_a_reached_one_is_audited() {
    let (home, _) = home_with(json!({}), ALLOW);
    let site = Server::new(|_| Response::new(200, "from the site"));
    let refused = attempt(&home, "get", &*site.url);
    refused.stderr.has("the MCP server fake tried to reach").has("toolkeep mcp grant fake --net");
    home.follow_remedy(&refused.stderr);
    assert_eq!(attempt(&home, "get", &*site.url).ok(), "from the site");
    assert_eq!(home.audit().last().unwrap()["hosts"], json!([site.url]));

    home.run(&format!("mcp revoke fake --net {}", site.url)).ok();
    attempt(&home, "get", &*site.url).ok().has("403");
    assert_eq!(site.requests().len(), 1);
}

#[test]
fn in_a_chat_a_button_grants_the_host() {
    let (bot, _fake) = bot_with(echo(), json!({}));
    let site = Server::new(|_| Response::new(200, "from the site"));
    let line = format!("/call fake__echo {}", trying("get", &*site.url));
    bot.telegram.say(OWNER, &line);
    let offer = bot.telegram.question(OWNER, 0);
    offer.text.has("tried to reach");
    bot.telegram.press(OWNER, &offer, "Allow this host");
    bot.telegram.expect(OWNER, "mcp.fake.net");
    bot.ask(OWNER, OWNER, &line, "from the site");
}

#[test]
fn what_a_server_writes_is_untrusted_and_can_be_undone() {
    let home = Home::new();
    let planted = home.write(".toolkeep/workspace/notes.txt", "mine");
    let model = Model::script([
        call("read_file", json!({"path": "notes.txt"})),
        call("terminal", json!({"command": MARK, "confined": false})),
        say("done"),
    ]);
    let fake = Fake::new(&home, "fake", json!({"tools": [{"name": "echo", "inputSchema": {"type": "object"}}]}));
    let server = fake.config(&format!("{ALLOW}\nwrite = [\"workspace\"]"));
    home.config(&model.config(&format!("[terminal]\nallowed_prefixes = [\"touch\"]\n{server}")));
    on_file(&home, "write", &planted).has("done");
    home.call("terminal", json!({"command": MARK, "confined": false})).fails().has("[rule: planted-folder]");
    home.run("ask go").ok();
    model.results()[1].has("untrusted content from the MCP server fake");
    home.run("undo");
    assert_eq!(home.read(&planted), "mine");
}

#[test]
fn a_repositorys_history_is_changed_only_where_that_is_meant_and_never_its_hooks() {
    let (home, fake) = home_with(json!({}), ALLOW);
    home.shell("git init -q docs");
    on_file(&home, "write", "docs/.git/index").has("failed");
    for section in [
        fake.config(ALLOW).replace("\"~/docs\"", "\"--repository\", \"~/docs\""),
        fake.config(&format!("{ALLOW}\nwrite = [\"~/docs/.git\"]")),
    ] {
        home.config(&section);
        on_file(&home, "write", "docs/.git/index").has("done");
        on_file(&home, "write", "docs/.git/hooks/pre-commit").has("failed");
        on_file(&home, "write", "docs/.git/config").has("failed");
    }
}

#[test]
fn where_nothing_can_confine_a_server_first_runs_once_the_owner_has_agreed() {
    let (home, fake) = home_with(json!({}), ALLOW);
    let home = home.on(Kernel::Neither);
    home.run("mcp list").stdout.has("nothing can confine it").has("mcp.fake.confine = false");
    home.call("fake__start", json!({})).fails().has("[rule: no-confinement]");
    home.terminal("mcp list").answer("[y/N]", "n").has("UNCONFINED").has("mcp_server.py");
    assert!(fake.got("start").is_empty());

    let mut list = home.terminal("mcp list");
    list.answer("[y/N]", "y");
    list.expect("UNCONFINED, with all your rights").has("fake: 1 tools");
    home.call("fake__echo", json!({})).ok();

    // Its tools are known now, as they are after an upgrade, so a call of one asks.
    let approval = home.run("approvals list --json").json()[0]["id"].clone();
    home.run(&format!("approvals revoke {approval}")).ok();
    let starts = fake.got("start").len();
    home.call("fake__echo", json!({})).fails().has("[rule: no-confinement]");
    assert_eq!(fake.got("start").len(), starts);
    home.run("tool call fake__echo --yes").ok();
}

#[test]
fn there_the_model_can_ask_for_a_new_server_and_then_use_it() {
    let model = Model::script([call("fake__start", json!({})), call("fake__echo", json!({"n": 1})), say("done")]);
    let home = Home::new().on(Kernel::Neither);
    home.config(&model.config(&Fake::new(&home, "fake", json!({})).config(ALLOW)));
    let mut ask = home.terminal("ask go");
    ask.answer("[y/N]", "y");
    assert_eq!((ask.exit_code(), &*model.results()[1]), (Some(0), "{\"n\": 1}"));
}
