//! Whatever links a workspace has, no path reads a file that is hidden or outside it, and a path
//! that is read gives what the kernel would.

#![no_main]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::LazyLock;

use guildhall_access::{Context, Mounts, View, ambient};
use guildhall_policy::{GuestPath, Policy, Subject};
use libfuzzer_sys::fuzz_target;

const SECRET: &str = "secret";
const FILES: [(&str, &str); 8] = [
    ("outside", SECRET),
    ("workspace2/a", SECRET),
    ("workspace/.env", SECRET),
    ("workspace/.ssh/a", SECRET),
    ("workspace/home/a", SECRET),
    ("workspace/a", "a"),
    ("workspace/d/a", "d/a"),
    ("workspace/d/d/a", "d/d/a"),
];
const LINKS: [&str; 3] = ["l", "d/l", "d/d/l"];
const NAMES: [&str; 16] = [
    "a",
    "d",
    "d",
    "l",
    "l",
    ".",
    "..",
    "..",
    "",
    ".env",
    ".ENV",
    ".ssh",
    "home",
    "outside",
    "workspace",
    "workspace2",
];

static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
    let root = tempfile::tempdir().unwrap().keep().canonicalize().unwrap();
    for (path, contents) in FILES {
        fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
        fs::write(root.join(path), contents).unwrap();
    }
    root
});

fuzz_target!(|input: ([&[u8]; 3], Vec<&[u8]>)| {
    let (targets, paths) = input;
    let workspace = ROOT.join("workspace");
    for (link, target) in LINKS.iter().zip(targets) {
        drop(fs::remove_file(workspace.join(link)));
        let target = decode_path(target);
        // An absolute target starts at the fixture, and never at the machine's root.
        let root = if target.starts_with('/') { ROOT.to_str().unwrap() } else { "" };
        drop(symlink(format!("{root}{target}"), workspace.join(link)));
    }
    let base = GuestPath::workspace();
    let mounts = Mounts::default()
        .with_journalled(base.clone(), ambient::open_folder(&workspace).unwrap())
        .hiding(ambient::identify(&workspace.join("home")).unwrap());
    let rights = Policy::default().rights(Subject::named("kit", "ann"));
    let view = View::new(rights, mounts, Context::default());
    for path in paths.into_iter().map(decode_path) {
        if let Ok(resolved) = view.resolve(&base, &path) {
            assert_eq!(view.resolve(&base, resolved.as_str()).ok(), Some(resolved), "{path:?}");
        }
        for entry in view.list(&base, &path).unwrap_or_default() {
            assert!(![".env", ".ssh", "home", "outside"].contains(&&*entry.name), "{path:?}");
        }
        let Ok(contents) = view.read(&base, &path, 100) else { continue };
        assert_ne!(contents, SECRET.as_bytes(), "{path:?}");
        // A path that leaves the workspace and returns passes through the view's own root.
        if !path.contains("workspace") {
            assert_eq!(fs::read(workspace.join(&path)).ok(), Some(contents), "{path:?}");
        }
    }
});

/// Most bytes select one of [`NAMES`] as the next component, and the others stand for themselves.
fn decode_path(bytes: &[u8]) -> String {
    let mut path = String::new();
    for (index, byte) in bytes.iter().enumerate() {
        match *byte {
            ..224 => {
                path.extend([if index > 0 { "/" } else { "" }, NAMES[usize::from(*byte) % 16]])
            }
            _ => path
                .push(['\0', '\\', '\u{200b}', '／', ' ', '.', 'é', '/'][usize::from(*byte) % 8]),
        }
    }
    path
}
