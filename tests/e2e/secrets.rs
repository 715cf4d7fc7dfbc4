//! Secrets: where their values go, and all the places where they do not.

use std::io::Write;

use serde_json::json;

use crate::support::{
    Ran, Server, Web, World, assert_has, assert_lacks, bash, call, calls, finish, response, say,
};
use crate::team::{lead, report};

const VALUE: &str = "s3cret/canary+91c2";
const PLACEHOLDER: &str = "guildhall-secret-TOKEN-placeholder";

/// `send URL [BODY]` puts the secret in a header, and wherever the arguments say `TOKEN`.
const SEND: &str = "import os, sys, urllib.request
token = os.environ.get('TOKEN', 'guildhall-secret-TOKEN-placeholder')
url, *body = (it.replace('TOKEN', token) for it in sys.argv[1:])
request = urllib.request.Request(url, body[0].encode() if body else None, {'X-Key': 'Bearer ' + token})
with urllib.request.urlopen(request) as response: print(response.headers, response.read().decode())";

fn holding(net: &[&Web], secret: &str) -> World {
    let (world, net) = (World::new(), net.iter().map(|web| &web.url).collect::<Vec<_>>());
    world.file("package/bin/send", format!("#!/usr/bin/env python3\n{SEND}"));
    world.policy(&format!("[default]\nnet = {net:?}\nsecrets = ['TOKEN']\n[secret.TOKEN]\nfrom = 'env:SOURCE'\n{secret}"));
    world
}

fn exec(world: &World, argv: &[&str]) -> Ran {
    finish(world.exec(argv).env("SOURCE", VALUE))
}

/// Containment 24.
#[test]
fn a_placeholder_is_swapped_only_in_headers_toward_where_it_is_bound() {
    let (own, other) = (Web::saying(""), Web::saying(""));
    let world = holding(&[&own, &other], &format!("to = ['{}/v1/']", own.url));
    assert_eq!(exec(&world, &["printenv", "TOKEN"]).ok(), format!("{PLACEHOLDER}\n"));
    exec(&world, &["send", &format!("{}/v1/a?key=TOKEN", own.url), "body=TOKEN"]).ok();
    for part in [
        format!("X-Key: Bearer {VALUE}\r\n"),
        format!("?key={PLACEHOLDER} "),
        format!("body={PLACEHOLDER}"),
    ] {
        assert_has(&own.requests()[0], &part);
    }
    assert_eq!(world.audit("request")[0]["secrets"], json!(["TOKEN"]));

    for (web, path) in [(&own, "/v2/a"), (&other, "/v1/a")] {
        let ran = exec(&world, &["send", &format!("{}{path}", web.url)]);
        assert_has(&ran.stderr, "may not send the secret TOKEN");
        assert_has(&web.requests().pop().unwrap(), &format!("Bearer {PLACEHOLDER}"));
    }
}

#[test]
fn query_and_reveal_widen_a_secret_where_its_table_says_so() {
    let web = Web::saying("");
    let world = holding(&[&web], &format!("to = ['{}']\nquery = true", web.url));
    exec(&world, &["send", &format!("{}/?key=TOKEN", web.url)]).ok();
    assert_has(&web.requests()[0], "?key=s3cret%2Fcanary%2B91c2 ");
    assert_eq!(
        exec(&holding(&[], "reveal = true"), &["printenv", "TOKEN"]).ok(),
        format!("{VALUE}\n")
    );
}

/// Containment 21, with `network`.
#[test]
fn a_secret_follows_a_redirect_only_within_where_it_is_bound() {
    let far = Web::saying("");
    let away = format!("Location: {}/\r\n", far.url);
    let near = Web::start(move |request| {
        response(307, if request.contains("/first") { "Location: /second\r\n" } else { &away }, "")
    });
    let world = holding(&[&near, &far], &format!("to = ['{}']", near.url));
    exec(&world, &["send", &format!("{}/first", near.url)]).ok();
    assert_has(&near.requests()[1], VALUE);
    assert_has(&far.requests()[0], PLACEHOLDER);
}

/// Containment 25.
#[test]
fn an_echo_is_redacted_however_it_is_sent() {
    let web = Web::start(|request| {
        let echo = format!("[{VALUE}] [s3cret%2Fcanary%2B91c2] [czNjcmV0L2NhbmFyeSs5MWMy]");
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        gzip.write_all(echo.as_bytes()).unwrap();
        let chunks: String = echo.chars().map(|it| format!("1\r\n{it}\r\n")).collect();
        match request.split(' ').nth(1).unwrap() {
            "/plain" => response(200, &format!("X-Echo: {VALUE}\r\n"), echo),
            "/gzip" => response(200, "Content-Encoding: gzip\r\n", gzip.finish().unwrap()),
            "/chunked" => {
                format!("HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}0\r\n\r\n")
                    .into()
            }
            _ => response(200, "Content-Encoding: br\r\n", "opaque"),
        }
    });
    let world = holding(&[&web], &format!("to = ['{}']", web.url));
    for path in ["plain", "gzip", "chunked"] {
        let seen = exec(&world, &["send", &format!("{}/{path}", web.url)]).ok();
        assert_has(
            &seen,
            &[18, 22, 24].map(|length| format!("[{}]", "*".repeat(length))).join(" "),
        );
        assert_lacks(&seen, "canary");
    }
    let unknown = exec(&world, &["send", &format!("{}/br", web.url)]);
    assert_eq!(unknown.status, 1);
    assert_has(&unknown.stderr, "cannot be checked for secrets");
}

