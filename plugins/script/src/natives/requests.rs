//! HTTP requests that are under way together, each known by a number that the library gives it.

use std::cell::RefCell;
use std::collections::BTreeMap;

use serde_json::json;
use toolkeep_sdk::Result;
use toolkeep_sdk::http::{self, Pending};
use wasip2::clocks::monotonic_clock::subscribe_duration;
use wasip2::io::poll::poll;

use super::native::{Args, Native, Reply};

thread_local! {
    static PENDING: RefCell<BTreeMap<u32, Pending>> = RefCell::default();
    /// The body of the response that was finished last.
    static BODY: RefCell<Vec<u8>> = RefCell::default();
}

pub(super) const ALL: &[(&str, Native)] = &[
    ("start", start),
    ("wait", wait),
    ("finish", finish),
    ("body", |_| Ok(Reply::Bytes(BODY.take()))),
    ("abandon", |args| Reply::of(take(args).is_some())),
];

fn start(args: &mut Args<'_>) -> Result<Reply> {
    let headers: Vec<(String, String)> = serde_json::from_str(&args.text(3)?)?;
    let request = http::request(&args.text(1)?, &args.text(2)?).body(args.bytes(4)?);
    let pending = headers.iter().fold(request, |request, (name, value)| request.header(name, value)).start()?;
    PENDING.with_borrow_mut(|all| all.insert(args.number(0) as u32, pending));
    Reply::of(())
}

/// The number of a request that has been answered, or nothing once so many milliseconds have passed.
fn wait(args: &mut Args<'_>) -> Result<Reply> {
    PENDING.with_borrow(|all| {
        let timer = subscribe_duration((args.number(0) * 1e6).min(1e18) as u64);
        let ready: Vec<_> = all.values().map(|pending| pending.response.subscribe()).chain([timer]).collect();
        let first = poll(&ready.iter().collect::<Vec<_>>()).into_iter().min();
        Reply::of(first.and_then(|place| all.keys().nth(place as usize).copied()))
    })
}

fn take(args: &Args<'_>) -> Option<Pending> {
    PENDING.with_borrow_mut(|all| all.remove(&(args.number(0) as u32)))
}

fn finish(args: &mut Args<'_>) -> Result<Reply> {
    let response = take(args).ok_or("no such request")?.finish()?;
    BODY.set(response.body);
    Reply::of(json!({"status": response.status, "headers": response.headers}))
}
