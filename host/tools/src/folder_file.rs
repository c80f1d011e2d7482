//! Reads a file that must lie within one folder.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use cap_std::ambient_authority;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

/// Reads up to `max_bytes` of `path`. No link that appears after a check leads out of `folder`, and a pipe does not block.
pub(crate) fn read_within(folder: &Path, path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed());
    let file = Dir::open_ambient_dir(folder, ambient_authority())?.open_with(path.strip_prefix(folder)?, &options)?;
    ensure!(file.metadata()?.is_file(), "it is not a plain file; pack a folder into an archive first");
    let mut content = Vec::new();
    file.take(max_bytes).read_to_end(&mut content)?;
    Ok(content)
}
