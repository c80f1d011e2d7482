//! The rules as a table.

use std::collections::BTreeSet;

use toolkeep_config::PermissionMode;
use toolkeep_core::{Labels, Origin};
use toolkeep_exec::risk::{Level, Part, Risk};
use toolkeep_net::HostPattern;
use url::Url;

use super::{Decision, decide};
use crate::action::{Action, Change, Data, Destination, Program, ServerTool};
use crate::approvals::{Scope, StandingApprovals};
use crate::command::{Command, Containment, Prefix};
use crate::principal::{Issuer, JobRights, Person, Principal};
use crate::urls::{KnownUrl, Link};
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

/// `from_owner` is `None` for a URL that the model composed.
fn link(url: &str, from_owner: Option<bool>) -> Link {
    let url = Url::parse(url).unwrap();
    let origin = HostPattern::origin_of(&url).unwrap();
    Link {
        known: from_owner.map(|is_from_owner| KnownUrl { url: url.clone(), is_from_owner }),
        is_server_written_by_owner: false,
        is_approved_with_job: false,
        is_private_on_its_face: origin.is_local(),
        origin,
        url,
    }
}

fn server(is_listed: bool) -> Action {
    send(Destination::Server(ServerTool {
        server: "notes".into(),
        fingerprint: "f".into(),
        tool: "add".into(),
        is_listed,
    }))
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
    match decide(action, principal, labels, standing) {
        Decision::Allow(rule) => format!("allow {rule}"),
        Decision::Ask(request) => format!("ask {}", request.rule),
        Decision::Refuse(rule, _) => format!("refuse {rule}"),
    }
}

