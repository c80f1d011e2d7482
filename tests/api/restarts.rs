//! What becomes of the page's messages when the daemon is killed.

use serde_json::{Value, json};

use super::{live_events, outline, path_of, question, send, settled};
use crate::chat::{hang, run};
use crate::support::model::{call, content, last, say};
use crate::support::{MARK, Model, Text};

#[test]
fn a_turn_goes_on_with_its_senders_rights_twice_at_most_and_nothing_that_has_begun_is_repeated() {
    let model = Model::new(|request| match content(last(request)).lines().last().unwrap() {
        _ if last(request)["role"] == "tool" => say("finished"),
        "work" => run(MARK),
        "linger" => call("terminal", json!({"command": "echo $$ >> begun; sleep 600", "confined": true})),
        "hang" => hang("Half an"),
        other => say(&format!("echo {other}")),
    });
    let home = model.home("");
    let mut web = home.web();
    let mut api = web.browser(&home);
    let is_written = |event: &Value| event["items"].to_string().contains("Half an");

    send(&web.token(&home), "script", "work");
    let before = question(&api);
    send(&api, "script", "queued");
    send(&api, "stuck", "hang");
    send(&api, "command", r#"/call terminal {"command": "echo $$ >> pid; sleep 600", "confined": true}"#);
    home.pid_in("pid");
    send(&api, "begun", "linger");
    home.pid_in("begun");
    for restart in 1..=3 {
        live_events(&api).find(is_written).unwrap();
        drop(web);
        web = home.web();
        api = api.moved_to(&web.origin);
        if restart == 1 {
            let again = question(&api);
            again.to_string().has("API token");
            api.post(&path_of(&before), json!({"choice": "once"})).fails(404);
            api.post(&path_of(&again), json!({"choice": "once"})).ok();
            live_events(&api).find(|event| event["running"].as_array().is_some_and(|ids| ids.len() == 1)).unwrap();
        }
    }

    let answered = ["user: work", "call: terminal", "assistant: finished", "user: queued", "assistant: echo queued"];
    assert_eq!(outline(&settled(&api, "script")), answered);
    assert!(home.is_marked());
    let stuck = outline(&settled(&api, "stuck"));
    assert_eq!((stuck.len(), stuck[0].as_str()), (2, "user: hang"));
    stuck[1].has("ended 3 times");
    outline(&settled(&api, "command")).join("\n").has("user: /call").has("did not repeat it");
    assert_eq!(outline(&settled(&api, "begun")), ["user: linger", "call: terminal", "assistant: finished"]);
    for file in ["pid", "begun"] {
        assert_eq!(home.read(format!(".toolkeep/workspace/{file}")).lines().count(), 1, "it ran twice");
    }
}
