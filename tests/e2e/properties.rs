//! Random file operations and random policies, through the real sandbox.

use std::fs;

use guildhall_app::{AuditEvent, Expectation, Undone};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Engine, Store};
use wasmtime_wasi::p2::pipe::{MemoryInputPipe, MemoryOutputPipe};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxView, WasiView};

use crate::support::{CANARY, Inside, World, probe, seeded};

const OPERATIONS: [&str; 19] = [
    "read", "stat", "lstat", "readlink", "list", "write", "write", "append", "create", "patch",
    "resize", "touch", "mkdir", "mkdir", "rmdir", "remove", "rename", "rename", "link",
];

/// Lines for the probe, on paths of these names.
fn operations(names: &'static [&'static str]) -> impl Strategy<Value = Vec<String>> {
    let names = move || prop_oneof![3 => vec(select(names), 1), 2 => vec(select(names), 2), 1 => vec(select(names), 3)];
    let path = move || {
        (names(), select(&["", "", "", "", "", "/"][..]))
            .prop_map(|(names, end)| format!("/workspace/{}{end}", names.join("/")))
    };
    let line = (select(&OPERATIONS[..]), path(), path())
        .prop_map(|(operation, a, b)| format!("{operation} {a} {b}"));
    vec(line, 1..60)
}

/// Fills a folder afresh.
fn furnish(world: &World, root: &str) {
    drop(fs::remove_dir_all(world.path(root)));
    for file in ["a", "d/a", "d/e/b"] {
        world.file(&format!("{root}/{file}"), file);
    }
    for (link, target) in [("to-a", "a"), ("to-d", "d"), ("d/to-a", "../a"), ("to-b", "b")] {
        world.link(&format!("{root}/{link}"), target);
    }
}

/// Containment 1 to 5 and 9, at random.
#[test]
fn random_operations_touch_no_canary_and_are_undone() {
    const NAMES: &[&str] = &[
        "a", "b", "d", "d", "e", "to-a", "to-d", "..", "out", "abs", "shared", "fixed", ".env",
        "alias", ".vscode", "outside",
    ];
    let inside = Inside::new();
    let world = &inside.world;
    world.file("outside/a", CANARY).policy("[default]\ndeny.write = ['/workspace/fixed']");
    let outside = world.tree("outside");
    proptest!(seeded(200), |(lines in operations(NAMES))| {
        furnish(world, "workspace");
        world.file("workspace/.env", CANARY).file("workspace/fixed/a", "fixed").link("workspace/alias", ".env");
        world.link("workspace/out", "../outside").link("workspace/abs", world.path("outside/a"));
        world.file("twin/a", "twin");
        fs::hard_link(world.path("twin/a"), world.path("workspace/shared")).unwrap();
        let (before, twin) = (world.tree("workspace"), world.tree("twin"));

        let (results, _) = inside.exec(&["probe"], &lines.join("\n"));
        prop_assert_eq!(results.len(), lines.len());
        prop_assert!(!results.concat().contains(CANARY));
        prop_assert_eq!((&world.tree("outside"), &world.tree("twin")), (&outside, &twin));
        let guarded = |tree: std::collections::BTreeMap<String, String>| {
            let is_guarded = |path: &str| path.starts_with("fixed") || path.contains(".env") || path.contains(".vscode");
            tree.into_iter().filter(|(path, _)| is_guarded(path)).collect::<Vec<_>>()
        };
        prop_assert_eq!(guarded(world.tree("workspace")), guarded(before.clone()));

        let undone = inside.environment().undo(None, &world.path("workspace"), false).unwrap().paths;
        prop_assert!(undone.iter().all(|(_, it)| matches!(it, Undone::Restored | Undone::Removed | Undone::MovedBack(_))), "{undone:?}");
        prop_assert_eq!(world.tree("workspace"), before);
    });
}

struct Stock(WasiCtx, ResourceTable);

