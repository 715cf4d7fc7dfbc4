/// Why a package does not load. A path is relative to the package.
#[derive(Debug, thiserror::Error)]
pub enum PackageError {
    #[error(
        "it has no SKILL.md, and no plugin.json in .codebuddy-plugin/, .workbuddy-plugin/ or \
         .claude-plugin/. Name the folder that holds one of these"
    )]
    NotAPackage,
    #[error("{path}: {problem}. Correct the file, or ask the package's author for a working copy")]
    Broken { path: String, problem: String },
    #[error("its files are refused: {0}")]
    Archive(String),
}

impl PackageError {
    pub fn archive(error: std::io::Error) -> Self {
        Self::Archive(error.to_string())
    }

    pub(crate) fn broken(path: &str, problem: impl ToString) -> Self {
        Self::Broken { path: path.into(), problem: problem.to_string() }
    }
}
