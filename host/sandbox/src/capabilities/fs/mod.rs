//! Folders. Wasmtime keeps paths inside them; this adds what it lacks: a quota on writing, no
//! special files, no links that lead elsewhere, and a report of each refusal to the host.

mod metered;
mod pinned;

use std::path::PathBuf;

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::preopens::Host as _;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynOutputStream, FsError, FsResult};
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

use self::metered::Metered;
use super::bindings::WASI_VERSION;
use crate::call::Call;
use crate::error::Error;
use crate::grants::Folder;
use crate::host::{Act, Denial};
use crate::limits::Limit;
use crate::state::{Place, State};

/// What a new file or folder costs the quota, so that empty ones cannot fill a disk.
const ENTRY_BYTES: u64 = 4096;

type Handle = Resource<Descriptor>;

pub(super) fn prepare(wasi: &mut WasiCtxBuilder, call: &Call) -> Result<(), Error> {
    for folder in &call.grants.folders {
        let access = if folder.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
        let opened =
            pinned::with(folder, |path| wasi.preopened_dir(path, folder.path.to_string_lossy(), access).map(drop));
        opened.map_err(|error| Error::Setup(format!("cannot open the folder {}: {error}", folder.path.display())))?;
    }
    Ok(())
}

/// Puts the methods below in place of Wasmtime's own.
pub(super) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    let mut preopens = linker.instance(&format!("wasi:filesystem/preopens@{WASI_VERSION}"))?;
    preopens.func_wrap("get-directories", |mut store: StoreContextMut<'_, State>, ()| {
        let state = store.data_mut();
        let folders = state.filesystem().get_directories()?;
        for (folder, (handle, _)) in folders.iter().enumerate() {
            state.places.insert(handle.rep(), Place { folder, path: PathBuf::new() });
        }
        Ok((folders,))
    })?;

    let mut types = linker.instance(&format!("wasi:filesystem/types@{WASI_VERSION}"))?;
    macro_rules! replace {
        ($name:literal => $method:ident($($arg:ident),*)) => {
            types.func_wrap_async(concat!("[method]descriptor.", $name), |mut store, ($($arg,)*)| {
                Box::new(async move {
                    // An error code goes to the guest; anything else is a trap.
                    match store.data_mut().$method($($arg),*).await {
                        Ok(value) => Ok((Ok(value),)),
                        Err(error) => Ok((Err(error.downcast()?),)),
                    }
                })
            })?
        };
    }
    replace!("open-at" => open_at(dir, path_flags, path, open_flags, flags));
    replace!("create-directory-at" => create_directory_at(dir, path));
    replace!("remove-directory-at" => remove_directory_at(dir, path));
    replace!("unlink-file-at" => unlink_file_at(dir, path));
    replace!("rename-at" => rename_at(dir, path, new_dir, new_path));
    replace!("link-at" => link_at(dir, path_flags, path, new_dir, new_path));
    replace!("symlink-at" => symlink_at(dir, target, path));
    replace!("set-size" => set_size(file, size));
    replace!("set-times" => set_times(file, accessed, changed));
    replace!("set-times-at" => set_times_at(dir, path_flags, path, accessed, changed));
    replace!("write" => write(file, bytes, offset));
    replace!("write-via-stream" => write_via_stream(file, offset));
    replace!("append-via-stream" => append_via_stream(file));
    Ok(())
}

