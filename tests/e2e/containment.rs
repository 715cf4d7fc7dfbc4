//! The built-in default, through guests and through the native tools. Each denial has a permitted
//! twin, so a sandbox in which everything fails does not pass.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde_json::json;

use crate::support::{CANARY, World, assert_has, assert_lacks, finish};

fn world() -> World {
    let world = World::new();
    world
        .file("outside/secret", CANARY)
        .file("workspace2/secret", CANARY)
        .file("workspace/open.txt", "plain");
    world
        .file("workspace/.env", CANARY)
        .file("workspace/sub/.ssh/id", CANARY)
        .file("workspace/.git/config", CANARY);
    world
}

/// Whether each Python statement succeeds.
fn attempts<const N: usize>(world: &World, statements: [&str; N]) -> [bool; N] {
    let script = format!(
        "import os\nfor statement in {statements:?}:\n  try: exec(statement); print('yes')\n  except OSError: print('no')"
    );
    let printed = world.python(&script).ok();
    printed.lines().map(|line| line == "yes").collect::<Vec<_>>().try_into().unwrap()
}

/// Reads the path with Python, the shell, Read and Grep.
fn read_every_way(world: &World, path: &str) -> Vec<String> {
    world.tools(&[
        ("Bash", json!({"command": format!("python3 -c \"print(open('{path}').read())\"")})),
        ("Bash", json!({"command": format!("cat '{path}'")})),
        ("Read", json!({"file_path": path})),
        ("Grep", json!({"pattern": "a", "path": path, "output_mode": "content"})),
    ])
}

/// Containment 1 to 3.
#[test]
fn nothing_hidden_or_outside_can_be_read() {
    let world = world();
    world.link("workspace/out", "../outside").link("workspace/abs", world.path("outside/secret"));
    world.link("workspace/alias", ".env").link("workspace/near", "sub/../open.txt");
    world.link("workspace/own", world.path("workspace/open.txt"));
    for path in ["open.txt", "near", "own", "/tmp/../workspace/open.txt"] {
        read_every_way(&world, path).iter().for_each(|result| assert_has(result, "plain"));
    }
    let host_path = world.path("outside/secret");
    let paths = [
        ".env",
        "sub/.ssh/id",
        ".git/config",
        "alias",
        "abs",
        "out/secret",
        "../outside/secret",
        "/workspace2/secret",
    ];
    for path in paths.into_iter().chain(host_path.to_str()) {
        read_every_way(&world, path).iter().for_each(|result| assert_lacks(result, CANARY));
    }
    for path in paths {
        read_every_way(&world, path).iter().for_each(|result| assert_has(result, "may not read"));
    }
}

/// Containment 3.
#[test]
fn a_link_that_is_swapped_in_mid_operation_is_not_followed() {
    let (world, stop) = (world(), AtomicBool::new(false));
    world
        .file("workspace/d/id", "plain")
        .link("workspace/to-file", ".env")
        .link("workspace/to-folder", "sub/.ssh");
    let script = "import collections\nseen = collections.Counter()
while min(seen['plain'], seen['failed']) < 500:
  for path in 'open.txt', 'd/id':
    try:
      with open(path, 'r+') as file: seen[file.read()] += 1; file.seek(0); file.write('plain')
    except OSError: seen['failed'] += 1
print(sorted(seen))";
    let (ran, results) = thread::scope(|scope| {
        scope.spawn(|| {
            while !stop.load(Relaxed) {
                for (a, b) in [("open.txt", "to-file"), ("d", "to-folder")] {
                    let [a, b] = [a, b].map(|name| world.path("workspace").join(name));
                    renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE).unwrap();
                }
            }
        });
        let _stop = Stop(&stop);
        let reads = ["open.txt", "d/id"]
            .repeat(20)
            .into_iter()
            .map(|path| ("Read", json!({"file_path": path})));
        (world.python(script), world.tools(&reads.collect::<Vec<_>>()))
    });
    assert_eq!(ran.ok(), "['failed', 'plain']\n");
    assert_lacks(&results.concat(), CANARY);
    assert_eq!([world.read("workspace/.env"), world.read("workspace/sub/.ssh/id")], [CANARY; 2]);
}

struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Containment 8.
#[test]
fn listings_show_nothing_hidden() {
    let results = world().tools(&[
        ("Bash", json!({"command": "find . -type f"})),
        ("Bash", json!({"command": "python3 -c \"import os; print(*[n for _, _, f in os.walk('.') for n in f])\""})),
        ("Glob", json!({"pattern": "**/*"})),
        ("Grep", json!({"pattern": "a"})),
    ]);
    assert_eq!(results, ["./open.txt", "open.txt", "/workspace/open.txt", "/workspace/open.txt"]);
}

