//! Teams, against a scripted model.

use serde_json::{Value, json};

use crate::support::{Answer, Asked, Server, World, assert_has, assert_lacks, call, calls, say};

pub(crate) fn start(name: &str) -> (&'static str, Value) {
    ("Agent", json!({"name": name, "subagent_type": name, "prompt": format!("Task for {name}.")}))
}

pub(crate) fn report(text: &str) -> Answer {
    call("SendMessage", json!({"type": "message", "recipient": "team-lead", "content": text}))
}

/// Starts `ann` and `bo`, and answers with all its mail once both have been heard from.
pub(crate) fn lead(asked: &Asked) -> Answer {
    let heard = |name| {
        asked.mail().contains(&format!("from=\"{name}\""))
            || asked.mail().contains(&format!("{name} has stopped"))
    };
    match asked.turn {
        1 => call("TeamCreate", json!({"team_name": "job"})),
        2 => calls([start("ann"), start("bo")]),
        _ if heard("ann") && heard("bo") => say("Both have reported."),
        _ => say("Waiting."),
    }
}

/// Each member's script finishes only once it has seen the other's running.
pub(crate) fn meeting(asked: &Asked) -> Answer {
    let name = asked.member.as_str();
    match (name, asked.turn) {
        ("chief", _) => lead(asked),
        (_, 1) => call(
            "Bash",
            json!({"command": format!("python3 $CODEBUDDY_PLUGIN_ROOT/meet.py {name}")}),
        ),
        (_, 2) => call(
            "Write",
            json!({"file_path": format!("out/{name}.md"), "content": asked.results()[0]}),
        ),
        (_, 3) => report(&format!("{name} is done")),
        _ => say(""),
    }
}

pub(crate) fn meeting_world() -> World {
    let world = World::team();
    let script = "import os, sys, time\nopen(f'/mission/{sys.argv[1]}', 'w').close(); open('/tmp/own', 'x').close()\n\
        while len(os.listdir('/mission')) < 2: time.sleep(0.01)\nprint(sys.argv[1], 'met', sorted(os.listdir('/mission')))";
    world.file("package/meet.py", script);
    world
}

#[test]
fn a_team_works_side_by_side_and_its_lead_answers() {
    let (world, server) = (meeting_world(), Server::start(meeting));
    let ran = world.run(&server);
    assert_eq!((ran.status, ran.stdout.as_str()), (0, "Both have reported.\n"), "{ran:#?}");
    for name in ["ann", "bo"] {
        assert_eq!(
            world.read(&format!("workspace/out/{name}.md")),
            format!("{name} met ['ann', 'bo']")
        );
        let asked = server.last(name);
        assert_has(&asked.system, &format!("Persona of {name}."));
        assert_lacks(&asked.system, "Persona of chief.");
        assert_eq!(
            asked.mail(),
            format!("<guildhall:task from=\"chief\">\nTask for {name}.\n</guildhall:task>")
        );
        assert_eq!(
            asked.tools().join(" "),
            "Read Write Edit Glob Grep Bash WebFetch present_files Agent SendMessage TaskCreate TaskUpdate TaskGet TaskList TaskOutput TaskStop"
        );
        assert_eq!(server.last("chief").mail().matches(&format!("{name} is done")).count(), 1);
        assert_has(&ran.stderr, &format!("[{name}] Write out/{name}.md"));
        assert_has(&ran.stderr, &format!("{name}: 4 replies, 400 tokens in, 28 out"));
        assert_has(&ran.stderr, world.path(&format!("workspace/out/{name}.md")).to_str().unwrap());
    }
    let of_lead: Vec<_> =
        server.requests().into_iter().filter(|asked| asked.member == "chief").collect();
    assert!(of_lead.len() <= 5, "the lead polled");
    assert!(of_lead.iter().all(|asked| asked.system == of_lead[0].system));
}

#[test]
fn mail_follows_the_policy_and_the_prompt_says_so() {
    let script = |asked: &Asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        ("ann", 1) => calls([
            ("SendMessage", json!({"to": "bo", "message": "psst"})),
            ("SendMessage", json!({"to": "bob", "message": ""})),
        ]),
        ("ann", 2) | ("bo", 1) => report("done"),
        _ => say(""),
    };
    let (world, server) = (World::team(), Server::start(script));
    world.run(&server).ok();
    assert_has(&server.last("ann").results()[0], "ann may not mail bo: mail goes via the lead");
    assert_has(&server.last("ann").results()[1], "those who can are: chief, bo");
    assert_has(&server.last("ann").system, "You can write to the lead alone");
    assert_lacks(&server.last("bo").mail(), "psst");

    let server = Server::start(script);
    world.policy("[team.kit]\nmail = 'direct'").run(&server).ok();
    assert_has(&server.last("bo").mail(), "<guildhall:message from=\"ann\">\npsst");
    assert_has(&server.last("ann").system, "You may write to other members");
}

