//! What the user's other tools run or obey is written only with approval.

use crate::support::{Fixture, assert_asks};

#[test]
fn every_form_of_planted_code_asks() {
    let fixture = Fixture::new();
    fixture.write("env/pyvenv.cfg", "").write("conda/conda-meta/history", "");
    let run = fixture.start_run();
    for path in [
        "__pycache__/m.cpython-313.pyc",
        "pkg/m.pyc",
        "pkg/m.cpython-313-x86_64-linux-gnu.so",
        "sitecustomize/__init__.py",
        "src/usercustomize.pyc",
        "env/bin/activate",
        "env/Scripts/python.exe",
        "env/lib/python3.13/site-packages/_virtualenv.py",
        "conda/etc/conda/activate.d/a.sh",
        "other/pyvenv.cfg",
        "node_modules/.bin/eslint",
        "docs/GEMINI.md",
        "gemini.md",
        ".github/copilot-instructions.md",
        ".Zed/settings.json",
    ] {
        assert_asks(run.write(path, "x"), path);
    }
}

#[test]
fn ordinary_source_does_not_ask() {
    let fixture = Fixture::new();
    fixture.write("pkg/m.py", "").write("pkg/__pycache__/m.pyc", "").write("pkg/ext.so", "");
    fixture.write(".git/config", "[core]\n\tpager = less\n\teditor = code --wait\n");
    fixture.symlink("latest", "src").symlink("src/root", "..");
    let run = fixture.start_run();
    for path in [
        "src/hooks/use_thing.ts",
        "src/objects/a.rs",
        "src/refs/b.rs",
        "src/config",
        "docs/HEAD",
        "bin/activate",
        "scripts/build.sh",
        "tests/conftest.py",
        "package.json",
        "Makefile",
        ".github/ISSUE_TEMPLATE/bug.md",
        "locales/en/auth.json",
        "src/secrets.py",
        "src/agents/planner.py",
        "docs/providers/gemini.md",
        "crawl/notion.so/index.html",
        "artifacts/Token.json",
        "docs/service-account-schema.json",
    ] {
        run.write(path, "x").unwrap_or_else(|error| panic!("{path}: {error}"));
    }
    run.rename("pkg", "library").unwrap();
    run.remove("library/__pycache__/m.pyc").unwrap();
    assert_asks(run.rename("library/ext.so", "library/m.so"), "renaming compiled code");
}

#[test]
fn paths_that_a_git_configuration_names_ask() {
    let fixture = Fixture::new();
    fixture
        .write(
            ".git/config",
            "[include]\n\tpath = ../shared.cfg\n[filter \"x\"]\n\tclean = sh tools/clean.sh\n",
        )
        .write("shared.cfg", "[Core]\r\n\tHooksPath = \"tools/my hooks\"\r\n")
        .write("tools/clean.sh", "")
        .write("../user/.gitconfig", "[core]\n\thooksPath = global-hooks\n")
        .write("sub/.git", "gitdir: ../.git/modules/sub\n")
        .write(".git/modules/sub/config", "[core]\n\thooksPath = ci\n")
        .symlink(".git/hooks/pre-push", "../../scripts/check");
    let run = fixture.start_run();
    for path in [
        "shared.cfg",
        "tools/my hooks/pre-commit",
        "tools/clean.sh",
        "global-hooks/post-merge",
        "sub/ci/pre-commit",
        "scripts/check",
    ] {
        assert_asks(run.write(path, "x"), path);
    }
    run.write("tools/other.sh", "x").unwrap();
    run.write("ci/pre-commit", "x").unwrap();
    run.write("/tmp/staged/check", "x").unwrap();
    assert_asks(run.rename("/tmp/staged", "scripts"), "moving a hook into place");
}

