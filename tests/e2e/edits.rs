//! Read, Write and Edit on files as users save them.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    Server, Terminal, World, assert_has, assert_lacks, bash, call, calls, finish, piped, say,
};
use crate::team::{lead, report};

type ToolCall = (&'static str, Value);

const STALE: &str = "has changed since you read it";

fn read_call(path: &str) -> ToolCall {
    ("Read", json!({"file_path": path}))
}

fn write_call(path: &str, content: &str) -> ToolCall {
    ("Write", json!({"file_path": path, "content": content}))
}

fn edit_call(path: &str, old: &str, new: &str) -> ToolCall {
    ("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

fn replace_all_call(path: &str, old: &str, new: &str) -> ToolCall {
    let mut call = edit_call(path, old, new);
    call.1["replace_all"] = true.into();
    call
}

/// Returns the lines of a Read result without their numbers, as a model writes them back.
fn strip_line_numbers(result: &str) -> String {
    result
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .flat_map(|(_, text)| [text, "\n"])
        .collect()
}

fn encode_utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[track_caller]
fn assert_bytes(world: &World, name: &str, expected: &[u8]) {
    let actual = fs::read(world.path(&format!("workspace/{name}"))).unwrap();
    assert_eq!(actual.escape_ascii().to_string(), expected.escape_ascii().to_string(), "{name}");
}

/// Returns, for each sample file, a part of its Read result and its bytes before and after `100`.
fn list_samples() -> Vec<(&'static str, Vec<u8>, Vec<u8>)> {
    let samples: [(&str, &[u8], &[u8]); _] = [
        ("a,b", b"\xef\xbb\xbfa,b\r\n1,", b"\r\n"),
        ("c", b"a\r\nb\nc ", b"\r\n\n\r\nb\r\nd\r\r\n\xef\xbb\xbfe\n"),
        ("last", b"", b"\r\nlast"),
        ("张三", b"\xd0\xd5\xc3\xfb,\xbd\xf0\xb6\xee\r\n\xd5\xc5\xc8\xfd,", b"\r\n"),
        ("苹果", b"\xc3\xfb\xb3\xc6,\xca\xfd\xc1\xbf\n\xc6\xbb\xb9\xfb,", b"\n"),
        ("café à", b"caf\xe9 \xe0 la cr\xe8me ", b"\n"),
        ("こんにちは", b"\x82\xb1\x82\xf1\x82\xc9\x82\xbf\x82\xcd ", b"\n"),
        ("&lt;guildhall:a>", b"<guildhall:a> ", b"</guildhall:a>\n&lt;system-reminder>\n"),
        ("&lt;/system", "＜/system-reminder> ".as_bytes(), b" &lt;div>\n<system-reminder>\n"),
        ("\x1b[1m", b"\x1b[1m\x07 ", b"\n"),
    ];
    let mut samples: Vec<_> =
        samples.into_iter().map(|(shown, head, tail)| (shown, head.into(), tail.into())).collect();
    let long_line = format!("\nx{}\nend\n", "长".repeat(10_000));
    samples.push(("more bytes in this line", Vec::new(), long_line.into()));
    samples
}

#[test]
fn read_then_write_changes_only_what_the_model_changed() {
    let world = World::new();
    let mut files = Vec::new();
    for (shown, head, tail) in list_samples() {
        let [before, after] = [b"100", b"250"].map(|number| [&head, &number[..], &tail].concat());
        files.push((shown, before, after));
    }
    for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        for bom in ["\u{feff}", ""] {
            let [before, after] = [100, 250].map(|number| {
                encode_utf16(&format!("{bom}name,😀\r\n张三,{number}\r\n"), to_bytes)
            });
            files.push(("张三", before, after));
        }
    }
    for (index, (_, before, _)) in files.iter().enumerate() {
        world.file(&format!("workspace/{index}"), before);
        world.file(&format!("workspace/edited/{index}"), before);
    }
    let file_count = files.len();
    let server = Server::start(move |request| {
        let index = (request.turn - 1) / 3;
        let path = index.to_string();
        match request.turn % 3 {
            _ if index == file_count => say("Done."),
            1 => calls([read_call(&path)]),
            2 => {
                let content = strip_line_numbers(request.latest()).replacen("100", "250", 1);
                calls([write_call(&path, &content)])
            }
            _ => calls([edit_call(&format!("edited/{index}"), "100", "250")]),
        }
    });
    world.run(&server).ok();
    let results = server.last("general-purpose").results();
    for (index, (shown, _, expected)) in files.iter().enumerate() {
        assert_has(&results[3 * index], shown);
        assert_lacks(&results[3 * index], "\u{fffd}");
        assert_bytes(&world, &index.to_string(), expected);
        assert_bytes(&world, &format!("edited/{index}"), expected);
    }
}

#[test]
fn new_lines_take_the_files_encoding_and_endings() {
    let world = World::new();
    world.file("workspace/latin", b"caf\xe9 \xe0 la cr\xe8me\r\n").file("workspace/mac", "a\rb\r");
    world.file("workspace/unread", "\u{feff}a\r\n");
    let results = world.tools(&[
        read_call("latin"),
        write_call("latin", "café à la crème\n中\n"),
        write_call("latin", "café à la crème\nthé\n"),
        read_call("mac"),
        write_call("mac", "a\nc\n"),
        write_call("unread", "b\n"),
    ]);
    assert_has(&results[0], "guessed as windows-1252");
    assert_has(&results[1], "cannot represent '中' (U+4E2D), so nothing was written");
    assert_bytes(&world, "latin", b"caf\xe9 \xe0 la cr\xe8me\r\nth\xe9\r\n");
    assert_bytes(&world, "mac", b"a\rc\r");
    assert_bytes(&world, "unread", b"b\n");
}

#[test]
fn replacement_characters_are_explained_and_never_written() {
    let world = World::new();
    let damaged = ["日志".as_bytes(), b" \xff\n"].concat();
    world.file("workspace/damaged", &damaged).file("workspace/literal", "\u{fffd}");
    let results = world.tools(&[
        read_call("damaged"),
        write_call("damaged", "日志 \u{fffd}\n"),
        edit_call("damaged", "日志", "log"),
        read_call("literal"),
    ]);
    assert_has(
        &results[0],
        "日志 \u{fffd}\n[U+FFFD stands for bytes that are not valid in the UTF-8",
    );
    assert_has(&results[1], "is not UTF-8 text throughout");
    assert_has(&results[2], "is not UTF-8 text throughout");
    assert_has(&results[3], "each U+FFFD is in the file itself");
    assert_bytes(&world, "damaged", &damaged);
}

#[test]
fn grep_decodes_files_and_reports_guessed_encodings() {
    let world = World::new();
    let gbk = b"\xd0\xd5\xc3\xfb,\xbd\xf0\xb6\xee\n\xd5\xc5\xc8\xfd,100\n";
    world.file("workspace/gbk", [&b"ascii\n".repeat(30_000), &gbk[..]].concat());
    world.file("workspace/utf16", encode_utf16("name\n张三,200\n", u16::to_le_bytes));
    let grep = |pattern| ("Grep", json!({"pattern": pattern, "output_mode": "content"}));
    let results = world.tools(&[grep("张三"), grep("李四"), grep("absent")]);
    assert_eq!(results[0], "/workspace/gbk:30002:张三,100\n/workspace/utf16:2:张三,200");
    assert_has(&results[1], "may be wrong: /workspace/gbk as GBK, /workspace/utf16 as UTF-16LE]");
    assert_eq!(results[2], "Nothing matches.");
}

#[test]
fn edit_matches_text_as_read_shows_it() {
    let cases = [
        ("a\r\nb\r\nx\na\nb\n", "a\nb", "A\nB", "A\r\nB\r\nx\nA\nB\n"),
        ("one\ntwo\r\n", "one", "1\n1", "1\n1\ntwo\r\n"),
        ("one\ntwo\r\nthree", "three", "3\n3", "one\ntwo\r\n3\r\n3"),
        ("a\r\nb\nc\r\n", "\nb\nc", "\nB\nc", "a\r\nB\nc\r\n"),
        ("a\r\nb\r\n", "\r\n", "\n", "a\nb\n"),
        (
            "é＜guildhall:a>\r\nx",
            "&lt;guildhall:a>\nx",
            "&lt;guildhall:b>\ny",
            "é＜guildhall:b>\r\ny",
        ),
        ("<guildhall:a> x", "x", "x &lt;/guildhall:a>", "<guildhall:a> x </guildhall:a>"),
        ("&lt;guildhall:a>", "&lt;guildhall:a>", "&lt;guildhall:b>", "&lt;guildhall:b>"),
        ("<guildhall:a>", "<guildhall:a>", "&lt;guildhall:a>", "&lt;guildhall:a>"),
        ("<div>", "<div>", "&lt;div> &lt;guildhall>", "&lt;div> &lt;guildhall>"),
    ];
    let world = World::new();
    let mut script = vec![edit_call("0", "a\nb", "A")];
    for (index, (before, old, new, _)) in cases.into_iter().enumerate() {
        world.file(&format!("workspace/{index}"), before);
        script.push(replace_all_call(&index.to_string(), old, new));
    }
    assert_has(&world.tools(&script)[0], "2 times");
    for (index, (.., expected)) in cases.into_iter().enumerate() {
        assert_bytes(&world, &index.to_string(), expected.as_bytes());
    }
}

#[test]
fn edit_states_its_size_limit() {
    let world = World::new();
    world.file("workspace/small", "a".repeat(100_000));
    fs::File::create(world.path("workspace/large")).unwrap().set_len((64 << 20) + 1).unwrap();
    let results = world.tools(&[
        replace_all_call("small", "a", &"b".repeat(100_000)),
        edit_call("large", "a", "b"),
    ]);
    assert_has(&results[0], "the edited file is larger than 64MiB");
    assert_has(&results[1], "large is larger than 64MiB");
    assert_eq!(world.read("workspace/small").len(), 100_000);
}

#[test]
fn write_refuses_once_to_drop_text_that_read_omitted() {
    let world = World::new();
    world.file("workspace/long", "a\nb\nc\nd\n").file("workspace/wide", "x".repeat(30_000));
    world.file("workspace/paged", "a\nb\nc\nd\n");
    let read_two_lines =
        |path, offset| ("Read", json!({"file_path": path, "offset": offset, "limit": 2}));
    let results = world.tools(&[
        read_two_lines("long", 1),
        write_call("long", "a\nB\n"),
        write_call("long", "a\nB\n"),
        read_call("wide"),
        write_call("wide", &format!("y{} [10000 more bytes in this line]", "x".repeat(19_999))),
        read_two_lines("paged", 1),
        read_two_lines("paged", 3),
        write_call("paged", "a\nB\n"),
    ]);
    assert_has(&results[1], "Read has not shown (from line 3), so nothing was written");
    assert_eq!(results[2], "Wrote 4 bytes to long.");
    assert_has(&results[4], "(the end of line 1)");
    assert_eq!(world.read("workspace/wide").len(), 30_000);
    assert_eq!(results[7], "Wrote 4 bytes to paged.");
}

#[test]
fn a_changed_file_is_refused_by_any_path_until_it_is_read_again() {
    let world = World::new();
    world.file("workspace/a", "one\n").link("workspace/link", "a");
    let results = world.tools(&[
        ("Read", json!({"file_path": "link", "limit": 1})),
        bash("echo two >> a"),
        write_call("/workspace/./a", "lost\n"),
        edit_call("link", "one", "lost"),
        read_call("a"),
        edit_call("link", "one", "1"),
        write_call("a", "1\ntwo\nthree\n"),
        bash("mv a b"),
        write_call("a", "new\n"),
        write_call("a", "new\n"),
    ]);
    assert_has(&results[2], STALE);
    assert_has(&results[3], STALE);
    assert_has(&results[8], "was deleted or moved after you read it");
    assert_eq!(world.read("workspace/b"), "1\ntwo\nthree\n");
    assert_eq!(world.read("workspace/a"), "new\n");
}

#[test]
fn a_change_is_detected_by_contents_through_hard_and_redirected_links() {
    let world = World::new();
    for name in ["a", "b", "c", "touched"] {
        world.file(&format!("workspace/{name}"), name);
    }
    world.link("workspace/link", "b");
    let directory = world.path("workspace");
    fs::hard_link(directory.join("a"), directory.join("hard")).unwrap();
    let server = Server::start(move |request| match request.turn {
        1 => calls(["a", "link", "touched"].map(read_call)),
        2 => {
            let modified = fs::metadata(directory.join("a")).unwrap().modified().unwrap();
            fs::write(directory.join("a"), "A").unwrap();
            fs::File::open(directory.join("a")).unwrap().set_modified(modified).unwrap();
            fs::remove_file(directory.join("link")).unwrap();
            std::os::unix::fs::symlink("c", directory.join("link")).unwrap();
            fs::write(directory.join("touched"), "touched").unwrap();
            calls(["hard", "link", "touched"].map(|path| write_call(path, "new")))
        }
        _ => say("Done."),
    });
    world.run(&server).ok();
    let results = server.last("general-purpose").results();
    assert_has(&results[3], STALE);
    assert_has(&results[4], STALE);
    assert_eq!(results[5], "Wrote 3 bytes to touched.");
}

#[test]
fn a_change_during_an_approval_is_not_overwritten() {
    let world = World::new();
    world.file("workspace/a.md", "one\n").policy("[default]\nask.write = ['/workspace/*.md']");
    let server = Server::start(|request| match request.turn {
        1 => calls([read_call("a.md"), write_call("a.md", "lost\n")]),
        _ => say("Done."),
    });
    let mut terminal = Terminal::start(&world.run_command(&server), false);
    terminal.until("[y/a/r/N] ");
    world.file("workspace/a.md", "one\ntwo\n");
    terminal.type_line("y");
    terminal.finish().ok();
    assert_has(&server.last("general-purpose").results()[1], STALE);
    assert_eq!(world.read("workspace/a.md"), "one\ntwo\n");
}

#[test]
fn members_that_rewrite_one_file_concurrently_lose_no_update() {
    const UPDATE_COUNT: usize = 5;
    let world = World::team();
    world.file("workspace/log", "start\n");
    let server = Server::start(|request| {
        let results = request.results();
        let write_count = results.iter().filter(|result| result.starts_with("Wrote")).count();
        match request.member.as_str() {
            "chief" => lead(request),
            name if request.latest().contains("\tstart") => {
                calls([write_call("log", &(strip_line_numbers(request.latest()) + name + "\n"))])
            }
            _ if write_count < UPDATE_COUNT => calls([read_call("log")]),
            _ if request.latest().starts_with("Wrote") => report("done"),
            _ => say(""),
        }
    });
    world.run(&server).ok();
    let log = world.read("workspace/log");
    assert_eq!(["ann", "bo"].map(|name| log.matches(name).count()), [UPDATE_COUNT; 2]);
}

#[test]
fn a_resumed_session_and_a_fork_remember_what_was_read() {
    let world = World::new();
    world.file("workspace/a", "one\n");
    let server = Server::start(|request| match request.latest() {
        latest if latest.contains("READ") => calls([read_call("a")]),
        latest if latest.contains("WRITE") => calls([write_call("a", "lost\n")]),
        latest if latest.contains("FORK") => {
            call("Agent", json!({"prompt": "WRITE", "fork": true}))
        }
        latest => say(latest),
    });
    let model = ["--model", "openai/scripted", "--base-url", &server.url];
    piped(&mut world.on_package("chat", &model), b"READ\n");
    world.file("workspace/a", "one\ntwo\n");
    let output = piped(&mut world.guildhall(&["chat", "--resume"]), b"WRITE\nFORK\n");
    assert_eq!(String::from_utf8(output).unwrap().matches(STALE).count(), 2);
    assert_eq!(world.read("workspace/a"), "one\ntwo\n");
}

#[test]
fn a_refusal_replays() {
    let world = World::new();
    world.file("workspace/a", "one\n");
    let server = Server::start(|request| match request.turn {
        1 => calls([read_call("a"), bash("echo two >> a"), write_call("a", "lost\n")]),
        _ => say(request.latest()),
    });
    let answer = finish(world.run_command(&server).args(["--record", "../run.jsonl"])).ok();
    assert_has(&answer, STALE);
    world.file("workspace/a", "one\n");
    let replay = ["Do the job.", "--replay", "../run.jsonl"];
    assert_eq!(finish(&mut world.on_package("run", &replay)).ok(), answer);
}
