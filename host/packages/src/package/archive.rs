//! Reads a package from an archive or a single file, and writes it as an archive. An archive is unpacked in memory, so
//! a refusal leaves nothing behind.

use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use toolkeep_core::text::one_line;

use super::contents::{FileMode, MAX_BYTES, MAX_FILES, Package};
use crate::names::{BUILD_TAG, SCRIPT_ENDING, has_ending, is_script};

/// This also bounds what is read and not kept: headers, long names and skipped files.
const MAX_TAR_BYTES: u64 = MAX_BYTES + (64 << 20);

impl Package {
    /// Reads an archive, a lone plugin or a lone Markdown file, whichever `bytes` turn out to be.
    pub(crate) fn from_file(origin: &Path, bytes: &[u8]) -> Result<Self> {
        let mut package = Self::new(origin);
        let is_archive = package.try_unpack(bytes)?;
        if !is_archive {
            let name = origin.file_name().unwrap_or("skill".as_ref()).to_string_lossy();
            package.add(name_for_content(&name, bytes)?, bytes, FileMode::Plain)?;
        }
        Ok(package)
    }

    /// Adds the files in `bytes` if that is an archive, and returns whether it is.
    pub(crate) fn try_unpack(&mut self, bytes: &[u8]) -> Result<bool> {
        let unpacked = if bytes.starts_with(b"PK\x03\x04") {
            self.add_zip(bytes)
        } else if infer::archive::is_gz(bytes) {
            self.add_tar(MultiGzDecoder::new(bytes))
        } else if infer::archive::is_tar(bytes) {
            self.add_tar(bytes)
        } else {
            return Ok(false);
        };
        unpacked.with_context(|| format!("cannot unpack {}", self.origin.display()))?;
        if let Some(link) = self.links.first() {
            bail!("the archive holds the link {}, so it is refused", one_line(link, 200));
        }
        Ok(true)
    }

    fn add_zip(&mut self, bytes: &[u8]) -> Result<()> {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
        for index in 0..archive.len() {
            let file = archive.by_index(index)?;
            // Windows' own tools have written backslashes.
            let path = file.name()?.replace('\\', "/");
            if file.is_symlink() {
                self.add_link(path)?;
            } else if !path.ends_with('/') {
                let mode = FileMode::from_unix(file.unix_mode().unwrap_or_default());
                self.add_member(&path, file, mode)?;
            }
        }
        self.drop_build_products();
        Ok(())
    }

    /// Links are noted and not refused, since a repository may have them outside the skill.
    pub(crate) fn add_tar(&mut self, tar: impl Read) -> Result<()> {
        for entry in tar::Archive::new(tar.take(MAX_TAR_BYTES)).entries()? {
            let entry = entry?;
            let path = String::from_utf8(entry.path_bytes().into_owned()).context("a file's name is not UTF-8")?;
            match entry.header().entry_type() {
                EntryType::Directory | EntryType::XGlobalHeader => {}
                EntryType::Symlink | EntryType::Link => self.add_link(path)?,
                EntryType::Regular => {
                    let mode = FileMode::from_unix(entry.header().mode().unwrap_or_default());
                    self.add_member(&path, entry, mode)?;
                }
                _ => bail!("{} is not a regular file", one_line(&path, 200)),
            }
        }
        self.drop_build_products();
        Ok(())
    }

    fn add_link(&mut self, path: String) -> Result<()> {
        ensure!(self.links.len() < MAX_FILES, "there are more than {MAX_FILES} links");
        self.links.push(path);
        Ok(())
    }

    /// Adds a file of an archive, unless Git or macOS left it there.
    pub(crate) fn add_member(&mut self, path: &str, content: impl Read, mode: FileMode) -> Result<()> {
        let path = path.trim_start_matches("./");
        let is_litter = path.split('/').any(|part| matches!(part, ".git" | "__MACOSX") || part.starts_with("._"));
        // A path that climbs out is never skipped, so that the whole archive is refused for it.
        let climbs_out = path.split('/').any(|part| part == "..");
        if is_litter && !climbs_out {
            return Ok(());
        }
        self.add(path.to_owned(), content, mode)
    }

    /// Leaves out the folders that reading from disk would, so that the installed folder has the same digest.
    pub(crate) fn drop_build_products(&mut self) {
        let tagged = self.files.keys().filter_map(|path| path.strip_suffix(BUILD_TAG));
        let folders: Vec<String> = tagged.filter(|folder| folder.ends_with('/')).map(str::to_owned).collect();
        for folder in folders {
            let paths = self.files.range(folder.clone()..).map(|(path, _)| path);
            let inside: Vec<String> = paths.take_while(|path| path.starts_with(&folder)).cloned().collect();
            for path in inside {
                self.files.remove(&path);
            }
        }
    }

    /// Makes a `.tar.gz` with the files in `folder`. The same files always give the same bytes.
    pub(crate) fn to_archive(&self, folder: &str) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for (path, content) in &self.files {
            let mut header = Header::new_gnu();
            header.set_size(content.bytes.len() as u64);
            header.set_mode(if content.mode == FileMode::Executable { 0o755 } else { 0o644 });
            header.set_mtime(1);
            archive.append_data(&mut header, format!("{folder}/{path}"), &*content.bytes)?;
        }
        Ok(archive.into_inner()?.finish()?)
    }
}

/// Returns the name of a lone file, with the ending that its content calls for. A download often has none.
fn name_for_content(name: &str, bytes: &[u8]) -> Result<String> {
    if has_ending(name, ".wasm") {
        return Ok(name.to_owned());
    }
    if bytes.starts_with(b"\0asm") {
        return Ok(format!("{name}.wasm"));
    }
    ensure!(!infer::text::is_html(bytes), "{name} is a web page, not a skill; use the address of the raw file");
    if has_ending(name, ".md") || is_script(name) {
        return Ok(name.to_owned());
    }
    ensure!(!has_ending(name, ".js"), "{name} is not a skill; a script plugin's name ends in {SCRIPT_ENDING}");
    if bytes.trim_ascii_start().starts_with(b"---") {
        return Ok(format!("{name}.md"));
    }
    bail!("{name} is not a skill; name a folder, or a .wasm, {SCRIPT_ENDING}, .md, .zip or .tar.gz file")
}
