//! Measures the headline figures for toolkeep and, in turns with it, for the ZeroClaw that `PEER` names.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::figures::{median, millis, report};
use crate::subject::{ANSWER, MOST_CALLS, Script, Subject};
use crate::support::server::Request;
use crate::support::telegram::OWNER;
use crate::support::{Daemon, Run, Server, awaited, memory};

const ONE_SHOTS: usize = 51;
const DAEMONS: usize = 15;
/// The pause keeps the work that follows an answer out of the next figure.
const PAUSE: Duration = Duration::from_secs(1);

pub fn headline() {
    let mut subjects = vec![Subject::toolkeep()];
    if let Ok(path) = std::env::var("PEER") {
        subjects.push(Subject::zeroclaw(path));
    }
    for subject in &subjects {
        // A file that was just written is cached in larger pieces, which count as its memory, so the cache is dropped.
        let drop_cache = ["-ec", r#"sync; dd if="$0" iflag=nocache count=0 status=none"#, subject.program()];
        Run::of(subject.home.program("sh").args(drop_cache).spawn().unwrap()).ok();
        // A first run creates the databases, so that no measured run pays for that.
        let daemon = Daemon::of(subject.daemon());
        sleep(3 * PAUSE);
        daemon.stop();
        ask(subject, "hi", 0);
        subject.keep();
    }
    let one_shots = [
        ("One-shot turn with one tool call, ms", Some(0.2)),
        ("  its peak memory, MiB", Some(0.5)),
        ("From a model's answer to the next request, ms", Some(0.2)),
    ];
    compare(&subjects, ONE_SHOTS, one_shots, one_shot);
    let daemons = [
        ("Daemon ready, ms", Some(1.0 / 3.0)),
        ("  its idle memory, MiB", Some(0.5)),
        ("Telegram turn with one tool call, ms", Some(0.2)),
        ("  the first of a daemon, with no call, ms", None),
        ("  idle memory after those turns, MiB", None),
    ];
    compare(&subjects, DAEMONS, daemons, daemon);
    let sizes = |subject: &Subject| {
        let started = ask(subject, "hi", 0);
        let binary = std::fs::metadata(subject.program()).unwrap().len();
        [turn_requests(&subject.model, started)[0].body.len() as f64, binary as f64 / f64::from(1 << 20)]
    };
    compare(&subjects, 1, [("Request for \"hi\", bytes", None), ("Binary, MiB", Some(1.0))], sizes);
    if let Some(peer) = subjects.get(1) {
        peer.defer_tools();
        report("The peer's request when it holds most tools back, bytes", sizes(peer)[0], None);
    }
}

/// Reports the median of each figure. A row's number is the most that it should be, as a share of the peer's.
fn compare<const N: usize>(
    subjects: &[Subject],
    runs: usize,
    rows: [(&str, Option<f64>); N],
    measure: impl Fn(&Subject) -> [f64; N],
) {
    let run = |subject: &Subject| {
        subject.reset();
        measure(subject)
    };
    let runs: Vec<Vec<[f64; N]>> = (0..runs).map(|_| subjects.iter().map(run).collect()).collect();
    for (row, (what, most)) in rows.into_iter().enumerate() {
        let of = |subject: usize| median(runs.iter().map(|run| run[subject][row]).collect());
        report(what, of(0), None);
        if subjects.len() > 1 {
            report(&format!("    as a share of the peer's {:.2}", of(1)), of(0) / of(1), most);
        }
    }
}

fn begin(subject: &Subject, calls: usize) -> Instant {
    *subject.script.lock() = Script { calls, answered: Vec::new() };
    Instant::now()
}

/// Runs a one-shot turn, and returns when it began.
fn ask(subject: &Subject, text: &'static str, calls: usize) -> Instant {
    let mut command = subject.home.program(subject.program());
    let started = begin(subject, calls);
    assert!(Run::of(command.args(subject.ask(text)).spawn().unwrap()).ok().contains(ANSWER));
    started
}

fn turn_requests(model: &Server, since: Instant) -> Vec<Request> {
    model.requests_since(since).into_iter().filter(|request| request.body.contains("\"tools\"")).collect()
}

fn one_shot(subject: &Subject) -> [f64; 3] {
    let time = millis(ask(subject, "Read the first note.", 1).elapsed());

    // GNU time measures the peak, since a direct child of this process would inherit this process's peak.
    let mut timed = subject.home.program("/usr/bin/time");
    timed.args(["-f", "%M", "-o", "peak", subject.program()]).args(subject.ask("Read the first note."));
    begin(subject, 1);
    Run::of(timed.spawn().expect("this needs GNU time")).ok();
    let peak = subject.home.read("peak").trim().parse::<f64>().unwrap() / 1024.0;

    let requests = turn_requests(&subject.model, ask(subject, "Read all the notes.", MOST_CALLS));
    let answered = subject.script.lock().answered.clone();
    let gaps = requests[1..].iter().zip(answered).map(|(request, answered)| millis(request.arrived - answered));
    [time, peak, median(gaps.collect())]
}

fn daemon(subject: &Subject) -> [f64; 5] {
    let until = |started: Instant, is_wanted: &dyn Fn(&Request) -> bool| {
        sleep(PAUSE);
        let request =
            awaited("Telegram", || subject.telegram.server.requests_since(started).into_iter().find(is_wanted));
        millis(request.arrived - started)
    };
    let command = subject.daemon();
    let started = Instant::now();
    let daemon = Daemon::of(command);
    let ready = until(started, &|request| request.target.contains("getUpdates"));
    let idle = || {
        sleep(2 * PAUSE);
        memory(daemon.child.id(), "VmRSS")
    };
    let turn = |text: &str, calls: usize| {
        let started = begin(subject, calls);
        subject.telegram.say(OWNER, text);
        until(started, &|request| request.body.contains(ANSWER))
    };
    let before = idle();
    let first = turn("hi", 0);
    [ready, before, turn("Read the first note.", 1), first, idle()]
}
