//! `wasi:filesystem` over the member's view. A guest has one preopen, the view's root.

use guildhall_access::{Device, Entry, Node, OpenOptions, Stat};
use guildhall_policy::GuestPath;
use wasmtime::component::Resource;
use wasmtime_wasi_io::streams::{DynInputStream, DynOutputStream, Error as StreamFailure};

use super::descriptor::{Target, descriptor_stat, descriptor_type, file_times, metadata_hash};
use super::errors::{FsResult, code};
use super::streams::{Input, Output, read_at};
use super::{Descriptor, FsError, Guest, Listing};
use crate::bindings::imports::wasi::filesystem::preopens;
use crate::bindings::imports::wasi::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use crate::{Reader, Writer};

type Handle = Resource<Descriptor>;

impl preopens::Host for Guest {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Handle, String)>> {
        let root = Descriptor::new(Node::Folder(GuestPath::root()), DescriptorFlags::READ);
        Ok(vec![(self.table.push(root)?, "/".into())])
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        match error {
            FsError::Code(code) => Ok(code),
            FsError::Trap(trap) => Err(trap),
        }
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<StreamFailure>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref().map(code))
    }
}

impl Guest {
    fn folder(&self, handle: &Handle) -> FsResult<&GuestPath> {
        match &self.table.get(handle)?.target {
            Target::Folder(path) => Ok(path),
            _ => Err(ErrorCode::NotDirectory.into()),
        }
    }

    fn stat_of(&self, handle: &Handle) -> FsResult<Stat> {
        Ok(match &self.table.get(handle)?.target {
            Target::File(file, _) => Stat::of_file(file.file())?,
            Target::Folder(path) => self.view().stat(path, path.as_str(), true)?,
            Target::Device(device) => Stat::of_device(*device),
        })
    }

    /// Repairs the runtimes' libraries first, if `path` is among them and has changed.
    fn verify_path(&self, base: &GuestPath, path: &str) -> FsResult<()> {
        self.share.tree.engines.system.verify_path(base, path).map_err(|error| {
            log::warn!("{error}");
            ErrorCode::Io.into()
        })
    }

    fn stat_in(&self, handle: &Handle, flags: PathFlags, path: &str) -> FsResult<Stat> {
        self.verify_path(self.folder(handle)?, path)?;
        Ok(self.view().stat(self.folder(handle)?, path, follows(flags))?)
    }

    fn output(
        &mut self,
        handle: &Handle,
        offset: Option<u64>,
    ) -> FsResult<Resource<DynOutputStream>> {
        let stream = match self.table.get(handle)?.opened_for(DescriptorFlags::WRITE)? {
            Target::File(file, _) => Box::new(Output::File { file: file.clone(), offset }),
            Target::Device(Device::Stdout) => Output::pipe(self.stdio.stdout.clone()),
            Target::Device(Device::Stderr) => Output::pipe(self.stdio.stderr.clone()),
            _ => Output::pipe(Writer::discard()),
        };
        Ok(self.table.push(stream)?)
    }
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

impl types::HostDescriptor for Guest {
    async fn open_at(
        &mut self,
        handle: Handle,
        path_flags: PathFlags,
        path: String,
        open: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let options = OpenOptions {
            read: flags.contains(DescriptorFlags::READ),
            write: flags.contains(DescriptorFlags::WRITE),
            create: open.contains(OpenFlags::CREATE),
            exclusive: open.contains(OpenFlags::EXCLUSIVE),
            truncate: open.contains(OpenFlags::TRUNCATE),
            folder: open.contains(OpenFlags::DIRECTORY),
            follow: follows(path_flags),
            umask: self.command.umask,
        };
        let base = self.folder(&handle)?;
        self.verify_path(base, &path)?;
        let node = self.view().asking(|view| view.open(base, &path, options)).await?;
        Ok(self.table.push(Descriptor::new(node, flags))?)
    }

