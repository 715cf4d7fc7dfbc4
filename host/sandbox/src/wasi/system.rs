//! `guildhall:expert/system`: modes, locks, bytecode and reports of what is missing.

use std::fs::TryLockError;

use guildhall_access::{AuditEvent, Node, OpenFile, OpenOptions, abridge};
use guildhall_policy::GuestPath;
use wasmtime::component::Resource;

use super::Guest;
use super::errors::FsResult;
use crate::bindings::imports::guildhall::expert::system;
use crate::bindings::imports::wasi::filesystem::types::ErrorCode;
use crate::bytecode;

/// The lock is on this open file, and goes with it.
pub struct Lock(#[expect(dead_code, reason = "it is only held")] OpenFile);

impl system::Host for Guest {
    fn missing(&mut self, name: String) -> wasmtime::Result<()> {
        self.view().trail().push(AuditEvent::Missing { command: abridge(&name) });
        Ok(())
    }

    fn mode(&mut self, path: String) -> FsResult<u32> {
        Ok(self.view().stat(&GuestPath::root(), &path, true)?.mode)
    }

    async fn set_mode(&mut self, path: String, mode: u32) -> FsResult<()> {
        Ok(self.view().asking(|view| view.set_mode(&GuestPath::root(), &path, mode)).await?)
    }

    fn set_umask(&mut self, mask: u32) -> wasmtime::Result<u32> {
        Ok(std::mem::replace(&mut self.command.umask, mask & 0o777))
    }

    fn report_unlisted(&mut self, path: String) -> FsResult<u32> {
        Ok(self.view().report_unlisted(&GuestPath::root(), &path)?)
    }

    async fn try_lock(&mut self, path: String, exclusive: bool) -> FsResult<Resource<Lock>> {
        let Node::File { file, .. } = self
            .view()
            .asking(|view| view.open(&GuestPath::root(), &path, OpenOptions::READ))
            .await?
        else {
            return Err(ErrorCode::Unsupported.into());
        };
        match if exclusive { file.file().try_lock() } else { file.file().try_lock_shared() } {
            Ok(()) => Ok(self.table.push(Lock(file))?),
            Err(TryLockError::WouldBlock) => Err(ErrorCode::WouldBlock.into()),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    async fn python_bytecode(&mut self, path: String) -> wasmtime::Result<Option<Vec<u8>>> {
        Ok(bytecode::of_module(&self.share.tree, &path).await)
    }
}

impl system::HostLock for Guest {
    fn drop(&mut self, lock: Resource<Lock>) -> wasmtime::Result<()> {
        self.table.delete(lock)?;
        Ok(())
    }
}
