//! What a guest sees, and how `exec` joins it to the outside.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Stdio;

use crate::support::{Terminal, World, assert_has, finish, piped};

#[test]
fn a_pipeline_crosses_both_runtimes() {
    let world = World::new();
    world.file("workspace/x/a.py", "import json, os\nprint(json.dumps({'k': os.getcwd()}))");
    world.bash("cd x && python3 a.py | jq .k > out").ok();
    assert_eq!(world.read("workspace/x/out"), "\"/workspace/x\"\n");
}

#[test]
fn the_view_lists_as_ordinary_folders() {
    let world = World::new();
    world.file("package/数据/a.txt", "").file("package/.env", "the package's own");
    let listed = world.bash("ls / /experts /dev | xargs; find /experts/kit -type f | sort").ok();
    assert_has(&listed, "/: bin dev experts home mission tmp usr workspace");
    assert_has(&listed, "/experts: kit");
    assert_has(&listed, "/dev: null stderr stdin stdout urandom");
    assert_has(
        &listed,
        "/experts/kit/.codebuddy-plugin/plugin.json\n/experts/kit/.env\n/experts/kit/数据/a.txt\n",
    );
}

#[test]
fn the_environment_is_built_from_nothing() {
    let world = World::new();
    let script = "import os; print(*sorted(os.environ)); print(os.environ['PATH'])";
    assert_eq!(
        finish(world.exec(&["python3", "-c", script]).env("OPENAI_API_KEY", "canary")).ok(),
        "CLAUDE_PLUGIN_DATA CLAUDE_PLUGIN_ROOT CLAUDE_PROJECT_DIR CODEBUDDY_PLUGIN_DATA CODEBUDDY_PLUGIN_ROOT \
         CODEBUDDY_PROJECT_DIR HOME LANG PATH PWD TZ\n/experts/kit/bin:/usr/bin:/bin\n"
    );
}

#[test]
fn home_is_kept_for_one_member_and_tmp_is_not_kept() {
    let world = World::team();
    let ls = |member| {
        finish(
            &mut world
                .on_package("exec", &["--as", member, "--", "find", "/home", "/tmp", "-type", "f"]),
        )
        .ok()
    };
    world.bash("echo > ~/kept; echo > /tmp/gone").ok();
    assert_eq!([ls("chief"), ls("ann")], ["/home/kept\n", ""]);
    assert_eq!(fs::read_dir(world.path("home/runs")).unwrap().count(), 0);
}

#[test]
fn scripts_run_by_shebang_extension_or_name() {
    let world = World::new();
    world.file(
        "package/bin/greet",
        "#!/usr/bin/env python3\r\nimport sys\r\nprint('hello', sys.argv[1])\r\n",
    );
    world.file("workspace/a.py", "print('py')").file("workspace/b", "echo sh $1");
    world.file("workspace/c", "#!/usr/local/bin/bash -e\nfalse\necho unreachable");
    assert_eq!(finish(&mut world.exec(&["greet", "a b"])).ok(), "hello a b\n");
    assert_eq!(
        world.bash("./a.py; ./b 1; ./c; echo $?; /usr/bin/env greet 2").ok(),
        "py\nsh 1\n1\nhello 2\n"
    );
}

#[test]
fn no_host_program_runs() {
    let world = World::new();
    world
        .file("workspace/native", fs::read("/bin/ls").unwrap())
        .file("workspace/a.pl", "#!/usr/bin/perl\nprint 1");
    for (command, status, message) in [
        ("perl", 127, "perl: command not found"),
        ("/usr/bin/perl", 127, "perl: command not found"),
        ("./a.pl", 127, "perl: command not found"),
        ("./native", 126, "a native program cannot run"),
    ] {
        let ran = finish(&mut world.exec(&[command]));
        assert_eq!((ran.status, ran.stdout.as_str()), (status, ""));
        assert_has(&ran.stderr, message);
    }
    assert_has(&world.bash("soffice 2>/dev/null; true").stderr, "the sandbox has no `soffice`");
}

#[test]
fn bytes_pass_unchanged_through_a_pipe_of_both_runtimes() {
    let world = World::new();
    let data: Vec<u8> =
        (0..8_000_000u32).map(|n| (n.wrapping_mul(2_654_435_761) >> 24) as u8).collect();
    world.file(
        "workspace/cat.py",
        "import shutil, sys\nshutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)",
    );
    let script = "python3 cat.py | cat | python3 cat.py > copy; cat copy";
    assert!(piped(&mut world.exec(&["bash", "-c", script]), &data) == data);
    assert!(fs::read(world.path("workspace/copy")).unwrap() == data);
}

