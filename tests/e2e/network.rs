//! The broker. The address cases run on a network that dials nothing; the rest on loopback.

use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::support::{Inside, Server, Web, World, assert_has, call, finish, response, say};
use crate::team::{lead, report};

const PUBLIC: &str = "93.184.216.34";

pub(crate) fn fetch(url: &str) -> String {
    format!("import urllib.request; print(urllib.request.urlopen('{url}').read().decode(), end='')")
}

fn granting(net: &str) -> Inside {
    let inside = Inside::new();
    inside.world.policy(&format!("[default]\nnet = [{net}]"));
    inside
}

#[track_caller]
fn assert_all_denied(inside: &Inside, requests: &[&str]) {
    let (bodies, trouble) = inside.request(requests);
    assert_eq!(bodies, vec!["failed"; requests.len()]);
    assert_has(&trouble[0].to_string(), "denied: ");
    assert_eq!(inside.internet.log(), [""; 0]);
}

/// Containment 18.
#[test]
fn with_no_rule_nothing_is_looked_up_or_dialled() {
    let inside = granting("");
    inside.internet.name("api.test", &[PUBLIC]);
    assert_all_denied(
        &inside,
        &["GET http://api.test/", "GET https://api.test/", &format!("GET http://{PUBLIC}/")],
    );

    inside.world.policy("[default]\nnet = ['http://api.test']");
    assert_eq!(inside.request(&["GET http://api.test/"]).0, ["GET / HTTP/1.1 Host: api.test"]);
    assert_eq!(inside.internet.log(), ["api.test".into(), format!("{PUBLIC}:80")]);

    // A rule opens no socket either.
    let script = "import _socket
for attempt in _socket.socket, lambda: _socket.socket(type=_socket.SOCK_DGRAM), lambda: _socket.getaddrinfo('api.test', 80):
    try: attempt(); print('done')
    except OSError: print('failed')";
    let (outcomes, trouble) = inside.exec(&["python3", "-c", script], "");
    assert_eq!(outcomes, ["failed"; 3]);
    assert_has(&trouble[0].to_string(), "may not open a socket");
}

/// Containment 19.
#[test]
fn one_canonical_form_is_judged_and_dialled() {
    let inside = granting("'http://api.test', 'http://*.cdn.test', 'http://bücher.test'");
    ["api.test", "a.cdn.test", "xn--bcher-kva.test"]
        .iter()
        .for_each(|name| inside.internet.name(name, &[PUBLIC]));
    assert_all_denied(
        &inside,
        &[
            "GET http://evilapi.test/",
            "GET http://api.test.evil.test/",
            "GET http://sub.api.test/",
            "GET http://cdn.test/",
            "GET http://evilcdn.test/",
            "GET http://api.test@evil.test/",
            "GET http://аpi.test/",
            "GET http://api.test:8080/",
            "GET https://api.test/",
        ],
    );
    let (bodies, _) = inside.request(&[
        "GET http://API.test.:80/",
        "GET http://a.cdn.test/",
        "GET http://bücher.test/",
    ]);
    assert_eq!(
        bodies,
        ["api.test", "a.cdn.test", "xn--bcher-kva.test"]
            .map(|host| format!("GET / HTTP/1.1 Host: {host}"))
    );
    assert_eq!(inside.internet.log()[0], "api.test");
}

/// Containment 20.
#[test]
fn a_path_or_method_rule_cannot_be_talked_around() {
    let inside = granting("'GET http://api.test/v1/'");
    inside.internet.name("api.test", &[PUBLIC]);
    let paths = [
        "v10",
        "v1/../admin",
        "v1/%2e%2E/admin",
        "v1/%252e%252e/admin",
        "v1/..%2fadmin",
        "v1/..;/admin",
        "v1/..%5cadmin",
    ];
    for path in paths {
        assert_all_denied(&inside, &[&format!("GET http://api.test/{path}")]);
    }
    for header in [
        "Host: other.test",
        "X-Forwarded-Host: other.test",
        "X-HTTP-Method-Override: DELETE",
        "X-Original-URL: /admin",
    ] {
        assert_all_denied(&inside, &[&format!("GET http://api.test/v1/a {header}")]);
    }
    assert_all_denied(&inside, &["POST http://api.test/v1/a"]);
    let (bodies, _) = inside.request(&["GET http://api.test/v1/a/../b?q=.. Host: API.test"]);
    assert_eq!(bodies, ["GET /v1/b?q=.. HTTP/1.1 Host: api.test"]);
}

