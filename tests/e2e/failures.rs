//! The failures that users of other team runtimes report. Scenarios 12 and 13 are in `errors`,
//! `models` and `tools`.

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::crew::assign;
use crate::support::{
    Answer, Asked, Ran, Server, World, assert_has, assert_lacks, bash, call, calls, eventually,
    finish, say,
};
use crate::team::{lead, report, start};

fn send(to: &str, content: &str) -> (&'static str, Value) {
    ("SendMessage", json!({"to": to, "content": content}))
}

fn refusal(body: &str) -> Answer {
    Answer::Status { code: 400, headers: String::new(), body: body.into() }
}

/// Scenario 1.
#[test]
fn mail_to_a_mistyped_or_stopped_member_is_an_error_that_lists_the_roster() {
    let server = Server::start(|asked| match asked.member.as_str() {
        "chief" if asked.latest().contains("bo has stopped") => {
            calls([send("bo", "?"), send("anne", "?")])
        }
        "chief" => lead(asked),
        "bo" => refusal("no"),
        _ if asked.turn == 1 => report("done"),
        _ => say(""),
    });
    World::team().run(&server).ok();
    let expected = ["bo", "anne"].map(|name| {
        format!("Error: nobody called `{name}` can be written to; those who can are: ann")
    });
    assert_eq!(server.last("chief").results()[3..], expected);
}

/// Scenario 2.
#[test]
fn ten_thousand_messages_arrive_once_and_in_order() {
    let world = World::team();
    world
        .policy("[default]\nlimits.letters = 10000")
        .config("[models.'openai/scripted']\ncontext_window = 10000000");
    let sent = Arc::new(Barrier::new(2));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) => calls([("TeamCreate", json!({"team_name": "job"})), start("ann")]),
        ("ann", turn @ 1..=10) => {
            let message = |number| {
                (
                    "SendMessage".into(),
                    send("chief", &format!("#{}", (turn - 1) * 1000 + number)).1.to_string(),
                )
            };
            Answer::Reply { text: String::new(), calls: (0..1000).map(message).collect() }
        }
        // The lead reads some while they are sent, and the rest afterwards.
        ("chief", 5) | ("ann", 11) => (sent.wait(), say("Done.")).1,
        ("chief", 2..5) => call("TaskList", json!({})),
        _ => say("Done."),
    });
    world.run(&server).ok();
    assert_eq!(server.last("ann").results(), ["Sent."; 10_000]);
    let mail = server.last("chief").mail();
    assert!(
        mail.lines().filter_map(|line| line.strip_prefix('#')?.parse::<u32>().ok()).eq(0..10_000)
    );
}

/// Scenario 3.
#[test]
fn a_hung_tool_does_not_block_shutdown_and_stopping_needs_no_model_call() {
    let world = World::team();
    world.config("[teams]\nshutdown_seconds = 1\nmax_concurrent = 1");
    let server = Server::start(|asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) => calls([
            ("TeamCreate", json!({"team_name": "job"})),
            start("ann"),
            bash("until [ -e hung ]; do sleep 0.01; done"),
            ("SendMessage", json!({"type": "shutdown_request", "to": "ann"})),
        ]),
        ("chief", 2) => say("Waiting."),
        ("chief", 3) => call("TeamDelete", json!({})),
        ("chief", _) => say(asked.latest()),
        _ => calls([bash("touch hung; sleep 1000")]),
    });
    assert_eq!(
        finish(world.run_command(&server).args(["--record", "../run"])).ok(),
        "The team is deleted.\n"
    );
    assert_has(&server.last("chief").mail(), "It did not answer in time");
    assert_eq!(server.requests().iter().filter(|asked| asked.member == "ann").count(), 1);
    finish(&mut world.on_package("run", &["Do the job.", "--replay", "../run"])).ok();
}

/// Makes each of a member's calls once. It repeats one that it is told may not have run, unless that
/// is a command.
fn careful(asked: &Asked) -> Answer {
    let finish = ("MarkTaskDone", json!({"summary": "finished", "verdict": "approve"}));
    let mut steps = match asked.member.as_str() {
        "leader" => vec![
            assign("builder", json!({})),
            assign("reviewer", json!({"dependsOnTaskIds": ["t1"], "kind": "review"})),
        ],
        "builder" => vec![
            bash("echo one >> log; echo > /tmp/own"),
            send("leader", "note"),
            bash("echo two >> log; sleep 0.02"),
            finish,
        ],
        "reviewer" => vec![("Agent", json!({"prompt": "Check."})), finish],
        _ => vec![bash("echo three >> log")],
    };
    if asked.member == "leader" && asked.mail().contains("task=\"t2\"") {
        steps.push(("MarkMissionDone", json!({"finalResponse": "The end."})));
    }
    let mut next = 0;
    for result in asked.results() {
        next += usize::from(
            !result.starts_with("Error: this call") || ["Bash", "Agent"].contains(&steps[next].0),
        );
    }
    steps.get(next).map_or_else(|| say("Resting."), |step| calls([step.clone()]))
}

