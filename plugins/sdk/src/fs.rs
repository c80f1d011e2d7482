//! Files in the granted folders. A relative path starts at the workspace.

use std::io::{Error, ErrorKind, Result};

use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, DescriptorType, ErrorCode, OpenFlags, PathFlags};

use crate::io;

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A link, or something else.
    Other,
}

/// A file's kind and size.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Metadata {
    /// Whether it is a file or a folder.
    pub kind: Kind,
    /// Its size in bytes.
    pub size: u64,
}

/// The granted folders.
pub fn folders() -> Vec<String> {
    get_directories().into_iter().map(|(_, path)| path).collect()
}

/// The kind and size of `path`, after following links.
pub fn metadata(path: &str) -> Result<Metadata> {
    let stat = within(path, |folder, rest| folder.stat_at(PathFlags::SYMLINK_FOLLOW, rest))?;
    Ok(Metadata { kind: kind_of(stat.type_), size: stat.size })
}

/// Reads a whole file.
pub fn read(path: &str) -> Result<Vec<u8>> {
    let file = open(path, OpenFlags::empty(), DescriptorFlags::READ)?;
    let stream = file.read_via_stream(0).map_err(|code| error(path, code))?;
    io::read_all(&stream).map_err(Error::other)
}

/// Creates a file or replaces its content.
pub fn write(path: &str, content: impl AsRef<[u8]>) -> Result<()> {
    // Writing over the old content before cutting it loses less if the disk is full.
    let file = open(path, OpenFlags::CREATE, DescriptorFlags::WRITE)?;
    let content = content.as_ref();
    let stream = file.write_via_stream(0).map_err(|code| error(path, code))?;
    io::write_all(&stream, content).map_err(Error::other)?;
    file.set_size(content.len() as u64).map_err(|code| error(path, code))
}

/// The names and kinds of what a folder holds, by name.
pub fn read_dir(path: &str) -> Result<Vec<(String, Kind)>> {
    let folder = open(path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
    let stream = folder.read_directory().map_err(|code| error(path, code))?;
    let mut entries = Vec::new();
    loop {
        match stream.read_directory_entry() {
            Ok(Some(entry)) => entries.push((entry.name, kind_of(entry.type_))),
            Ok(None) => break,
            // An entry whose name is not UTF-8 is left out, since no string can name it.
            Err(ErrorCode::IllegalByteSequence) => {}
            Err(code) => return Err(error(path, code)),
        }
    }
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

/// Creates a folder, and those above it that are missing.
pub fn create_dir_all(path: &str) -> Result<()> {
    within(path, |folder, rest| {
        let steps = rest.match_indices('/').map(|(end, _)| &rest[..end]).chain([rest]);
        let mut missing = steps.filter(|step| folder.stat_at(PathFlags::SYMLINK_FOLLOW, step).is_err());
        missing.try_for_each(|step| folder.create_directory_at(step))
    })
}

/// Removes a file.
pub fn remove_file(path: &str) -> Result<()> {
    within(path, |folder, rest| folder.unlink_file_at(rest))
}

fn open(path: &str, how: OpenFlags, access: DescriptorFlags) -> Result<Descriptor> {
    within(path, |folder, rest| folder.open_at(PathFlags::SYMLINK_FOLLOW, rest, how, access))
}

/// Does `work` in the innermost granted folder that `path` lies in.
fn within<T>(path: &str, work: impl FnOnce(&Descriptor, &str) -> std::result::Result<T, ErrorCode>) -> Result<T> {
    let absolute = match crate::system::env("WORKSPACE") {
        Some(workspace) if !path.starts_with('/') => format!("{workspace}/{path}"),
        _ => path.to_owned(),
    };
    let containing = get_directories().into_iter().filter_map(|(folder, root)| {
        let rest = absolute.strip_prefix(root.trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then(|| (folder, rest.trim_start_matches('/')))
    });
    let outside = || Error::new(ErrorKind::PermissionDenied, format!("{path} is not in a granted folder"));
    let (folder, rest) = containing.min_by_key(|(_, rest)| rest.len()).ok_or_else(outside)?;
    work(&folder, if rest.is_empty() { "." } else { rest }).map_err(|code| error(path, code))
}

fn kind_of(kind: DescriptorType) -> Kind {
    match kind {
        DescriptorType::RegularFile => Kind::File,
        DescriptorType::Directory => Kind::Folder,
        _ => Kind::Other,
    }
}

fn error(path: &str, code: ErrorCode) -> Error {
    let (kind, why) = match code {
        ErrorCode::NoEntry => (ErrorKind::NotFound, "there is no such file or folder"),
        ErrorCode::NotPermitted => {
            (ErrorKind::PermissionDenied, "not permitted: it is read-only or leaves the granted folder")
        }
        ErrorCode::Access | ErrorCode::ReadOnly => (ErrorKind::PermissionDenied, "the system denies access"),
        ErrorCode::Exist => (ErrorKind::AlreadyExists, "it exists already"),
        ErrorCode::IsDirectory => (ErrorKind::IsADirectory, "it is a folder"),
        ErrorCode::NotDirectory => (ErrorKind::NotADirectory, "it is not a folder"),
        ErrorCode::InsufficientSpace | ErrorCode::Quota => (ErrorKind::StorageFull, "the disk is full"),
        ErrorCode::Unsupported => (ErrorKind::Unsupported, "it is not a regular file"),
        other => (ErrorKind::Other, other.name()),
    };
    Error::new(kind, format!("{path}: {why}"))
}
