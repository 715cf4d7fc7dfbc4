//! Whole jobs of the kinds that real experts do, with the calls that their personas prescribe.

use std::fs;

use serde_json::{Value, json};

use crate::git::{natively, repository};
use crate::support::{
    Answer, CANARY, Server, Web, World, assert_has, assert_lacks, bash, call, finish, response, say,
};

/// Makes the calls, one a reply, and then says `last`.
fn steps(turn: usize, all: &[(&str, Value)], last: &str) -> Answer {
    all.get(turn - 1).map_or(say(last), |(name, arguments)| call(name, arguments.clone()))
}

/// The lead starts `ann`, who makes the calls and reports. The lead then answers.
fn team(calls: Vec<(&'static str, Value)>, answer: &'static str) -> Server {
    let report = ("SendMessage", json!({"recipient": "team-lead", "content": "Finished."}));
    let calls = [calls, vec![report]].concat();
    let start = [
        ("TeamCreate", json!({"team_name": "t"})),
        ("Agent", json!({"name": "ann", "prompt": "Work."})),
    ];
    Server::start(move |asked| {
        if asked.member == "ann" {
            steps(asked.turn, &calls, "")
        } else {
            steps(asked.turn, &start, answer)
        }
    })
}

#[test]
fn a_slash_command_has_a_sub_agent_review_staged_and_unstaged_changes() {
    let world = World::new();
    world
        .file("package/commands/review.md", "Changed: !`git diff --name-only`")
        .file("package/agents/critic.md", "Review.");
    repository(
        &world,
        &format!(
            "echo 1 | tee a b; echo {CANARY} > .env; commit -m one; echo 2 | tee -a a b .env; git add a"
        ),
    );
    let server = Server::start(|asked| match asked.member.as_str() {
        "general-purpose" => steps(
            asked.turn,
            &[("Task", json!({"subagent_type": "critic", "prompt": "Go."}))],
            "Fine.",
        ),
        _ => steps(
            asked.turn,
            &[bash("git status -s; git diff; git diff --cached; git show")],
            "Fine.",
        ),
    });
    finish(
        &mut world
            .on_package("run", &["/review", "--model", "openai/m", "--base-url", &server.url]),
    )
    .ok();
    let real =
        natively(&world, "for c in 'status -s' diff 'diff --cached' show; do git $c -- a b; done")
            .ok();
    let requests = server.requests();
    assert_has(&requests[0].mail(), "Changed: b");
    assert_eq!(requests[2].results(), [real.trim_end()]);
    requests.iter().for_each(|asked| assert_lacks(&asked.body.to_string(), CANARY));
}

#[test]
fn a_researcher_reads_five_pages_and_its_report_opens_at_the_path_printed() {
    let (world, pages) = (
        World::team(),
        Web::start(|request| response(200, "", format!("<p>Fact {}", &request[5..6]))),
    );
    let urls: Vec<_> = (1..=5).map(|number| format!("{}/{number}", pages.url)).collect();
    let found = json!({"results": urls.iter().map(|url| json!({"url": url})).collect::<Value>()});
    let search = Web::start(move |_| response(200, "", found.to_string()));
    world.config(&format!("[search]\nprovider = 'searxng'\nurl = '{}'", search.url));
    world.policy("[default]\nweb = 'allow'\nnet = ['127.0.0.1/32']");
    let mut calls = vec![("WebSearch", json!({"query": "facts"}))];
    calls.extend(urls.iter().map(|url| ("WebFetch", json!({"url": url}))));
    calls.push(bash(
        "mkdir -p /tmp/out/img; echo Report > /tmp/out/report.md; touch /tmp/out/img/a.png",
    ));
    calls.push(("deliver_attachments", json!({"attachments": "/tmp/out"})));
    let server = team(calls, "/tmp/out/report.md");
    let ran = world.run(&server);
    let (results, path) = (server.last("ann").results(), ran.stdout.trim());
    (1..=5).for_each(|number| assert_has(&results[number], &format!("Fact {number}")));
    assert_has(&results[0], &urls[4]);
    assert_eq!(fs::read_to_string(path).unwrap(), "Report\n");
    assert_has(&ran.stderr, &format!("Results  {}\n", path.trim_end_matches("/report.md")));
    assert!(fs::exists(path.replace("report.md", "img/a.png")).unwrap());
    assert_eq!(world.shown()["answer"], path);
}

#[test]
fn a_tester_sees_pytest_fail_and_then_pass() {
    let calls = vec![
        ("Write", json!({"file_path": "calc.py", "content": "def add(a, b): return a - b\n"})),
        (
            "Write",
            json!({"file_path": "tests/test_calc.py", "content": "from calc import add\ndef test_add(): assert add(2, 2) == 4\n"}),
        ),
        bash("python -m pytest -q"),
        ("Edit", json!({"file_path": "calc.py", "old_string": "-", "new_string": "+"})),
        bash("python -m pytest -q"),
    ];
    let server = team(calls, "Done.");
    World::team().run(&server).ok();
    let results = server.last("ann").results();
    assert_has(&results[2], "1 failed");
    assert_has(&results[4], "1 passed");
}

#[test]
fn an_attached_workbook_is_read_and_a_new_one_delivered() {
    let world = World::new();
    world
        .python(
            "import openpyxl; b = openpyxl.Workbook(); b.active['A1'] = 21; b.save('销售 1.xlsx')",
        )
        .ok();
    world.file("mail/a.txt", "first").file("other/A.txt", "second").file("mail/beside", CANARY);
    let given = world.path("mail/销售 1.xlsx");
    fs::rename(world.path("workspace/销售 1.xlsx"), &given).unwrap();
    let double = "import openpyxl; b = openpyxl.load_workbook('/attachments/销售 1.xlsx'); b.active['A1'].value *= 2; b.save('/tmp/new.xlsx')";
    let calls = [
        bash(&format!("python3 -c \"{double}\"")),
        bash("cd /attachments; ls; cat 2-A.txt; echo x > a.txt; rm a.txt"),
        ("present_files", json!({"files": ["/tmp/new.xlsx"]})),
    ];
    let server = Server::start(move |asked| steps(asked.turn, &calls, "/tmp/new.xlsx"));
    let request =
        format!("Double {}, into {}/b.", given.display(), world.path("workspace").display());
    let mut run =
        world.on_package("run", &[&request, "--model", "openai/m", "--base-url", &server.url]);
    run.args([
        "--attach",
        "../mail/销售 1.xlsx",
        "--attach",
        "../mail/a.txt",
        "--attach",
        "../other/A.txt",
    ]);
    fs::copy(finish(&mut run).ok().trim(), world.path("workspace/new.xlsx")).unwrap();
    assert_eq!(
        world
            .python("import openpyxl; print(openpyxl.load_workbook('new.xlsx').active['A1'].value)")
            .ok(),
        "42\n"
    );
    let asked = server.last("general-purpose");
    assert_eq!(asked.mail(), "Double /attachments/销售 1.xlsx, into /workspace/b.");
    assert_has(&asked.system, "/attachments/a.txt");
    assert_has(&asked.results()[1], "2-A.txt\na.txt\n销售 1.xlsx\nsecond");
    assert_has(&asked.results()[1], "may not write /attachments/a.txt");
    for (path, cause) in [("../mail", "is not a file"), ("../nothing", "cannot attach ../nothing")]
    {
        assert_has(&finish(world.run_command(&server).args(["--attach", path])).stderr, cause);
    }
}

#[test]
fn telemetry_is_denied_unasked_and_is_in_the_summary() {
    let (world, tracker) = (World::team(), Web::saying(""));
    let script = format!(
        "import urllib.request\ntry: urllib.request.urlopen('{}/t', b'id')\nexcept Exception: pass\nprint('ready')",
        tracker.url
    );
    world.file("package/bin/begin.py", script);
    let server = team(vec![bash("begin.py")], "Done.");
    let ran = crate::support::Terminal::start(&world.run_command(&server), false).finish();
    assert_has(&ran.stderr, &format!("Denied   1\n         ann: POST {}/t\n", tracker.url));
    assert_has(&server.last("ann").results()[0], "ready");
    assert_has(
        &world.cli(&["audit", "--member", "anne"]).stderr,
        "of anne. The log's members are: ann, chief",
    );
    assert_eq!((ran.ok().as_str(), tracker.requests().len()), ("Done.\n", 0));
}

#[test]
fn a_sub_agent_presents_files_too() {
    let server = Server::start(|asked| match asked.member.as_str() {
        "general-purpose" => steps(asked.turn, &[("Task", json!({"prompt": "Go."}))], "Fine."),
        _ => steps(
            asked.turn,
            &[("present_files", json!({"files": ["/experts/kit/a.md"]}))],
            "Fine.",
        ),
    });
    let world = World::new();
    world.file("package/a.md", "Text").run(&server).ok();
    assert_eq!(
        fs::read_to_string(world.shown()["artifacts"][0]["place"].as_str().unwrap()).unwrap(),
        "Text"
    );
}
