use super::{rights, verdict};
use crate::{GuestPath, Rights};

/// The verdicts on reading and on writing.
fn verdicts(rights: &Rights, path: &str) -> [String; 2] {
    ["read", "write"].map(|verb| verdict(rights, &format!("{verb} {path}")).to_string())
}

#[test]
fn the_built_in_default() {
    let open = "a.txt .env.example src/.env.local.sample id_rsa.pub .github/x.md .cargo .claude \
                .claude/hookify.x.local.md .codebuddy/loop.local.md.tmp.7 /tmp/.env /mission/a";
    let hidden = ".env a/.env.local .ENV .ｅｎｖ .e\u{200c}nv .ssh/config .\u{df}h a/b.PEM \
                  .git/config /etc .git/.env.example a/.aws/.env.example .config/gcloud/a";
    let protected = ".vscode/tasks.json a/.github/workflows/ci.yml .cargo/config.toml a/b.pth \
                     AGENTS.md a/Claude.local.md .claude/settings.json .claude/CLAUDE.local.md \
                     .claude/skills/a.local.md .claude/a.local.md/a.local.md .v\u{17f}code";
    let read_only = ".git a/.GIT /experts/desk/.env /usr/lib /";
    for (paths, expected) in [
        (open, ["allow", "allow"]),
        (hidden, ["deny", "deny"]),
        (protected, ["allow", "ask"]),
        (read_only, ["allow", "deny"]),
    ] {
        for path in paths.split_whitespace() {
            assert_eq!(verdicts(&rights(""), path), expected, "{path}");
        }
    }
}

#[test]
fn unprotect_lifts_only_what_it_names() {
    let rights = rights(
        "unprotect = ['/workspace/.vscode', '/workspace/.claude', '/workspace/.aws/config']",
    );
    assert_eq!(verdicts(&rights, ".vscode/tasks.json"), ["allow", "allow"]);
    assert_eq!(verdicts(&rights, ".claude/settings.json"), ["allow", "allow"]);
    assert_eq!(verdicts(&rights, ".vscode/.env"), ["deny", "deny"]);
    assert_eq!(verdicts(&rights, ".aws/config"), ["allow", "allow"]);
    assert_eq!(verdicts(&rights, ".aws/credentials"), ["deny", "deny"]);
    assert!(rights.reveals(&GuestPath::workspace().join(".aws"), &Default::default()));
}

#[test]
fn a_full_width_slash_is_part_of_a_name() {
    let rights = rights("deny.read = ['/workspace/*.csv']");
    assert_eq!(verdicts(&rights, "2026／01.csv"), ["deny", "deny"]);
    assert_eq!(verdicts(&rights, "2026/01.csv"), ["allow", "allow"]);
}

#[test]
fn the_way_to_a_grant_is_revealed_and_nothing_beside_it() {
    let rights = rights("read = ['/workspace/a/b']\nwrite = []");
    let revealed = ["", "a", "a/b/c", "a/c", "d"]
        .map(|p| rights.reveals(&GuestPath::workspace().join(p), &Default::default()));
    assert_eq!(revealed, [true, true, true, false, false]);
}
