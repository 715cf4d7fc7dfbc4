//! The shell runtime against what bash does.

mod curl;
mod data;
mod transcripts;

use std::process::Stdio;

use crate::support::{World, assert_has, eventually, finish, piped};

#[track_caller]
fn assert_prints(cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        assert_eq!(World::new().bash(script).ok(), *expected, "{script}");
    }
}

#[test]
fn long_output_is_whole() {
    assert_prints(&[
        ("seq 300000 > a; tail -n 1 a", "300000\n"),
        ("seq 300000 | awk '{ printf \"%050d\\n\", $1 }' | wc -c", "15300000\n"),
        ("a=$(python3 -c \"print('x' * 20_000_000)\"); echo ${#a}", "20000000\n"),
        ("echo {1..20000} | wc -w", "20000\n"),
        ("f() { [ $1 = 0 ] && echo end || f $(($1 - 1)); }; f 100", "end\n"),
    ]);
}

#[test]
fn processes_stream_and_stop() {
    assert_prints(&[
        ("yes | python3 -c 'import sys; print(len(sys.stdin.read(3_000_000)))'", "3000000\n"),
        ("python3 -c 'while True: print(1)' | head -n 2", "1\n1\n"),
        ("timeout 0.2 python3 -c 'while True: pass'; echo $?", "124\n"),
        (
            "python3 -uc 'import sys; print(1); print(2, file=sys.stderr); print(3)' 2>&1",
            "1\n2\n3\n",
        ),
        ("echo a | python3 -c 'print(input())' | cat; python3 - <<< 'print(2)'", "a\n2\n"),
        ("A=1 python3 -c 'import os; print(os.environ[\"A\"]); exit(3)'; echo $?", "1\n3\n"),
        ("echo a b | xargs -n 1 python3 -c 'import sys; print(sys.argv[1])'", "a\nb\n"),
    ]);
}

#[test]
fn background_jobs_run_side_by_side() {
    let wait_for = |own, other| {
        format!(
            "python3 -c \"import os; open('{own}', 'w').close()\nwhile not os.path.exists('{other}'): pass\""
        )
    };
    assert_prints(&[(
        &format!("{} & {}; wait; echo met", wait_for("a", "b"), wait_for("b", "a")),
        "met\n",
    )]);
}

