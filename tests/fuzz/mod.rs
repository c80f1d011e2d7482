//! Seeded mutations of good input, through each parser that is our own. `make fuzz` runs more rounds, from a new seed.

mod calendars;
mod chats;
mod documents;
mod files;
mod guest;
mod listeners;
mod mail;
mod sign_in;
mod skills;
mod streams;
mod texts;

use std::fmt::Debug;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use fastrand::Rng;
use tokio::runtime::Runtime;
use toolkeep_config::Loaded;
use toolkeep_secrets::Secrets;
use toolkeep_setup::Setup;
use toolkeep_store::Store;

use crate::support::{Home, number_from};

/// A round that takes this long counts as one that never ends.
const PATIENCE: Duration = Duration::from_secs(180);
const MAX_FAULTS: usize = 5;
/// Stands between the parts of a seed that holds several files or answers.
const BREAK: char = '\u{1e}';

/// What a count or a size tends to overflow at.
const NUMBERS: [&str; 10] = [
    "0",
    "-1",
    "60",
    "9999",
    "65536",
    "2147483648",
    "4294967295",
    "9223372036854775807",
    "18446744073709551615",
    "1e999",
];

/// What else parsers tend to trip over.
const ODD: [&str; 27] = [
    "null", "[]", "{}", "\"\"", "\"", "'", "\\", "\n", "\r", "\t", " ", "\0", "é", "ß", "İ", "日本", "😀", "\u{feff}",
    "\u{a0}", "\u{2028}", "\u{301}", "..", "*", "#", ":", "-", "%",
];

/// `rounds` inputs, or `FUZZ_TIMES` times as many, each a few changes away from one of `seeds`.
fn mutations(seeds: &[impl AsRef<str>], rounds: u64) -> impl Iterator<Item = String> {
    let mut random = Rng::with_seed(number_from("FUZZ_SEED", 1));
    let seeds: Vec<Vec<&str>> = seeds.iter().map(|seed| tokens(seed.as_ref())).collect();
    (0..rounds * number_from("FUZZ_TIMES", 1)).map(move |_| {
        let mut input = random.choice(&seeds).unwrap().clone();
        for _ in 0..[1, 1, 2, 3, 8][random.usize(..5)] {
            let numbers: Vec<usize> = (0..input.len()).filter(|at| input[*at].parse::<u64>().is_ok()).collect();
            if let Some(at) = random.choice(numbers).filter(|_| random.u8(..4) == 0) {
                input[at] = random.choice(NUMBERS).unwrap();
                continue;
            }
            let (other, start) = (random.choice(&seeds).unwrap(), random.usize(..=input.len()));
            let (from, end) = (random.usize(..other.len()), input.len().min(start + random.usize(..3)));
            let new = match random.u8(..20) {
                0..2 => vec![random.choice(NUMBERS).unwrap()],
                2..7 => vec![random.choice(ODD).unwrap()],
                7..12 => vec![other[from]],
                12..16 => other[from..other.len().min(from + random.usize(..20))].to_vec(),
                16 => input[start..end].repeat(random.usize(..400)),
                _ => Vec::new(),
            };
            input.splice(start..end, new);
        }
        input.concat()
    })
}

/// As [`mutations`], for formats in which bytes keep their places. Half of the changes fall into the first header.
fn byte_mutations(seed: &[u8], rounds: u64) -> impl Iterator<Item = Vec<u8>> {
    let mut random = Rng::with_seed(number_from("FUZZ_SEED", 1));
    (0..rounds * number_from("FUZZ_TIMES", 1)).map(move |_| {
        let mut input = seed.to_vec();
        for _ in 0..[1, 1, 2, 3, 8][random.usize(..5)] {
            let reach = if random.bool() { seed.len().min(128) } else { seed.len() };
            let start = random.usize(..reach);
            let end = seed.len().min(start + [1, 1, 2, 4][random.usize(..4)]);
            let byte = [0, 1, 0x7f, 0x80, 0xff, random.u8(..)][random.usize(..6)];
            input[start..end].fill(byte);
        }
        if random.u8(..10) == 0 {
            input.truncate(random.usize(..seed.len()));
        }
        input
    })
}

/// Words, and each other character by itself.
fn tokens(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let ends = text.char_indices().zip(text.chars().skip(1)).filter(|((_, a), b)| !(is_word(*a) && is_word(*b)));
    let ends = ends.map(|((at, c), _)| at + c.len_utf8()).chain([text.len()]);
    ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end])).collect()
}

/// Runs `check` on what was `found` before, and on mutations of `seeds`.
fn fuzz(name: &str, seeds: &[impl AsRef<str>], found: &[&str], rounds: u64, check: impl Fn(&str) -> bool) {
    run(name, found.iter().map(|input| input.to_string()).chain(mutations(seeds, rounds)), |input| check(input));
}

/// Runs `check` on each of `inputs`. It panics at a fault, and says whether the input was accepted, as some must be.
fn run<T: Clone + Debug + Send>(name: &str, inputs: impl Iterator<Item = T>, check: impl Fn(&T) -> bool) {
    let began = Instant::now();
    let mut rounds = 0;
    let mut accepted = 0;
    let mut faults = Vec::new();
    std::thread::scope(|scope| {
        let (tell, told) = channel();
        scope.spawn(move || watch(name, &told));
        for input in inputs {
            tell.send(input.clone()).unwrap();
            rounds += 1;
            match catch_unwind(AssertUnwindSafe(|| check(&input))) {
                Ok(is_accepted) => accepted += u64::from(is_accepted),
                Err(_) => faults.push(format!("{name}: the input was {input:?}")),
            }
            if faults.len() == MAX_FAULTS {
                break;
            }
        }
    });
    println!("{name}: {rounds} rounds, {accepted} accepted, in {:.1?}", began.elapsed());
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(accepted * 50 > rounds, "{name}: only {accepted} inputs got past the first refusal");
}

/// Ends the process if a round hangs, since nothing else can stop a thread.
fn watch<T: Debug>(name: &str, inputs: &Receiver<T>) {
    let mut latest = None;
    loop {
        match inputs.recv_timeout(PATIENCE) {
            Ok(input) => latest = Some(input),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                // `eprintln!` would be captured, and lost.
                let _ = writeln!(std::io::stderr(), "{name} hangs on {latest:?}");
                std::process::exit(1);
            }
        }
    }
}

/// The parts of `input` between its [breaks](BREAK). Those that a mutation has lost are empty.
fn parts<const N: usize>(input: &str) -> [&str; N] {
    let mut parts = input.splitn(N, BREAK);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

fn runtime() -> Runtime {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap()
}

/// The state of `user`, for calling the host's crates directly.
fn setup(user: &Home) -> Setup {
    let home = toolkeep_config::Home::open(Some(&user.state)).unwrap();
    let Loaded { config, uses, .. } = Loaded::from_home(&home).unwrap();
    let store = Store::open(&config.database(&home)).unwrap();
    Setup { secrets: Arc::new(Secrets::new(&home)), config: Arc::new(config), uses: Arc::new(uses), store, home }
}
