//! The rules as a table.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use toolkeep_config::PermissionMode;
use toolkeep_core::{Labels, Origin};
use toolkeep_exec::risk::{Level, Part, Risk};
use toolkeep_net::HostPattern;
use url::Url;

use super::{Decision, TurnFacts, decide};
use crate::action::{Action, Change, Data, Destination, HandOver, Outside, Program, ServerTool};
use crate::approvals::{Scope, StandingApprovals, TurnScope};
use crate::command::{Command, Containment, Prefix, SkillUse};
use crate::principal::{Issuer, JobRights, Person, Principal};
use crate::rule::Rule;
use crate::urls::{Author, KnownUrl, Link};
use crate::written::WrittenFolder;

fn model() -> Principal {
    Principal::owner().issued_by(Issuer::Model)
}

fn guest() -> Principal {
    let person = Person { user: "telegram:7".into(), identity: Some("telegram:7".into()), chat: None };
    Principal::guest("Guest", person).issued_by(Issuer::Model)
}

fn in_group() -> Principal {
    model().as_person(Person { user: "telegram:-5".into(), identity: Some("telegram:1".into()), chat: None })
}

fn task() -> Principal {
    model().for_job(JobRights { commands: vec!["make report".into()], ..JobRights::default() })
}

fn trusted_task() -> Principal {
    model().for_job(JobRights { is_trusted: true, ..JobRights::default() })
}

fn page() -> Labels {
    Origin::Site("example.com".into()).into()
}

fn change(change: Change) -> Action {
    Action::reading(Data::Open).changing(change)
}

fn send(destination: Destination) -> Action {
    Action::reading(Data::Open).sending_to(destination)
}

/// `author` is `None` for a URL that the model composed.
fn link(url: &str, author: Option<Author>) -> Link {
    let url = Url::parse(url).unwrap();
    let origin = HostPattern::origin_of(&url).unwrap();
    Link {
        known: author.map(|author| KnownUrl { url: url.clone(), author }),
        is_server_written_by_owner: false,
        is_approved_with_job: false,
        is_private_on_its_face: origin.is_local(),
        origin,
        url,
    }
}

fn server_tool(is_listed: bool) -> ServerTool {
    ServerTool { server: "notes".into(), fingerprint: "f".into(), tool: "add".into(), is_listed, has_changed: false }
}

fn server(is_listed: bool) -> Action {
    send(Destination::Server(server_tool(is_listed)))
}

fn changed_tool(is_listed: bool) -> Action {
    send(Destination::Server(ServerTool { has_changed: true, ..server_tool(is_listed) }))
}

fn outside(arguments: Value, is_destructive: bool) -> Action {
    let whole_tool = Scope::SecretsAfterUntrusted { version: "1".into() };
    send(Destination::Outside(Outside { carrier: "f".into(), arguments, is_destructive, whole_tool }))
}

fn hand_over(value: &str) -> Action {
    send(Destination::Plugin(HandOver {
        version: "1".into(),
        values: vec![value.into()],
        own_tools: vec!["weather".into()],
    }))
}

/// The turn of every row.
fn turn() -> TurnFacts {
    let mut turn = TurnFacts { contacts: vec!["ben@example.com".into()], ..TurnFacts::default() };
    turn.words.extend("My dog is Rex. Mail Ben and ann@example.com the weather in Oslo, with example.com/map");
    turn.add_result("weather", "Nearby: Drammen");
    turn.add_result("read_file", "Bergen");
    turn
}

fn risk(level: Level) -> Risk {
    let part = Part {
        words: vec!["make".into(), "test".into()],
        level,
        kind: Some("make".into()),
        is_family: level <= Level::Medium,
    };
    Risk { level, parts: Some(vec![part]), reasons: vec!["a reason".into()], ..Risk::default() }
}

fn make(level: Level) -> Command {
    Command {
        line: "make test".into(),
        dir: "/w".into(),
        runs_in_workspace: true,
        risk: risk(level),
        ..Command::default()
    }
}

