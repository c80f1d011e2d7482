//! The seccomp filters, for what neither namespaces nor Landlock cover.

use std::collections::BTreeMap;
use std::os::fd::{FromRawFd, OwnedFd};

use anyhow::{Context, Result};
use libc::*;
use seccompiler::SeccompCmpOp::{self, Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCondition, SeccompFilter, SeccompRule, TargetArch,
};

use super::syscall::checked;

/// Each of these reaches another process, the user's keyrings or deep into the kernel.
const DENIED: &[c_long] = &[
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
];
/// Programs do without these on an older kernel. The first hides its flags from a filter, the second holds memory that
/// no process is charged for, and the third hides whom it signals.
const MISSING: &[c_long] = &[SYS_clone3, SYS_memfd_create, SYS_pidfd_send_signal];
/// Calls from `fchmodat2` on, and with them all of the x32 interface, answer as on an older kernel too.
const FIRST_UNKNOWN: u32 = 452;

/// Landlock covers none of these: the first two accept connections, the third would leave the session by which a job's
/// processes are found, and the rest change a file's owner or times.
const DENIED_WITH_LANDLOCK: &[c_long] = &[
    SYS_bind,
    SYS_listen,
    SYS_setsid,
    SYS_fchown,
    SYS_fchownat,
    #[cfg(target_arch = "x86_64")]
    SYS_chown,
    #[cfg(target_arch = "x86_64")]
    SYS_lchown,
    #[cfg(target_arch = "x86_64")]
    SYS_utime,
    #[cfg(target_arch = "x86_64")]
    SYS_utimes,
    #[cfg(target_arch = "x86_64")]
    SYS_futimesat,
];
/// Nor does it cover a file's extended attributes. Programs such as `cp -p` do without them on a disk that has none.
const UNSUPPORTED_WITH_LANDLOCK: &[c_long] =
    &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr];
/// Landlock does not cover these either, but real work needs them, so the mediator judges each.
const MEDIATED: &[c_long] = &[
    SYS_connect,
    SYS_kill,
    SYS_tkill,
    SYS_tgkill,
    SYS_rt_sigqueueinfo,
    SYS_rt_tgsigqueueinfo,
    SYS_fchmod,
    SYS_fchmodat,
    SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    SYS_chmod,
];
/// With Landlock these are allowed only where the first argument is 0, which means the caller itself.
const ONLY_ON_SELF: &[c_long] = &[SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr];
/// Each of these names a process that the kernel then signals. The `libc` crate lacks the last three.
const OWNER_COMMANDS: [(c_long, c_int); 4] =
    [(SYS_fcntl, F_SETOWN), (SYS_fcntl, 15), (SYS_ioctl, 0x8901), (SYS_ioctl, 0x8902)];
const SOCKET_KIND_MASK: u64 = 0xf;

/// System calls, each with the cases in which it matches. One with no case always does.
pub(super) type Calls = BTreeMap<c_long, Vec<SeccompRule>>;

/// Filters the calling thread, which is in namespaces, and all that it starts.
pub(super) fn restrict_in_namespaces() -> Result<()> {
    let mut denied = denied_everywhere()?;
    // Other families lead out of the program's own network. A Unix socket does so through any folder that holds one.
    let other_family = [AF_INET, AF_INET6, AF_NETLINK].map(|family| (0, Ne, family));
    denied.insert(SYS_socket, vec![when_all(&other_family)?]);
    install(denied)
}

/// Filters the calling thread, which is under Landlock, and all that it starts. For a program that does more than read,
/// it returns the descriptor on which the mediator gets its calls.
pub(super) fn restrict_with_landlock(only_reads: bool) -> Result<Option<OwnedFd>> {
    let unsupported = filter(always(UNSUPPORTED_WITH_LANDLOCK), SeccompAction::Errno(EOPNOTSUPP as u32))?;
    seccompiler::apply_filter(&unsupported)?;

    let mut denied = denied_everywhere()?;
    denied.extend(always(DENIED_WITH_LANDLOCK));
    for &call in ONLY_ON_SELF {
        denied.insert(call, vec![when(0, Ne, 0)?]);
    }
    denied.insert(SYS_setpriority, vec![when(0, Ne, 0)?, when(1, Ne, 0)?]);
    for (call, command) in OWNER_COMMANDS {
        denied.entry(call).or_default().push(when(1, Eq, command)?);
    }
    if only_reads {
        denied.extend(always(MEDIATED).into_iter().chain(always(&[SYS_socket])));
        install(denied)?;
        return Ok(None);
    }

    // Only a plain TCP socket is left, and it cannot connect by sending.
    let mut not_tcp = vec![when(0, Ne, AF_INET)?, when_all(&[(2, Ne, 0), (2, Ne, IPPROTO_TCP)])?];
    for kind in [SOCK_DGRAM, SOCK_RAW, SOCK_RDM, SOCK_SEQPACKET, SOCK_DCCP] {
        not_tcp.push(when(1, MaskedEq(SOCKET_KIND_MASK), kind)?);
    }
    denied.insert(SYS_socket, not_tcp);
    for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        denied.insert(call, vec![when(flags, MaskedEq(MSG_FASTOPEN as u64), MSG_FASTOPEN)?]);
    }
    install(denied)?;
    let listener = install_notifying(always(MEDIATED))?;

    // The newest filter wins, so a program that outlived its warden could otherwise become its own mediator.
    let wants_listener =
        when(1, MaskedEq(SECCOMP_FILTER_FLAG_NEW_LISTENER), SECCOMP_FILTER_FLAG_NEW_LISTENER as c_int)?;
    seccompiler::apply_filter(&filter(
        [(SYS_seccomp, vec![wants_listener])].into(),
        SeccompAction::Errno(EPERM as u32),
    )?)?;
    Ok(Some(listener))
}

