//! A signal ends any wait.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Barrier, Once};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Server, Terminal, World, assert_has, bash, calls, eventually, say};

const SIGNALS: [Signal; 3] = [Signal::INT, Signal::TERM, Signal::HUP];
/// Far less than any wait in these tests, with room for a busy machine.
const EXIT_TIMEOUT: Duration = Duration::from_secs(15);

#[track_caller]
fn stop_with_signal(child: &mut Child, signal: Signal) -> ExitStatus {
    kill_process(Pid::from_child(child), signal).unwrap();
    let start_time = Instant::now();
    while child.try_wait().unwrap().is_none() && start_time.elapsed() < EXIT_TIMEOUT {
        thread::sleep(Duration::from_millis(10));
    }
    let status = child.try_wait().unwrap();
    child.kill().unwrap();
    status.unwrap_or_else(|| panic!("{signal:?} did not end the process in {EXIT_TIMEOUT:?}"))
}

#[track_caller]
fn wait_for_lock_notice(child: &mut Child, file_name: &str) {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines().map(Result::unwrap);
    let notice = lines.find(|line| line.contains("waiting for") && line.contains("/home/"));
    assert_has(&notice.unwrap(), file_name);
}

#[test]
fn a_wait_for_a_lock_file_is_reported_and_each_signal_ends_it() {
    let world = World::new();
    let server = Server::start(|_| say("Done."));
    world.install("../package").ok();
    world.bash("true").ok();
    let commands = [
        ("guildhall.lock", world.run_command(&server)),
        ("live.lock", world.exec(&["true"])),
        ("plugins/marketplaces.lock", world.guildhall(&["uninstall", "kit"])),
    ];
    for (file_name, mut command) in commands {
        let lock = File::open(world.path("home").join(file_name)).unwrap();
        lock.lock().unwrap();
        for (mut child, signal) in SIGNALS.map(|signal| (command.spawn().unwrap(), signal)) {
            wait_for_lock_notice(&mut child, file_name);
            assert!(!stop_with_signal(&mut child, signal).success());
        }
    }
}

#[test]
fn a_run_that_waits_for_the_database_ends_on_a_signal_and_can_be_resumed() {
    let world = World::new();
    let barrier = Arc::new(Barrier::new(2));
    let server_barrier = barrier.clone();
    let first_request = Once::new();
    let server = Server::start(move |_| {
        first_request.call_once(|| (0..2).for_each(|_| _ = server_barrier.wait()));
        say("Done.")
    });
    let mut child = world.run_command(&server).spawn().unwrap();
    barrier.wait();
    let database = rusqlite::Connection::open(world.path("home/guildhall.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    barrier.wait();
    wait_for_lock_notice(&mut child, "guildhall.db");
    assert!(!stop_with_signal(&mut child, Signal::TERM).success());
    drop(database);
    assert_eq!(world.cli(&["resume"]).ok(), "Done.\n");
}

#[test]
fn a_signal_ends_a_run_whose_output_is_not_read() {
    let world = World::new();
    let server = Server::start(|_| say(&"long answer ".repeat(50_000)));
    let mut child = world.run_command(&server).arg("--json").spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 4096]).unwrap();
    assert!(!stop_with_signal(&mut child, Signal::TERM).success());
}

#[test]
fn a_signal_ends_a_run_whose_last_hook_hangs() {
    let world = World::new();
    let hook = json!({"type": "command", "command": "sleep 1000", "timeout": 1000});
    let hooks = json!({"hooks": {"SessionEnd": [{"hooks": [hook]}]}});
    world.file("package/hooks/hooks.json", hooks.to_string());
    let server = Server::start(|_| calls([bash("touch begun; sleep 1000")]));
    let mut child = world.run_command(&server).spawn().unwrap();
    eventually(|| world.path("workspace/begun").exists());
    assert!(!stop_with_signal(&mut child, Signal::TERM).success());
}

#[test]
fn sighup_suspends_a_run_unless_it_is_ignored() {
    let server = Server::start(|asked| match asked.turn {
        1 => calls([bash("touch begun; until [ -e resumed ]; do sleep 0.01; done")]),
        _ => say("Done."),
    });
    for (shell_prefix, expected_status) in [("", 1), ("trap '' HUP; ", 0)] {
        let world = World::new();
        let script = format!("{shell_prefix}exec \"$@\"");
        let mut child = wrap_in_shell(&world.run_command(&server), &script).spawn().unwrap();
        eventually(|| world.path("workspace/begun").exists());
        kill_process(Pid::from_child(&child), Signal::HUP).unwrap();
        if expected_status == 0 {
            world.file("workspace/resumed", "");
        }
        assert_eq!(child.wait().unwrap().code(), Some(expected_status));
    }
}

#[test]
fn sigterm_at_the_chat_prompt_restores_the_terminal() {
    let world = World::new();
    let server = Server::start(|_| say("Done."));
    let mut chat = world.guildhall(&["chat", "--model", "openai/m", "--base-url", &server.url]);
    let script = r#"before=$(stty -g); sh -c 'echo $$ > pid; exec "$@"' sh "$@"
        [ "$before" = "$(stty -g)" ] && echo modes are restored"#;
    let mut terminal = Terminal::start(&wrap_in_shell(chat.env("TERM", "xterm"), script), true);
    terminal.until("(craft)> ");
    let process_id = Pid::from_raw(world.read("workspace/pid").trim().parse().unwrap());
    kill_process(process_id.unwrap(), Signal::TERM).unwrap();
    assert_has(&terminal.until("modes are restored"), "\x1b[?2004l");
}

/// Returns a host shell that runs `script`, with `command` as its arguments.
fn wrap_in_shell(command: &Command, script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "sh"]).arg(command.get_program()).args(command.get_args());
    shell.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("PATH", "/usr/bin:/bin").current_dir(command.get_current_dir().unwrap());
    shell.stdout(Stdio::null()).stderr(Stdio::null());
    shell
}
