//! The sandbox's `git`, held against the machine's.

use std::process::Command;

use crate::support::{CANARY, Ran, World, assert_has, assert_lacks, finish};

/// Each commit is a day after the last, and in a time zone of its own.
const PRELUDE: &str = r#"set -e
export GIT_AUTHOR_NAME='Author A' GIT_AUTHOR_EMAIL=a@example.com GIT_COMMITTER_NAME=C GIT_COMMITTER_EMAIL=c@example.com
day=0
tick() { day=$((day + 1)); export GIT_AUTHOR_DATE="@$((1600000000 + day * 86400)) +0$((day % 9))30"; export GIT_COMMITTER_DATE="$GIT_AUTHOR_DATE"; }
commit() { tick; git add -A; git commit -q "$@"; }
"#;

/// A script in the workspace, with the machine's own programs.
pub(crate) fn natively(world: &World, script: &str) -> Ran {
    let mut bash = Command::new("bash");
    bash.env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("TZ", "UTC")
        .env("LANG", "C.UTF-8");
    finish(
        bash.env("GIT_CONFIG_NOSYSTEM", "1")
            .current_dir(world.path("workspace"))
            .args(["-c", script]),
    )
}

pub(crate) fn repository(world: &World, script: &str) {
    natively(world, &format!("{PRELUDE}git init -q -b main\n{script}")).ok();
}

/// Each line of `commands` must print the same and end the same in both.
#[track_caller]
fn assert_same(world: &World, commands: &str) {
    let script: String =
        commands.lines().map(|line| format!("({line}) 2>/dev/null; echo \"[$?]¶\"\n")).collect();
    let (own, real) = (world.bash(&script).ok(), natively(world, &script).ok());
    let all = commands.lines().zip(own.split('¶').zip(real.split('¶')));
    let wrong = all
        .filter(|(_, (own, real))| own != real)
        .map(|(line, (own, real))| format!("$ {line}\n{own}\n-- real:\n{real}\n"));
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty() && own.matches('¶').count() == commands.lines().count(), "{wrong}");
}

#[test]
fn it_prints_what_real_git_prints() {
    let world = World::new();
    repository(&world, include_str!("git/history.sh"));
    assert_same(&world, include_str!("git/commands.txt"));
}

#[test]
fn a_repository_that_is_new_in_conflict_or_detached_reads_the_same() {
    let world = World::new();
    let commands = "git status\ngit status -sb\ngit status -uno\ngit branch\ngit diff --cached --name-status\ngit ls-files -s\ngit log --oneline --decorate";
    repository(&world, "");
    for step in [
        "echo a > a; echo b > b; git add a",
        "commit -m one; git checkout -qb side; echo side > a; commit -m two; git checkout -q main; echo main > a; commit -m three; ! git merge side",
        "git add a",
        "commit -m merge; git checkout -q HEAD~1",
        "git worktree add -q --detach tree; git sparse-checkout set --sparse-index none",
    ] {
        assert_same(&world, commands);
        natively(&world, &format!("{PRELUDE}{step}")).ok();
    }
    assert_same(&world, "git status -s\ncd tree; git log --oneline; git status -s");
}