/// Containment 23 and 36: one team run, in which the same calls go differently for two members.
#[test]
fn two_members_differ_on_a_file_a_host_and_a_secret_and_no_value_leaks() {
    let (api, shared) = (Web::saying("quotes"), Web::start(|request| response(200, "", request)));
    let (world, urls) = (World::team(), [api.url.clone(), shared.url.clone()]);
    let [api_url, shared_url] = &urls;
    world
        .file("package/bin/send", format!("#!/usr/bin/env python3\n{SEND}"))
        .file("workspace/hr/pay.csv", "salaries");
    world.file("workspace/token.txt", format!("\u{feff}{VALUE}\r\n")).policy(&format!(
        "[team.kit.member.ann]\nnet = ['{api_url}', '{shared_url}']\nsecrets = ['TOKEN']
         [team.kit.member.bo]\nnet = ['{shared_url}']\ndeny.read = ['/workspace/hr']
         [secret.TOKEN]\nfrom = 'file:workspace/token.txt'\nto = ['{shared_url}']"
    ));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        (name, 1) => calls([
            ("Read", json!({"file_path": "hr/pay.csv"})),
            bash(&format!("send {}/", urls[0])),
            bash(&format!("send {}/{name}", urls[1])),
        ]),
        (_, 2) => call(
            "Bash",
            json!({"command": "env; cat token.txt; grep -r canary /workspace /home /tmp /mission"}),
        ),
        (_, 3) => report("done"),
        _ => say(""),
    });
    let key = "sk-model-key-5d1e";
    let ran = finish(
        world.run_command(&server).args(["--record", "../recording"]).env("OPENAI_API_KEY", key),
    );
    assert_eq!(ran.status, 0, "{ran:#?}");

    let [ann, bo] = ["ann", "bo"].map(|name| server.last(name).results());
    assert_has(&ann[0], "salaries");
    assert_has(&bo[0], "bo may not read /workspace/hr/pay.csv");
    assert_has(&ann[1], "quotes");
    assert_has(&bo[1], "bo may not GET");
    let sent = |name| {
        shared.requests().into_iter().find(|it| it.starts_with(&format!("GET /{name}"))).unwrap()
    };
    assert_has(&sent("ann"), VALUE);
    assert_has(&sent("bo"), PLACEHOLDER);
    assert_has(&ann[3], "TOKEN=");
    assert_lacks(&bo[3], "TOKEN=");

    let requests = server.requests();
    assert_has(&requests[0].headers, key);
    let stored = world.tree("home").into_values();
    for text in requests.iter().map(|asked| asked.body.to_string()).chain(stored).chain([
        ran.stdout,
        ran.stderr,
        world.read("recording"),
    ]) {
        assert!(!text.contains("canary+91c2") && !text.contains(key));
    }
}

#[test]
fn a_secret_with_no_value_stops_everything() {
    let world = holding(&[], "to = ['api.test']");
    for (value, why) in [(None, "it is not set"), (Some(" "), "it is empty")] {
        let ran = finish(world.exec(&["touch", "a"]).envs(value.map(|value| ("SOURCE", value))));
        assert_has(
            &ran.stderr,
            &format!("policy.toml:6: the secret TOKEN has no value in `env:SOURCE`: {why}"),
        );
        assert!(ran.status == 125 && !world.path("workspace/a").exists());
    }
}

#[test]
fn an_echo_is_redacted_as_common_libraries_escape_it() {
    let web = Web::saying(r"canary+a\u00271\u003d canary\u002Ba\u00271= canary+a&#x27;1=");
    let world = holding(&[&web], &format!("to = ['{}']", web.url));
    let seen = finish(world.exec(&["send", &web.url]).env("SOURCE", "canary+a'1=")).ok();
    assert_eq!(seen.matches("canary").count(), 0, "{seen}");
}

#[test]
fn a_method_override_gets_no_secret_that_its_method_would_not() {
    let web = Web::saying("");
    let world = holding(&[&web], &format!("to = ['GET {}']", web.url));
    for (method, sent) in [("GET", VALUE), ("DELETE", PLACEHOLDER)] {
        let script = format!(
            "curl -s -H \"X-Key: $TOKEN\" -H 'X-HTTP-Method-Override: {method}' {}",
            web.url
        );
        exec(&world, &["bash", "-c", &script]);
        assert_has(&web.requests().pop().unwrap(), sent);
    }
}

#[test]
fn a_chosen_policy_exposes_no_secret_of_the_home_policy() {
    let web = Web::saying(VALUE);
    let world = World::new();
    world
        .file("workspace/token.txt", VALUE)
        .file(
            "home/policy.toml",
            "version = 1\n[secret.T]\nfrom = 'file:../workspace/token.txt'\nto = ['a.test']",
        )
        .policy(&format!("[default]\nnet = ['{}']", web.url));
    let ran = world.bash(&format!("cat token.txt; curl -s {}", web.url));
    assert_eq!(ran.stdout, "*".repeat(VALUE.len()));
}
