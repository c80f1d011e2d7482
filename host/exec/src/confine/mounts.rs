//! A view of the file system in which only two folders are writable.

use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use rustix::mount::{MountPropagationFlags, mount_bind_recursive, mount_change};
use rustix::process::{chdir, getegid, geteuid};

use super::linux::succeeded;

/// All that [`enter`](Self::enter) needs, since it may not allocate.
pub(super) struct Mounts {
    writable: [CString; 2],
    dir: CString,
    identity: [(&'static CStr, String); 3],
}

impl Mounts {
    pub(super) fn new([first, second]: [&Path; 2], dir: &Path) -> Result<Self> {
        let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        let identity = [
            (c"/proc/self/setgroups", "deny".into()),
            (c"/proc/self/uid_map", format!("{user} {user} 1")),
            (c"/proc/self/gid_map", format!("{group} {group} 1")),
        ];
        Ok(Self { writable: [text(first)?, text(second)?], dir: text(dir)?, identity })
    }

    /// Fails where the system gives its users no namespaces.
    #[expect(unsafe_code)]
    pub(super) fn enter(&self) -> io::Result<()> {
        // SAFETY: this takes a number only, and the process has one thread after its fork.
        succeeded(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) }.into())?;
        for (file, text) in &self.identity {
            rustix::io::write(rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?, text.as_bytes())?;
        }
        mount_change(c"/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        self.writable.iter().try_for_each(|folder| mount_bind_recursive(&**folder, &**folder))?;
        set_read_only(c"/", true)?;
        self.writable.iter().try_for_each(|folder| set_read_only(folder, false))?;
        // The folder that it is in belongs to the mount underneath.
        Ok(chdir(&*self.dir)?)
    }
}

#[expect(unsafe_code)]
fn set_read_only(path: &CStr, on: bool) -> io::Result<()> {
    let (attr_set, attr_clr, flags) =
        if on { (libc::MOUNT_ATTR_RDONLY, 0, libc::AT_RECURSIVE) } else { (0, libc::MOUNT_ATTR_RDONLY, 0) };
    let change = libc::mount_attr { attr_set, attr_clr, propagation: 0, userns_fd: 0 };
    // SAFETY: the path and the struct outlive the call, and the size is the struct's.
    succeeded(unsafe {
        libc::syscall(libc::SYS_mount_setattr, libc::AT_FDCWD, path.as_ptr(), flags, &change, size_of_val(&change))
    })
}
