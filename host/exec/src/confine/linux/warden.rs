//! The process that stands between toolkeep and a confined program.
//!
//! It forks once. The parent is what toolkeep waits for, and ends as the program does. The child restricts and starts the
//! program, and stays for as long as anything of that runs. In namespaces it is their first process. So if the parent has
//! exited and its process group is empty, nothing of the program is left.

use std::fs::File;
use std::io::{self, IoSlice, PipeReader, PipeWriter, Read, Write};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, exit};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use rustix::io::Errno;
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{DumpableBehavior, Pid, WaitOptions, getpid, set_child_subreaper, set_dumpable_behavior, wait};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities, set_no_new_privs};

use super::layout::Access;
use super::limits::{Watchdog, lower_priority, set_kernel_limits};
use super::mediator::Mediator;
use super::members::{Member, kill_members, members};
use super::plan::{Method, Plan};
use super::syscall::checked;
use super::{landlock, mounts, namespaces, seccomp};

const NOT_CONFINED: &str = "it cannot be confined, so it was not run";
const PROXY_VARIABLES: [&str; 6] = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy"];
const KILL_POLL: Duration = Duration::from_millis(1);
const LINGER_POLL: Duration = Duration::from_millis(100);

/// A program that has been started.
struct Started {
    pid: Pid,
    /// Where its mediated calls arrive, if it has any.
    calls: Option<OwnedFd>,
}

/// Runs the plan whose descriptor the second argument names. It returns only with an error.
#[expect(unsafe_code)]
pub fn run_warden() -> Result<()> {
    let descriptor: RawFd = std::env::args().nth(2).context("no plan is named")?.parse()?;
    // SAFETY: toolkeep has passed this descriptor on for this use alone.
    let plan: Plan = serde_json::from_str(&io::read_to_string(unsafe { File::from_raw_fd(descriptor) })?)?;
    // SAFETY: this takes numbers only, and closes nothing until the program is started.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })?;

    if plan.method == Method::Namespaces {
        namespaces::enter().context(NOT_CONFINED)?;
    }
    set_kernel_limits(&plan.limits).context(NOT_CONFINED)?;
    // This keeps the program from reading or changing the warden's memory.
    set_dumpable_behavior(DumpableBehavior::NotDumpable)?;

    let (status_reader, status_writer) = io::pipe()?;
    set_child_subreaper(Some(getpid()))?;
    // SAFETY: the process has one thread, so its child may do anything.
    if checked(unsafe { libc::fork() })? > 0 {
        drop(status_writer);
        end_as_the_program(status_reader);
    }
    run_program(&plan, status_writer)
}

#[expect(unsafe_code)]
fn end_as_the_program(mut pipe: PipeReader) -> ! {
    let mut report = [0; 5];
    if pipe.read_exact(&mut report).is_err() {
        // The child says why it could not start the program, and must finish that first. Or else it was killed.
        let ended = wait(WaitOptions::empty()).ok().flatten();
        end_the_rest();
        exit(ended.and_then(|(_, status)| status.exit_status()).unwrap_or(1));
    }
    let [raw @ .., has_left_any] = report;
    if has_left_any == 0 {
        let _ = wait(WaitOptions::empty());
    }
    let status = ExitStatus::from_raw(i32::from_ne_bytes(raw));
    if let Some(signal) = status.signal() {
        // SAFETY: both calls take numbers only.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
    }
    exit(status.code().unwrap_or(1))
}

