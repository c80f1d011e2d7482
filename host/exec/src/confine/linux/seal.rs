//! Lets one of toolkeep's own child processes give up everything but computing, before it reads a stranger's bytes.

use anyhow::Result;
use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::seccomp::{always, architecture, when};

/// What it takes to use the open pipes, memory, threads and the clock.
const ALLOWED: &[c_long] = &[
    SYS_read,
    SYS_readv,
    SYS_write,
    SYS_writev,
    SYS_close,
    SYS_brk,
    SYS_mmap,
    SYS_mremap,
    SYS_munmap,
    SYS_mprotect,
    SYS_madvise,
    SYS_futex,
    SYS_rseq,
    SYS_set_robust_list,
    SYS_sched_getaffinity,
    SYS_sched_yield,
    SYS_getpid,
    SYS_gettid,
    SYS_getrandom,
    SYS_clock_gettime,
    SYS_gettimeofday,
    SYS_clock_nanosleep,
    SYS_rt_sigaction,
    SYS_rt_sigprocmask,
    SYS_rt_sigreturn,
    SYS_sigaltstack,
    SYS_restart_syscall,
    SYS_exit,
    SYS_exit_group,
];

/// From now on the calling thread, and those that it starts, can open no file or socket, start no program and reach no
/// other process. The code is toolkeep's own, so it also runs on a system that has no seccomp.
pub fn seal() {
    load_time_zone();
    if let Ok(filter) = filter() {
        let _ = seccompiler::apply_filter(&filter);
    }
}

/// The C library reads the zone's file when it is first asked for a local time, as SQL can do.
#[expect(unsafe_code)]
fn load_time_zone() {
    // SAFETY: all zeros is a valid `tm`, and both arguments outlive the call.
    unsafe { localtime_r(&0, &mut std::mem::zeroed()) };
}

fn filter() -> Result<BpfProgram> {
    let mut allowed = always(ALLOWED);
    allowed.insert(SYS_clone, vec![when(0, MaskedEq(CLONE_THREAD as u64), CLONE_THREAD)?]);
    // It may lower its own limits, and abort itself.
    allowed.insert(SYS_prlimit64, vec![when(0, Eq, 0)?]);
    allowed.insert(SYS_tgkill, vec![when(0, Eq, std::process::id().cast_signed())?]);
    // With this answer the C library falls back to an older call, such as from `clone3` to `clone`.
    let otherwise = SeccompAction::Errno(ENOSYS as u32);
    Ok(SeccompFilter::new(allowed, otherwise, SeccompAction::Allow, architecture()?)?.try_into()?)
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::thread;

    #[test]
    fn a_sealed_thread_computes_and_reaches_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let attempt = || {
            [
                thread::spawn(|| vec![1_u8; 1 << 20].len()).join().is_ok(),
                std::fs::read(file.path()).is_ok(),
                std::net::TcpListener::bind("127.0.0.1:0").is_ok(),
                Command::new("true").status().is_ok(),
            ]
        };
        let sealed = || {
            super::seal();
            attempt()
        };
        assert_eq!(thread::scope(|scope| scope.spawn(sealed).join().unwrap()), [true, false, false, false]);
        assert_eq!(attempt(), [true; 4]);
    }
}
