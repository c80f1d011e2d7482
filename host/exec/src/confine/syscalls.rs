//! The seccomp filters, for what Landlock does not cover.

use std::io;

use anyhow::{Context, Result};
use libc::*;
use seccompiler::SeccompCmpOp::{self, MaskedEq, Ne};
use seccompiler::{BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule};

/// Each of these reaches the network, another process, the user's keyrings or deep into the kernel.
const DENIED: &[c_long] = &[
    SYS_socket,
    SYS_connect,
    SYS_bind,
    SYS_io_uring_setup,
    SYS_keyctl,
    SYS_add_key,
    SYS_request_key,
    SYS_shmget,
    SYS_shmat,
    SYS_shmctl,
    SYS_msgget,
    SYS_msgsnd,
    SYS_msgrcv,
    SYS_msgctl,
    SYS_semget,
    SYS_semop,
    SYS_semtimedop,
    SYS_semctl,
    SYS_mq_open,
    SYS_mq_unlink,
    SYS_bpf,
    SYS_perf_event_open,
    SYS_userfaultfd,
    SYS_syslog,
    SYS_unshare,
    SYS_setns,
    SYS_mount_setattr,
    SYS_ioprio_set,
    // The supervisor finds a job's processes by their session, so none may leave it.
    SYS_setsid,
];
/// Allowed only where the first argument is 0, which means the caller itself.
const ONLY_ON_SELF: &[c_long] =
    &[SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr];
/// These change a file's mode, owner or attributes, which Landlock does not restrict.
const METADATA: &[c_long] = &[
    SYS_fchmod,
    SYS_fchmodat,
    SYS_fchown,
    SYS_fchownat,
    SYS_setxattr,
    SYS_lsetxattr,
    SYS_fsetxattr,
    SYS_removexattr,
    SYS_lremovexattr,
    SYS_fremovexattr,
];
#[cfg(target_arch = "x86_64")]
const OLD_METADATA: &[c_long] = &[SYS_chmod, SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat];
#[cfg(not(target_arch = "x86_64"))]
const OLD_METADATA: &[c_long] = &[];
/// Calls from `fchmodat2` on, and with them all of the x32 interface, answer as on an older kernel.
const FIRST_UNKNOWN: u32 = 452;

pub(super) struct Filters {
    unknown: BpfProgram,
    denied: BpfProgram,
    metadata: BpfProgram,
}

impl Filters {
    pub(super) fn new() -> Result<Self> {
        let always = |calls: &'static [c_long]| calls.iter().map(|&call| (call, Vec::new()));
        let mut denied: Vec<_> = always(DENIED).collect();
        for &call in ONLY_ON_SELF {
            denied.push((call, vec![when(0, Ne, 0)?]));
        }
        denied.push((SYS_setpriority, vec![when(0, Ne, 0)?, when(1, Ne, 0)?]));
        // A pair of datagram sockets can still send to any address.
        let is_kind = |kind: c_int| when(1, MaskedEq(0xf), kind as u64);
        denied.push((SYS_socketpair, vec![when(0, Ne, AF_UNIX as u64)?, is_kind(SOCK_DGRAM)?, is_kind(SOCK_RAW)?]));
        // With no path, `utimensat` is for a file that is open already, as in `touch`.
        let by_path = SeccompRule::new(vec![SeccompCondition::new(1, SeccompCmpArgLen::Qword, Ne, 0)?])?;
        let metadata = always(METADATA).chain(always(OLD_METADATA)).chain([(SYS_utimensat, vec![by_path])]);

        let step = |code: u32, jf, k| seccompiler::sock_filter { code: code as u16, jt: 0, jf, k };
        let unknown = vec![
            step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
            step(BPF_JMP | BPF_JGE | BPF_K, 1, FIRST_UNKNOWN),
            step(BPF_RET, 0, SECCOMP_RET_ERRNO | ENOSYS as u32),
            step(BPF_RET, 0, SECCOMP_RET_ALLOW),
        ];
        Ok(Self { unknown, denied: refusing(denied)?, metadata: refusing(metadata)? })
    }

    pub(super) fn install(&self) -> io::Result<()> {
        install(&self.unknown)?;
        install(&self.denied)
    }

    pub(super) fn forbid_metadata_changes(&self) -> io::Result<()> {
        install(&self.metadata)
    }
}

/// Turns the result of a raw system call into an error if it failed.
pub(super) fn syscall_result(result: c_long) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn install(filter: &BpfProgram) -> io::Result<()> {
    seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())
}

fn when(argument: u8, is: SeccompCmpOp, value: u64) -> Result<SeccompRule> {
    Ok(SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, is, value)?])?)
}

fn refusing(calls: impl IntoIterator<Item = (c_long, Vec<SeccompRule>)>) -> Result<BpfProgram> {
    let architecture = std::env::consts::ARCH.try_into().ok().context("confinement does not know this processor")?;
    let allow = SeccompAction::Allow;
    let refuse = SeccompAction::Errno(EPERM as u32);
    Ok(SeccompFilter::new(calls.into_iter().collect(), allow, refuse, architecture)?.try_into()?)
}
