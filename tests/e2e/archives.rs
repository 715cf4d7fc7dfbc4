//! Installing from archives and git, whose entries a stranger has named.

use std::io::{Cursor, Write};
use std::process::Command;

use serde_json::json;
use tar::EntryType::{self, Char, Link, Regular, Symlink};

use crate::support::{World, assert_has};

const SKILL: &str = "---\nname: hello\n---\nGreets.";

fn zip(entries: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Gives an entry a name of the same length that the zip crate would not write.
fn renamed(mut zip: Vec<u8>, from: &[u8], to: &[u8]) -> Vec<u8> {
    while let Some(at) = zip.windows(from.len()).position(|it| it == from) {
        zip[at..at + to.len()].copy_from_slice(to);
    }
    zip
}

/// A skill, and one more entry.
fn tarball(name: &str, kind: EntryType, target: &str, declared: u64) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, kind, target, size) in [("SKILL.md", Regular, "", 0), (name, kind, target, declared)]
    {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_mode(0o644);
        header.set_size(size);
        header.set_cksum();
        tar.append(&header, &[][..]).unwrap();
    }
    tar.into_inner().unwrap()
}

#[track_caller]
fn assert_refused(name: &str, archive: Vec<u8>, why: &str) {
    let world = World::new();
    let ran = world.file(name, archive).install(&format!("../{name}"));
    assert_has(&ran.stderr, why);
    assert_eq!((ran.status, world.json(&["list"])), (1, json!([])));
    assert!(world.tree("home/staging").is_empty());
}

/// Containment 12.
#[test]
fn an_entry_that_leads_outside_or_is_no_file_refuses_the_whole_archive() {
    for (name, kind, target) in [
        ("../out", Regular, ""),
        ("/tmp/out", Regular, ""),
        ("device", Char, ""),
        ("hard", Link, "SKILL.md"),
        ("up", Symlink, "../.."),
        ("root", Symlink, "/etc/passwd"),
    ] {
        assert_refused("a.tar", tarball(name, kind, target, 0), name);
    }
    assert_refused("a.zip", zip(&[("SKILL.md", ""), ("..\\out", "")]), "out");
    World::new().file("a.tar", tarball("near", Symlink, "SKILL.md", 0)).install("../a.tar").ok();
}

/// Containment 13.
#[test]
fn entries_that_collide_are_refused() {
    assert_refused("a.zip", zip(&[("SKILL.md", ""), ("skill.MD", "")]), "collides");
    assert_refused("a.zip", zip(&[("SKILL.md", ""), ("\u{e9}", ""), ("e\u{301}", "")]), "collides");
    assert_refused("a.tar", tarball("SKILL.md", Regular, "", 0), "collides");
    let twice = renamed(zip(&[("SKILL.md", "a"), ("SKILL.xx", "b")]), b"SKILL.xx", b"SKILL.md");
    assert_refused("a.zip", twice, "one name");
}

/// Containment 14.
#[test]
fn what_is_past_a_limit_is_refused() {
    assert_refused("a.tar", tarball("huge", Regular, "", 2 << 30), "1 GiB");
    let names: Vec<_> = (0..=100_000).map(|number| number.to_string()).collect();
    assert_refused(
        "a.zip",
        zip(&names.iter().map(|name| (&**name, "")).collect::<Vec<_>>()),
        "100000 files",
    );
    assert_refused(
        "a.zip",
        zip(&[("SKILL.md", ""), (&format!("{}x", "a/".repeat(70)), "")]),
        "folders deep",
    );
    // Frontmatter that is too deep for YAML is read line by line.
    let deep = format!("---\nname: hello\nx: {}\n---\n", "[".repeat(100_000));
    World::new().file("a.zip", zip(&[("SKILL.md", &deep)])).install("../a.zip").ok();
}

#[test]
fn a_zip_from_macos_or_chinese_windows_installs_like_a_clean_one() {
    let saved = format!("\u{feff}{}", SKILL.replace('\n', "\r\n"));
    let entries = [
        ("hello/SKILL.md", &*saved),
        ("hello/WWWW.md", "notes"),
        ("__MACOSX/hello/._SKILL.md", ""),
    ];
    let world = World::new();
    world
        .file("a.ZIP", renamed(zip(&entries), b"WWWW", b"\xcb\xb5\xc3\xf7"))
        .install("../a.ZIP")
        .ok();
    assert_eq!(
        world.cli(&["exec", "hello", "--", "ls", "/experts/hello"]).ok(),
        "SKILL.md\n说明.md\n"
    );
    assert_has(&world.cli(&["prompt", "hello"]).ok(), "hello");
}

#[test]
fn a_name_is_utf8_if_it_says_so_and_not_by_chance() {
    let world = World::new();
    let entries = [("hello/SKILL.md", SKILL), ("hello/WWWW.md", ""), ("hello/한국.md", "")];
    world
        .file("a.zip", renamed(zip(&entries), b"WWWW", b"\xc4\xbf\xc2\xbc"))
        .install("../a.zip")
        .ok();
    let installed = world.tree("home/plugins/marketplaces/local/plugins/hello");
    assert_eq!(installed.keys().collect::<Vec<_>>(), ["SKILL.md", "目录.md", "한국.md"]);
}

/// Containment 15.
#[test]
fn a_git_source_runs_nothing() {
    let (world, folder) = (World::new(), "repository/teams/hello");
    let trap = format!("touch {}", world.path("ran").display());
    world
        .file(&format!("{folder}/SKILL.md"), SKILL)
        .file(&format!("{folder}/.gitattributes"), "* filter=trap")
        .file(
            "repository/.gitmodules",
            format!("[submodule \"s\"]\npath = teams/hello/s\nurl = ext::{trap}"),
        );
    let git = |args: &str| {
        let mut git = Command::new("git");
        git.current_dir(world.path("repository")).args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@a.test",
        ]);
        assert!(git.args(args.split(' ')).output().unwrap().status.success(), "{args}");
    };
    let submodule =
        format!("update-index --add --cacheinfo 160000,{},teams/hello/s", "1".repeat(40));
    [
        "init",
        "add .",
        &submodule,
        "commit -m one",
        "tag v1",
        "tag stable",
        "rm -r --cached teams",
        "commit -m two",
    ]
    .into_iter()
    .for_each(git);
    world.file("user/.gitconfig", format!("[filter \"trap\"]\nsmudge = {trap}\nrequired = true"));

    let url = format!("file://{}", world.path("repository").display());
    let install = |source: &str| {
        crate::support::finish(
            world.guildhall(&["install", "--yes", "--", source]).env("HOME", world.path("user")),
        )
    };
    for source in [
        format!("--upload-pack={trap} ://"),
        format!("ext::{trap} ://"),
        format!("{url}#--upload-pack={trap}"),
        format!("{url}#:teams/hello"),
    ] {
        assert_eq!(install(&source).status, 1, "{source}");
    }
    assert_has(&install(&format!("{url}#v1:teams/hello")).ok(), "Installed hello@local.");
    assert!(!world.path("ran").exists());
    // The same commit under another name is another thing to follow.
    install(&format!("{url}#stable:teams/hello")).ok();
    assert_eq!(world.json(&["list"])[0]["origin"]["git"]["reference"], "stable");
}
