//! Paths as guests, models and hooks see them.

use std::fmt;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// An absolute path in a member's view, with no `.`, `..` or empty names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct GuestPath(String);

impl GuestPath {
    pub fn root() -> Self {
        Self("/".into())
    }

    pub fn workspace() -> Self {
        Self("/workspace".into())
    }

    /// The folder that holds each package.
    pub fn experts() -> Self {
        Self("/experts".into())
    }

    /// The run's scratchpad, which the team shares.
    pub fn mission() -> Self {
        Self("/mission".into())
    }

    pub fn home() -> Self {
        Self("/home".into())
    }

    pub fn tmp() -> Self {
        Self("/tmp".into())
    }

    /// Holds the member's own transcript, for hooks.
    pub fn session() -> Self {
        Self("/session".into())
    }

    /// The files that the person has given the run.
    pub fn attachments() -> Self {
        Self("/attachments".into())
    }

    pub fn dev() -> Self {
        Self("/dev".into())
    }

    /// The runtimes' libraries and commands.
    pub fn usr() -> Self {
        Self("/usr".into())
    }

    /// The same folder as `/usr/bin`.
    pub fn bin() -> Self {
        Self("/bin".into())
    }

    /// The folders that every member has. The workspace is first.
    pub(crate) fn built_in() -> &'static [Self] {
        static FOLDERS: LazyLock<[GuestPath; 10]> = LazyLock::new(|| {
            use GuestPath as P;
            [
                P::workspace,
                P::usr,
                P::experts,
                P::bin,
                P::mission,
                P::home,
                P::tmp,
                P::dev,
                P::session,
                P::attachments,
            ]
            .map(|it| it())
        });
        &*FOLDERS
    }

    /// Resolves `path` against this one by its text alone, as if no name were a link.
    #[must_use]
    pub fn join(&self, path: &str) -> Self {
        let start = if path.starts_with('/') { "/" } else { &self.0 };
        let mut joined = Self(String::with_capacity(start.len() + 1 + path.len()) + start);
        joined.push(path);
        joined
    }

    /// Steps along the names of `path`, which may be `.` or `..`.
    pub fn push(&mut self, path: &str) {
        for name in path.split('/') {
            match name {
                "" | "." => {}
                ".." => self.0.truncate(self.0.rfind('/').unwrap_or(0).max(1)),
                _ if self.0 == "/" => self.0.push_str(name),
                _ => self.0.extend(["/", name]),
            }
        }
    }

    /// The part below `ancestor`, without a leading slash. It is empty for the path itself.
    pub fn below(&self, ancestor: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(ancestor.0.trim_end_matches('/'))?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether this is `ancestor` or lies beneath it.
    pub fn is_within(&self, ancestor: &Self) -> bool {
        self.below(ancestor).is_some()
    }

    /// How many names it has.
    pub fn depth(&self) -> usize {
        self.0.split('/').filter(|name| !name.is_empty()).count()
    }

    /// The last name. It is empty for the root.
    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for GuestPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.starts_with('/') {
            Ok(Self::root().join(&text))
        } else {
            Err(format!("`{text}` is not an absolute guest path, such as `/workspace/out`"))
        }
    }
}

impl fmt::Display for GuestPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn join_normalises() {
        let joined = |path| GuestPath::workspace().join(path).0;
        assert_eq!(joined("a//b/./c/"), "/workspace/a/b/c");
        assert_eq!(joined("../../../tmp/x/.."), "/tmp");
        assert_eq!(joined("/"), "/");
    }

    #[test]
    fn a_shared_prefix_is_not_an_ancestor() {
        let workspace = GuestPath::workspace();
        assert_eq!(workspace.join("a/b").below(&workspace), Some("a/b"));
        assert_eq!(workspace.below(&workspace), Some(""));
        assert_eq!(workspace.below(&GuestPath::root()), Some("workspace"));
        assert_eq!(workspace.join("/workspace2").below(&workspace), None);
    }
}