    fn read_via_stream(
        &mut self,
        handle: Handle,
        offset: u64,
    ) -> FsResult<Resource<DynInputStream>> {
        let stream = match self.table.get(&handle)?.opened_for(DescriptorFlags::READ)? {
            Target::File(file, _) => Input::File { file: file.clone(), offset },
            Target::Device(Device::Stdin) => Input::Pipe(self.stdio.stdin.clone()),
            Target::Device(Device::Random) => Input::Random,
            _ => Input::Pipe(Reader::of(&[])),
        };
        Ok(self.table.push::<DynInputStream>(Box::new(stream))?)
    }

    fn write_via_stream(
        &mut self,
        handle: Handle,
        offset: u64,
    ) -> FsResult<Resource<DynOutputStream>> {
        self.output(&handle, Some(offset))
    }

    fn append_via_stream(&mut self, handle: Handle) -> FsResult<Resource<DynOutputStream>> {
        self.output(&handle, None)
    }

    fn read(&mut self, handle: Handle, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let file = self.table.get(&handle)?.file(DescriptorFlags::READ)?;
        let bytes = read_at(file.file(), offset, length.try_into().unwrap_or(usize::MAX))?;
        let ended = bytes.is_empty() && length > 0;
        Ok((bytes, ended))
    }

    fn write(&mut self, handle: Handle, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.table.get(&handle)?.file(DescriptorFlags::WRITE)?.write_at(&bytes, offset)?;
        Ok(bytes.len() as u64)
    }

    fn set_size(&mut self, handle: Handle, size: u64) -> FsResult<()> {
        Ok(self.table.get(&handle)?.file(DescriptorFlags::WRITE)?.set_len(size)?)
    }

    async fn set_times(
        &mut self,
        handle: Handle,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let (descriptor, times) = (self.table.get(&handle)?, file_times(accessed, modified)?);
        match &descriptor.target {
            Target::File(file, _) if descriptor.flags.contains(DescriptorFlags::WRITE) => {
                Ok(file.set_times(times)?)
            }
            // The kernel would allow this through a read-only handle, so the path is judged.
            Target::File(_, path) | Target::Folder(path) => Ok(self
                .view()
                .asking(|view| view.set_times(path, path.as_str(), false, times))
                .await?),
            Target::Device(_) => Ok(()),
        }
    }

    async fn set_times_at(
        &mut self,
        handle: Handle,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let times = file_times(accessed, modified)?;
        let base = self.folder(&handle)?;
        Ok(self.view().asking(|view| view.set_times(base, &path, follows(flags), times)).await?)
    }

    fn sync(&mut self, handle: Handle) -> FsResult<()> {
        match &self.table.get(&handle)?.target {
            Target::File(file, _) => Ok(file.file().sync_all()?),
            _ => Ok(()),
        }
    }

    fn sync_data(&mut self, handle: Handle) -> FsResult<()> {
        self.sync(handle)
    }

    /// Advice may be ignored.
    fn advise(&mut self, _: Handle, _: u64, _: u64, _: Advice) -> FsResult<()> {
        Ok(())
    }

    fn get_flags(&mut self, handle: Handle) -> FsResult<DescriptorFlags> {
        Ok(self.table.get(&handle)?.flags)
    }

    fn get_type(&mut self, handle: Handle) -> FsResult<DescriptorType> {
        Ok(match self.table.get(&handle)?.target {
            Target::File(..) => DescriptorType::RegularFile,
            Target::Folder(_) => DescriptorType::Directory,
            Target::Device(_) => DescriptorType::CharacterDevice,
        })
    }

    fn stat(&mut self, handle: Handle) -> FsResult<DescriptorStat> {
        self.stat_of(&handle).map(descriptor_stat)
    }

    fn stat_at(
        &mut self,
        handle: Handle,
        flags: PathFlags,
        path: String,
    ) -> FsResult<DescriptorStat> {
        self.stat_in(&handle, flags, &path).map(descriptor_stat)
    }

