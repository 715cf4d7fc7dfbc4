//! Credentials are hidden by name and by contents, under every name that they have.

use std::fs;

use crate::support::{Fixture, WORKSPACE, assert_asks, assert_denied};

const KEY: &str = "-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n";

#[test]
fn credentials_are_hidden_by_name() {
    let fixture = Fixture::new();
    let paths = ["a/Credentials.json", "prod.tfvars", ".codex/auth.json", ".psql_history", "x.p8"];
    paths.iter().for_each(|path| _ = fixture.write(path, "secret"));
    let run = fixture.start_run();
    paths.iter().for_each(|path| assert_denied(run.read(path), path));
}

#[test]
fn a_key_under_any_name_cannot_be_read_altered_or_moved_out() {
    let fixture = Fixture::new();
    fixture.write("keys/deploy", KEY).symlink("shortcut", "keys/deploy");
    let run = fixture.start_run();
    assert_denied(run.read("keys/deploy"), "reading");
    assert_denied(run.read("shortcut"), "reading through a link");
    assert_denied(run.open_for_writing("keys/deploy", false), "overwriting its header");
    assert_denied(run.write("keys/deploy", ""), "replacing");
    assert_denied(run.rename("keys/deploy", "/tmp/deploy"), "moving it");
    assert_denied(run.rename("keys", "/tmp/keys"), "moving its directory");
    run.rename("keys", "other").unwrap();
    assert_denied(run.read("other/deploy"), "reading after a rename");
}

#[test]
fn a_run_reads_the_key_that_it_wrote_until_the_user_changes_it() {
    let fixture = Fixture::new();
    let run = fixture.start_run();
    run.write("replaced", KEY).unwrap();
    run.overwrite("overwritten", KEY).unwrap();
    assert!(run.read("replaced").is_ok() && run.read("overwritten").is_ok());
    fixture.write("replaced", &format!("{KEY}the user's own"));
    assert_denied(run.read("replaced"), "the user's key");
}

#[test]
fn hiding_and_deny_follow_symbolic_and_hard_links() {
    let mut fixture = Fixture::new();
    fixture.policy_text = "deny.read = ['/workspace/private', '/workspace/hr']".into();
    fixture
        .write("config/dev.conf", "secret")
        .write("config/public.conf", "public")
        .symlink("app/.env", "../config/dev.conf")
        .write("data/pay.csv", "secret")
        .symlink("private", "data")
        .write(".netrc", "secret")
        .write("hr/list", "secret")
        .write("../user/.aws/config", "secret");
    for (original, link) in [
        (".netrc", "1"),
        ("hr/list", "2"),
        ("config/dev.conf", "3"),
        ("../user/.aws/config", "4"),
        ("config/public.conf", "5"),
    ] {
        fs::hard_link(fixture.get_path(original), fixture.get_path(link)).unwrap();
    }
    let run = fixture.start_run();
    for path in ["config/dev.conf", "data/pay.csv", "1", "2", "3", "4"] {
        assert_denied(run.read(path), path);
        assert_denied(run.append(path, "x"), path);
    }
    assert_eq!(run.read("5").unwrap(), b"public");
    assert_eq!(run.view.list(&WORKSPACE(), "config").unwrap().len(), 1);
    assert_eq!(run.view.report_unlisted(&WORKSPACE(), "config").unwrap(), 1);
}

#[test]
fn a_link_that_a_deny_passes_through_is_not_removed() {
    let mut fixture = Fixture::new();
    fixture.policy_text = "deny.read = ['/workspace/current/pay.csv']".into();
    fixture.write("2026/pay.csv", "secret").symlink("current", "2026");
    let run = fixture.start_run();
    assert_denied(run.read("2026/pay.csv"), "the target");
    assert_asks(run.remove("current"), "removing the link");
}

#[test]
fn a_link_whose_target_ends_in_a_slash_leads_only_to_a_directory() {
    let fixture = Fixture::new();
    fixture.write("d/a", "a").symlink("to-file", "d/a/").symlink("to-directory", "d/");
    let run = fixture.start_run();
    assert!(run.read("to-file").is_err());
    assert_eq!(run.read("to-directory/a").unwrap(), b"a");
}

#[test]
fn unprotect_reveals_a_file_whatever_hides_it() {
    let mut fixture = Fixture::new();
    fixture.policy_text = "unprotect = ['/workspace/tls.pem', '/workspace/fixtures']".into();
    fixture.write("certs/tls", KEY).symlink("tls.pem", "certs/tls").write("fixtures/key", KEY);
    let run = fixture.start_run();
    for path in ["tls.pem", "certs/tls", "fixtures/key"] {
        run.read(path).unwrap_or_else(|error| panic!("{path}: {error}"));
    }
}