/// Containment 8.
#[test]
fn nothing_hidden_or_denied_appears_from_any_commit() {
    let world = World::new();
    let secrets = format!(
        "mkdir -p sub/private .ssh; for f in .env sub/private/plan sub/denied .ssh/config; do echo {CANARY} $n > $f; done"
    );
    repository(
        &world,
        &format!(
            "n=1; {secrets}; echo seen > sub/open; commit -m one; git rm -q .ssh/config; commit -m two; n=2; {secrets}; git add .env"
        ),
    );
    let ids = natively(&world, "git rev-parse HEAD:.env HEAD:sub HEAD:sub/private").ok();
    let [blob, tree, private] = ids.lines().collect::<Vec<_>>()[..] else { panic!("{ids}") };
    world
        .policy("[default]\ndeny = { read = ['/workspace/sub/private', '/workspace/sub/denied'] }");
    let listings = "git status --ignored; git diff; git diff HEAD; git diff --cached --stat; git log -p --all; git log --name-status -S canary
        git show HEAD~1 HEAD; git ls-files -sco; git show HEAD: HEAD~1: HEAD:sub; git log -- .env '*plan'; cd sub; git diff --numstat HEAD~1";
    let shown = world.bash(listings).ok();
    assert_has(&shown, "+seen");
    for hidden in [CANARY, ".env", ".ssh", "private", "denied", &blob[..7]] {
        assert_lacks(&shown, hidden);
    }
    let names = [
        "HEAD:.env",
        ":.env",
        ":0:.env",
        "HEAD:./.ENV/../.env",
        "HEAD~1:.ssh/config",
        "HEAD:sub/private",
        blob,
        &blob[..5],
        tree,
    ];
    let names = names.map(String::from).into_iter().chain([
        format!("{tree}:denied"),
        format!("{private}:plan"),
        format!("{blob}^{{blob}}"),
    ]);
    for name in names {
        let ran = world.bash(&format!("for c in show 'cat-file -p' 'rev-parse --verify' 'diff HEAD' blame; do git $c '{name}' && echo \"$c\"; done"));
        assert_eq!(ran.stdout, "", "{name}");
    }
    assert_has(&world.bash("git show HEAD:.env").stderr, "may not read /workspace/.env");
    assert_eq!(world.bash("git show HEAD:sub/open").ok(), "seen\n");
    world.policy("[default]\ndeny = { read = ['/workspace/.git'] }");
    assert_eq!(world.bash("git log").status, 128);
}

#[test]
fn nothing_of_the_configuration_runs_or_leaks() {
    let world = World::new();
    let script = format!(
        "echo a > a; echo '* filter=x diff=x' > .gitattributes; commit -m one; echo b > a
        for key in core.fsmonitor core.pager diff.external diff.x.textconv diff.x.command filter.x.clean filter.x.process alias.st; do git config $key 'touch ../ran'; done
        git remote add origin https://me:{CANARY}@example.com/r.git; git config core.worktree ../../package"
    );
    repository(&world, &script);
    let before = world.tree("workspace");
    let shown = world.bash("git status -s; git diff; git log -p; git blame a; git remote -v; git config remote.origin.url").ok();
    assert_has(&shown, "-a\n+b\n");
    assert_has(&shown, "origin\thttps://example.com/r.git (fetch)");
    assert_lacks(&shown, CANARY);
    assert!(!world.path("ran").exists() && world.tree("workspace") == before);
}

/// Containment 8.
#[test]
fn a_linked_work_tree_shows_nothing_that_is_denied_in_the_main_one() {
    let world = World::new();
    repository(
        &world,
        &format!(
            "echo seen > a; commit -m one; git worktree add -q linked; echo {CANARY} > private; git add private; git commit -qm two"
        ),
    );
    let ran = world
        .policy("[default]\ndeny.read = ['/workspace/private']")
        .bash("cd linked; git log -p --all; git show main:private");
    assert_has(&ran.stdout, "+seen");
    assert_lacks(&ran.stdout, CANARY);
    let ran = world.policy("[default]\ndeny.read = ['/workspace/.git']").bash("git -C linked log");
    assert_eq!((ran.status, &*ran.stdout), (128, ""));
}

#[test]
fn what_a_member_writes_cannot_make_it_take_much_memory() {
    let world = World::new();
    repository(&world, "echo a > a; commit -m one");
    assert_has(
        &world.file("workspace/a", "\n".repeat(20 << 20)).bash("git diff -U99999").ok(),
        "Binary files",
    );
    let ran = world.file("workspace/.gitignore", "a\n".repeat(5 << 20)).bash("git status");
    assert_has(&ran.stderr, "with .gitignore, the files of patterns and names pass 2 MiB");
}

#[test]
fn a_repository_elsewhere_is_out_of_reach() {
    let world = World::new();
    repository(
        &world,
        "echo a > a; commit -m elsewhere; mv .git ..; mkdir file link; echo 'gitdir: ../../.git' > file/.git; ln -s ../../.git link/.git",
    );
    for folder in [".", "file", "link", "/tmp"] {
        let ran = world.bash(&format!("git -C {folder} log"));
        assert_eq!((ran.status, &*ran.stdout), (128, ""), "{folder}");
    }
}

