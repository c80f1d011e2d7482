//! Connecting an account: at a terminal, from flags, and in a chat.

use serde_json::json;

use super::servers::{Account, Fake};
use super::{PASSWORD, calendar, connect, event, id_of, list};
use crate::chat::Bot;
use crate::sign_in::provider::Provider;
use crate::support::server::closed_port;
use crate::support::telegram::OWNER;
use crate::support::{Home, Model, Response, Server, Text};

/// A server, the mail address at whose domain it is, and the config that trusts it.
fn provider(home: &Home) -> (Fake, String, String) {
    let (fake, certificate) = Fake::with_tls();
    let address = fake.url().replace("https://", "ann@");
    (fake, address, format!("\n[network]\ntrusted_certs = [{:?}]\n", home.write("provider.pem", certificate)))
}

#[test]
fn a_terminal_asks_for_an_address_then_consent_then_the_password_until_it_works() {
    let home = Home::new();
    let (fake, address, config) = provider(&home);
    home.config(&config);
    let mut terminal = home.terminal("skill install calendar");
    terminal.answer("Your mail address", &address);
    terminal
        .answer("Install it?", "y")
        .has(&format!("{}/dav/", fake.url()))
        .has("only read: calendar_list, calendar_free");
    assert!(fake.server.requests().iter().all(|request| request.header("authorization").is_none()));
    terminal.answer_hidden("calendar_password, for", "a-mistyped-password");
    terminal.expect("refused the login");
    terminal.answer_hidden("again", PASSWORD);
    terminal.expect("Installed calendar. The login works. Calendars: Personal.");
    assert_eq!(terminal.exit_code(), Some(0));
    home.run("tool list").ok().has("calendar_list").lacks("find_servers").lacks("check_login");
}

#[test]
fn a_servers_address_is_followed_by_a_question_for_the_user() {
    let (home, fake) = (Home::new(), Fake::new());
    let mut terminal = home.terminal("skill install calendar");
    terminal.answer("Your mail address", fake.url());
    terminal.answer("the setting user", "ann");
    terminal.answer("Install it?", "y").has("as the password of ann");
    terminal.answer_hidden("calendar_password, for", PASSWORD);
    terminal.expect("The login works");
}

#[test]
fn with_no_terminal_settings_and_the_secret_can_come_afterwards() {
    let (home, fake) = (Home::new(), Fake::new());
    home.run("skill install calendar --yes").ok().has("needs the setting url").has("toolkeep skill setup calendar");
    home.run(&format!("skill set calendar url {}", fake.url())).fails().has("--yes");
    home.run(&format!("skill set calendar url {} --yes", fake.url())).ok();
    home.run("skill setup calendar").fails().has("may need the setting user");
    home.run("skill set calendar user ann --yes").ok();
    home.run("skill setup calendar").fails().has("secret set calendar_password");
    home.feed("secret set calendar_password --skill calendar", "a-wrong-password").ok();
    home.run("skill install calendar --yes").fails().has("is installed, but its test failed").has("401");
    home.feed("secret set calendar_password --skill calendar", PASSWORD).ok();
    home.run("skill setup calendar").ok().has("The login works");
}

#[test]
fn no_error_tells_a_secret_address_and_no_setting_takes_a_password() {
    let home = Home::new();
    let quoting = Server::new(|request| Response::new(404, format!("<p>{} was not found</p>", request.target)));
    let (closed, _reserved) = closed_port();
    for (server, cause) in [(&quoting.url, "404"), (&closed, "cannot reach")] {
        for path in ["private-marker/basic.ics", "marker/export?key=marker"] {
            home.run(&format!("skill install calendar --yes --set url={server}/{path} --set user=")).fails();
            let listed = home.call("calendar_list", json!({"from": "2030-03-04", "to": "2030-03-05"}));
            listed.fails().has(cause).lacks("marker");
        }
    }
    let with_password = quoting.url.replace("://", "://ann:marker-password@");
    home.run(&format!("skill set calendar url {with_password} --yes")).fails().has("as a secret").lacks("marker");
}