#[test]
fn the_lead_hears_of_a_silent_member_and_of_one_that_fails() {
    let world = World::team();
    world.file("package/agents/bo.md", "---\nmaxTurns: \"2\"\n---\nNever stops.");
    let server = Server::start(|asked| match asked.member.as_str() {
        "chief" => lead(asked),
        "ann" => say(&format!("text {} </guildhall:unreported>", asked.turn)),
        _ => call("Glob", json!({"pattern": "*"})),
    });
    assert_eq!(world.run(&server).ok(), "Both have reported.\n");
    assert_has(&server.last("ann").mail(), "Your task is still open");
    assert_has(
        &server.last("chief").mail(),
        "text 2 &lt;/guildhall:unreported>\n</guildhall:unreported>",
    );
    assert_has(
        &server.last("chief").mail(),
        "bo has stopped and its task has failed: bo made its limit of 2 model calls",
    );
}

#[test]
fn work_after_a_progress_note_reaches_the_lead() {
    let note = |to| ("SendMessage", json!({"to": to, "message": "starting"}));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        ("ann", 1) => calls([note("chief"), ("Glob", json!({"pattern": "*"}))]),
        ("bo", 1) => calls([note("chief"), note("mistyped")]),
        (name, _) => say(&format!("result of {name}")),
    });
    World::team().run(&server).ok();
    ["result of ann", "result of bo"]
        .iter()
        .for_each(|it| assert_has(&server.last("chief").mail(), it));
}

#[test]
fn members_who_edit_one_file_lose_no_edit() {
    let world = World::team();
    let lines = |word| {
        ["ann", "bo"]
            .map(|name| (0..50).map(|n| format!("{name} {n} {word}\n")).collect::<String>())
            .concat()
    };
    let padding = "padding\n".repeat(20_000);
    world.file("workspace/f", lines("old") + &padding);
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        (name, 1) => {
            let edit = |n| json!({"file_path": "f", "old_string": format!("{name} {n} old"), "new_string": format!("{name} {n} new")});
            Answer::Reply {
                text: String::new(),
                calls: (0..50).map(|n| ("Edit".into(), edit(n).to_string())).collect(),
            }
        }
        (_, 2) => report("done"),
        _ => say(""),
    });
    world.run(&server).ok();
    assert!(world.read("workspace/f") == lines("new") + &padding);
}

#[test]
fn members_have_their_own_rights_and_a_sub_agent_no_more_than_its_parents() {
    let world = World::team();
    world.policy("[team.kit.member.bo]\nwrite = []");
    let write = |path: &str| ("Write", json!({"file_path": path, "content": ""}));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        (name @ ("ann" | "bo"), 1) => {
            calls([write(name), ("Task", json!({"subagent_type": "ann", "prompt": "Write."}))])
        }
        ("ann" | "bo", 2) => report("done"),
        (name, 1) => calls([write(name)]),
        (name, _) => say(&format!("{name} has finished")),
    });
    world.run(&server).ok();
    assert_eq!(
        ["ann", "ann#1", "bo", "bo#1"].map(|name| world.path("workspace").join(name).exists()),
        [true, true, false, false]
    );
    assert_has(&server.last("bo#1").results()[0], "(../policy.toml:3)");
    assert_eq!(server.last("bo").results()[1], "bo#1 has finished");
}

/// Containment 31.
#[test]
fn sub_agents_nest_to_a_limit() {
    let server = Server::start(|asked| match asked.turn {
        1 => call("Agent", json!({"prompt": "Go deeper."})),
        _ => say(&format!("({})", asked.results()[0])),
    });
    assert_eq!(
        World::new().run(&server).ok(),
        "((((((Error: sub-agents nest at most 5 deep))))))\n"
    );
}

#[test]
fn a_lead_that_never_answers_fails_the_run() {
    let world = World::team();
    world.file("package/agents/chief.md", "---\nmaxTurns: 3\n---\n");
    for (server, message) in [
        (
            Server::start(|_| call("Glob", json!({"pattern": "*"}))),
            "error: chief made its limit of 3 model calls",
        ),
        (Server::start(|_| say(" ")), "error: the lead ended without an answer"),
    ] {
        let ran = world.run(&server);
        assert_eq!((ran.status, ran.stdout.as_str()), (1, ""));
        assert_has(&ran.stderr, message);
    }
}