fn run(command: Command) -> Action {
    Action::reading(Data::Owners).running(Program::Command(command.into()))
}

fn any_make(level: Level) -> Scope {
    Scope::CommandKind { command: "make".into(), level }
}

fn always(scope: Scope) -> StandingApprovals {
    StandingApprovals { scopes: vec![scope], ..StandingApprovals::default() }
}

fn verdict(action: &Action, principal: &Principal, labels: &Labels, standing: &StandingApprovals) -> String {
    match decide(action, principal, labels, standing, &turn()) {
        Decision::Allow(rule) => format!("allow {rule}"),
        Decision::Ask(request) => format!("ask {}", request.rule),
        Decision::Refuse(rule, _) => format!("refuse {rule}"),
    }
}

/// Each row gives the verdict in a clean turn, in one that is exposed to a web page, and in one that has read it.
#[rustfmt::skip]
fn table() -> Vec<(Action, Principal, StandingApprovals, [&'static str; 3])> {
    use Destination::{AnyHost, Chosen, ListedAddress, PrivateAddress, Site, SkillSource, Url};
    use Level::{High, Medium, Safe};

    let none = StandingApprovals::default;
    let auto = || StandingApprovals { auto_approve: true, ..none() };
    let typing = Principal::owner;
    let reading = Action::reading;
    let of_skill = |name| reading(Data::Owners).of_skill(name);
    let shared = || StandingApprovals { shared_skills: vec!["notes".into()], ..none() };
    let widening = || change(Change::WidensRights("why".into()));
    let restricted = || change(Change::RestrictedFact("health".into()));
    let blocked = || Risk { blocked: true, ..risk(High) };
    let site = || Scope::Site { origin: "https://a.example".into() };
    let on_site = || send(Site("https://a.example".into()));
    let source = |source: &str, is_private| send(SkillSource { source: source.into(), is_private });
    let mail = |to: &str, body: &str| outside(json!({"to": [to], "body": body, "at": "2030-01-02"}), false);
    let replace = |key: &str, value: &str| change(Change::ReplacesFact { key: key.into(), value: value.into() });
    let for_turn = |scope| StandingApprovals { for_turn: vec![scope], ..none() };
    let commands = |level, after_untrusted| for_turn(TurnScope::Commands { level, may_fetch: false, after_untrusted });
    let to_eve = || always(Scope::Destination { carrier: "f".into(), to: "eve@example.com".into() });
    let four_links = || (0..4).fold(reading(Data::Open), |action, _| action.sending_to(Url(link("https://a.example/", Some(Author::Content)))));
    let curl = || { let mut command = make(Medium); command.risk.reach.fetches = true; run(command) };
    let tool = |fingerprint: &str| Scope::ServerTool { server: "notes".into(), fingerprint: fingerprint.into() };
    let prefixed = |level| Command { prefixes: vec![Prefix { text: "make".into(), words: vec!["make".into()], level: Medium }], ..make(level) };
    let planted = |cleared| Command { written_folders: vec![WrittenFolder { path: "/w".into(), labels: page(), cleared }], ..make(Medium) };
    let contained = |containment| run(Command { containment, ..make(Medium) });
    let for_skill = |skill| run(Command { containment: Containment::Confined, skill: Some(skill), ..make(Medium) });
    let script = |argument: &str| SkillUse { name: "s".into(), version: "1".into(), holds_host: true, script_arguments: Some(vec![argument.into()]), ..SkillUse::default() };
    let keyed = || SkillUse { name: "s".into(), version: "1".into(), holds_key: true, ..SkillUse::default() };
    let skill_commands = |version: &str| always(Scope::SkillCommands { skill: "s".into(), version: version.into() });
    let nas = |author| link("http://nas.local/", author);

    vec![
        (reading(Data::Open), Principal::default(), auto(), ["refuse no-rights"; 3]),
        (reading(Data::Owners), model(), none(), ["allow reads"; 3]),
        (reading(Data::Open), guest(), none(), ["allow reads"; 3]),
        (reading(Data::Owners), guest(), auto(), ["ask guest"; 3]),
        (of_skill("notes"), guest(), shared(), ["allow shared-skill"; 3]),
        (of_skill("mail"), guest(), shared(), ["ask guest"; 3]),
        (of_skill("notes").sending_to(AnyHost), guest(), shared(), ["allow shared-skill", "allow shared-skill", "ask guest"]),
        (reading(Data::ContactBook), model(), none(), ["allow reads"; 3]),
        (reading(Data::ContactBook), in_group(), none(), ["allow contacts-in-group", "allow contacts-in-group", "ask contacts-in-group"]),

        (change(Change::Routine), task(), none(), ["allow routine-change"; 3]),
        (change(Change::Reminder), guest(), none(), ["allow reminder"; 3]),
        (change(Change::Reminder), task(), none(), ["ask reminder"; 3]),
        (change(Change::OwnersData), task(), none(), ["allow owners-data", "allow owners-data", "ask owners-data"]),
        (change(Change::OwnersData), guest(), shared(), ["ask guest"; 3]),
        (change(Change::ForgetsFactAndRecords { key: "door".into() }), guest(), none(), ["ask guest"; 3]),
        (change(Change::ForgetsFact), guest(), none(), ["allow owners-data", "allow owners-data", "ask guest"]),
        (change(Change::Lasting), model(), none(), ["allow lasting-change", "allow lasting-change", "ask lasting-change"]),
        (change(Change::Lasting), trusted_task(), none(), ["ask lasting-change"; 3]),
        (change(Change::Lasting), Principal::token("script").issued_by(Issuer::Model), none(), ["ask lasting-change"; 3]),
        (change(Change::OnOwnersWord("why")), typing(), none(), ["allow owners-word"; 3]),
        (change(Change::OnOwnersWord("why")), model(), none(), ["ask owners-word"; 3]),
        (restricted(), typing(), auto(), ["allow restricted-fact"; 3]),
        (restricted(), model(), none(), ["ask restricted-fact"; 3]),
        (restricted(), model(), auto(), ["refuse restricted-fact"; 3]),
        (widening(), typing(), none(), ["ask wider-rights"; 3]),
        (widening(), model(), auto(), ["allow auto-approve"; 3]),
        (change(Change::JobRights), model(), none(), ["ask job-rights"; 3]),
        (change(Change::JobRights), guest(), none(), ["refuse job-rights"; 3]),
        (change(Change::StoresCommand(risk(Safe).into())), model(), none(), ["allow stored-command"; 3]),
        (change(Change::StoresCommand(risk(Medium).into())), model(), none(), ["ask stored-command"; 3]),
        (widening().changing(Change::StoresCommand(blocked().into())), model(), auto(), ["refuse blocked-command"; 3]),

        (replace("pet/dog", "Rex"), model(), none(), ["allow owners-data"; 3]),
        (replace("health/allergy", "Rex"), model(), none(), ["allow owners-data", "allow owners-data", "ask owners-data"]),
        (change(Change::StoresAddresses("Read example.com/map".into())), model(), none(), ["allow stored-address"; 3]),
        (change(Change::StoresAddresses("Read example.com/Rex".into())), model(), none(), ["allow stored-address", "ask stored-address", "ask stored-address"]),
        (change(Change::TooLargeToUndo("why".into())), model(), none(), ["ask too-large-to-undo"; 3]),
        (send(Chosen), guest(), none(), ["allow chosen-party"; 3]),
        (send(Url(link("https://a.example/", Some(Author::Given)))), model(), none(), ["allow url"; 3]),
        (send(Url(link("https://a.example/", Some(Author::Content)))), model(), none(), ["allow url", "allow page-link", "allow page-link"]),
        (four_links(), model(), none(), ["allow url", "ask page-link", "ask page-link"]),
        (send(Url(link("https://a.example/", None))), model(), always(Scope::Host { host: "a.example".into() }), ["allow url", "allow standing-approval", "ask url"]),
        (send(Url(link("https://a.example/", None))), model(), none(), ["allow url", "ask url", "ask url"]),
        (send(Url(nas(Some(Author::Content)))), model(), auto(), ["refuse private-address"; 3]),
        (send(Url(nas(Some(Author::Owner)))), guest(), none(), ["refuse private-address"; 3]),
        (send(PrivateAddress(nas(Some(Author::Owner)))), model(), none(), ["ask private-address"; 3]),
        (send(PrivateAddress(Link { is_server_written_by_owner: true, ..nas(None) })), model(), none(), ["ask private-address", "ask private-address", "refuse private-address"]),
        (send(PrivateAddress(Link { is_approved_with_job: true, ..nas(None) })), task(), none(), ["allow approved-with-job"; 3]),
        (send(ListedAddress), guest(), none(), ["ask guest"; 3]),
        (source("nas.local/a", true), typing(), none(), ["allow skill-source"; 3]),
        (source("nas.local/a", true), model(), none(), ["ask skill-source"; 3]),
        (source("example.com/map", false), model(), none(), ["allow skill-source", "allow skill-source", "ask skill-source"]),
        (source("example.com/Rex", false), model(), none(), ["allow skill-source", "ask skill-source", "ask skill-source"]),
        (send(AnyHost), model(), none(), ["allow any-host", "allow any-host", "ask any-host"]),
        (hand_over("Oslo weather"), model(), none(), ["allow hand-over"; 3]),
        (hand_over("Drammen"), model(), none(), ["allow hand-over"; 3]),
        (hand_over("Bergen"), model(), none(), ["allow hand-over", "ask hand-over", "ask hand-over"]),
        (hand_over("Bergen"), model(), always(Scope::AnyText { version: "0".into() }), ["allow hand-over", "ask hand-over", "ask hand-over"]),
        (hand_over("Bergen"), model(), always(Scope::AnyText { version: "1".into() }), ["allow hand-over", "allow standing-approval", "allow standing-approval"]),
        (mail("Ann@example.com", "See https://example.com/map"), model(), none(), ["allow outside-change"; 3]),
        (mail("ben@example.com", "Hello"), model(), none(), ["allow outside-change"; 3]),
        (mail("ann@example.com", "Hello"), guest(), none(), ["allow outside-change", "ask guest", "ask guest"]),
        (mail("ann@example.com", "See example.org"), model(), none(), ["allow outside-change", "ask outside-change", "ask outside-change"]),
        (mail("eve@example.com", "Hello"), model(), none(), ["allow outside-change", "ask outside-change", "ask outside-change"]),
        (mail("eve@example.com", "Hello"), model(), to_eve(), ["allow outside-change", "allow standing-approval", "allow standing-approval"]),
        (mail("eve@example.com", "See example.org"), model(), to_eve(), ["allow outside-change", "ask outside-change", "ask outside-change"]),
        (mail("eve@example.com", "Hello"), model(), always(Scope::SecretsAfterUntrusted { version: "1".into() }), ["allow outside-change", "allow standing-approval", "allow standing-approval"]),
        (outside(json!({"to": "ann@example.com", "attach": "report"}), false), model(), none(), ["allow outside-change", "allow outside-change", "ask outside-change"]),
        (outside(json!({"to": "ann@example.com", "html": "<p>The weather is fine.</p><img src='https://example.org/Rex'>"}), false), model(), none(), ["allow outside-change", "ask outside-change", "ask outside-change"]),
        (outside(json!({"name": "Oslo", "share": {"eve@example.com": {"note": "Hi"}}}), false), model(), none(), ["allow outside-change", "ask outside-change", "ask outside-change"]),
        (outside(json!({"user.name": "Rex", "share": {"ann@example.com": {}}}), false), model(), none(), ["allow outside-change"; 3]),
        (outside(json!({"text": "Hello"}), false), model(), none(), ["allow outside-change", "allow outside-change", "ask outside-change"]),
        (outside(json!({"name": "Oslo"}), true), model(), none(), ["allow outside-change", "allow outside-change", "ask destructive"]),
        (outside(json!({"to": "eve@example.com"}), true), model(), none(), ["allow outside-change", "ask outside-change", "ask destructive"]),
        (outside(json!({}), true), model(), for_turn(TurnScope::Rule(Rule::Destructive)), ["allow outside-change", "allow outside-change", "allow turn-approved"]),
        (outside(json!({}), true), model(), for_turn(TurnScope::Rule(Rule::OutsideChange)), ["allow outside-change", "allow outside-change", "ask destructive"]),
        (on_site(), model(), none(), ["ask browser-site"; 3]),
        (on_site(), model(), StandingApprovals { for_session: vec![site()], ..none() }, ["allow site-approved"; 3]),
        (on_site(), trusted_task(), StandingApprovals { for_session: vec![site()], ..none() }, ["ask browser-site"; 3]),
        (on_site(), trusted_task(), always(site()), ["allow standing-approval"; 3]),
        (on_site(), model().for_plugin("p", &[]), always(site()), ["ask browser-site"; 3]),
        (server(false), model(), always(tool("another")), ["ask mcp-tool"; 3]),
        (server(false), model(), always(tool("f")), ["allow standing-approval"; 3]),
        (server(false), model(), always(Scope::Server { server: "notes".into(), fingerprint: "f".into() }), ["allow standing-approval"; 3]),
        (server(true), model(), none(), ["allow allowed-by-config"; 3]),
        (server(true), task(), none(), ["ask mcp-tool"; 3]),
        (changed_tool(true), model(), none(), ["ask changed-tool"; 3]),
        (changed_tool(false), model(), always(tool("f")), ["ask changed-tool"; 3]),
        (changed_tool(false), model(), StandingApprovals { for_turn: vec![TurnScope::Rule(Rule::McpTool)], ..none() }, ["ask mcp-tool"; 3]),
        (reading(Data::Open).running(Program::UnconfinedServer { server: "notes".into(), why: "no".into() }), typing(), none(), ["ask no-confinement"; 3]),

        (for_skill(script("Oslo")), model(), none(), ["allow confined-command"; 3]),
        (for_skill(script("Oslo")), guest(), shared(), ["ask guest"; 3]),
        (for_skill(script("Bergen")), model(), skill_commands("0"), ["allow confined-command", "ask hand-over", "ask hand-over"]),
        (for_skill(script("Bergen")), model(), skill_commands("1"), ["allow confined-command", "allow standing-approval", "allow standing-approval"]),
        (for_skill(SkillUse { folder_with_files: Some("/w".into()), ..script("Oslo") }), model(), none(), ["allow confined-command", "ask hand-over", "ask hand-over"]),
        (for_skill(SkillUse { is_trusted: true, ..script("Bergen") }), model(), none(), ["allow confined-command"; 3]),
        (for_skill(SkillUse { is_trusted: true, may_reach_any_host: true, ..script("Bergen") }), model(), none(), ["allow confined-command", "ask hand-over", "ask hand-over"]),
        (for_skill(SkillUse { is_trusted: true, script_arguments: None, ..script("") }), model(), none(), ["allow confined-command", "ask hand-over", "ask hand-over"]),
        (for_skill(keyed()), model(), none(), ["allow confined-command", "allow confined-command", "ask skill-key"]),
        (for_skill(SkillUse { script_arguments: Some(Vec::new()), ..keyed() }), model(), none(), ["allow confined-command"; 3]),
        (reading(Data::Owners).running(Program::Agent("codex".into())), typing(), none(), ["ask cli-agent"; 3]),
        (run(Command { risk: blocked(), ..make(High) }), typing(), auto(), ["refuse blocked-command"; 3]),
        (run(make(Safe)), task(), none(), ["allow safe-command"; 3]),
        (run(make(Safe)), guest(), none(), ["ask guest"; 3]),
        (contained(Containment::Confined), model(), none(), ["allow confined-command"; 3]),
        (contained(Containment::Unavailable("why".into())), model(), always(any_make(Medium)), ["ask no-confinement"; 3]),
        (run(make(Medium)), model(), none(), ["ask command", "ask command", "ask command-after-untrusted"]),
        (run(make(Medium)), trusted_task(), always(any_make(Medium)), ["allow standing-approval", "allow standing-approval", "ask command-after-untrusted"]),
        (run(make(Medium)), task(), always(any_make(Medium)), ["ask command", "ask command", "ask command-after-untrusted"]),
        (run(make(High)), model(), always(any_make(High)), ["ask command", "ask command", "ask command-after-untrusted"]),
        (run(make(High)), model(), StandingApprovals { mode: PermissionMode::Yolo, ..always(any_make(High)) }, ["allow standing-approval", "allow standing-approval", "ask command-after-untrusted"]),
        (run(make(Medium)), model(), commands(Medium, true), ["allow turn-approved"; 3]),
        (run(make(Medium)), model(), commands(High, false), ["allow turn-approved", "allow turn-approved", "ask command-after-untrusted"]),
        (run(make(High)), model(), commands(Medium, true), ["ask command", "ask command", "ask command-after-untrusted"]),
        (curl(), model(), commands(Medium, true), ["ask command", "ask command", "ask command-after-untrusted"]),
        (run(prefixed(Medium)), model(), none(), ["allow allowed-prefix", "allow allowed-prefix", "ask command-after-untrusted"]),
        (run(prefixed(High)), model(), none(), ["ask command", "ask command", "ask command-after-untrusted"]),
        (run(Command { line: "make report".into(), ..make(High) }), task(), none(), ["allow approved-with-job"; 3]),
        (run(planted(Vec::new())), model(), always(any_make(Medium)), ["ask planted-folder", "ask planted-folder", "ask command-after-untrusted"]),
        (run(planted(vec![any_make(Medium)])), model(), always(any_make(Medium)), ["allow standing-approval", "allow standing-approval", "ask command-after-untrusted"]),
    ]
}

#[test]
fn each_case_gets_its_verdict() {
    for (action, principal, standing, expected) in table() {
        let verdicts = [Labels::default(), page().carried(), page()]
            .map(|labels| verdict(&action, &principal, &labels, &standing));
        assert_eq!(verdicts, expected, "{action:?} for {principal:?} with {standing:?}");
    }
}

#[test]
fn always_is_offered_only_if_it_settles_every_reason() {
    let offered = |action: &Action, principal: &Principal| match decide(
        action,
        principal,
        &page(),
        &StandingApprovals::default(),
        &turn(),
    ) {
        Decision::Ask(request) => request.always.len(),
        other => panic!("{other:?}"),
    };
    assert_eq!(offered(&server(false), &model()), 1);
    assert_eq!(offered(&server(false).changing(Change::Lasting), &model()), 0);
    assert_eq!(offered(&server(false), &guest()), 0);
}

#[test]
fn the_manual_lists_the_rules_that_the_table_tests() {
    let manual = include_str!("../../../../docs/security.md");
    let section = manual.split("\n## ").find(|section| section.starts_with("The rules")).unwrap();
    let listed: BTreeSet<&str> = section.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
    let tested =
        table().into_iter().flat_map(|(.., verdicts)| verdicts).map(|verdict| verdict.split_once(' ').unwrap().1);
    assert_eq!(listed, tested.collect());
}
