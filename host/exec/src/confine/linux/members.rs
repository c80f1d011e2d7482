//! The processes of a confined program, as its warden sees them.

use std::fs;
use std::path::Path;

use rustix::process::{Pid, Signal, getpid, getsid, kill_process};

/// One living process.
pub(super) struct Member {
    pub(super) pid: Pid,
    status: String,
}

/// Every process of the program. In namespaces that is all but the warden, and otherwise all in the warden's session.
pub(super) fn members() -> Vec<Member> {
    member_ids().filter_map(Member::of).filter(|member| !member.has_ended()).collect()
}

fn member_ids() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)).filter(|pid| is_member(*pid))
}

/// Whether the process or thread `pid` is the program's. The warden's own two processes are not.
pub(super) fn is_member(pid: Pid) -> bool {
    if getpid().is_init() {
        return !pid.is_init();
    }
    let Ok(session) = getsid(None) else { return false };
    pid != session && session_of(pid) == session.as_raw_pid() && !Path::new(&format!("/proc/self/task/{pid}")).exists()
}

/// The kernel's own threads are in session 0, which the safe wrapper cannot return.
#[expect(unsafe_code)]
fn session_of(pid: Pid) -> libc::pid_t {
    // SAFETY: this takes a number only.
    unsafe { libc::getsid(pid.as_raw_pid()) }
}

pub(super) fn kill_members() {
    for pid in member_ids() {
        let _ = kill_process(pid, Signal::KILL);
    }
}

/// The processor time of one process, in ticks of the clock.
#[derive(Default)]
pub(super) struct Ticks {
    own: u64,
    /// The time of the children that have ended, and that it has collected.
    pub(super) children: u64,
}

pub(super) fn processor_ticks(pid: Pid) -> Ticks {
    let stat = fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    let stat = String::from_utf8_lossy(&stat);
    // The process chooses its name, which ends at the last bracket. The four times are the 12th to 15th fields after it.
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    let times: Vec<u64> = fields.skip(11).take(4).flat_map(str::parse).collect();
    let [user, system, childrens_user, childrens_system] = times[..] else { return Ticks::default() };
    Ticks { own: user + system, children: childrens_user + childrens_system }
}

impl Ticks {
    pub(super) fn with_children(&self) -> u64 {
        self.own + self.children
    }
}

impl Member {
    pub(super) fn of(pid: Pid) -> Option<Self> {
        // A process chooses its own name, which need not be UTF-8.
        let status = fs::read(format!("/proc/{pid}/status")).ok()?;
        Some(Self { pid, status: String::from_utf8_lossy(&status).into_owned() })
    }

    /// Its process group, which is 0 if that began outside the namespaces.
    pub(super) fn group(&self) -> u64 {
        self.number("NSpgid")
    }

    /// The memory that it holds, without the files that it maps.
    pub(super) fn memory_bytes(&self) -> u64 {
        if self.field("RssAnon").is_some() {
            return self.own_memory_bytes();
        }
        // Once its first thread has ended, only the others tell.
        let threads = fs::read_dir(format!("/proc/{}/task", self.pid)).into_iter().flatten().flatten();
        let threads = threads.filter_map(|entry| Self::of(Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?));
        threads.map(|thread| thread.own_memory_bytes()).max().unwrap_or_default()
    }

    fn own_memory_bytes(&self) -> u64 {
        1024 * (self.number("RssAnon") + self.number("RssShmem") + self.number("VmSwap"))
    }

    fn has_ended(&self) -> bool {
        self.field("State") == Some("Z") && self.number("Threads") <= 1
    }

    fn number(&self, name: &str) -> u64 {
        self.field(name).and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    fn field(&self, name: &str) -> Option<&str> {
        self.status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')?.split_whitespace().next())
    }
}