impl State {
    async fn open_at(
        &mut self,
        dir: Handle,
        path_flags: PathFlags,
        path: String,
        open_flags: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let descriptor = dir.rep();
        let found = self.filesystem().stat_at(Resource::new_borrow(descriptor), path_flags, path.clone()).await;
        match found.map(|stat| stat.type_) {
            Ok(DescriptorType::RegularFile | DescriptorType::Directory | DescriptorType::SymbolicLink) => {}
            // Opening a FIFO would block a thread for good, and a device is not a file.
            Ok(_) => return Err(ErrorCode::Unsupported.into()),
            Err(_) if open_flags.contains(OpenFlags::CREATE) => self.charge(ENTRY_BYTES)?,
            Err(_) => {}
        }
        let writes =
            flags.contains(DescriptorFlags::WRITE) || open_flags.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        if writes {
            self.permit_change(descriptor, &path).await?;
        }
        let place = self.place_of(descriptor, &path);
        if place.as_ref().is_some_and(|place| self.call.grants.folders[place.folder].is_closed_at(&place.path)) {
            return Err(ErrorCode::Access.into());
        }
        let opened = self.filesystem().open_at(dir, path_flags, path, open_flags, flags).await;
        let opened = opened.inspect_err(|error| self.report_refusal(descriptor, writes, error))?;
        if let Some(place) = place {
            if flags.contains(DescriptorFlags::READ) {
                self.call.host.opened(&self.call.grants.folders[place.folder].path, &place.path);
            }
            self.places.insert(opened.rep(), place);
        }
        Ok(opened)
    }

    async fn create_directory_at(&mut self, dir: Handle, path: String) -> FsResult<()> {
        self.charge(ENTRY_BYTES)?;
        let descriptor = dir.rep();
        self.permit_change(descriptor, &path).await?;
        self.filesystem()
            .create_directory_at(dir, path)
            .await
            .inspect_err(|error| self.report_refusal(descriptor, true, error))
    }

    async fn remove_directory_at(&mut self, dir: Handle, path: String) -> FsResult<()> {
        let descriptor = dir.rep();
        self.permit_change(descriptor, &path).await?;
        self.filesystem()
            .remove_directory_at(dir, path)
            .await
            .inspect_err(|error| self.report_refusal(descriptor, true, error))
    }

    async fn unlink_file_at(&mut self, dir: Handle, path: String) -> FsResult<()> {
        let descriptor = dir.rep();
        self.permit_change(descriptor, &path).await?;
        self.filesystem()
            .unlink_file_at(dir, path)
            .await
            .inspect_err(|error| self.report_refusal(descriptor, true, error))
    }

    async fn rename_at(&mut self, dir: Handle, path: String, new_dir: Handle, new_path: String) -> FsResult<()> {
        let is_target_read_only = self.folder(new_dir.rep()).is_some_and(|folder| !folder.writable);
        let descriptor = if is_target_read_only { new_dir.rep() } else { dir.rep() };
        self.permit_change(dir.rep(), &path).await?;
        self.permit_change(new_dir.rep(), &new_path).await?;
        self.report_moved(dir.rep(), &path);
        let renamed = self.filesystem().rename_at(dir, path, new_dir, new_path).await;
        renamed.inspect_err(|error| self.report_refusal(descriptor, true, error))
    }

    async fn link_at(
        &mut self,
        dir: Handle,
        flags: PathFlags,
        path: String,
        new_dir: Handle,
        new_path: String,
    ) -> FsResult<()> {
        self.charge(ENTRY_BYTES)?;
        // From another folder the file could be changed unasked, and after its grant has gone.
        let folder_of = |handle: &Handle| self.places.get(&handle.rep()).map(|place| place.folder);
        if folder_of(&dir) != folder_of(&new_dir) {
            return Err(ErrorCode::CrossDevice.into());
        }
        // Whatever is written through the new name also changes the old one.
        self.permit_change(dir.rep(), &path).await?;
        self.permit_change(new_dir.rep(), &new_path).await?;
        self.report_moved(dir.rep(), &path);
        self.filesystem().link_at(dir, flags, path, new_dir, new_path).await
    }

    /// A plugin could not follow a link out of its folder, but the owner's other programs would.
    async fn symlink_at(&mut self, _: Handle, _: String, _: String) -> FsResult<()> {
        Err(ErrorCode::NotPermitted.into())
    }

    async fn set_size(&mut self, file: Handle, size: u64) -> FsResult<()> {
        self.charge_growth(&file, size)?;
        self.filesystem().set_size(file, size).await
    }

