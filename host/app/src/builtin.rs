//! The packages that Guildhall embeds. They are ordinary ones, unpacked for each use as a zip is.

use std::path::Path;
use std::{fs, io};

/// What a chat runs when no expert is chosen.
pub const ASSISTANT: &str = "assistant";

macro_rules! files {
    ($($path:literal),* $(,)?) => { [$(($path, include_str!(concat!("../builtin/", $path)))),*] };
}

const FILES: [(&str, &str); 9] = files![
    "assistant/.codebuddy-plugin/plugin.json",
    "crew/.codebuddy-plugin/plugin.json",
    "crew/agents/builder.md",
    "crew/agents/explorer.md",
    "crew/agents/leader.md",
    "crew/agents/operator.md",
    "crew/agents/reviewer.md",
    "expert-manager/.codebuddy-plugin/plugin.json",
    "expert-manager/agents/expert-manager.md",
];

fn files(name: &Path) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.into_iter().filter_map(move |(path, text)| {
        let (package, path) = path.split_once('/')?;
        (name.as_os_str() == package).then_some((path, text))
    })
}

pub(crate) fn exists(name: &Path) -> bool {
    files(name).next().is_some()
}

pub(crate) fn unpack(name: &Path, into: &Path) -> io::Result<()> {
    files(name).try_for_each(|(path, text)| {
        let path = into.join(path);
        fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text))
    })
}
