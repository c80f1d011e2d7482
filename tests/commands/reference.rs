//! Help, completions and man pages.

use crate::support::{Home, Text};

#[test]
fn bash_completes_commands_and_flags_but_no_hidden_ones() {
    let home = Home::cold();
    home.write("completions", home.run("completions Bash").ok());
    let complete = |words: &str| {
        let call =
            "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _toolkeep toolkeep \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"";
        home.write("try", format!(". ./completions; COMP_WORDS=(toolkeep {words}); {call}; echo ${{COMPREPLY[@]}}"));
        home.shell("bash try")
    };
    assert_eq!([complete("skill ro"), complete("ask --se")], ["rollback", "--session"]);
    complete("''").has("backup").has("--home").lacks("__");
    assert!(!home.state.exists());

    ["zsh", "fish"].iter().for_each(|shell| _ = home.run(&format!("completions {shell}")).ok().has("rollback"));
    let refused = home.run("completions csh");
    assert_eq!((refused.code, refused.stderr.contains("zsh")), (Some(2), true));
}

#[test]
fn each_command_has_a_man_page() {
    let home = Home::cold();
    home.run("__man .").ok();
    home.read("toolkeep.1").has("toolkeep\\-backup(1)").lacks("__compile");
    home.read("toolkeep-skill-install.1").has("\\-\\-yes");
}

#[test]
fn with_no_command_it_prints_help_and_never_names_an_internal_one() {
    for home in [Home::cold(), Home::cold().with_env("TOOLKEEP_HOME", "elsewhere")] {
        for line in ["", "-v", "--home other"] {
            home.run(line).stderr.has("Talk in the terminal").lacks("__");
        }
        home.run("compile").stderr.has("unrecognized").lacks("__");
    }
}
