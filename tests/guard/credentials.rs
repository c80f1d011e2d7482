//! Secrets that toolkeep does not hold, and that a safe command could show.

use serde_json::json;

use crate::support::{Home, Text};

#[test]
fn safe_git_shows_no_tracked_secret_and_no_password_of_a_remote() {
    let home = Home::new();
    home.write("project/app/.ENV", "colour=teal\n");
    home.write("project/.aws/config", "colour=teal\n");
    home.write("project/.env.example", "colour=grey\n");
    home.shell(
        "cd project && git init -q && git add . && git -c user.name=a -c user.email=a@example.com commit -qm one
         git remote add origin https://ann:teal@example.com/a.git",
    );
    let run = |command: &str| home.call("terminal", json!({"command": command, "working_dir": "~/project"}));
    for command in ["git log -p", "git show", "git grep colour"] {
        run(command).ok().has("app/.ENV").has("colour=grey").lacks("teal");
    }
    run("git log -p -a").fails().has("needs approval");
    run("git remote -v").ok().has("https://ann:[REDACTED]@example.com/a.git").lacks("teal");

    let approved = json!({"command": "git config remote.origin.url", "working_dir": "~/project"});
    home.feed("tool call terminal - --yes", approved.to_string()).ok().has("ann:teal@");
}

#[test]
fn a_copy_of_a_backup_is_found_however_large_its_folder() {
    let home = Home::new();
    home.run("backup made.tar.gz").ok();
    home.shell("mkdir -p many/deep; cp made.tar.gz many/deep/copy.tgz; cd many; touch $(seq 600)");
    home.call("command_risk", json!({"command": "grep -r x ~/many"})).ok().has("is a backup of toolkeep");
}
