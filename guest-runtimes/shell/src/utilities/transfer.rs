//! `cp` and `mv`. bashkit's own accept options such as `-n` and `-t`, and then ignore them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::archive::{self, Found, HardLinks, Walk};
use super::diagnostics::Diagnostics;
use crate::call::Call;
use crate::options::Options;
use crate::umask::get_umask;
use crate::{create, files};

const CP_OPTIONS: &str = "a|archive d f|force H i|interactive L|dereference n|no-clobber \
    P|no-dereference p|preserve? r|R|recursive T|no-target-directory t|target-directory= u|update \
    v|verbose";
const MV_OPTIONS: &str = "f|force i|interactive n|no-clobber T|no-target-directory \
    t|target-directory= u|update v|verbose";

#[derive(Default)]
struct Rules {
    recursive: bool,
    follows_links: bool,
    follows_operands: bool,
    keep_modes: bool,
    keep_times: bool,
    keep_hard_links: bool,
    keep_existing: bool,
    is_interactive: bool,
    only_newer: bool,
    /// Remove an existing destination file if it cannot be opened.
    is_forced: bool,
    /// Remove an existing destination file, and do not write through it.
    always_replaces: bool,
    umask: u32,
}

impl Rules {
    fn for_cp(call: &Call<'_>, options: &Options<'_>) -> Result<Self> {
        let recursive = options.has("r a");
        let link_option = options.last("a d H L P").map(|(name, _)| name);
        let follows_links = link_option.map_or(!recursive, |name| name == "L");
        let mut rules = Self {
            recursive,
            follows_links,
            follows_operands: follows_links || link_option == Some("H"),
            keep_hard_links: options.has("d"),
            is_forced: options.has("f"),
            umask: get_umask(),
            ..Self::for_existing_files(options, "i n")
        };
        let lists = options.values("p").into_iter().chain(options.has("a").then_some("all"));
        for attribute in lists.flat_map(|list| list.split(',')) {
            if !matches!(attribute, "" | "all" | "links" | "mode" | "ownership" | "timestamps") {
                return Err(call.lacks(&format!("--preserve={attribute}")));
            }
            rules.keep_modes |= matches!(attribute, "" | "all" | "mode");
            rules.keep_times |= matches!(attribute, "" | "all" | "timestamps");
            rules.keep_hard_links |= matches!(attribute, "all" | "links");
        }
        Ok(rules)
    }

    fn for_mv(options: &Options<'_>) -> Self {
        Self {
            recursive: true,
            keep_modes: true,
            keep_times: true,
            keep_hard_links: true,
            always_replaces: true,
            ..Self::for_existing_files(options, "f i n")
        }
    }

    /// Of `exclusive_options`, the last one that is given applies.
    fn for_existing_files(options: &Options<'_>, exclusive_options: &str) -> Self {
        let option = options.last(exclusive_options).map(|(name, _)| name);
        Self {
            keep_existing: option == Some("n"),
            is_interactive: option == Some("i"),
            only_newer: options.has("u"),
            ..Self::default()
        }
    }

    /// Whether an option protects what is at `to`.
    fn spares(&self, from: &Path, to: &Path) -> io::Result<bool> {
        let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        let has_option = self.keep_existing || self.only_newer || self.is_interactive;
        if !has_option || to.symlink_metadata().is_err() {
            Ok(false)
        } else if self.keep_existing || (self.only_newer && modified(from) <= modified(to)) {
            Ok(true)
        } else if self.is_interactive {
            Err(io::Error::other("not overwritten, because -i has no terminal to prompt on"))
        } else {
            Ok(false)
        }
    }

    fn get_new_mode(&self, source: &Path) -> io::Result<u32> {
        Ok(files::mode(source)? & !if self.keep_modes { 0 } else { self.umask })
    }