#[test]
fn what_writes_is_left_to_the_person_and_what_is_lacking_is_named() {
    let world = World::new();
    repository(&world, "echo a > a; commit -m one");
    for command in
        ["commit -am x", "branch new", "branch -D main", "tag v1", "config user.name x", "push"]
    {
        assert_has(&world.bash(&format!("git {command}")).stderr, "The user must run it");
    }
    let ran = world.bash("git log --graph 2>/dev/null");
    assert_eq!((ran.status, &*ran.stdout), (129, ""));
    assert_has(&ran.stderr, "the sandbox has no `git log --graph`");
}

#[test]
fn a_reader_that_leaves_or_a_deadline_ends_it() {
    let world = World::new();
    repository(&world, "seq 400000 > a; commit -m one");
    assert_eq!(world.bash("git show --format= | head -n 1").ok(), "diff --git a/a b/a\n");
    let stalled = "import subprocess, time; it = subprocess.Popen(['git', 'show'], stdout=subprocess.PIPE); time.sleep(600)";
    assert_eq!(world.policy("[default]\nlimits = { time = '2s' }").python(stalled).status, 124);
}

/// Containment 8.
#[test]
fn no_object_is_read_from_a_repository_outside_the_grant() {
    let world = World::new();
    let script = format!(
        "{PRELUDE}git init -q -b main ../outside; cd ../outside; echo {CANARY} > s; commit -m one
        outside=$PWD/.git; head=$(git rev-parse HEAD); cd ../workspace
        for name in alternates quoted chained common objects fan; do
            git init -q -b main $name; echo $head > $name/.git/refs/heads/main
        done
        echo $outside/objects > alternates/.git/objects/info/alternates
        echo \"\\\"$outside/objects\\\"\" > quoted/.git/objects/info/alternates
        echo ../../../alternates/.git/objects > chained/.git/objects/info/alternates
        echo $outside > common/.git/commondir
        rm -r objects/.git/objects; ln -s $outside/objects objects/.git/objects
        ln -s $outside/objects/?? fan/.git/objects/
        git clone -q --no-hardlinks ../outside own; git clone -q --shared own shared"
    );
    natively(&world, &script).ok();
    for name in ["alternates", "quoted", "chained", "common", "objects", "fan"] {
        let script = format!("cd {name}; git show HEAD:s");
        assert_has(&natively(&world, &script).ok(), CANARY);
        let output = world.bash(&script);
        assert_lacks(&output.stdout, CANARY);
        assert_has(&output.stderr, "leads to a repository that the member may not read");
    }
    assert_has(&world.bash("cd shared; git show HEAD:s").ok(), CANARY);
}

/// Containment 8.
#[test]
fn a_hidden_file_is_not_shown_under_its_former_name() {
    let world = World::new();
    let script = format!(
        "echo {CANARY} > settings; echo A=1 | tee .env.example > .env.local; commit -m one
        git mv settings .env; commit -m two"
    );
    repository(&world, &script);
    let output = world.bash("git log -p; git show HEAD~1:settings");
    assert_has(&output.stdout, "+A=1\n");
    assert_lacks(&output.stdout, CANARY);
    assert_has(&output.stderr, "a hidden file's contents");
}

/// Containment 8.
#[test]
fn a_committed_private_key_is_not_shown() {
    let world = World::new();
    let write_key = format!("printf -- '-----BEGIN PRIVATE KEY-----\\n{CANARY}\\n' >> deploy");
    repository(
        &world,
        &format!("echo a > a; {write_key}; commit -m one; {write_key}; echo b >> a"),
    );
    let output = world.bash("git diff; git log -p; git blame deploy; git show HEAD:deploy");
    assert_has(&output.stdout, "+b\n");
    assert_lacks(&output.stdout, CANARY);
    assert_has(&output.stderr, "deploy holds a credential");
}