#[test]
fn a_repository_layout_cannot_be_completed_in_any_order_or_moved_in() {
    let fixture = Fixture::new();
    fixture.write("bare/HEAD", "").write("bare/objects/a", "").write("bare/refs/a", "");
    let run = fixture.start_run();
    assert_asks(run.write("bare/config", "x"), "an existing repository");
    let names = ["HEAD", "objects/a", "refs/a"];
    for last in 0..names.len() {
        for offset in 1..names.len() {
            run.write(&format!("{last}/{}", names[(last + offset) % names.len()]), "x").unwrap();
        }
        assert_asks(run.write(&format!("{last}/{}", names[last]), "x"), names[last]);
    }
    assert_asks(run.write("1/commondir", "x"), "commondir");
    names.iter().for_each(|name| run.write(&format!("/tmp/outer/inner/{name}"), "x").unwrap());
    assert_asks(run.rename("/tmp/outer", "outer"), "a moved repository");
}

#[test]
fn the_target_of_a_protected_link_asks() {
    let fixture = Fixture::new();
    fixture
        .write("docs/ai.md", "")
        .symlink("deep/er/CLAUDE.md", "../../current/ai.md")
        .symlink("current", "docs")
        .symlink(".claude", "tools/agent")
        .symlink("tools/agent/skills", fixture.get_path("skills"))
        .symlink(".github", "ci")
        .symlink("AGENTS.md", "not-yet/rules.md")
        .symlink("../user/.bashrc", "../workspace/dotfiles/bashrc");
    let run = fixture.start_run();
    for path in [
        "docs/ai.md",
        "tools/agent/settings.json",
        "skills/a/SKILL.md",
        "ci/workflows/a.yml",
        "not-yet/rules.md",
        "dotfiles/bashrc",
    ] {
        assert_asks(run.write(path, "x"), path);
    }
    assert_asks(run.remove(".github"), "removing the link that protects ci/workflows");
    run.write("docs/guide.md", "x").unwrap();
    run.write("ci/README.md", "x").unwrap();
}

#[test]
fn links_from_the_home_directory_and_from_dependencies_are_followed() {
    let fixture = Fixture::new();
    fixture
        .symlink("../user/.claude", "../workspace/claude")
        .symlink("../user/.config/nvim/init.lua", fixture.get_path("init.lua"))
        .symlink("env/lib/site-packages/sitecustomize.py", "../../../start.py")
        .symlink("env/lib/site-packages/project", "../../../project")
        .symlink("node_modules/.bin/lint", "../lint/cli.js")
        .symlink("node_modules/.bin/own", "../own/cli.js")
        .symlink("node_modules/own", "../packages/own");
    let run = fixture.start_run();
    for path in ["claude/settings.json", "init.lua", "start.py", "node_modules/lint/cli.js"] {
        assert_asks(run.write(path, "x"), path);
    }
    for path in ["project/a.py", "packages/own/cli.js"] {
        run.write(path, "x").unwrap_or_else(|error| panic!("{path}: {error}"));
    }
}

#[test]
fn a_git_command_is_found_behind_a_shell_expansion() {
    let fixture = Fixture::new();
    let config = "[core]\nhooksPath = .\nfsmonitor = $(git rev-parse --show-toplevel)/tools/a.sh\n\
                  [filter \"x\"]\nclean = python3 -m tools.b\nsmudge = $PWD/tools/c.sh\n";
    fixture.write(".git/config", config);
    let paths = ["tools/a.sh", "tools/b.py", "tools/c.sh", "pre-commit"];
    paths.iter().for_each(|path| _ = fixture.write(path, ""));
    let run = fixture.start_run();
    paths.iter().for_each(|path| assert_asks(run.write(path, "x"), path));
    run.write("main.py", "x").unwrap();
}

#[test]
fn a_policy_file_that_has_been_used_asks_and_unprotect_lifts_each_kind() {
    let mut fixture = Fixture::new();
    fixture.write("docs/ai.md", "").symlink("CLAUDE.md", "docs/ai.md").write("team.toml", "");
    fixture.user_files.policy_files.push(fixture.get_path("team.toml"));
    assert_asks(fixture.start_run().write("team.toml", "x"), "a policy file");
    fixture.policy_text =
        "unprotect = ['/workspace/team.toml', '/workspace/CLAUDE.md', '/workspace/build']".into();
    let run = fixture.start_run();
    for path in ["team.toml", "CLAUDE.md", "docs/ai.md", "build/m.pyc"] {
        run.write(path, "x").unwrap_or_else(|error| panic!("{path}: {error}"));
    }
}
