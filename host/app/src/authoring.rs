//! `validate` and `pack`.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use guildhall_package::Fault;

use crate::source::Source;
use crate::{Environment, Error, Result};

impl Environment {
    pub fn validate(&self, package: &Path) -> Result<Vec<Fault>> {
        let (source, package) = Source::at_path(package, self)?;
        let faults = package.validate().map_err(|error| source.broken(error))?;
        // What the rules pass must load too.
        if faults.iter().all(|fault| fault.is_warning) {
            package.contents(&|_| true).map_err(|error| source.broken(error))?;
        }
        Ok(faults)
    }

    /// Writes `NAME-VERSION.zip` in the current folder, or else `output`, and gives its path.
    pub fn pack(&self, package: &Path, output: Option<PathBuf>) -> Result<PathBuf> {
        let (source, package) = Source::at_path(package, self)?;
        let name =
            format!("{}-{}.zip", package.name(), package.version().replace(['/', '\\'], "-"));
        let (output, mut zip) = (output.unwrap_or(name.into()), Cursor::new(Vec::new()));
        let folder =
            std::path::absolute(&output).and_then(|path| path.with_file_name("").canonicalize());
        if folder.map_err(Error::file("write", &output))?.starts_with(source.folder.path()) {
            return Err(Error::Usage(format!(
                "{} would be inside the package, and so in its next zip. Give --output another place",
                output.display()
            )));
        }
        package.pack(&mut zip).map_err(|error| source.broken(error))?;
        fs::write(&output, zip.into_inner()).map_err(Error::file("write", &output))?;
        Ok(output)
    }
}
