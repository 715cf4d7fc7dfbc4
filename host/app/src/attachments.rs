//! `--attach`: the person's files, copied to where every member can read them and none can write.

use std::fs;
use std::path::{Path, PathBuf};

use guildhall_policy::{GuestPath, fold};

use crate::paths::Paths;
use crate::site::Work;
use crate::{Error, Result};

/// The files' absolute paths, each once.
pub(crate) fn find(given: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for path in given {
        if !path.metadata().map_err(Error::file("attach", path))?.is_file() {
            let path = path.display();
            return Err(Error::Usage(format!(
                "{path} is not a file. A policy's `mount` gives a whole folder"
            )));
        }
        let whole = fs::File::open(path)
            .and_then(|_| std::path::absolute(path))
            .map_err(Error::file("attach", path))?;
        all.extend((!all.contains(&whole)).then_some(whole));
    }
    Ok(all)
}

impl Work {
    /// Gives the run's paths, with those of the files. A run that is resumed keeps the copies that it
    /// has, and goes without a file that is gone.
    pub(crate) fn attach(&mut self, files: &[PathBuf]) -> Result<Paths> {
        let (mut paths, mut taken) = (self.paths(), Vec::new());
        if files.is_empty() {
            return Ok(paths);
        }
        let folder = self.scratch.own("", "attachments")?;
        for file in files {
            let name = free_name(file, &taken);
            let (copy, at) = (folder.path().join(&name), GuestPath::attachments().join(&name));
            if !copy.exists() && file.exists() {
                fs::copy(file, &copy).map_err(Error::file("attach", file))?;
            }
            // A request may be to change a file of the workspace, so that one keeps its own path.
            let real = file.canonicalize().unwrap_or(file.clone());
            if !real.starts_with(self.site.workspace.path()) {
                paths = paths.with(at.clone(), &real).with(at, file);
            }
            taken.push(fold(&name).into_owned());
        }
        self.mount(GuestPath::attachments(), folder);
        Ok(paths)
    }
}

fn free_name(file: &Path, taken: &[String]) -> String {
    let own = file.file_name().unwrap_or_default().to_string_lossy();
    let mut names =
        [own.to_string()].into_iter().chain((2..).map(|number| format!("{number}-{own}")));
    names.find(|name| !taken.iter().any(|it| *it == fold(name))).unwrap_or_default()
}
