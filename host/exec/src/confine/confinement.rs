//! The rules for one confined program, as plain data.

use std::path::PathBuf;

/// What one confined program may touch. It also gets a temporary folder of its own and harmless devices such as
/// `/dev/null`, but no network. A path that does not exist is ignored.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// The files and folders that it may read and run in full, whatever `keep_out` says.
    pub read: Vec<PathBuf>,
    /// The folders that it may read and run, except for what `keep_out` names.
    pub read_filtered: Vec<PathBuf>,
    /// The real paths that are left out of `read_filtered`.
    pub keep_out: Vec<PathBuf>,
    /// The folders in which it may see names, but no content.
    pub list: Vec<PathBuf>,
    /// The folders that it may read and change.
    pub write: Vec<PathBuf>,
    /// The folders on its `PATH`.
    pub program_folders: Vec<PathBuf>,
}