    /// Returns `false` if an option keeps the existing `target`.
    fn copy_file(&self, source: &Found, target: &Path) -> io::Result<bool> {
        if self.spares(&source.path, target)? {
            return Ok(false);
        }
        if source.metadata.is_symlink() {
            return create::create_symlink(&fs::read_link(&source.path)?, target).map(|()| true);
        }
        let mut contents = source.open_file()?;
        let mode = self.get_new_mode(&source.path)?;
        let modified = self.keep_times.then(|| source.metadata.modified()).transpose()?;
        let Ok(existing) = target.symlink_metadata() else {
            return create::create_file(target, contents, mode, modified).map(|()| true);
        };
        ensure_distinct(&source.path, target)?;
        if existing.is_dir() {
            return Err(io::Error::other("cannot overwrite a directory with a non-directory"));
        }
        // Without `create`, this does not write through a dangling symbolic link.
        let open_target = || File::options().write(true).truncate(true).open(target);
        let mut file = match (!self.always_replaces).then(open_target) {
            Some(Ok(file)) => file,
            Some(Err(error)) if !self.is_forced => return Err(error),
            _ => return create::replace_file(target, contents, mode, modified).map(|()| true),
        };
        if self.keep_modes {
            files::set_mode(target, mode)?;
        }
        io::copy(&mut contents, &mut file)?;
        modified.map_or(Ok(()), |time| file.set_modified(time)).map(|()| true)
    }

    /// Copies the directory itself, without its entries. Returns `false` if `target` exists.
    fn copy_directory(
        &self,
        source: &Path,
        target: &Path,
        diagnostics: &mut Diagnostics,
    ) -> io::Result<bool> {
        let mode = self.get_new_mode(source)?;
        match target.symlink_metadata() {
            Err(_) => create::create_directory(target, mode).map(|()| true),
            Ok(existing) if !existing.is_dir() => {
                Err(io::Error::other("cannot overwrite a non-directory with a directory"))
            }
            Ok(_) if self.keep_modes => {
                archive::restore_directory_mode(target, mode, diagnostics);
                Ok(false)
            }
            Ok(_) => Ok(false),
        }
    }
}

/// The copy or move of one operand.
struct Transfer<'a> {
    call: &'a Call<'a>,
    rules: &'a Rules,
    source_name: &'a str,
    target_name: &'a str,
    diagnostics: &'a mut Diagnostics,
    /// The lines that `-v` prints.
    listing: String,
}