#[test]
fn a_command_that_reads_nothing_leaves_the_input_to_the_next() {
    assert_prints(&[
        (
            "seq 3 > a; cat a | while read n; do python3 -c pass; cat /dev/null; echo $n; done",
            "1\n2\n3\n",
        ),
        ("seq 2 | while read n; do echo x$n | cat; done", "x1\nx2\n"),
    ]);
    let world = World::new();
    world.file("workspace/a", "1\n");
    let script = "ls; cat a; sed s/1/2/ a; jq -n 3; python3 -c pass; read line; echo $line; rest=$(cat); echo $rest; cat";
    assert_eq!(
        piped(&mut world.exec(&["bash", "-c", script]), b"first\nsecond\n"),
        b"a\n1\n2\n3\nfirst\nsecond\n"
    );
    assert_eq!(
        piped(&mut world.exec(&["jq", "-c", "--arg", "k", "a", ".[$k]"]), br#"{"a": [1]}"#),
        b"[1]\n"
    );
    assert_eq!(piped(&mut world.exec(&["bash"]), b"echo script"), b"script\n");

    let mut waiting = world
        .exec(&["bash", "-c", "mkdir d; wc -l a; grep 1 a"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let _open = waiting.stdin.take();
    assert!(waiting.wait().unwrap().success());
}

#[test]
fn redirections_of_the_shell_itself_lose_nothing() {
    assert_prints(&[
        ("bash -c 'exec > log; echo a; python3 -c \"print(1)\"; echo c'; cat log", "a\n1\nc\n"),
        ("exec 2>&1; echo a >&2", "a\n"),
        ("timeout 1 python3 -uc 'import time; print(1); time.sleep(9)' | cat", "1\n"),
        (r#"awk 'BEGIN { system("echo a"); print "z" }'"#, "a\nz\n"),
        ("python3 -c 'import sys; print(open(sys.argv[1]).read())' <(echo a); ls -A /tmp", "a\n\n"),
        ("echo a | cat /dev/stdin; echo b | { x=$(</dev/stdin); echo $x; }", "a\nb\n"),
    ]);
    for script in [
        "cat /dev/stdin",
        "cat < /dev/stdin",
        "echo $(</dev/stdin)",
        "wc -l absent; head -n 1 absent; cat",
    ] {
        assert_eq!(
            piped(&mut World::new().exec(&["bash", "-c", script]), b"a\n"),
            b"a\n",
            "{script}"
        );
    }
}

#[test]
fn cp_and_mv_honour_their_options_or_refuse_them() {
    let two = "echo a > a; echo b > b; mkdir d e;";
    assert_prints(&[
        (
            &format!("{two} mv -n a b; cp -n a b; touch -t 200001010000 a; cp -u a b; cat a b"),
            "a\nb\n",
        ),
        (
            &format!("{two} mv -vt d a e; cp -rT d f; cp -r d/. g; find f g | sort | xargs"),
            "renamed 'a' -> 'd/a'\nrenamed 'e' -> 'd/e'\nf f/a f/e g g/a g/e\n",
        ),
        (
            &format!(
                "{two} mv -b a b || mv a new/ || cp a ./a || cp -r d d/x || cp d f || cat a b"
            ),
            "a\nb\n",
        ),
        (&format!("{two} mv a /tmp; cp b /tmp/a d; ls d"), "a\nb\n"),
    ]);
}

#[test]
fn text_utilities_keep_bytes_that_are_not_utf_8() {
    let world = World::new();
    world.file("workspace/gbk", b"\xd6\xd0 b\n\xce\xc4 a\n");
    let script = "sed -i s/a/c/ gbk; cat gbk | tee copy | sort | uniq | cut -d ' ' -f 1,2 | awk '{ print $2, $1 }'; cat copy";
    assert_eq!(
        piped(&mut world.exec(&["bash", "-c", script]), b""),
        b"c \xce\xc4\nb \xd6\xd0\n\xd6\xd0 b\n\xce\xc4 c\n"
    );
}

#[test]
fn utilities_are_right_or_fail() {
    assert_prints(&[
        (
            r"printf 'a\n' > a; printf 'a\r\n' > b; printf a > c; diff -q a b; diff -q a c; diff a a",
            "Files a and b differ\nFiles a and c differ\n",
        ),
        (r#"echo '{"b": 1, "a": 2, "c": 3}' | jq -c 'del(.b)'"#, "{\"a\":2,\"c\":3}\n"),
        ("mkdir d; touch a; realpath --relative-to=d a", "../a\n"),
        (
            "head -c 100000 /dev/urandom | wc -c; sort /dev/urandom || echo refused",
            "100000\nrefused\n",
        ),
        ("mkdir d; echo a > d/a; tar czf t d; rm -r d; tar xzf t; cat d/a", "a\n"),
        ("rm -f /experts/kit/.codebuddy-plugin/plugin.json || echo refused", "refused\n"),
    ]);
}

#[test]
fn nested_quotes_in_a_default_value_stay_quotes() {
    assert_prints(&[(
        r#"mkdir -p a/b; f=a/b/c; echo "${V:-$(cd "$(dirname "$f")/.." && pwd)}""#,
        "/workspace/a\n",
    )]);
}

#[test]
fn every_listed_utility_exists() {
    let script = "for name in $(ls /usr/bin); do \"/usr/bin/$name\" --version </dev/null 2>&1 | head -c 200 | grep -a 'not found\\|processes at once'; done; true";
    assert_eq!(World::new().bash(script).ok(), "");
}

#[test]
fn scripts_run_with_crlf_a_byte_order_mark_or_no_shebang() {
    let world = World::new();
    world
        .file("workspace/crlf", "#!/bin/bash\r\nif true; then\r\ncat <<E\r\na\r\nE\r\nfi\r\n")
        .file("workspace/marked", "\u{feff}#!/bin/sh\necho b\n")
        .file("workspace/bare", "echo c $1");
    assert_eq!(world.bash("./crlf; . ./crlf; ./marked; ./bare d").ok(), "a\na\nb\nc d\n");
}

#[test]
fn two_instances_share_nothing_random() {
    let script = "echo $RANDOM$RANDOM$RANDOM $$ $(mktemp) $(mktemp -d) $(uuidgen) \
        $(shuf -i 1-99 | tr -d '\n') $(awk 'BEGIN { srand('$RANDOM$RANDOM'); print rand() }')";
    let [a, b] = [(); 2].map(|()| World::new().bash(script).ok());
    assert!(a.split(' ').zip(b.split(' ')).all(|(a, b)| a != b), "{a}{b}");
}

#[test]
fn what_is_missing_is_recorded_even_if_the_script_hides_it() {
    for (command, status, name) in [
        ("rsync a b", "127\n", "rsync"),
        ("npm install", "127\n", "npm"),
        ("soffice --version", "127\n", "soffice"),
        ("perl -e 'print 1'", "127\n", "perl"),
        ("perl -pe 's/a/$x/' /dev/null", "127\n", "perl"),
        ("perl -pe 's/a/1+1/e' /dev/null", "127\n", "perl"),
        ("tar -cJf a .", "2\n", "tar -J"),
    ] {
        let ran = World::new().bash(&format!("{command} 2>/dev/null; echo $?"));
        assert_eq!(ran.stdout, status, "{command}");
        assert_has(&ran.stderr, &format!("the sandbox has no `{name}`"));
    }
    assert_eq!(World::new().bash("command -v perl || echo absent").ok(), "absent\n");
}

#[test]
fn a_stopped_child_does_nothing_more() {
    let late = "python3 -c \"import time; time.sleep(0.5); open('late', 'w')\"";
    for start in [format!("timeout 0.1 {late}"), format!("{late} & sleep 0.1; kill $!")] {
        assert_eq!(World::new().bash(&format!("{start}; sleep 0.8; ls")).ok(), "", "{start}");
    }
}

#[test]
fn a_lock_holds_between_processes_and_ends_with_its_holder() {
    let world = World::new();
    let hold = "exec 9>lock; flock 9; touch held; cat";
    let mut holder = world.exec(&["bash", "-c", hold]).stdin(Stdio::piped()).spawn().unwrap();
    eventually(|| world.path("workspace/held").exists());
    let take = || finish(&mut world.exec(&["flock", "-n", "lock", "true"])).status;
    assert_eq!(take(), 1);
    assert!(holder.wait().unwrap().success());
    assert_eq!(take(), 0);
}
