use serde_json::json;

use super::evaluating;
use crate::support::model::{call, content, last, say};
use crate::support::{Home, MARK, Model, Response, Server, Text};

#[test]
fn its_result_is_its_last_expression_what_it_returns_or_what_it_prints() {
    let home = Home::for_scripts();
    for (code, result) in [
        ("17 * 23", "391"),
        ("let n = 0; if (n) { 'yes' } else { 'no' }", "no"),
        ("const a = [1, 2];\nreturn a.map((n) => n * 2)", "[2,4]"),
        ("const sum = await callTool('calculate', { expression: '2+2' }); // é\n'é'.concat(sum).trim()", "é4"),
        ("import { callTool as use } from 'toolkeep';\nuse('calculate', { expression: '1' })", "1"),
        ("await 0; if (1) { 'yes' } else 'no'", "yes"),
        ("try { await Promise.reject(7); 'fine' } catch (error) { error + 1 }", "8"),
        ("await 0; `import a from 'b'`", "import a from 'b'"),
        ("void setTimeout(() => console.log('later'), 5)", "later"),
        ("(async () => 2n ** 70n)()", "1180591620717411303424"),
        ("console.log('%d of', 3, new Set([1])); new Map([['a', 1]])", "3 of [1]\n{\"a\":1}"),
        ("Temporal.PlainDate.from('2026-12-26').add({ days: 100 }).toString()", "2027-04-05"),
    ] {
        assert_eq!(home.script(code).ok(), result, "{code}");
    }
    home.script("const a = 1;").ok().has("console.log");
    home.script("await 1;\n  null.a").fails().has("line 2, column 8: null.a");
    home.script("console.log('so far'); null.a").fails().has("so far\nTypeError");
    home.script("(async () => { throw new Error('unheard') })(); 1").fails().has("unheard");
    home.script("setTimeout(() => { throw new Error('late') })").fails().has("Error: late");
    home.script("callTool('calculate', { expression: '1' }).then(console.log)").fails().has("not a promise");
    home.script("await (").fails().has("SyntaxError");
    home.script(" ").fails().has("empty");
}

#[test]
fn it_has_no_files_network_or_store_and_cannot_call_what_would_give_them() {
    let (server, home) = (Server::new(|_| Response::new(200, "")), Home::for_scripts());
    home.script(&format!("await fetch('{}')", server.url)).fails().has("has no files, network or store");
    home.script("(await import('toolkeep')).store.get('k')").fails().has("has no files, network or store");
    home.script("(await import('toolkeep')).files.list('/')").fails().has("not in a granted folder");
    for tool in ["manage_config", "manage_skills", "run_script"] {
        home.script(&format!("callTool('{tool}', {{ action: 'read' }})")).fails().has("not manage_config");
    }
    home.config("terminal.allowed_prefixes = [\"touch\"]");
    home.script(&format!("callTool('terminal', {{ command: '{MARK}' }})")).fails().has("needs approval");
    assert!(server.requests().is_empty() && !home.is_marked());
    assert_eq!(home.audit().iter().find(|record| record["tool"] == "terminal").unwrap()["origin"], "plugin run_script");
}

#[test]
fn a_plugin_that_may_call_it_gains_no_tool_and_no_result() {
    let home = evaluating("export const permissions = { tools: ['run_script'] };");
    let through =
        |code: &str| super::run(&home, &format!("return toolkeep.callTool('run_script', {})", json!({"code": code})));
    assert_eq!(through("1 + 1").ok(), "2");
    through("callTool('system_info')").fails().has("not granted");
    through("readResult(1)").fails().has("only the model");
}

#[test]
fn a_large_result_is_filtered_without_passing_through_the_model_and_keeps_its_mark() {
    let rows: Vec<_> = (0..3000).map(|n| json!({"n": n, "name": format!("row {n}")})).collect();
    let model = Model::new(|request| {
        let said = content(last(request));
        match said.split_once("read_result(id=").map(|(_, rest)| rest.split(',').next().unwrap()) {
            Some(id) => call("run_script", json!({"code": format!("JSON.parse(readResult({id})).at(-1).name")})),
            None if last(request)["role"] == "user" => {
                call("own", json!({"code": "return toolkeep.files.read('rows.json')"}))
            }
            None => say("done"),
        }
    });
    let home = evaluating("export const permissions = { read: ['$WORKSPACE'] };");
    home.write(".toolkeep/workspace/rows.json", json!(rows).to_string());
    home.config(&model.config(""));
    home.run("ask go").ok();
    model.results()[0].lacks("row 2999");
    assert_eq!((&*model.results()[1], model.posts().len()), ("row 2999", 3));
    let marks = "SELECT count(*) FROM messages WHERE text = 'row 2999' AND extra ->> '$.mark[0].plugin' = 'own'";
    assert_eq!(home.database().query_one(marks, [], |row| row.get(0)), Ok(1));
    home.script("readResult(3)").fails();
}