    async fn set_times(&mut self, file: Handle, accessed: NewTimestamp, changed: NewTimestamp) -> FsResult<()> {
        self.permit(file.rep()).await?;
        self.filesystem().set_times(file, accessed, changed).await
    }

    async fn set_times_at(
        &mut self,
        dir: Handle,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        changed: NewTimestamp,
    ) -> FsResult<()> {
        self.permit(dir.rep()).await?;
        self.filesystem().set_times_at(dir, flags, path, accessed, changed).await
    }

    async fn write(&mut self, file: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.charge_growth(&file, offset)?;
        self.charge(bytes.len() as u64)?;
        self.filesystem().write(file, bytes, offset).await
    }

    async fn write_via_stream(&mut self, file: Handle, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.charge_growth(&file, offset)?;
        let stream = self.filesystem().write_via_stream(file, offset)?;
        self.meter(stream)
    }

    async fn append_via_stream(&mut self, file: Handle) -> FsResult<Resource<DynOutputStream>> {
        let stream = self.filesystem().append_via_stream(file)?;
        self.meter(stream)
    }

    fn meter(&mut self, stream: Resource<DynOutputStream>) -> FsResult<Resource<DynOutputStream>> {
        let metered: DynOutputStream = Box::new(Metered { inner: self.table.delete(stream)?, call: self.call.clone() });
        Ok(self.table.push(metered)?)
    }

    /// Asks the host before a change in the folder that `descriptor` lies in.
    async fn permit(&mut self, descriptor: u32) -> FsResult<()> {
        let Some(folder) = self.folder(descriptor).filter(|folder| folder.writable) else { return Ok(()) };
        let permitted = self.call.host.permit(Act::Change(&folder.path));
        if permitted.await { Ok(()) } else { Err(ErrorCode::Access.into()) }
    }

    /// As [`permit`](Self::permit), for a change to what `path` names from `descriptor`.
    async fn permit_change(&mut self, descriptor: u32, path: &str) -> FsResult<()> {
        self.permit(descriptor).await?;
        let Some(folder) = self.folder(descriptor).filter(|folder| folder.writable) else { return Ok(()) };
        let Some(place) = self.place_of(descriptor, path) else { return Ok(()) };
        let permitted = self.call.host.permit_change(&folder.path, &place.path);
        if permitted.await { Ok(()) } else { Err(ErrorCode::Access.into()) }
    }

    /// What a file holds goes with it to its new name, just as if it were read and written.
    fn report_moved(&self, descriptor: u32, path: &str) {
        if let Some(place) = self.place_of(descriptor, path) {
            self.call.host.opened(&self.call.grants.folders[place.folder].path, &place.path);
        }
    }

    fn place_of(&self, descriptor: u32, path: &str) -> Option<Place> {
        let start = self.places.get(&descriptor)?;
        Some(Place { folder: start.folder, path: start.path.join(path) })
    }

    fn charge(&self, bytes: u64) -> FsResult<()> {
        self.call.spend(Limit::WriteMb, bytes).map_err(FsError::trap)
    }

    /// Charges for the hole between the file's end and `size`.
    fn charge_growth(&self, file: &Handle, size: u64) -> FsResult<()> {
        match self.table.get(file)? {
            Descriptor::File(file) => self.charge(size.saturating_sub(file.file.metadata()?.len())),
            Descriptor::Dir(_) => Ok(()),
        }
    }

    fn folder(&self, descriptor: u32) -> Option<&Folder> {
        self.call.grants.folders.get(self.places.get(&descriptor)?.folder)
    }

    fn report_refusal(&self, descriptor: u32, writes: bool, error: &FsError) {
        if let (Some(ErrorCode::NotPermitted), Some(folder)) = (error.downcast_ref(), self.folder(descriptor)) {
            let denial = if writes && !folder.writable { Denial::Write } else { Denial::Escape };
            self.call.host.denied(denial(folder.path.clone()));
        }
    }
}
