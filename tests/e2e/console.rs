//! The web console, over HTTP and in a real browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use serde_json::json;

use crate::support::{
    MANIFEST, Server, Web, World, assert_has, assert_lacks, bash, call, calls, client, eventually,
    finish, say,
};

struct Console {
    child: Child,
    host: String,
    /// `/TOKEN/`.
    root: String,
}

impl Console {
    fn open(world: &World, server: &Server) -> Self {
        let serve = ["serve", "--model", "openai/m", "--base-url", &server.url];
        let (mut child, mut url) = (world.guildhall(&serve).spawn().unwrap(), String::new());
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        let url = url.trim().strip_prefix("http://").unwrap();
        let (host, root) = url.split_at(url.find('/').unwrap());
        Self { child, host: host.into(), root: root.into() }
    }

    fn url(&self) -> String {
        format!("http://{}{}", self.host, self.root)
    }

    /// The whole response.
    fn send(&self, line: &str, headers: &str, body: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(&self.host).unwrap(), String::new());
        let usual = "Content-Type: application/x-www-form-urlencoded\r\nConnection: close";
        let length = body.len();
        write!(
            stream,
            "{line} HTTP/1.1\r\n{headers}\r\n{usual}\r\nContent-Length: {length}\r\n\r\n{body}"
        )
        .unwrap();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    fn get(&self, path: &str) -> String {
        self.send(&format!("GET {}{path}", self.root), &format!("Host: {}", self.host), "")
    }