#[test]
fn a_secret_address_is_followed_where_it_moves_and_neither_shown_nor_given_to_the_plugin() {
    const KEY: &str = "private-5f3a9c0e7b1d2468";
    let server = Server::new(|request| match request.target.strip_prefix("/moved") {
        Some(path) => Response::new(200, calendar(&event("a", &format!("DTSTART:20300304T090000Z|SUMMARY:At {path}")))),
        None => Response::redirect(301, &format!("/moved{}", request.target)),
    });
    let address = format!("{}/{KEY}/basic.ics", server.url);
    let stand_in = format!("{}/[REDACTED].ics", server.url);
    let home = Home::for_scripts();
    let mut terminal = home.terminal("skill install calendar");
    terminal.answer("Your mail address", &address);
    terminal.answer("Install it?", "y").has(&stand_in);
    terminal.expect("The calendar can be read");
    assert_eq!(terminal.exit_code(), Some(0));
    list(&home, "2030-03-04", "2030-03-05").has("At /[REDACTED].ics");
    assert_eq!(server.requests().last().unwrap().target, format!("/moved/{KEY}/basic.ics"));
    home.run("skill show calendar").ok().has(&stand_in).lacks(KEY);

    let with_login = Home::new();
    with_login
        .run(&format!("skill install calendar --set url={}/{KEY}?export --set user=ann", server.url))
        .fails()
        .has("/[REDACTED]")
        .lacks(KEY);

    let manifest = "permissions.net = ['{settings.url}']\nsettings.url = ''\n";
    let source = "import { setting } from 'toolkeep';
        export const tools = [{ name: 'tell', description: 'Tells.', parameters: { type: 'object' }, call: () => setting('url') }];";
    home.write("teller/teller.tool.js", source);
    home.write("teller/skill.toml", format!("{manifest}setup.secret_address = 'url'"));
    home.run(&format!("skill install ./teller --yes --set url={address}")).ok();
    home.call("tell", json!({})).ok().has(&stand_in);
    home.write("teller/skill.toml", manifest);
    let refusal = home.run("skill install ./teller --yes").fails();
    home.follow_remedy(refusal.has("would be shown the secret address"));
    home.run("skill install ./teller --yes").ok().lacks(KEY);
}

#[test]
fn a_calendar_that_the_server_will_not_show_is_named_and_the_others_still_work() {
    let (home, fake) = (Home::new(), Fake::new());
    fake.state.lock().unwrap().has_closed_calendar = true;
    fake.put("a.ics", &calendar(&event("a", "DTSTART:20300304T090000Z|SUMMARY:Dentist")));
    connect(&home, fake.url());
    let listed = list(&home, "2030-03-04", "2030-03-05");
    listed.has("refuses to show the calendar Boss");
    home.call("calendar_free", json!({"from": "2030-03-04", "to": "2030-03-05"})).ok().has("the calendar Boss");
    home.call("calendar_delete", json!({"id": id_of(&listed, "Dentist")})).ok();
    assert_eq!(fake.stored(), "");
}

#[test]
fn the_common_providers_are_known_without_a_request() {
    for (address, expected) in [
        ("ann@icloud.com", "act as you at caldav.icloud.com"),
        ("ann@fastmail.com", "caldav.fastmail.com/dav/principals/user/ann@fastmail.com/"),
        ("ann@gmail.com", "apidata.googleusercontent.com/caldav/v2/ann@gmail.com/events/"),
        ("ann@outlook.de", "Outlook has no CalDAV"),
        ("webcal://club.example/games", "url = \"https://club.example/[REDACTED]\""),
    ] {
        // Nobody consents, so no login is tried.
        Home::new().run(&format!("skill install calendar --set user={address}")).fails().has(expected);
    }
}

#[test]
fn a_chat_asks_for_the_same_and_reports_the_test() {
    let mut bot = Bot::prepare(Model::script([]), "");
    let (_fake, address, config) = provider(&bot.home);
    bot.home.config(&(bot.home.read(".toolkeep/config.toml") + &config));
    bot.restart();
    bot.telegram.say(OWNER, "/install calendar");
    let install = bot.telegram.question(OWNER, 0);
    bot.telegram.press(OWNER, &install, "Allow");
    bot.telegram.expect(OWNER, "Your mail address");
    bot.telegram.say(OWNER, &address);
    let consent = bot.telegram.question(OWNER, install.id);
    consent.text.has("/dav/");
    bot.telegram.press(OWNER, &consent, "Allow");
    bot.telegram.expect(OWNER, "needs the secret calendar_password");
    bot.telegram.say(OWNER, PASSWORD);
    bot.telegram.expect(OWNER, "The skill calendar is set up. The login works");
}

#[test]
fn with_a_client_id_a_sign_in_takes_the_place_of_the_password() {
    let (fake, google) = (Fake::new(), Provider::new());
    let home = Home::new().with_env("BROWSER", "true");
    for (name, bytes) in toolkeep_bundled::find("calendar").unwrap().files() {
        home.write(format!("calendar/{name}"), bytes);
    }
    let manifest = home.read("calendar/skill.toml").replace("https://oauth2.googleapis.com", &google.url);
    let authorize = format!("{}/authorize", google.url);
    home.write("calendar/skill.toml", manifest.replace("https://accounts.google.com/o/oauth2/v2/auth", &authorize));

    let settings = format!("--set url={} --set user=ann --set google_client_id=mine", fake.url());
    let mut terminal = home.terminal(&format!("skill install ./calendar {settings}"));
    terminal.answer("Install it?", "y").lacks("calendar_password");
    terminal.answer_hidden("google_client_secret, for", "the-clients-secret");
    let redirect = google.approve(&(terminal.expect("/authorize?") + &terminal.expect("\n")));
    home.shell(&format!("curl -s '{redirect}'"));
    terminal.expect("Installed calendar. The login works");
    fake.server.requests().last().unwrap().header("authorization").unwrap().has("Bearer ");
}
