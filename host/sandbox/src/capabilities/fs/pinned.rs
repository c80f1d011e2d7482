//! Opens the folder that was checked, although a link may have taken its place since.

use std::path::Path;

use wasmtime::Result;

use crate::grants::Folder;

/// Gives `open` a path that leads to `folder` for as long as it runs.
#[cfg(target_os = "linux")]
pub(super) fn with(folder: &Folder, open: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    use std::os::fd::AsRawFd;

    use rustix::fs::{Mode, OFlags};

    let Some(real) = &folder.real else { return open(&folder.path) };
    let held = rustix::fs::open(real, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    let path = format!("/proc/self/fd/{}", held.as_raw_fd());
    wasmtime::ensure!(std::fs::read_link(&path)? == *real, "it has just become a link");
    open(path.as_ref())
}

/// On other systems no command runs confined, so none can make a link unasked.
#[cfg(not(target_os = "linux"))]
pub(super) fn with(folder: &Folder, open: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    open(folder.real.as_ref().unwrap_or(&folder.path))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_became_a_link_is_not_opened() {
        let top = tempfile::tempdir().unwrap();
        let path = top.path().canonicalize().unwrap().join("out");
        let folder = Folder { real: Some(path.clone()), path: path.clone(), writable: true, closed: None };
        std::fs::create_dir(&path).unwrap();
        assert!(with(&folder, |_| Ok(())).is_ok());
        std::fs::remove_dir(&path).and_then(|()| std::os::unix::fs::symlink(".", &path)).unwrap();
        assert!(with(&folder, |_| Ok(())).is_err());
    }
}
