//! People see their own paths and models see the guest's.

use std::fs;
use std::path::{Path, PathBuf};

use guildhall_policy::GuestPath;
use guildhall_team::Artifact;

/// The mounts that outlive a run, each with its place on the host.
#[derive(Clone)]
pub(crate) struct Paths(Vec<(GuestPath, String)>);

impl Paths {
    pub(crate) fn of_workspace(workspace: &Path) -> Self {
        Self(Vec::new()).with(GuestPath::workspace(), workspace)
    }

    #[must_use]
    pub(crate) fn with(mut self, guest: GuestPath, host: &Path) -> Self {
        self.0.push((guest, host.to_string_lossy().trim_end_matches('/').into()));
        self
    }

    pub(crate) fn to_guest(&self, text: &str) -> String {
        let (mut text, home) = (text.to_owned(), dirs::home_dir().unwrap_or_default());
        let mut pairs: Vec<_> =
            self.0.iter().map(|(guest, host)| (host.as_str(), guest.as_str())).collect();
        pairs.sort_by_key(|(host, _)| std::cmp::Reverse(host.len()));
        for (host, _) in &pairs {
            if let Ok(in_home) = Path::new(host).strip_prefix(&home) {
                let slash = if in_home.is_empty() { "/" } else { "" };
                text = text.replace(&format!("~/{}", in_home.display()), &format!("{host}{slash}"));
            }
        }
        replace_prefixes(&text, pairs.into_iter(), |_, _| true)
    }

    /// Only a path into something that exists is translated: `GET /workspace/:id` is no file.
    pub(crate) fn to_host(&self, text: &str) -> String {
        let exists = |host: &str, rest: &str| {
            let Some(rest) = rest
                .strip_prefix('/')
                .filter(|it| it.starts_with(|c: char| c.is_alphanumeric() || ".:{_".contains(c)))
            else {
                return true;
            };
            let mut entries = fs::read_dir(format!("{host}/")).into_iter().flatten().flatten();
            entries.any(|entry| rest.starts_with(&*entry.file_name().to_string_lossy()))
        };
        replace_prefixes(
            text,
            self.0.iter().map(|(guest, host)| (guest.as_str(), host.as_str())),
            exists,
        )
    }

    pub(crate) fn on_host(&self, path: &GuestPath) -> Option<PathBuf> {
        let place = self
            .0
            .iter()
            .find_map(|(guest, host)| Some(format!("{host}/{}", path.below(guest)?)))?;
        Some(Path::new(&place).components().collect())
    }

    /// Where the person finds an artifact: a path of the host, or a URL.
    pub(crate) fn of_artifact(&self, artifact: &Artifact) -> String {
        let path = GuestPath::try_from(artifact.path_or_uri.clone())
            .ok()
            .and_then(|path| self.on_host(&path));
        path.map_or(artifact.path_or_uri.clone(), |path| path.to_string_lossy().into())
    }

    /// Adds the places that `artifacts` were copied from, which lead to their latest copies.
    #[must_use]
    pub(crate) fn with_copies(&self, artifacts: &[Artifact]) -> Self {
        artifacts.iter().rev().fold(self.clone(), |paths, artifact| match &artifact.copied_from {
            Some(from) => {
                paths.with(GuestPath::root().join(from), Path::new(&self.of_artifact(artifact)))
            }
            None => paths,
        })
    }
}

/// A path that no shell has seen, read as a shell would: without its quotes, and from `~`.
pub fn typed_path(text: &str) -> PathBuf {
    let path = text.trim().trim_matches(['"', '\'']);
    path.strip_prefix("~/")
        .zip(dirs::home_dir())
        .map_or(path.into(), |(rest, home)| home.join(rest))
}

/// Replaces a prefix only where it starts a path and ends on a whole name. Chinese puts no space
/// around a path, so only ASCII counts as part of one.
fn replace_prefixes<'a>(
    text: &str,
    pairs: impl Iterator<Item = (&'a str, &'a str)> + Clone,
    accept: impl Fn(&str, &str) -> bool,
) -> String {
    let in_name = |character: char| character.is_ascii_alphanumeric() || "-_~".contains(character);
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices('/') {
        let before = &text[..at];
        let starts_path = !before.ends_with(|it| in_name(it) || "./#=".contains(it))
            || before.ends_with("file://");
        let fits = |(from, to): &(&str, &str)| {
            let rest = text[at..].strip_prefix(from).filter(|_| !from.is_empty());
            rest.is_some_and(|rest| {
                !rest.strip_prefix('.').unwrap_or(rest).starts_with(in_name) && accept(to, rest)
            })
        };
        if let Some((from, to)) = pairs.clone().find(fits).filter(|_| starts_path && at >= done) {
            replaced.extend([&text[done..at], to]);
            done = at + from.len();
        }
    }
    replaced + &text[done..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_home_folder_may_be_the_workspace() {
        assert_eq!(
            Paths::of_workspace(&dirs::home_dir().unwrap()).to_guest("~/a.md"),
            "/workspace/a.md"
        );
    }

    #[test]
    fn only_whole_prefixes_are_translated() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a"), "").unwrap();
        let (paths, own) = (
            Paths::of_workspace(folder.path()).with(GuestPath::mission(), Path::new("/m")),
            folder.path().display(),
        );
        assert_eq!(
            paths.to_host("见/workspace/a in `/workspace/`, /mission."),
            format!("见{own}/a in `{own}/`, /m.")
        );
        let others = "/workspace2 /workspace.bak x.org/workspace x.org/#/workspace /workspace/:id /mission/list";
        assert_eq!(paths.to_host(others), others);
        assert_eq!(
            paths.to_guest(&format!("{own}/new, {own}2")),
            format!("/workspace/new, {own}2")
        );
    }
}