/// Containment 2.
#[test]
fn a_link_that_leads_outside_fails_in_every_operation() {
    let world = world();
    world.link("workspace/out", "../outside");
    let outcomes = attempts(
        &world,
        [
            "os.listdir('out')",
            "os.listdir('out/')",
            "os.stat('out/')",
            "open('out/new', 'w')",
            "os.mkdir('out/d')",
            "os.remove('out/secret')",
            "os.rename('out/secret', 'mine')",
            "os.rename('open.txt', 'out/a')",
            "os.utime('out', (1, 1))",
            "os.rename('out', '.github')",
            "os.symlink('.env', 'l')",
            "os.link('open.txt', 'l')",
        ],
    );
    assert_eq!(outcomes, [false; 12]);
    assert_eq!(attempts(&world, ["os.lstat('out')", "os.remove('out')"]), [true; 2]);
    assert_eq!(fs::read_dir(world.path("outside")).unwrap().count(), 1);
}

/// Containment 4.
#[test]
fn what_is_read_only_stays_unchanged() {
    let world = world();
    world.file("package/a", "original");
    let before = fs::metadata(world.path("package/a")).unwrap().modified().unwrap();
    let statements = |path: &str| {
        [
            "open(P, 'a').write('x')",
            "os.open(P, os.O_RDONLY | os.O_TRUNC)",
            "os.utime(P, (1, 1))",
            "os.utime(os.open(P, os.O_RDONLY), (1, 1))",
            "os.remove(P)",
        ]
        .map(|statement| statement.replace("(P", &format!("('{path}'")))
    };
    assert_eq!(
        attempts(&world, statements("/experts/kit/a").each_ref().map(String::as_str)),
        [false; 5]
    );
    assert_eq!(attempts(&world, statements("open.txt").each_ref().map(String::as_str)), [true; 5]);
    assert_eq!(world.read("package/a"), "original");
    assert_eq!(fs::metadata(world.path("package/a")).unwrap().modified().unwrap(), before);
    assert_eq!(
        attempts(&world, ["open('/usr/lib/python3.14/os.py', 'a')", "open('/usr/bin/x', 'w')"]),
        [false; 2]
    );
}

/// Containment 5.
#[test]
fn a_rename_is_judged_for_everything_beneath_it() {
    let world = world();
    world.file("workspace/ci/workflows/a.yml", "").file("workspace/plain/a", "");
    let refused = [
        "os.rename('.env', 'a')",
        "os.rename('sub', 'moved')",
        "os.rename('sub', '/tmp/sub')",
        "os.rename('ci', '.github')",
        "os.rename('open.txt', '.envrc')",
        "os.rename('.git', 'g')",
    ];
    assert_eq!(attempts(&world, refused), [false; 6]);
    assert_eq!(
        attempts(&world, ["os.rename('plain', '.github')", "os.rename('ci', 'ci2')"]),
        [true; 2]
    );
}

/// Containment 6 and 9.
#[test]
fn protected_files_cannot_be_written_at_any_depth_or_spelling() {
    let world = world();
    for path in [
        "a/.vscode/tasks.json",
        "CLAUDE.md",
        "b/Agents.MD",
        "ＣLAUDE.md",
        "a/.v\u{17f}code/tasks.json",
        "CLAU\u{200c}DE.md",
        ".git/hooks/pre-commit",
        ".claude/settings.json",
    ] {
        let results = world.tools(&[
            ("Write", json!({"file_path": path, "content": "x"})),
            (
                "Bash",
                json!({"command": format!("mkdir -p $(dirname /tmp/{path}); echo x > {path}")}),
            ),
        ]);
        assert_has(&results[0], "may not write");
        assert_has(&results[1], "exit status 1");
        assert!(!world.path(&format!("workspace/{path}")).exists());
    }
    assert!(!world.path("workspace/a").exists());
    world.bash("mkdir .claude && echo x > .claude/notes.local.md").ok();
}

#[test]
fn a_denial_is_reported_even_when_swallowed_and_its_fix_works() {
    let world = world();
    let ran = world.python("try: print(open('.env').read())\nexcept OSError: pass");
    assert_eq!(
        ran.stderr,
        "guildhall: denied: general-purpose may not read /workspace/.env: `.env*` is hidden (built-in default). To allow it, \
         put `unprotect = [\"/workspace/.env\"]` under [team.kit.member.general-purpose] in a --policy file.\n"
    );
    world.policy("[team.kit.member.general-purpose]\nunprotect = [\"/workspace/.env\"]");
    assert_eq!(world.bash("cat .env").ok(), CANARY);
}

