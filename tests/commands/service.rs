//! The service managers here are stand-ins, and the only programs on PATH.

use std::os::unix::fs::PermissionsExt;

use crate::support::{Home, Text};

const KEY: &str = r#"sk-$a"b\c<d>%e"#;

fn home(loginctl: &str) -> Home {
    let record = "echo \"${0##*/} $*\" >> ~/calls";
    let home = Home::new().with_stand_in("systemctl", record).with_stand_in("launchctl", record);
    let home = home.with_stand_in("loginctl", &format!("{record}; {loginctl}"));
    home.config("[provider]\napi_key = \"${MY_KEY}\"");
    let path = format!("{}/bin", home.user.display());
    home.with_env("PATH", &path).with_env("MY_KEY", KEY).with_env("UNRELATED", "value")
}

#[test]
fn a_systemd_unit_has_the_shells_path_and_keys_and_outlives_a_logout() {
    let home = home("true");
    home.run("service install --manager systemd").ok();
    let (unit, variables) = (home.read(".config/systemd/user/toolkeep.service"), home.state.join("service.env"));
    unit.has(&format!("\"--home\" \"{}\" \"run\"", home.state.display())).has(variables.to_str().unwrap()).lacks("sk-");
    unit.has("\nOOMPolicy=continue\n");
    assert_eq!(variables.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    home.read(&variables).has(&format!("PATH=\"{}/bin\"", home.user.display())).lacks("UNRELATED");
    // systemd reads double quotes as a shell does.
    let read = home
        .program("/bin/sh")
        .env_remove("MY_KEY")
        .args(["-c", ". ./.toolkeep/service.env; printf %s \"$MY_KEY\""])
        .output();
    assert_eq!(read.unwrap().stdout, KEY.as_bytes());
    home.read("calls")
        .has("systemctl --user enable toolkeep\nsystemctl --user restart toolkeep\nloginctl enable-linger");

    let removed = home.run("service uninstall --manager systemd");
    removed.ok();
    removed.stderr.has("stopped and removed");
    assert!(!variables.exists() && home.read("calls").contains("disable --now toolkeep"));
}

#[test]
fn another_home_has_a_unit_of_its_own_and_a_refused_linger_is_told() {
    let home = home("exit 1");
    home.run("--home '100% of $HOME' service install --manager systemd").fails().has("until you log out");
    let units = std::fs::read_dir(home.user.join(".config/systemd/user")).unwrap();
    let unit = units.map(|entry| entry.unwrap().path()).next().unwrap();
    home.read(unit.to_str().unwrap().has("/toolkeep-")).has("100%% of $$HOME\" \"run\"");
}

#[test]
fn a_launchd_agent_is_a_valid_property_list() {
    let home = home("true");
    home.run("service install --manager launchd").ok();
    let code = "import plistlib; job = plistlib.load(open('Library/LaunchAgents/toolkeep.plist', 'rb')); \
        print(job['ProgramArguments'][-1], job['KeepAlive'], job['EnvironmentVariables']['MY_KEY'])";
    let read = std::process::Command::new("python3").args(["-c", code]).current_dir(&home.user).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&read.stdout).trim(), format!("run True {KEY}"));
    home.read("calls").has("launchctl bootstrap user/");
}