#[test]
fn a_terminal_gets_only_text_and_colour_and_a_pipe_gets_every_byte() {
    let world = World::new();
    let output = "\x1b]52;c;QQ==\x07\x1b[2J\x1b[30;40mdark\x1b[8m\n\x1b]0;unterminated";
    world.file("workspace/output", output);
    let command = || world.exec(&["bash", "-c", "cat output; cat .env 2>/dev/null; true"]);
    assert_eq!(finish(&mut command()).ok(), output);

    let screen = Terminal::start(&command(), true).until("guildhall: denied");
    let (guest_output, rest) = screen.split_once("\r\n").unwrap();
    assert_eq!(guest_output, "\x1b[30;40mdark");
    assert!(rest.starts_with("\x1b[0m"), "{rest:?}");
    assert_eq!(rest.replace("\x1b[0m", ""), "guildhall: denied");
}

#[test]
fn output_arrives_while_the_command_runs() {
    let world = World::new();
    let script = "python3 -u -c \"print('name?'); print('hello', input())\"";
    let mut child = world.exec(&["bash", "-c", script]).stdin(Stdio::piped()).spawn().unwrap();
    let mut question = [0; 6];
    child.stdout.as_mut().unwrap().read_exact(&mut question).unwrap();
    assert_eq!(&question, b"name?\n");
    // Standard input stays open, so nothing here may wait for its end.
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(b"you\n").unwrap();
    assert_eq!(child.wait_with_output().unwrap().stdout, b"hello you\n");
}

#[test]
fn output_that_cannot_be_written_is_a_failure() {
    if let Ok(full) = File::options().write(true).open("/dev/full") {
        let ran = finish(World::new().exec(&["echo", "lost"]).stdout(full));
        assert_eq!(ran.status, 125);
        assert_has(&ran.stderr, "cannot write the command's output");
    }
}

#[test]
fn a_zip_and_a_lone_skill_are_packages() {
    let world = World::new();
    let mut zip = zip::ZipWriter::new(File::create(world.path("a.ZIP")).unwrap());
    zip.start_file("notes/SKILL.md", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(b"Take notes.").unwrap();
    zip.finish().unwrap();
    let ran =
        finish(&mut world.guildhall(&["exec", "../a.ZIP", "--", "cat", "/experts/notes/SKILL.md"]));
    assert_eq!(ran.ok(), "Take notes.");
}

#[test]
fn many_first_uses_of_a_home_at_once_all_succeed() {
    let world = World::new();
    let children: Vec<_> =
        (0..16).map(|_| world.exec(&["bash", "-c", "echo x >> log"]).spawn().unwrap()).collect();
    assert!(children.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert_eq!(world.read("workspace/log"), "x\n".repeat(16));
}

/// Containment 33.
#[test]
fn a_damaged_cache_entry_is_rebuilt() {
    let world = World::new();
    let (_, demo) = world.demo();
    fs::create_dir(world.path("package/bin")).unwrap();
    fs::copy(
        world.path(&format!("{demo}/package/bin/flag-expenses.wasm")),
        world.path("package/bin/a.wasm"),
    )
    .unwrap();
    let usage = || finish(world.exec(&["a"]).env("GUILDHALL_CACHE", world.path("cache"))).stderr;
    assert_has(&usage(), "usage: flag-expenses");
    let entries = fs::read_dir(world.path("cache")).unwrap().map(|entry| entry.unwrap().path());
    let compiled: Vec<_> =
        entries.filter(|path| path.extension().is_some_and(|it| it == "cwasm")).collect();
    let code = fs::read(&compiled[0]).unwrap();
    fs::write(&compiled[0], &code[..code.len() / 2]).unwrap();
    assert_has(&usage(), "usage: flag-expenses");
    let other_engine = wasmtime::Engine::default().precompile_component(crate::support::probe());
    fs::write(&compiled[0], other_engine.unwrap()).unwrap();
    assert_has(&usage(), "usage: flag-expenses");

    // No guest sees the cache, also where the workspace holds it.
    let mut command = world.on_package(
        "exec",
        &["--workspace", "..", "--", "bash", "-c", "echo > a; ls cache || echo > cache/a"],
    );
    let ran = finish(command.env("GUILDHALL_CACHE", world.path("cache")));
    assert_has(&ran.stderr, "may not write /workspace/cache/a: Guildhall's own files are hidden");
    assert_eq!((ran.stdout.as_str(), world.path("a").exists()), ("", true));

    assert_has(
        &world.bash("cp /experts/kit/bin/a.wasm .; ./a.wasm").stderr,
        "only a package's own components run",
    );

    // Compiled code is only ever taken from the cache, never from a package.
    world.file("package/bin/a.wasm", code);
    assert_has(&usage(), "a native program cannot run");
}

#[test]
fn exec_is_audited() {
    let world = World::new();
    world.bash("mkdir d; echo 1 > d/a; echo 2 >> d/a; python3 -c pass; cat .env; true").ok();
    let log = finish(&mut world.guildhall(&["audit"])).ok();
    let rows: Vec<_> = log
        .lines()
        .filter_map(|line| line.split_once("[general-purpose] "))
        .map(|it| it.1)
        .collect();
    assert_eq!(
        rows[1..4],
        ["made: /workspace/d/", "wrote: /workspace/d/a", "process: python3 -c pass"]
    );
    assert_has(rows[4], "denied: general-purpose may not read /workspace/.env");
    assert_has(&log, "Outcome: exit status 0");
}
