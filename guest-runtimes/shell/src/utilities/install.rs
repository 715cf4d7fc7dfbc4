//! `install`. bashkit's own writes a file before it restricts the mode, and ignores errors.

use std::fs;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::entry::{OWNER, OWNER_ID};
use super::{chmod, transfer};
use crate::call::Call;
use crate::umask::run_with_umask;
use crate::{create, files};

const OPTIONS: &str = "c D d|directory g|group= m|mode= o|owner= p|preserve-timestamps \
    T|no-target-directory t|target-directory= v|verbose";

/// The mask for ancestor directories, which does not depend on the script's.
const PARENT_UMASK: u32 = 0o022;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    for owner in options.values("g o") {
        ensure!([OWNER, OWNER_ID].contains(&owner), "cannot change ownership to '{owner}'");
    }
    let mode = options.value("m").unwrap_or("755");
    let mode = chmod::apply(mode, 0, options.has("d"), 0)
        .with_context(|| format!("invalid mode '{mode}'"))?;
    let mut status = 0;
    if options.has("d") {
        options.operands.first().context("missing file operand")?;
        for name in &options.operands {
            if let Err(error) = install_directory(&call.path(name), mode) {
                status = call.fail(&format!("cannot create directory '{name}'"), error).await?;
            } else if options.has("v") {
                call.print(format!("install: creating directory '{name}'\n")).await?;
            }
        }
        return Ok(status);
    }
    if let Some(name) = options.value("t").filter(|_| options.has("D")) {
        run_with_umask(Some(PARENT_UMASK), || fs::create_dir_all(call.path(name)))
            .with_context(|| format!("cannot create directory '{name}'"))?;
    }
    for (source_name, target_name) in transfer::pair_operands(call, &options)? {
        let source = call.path(source_name);
        let target = call.path(&target_name);
        let install_file = async {
            transfer::ensure_distinct(&source, &target)?;
            if options.has("D") {
                create_parents(&target)?;
            }
            if source.starts_with("/dev") {
                let contents = call.open(source_name)?.read_to_end().await?;
                return create::replace_file(&target, &*contents, mode, None);
            }
            let metadata = source.metadata()?;
            if metadata.is_dir() {
                return Err(io::Error::other("Is a directory"));
            }
            let modified = options.has("p").then(|| metadata.modified()).transpose()?;
            create::replace_file(&target, create::open_source(&source)?, mode, modified)
        };
        if let Err(error) = install_file.await {
            let subject = format!("cannot install '{source_name}' as '{target_name}'");
            status = call.fail(&subject, error).await?;
        } else if options.has("v") {
            call.print(format!("'{source_name}' -> '{target_name}'\n")).await?;
        }
    }
    Ok(status)
}

fn create_parents(path: &Path) -> io::Result<()> {
    run_with_umask(Some(PARENT_UMASK), || create::create_parents(path))
}

fn install_directory(path: &Path, mode: u32) -> io::Result<()> {
    create_parents(path)?;
    if path.is_dir() { files::set_mode(path, mode) } else { create::create_directory(path, mode) }
}
