//! Large data, and data that is not UTF-8, arrive unchanged.

use crate::support::{World, piped};

const SIZE: usize = 50_000_000;

fn repeated(line: &[u8]) -> Vec<u8> {
    [&line.repeat(8), &b"\n"[..]].concat().repeat(SIZE / (8 * line.len()))
}

#[track_caller]
fn assert_passes(data: &[u8], scripts: &[&str]) {
    for script in scripts {
        let output = piped(&mut World::new().exec(&["bash", "-c", script]), data);
        assert!(output == data, "{script}: {} bytes of {}", output.len(), data.len());
    }
}

const PIPES_AND_FILES: &str = "cat | tee a | python3 -c 'import shutil, sys
shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)' |
node -e 'process.stdin.pipe(process.stdout)' | bash -c cat >b; cmp a b && cat <b";
const SED: &str = "sed s/absent-word/x/";
const VARIABLE: &str = r#"v=$(cat); printf '%s\n' "$v""#;

#[test]
fn text() {
    assert_passes(&repeated("plain text, 中文 ".as_bytes()), &[PIPES_AND_FILES, SED, VARIABLE]);
}

#[test]
fn gbk() {
    assert_passes(&repeated(b"\xd6\xd0\xce\xc4\x81\x5c text "), &[PIPES_AND_FILES, SED, VARIABLE]);
}

#[test]
fn binary() {
    // Every byte, and the characters by which the shell carries bytes through its strings.
    let line: Vec<_> = (0..=u8::MAX).chain("\u{10FE80}\u{10FEFF}".bytes()).collect();
    assert_passes(&repeated(&line), &[PIPES_AND_FILES, SED]);
    // As in bash, a variable cannot hold a NUL.
    assert_passes(&repeated(&line[1..]), &[VARIABLE]);
}
