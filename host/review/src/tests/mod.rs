mod files;
mod hooks;
mod output;
mod prompts;
mod scripts;

use std::fs;
use std::sync::Arc;

use tempfile::TempDir;

use super::*;

fn folder<T: AsRef<[u8]>>(files: &[(&str, T)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    let manifest = (".claude-plugin/plugin.json", &br#"{"name": "desk", "description": "d"}"#[..]);
    for (name, bytes) in [manifest].into_iter().chain(files.iter().map(|it| (it.0, it.1.as_ref())))
    {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    folder
}

#[expect(clippy::disallowed_methods, reason = "the test's own folder")]
fn review_folder(folder: &TempDir) -> Reach {
    let dir = Arc::new(Dir::open_ambient_dir(folder, cap_std::ambient_authority()).unwrap());
    let package = Package::open(dir.clone(), "folder").unwrap();
    let set = |names: &str| names.split(' ').map(String::from).collect();
    let runtime = Runtime {
        commands: set("bash curl jq node python3"),
        python_modules: set("base64 ctypes json os pathlib requests subprocess urllib"),
        has_tool: |name| ["AskUserQuestion", "Bash", "Read"].contains(&name),
    };
    examine(&dir, &package, &package.contents(&|_| true).unwrap(), &runtime).unwrap()
}

fn review<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Reach {
    review_folder(&folder(files))
}

/// One rule's findings, as `path:line subject`.
fn found(reach: &Reach, rule: &str) -> Vec<String> {
    let findings = reach.findings.iter().filter(|it| it.rule == rule);
    findings.map(|it| format!("{}:{} {}", it.path, it.line, it.subject)).collect()
}

/// The rule finds just `expected` (`line subject`) in `text`, and nothing in its harmless twin.
#[track_caller]
fn check(rule: &str, path: &str, text: &str, expected: &str, twin: &str) {
    assert_eq!(found(&review(&[(path, text)]), rule), [format!("{path}:{expected}")]);
    assert_eq!(found(&review(&[(path, twin)]), rule), [""; 0]);
}