/// Scenario 4.
#[test]
fn a_run_that_is_killed_anywhere_resumes_and_does_nothing_twice() {
    let (mut interrupted, server) = (0, Server::start(careful));
    // Each line is printed straight after a commit, or just before a model call or a tool's start.
    for lines in 1.. {
        let world = World::new();
        let mut child = world.crew(&server).arg("--json").spawn().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        let last = output
            .by_ref()
            .filter(|line| !line.contains(r#""type":"text""#))
            .nth(lines - 1)
            .unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();

        assert_eq!(world.cli(&["resume"]).ok(), "The end.\n", "killed after {last}");
        let (shown, log) =
            (world.shown(), fs::read_to_string(world.path("workspace/log")).unwrap_or_default());
        let cut = shown["members"].to_string().matches("this call was interrupted").count();
        let written: Vec<_> = log.lines().collect();
        assert!(
            written
                .is_sorted_by_key(|word| ["one", "two", "three"].iter().position(|it| it == word))
        );
        assert!(
            written.windows(2).all(|pair| pair[0] != pair[1]) && written.len() + cut >= 3,
            "{log} after {last}"
        );
        assert_eq!(shown["tasks"].as_array().unwrap().len(), 2);
        assert_eq!(shown["members"][0]["transcript"].to_string().matches("\\nnote\\n").count(), 1);
        interrupted += cut;
        if last.contains(r#""type":"finished""#) {
            assert!(lines > 40 && interrupted > 0, "{lines} kills interrupted {interrupted} calls");
            return;
        }
    }
}

/// Scenarios 4 and 5.
#[test]
fn of_two_processes_that_resume_a_run_one_owns_it_and_no_call_is_run_again() {
    let world = World::new();
    let server = Server::start(|asked| match asked.turn {
        1 => {
            calls([bash("echo kept > /tmp/own; echo once >> log; sleep 1000"), bash("touch next")])
        }
        2 => calls([bash(
            "until [ -e /mission/go ] || [ -e go ]; do sleep 0.01; done; cat /tmp/own",
        )]),
        _ => say(&asked.results().join("\n")),
    });
    let mut first = world.run_command(&server).env("OPENAI_API_KEY", "old").spawn().unwrap();
    eventually(|| fs::read(world.path("workspace/log")).is_ok_and(|log| !log.is_empty()));
    assert_has(&world.cli(&["resume"]).stderr, "another process owns run 1");
    assert_has(&world.cli(&["archive"]).stderr, "run 1 is not finished");
    first.kill().and_then(|()| first.wait()).unwrap();
    assert_has(&world.cli(&["runs"]).ok(), "run   interrupted  kit: Do the job.");

    let mut both = [(); 2]
        .map(|()| world.guildhall(&["resume"]).env("OPENAI_API_KEY", "new").spawn().unwrap());
    eventually(|| both.iter_mut().any(|child| child.try_wait().unwrap().is_some()));
    world.file("workspace/go", "");
    let mut both = both.map(|child| Ran::from(child.wait_with_output().unwrap()));
    both.sort_by_key(|ran| ran.status);
    assert_has(&both[1].stderr, "another process owns run 1");
    let lines: Vec<_> =
        both[0].stdout.lines().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(lines, ["Error: this call was interrupted", "Error: this call was not run", "kept"]);
    assert_eq!(
        (world.read("workspace/log"), world.path("workspace/next").exists()),
        ("once\n".into(), false)
    );
    assert_has(&server.last("general-purpose").headers, "Bearer new");
    world.cli(&["undo"]).ok();
    assert!(!world.path("workspace/log").exists());
}

/// Scenario 6.
#[test]
fn a_full_context_is_compacted_and_role_roster_and_board_survive() {
    let script = |refuses: bool| {
        move |asked: &Asked| match (asked.member.as_str(), asked.turn) {
            _ if refuses && asked.body["messages"].to_string().len() > 16_000 => {
                refusal("maximum context length exceeded")
            }
            ("summariser", _) => say("Notes on the job."),
            ("chief", _) if asked.mail().contains("Notes on the job.") => say("Done."),
            ("chief", 1) => calls([
                ("TeamCreate", json!({"team_name": "job"})),
                ("Agent", json!({"name": "ann", "description": "Sums", "prompt": "Go."})),
            ]),
            ("chief", _) => calls([bash("seq 6000")]),
            (_, 1) => report("done"),
            _ => say(""),
        }
    };
    // The window is known, or else only the provider's refusal tells.
    for refuses in [false, true] {
        let (world, server) = (World::team(), Server::start(script(refuses)));
        world.config(if refuses {
            ""
        } else {
            "[models.'openai/scripted']\ncontext_window = 8000"
        });
        assert_eq!(finish(world.run_command(&server).args(["--record", "../run"])).ok(), "Done.\n");
        let (chief, summariser) = (server.last("chief"), server.last("summariser"));
        assert!(summariser.mail().contains("Do the job.") && summariser.tools().is_empty());
        assert!(chief.system.contains("Persona of chief.") && chief.system.contains("- bo: "));
        assert!(chief.mail().contains("- t1, Sums: ") && chief.mail().contains("ann ("));
        assert!(chief.results().concat().len() < 10_000, "the last result is cut down");
        assert_eq!(
            finish(&mut world.config("").on_package("run", &["Do the job.", "--replay", "../run"]))
                .ok(),
            "Done.\n"
        );
    }
}

/// Scenario 7.
#[test]
fn an_idle_team_makes_no_model_calls_and_results_that_come_together_wake_the_lead_once() {
    let (world, reported) = (World::team(), Arc::new(Barrier::new(3)));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 3) | ("ann" | "bo", 2) => (reported.wait(), say("Waiting.")).1,
        ("chief", 4) => calls([send("ann", "Rest.")]),
        ("chief", _) => lead(asked),
        (_, 1) => (thread::sleep(Duration::from_millis(200)), report("done")).1,
        ("ann", 3) => calls([bash("sleep 1"), send("chief", "Rested.")]),
        _ => say(""),
    });
    world.run(&server).ok();
    let of_lead: Vec<_> =
        server.requests().into_iter().filter(|asked| asked.member == "chief").collect();
    assert_eq!(of_lead[3].latest().matches("<guildhall:message").count(), 2);
    assert_eq!(of_lead.len(), 6);
    assert_eq!(server.requests().iter().filter(|asked| asked.member == "bo").count(), 2);
}