fn denied_everywhere() -> Result<Calls> {
    let mut denied = always(DENIED);
    denied.insert(SYS_clone, vec![when(0, MaskedEq(CLONE_NEWUSER as u64), CLONE_NEWUSER)?]);
    // Even in namespaces a program could otherwise lower its warden's limits, until that can count nothing.
    denied.insert(SYS_prlimit64, vec![when(0, Ne, 0)?]);
    // A pair of datagram sockets can still send to any address.
    let is_kind = |kind: c_int| when(1, MaskedEq(SOCKET_KIND_MASK), kind);
    denied.insert(SYS_socketpair, vec![when(0, Ne, AF_UNIX)?, is_kind(SOCK_DGRAM)?, is_kind(SOCK_RAW)?]);
    Ok(denied)
}

fn install(denied: Calls) -> Result<()> {
    let step = |code: u32, jf, k| seccompiler::sock_filter { code: code as u16, jt: 0, jf, k };
    let unknown = vec![
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JGE | BPF_K, 1, FIRST_UNKNOWN),
        step(BPF_RET, 0, SECCOMP_RET_ERRNO | ENOSYS as u32),
        step(BPF_RET, 0, SECCOMP_RET_ALLOW),
    ];
    let missing = filter(always(MISSING), SeccompAction::Errno(ENOSYS as u32))?;
    let denied = filter(denied, SeccompAction::Errno(EPERM as u32))?;
    for program in [unknown, missing, denied] {
        seccompiler::apply_filter(&program)?;
    }
    Ok(())
}

#[expect(unsafe_code)]
fn install_notifying(calls: Calls) -> Result<OwnedFd> {
    // The library has no action for notifying, so another is compiled and then replaced.
    let mut steps = filter(calls, SeccompAction::Log)?;
    for step in steps.iter_mut().filter(|step| u32::from(step.code) == BPF_RET && step.k == SECCOMP_RET_LOG) {
        step.k = SECCOMP_RET_USER_NOTIF;
    }
    let program = sock_fprog { len: steps.len().try_into()?, filter: steps.as_mut_ptr().cast() };
    let flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the steps have the kernel's layout, and outlive the call.
    let listener = checked(unsafe { syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program) });
    let listener = listener.context("cannot mediate its system calls")?.try_into()?;
    // SAFETY: the kernel has just opened this descriptor for this caller alone.
    Ok(unsafe { OwnedFd::from_raw_fd(listener) })
}

pub(super) fn always(calls: &[c_long]) -> Calls {
    calls.iter().map(|&call| (call, Vec::new())).collect()
}

pub(super) fn when(argument: u8, is: SeccompCmpOp, value: c_int) -> Result<SeccompRule> {
    when_all(&[(argument, is, value)])
}

fn when_all(conditions: &[(u8, SeccompCmpOp, c_int)]) -> Result<SeccompRule> {
    let mut all = Vec::new();
    for (argument, is, value) in conditions {
        all.push(SeccompCondition::new(*argument, SeccompCmpArgLen::Dword, is.clone(), *value as u64)?);
    }
    Ok(SeccompRule::new(all)?)
}

fn filter(calls: Calls, action: SeccompAction) -> Result<BpfProgram> {
    Ok(SeccompFilter::new(calls, SeccompAction::Allow, action, architecture()?)?.try_into()?)
}

pub(super) fn architecture() -> Result<TargetArch> {
    std::env::consts::ARCH.try_into().ok().context("confinement does not know this processor")
}