/// Each row gives the verdict in a clean turn, and then in one that has read a web page.
#[rustfmt::skip]
fn table() -> Vec<(Action, Principal, StandingApprovals, [&'static str; 2])> {
    use Destination::{AnyHost, Chosen, ListedAddress, PrivateAddress, Site, SkillSource, Url, WithSecret};
    use Level::{High, Medium, Safe};

    let none = StandingApprovals::default;
    let auto = || StandingApprovals { auto_approve: true, ..none() };
    let typing = Principal::owner;
    let reading = Action::reading;
    let widening = || change(Change::WidensRights("why".into()));
    let restricted = || change(Change::RestrictedFact("health".into()));
    let blocked = || Risk { blocked: true, ..risk(High) };
    let site = || Scope::Site { origin: "https://a.example".into() };
    let on_site = || send(Site("https://a.example".into()));
    let secret = || send(WithSecret { version: "1".into() });
    let tool = |fingerprint: &str| Scope::ServerTool { server: "notes".into(), fingerprint: fingerprint.into() };
    let prefixed = |level| Command { prefixes: vec![Prefix { text: "make".into(), words: vec!["make".into()], level: Medium }], ..make(level) };
    let planted = |cleared| Command { written_folders: vec![WrittenFolder { path: "/w".into(), labels: page(), cleared }], ..make(Medium) };
    let contained = |containment| run(Command { containment, ..make(Medium) });
    let nas = |from_owner| link("http://nas.local/", from_owner);

    vec![
        (reading(Data::Open), Principal::default(), auto(), ["refuse no-rights"; 2]),
        (reading(Data::Owners), model(), none(), ["allow reads"; 2]),
        (reading(Data::Open), guest(), none(), ["allow reads"; 2]),
        (reading(Data::Owners), guest(), auto(), ["ask guest"; 2]),
        (reading(Data::ContactBook), model(), none(), ["allow reads"; 2]),
        (reading(Data::ContactBook), in_group(), none(), ["allow contacts-in-group", "ask contacts-in-group"]),

        (change(Change::Routine), task(), none(), ["allow routine-change"; 2]),
        (change(Change::Reminder), guest(), none(), ["allow reminder"; 2]),
        (change(Change::Reminder), task(), none(), ["ask reminder"; 2]),
        (change(Change::OwnersData), task(), none(), ["allow owners-data", "ask owners-data"]),
        (change(Change::OwnersData), guest(), none(), ["allow owners-data", "ask guest"]),
        (change(Change::Lasting), model(), none(), ["allow lasting-change", "ask lasting-change"]),
        (change(Change::Lasting), trusted_task(), none(), ["ask lasting-change"; 2]),
        (change(Change::OnOwnersWord("why")), typing(), none(), ["allow owners-word"; 2]),
        (change(Change::OnOwnersWord("why")), model(), none(), ["ask owners-word"; 2]),
        (restricted(), typing(), auto(), ["allow restricted-fact"; 2]),
        (restricted(), model(), none(), ["ask restricted-fact"; 2]),
        (restricted(), model(), auto(), ["refuse restricted-fact"; 2]),
        (widening(), typing(), none(), ["ask wider-rights"; 2]),
        (widening(), model(), auto(), ["allow auto-approve"; 2]),
        (change(Change::JobRights), model(), none(), ["ask job-rights"; 2]),
        (change(Change::JobRights), guest(), none(), ["refuse job-rights"; 2]),
        (change(Change::StoresCommand(risk(Safe))), model(), none(), ["allow stored-command"; 2]),
        (change(Change::StoresCommand(risk(Medium))), model(), none(), ["ask stored-command"; 2]),
        (widening().changing(Change::StoresCommand(blocked())), model(), auto(), ["refuse blocked-command"; 2]),

        (send(Chosen), guest(), none(), ["allow chosen-party"; 2]),
        (send(Url(link("https://a.example/", Some(false)))), model(), none(), ["allow url"; 2]),
        (send(Url(link("https://a.example/", None))), model(), none(), ["allow url", "ask url"]),
        (send(Url(nas(Some(false)))), model(), auto(), ["refuse private-address"; 2]),
        (send(Url(nas(Some(true)))), guest(), none(), ["refuse private-address"; 2]),
        (send(PrivateAddress(nas(Some(true)))), model(), none(), ["ask private-address"; 2]),
        (send(PrivateAddress(Link { is_server_written_by_owner: true, ..nas(None) })), model(), none(), ["ask private-address", "refuse private-address"]),
        (send(PrivateAddress(Link { is_approved_with_job: true, ..nas(None) })), task(), none(), ["allow approved-with-job"; 2]),
        (send(ListedAddress), guest(), none(), ["ask guest"; 2]),
        (send(SkillSource { is_private: true }), typing(), none(), ["allow skill-source"; 2]),
        (send(SkillSource { is_private: true }), model(), none(), ["ask skill-source"; 2]),
        (send(SkillSource { is_private: false }), model(), none(), ["allow skill-source", "ask skill-source"]),
        (send(AnyHost), model(), none(), ["allow any-host", "ask any-host"]),
        (secret(), model(), always(Scope::SecretsAfterUntrusted { version: "0".into() }), ["allow secret-in-request", "ask secret-in-request"]),
        (secret(), model(), always(Scope::SecretsAfterUntrusted { version: "1".into() }), ["allow secret-in-request", "allow standing-approval"]),
        (on_site(), model(), none(), ["ask browser-site"; 2]),
        (on_site(), model(), StandingApprovals { for_session: vec![site()], ..none() }, ["allow site-approved"; 2]),
        (on_site(), trusted_task(), StandingApprovals { for_session: vec![site()], ..none() }, ["ask browser-site"; 2]),
        (on_site(), trusted_task(), always(site()), ["allow standing-approval"; 2]),
        (on_site(), model().for_plugin("p", &[]), always(site()), ["ask browser-site"; 2]),
        (server(false), model(), always(tool("another")), ["ask mcp-tool"; 2]),
        (server(false), model(), always(tool("f")), ["allow standing-approval", "ask mcp-after-untrusted"]),
        (server(true), model(), none(), ["allow allowed-by-config", "ask mcp-after-untrusted"]),
        (server(true), task(), none(), ["ask mcp-tool"; 2]),

        (reading(Data::Owners).running(Program::Agent("codex".into())), typing(), none(), ["ask cli-agent"; 2]),
        (run(Command { risk: blocked(), ..make(High) }), typing(), auto(), ["refuse blocked-command"; 2]),
        (run(make(Safe)), task(), none(), ["allow safe-command"; 2]),
        (run(make(Safe)), guest(), none(), ["ask guest"; 2]),
        (contained(Containment::Confined), model(), none(), ["allow confined-command"; 2]),
        (contained(Containment::Unavailable("why".into())), model(), always(any_make(Medium)), ["ask no-confinement"; 2]),
        (run(make(Medium)), model(), none(), ["ask command", "ask command-after-untrusted"]),
        (run(make(Medium)), trusted_task(), always(any_make(Medium)), ["allow standing-approval", "ask command-after-untrusted"]),
        (run(make(Medium)), task(), always(any_make(Medium)), ["ask command", "ask command-after-untrusted"]),
        (run(make(High)), model(), always(any_make(High)), ["ask command", "ask command-after-untrusted"]),
        (run(make(High)), model(), StandingApprovals { mode: PermissionMode::Yolo, ..always(any_make(High)) }, ["allow standing-approval", "ask command-after-untrusted"]),
        (run(prefixed(Medium)), model(), none(), ["allow allowed-prefix", "ask command-after-untrusted"]),
        (run(prefixed(High)), model(), none(), ["ask command", "ask command-after-untrusted"]),
        (run(Command { line: "make report".into(), ..make(High) }), task(), none(), ["allow approved-with-job"; 2]),
        (run(planted(Vec::new())), model(), always(any_make(Medium)), ["ask planted-folder", "ask command-after-untrusted"]),
        (run(planted(vec![any_make(Medium)])), model(), always(any_make(Medium)), ["allow standing-approval", "ask command-after-untrusted"]),
    ]
}

#[test]
fn each_case_gets_its_verdict() {
    for (action, principal, standing, expected) in table() {
        let verdicts = [Labels::default(), page()].map(|labels| verdict(&action, &principal, &labels, &standing));
        assert_eq!(verdicts, expected, "{action:?} for {principal:?} with {standing:?}");
    }
}

#[test]
fn a_servers_own_results_keep_its_tools_running_until_anything_else_is_read() {
    let mut labels = Labels::from(Origin::Server("notes".into()));
    let standing = StandingApprovals::default();
    assert_eq!(verdict(&server(true), &model(), &labels, &standing), "allow allowed-by-config");
    labels.add(Origin::Server("other".into()));
    assert_eq!(verdict(&server(true), &model(), &labels, &standing), "ask mcp-after-untrusted");
}

#[test]
fn always_is_offered_only_if_it_settles_every_reason() {
    let offered = |action: &Action, principal: &Principal| match decide(
        action,
        principal,
        &page(),
        &StandingApprovals::default(),
    ) {
        Decision::Ask(request) => request.always.len(),
        other => panic!("{other:?}"),
    };
    assert_eq!(offered(&server(false), &model()), 2);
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