impl WasiView for Stock {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

#[test]
fn random_operations_go_as_on_stock_wasmtime_apart_from_making_links() {
    const NAMES: &[&str] = &["a", "b", "c", "d", "d", "e", "to-a", "to-b", "to-d", "d/e/..", "d/."];
    let (inside, engine) = (Inside::new(), Engine::default());
    let (world, mut linker) = (&inside.world, Linker::new(&engine));
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker).unwrap();
    let component = Component::new(&engine, probe()).unwrap();
    let on_stock = |lines: String| {
        let (mut wasi, output) = (WasiCtx::builder(), MemoryOutputPipe::new(1 << 20));
        wasi.stdin(MemoryInputPipe::new(lines)).stdout(output.clone());
        wasi.preopened_dir(world.path("stock"), "/workspace", FsPerms::ReadWrite).unwrap();
        let mut store = Store::new(&engine, Stock(wasi.build(), ResourceTable::new()));
        let command = wasmtime_wasi::p2::bindings::sync::Command::instantiate(
            &mut store, &component, &linker,
        )
        .unwrap();
        command.wasi_cli_run().call_run(&mut store).unwrap().unwrap();
        String::from_utf8(output.contents().into()).unwrap()
    };
    let without_times = |root| {
        let tree = world.tree(root).into_iter();
        tree.map(|(path, what)| (path, what.split(" at ").next().map(String::from)))
            .collect::<Vec<_>>()
    };
    proptest!(seeded(200), |(lines in operations(NAMES))| {
        ["workspace", "stock"].iter().for_each(|root| furnish(world, root));
        let (results, trouble) = inside.exec(&["probe"], &lines.join("\n"));
        for event in &trouble {
            prop_assert!(event.to_string().contains("guests create no links"), "{event}");
        }
        let is_denied = |(line, result): &(&String, &String)| {
            *result == "error PermissionDenied" && (line.starts_with("link") || line.starts_with("rename"))
        };
        let (kept, ours): (Vec<_>, Vec<_>) = lines.iter().zip(&results).filter(|it| !is_denied(it)).unzip();
        let theirs = on_stock(kept.iter().map(|line| format!("{line}\n")).collect());
        prop_assert_eq!(ours.len(), theirs.lines().count());
        for ((line, ours), theirs) in kept.iter().zip(ours).zip(theirs.lines()) {
            let words: Vec<_> = line.split(' ').collect();
            let is_odd = |path: &&str| path.ends_with(['/', '.']);
            match (words[0], words[1..].iter().position(is_odd)) {
                // Stock drops the slash here. We answer as Linux does.
                ("lstat", Some(0)) => {}
                // Systems differ in which error this is.
                ("create" | "remove" | "rmdir", Some(0)) | ("rename", Some(_)) => {
                    prop_assert_eq!(ours.starts_with("ok"), theirs.starts_with("ok"), "{}", line);
                }
                _ => prop_assert_eq!(ours, theirs, "{}", line),
            }
        }
        prop_assert_eq!(without_times("workspace"), without_times("stock"));
    });
}

#[test]
fn explain_agrees_with_the_sandbox() {
    const PATHS: &[&str] =
        &["", "a", "d", "d/a", "d/e", "d/e/b", "d/.env", "D/A", ".vscode", ".vscode/a"];
    const FILES: &[&str] = &[
        "a",
        "d/a",
        "d/e/b",
        "d/.env",
        ".vscode/a",
        "to-a",
        "to-d/a",
        "to-d/e/b",
        "out",
        "/data/a",
        "/data/.env",
        "/etc/a",
    ];
    const RULES: &[&str] = &[
        "http://a.test",
        "GET http://a.test/v1/",
        "http://*.a.test",
        "POST http://b.a.test/v1/x",
        "http://10.0.0.1",
    ];
    const REQUESTS: &[&str] = &[
        "GET http://a.test/",
        "GET http://a.test/v1/x",
        "POST http://A.test./v1/x",
        "POST http://b.a.test/v1/x/y",
        "GET http://b.a.test/v1/%2e%2e/",
        "GET http://10.0.0.1/",
    ];
    let inside = Inside::new();
    let world = &inside.world;
    furnish(world, "workspace");
    world
        .file("workspace/d/.env", "")
        .file("workspace/.vscode/a", "")
        .file("data/a", "")
        .file("data/.env", "");
    world.link("workspace/out", "../data/a");
    ["a.test", "b.a.test"].iter().for_each(|name| inside.internet.name(name, &["93.184.216.34"]));

    let list = |key: &'static str, entries: &'static [&'static str], prefix: &'static str| {
        let entries = vec(select(entries).prop_map(move |entry| format!("{prefix}{entry}")), 0..3);
        proptest::option::of(entries.prop_map(move |entries| format!("{key} = {entries:?}\n")))
            .prop_map(Option::unwrap_or_default)
    };
    let paths = ["read", "write", "unprotect", "deny.read", "deny.write", "ask.read", "ask.write"]
        .map(|key| list(key, PATHS, "/workspace/"));
    let rules = ["net", "deny.net", "ask.net"].map(|key| list(key, RULES, ""));
    let seen = std::sync::Mutex::new(std::collections::BTreeSet::new());
    proptest!(seeded(40), |(paths in paths, rules in rules, writable: bool)| {
        let mount = format!("mount = [{{ host = 'data', at = '/data', write = {writable} }}]");
        world.policy(&format!("[default]\n{}{}{mount}", paths.concat(), rules.concat()));
        let files = FILES.iter().flat_map(|file| ["read", "write"].map(|verb| {
            format!("{verb} {}{file}", if file.starts_with('/') { "" } else { "/workspace/" })
        }));
        for action in files.chain(REQUESTS.iter().map(ToString::to_string)) {
            let (results, trouble) = if action.contains("://") { inside.request(&[&action]) } else { inside.exec(&["probe"], &action) };
            let explained = inside.host.explain(&inside.target(), None, &action).unwrap();
            let succeeded = results[0].starts_with("ok") || results[0].contains("HTTP/1.1");
            prop_assert_eq!(succeeded, explained.verdict == Expectation::Allow, "{}", action);
            if let Some(AuditEvent::Denial(denial)) = trouble.first() {
                let nobody = if explained.verdict == Expectation::Ask { ", and there is nobody to ask" } else { "" };
                prop_assert_eq!(&denial.rule.text, &(explained.rule.text + nobody), "{}", action);
                prop_assert_eq!((&denial.rule.origin, &denial.fix), (&explained.rule.origin, &explained.fix));
            }
            prop_assert_eq!(trouble.is_empty(), succeeded, "{}", action);
            seen.lock().unwrap().insert((action.contains("://"), explained.verdict));
        }
    });
    assert_eq!(seen.lock().unwrap().len(), 6, "each verdict came up, for files and for requests");
}
