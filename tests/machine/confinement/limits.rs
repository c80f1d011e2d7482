//! The limits on memory, processes, processor time and disk. Each command would end by itself, and uses little.

use super::{confined, homes};
use crate::support::{Home, Run, Text};

#[test]
fn a_command_past_a_limit_is_stopped_and_the_setting_is_named() {
    for home in homes() {
        home.config("[confinement]\nmemory_mb = 100\nprocesses = 10\ndisk_mb = 20");
        let hold = "perl -e '$a = q(x); $a x= 40_000_000; sleep 20' &";
        let write = "for n in $(seq 40); do head -c 10000000 /dev/zero > $TMPDIR/$n; sleep 0.2; done";
        for (command, excess) in [
            (format!("{hold} {hold} {hold} {hold} wait"), "more than 100 MB of memory (confinement.memory_mb)"),
            ("for n in $(seq 20); do sleep 20 & done; wait".into(), "more than 10 processes (confinement.processes)"),
            (write.into(), "more than 20 MB (confinement.disk_mb"),
            ("head -c 30000000 /dev/zero > $TMPDIR/one".into(), "File size limit exceeded"),
        ] {
            confined(&home, &command).has(excess).lacks("Exit status: 0");
        }

        let within =
            "head -c 10000000 /dev/zero > $TMPDIR/one; sleep 0.5 & perl -e '$a = q(x); $a x= 40_000_000; sleep 1'";
        assert_eq!(confined(&home, within), "Exit status: 0");
    }
}

#[test]
fn a_command_gives_way_to_others_and_its_processor_time_adds_up() {
    for home in homes() {
        home.config("[confinement]\ncpu_secs = 1\n[terminal]\ninitial_timeout_secs = 300");
        let in_parts = "nice; for n in $(seq 30); do perl -e '1 until (times)[0] > 0.1'; done";
        let output = confined(&home, in_parts);
        output.has("1 s of processor time (confinement.cpu_secs)").lacks("Exit status: 0");
        assert!(output.lines().nth(1).unwrap().parse::<i32>().unwrap() >= 10, "{output}");
    }
}

/// The disk is a small one in memory, which only this test's own namespace has.
#[test]
fn tools_leave_the_last_of_a_disk_alone() {
    let home = Home::new();
    home.shell("mkdir small");
    home.run("skill grant files --write ~/small --yes").ok();
    let script = r#"mount -t tmpfs -o size=1m tmpfs small
        write() {
            "$0" tool call write_file '{"path": "~/small/'$1'", "content": "x"}'
            "$0" tool call terminal '{"command": "touch ~/small/'$1-too'", "confined": true}'
        }
        write early; head -c 1020000 /dev/zero > small/large; write late; ls small"#;
    let mut command = home.program("unshare");
    let run = Run::of(command.args(["-Urm", "sh", "-c", script, env!("CARGO_BIN_EXE_toolkeep")]).spawn().unwrap());
    run.ok().has("early\nearly-too\nlarge").lacks("late");
    assert!(run.stderr.matches("small is nearly full").count() >= 2, "{run:?}");
}