/// Scenario 8.
#[test]
fn of_two_who_claim_a_task_one_wins_and_a_duplicate_name_is_refused() {
    let claimed = Arc::new(Barrier::new(2));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", 1) => calls([
            ("TeamCreate", json!({"team_name": "job"})),
            ("TaskCreate", json!({"subject": "Prize"})),
            start("ann"),
            start("bo"),
            start("ANN"),
        ]),
        (name @ ("ann" | "bo"), 1) => {
            call("TaskUpdate", json!({"taskId": "t1", "owner": name, "status": "in_progress"}))
        }
        ("ann" | "bo", 2) => {
            (
                claimed.wait(),
                calls([
                    ("TaskUpdate", json!({"taskId": "t1", "status": "completed"})),
                    send("chief", "over"),
                ]),
            )
                .1
        }
        _ => say("Done."),
    });
    World::team().run(&server).ok();
    assert_has(&server.last("chief").results()[4], "`ann` is taken");
    let mut claims = ["ann", "bo"].map(|name| server.last(name).results().remove(0));
    claims.sort();
    assert!(
        claims[0].starts_with("Error: t1 belongs to") && claims[1] == "t1 is running.",
        "{claims:?}"
    );
}

/// Scenario 9.
#[test]
fn two_runs_of_one_team_share_nothing_and_neither_starves() {
    let world = World::team();
    let servers = ["left", "right"].map(|side| {
        Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
            ("chief", _) => lead(asked),
            ("ann", 1) => calls([bash(&format!("touch /mission/{side} {side}; until [ -e left -a -e right ]; do sleep 0.01; done; ls /mission")), ("TaskList", json!({}))]),
            (_, 1) | ("ann", 2) => report(side),
            _ => say(""),
        })
    });
    let children = servers.each_ref().map(|server| world.run_command(server).spawn().unwrap());
    for ((child, server), (own, other)) in
        children.into_iter().zip(&servers).zip([("left", "right"), ("right", "left")])
    {
        Ran::from(child.wait_with_output().unwrap()).ok();
        assert_eq!(server.last("ann").results()[0], own);
        assert_lacks(&server.last("ann").results()[1], "t3");
        assert_lacks(&server.last("chief").mail(), other);
    }
}

