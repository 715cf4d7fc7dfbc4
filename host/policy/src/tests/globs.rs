use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::rights;
use crate::Expectation::{Allow, Ask, Deny};
use crate::{Action, Expectation, Glob, GuestPath};

/// Returns the verdicts on reading `path`, with `pattern` in `deny.read` and then in `ask.read`.
fn evaluate_pattern(pattern: &str, path: &str) -> [Expectation; 2] {
    let action = Action::Read(GuestPath::workspace().join(path));
    ["deny", "ask"]
        .map(|key| rights(&format!("{key}.read = ['/workspace/{pattern}']")).judge(&action).kind())
}

#[test]
fn a_restriction_covers_what_its_pattern_means() {
    for (pattern, covered, uncovered) in [
        ("app/[tenant]/**", "app/[tenant]/a.ts", "app/admin/a.ts"),
        ("app/[team-id]/*.ts", "app/[team-id]/a.ts", "app/[team-id]/a.js"),
        ("app/[[...slug]]/**", "app/[[...slug]]/a", "app/slug/a"),
        ("app/[id]/q[1-4].csv", "app/[id]/q2.csv", "app/[id]/q5.csv"),
        (r"app/\[id\]/*", "app/[id]/a", "app/i/a"),
        ("Reports [20*]/*.csv", "reports [2026]/a.csv", "Reports [1999]/a.csv"),
        ("{{name}}/*.{csv, xls}", "{{name}}/a.xls", "{{name}}/a.txt"),
        ("{a,b}/*", "{a,b}/c", "c/c"),
        ("{hr/,legal/}", "hr/a", "hrx/a"),
        ("{a，b,c}/*", "a，b/x", "a/x"),
        ("key{,.bak}", "key", "key.txt"),
        ("工资?.csv", "工资表.csv", "工资表格.csv"),
        ("[甲乙]方/*", "乙方/a", "丙方/a"),
        ("[가-힣].txt", "\u{1112}\u{1161}\u{11ab}.txt", "a.txt"),
        ("caf?/*", "cafe\u{301}/a", "cafes/a"),
        ("caf[e\u{301}è]/*", "CAFÉ/a", "cafe/a"),
        ("[!é].txt", "è.txt", "e\u{301}.txt"),
        ("stra?e", "straße", "strasse"),
        ("straße/*", "STRASSE/a", "strase/a"),
        ("résumé*", "re\u{301}sume\u{301}.pdf", "resume.pdf"),
        ("resume*", "resumé.pdf", "resum.pdf"),
        ("报告［1］/*", "报告［1］/a", "报告1/a"),
        ("?.txt", "q\u{307}.txt", "qq.txt"),
        ("[[:digit:]].txt", "1.txt", "a.txt"),
        ("**.pub", "a/b/c.pub", "a/b/c.txt"),
        ("private/**", "private", "private2"),
        ("*/**", "a/b", "a"),
        (r"a\\b", r"a\b", "ab"),
        ("a[ ]/b", "a /b", "a/b"),
        (r"My\ Files", "My Files/a", "MyFiles/a"),
    ] {
        assert_eq!(evaluate_pattern(pattern, covered), [Deny, Ask], "{pattern} on {covered}");
        assert_eq!(evaluate_pattern(pattern, uncovered), [Allow; 2], "{pattern} on {uncovered}");
    }
}

#[test]
fn a_host_path_of_the_workspace_is_rejected() {
    let is_rejected = |entry: &str, workspace: &str| {
        let rights = rights(&format!("deny.read = ['{entry}']"));
        rights.reject_host_paths(Path::new(workspace)).is_err()
    };
    assert!(is_rejected("/home/Ann/project/private/**", "/home/Ann/project"));
    assert!(is_rejected("/home/ann", "/home/ann/project"));
    assert!(!is_rejected("/home", "/home/ann/project"));
    assert!(!is_rejected("/tmp/cache", "/tmp"));
    assert!(!is_rejected("/workspace/app/private", "/workspace/app"));
}

#[test]
fn deep_nesting_is_an_error() {
    let pattern = "{".repeat(1000) + &"}".repeat(1000);
    assert!(Glob::new(&pattern).unwrap_err().to_string().contains("nested more than 16"));
}

const PATTERN_TOKENS: &[&str] =
    &["a", "b", ".", "/", "*", "?", "/**/", "[ab]", "[!a]", "[a-c]", "{a,b/c}", "{*.a,{b,?}}"];

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn plain_ascii_paths_match_as_in_globset(
        tokens in vec(select(PATTERN_TOKENS), 1..5),
        paths in vec("[abc.]{1,2}(/[abc.]{1,2}){0,2}", 100),
    ) {
        let pattern = tokens.concat();
        let expected = globset::GlobBuilder::new(&pattern).literal_separator(true).build()?;
        let expected = expected.compile_matcher();
        let actual = Glob::new(&pattern)?;
        for path in paths {
            prop_assert_eq!(actual.is_match(&path), expected.is_match(&path), "{} on {}", pattern, path);
        }
    }

    #[test]
    fn a_valid_pattern_matches_its_own_text(pattern in r"[a/é*?\[\]{},!^:\\-]{0,12}") {
        for glob in [Glob::new(&pattern), Glob::for_restriction(&pattern)].into_iter().flatten() {
            prop_assert!(glob.is_match(&pattern));
        }
    }
}
