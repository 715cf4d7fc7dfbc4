//! Scripts with what they print under bash 5.2 and GNU's utilities, in an empty `/workspace`.
//!
//! In `transcripts/`, a blank line ends a case. Its script follows `$ `, and its standard output
//! `|`. `\` marks a last line without a newline, and `? ` a status other than 0.

use std::fs;
use std::path::Path;

use crate::support::World;

fn lines<'a>(case: &'a str, mark: &'a str) -> impl Iterator<Item = &'a str> {
    case.split('\n').filter_map(move |line| line.strip_prefix(mark))
}

fn check(name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/shell/transcripts");
    let text = fs::read_to_string(folder.join(name).with_extension("txt")).unwrap();
    for case in text.split("\n\n") {
        let script = lines(case, "$ ").collect::<Vec<_>>().join("\n");
        let mut expected: String = lines(case, "|").flat_map(|line| [line, "\n"]).collect();
        expected.extend(lines(case, "\\"));
        let status = lines(case, "? ").next().map_or(0, |status| status.parse().unwrap());
        let ran = World::new().bash(&script);
        assert_eq!((ran.stdout, ran.status), (expected, status), "{script}\n{}", ran.stderr);
    }
}

#[test]
fn language() {
    check("language");
}

#[test]
fn errexit() {
    check("errexit");
}

#[test]
fn descriptors() {
    check("descriptors");
}

#[test]
fn processes() {
    check("processes");
}

#[test]
fn text() {
    check("text");
}

#[test]
fn files() {
    check("files");
}