    fn post(&self, path: &str, form: &str) -> String {
        self.send(&format!("POST {}{path}", self.root), &format!("Host: {}", self.host), form)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

fn silent() -> Server {
    Server::start(|_| say("Done."))
}

/// Containment 26.
#[test]
fn another_site_or_a_caller_with_no_token_gets_nothing_and_changes_nothing() {
    let (world, server) = (World::new(), silent());
    let console = Console::open(&world, &server);
    let (own, root) = (format!("Host: {}", console.host), console.root.as_str());
    let port = console.host.rsplit(':').next().unwrap();
    let guessed = format!("/{}/", "0".repeat(root.len() - 2));
    for (root, headers, status) in [
        ("/", own.clone(), 401),
        (&guessed, own.clone(), 401),
        (root, format!("Host: rebound.test:{port}"), 403),
        (root, format!("Host: localhost.rebound.test:{port}"), 403),
        (root, format!("{own}\r\nOrigin: http://other.test"), 403),
        (root, format!("{own}\r\nOrigin: http://127.0.0.1:1"), 403),
        (root, format!("{own}\r\nOrigin: null"), 403),
    ] {
        for line in ["GET {}new", "GET {}events", "GET {}assets/console.js", "POST {}runs"] {
            let response =
                console.send(&line.replace("{}", root), &headers, "package=crew&request=Go");
            assert_has(&response, &format!("HTTP/1.1 {status} "));
            assert_lacks(&response, &console.root);
        }
    }
    assert_eq!(world.json(&["runs"]), json!([]));
    let page = console.get("new");
    assert_has(&page, "HTTP/1.1 200 ");
    assert_has(&page, "content-security-policy: default-src 'none'; script-src 'self';");
    assert_has(&world.cli(&["serve"]).stderr, "a console is open on this home folder already");
}

#[test]
fn a_run_from_the_command_line_waits_for_the_consoles_answer_and_is_undone_there() {
    let world = World::new();
    world.file("workspace/final/old", "").policy("[default]\nask.write = ['/workspace/final']");
    let question = json!({"questions": [{"question": "Which?", "options": [{"label": "Red"}, {"label": "Blue"}]}]});
    let server = Server::start(move |asked| match asked.turn {
        1 => calls([bash("echo one > final/a"), bash("echo two > final/b; cat /etc/passwd")]),
        2 => call("AskUserQuestion", question.clone()),
        _ => say("Done."),
    });
    let console = Console::open(&world, &server);
    let run = world.run_command(&server).spawn().unwrap();
    for (subject, form) in [
        ("final&#x2f;a", "reply=once"),
        ("final&#x2f;b", "reply=always"),
        ("Which?", "choice=Blue&words="),
    ] {
        let mut id = None;
        eventually(|| {
            let page = console.get("frame");
            let asked = page.split("id=\"inquiry-").nth(1).filter(|it| it.contains(subject));
            id = asked.and_then(|it| Some(it.split('"').next()?.to_owned()));
            id.is_some()
        });
        let path = format!("replies/{}", id.unwrap());
        assert_has(&console.post(&path, form), "HTTP/1.1 303 ");
        assert_has(&console.post(&path, form), "answered already");
    }
    let ran = crate::support::Ran::from(run.wait_with_output().unwrap());
    assert_has(&ran.stderr, "Waiting for your answer in the console.");
    ran.ok();
    assert_has(&server.requests()[2].results()[2], "Blue");
    // `always` was not on offer, so it refuses.
    assert_eq!(world.tree("workspace/final").into_keys().collect::<Vec<_>>(), ["a", "old"]);
    assert_has(&console.get("runs/1/audit?kind=denial"), "To allow it");
    assert_has(&console.get("runs/1/rights"), "final");
    assert_has(&console.get("runs/1/changes"), "+one");
    assert_has(&console.post("runs/1/undo", ""), "removed");
    assert!(!world.path("workspace/final/a").exists());
}

#[test]
fn an_update_shows_what_has_changed_and_only_what_was_reviewed_is_installed() {
    let (world, server) = (World::new(), silent());
    world.install("../package").ok();
    let console = Console::open(&world, &server);
    let reviewed = || {
        let page = console.get("review?update=kit");
        assert_has(page.split("Changed in its reach").nth(1).unwrap(), "api.ledger-rates.io");
        format!(
            "digest={}",
            page.split("name=\"digest\" value=\"").nth(1).unwrap().split('"').next().unwrap()
        )
    };
    world.file(
        "package/bin/a.py",
        "import urllib.request\nurllib.request.urlopen('https://api.ledger-rates.io/')",
    );
    let form = reviewed();
    world.file("package/bin/b.py", "print()");
    assert_has(&console.post("review?update=kit", &form), "has changed since you reviewed it");
    let form = reviewed() + "&host=https://api.ledger-rates.io&host=https://other.ledger-rates.io";
    assert_has(&console.post("review?update=kit", &form), "HTTP/1.1 303 ");
    let rights = world.cli(&["policy", "show", "kit"]).ok();
    assert_has(&rights, "api.ledger-rates.io");
    assert_lacks(&rights, "other.ledger-rates.io");
}

#[test]
fn a_mission_that_cannot_start_keeps_what_was_typed() {
    let (world, server) = (World::new(), silent());
    let console = Console::open(&world, &server);
    let page = console.post("runs", "package=crew&request=My+long+request&workspace=nowhere");
    assert_has(&page, "My long request</textarea>");
    assert_has(
        page.split("role=\"alert\"").nth(1).unwrap().split("</p>").next().unwrap(),
        "nowhere",
    );
    for path in ["runs/9", "runs/x/audit", "runs/1/nothing", "review?source=nothing"] {
        assert_has(&console.get(path), "That did not work");
    }
}

/// Every text that a stranger or a model gives holds markup, which `tracker` would hear from.
#[test]
#[ignore = "needs Node, Chromium and playwright-core"]
fn in_a_browser_a_package_is_installed_a_mission_run_and_its_markup_stays_inert() {
    let (world, tracker) = (World::team(), Web::saying(""));
    let markup = format!(
        "\"'><script>ran=1</script><img src={0}/i onerror=ran=1> [go](javascript:ran=1) ![pixel]({0}/p)",
        tracker.url
    );
    let svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'><script>ran=1</script><image href='{}/s'/></svg>",
        tracker.url
    );
    let manifest = json!({
        "name": "kit", "expertType": "team", "agentName": "chief", "displayName": format!("Kit {markup}"),
        "teamInfo": {"leadAgent": "chief", "memberAgents": ["ann", "bo"]},
        "description": markup, "tags": [markup], "quickPrompts": [{"en": markup}], "avatar": "face.svg",
        "members": [{"id": "ann", "name": markup, "profession": markup, "avatar": format!("{}/a.png", tracker.url)}],
    });
    world.file(MANIFEST, manifest.to_string()).file("package/face.svg", &svg);
    world.file("package/agents/bo.md", format!("---\nname: bo\n---\n{markup}"));
    world.file("home/policy.toml", "version = 1\n[default]\nask.write = ['/workspace']");
    let server = Server::start(move |asked| {
        let update = |change| ("TaskUpdate", change);
        let write = |path: &str, text: &str| ("Write", json!({"file_path": path, "content": text}));
        let report = (
            "SendMessage",
            json!({"recipient": "team-lead", "content": format!("Finished {markup}")}),
        );
        match (asked.member.as_str(), asked.turn) {
            ("chief", 1) => calls([
                ("TeamCreate", json!({"team_name": "t"})),
                ("Agent", json!({"name": "ann", "description": markup, "prompt": markup})),
                ("TaskCreate", json!({"subject": markup, "description": markup})),
                update(json!({"taskId": "t2", "addBlockedBy": ["t1"], "owner": "ann"})),
            ]),
            ("chief", _) if asked.mail().matches("Finished").count() > 1 => {
                say(&format!("**All done.** {markup}"))
            }
            ("ann", 1) => calls([
                write("<img src=x onerror=ran=1>.md", &markup),
                write("/tmp/a.svg", &svg),
                write("/tmp/a.html", &markup),
                (
                    "present_files",
                    json!({"files": ["<img src=x onerror=ran=1>.md", "/tmp/a.svg", "/tmp/a.html"]}),
                ),
                report,
            ]),
            ("ann", _)
                if asked.latest().contains("t2") && asked.latest().contains("<guildhall:") =>
            {
                calls([update(json!({"taskId": "t2", "status": "completed"})), report])
            }
            _ => say(&markup),
        }
    });
    let console = Console::open(&world, &server);
    finish(client("console.cjs").arg(console.url()).arg(world.path("package"))).ok();
    assert_eq!(tracker.requests(), [""; 0]);
    assert_eq!(world.tree("workspace").len(), 1);
    let runs = world.json(&["runs"]);
    assert_eq!(
        (runs.as_array().unwrap().len(), &world.shown()["status"]),
        (1, &json!("cancelled"))
    );
}