impl Transfer<'_> {
    /// Returns every source entry, with each directory before its contents.
    fn copy_tree(&mut self) -> io::Result<Vec<Found>> {
        let Rules { recursive, follows_links, .. } = *self.rules;
        let mut root = self.call.path(self.source_name);
        if self.rules.follows_operands && root.is_symlink() {
            root = root.canonicalize()?;
        }
        if !recursive && root.symlink_metadata()?.is_dir() {
            return Err(io::Error::other("-r not specified; omitting directory"));
        }
        let walk = Walk { recursive, follows_links, skips: &|_| false };
        let entries = walk.collect(self.source_name, root.clone(), self.diagnostics);
        let mut hard_links = HardLinks::default();
        let mut directory_times = Vec::new();
        let mut failed_directory = None;
        for entry in &entries {
            if failed_directory.is_some_and(|directory| entry.path.starts_with(directory)) {
                continue;
            }
            let name = match entry.path.strip_prefix(&root).ok().and_then(Path::to_str) {
                None | Some("") => self.target_name.to_owned(),
                Some(relative) => format!("{}/{relative}", self.target_name.trim_end_matches('/')),
            };
            let target = self.call.path(&name);
            let result = match entry.metadata.is_dir() {
                true => self.rules.copy_directory(&entry.path, &target, self.diagnostics),
                false => self.rules.copy_file(entry, &target),
            };
            let subject = format!("'{}' -> '{name}'", entry.name.trim_end_matches('/'));
            let Some(is_copied) = self.diagnostics.check_result(&subject, result) else {
                failed_directory = Some(&entry.path);
                continue;
            };
            if is_copied {
                self.listing += &format!("{subject}\n");
            }
            if entry.metadata.is_dir() && self.rules.keep_times {
                directory_times.push((target, entry.metadata.modified()?));
            } else if is_copied
                && self.rules.keep_hard_links
                && let Some(first_name) = hard_links.find_first_name(entry, &name)
            {
                self.diagnostics.add_error(&name, archive::describe_hard_link_copy(first_name));
            }
        }
        archive::restore_directory_times(directory_times, self.diagnostics);
        Ok(entries)
    }

    fn move_tree(&mut self) -> io::Result<()> {
        let source = self.call.path(self.source_name);
        let target = self.call.path(self.target_name);
        if self.rules.spares(&source, &target)? {
            return Ok(());
        }
        match fs::rename(&source, &target) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {}
            result => {
                result?;
                self.listing =
                    format!("renamed '{}' -> '{}'\n", self.source_name, self.target_name);
                return Ok(());
            }
        }
        // As for a rename, a directory replaces only an empty one.
        let is_directory = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_dir());
        if is_directory(&source) && is_directory(&target) {
            fs::remove_dir(&target)?;
        }
        let entries = self.copy_tree()?;
        if self.diagnostics.has_error() {
            return Err(io::Error::other("not removed, because the copy is incomplete"));
        }
        // An entry that has appeared since the walk was not copied, so it must not be removed.
        for entry in entries.iter().rev() {
            self.diagnostics
                .check_result(&format!("cannot remove '{}'", entry.name), entry.remove());
        }
        Ok(())
    }
}

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let moves = call.name == "mv";
    let options = call.options(if moves { MV_OPTIONS } else { CP_OPTIONS })?;
    let rules = if moves { Rules::for_mv(&options) } else { Rules::for_cp(call, &options)? };
    let mut status = 0;
    let mut sources_by_target = HashMap::new();
    for (source, target) in pair_operands(call, &options)? {
        let (from, to) = (call.path(source), call.path(&target));
        let mut diagnostics = Diagnostics::default();
        let mut transfer = Transfer {
            call,
            rules: &rules,
            source_name: source,
            target_name: &target,
            diagnostics: &mut diagnostics,
            listing: String::new(),
        };
        let result = if !moves && (from.starts_with("/dev") || to.starts_with("/dev")) {
            async { call.open(source)?.copy_to(&*call.create(&target)?).await }.await
        } else if let Err(error) = from.symlink_metadata() {
            status = call.fail(&format!("cannot stat '{source}'"), error).await?;
            continue;
        } else if is_within(&to, &from) {
            Err(io::Error::other(format!("'{target}' is the same file, or inside it")))
        } else if from.is_file()
            && !(rules.keep_existing || rules.only_newer)
            && *sources_by_target.entry(target.clone()).or_insert(source) != source
        {
            Err(io::Error::other(format!("will not overwrite just-created '{target}'")))
        } else if moves {
            transfer.move_tree()
        } else {
            transfer.copy_tree().map(drop)
        };
        if options.has("v") {
            call.print(transfer.listing).await?;
        }
        status = status.max(diagnostics.report_all(call, 1).await);
        if let Err(error) = result {
            status = call.fail(&format!("'{source}'"), error).await?;
        }
    }
    Ok(status)
}

/// Returns each source operand with the name of its target, as `-t` and `-T` define it.
pub fn pair_operands<'a>(call: &Call<'_>, options: &Options<'a>) -> Result<Vec<(&'a str, String)>> {
    let mut sources = options.operands.clone();
    let destination = options.value("t").or_else(|| sources.pop());
    let destination =
        destination.filter(|_| !sources.is_empty()).context("missing file operand")?;
    let into_folder = !options.has("T") && call.path(destination).is_dir();
    ensure!(
        into_folder || !(options.has("t") || sources.len() > 1),
        "target '{destination}' is not a directory"
    );
    let get_target = |source: &str| {
        let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        // The contents of `..` go into the destination, and not into its parent.
        let name = if name == ".." { "." } else { name };
        match into_folder {
            true => format!("{}/{name}", destination.trim_end_matches('/')),
            false => destination.to_owned(),
        }
    };
    Ok(sources.into_iter().map(|source| (source, get_target(source))).collect())
}

/// Fails if both paths lead to one file, which writing `target` would truncate.
pub fn ensure_distinct(source: &Path, target: &Path) -> io::Result<()> {
    match files::is_same_file(source, target) {
        true => Err(io::Error::other("the source and the destination are the same file")),
        false => Ok(()),
    }
}

/// Compares the paths with their links expanded. `inner` need not exist yet.
fn is_within(inner: &Path, outer: &Path) -> bool {
    let existing = inner.ancestors().find_map(|path| path.canonicalize().ok());
    existing.zip(outer.canonicalize().ok()).is_some_and(|(inner, outer)| inner.starts_with(outer))
}