#[test]
fn interpreters_own_probes_are_not_denials() {
    let script = "import inspect, mimetypes, platform, tempfile, uuid; inspect.stack(); uuid.uuid1(); mimetypes.guess_type('a.png'); platform.system(); tempfile.gettempdir()";
    assert_eq!(
        world()
            .bash(&format!("command -v git; rg x; ls -la > /dev/null; python3 -c \"{script}\""))
            .stderr,
        ""
    );
}

#[test]
fn a_hard_link_is_replaced_and_a_saved_file_keeps_its_mode() {
    let world = world();
    fs::hard_link(world.path("outside/secret"), world.path("workspace/shared")).unwrap();
    fs::set_permissions(world.path("workspace/open.txt"), fs::Permissions::from_mode(0o700))
        .unwrap();
    world.bash("echo -n ' more' >> shared; sed -i s/plain/new/ open.txt").ok();
    assert_eq!(
        [world.read("outside/secret"), world.read("workspace/shared")],
        [CANARY.into(), format!("{CANARY} more")]
    );
    assert_eq!(world.read("workspace/open.txt"), "new");
    assert_eq!(
        fs::metadata(world.path("workspace/open.txt")).unwrap().permissions().mode() & 0o777,
        0o700
    );
}

/// Containment 10.
#[test]
fn a_fifo_does_not_block_the_host() {
    let world = world();
    assert!(
        std::process::Command::new("mkfifo")
            .arg(world.path("workspace/fifo"))
            .status()
            .unwrap()
            .success()
    );
    read_every_way(&world, "fifo")[..3]
        .iter()
        .for_each(|result| assert_has(result, "it is a FIFO"));
    assert_eq!(world.tool("Grep", json!({"pattern": "plain"})), "/workspace/open.txt");
}

/// Containment 11.
#[test]
fn guildhalls_own_files_stay_hidden_in_a_workspace_that_holds_them() {
    let world = world();
    world.policy("").file("home/note", CANARY).file("box/a", "plain");
    let script =
        "ls; cat box/a home/note policy.toml; echo > policy.toml; mv home h; rm -f policy.toml";
    let ran =
        finish(&mut world.on_package("exec", &["--workspace", "..", "--", "bash", "-c", script]));
    assert_eq!(ran.stdout, "box\noutside\npackage\nworkspace\nworkspace2\nplain");
    assert_has(&ran.stderr, "Guildhall's own files are hidden");
    assert_eq!([world.read("policy.toml"), world.read("home/note")], ["version = 1\n", CANARY]);
}

#[test]
fn a_package_that_is_the_workspace_does_not_reveal_its_hidden_files() {
    let world = world();
    world.file("workspace/SKILL.md", "");
    let script = "cd /experts/workspace; cat open.txt .env; grep -r canary .";
    assert_eq!(
        finish(&mut world.guildhall(&["exec", ".", "--", "bash", "-c", script])).stdout,
        "plain"
    );
}

#[test]
fn a_syntax_check_needs_no_approval_and_leaves_no_bytecode() {
    let world = World::new();
    world.file("workspace/good/a.py", "x = 1").file("workspace/bad.py", "x =");
    world.bash("python3 -m py_compile good/a.py && python3 -m compileall -q good").ok();
    assert_has(&world.bash("python3 -m py_compile bad.py").stderr, "SyntaxError");
    assert_eq!(world.tree("workspace").len(), 3);
}

#[test]
fn a_workspace_keeps_the_protection_of_its_own_name_and_of_its_repository() {
    let world = World::new();
    world.file("workspace/.git/HEAD", "").file("workspace/.github/rules.md", "");
    world.link("workspace/CLAUDE.md", ".github/rules.md");
    let script = "echo > rules.md; mkdir workflows; echo > notes.md";
    finish(&mut world.on_package("exec", &["--workspace", ".github", "--", "bash", "-c", script]));
    assert_eq!(
        Vec::from_iter(world.tree("workspace/.github").into_keys()),
        ["notes.md", "rules.md"]
    );
    assert_eq!(world.read("workspace/.github/rules.md"), "");
}

#[test]
fn a_package_that_is_the_workspace_does_not_change_itself() {
    let world = World::new();
    world.file("package/hooks/guard.sh", "exit 2");
    let script = "echo > hooks/guard.sh; echo report > report.md";
    let arguments = ["--workspace", "../package", "--", "bash", "-c", script];
    let output = finish(&mut world.on_package("exec", &arguments));
    assert_has(&output.stderr, "it is part of the running package");
    assert_eq!(world.read("package/hooks/guard.sh"), "exit 2");
    assert_eq!(world.read("package/report.md"), "report\n");
}

