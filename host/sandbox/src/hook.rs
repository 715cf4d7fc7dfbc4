//! Calling a component of the `hook` world.

use std::sync::Arc;

use crate::bindings::hook::Hook;
use crate::process::Process;
use crate::tree::Tree;
use crate::{Child, Command, Failure, HookEvent, HookVerdict, Reader, Stdio, Writer};

pub(crate) async fn call(
    tree: Arc<Tree>,
    command: Command,
    event: HookEvent,
) -> Result<HookVerdict, Failure> {
    let stdio =
        Stdio { stdin: Reader::of(&[]), stdout: Writer::discard(), stderr: Writer::discard() };
    let child = Child::spawn_root(&tree.clone(), async move {
        let process = Process::first(&tree, command, stdio).await?;
        let called =
            process.call(async move |store, instance| match Hook::new(&mut *store, instance) {
                Ok(hook) => hook.call_handle(store, &event).await.map(Some),
                Err(_) => Ok(None),
            });
        match tree.supervise(called).await? {
            Ok(Some(verdict)) => Ok(verdict),
            Ok(None) => Err(Failure::Refused("it does not export the `hook` world".into())),
            Err(status) => Err(Failure::Crashed(format!("it exited with status {status}"))),
        }
    });
    child.wait().await
}
