//! Front matter and manifests, through the real executable.

use super::mutations;
use crate::support::Home;
use crate::support::guests::Tiny;
use crate::support::model::list;

const BATCH: usize = 300;

/// Puts each input into a skill of the owner's as its `file`. Each must be listed, or named in a warning.
fn fuzz_files(file: &str, seeds: &[&str], found: &[&str], beside: impl Fn(&Home, &str)) {
    let inputs: Vec<String> =
        found.iter().map(|input| input.to_string()).chain(mutations(seeds, BATCH as u64)).collect();
    let mut accepted = 0;
    for batch in inputs.chunks(BATCH) {
        let home = Home::new();
        let before = list(&home.run("skill list --json").json()).len();
        for (index, input) in batch.iter().enumerate() {
            home.write(format!(".toolkeep/skills/s{index}/{file}"), input);
            beside(&home, &format!(".toolkeep/skills/s{index}"));
        }
        let run = home.run("skill list --json");
        let listed = list(&run.json()).len() - before;
        assert_eq!(listed + run.stderr.matches(" is skipped: ").count(), batch.len(), "{}", run.stderr);
        accepted += listed + run.stderr.matches("already has a tool").count();
    }
    println!("{file}: {} rounds, {accepted} accepted", inputs.len());
    assert!(accepted * 50 > inputs.len(), "only {accepted} were accepted");
}

#[test]
fn front_matter() {
    let seeds = [
        "---\nname: one\ndescription: Use when: deploying\ntriggers: a, b c\nversion: 1.2\n---\nbody\n",
        "---\ndescription: >-\n  folded\n  text\ntriggers:\n  - &a x\n  - *a\ndisable-model-invocation: true\n...\nbody",
        "---\ndescription: 'it''s'\nmetadata: {\"openclaw\": {\"os\": [\"linux\"], \"requires\": {\"bins\": [\"sh\"]}}}\n---\n# Title",
    ];
    let deep = |levels: String| format!("---\ndescription: d\nmetadata:\n  {levels}\n---\nbody");
    let aliased = (0..9).map(|n| format!("- &a{} {}*a{n}\n  ", n + 1, "\n    ".to_owned() + &"- ".repeat(12)));
    let found =
        ["- ".repeat(400), "[".repeat(60) + &"]".repeat(60), format!("- &a0 x\n  {}", String::from_iter(aliased))];
    fuzz_files("SKILL.md", &seeds, &found.map(deep).each_ref().map(String::as_str), |_, _| ());
}

#[test]
fn manifests() {
    let seeds = [
        "manifest_version = 1\nversion = \"1.0.0\"\ndescription = \"d\"\n[limits]\nmemory_mb = 64\ntimeout_secs = 5\n",
        "[permissions]\nnet = [\"*.example.com\", \"http://[::1]:8080\", \"{settings.url}\"]\nstore = true\n\
         [settings]\nurl = \"https://example.org/a\"\n",
        "[permissions]\nread = [\"~/notes\", \"$INBOX\"]\nwrite = [\"$WORKSPACE/out\"]\nenv = [\"LANG\"]\ntools = [\"system_info\"]\n",
        "[permissions]\nnet = \"api.example.com\"\n[[permissions.secrets]]\nname = \"key\"\nhost = \"api.example.com\"\n\
         header = \"Authorization\"\nformat = \"Bearer {}\"\n",
    ];
    let bundled = [
        include_str!("../../plugins/calendar/skill.toml"),
        include_str!("../../plugins/discord/skill.toml"),
        include_str!("../../plugins/mail/skill.toml"),
    ];
    // Their first lines name them, and the name must be that of the folder.
    let seeds: Vec<&str> = seeds.into_iter().chain(bundled.map(|text| text.split_once('\n').unwrap().1)).collect();
    let plugin = Tiny::named("tiny").build();
    let beside = |home: &Home, folder: &str| {
        // One compiled plugin serves them all, once it is in the cache.
        home.write(format!("{folder}/plugin.wasm"), &plugin);
    };
    fuzz_files("skill.toml", &seeds, &[], beside);
}

#[test]
fn requirements() {
    let seeds = [
        "# A comment\nopenpyxl>=3.1,<4  # why\npandas[excel, plot] (==2.*)\n-r requirements.txt\n",
        "six==1.16.0 \\\n  --hash=sha256:00\npypdf; python_version >= '3.9' and (os_name != \"nt\")\n-r ../a/./b.txt\n",
    ];
    let beside =
        |home: &Home, folder: &str| drop(home.write(format!("{folder}/SKILL.md"), "---\ndescription: d\n---\n"));
    fuzz_files("requirements.txt", &seeds, &[], beside);
}