    fn metadata_hash(&mut self, handle: Handle) -> FsResult<MetadataHashValue> {
        Ok(metadata_hash(self.stat_of(&handle)?.identity))
    }

    fn metadata_hash_at(
        &mut self,
        handle: Handle,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        Ok(metadata_hash(match self.just_seen.take().filter(|_| !follows(flags)) {
            Some((seen, identity)) if seen == self.folder(&handle)?.join(&path) => identity,
            _ => self.stat_in(&handle, flags, &path)?.identity,
        }))
    }

    fn is_same_object(&mut self, a: Handle, b: Handle) -> wasmtime::Result<bool> {
        Ok(
            matches!((self.stat_of(&a), self.stat_of(&b)), (Ok(a), Ok(b)) if a.identity == b.identity),
        )
    }

    fn read_directory(&mut self, handle: Handle) -> FsResult<Resource<Listing>> {
        let folder = self.folder(&handle)?.clone();
        self.verify_path(&folder, "")?;
        let entries = self.view().list(&folder, folder.as_str())?;
        let bytes =
            entries.iter().map(|entry| (size_of::<Entry>() + entry.name.len()) as u64).sum();
        if !self.share.take(bytes) {
            return Err(ErrorCode::InsufficientMemory.into());
        }
        Ok(self.table.push(Listing { folder, bytes, entries: entries.into_iter() })?)
    }

    fn readlink_at(&mut self, handle: Handle, path: String) -> FsResult<String> {
        Ok(self.view().read_link(self.folder(&handle)?, &path)?)
    }

    async fn create_directory_at(&mut self, handle: Handle, path: String) -> FsResult<()> {
        let base = self.folder(&handle)?;
        let umask = self.command.umask;
        Ok(self.view().asking(|view| view.create_folder(base, &path, umask)).await?)
    }

    async fn remove_directory_at(&mut self, handle: Handle, path: String) -> FsResult<()> {
        let base = self.folder(&handle)?;
        Ok(self.view().asking(|view| view.remove_folder(base, &path)).await?)
    }

    async fn unlink_file_at(&mut self, handle: Handle, path: String) -> FsResult<()> {
        let base = self.folder(&handle)?;
        Ok(self.view().asking(|view| view.remove_file(base, &path)).await?)
    }

    async fn rename_at(
        &mut self,
        handle: Handle,
        from: String,
        other: Handle,
        to: String,
    ) -> FsResult<()> {
        let (from, to) = ((self.folder(&handle)?, &*from), (self.folder(&other)?, &*to));
        Ok(self.view().asking(|view| view.rename(from, to)).await?)
    }

    fn link_at(
        &mut self,
        _: Handle,
        _: PathFlags,
        _: String,
        handle: Handle,
        link: String,
    ) -> FsResult<()> {
        Err(self.view().refuse_link(self.folder(&handle)?, &link).into())
    }

    fn symlink_at(&mut self, handle: Handle, _: String, link: String) -> FsResult<()> {
        Err(self.view().refuse_link(self.folder(&handle)?, &link).into())
    }

    fn drop(&mut self, handle: Handle) -> wasmtime::Result<()> {
        self.table.delete(handle)?;
        Ok(())
    }
}

impl types::HostDirectoryEntryStream for Guest {
    fn read_directory_entry(
        &mut self,
        listing: Resource<Listing>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing = self.table.get_mut(&listing)?;
        let Some(Entry { name, kind, identity }) = listing.entries.next() else { return Ok(None) };
        self.just_seen = identity.map(|identity| (listing.folder.join(&name), identity));
        Ok(Some(DirectoryEntry { type_: descriptor_type(kind), name }))
    }

    fn drop(&mut self, listing: Resource<Listing>) -> wasmtime::Result<()> {
        self.share.give_back(self.table.delete(listing)?.bytes);
        Ok(())
    }
}
