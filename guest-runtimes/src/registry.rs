//! Pinned packages from crates.io and PyPI, fetched by their own clients so that mirrors apply.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;

use crate::recipe::{cache, run, sha256};
use crate::tree;

/// A crate whose files a recipe needs, as opposed to one that it links.
pub(crate) struct Crate {
    pub(crate) name: &'static str,
    pub(crate) version: &'static str,
    pub(crate) sha256: &'static str,
}

impl Crate {
    /// Unpacks the crate under `folder` and returns its root.
    pub(crate) fn unpack(&self, folder: &Path) -> Result<PathBuf> {
        let Self { name, version, .. } = self;
        if self.downloaded().is_none() {
            // Unlike a manifest that names the crate, this downloads none of its dependencies.
            let spec = format!("{name}@{version}");
            run(Command::new("cargo").args(["info", &spec]).current_dir(cache()?))?;
        }
        let archive = self.downloaded().with_context(|| {
            format!("cargo did not fetch {name} {version} with SHA-256 {}", self.sha256)
        })?;
        tar::Archive::new(GzDecoder::new(archive.as_slice())).unpack(folder)?;
        Ok(folder.join(format!("{name}-{version}")))
    }

    /// Unpacks the crate in a scratch folder, applies the patches in `patches`, and returns its root.
    pub(crate) fn patched(&self, patches: &Path) -> Result<PathBuf> {
        let unpacked = cache()?.join("unpacked");
        tree::make_empty(&unpacked)?;
        let root = self.unpack(&unpacked)?;
        for (name, path) in tree::files(patches)? {
            apply(&fs::read_to_string(path)?, &root)
                .with_context(|| format!("applying {}", name.display()))?;
        }
        Ok(root)
    }

    fn downloaded(&self) -> Option<Vec<u8>> {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")))?;
        let file = format!("{}-{}.crate", self.name, self.version);
        let registries = fs::read_dir(home.join("registry/cache")).ok()?.flatten();
        let mut archives = registries.flat_map(|registry| fs::read(registry.path().join(&file)));
        archives.find(|archive| sha256(archive) == self.sha256)
    }
}

/// Applies a unified diff of several files, after the text that explains it.
fn apply(patches: &str, root: &Path) -> Result<()> {
    for section in patches.split("\n--- a/").skip(1) {
        let file = root.join(section.lines().next().unwrap_or_default());
        let section = format!("--- a/{}\n", section.trim_end_matches('\n'));
        let patched =
            diffy::apply(&fs::read_to_string(&file)?, &diffy::Patch::from_str(&section)?)?;
        fs::write(file, patched)?;
    }
    Ok(())
}

/// Installs the wheels that `requirements` pins by hash into `target`.
pub(crate) fn install_wheels(requirements: &Path, target: &Path, options: &[&str]) -> Result<()> {
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--no-user"]);
    pip.args(["--only-binary=:all:", "--require-hashes"]).args(options);
    run(pip.arg("--target").arg(target).arg("--requirement").arg(requirements)).map(drop)
}