/// Scenario 10.
#[test]
fn after_a_cancel_nothing_spawns_and_no_guest_runs() {
    let world = World::team();
    let server = Server::start(|asked| match asked.member.as_str() {
        "chief" => lead(asked),
        "ann" => calls([bash("while :; do echo >> beat; sleep 0.01; done")]),
        "bo" => call("Agent", json!({"prompt": "Again."})),
        _ => (thread::sleep(Duration::from_millis(500)), say("Done.")).1,
    });
    let child = world.run_command(&server).spawn().unwrap();
    eventually(|| world.path("workspace/beat").exists());
    assert_eq!(world.cli(&["cancel"]).ok(), "Cancelled run 1.\n");
    let (beats, shown) = (world.read("workspace/beat"), world.shown());
    assert_has(
        &Ran::from(child.wait_with_output().unwrap()).stderr,
        "error: the run was cancelled",
    );
    thread::sleep(Duration::from_millis(600));
    assert_eq!((world.read("workspace/beat"), world.shown()), (beats, shown.clone()));
    assert_eq!([&shown["status"], &shown["tasks"][0]["status"]], ["cancelled"; 2]);
    assert_has(
        &world.cli(&["resume"]).stderr,
        "it is over, and cannot go on: the run was cancelled",
    );

    world.cli(&["archive"]).ok();
    assert_eq!(world.cli(&["runs"]).ok(), "");
    assert_has(&world.cli(&["runs", "--all"]).ok(), "cancelled  kit (archived)");
    assert_eq!(world.shown()["mail"], shown["mail"]);
}

/// Scenario 11.
#[test]
fn endless_thanks_a_deaf_lead_and_a_stop_hook_that_always_blocks_are_stopped() {
    let world = World::team();
    world
        .config("[teams]\nmax_turns = 20\nmax_stop_blocks = 3")
        .policy("[default]\nmail = 'direct'");
    let thanks = Server::start(|asked| match asked.member.as_str() {
        "chief" => lead(asked),
        name if asked.latest().contains("<guildhall:") => {
            calls([send(if name == "ann" { "bo" } else { "ann" }, "Thanks!")])
        }
        _ => say(""),
    });
    let deaf = Server::start(|asked| match asked.turn {
        1 => call("TaskCreate", json!({"subject": "Forgotten"})),
        _ => say("Waiting."),
    });
    let stopped = |ran: Ran, why| {
        assert_eq!((ran.status, ran.stdout.as_str()), (1, ""));
        assert_has(&ran.stderr, why);
    };
    let ran = world.run(&thanks);
    assert!(
        ran.stderr.contains("turns without finishing") || ran.stderr.contains("(maxTurns)"),
        "{ran:#?}"
    );
    stopped(world.run(&deaf), "chief ignored 2 wake-ups and left t1 open");
    world.file(
        "package/hooks/hooks.json",
        json!({"Stop": [{"hooks": [{"type": "command", "command": "echo more; exit 2"}]}]})
            .to_string(),
    );
    let done = Server::start(|_| say("Done."));
    stopped(world.run(&done), "a hook has kept chief from stopping 3 times");
    assert_eq!(done.requests().len(), 4);
}

/// Scenario 14.
#[test]
fn with_one_sub_agent_at_a_time_a_chain_five_deep_finishes() {
    let (at_once, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let server = Server::start(move |asked| {
        seen.fetch_max(at_once.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(10));
        at_once.fetch_sub(1, SeqCst);
        let deeper = || ("Agent", json!({"prompt": "Go deeper."}));
        match (asked.member.matches('#').count(), asked.turn) {
            (0, 1) => calls([deeper(), deeper()]),
            (1..5, 1) => calls([deeper()]),
            (5, 1) => calls([bash("echo bottom")]),
            _ => say(&format!("({})", asked.results().concat())),
        }
    });
    let ran = finish(
        World::new().run_command(&server).env("CODEBUDDY_CODE_MAX_CONCURRENT_SUBAGENTS", "1"),
    );
    assert_eq!((ran.ok().as_str(), most.load(SeqCst)), ("((((((bottom)))))(((((bottom))))))\n", 1));
}
