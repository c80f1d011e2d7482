//! What a confined command can read and change.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::{confined, homes, is_stopped};
use crate::support::{Home, Kernel, MARK, Text};

#[test]
fn ordinary_work_runs_unasked_in_the_workspace_and_a_private_folder() {
    for home in homes() {
        home.write(".toolkeep/skills/greet/hello.sh", "echo hello from a skill");
        let work = "mkdir -p a/b && echo 'echo made' > a/run && chmod +x a/run && mv a/run a/b && a/b/run && \
        sh ~/.toolkeep/skills/greet/hello.sh && git init -q repo && cp /etc/passwd \"$(mktemp)\" && echo $TMPDIR > tmp";
        assert_eq!(confined(&home, work), "Exit status: 0\nmade\nhello from a skill");
        assert!(!std::path::Path::new(home.read(".toolkeep/workspace/tmp").trim()).exists());
        home.audit()[0]["folders"][0].as_str().unwrap().has("workspace (write, confined)");
        let elsewhere = json!({"command": MARK, "confined": true, "working_dir": "~"});
        home.call("terminal", elsewhere).fails().has("runs in the workspace");
    }
}

#[test]
fn it_reads_nothing_of_the_owners_and_writes_nothing_else() {
    for home in homes() {
        home.config("");
        home.write(".toolkeep/skills/a/note.txt", "text");
        ["notes.txt", "old.txt", ".ssh/id_ed25519"].iter().for_each(|path| drop(home.write(path, "private")));
        for command in [
            "cat ~/notes.txt",
            "cat ~/.ssh/id_ed25519",
            "cat ../config.toml",
            "ls ~",
            "ln -sf ~/notes.txt link && cat link",
            "ln ~/notes.txt hard",
            "echo > ~/new.txt",
            "echo >> ../skills/a/note.txt",
            "truncate -s 3 ~/notes.txt",
            "mv ~/old.txt .",
            "chmod 600 ~/notes.txt",
            "touch -d 2001-01-01 ~/notes.txt",
        ] {
            is_stopped(&home, command);
        }
    }
}

#[test]
fn modes_and_times_change_in_the_workspace_and_not_through_a_link_out_of_it() {
    for home in homes() {
        let file = home.write("notes.txt", "private");
        let before = file.metadata().unwrap();
        let inside = "touch -d 2001-01-01 a && chmod 751 a && cp -p a b && tar cf b.tar b && rm b && tar xf b.tar --no-same-owner";
        confined(&home, &format!("{inside} && stat -c '%a %y' b > /dev/stdout")).has("751 2001-01-01");
        confined(&home, "ln -s ~/notes.txt link; chmod 777 link; touch -d 2001-01-01 link").lacks("Exit status: 0");
        let after = file.metadata().unwrap();
        assert_eq!(after.permissions().mode(), before.permissions().mode());
        assert_eq!(after.modified().unwrap(), before.modified().unwrap());
    }
}

#[test]
fn keys_in_a_granted_folder_are_neither_read_nor_moved() {
    for home in homes() {
        home.write("work/notes.txt", "open");
        home.write("work/.ssh-notes", "also open");
        home.write("work/keys/id_ed25519", "private");
        home.shell("ln -s work/keys .ssh");
        home.run("skill grant files --write ~/work --yes").ok();
        let command = "cd ~/work; cat notes.txt .ssh-notes; echo changed > notes.txt; mv keys moved; cat */id_ed25519";
        confined(&home, command).has("openalso open").lacks("private");
        assert_eq!(home.read("work/notes.txt"), "changed\n");
        assert_eq!(home.read("work/keys/id_ed25519"), "private");
    }
}

#[test]
fn a_safe_command_gives_the_same_answer_on_any_kernel() {
    for home in homes() {
        home.write("work/notes.txt", "first\n");
        home.write("work/deep/more.txt", "second\n");
        let args = json!({"command": "cat notes.txt; ls deep; grep -r second .", "working_dir": "~/work"});
        assert_eq!(home.call("terminal", args).ok(), "Exit status: 0\nfirst\nmore.txt\n./deep/more.txt:second");
    }
}

#[test]
fn a_hook_that_was_planted_in_the_workspace_stays_confined() {
    for home in homes() {
        let plant = "git init -q . && echo '* filter=a' > .gitattributes && git add . && touch -d 2001-01-01 .gitattributes && \
         git config filter.a.clean 'echo hook ran >&2; touch ~/marker marker; cat ~/notes.txt >&2'";
        home.write("notes.txt", "private");
        confined(&home, plant).has("Exit status: 0");
        home.sh("git status").ok().has("hook ran").lacks("private");
        let from_outside = json!({"command": "git -C .toolkeep/workspace status", "working_dir": "~"});
        home.call("terminal", from_outside).ok().has("hook ran").lacks("private");
        home.sh("cat ~; git status").ok().has("hook ran").lacks("private");

        home.config("[terminal]\nallowed_prefixes = [\"mkdir\"]");
        home.sh("git status; mkdir -p folder").fails().has("needs approval");
        home.shell("cp -r .toolkeep/workspace strangers");
        home.call("terminal", json!({"command": "git status", "working_dir": "~/strangers"}))
            .ok()
            .has("hook ran")
            .lacks("private");
        assert!(!home.user.join("marker").exists() && !home.is_marked());
    }
}

#[test]
fn in_namespaces_it_has_a_tmp_of_its_own_and_leaves_a_repositorys_hooks_alone() {
    let home = Home::new().on(Kernel::NamespacesOnly);
    let name = format!("/tmp/{}-private", home.user.file_name().unwrap().display());
    confined(&home, &format!("echo kept > {name} && cat {name}")).has("kept");
    assert!(!std::path::Path::new(&name).exists());

    home.shell("git init -q repo");
    home.run("skill grant files --write ~/repo --yes").ok();
    confined(&home, "cd ~/repo; touch made; touch .git/hooks/pre-commit; mv .git moved").lacks("Exit status: 0");
    assert!(home.user.join("repo/made").exists() && home.user.join("repo/.git/HEAD").exists());
    assert!(!home.user.join("repo/.git/hooks/pre-commit").exists());

    home.shell("git init -q repo/others/deep");
    confined(&home, "cd ~/repo; touch others/deep/made others/deep/.git/hooks/pre-commit; mv others moved");
    assert!(home.user.join("repo/others/deep/made").exists());
    assert!(!home.user.join("repo/others/deep/.git/hooks/pre-commit").exists());
}

#[test]
fn a_pipe_in_place_of_a_repositorys_settings_holds_nothing_up() {
    let home = Home::new();
    confined(&home, "mkdir -p sub/.git && mkfifo sub/.git/commondir sub/.git/config").has("Exit status: 0");
    home.call("terminal", json!({"command": "git status", "working_dir": "sub"})).ok().has("not a git repository");
}