#[expect(unsafe_code)]
fn run_program(plan: &Plan, status_pipe: PipeWriter) -> Result<()> {
    match plan.method {
        Method::Namespaces => mounts::switch_root(plan).context(NOT_CONFINED)?,
        Method::Landlock => set_child_subreaper(Some(getpid()))?,
    }
    // SAFETY: toolkeep has passed this descriptor on for this use alone.
    let proxy_socket = plan.proxy_socket.map(|descriptor| unsafe { OwnedFd::from_raw_fd(descriptor) });
    let proxy_port = proxy_socket.as_ref().map(hand_over_listener).transpose().context("cannot start its proxy")?;
    let watchdog = Watchdog::new(plan.limits.clone(), plan.layout.paths_with(Access::Write).map(Into::into).collect());

    outlast_signals();

    thread::scope(|scope| {
        // Restrictions hold for a thread and what it starts, so the warden's other threads stay free to do their work.
        let started = scope.spawn(|| restrict_and_start(plan, proxy_port)).join();
        let Started { pid, calls } = started.map_err(|_| anyhow!(NOT_CONFINED))??;

        if let Some(listener) = calls {
            scope.spawn(move || Mediator { listener, layout: &plan.layout, proxy_port }.run());
        }
        scope.spawn(|| {
            let excess = watchdog.wait_for_excess();
            let _ = writeln!(io::stderr(), "\ntoolkeep stopped the program, since {excess}");
            loop {
                kill_members();
                thread::sleep(KILL_POLL);
            }
        });
        report_status(pid, status_pipe);
        if has_children() {
            wait_for_background();
            end_the_rest();
        }
        exit(0)
    })
}

/// The warden stays until the program has ended, also when the job is asked to end. The program can have the kernel hang
/// up on the group that both are in. Unlike an ignored signal, a handler is not inherited.
#[expect(unsafe_code)]
fn outlast_signals() {
    extern "C" fn do_nothing(_: libc::c_int) {}
    for signal in [libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(signal, do_nothing as *const () as libc::sighandler_t) };
    }
}

/// Opens the proxy's port where the program can reach it, and sends the listener to toolkeep.
fn hand_over_listener(socket: &OwnedFd) -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let descriptors = [listener.as_fd()];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(socket, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
    Ok(listener.local_addr()?.port())
}

fn restrict_and_start(plan: &Plan, proxy_port: Option<u16>) -> Result<Started> {
    lower_priority().context(NOT_CONFINED)?;
    let calls = restrict(plan).context(NOT_CONFINED)?;
    let Some((program, arguments)) = plan.words.split_first() else { exit(0) };
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&plan.dir).env_clear().envs(plan.variables.iter().cloned());
    if let Some(port) = proxy_port {
        command.envs(PROXY_VARIABLES.map(|name| (name, format!("http://127.0.0.1:{port}"))));
        command.env("NODE_USE_ENV_PROXY", "1").env_remove("NO_PROXY").env_remove("no_proxy");
    }
    let child = command.spawn().with_context(|| format!("cannot start {program} confined"))?;
    Ok(Started { pid: Pid::from_child(&child), calls })
}

fn restrict(plan: &Plan) -> Result<Option<OwnedFd>> {
    set_no_new_privs(true)?;
    let calls = match plan.method {
        Method::Namespaces => seccomp::restrict_in_namespaces().map(|()| None)?,
        Method::Landlock => {
            landlock::restrict(&plan.layout)?;
            seccomp::restrict_with_landlock(plan.only_reads)?
        }
    };
    // A command that root runs, and that can write nothing, still reads the files that it names whoever owns them.
    let may_read_any = plan.only_reads && plan.method == Method::Landlock;
    let kept =
        if may_read_any { capabilities(None)?.permitted & CapabilitySet::DAC_OVERRIDE } else { CapabilitySet::empty() };
    set_capabilities(None, CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() })?;
    Ok(calls)
}

/// Collects the processes that end, until `program` has, and tells the parent how that ended and whether it left any.
fn report_status(program: Pid, mut pipe: PipeWriter) {
    while let Ok(Some((pid, status))) = wait(WaitOptions::empty()) {
        if pid == program {
            let report = [&status.as_raw().to_ne_bytes()[..], &[has_children().into()]].concat();
            let _ = pipe.write_all(&report);
            return;
        }
    }
}

/// Whether any process of the program is alive. Each one descends from a child, since the warden inherits the orphans.
fn has_children() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(error) => return error != Errno::CHILD,
        }
    }
}

/// Waits for what the program left in the background. A process that has left its group is hiding, and is not waited for.
fn wait_for_background() {
    let Some(warden) = Member::of(getpid()) else { return };
    while members().iter().any(|member| member.group() == warden.group()) {
        thread::sleep(LINGER_POLL);
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    }
}

/// A process that keeps forking can slip through any list, so this goes on until the kernel says that no child is left.
fn end_the_rest() {
    while has_children() {
        kill_members();
    }
}