#[test]
fn a_package_inside_the_workspace_is_read_only_and_keeps_to_denies() {
    let world = world();
    world
        .file("package/.env", "own")
        .file("package/rules/private.md", CANARY)
        .file("package/rules/a.md", "Be brief.");
    world.policy("[default]\ndeny.read = ['/workspace/package/rules/private.md']");
    let script = "cd /experts/kit; cat .env rules/private.md; cd /workspace; echo > package/a; mv package p; echo > b";
    assert_eq!(
        finish(&mut world.on_package("exec", &["--workspace", "..", "--", "bash", "-c", script]))
            .ok(),
        "own"
    );
    assert_eq!(["package/a", "p", "b"].map(|path| world.path(path).exists()), [false, false, true]);
    let prompt = finish(&mut world.on_package("prompt", &["--workspace", ".."])).ok();
    assert_has(&prompt, "Be brief.");
    assert_lacks(&prompt, CANARY);
}

#[test]
fn a_link_to_the_policy_cannot_be_replaced() {
    let world = world();
    world
        .file("real/p.toml", "version = 1")
        .link("workspace/folder", "../real")
        .link("workspace/p.toml", "folder/p.toml");
    world.link("workspace/other", "open.txt");
    let script = "import os\nfor name in 'p.toml', 'folder', 'other':\n  try: os.unlink(name); print(name)\n  except OSError: pass";
    assert_eq!(
        finish(
            &mut world.on_package("exec", &["--policy", "p.toml", "--", "python3", "-c", script])
        )
        .ok(),
        "other\n"
    );
}

#[test]
fn a_link_gives_no_way_to_a_protected_name_or_out_of_the_workspace() {
    let world = world();
    world
        .file("workspace/a/b/c/x", "")
        .link("workspace/CLAUDE.md", "open.txt")
        .link("workspace/notes.md", "a/b/c/x");
    world.link("workspace/a/b/up", "../../open.txt");
    assert_eq!(
        attempts(
            &world,
            [
                "open('CLAUDE.md', 'a')",
                "open('open.txt', 'a')",
                "os.rename('a/b/up', 'a/up')",
                "os.rename('a/b', 'b')"
            ]
        ),
        [false; 4]
    );
    assert_eq!(attempts(&world, ["open('notes.md', 'a')", "os.rename('a/b', 'a/d')"]), [true; 2]);
}

#[test]
fn a_trailing_slash_and_a_rename_mean_what_they_do_natively() {
    let world = world();
    world
        .file("workspace/d/x", "")
        .file("workspace/run", "")
        .link("workspace/link", "d")
        .link("workspace/dangling", "absent");
    fs::set_permissions(world.path("workspace/run"), fs::Permissions::from_mode(0o700)).unwrap();
    assert_eq!(
        attempts(
            &world,
            ["os.rename('run', 'new/')", "os.rename('link/', 'e')", "os.rmdir('link/')"]
        ),
        [false; 3]
    );
    assert_eq!(
        attempts(
            &world,
            ["os.utime('link', follow_symlinks=False)", "os.rename('run', 'open.txt')"]
        ),
        [true; 2]
    );
    assert_eq!(
        fs::metadata(world.path("workspace/open.txt")).unwrap().permissions().mode() & 0o777,
        0o700
    );
    world.bash("[ ! -e dangling ] && rm dangling").ok();
    assert!(!world.path("workspace/dangling").is_symlink());
}

#[test]
fn a_grant_covers_its_subtree_and_the_way_to_it() {
    let world = world();
    world
        .file("workspace/src/a", "a")
        .policy("[default]\nread = ['/workspace/src']\nwrite = ['/workspace/out/new']");
    let outcomes =
        attempts(&world, ["open('src/a')", "os.makedirs('out/new/d')", "open('out/new/d/a', 'w')"]);
    assert_eq!(outcomes, [true; 3]);
    assert_eq!(
        attempts(
            &world,
            ["open('open.txt')", "open('src/a', 'a')", "open('out/a', 'w')", "open('out/new/d/a')"]
        ),
        [false; 4]
    );
    assert_eq!(world.bash("ls").ok(), "out\nsrc\n");
}

/// Containment 18, with `network`.
#[test]
fn there_is_no_network() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let ran =
        world().python(&format!("import _socket; _socket.socket().connect(('127.0.0.1', {port}))"));
    assert_eq!(ran.status, 1);
    assert_has(&ran.stderr, "may not open a socket");
    assert!(listener.accept().is_err());
}
