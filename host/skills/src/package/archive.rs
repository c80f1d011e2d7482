//! A package from and to archives. They are unpacked in memory, so a refusal leaves nothing behind.

use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use toolkeep_core::text::one_line;

use super::{BUILD_TAG, MAX_BYTES, MAX_FILES, Package};

/// Also bounds what is read and not kept: headers, long names and skipped files.
const MAX_TAR_BYTES: u64 = MAX_BYTES + (64 << 20);

impl Package {
    /// Adds the files of `bytes`, and says whether that is an archive.
    pub(crate) fn unpack(&mut self, bytes: &[u8]) -> Result<bool> {
        let unpacked = match bytes {
            _ if bytes.starts_with(b"PK\x03\x04") => self.add_zip(bytes),
            _ if infer::archive::is_gz(bytes) => self.add_tar(MultiGzDecoder::new(bytes)),
            _ if infer::archive::is_tar(bytes) => self.add_tar(bytes),
            _ => return Ok(false),
        };
        unpacked.with_context(|| format!("cannot unpack {}", self.origin.display()))?;
        match self.links.first() {
            Some(link) => bail!("the archive holds the link {}, so it is refused", one_line(link, 200)),
            None => Ok(true),
        }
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
                let executable = file.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
                self.add_member(&path, file, executable)?;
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
                    let executable = entry.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
                    self.add_member(&path, entry, executable)?;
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

    pub(crate) fn add_member(&mut self, path: &str, content: impl Read, executable: bool) -> Result<()> {
        let path = path.trim_start_matches("./");
        let is_litter = path.split('/').any(|part| matches!(part, ".git" | "__MACOSX") || part.starts_with("._"));
        if is_litter && !path.split('/').any(|part| part == "..") {
            Ok(())
        } else {
            self.add(path.to_owned(), content, executable)
        }
    }

    /// Leaves out what reading a folder would, so that the installed folder has the same digest.
    pub(crate) fn drop_build_products(&mut self) {
        let tagged =
            self.files.keys().filter_map(|path| path.strip_suffix(BUILD_TAG)).filter(|folder| folder.ends_with('/'));
        for folder in tagged.map(str::to_owned).collect::<Vec<_>>() {
            let inside =
                self.files.range(folder.clone()..).map(|(path, _)| path).take_while(|path| path.starts_with(&folder));
            inside.cloned().collect::<Vec<_>>().iter().for_each(|path| drop(self.files.remove(path)));
        }
    }

    /// A `.tar.gz` of the files in the folder `name`. The same files always give the same bytes.
    pub(crate) fn to_archive(&self, name: &str) -> Result<Vec<u8>> {
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
        for (path, content) in &self.files {
            let mut header = Header::new_gnu();
            header.set_size(content.bytes.len() as u64);
            header.set_mode(if content.executable { 0o755 } else { 0o644 });
            header.set_mtime(1);
            archive.append_data(&mut header, format!("{name}/{path}"), &*content.bytes)?;
        }
        Ok(archive.into_inner()?.finish()?)
    }
}
