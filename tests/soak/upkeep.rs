//! The commands that rewrite a home are killed: a backup, a restore, forgetting and undo.

use std::collections::HashMap;
use std::thread::sleep;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use super::{check_database, query};
use crate::chat::echo;
use crate::support::{Home, Text, number_from};

const BACKUP: &str = "backup synced/home.tgz";
const RESTORE: &str = "restore synced/home.tgz --yes";
const FORGET: &str = "memory forget locker --yes";
const NOTES: usize = 10;

struct Upkeep {
    home: Home,
    random: Rng,
    /// How long each command takes when it is left to end.
    durations: HashMap<&'static str, Duration>,
    cut_off: u64,
}

#[test]
fn kills_leave_no_half_of_a_backup_a_restore_an_erasure_or_an_undo() {
    let kills = number_from("SOAK_KILLS", 4);
    let model = echo();
    let home = model.home("");
    std::fs::create_dir(home.user.join("synced")).unwrap();
    for number in 0..NOTES {
        home.write(format!(".toolkeep/workspace/notes/{number}"), number.to_string());
    }
    let random = Rng::with_seed(number_from("SOAK_SEED", 1));
    let mut upkeep = Upkeep { home, random, durations: HashMap::new(), cut_off: 0 };

    // The first round measures the four commands, and each later one kills them all.
    for round in 0..=kills.div_ceil(4) {
        upkeep.forget(&format!("amber{round:04}x"));
        upkeep.undo();
        upkeep.back_up();
        upkeep.restore();
    }
    upkeep.home.run(BACKUP).ok();
    assert_eq!(upkeep.home.shell("ls -A synced"), "home.tgz");
    println!("{kills} kills of backups, restores, erasures and undos, {} before the command's end", upkeep.cut_off);
}

impl Upkeep {
    fn kill_during(&mut self, line: &'static str) {
        let Some(duration) = self.durations.get(line) else {
            let started = Instant::now();
            self.home.run(line).ok();
            self.durations.insert(line, started.elapsed());
            return;
        };
        let mut command = self.home.background(line);
        sleep(duration.mul_f64(self.random.f64()));
        self.cut_off += u64::from(command.child.try_wait().unwrap().is_none());
    }

    /// Either the fact is still there to be forgotten, or the next start leaves no copy of it.
    fn forget(&mut self, code: &str) {
        self.home.call("remember_fact", json!({"key": "locker", "value": code})).ok();
        self.home.run(&format!("ask 'My locker is {code}'")).ok();
        self.kill_during(FORGET);

        self.home.run("ask hello").ok();
        if query(&self.home, "SELECT EXISTS (SELECT 1 FROM facts)") {
            self.home.run(FORGET).ok();
        }
        assert_eq!(self.home.shell(&format!("grep -rl {code} .toolkeep || true")), "");
        check_database(&self.home);
    }

    fn undo(&mut self) {
        self.home
            .feed("tool call terminal - --yes", json!({"command": "rm -r notes", "confined": true}).to_string())
            .ok();
        self.kill_during("undo");
        // This finds nothing to do if the kill came too late.
        self.home.run("undo");
        assert_eq!(self.home.files("workspace").len(), NOTES);
        for number in 0..NOTES {
            assert_eq!(self.home.read(format!(".toolkeep/workspace/notes/{number}")), number.to_string());
        }
    }

    /// The restore that follows shows that the file is still a whole backup.
    fn back_up(&mut self) {
        self.kill_during(BACKUP);
        self.home.shell("find synced -name '*.db*'").lacks("db");
    }

    fn restore(&mut self) {
        self.home.write(".toolkeep/workspace/later", "not in the backup");
        self.kill_during(RESTORE);
        self.home.run(RESTORE).ok();
        check_database(&self.home);
        assert_eq!(self.home.files("workspace").len(), NOTES);
        self.home.shell("rm -r .toolkeep/before-restore");
    }
}