/// Containment 22.
#[test]
fn a_private_address_is_dialled_only_where_policy_lists_it() {
    let (inside, get) = (granting("'http://api.test'"), ["GET http://api.test/"]);
    for address in [
        "127.0.0.1",
        "10.1.2.3",
        "192.168.0.1",
        "169.254.0.9",
        "0.0.0.0",
        "::1",
        "::ffff:10.0.0.1",
        "fd00::1",
        "64:ff9b::a00:1",
    ] {
        inside.internet.name("api.test", &[address]);
        let (bodies, trouble) = inside.request(&get);
        assert_eq!(
            (bodies, inside.internet.log()),
            (vec!["failed".into()], vec!["api.test".into()])
        );
        assert_has(&trouble[0].to_string(), "it is a private address");
    }
    // The name is looked up once, so a second answer cannot take the place of the one judged.
    inside.internet.name("api.test", &[&format!("10.1.2.3 {PUBLIC}"), "10.1.2.3"]);
    inside.request(&get);
    assert_eq!(inside.internet.log(), ["api.test".into(), format!("{PUBLIC}:80")]);

    for listed in ["10.0.0.0/8", "http://10.1.2.3"] {
        inside.world.policy(&format!("[default]\nnet = ['http://api.test', '{listed}']"));
        assert_eq!(inside.request(&get).0, ["GET / HTTP/1.1 Host: api.test"]);
        assert_eq!(inside.internet.log(), ["api.test", "10.1.2.3:80"]);
    }
    assert_all_denied(
        &inside,
        &["GET http://10.1.2.4/", "GET http://0x0a010204/", "GET http://10.1.2.3:81/"],
    );
}

/// Containment 21, with `secrets`.
#[test]
fn each_hop_of_a_redirect_is_judged() {
    let (world, far) = (World::new(), Web::saying("arrived"));
    let location = format!("Location: {}/there\r\n", far.url);
    let near = Web::start(move |_| response(302, &location, ""));
    let ran = world.policy(&format!("[default]\nnet = ['{}']", near.url)).python(&fetch(&near.url));
    assert_has(&ran.stderr, &format!("may not GET {}/there", far.url));
    assert_eq!(far.requests().len(), 0);

    world.policy(&format!("[default]\nnet = ['{}', '{}']", near.url, far.url));
    assert_eq!(world.python(&fetch(&near.url)).ok(), "arrived");
    let rows = world.audit("request");
    assert_eq!(
        [&rows[0]["outcome"], &rows[1]["outcome"], &rows[1]["method"]],
        ["302", "200", "GET"]
    );
}

#[test]
fn https_needs_a_certificate_that_the_machine_trusts() {
    let (world, (web, certificate)) = (World::new(), Web::secure("private"));
    world
        .file("ca.pem", certificate)
        .policy(&format!("[default]\nnet = ['{}', '127.0.0.0/8']", web.url));
    let mut command = world.exec(&["python3", "-c", &fetch(&web.url)]);
    assert_eq!(finish(&mut command).status, 1);
    assert_has(world.audit("request")[0]["outcome"].as_str().unwrap(), "TLS failed");
    // macOS takes its certificates from the keychain alone.
    if cfg!(target_os = "linux") {
        assert_eq!(finish(command.env("SSL_CERT_FILE", world.path("ca.pem"))).ok(), "private");
    }
}

#[test]
fn a_body_is_capped_in_both_directions() {
    let world = World::new();
    let web = Web::start(|request| {
        response(200, "", "x".repeat(if request.contains("/big") { 1025 } else { 1024 }))
    });
    world.policy(&format!("[default]\nnet = ['{}']\nlimits.transfer = '1KiB'", web.url));
    let post = |size| {
        format!(
            "import urllib.request; print(len(urllib.request.urlopen('{}', b'x' * {size}).read()))",
            web.url
        )
    };
    assert_eq!(world.python(&post(1024)).ok(), "1024\n");
    for ran in [world.python(&fetch(&format!("{}/big", web.url))), world.python(&post(1025))] {
        assert_eq!(ran.status, 1);
        assert_has(&ran.stderr, "`limits.transfer` in the policy is 1KiB");
    }
}

/// Containment 27, with `limits`.
#[test]
fn a_stalled_response_ends_at_the_deadline_while_another_member_goes_on() {
    let stalled = Web::start(|_| {
        thread::sleep(Duration::from_secs(300));
        Vec::new()
    });
    let (world, url) = (World::team(), stalled.url.clone());
    world.policy(&format!("[team.kit.member.ann]\nnet = ['{url}']\nlimits.time = '3s'"));
    let server = Server::start(move |asked| match (asked.member.as_str(), asked.turn) {
        ("chief", _) => lead(asked),
        ("ann", 1) => call("Bash", json!({"command": format!("python3 -c \"{}\"", fetch(&url))})),
        ("bo", 1) => call("Bash", json!({"command": "python3 -c 'print(6 * 7)'"})),
        (_, 2) => report(&asked.results()[0]),
        _ => say(""),
    });
    world.run(&server).ok();
    let mail = server.last("chief").mail();
    assert!(mail.find("\n42\n").unwrap() < mail.find("time limit of 3s").unwrap(), "{mail}");
    let outcomes: Vec<_> =
        world.audit("request").iter().map(|row| row["outcome"].clone()).collect();
    assert_eq!(outcomes, ["no response yet", "no response"]);
}
