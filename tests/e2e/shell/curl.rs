//! `curl`, against servers on loopback.

use std::thread;
use std::time::Duration;

use crate::support::{Ran, Web, World, assert_has, assert_lacks, response};

/// Runs a script that may reach these servers, with the first one's address in `$URL`.
fn run(world: &World, allowed: &[&Web], script: &str) -> Ran {
    let urls: Vec<_> = allowed.iter().map(|web| &web.url).collect();
    world.policy(&format!("[default]\nnet = {urls:?}"));
    world.bash(&format!("URL={}\n{script}", urls[0]))
}

fn redirecting(status: u16, to: &str) -> Web {
    let location = format!("Location: {to}\r\n");
    Web::start(move |_| response(status, &location, "moved"))
}

#[test]
fn it_sends_what_the_options_say() {
    let (world, web) = (World::new(), Web::saying("ok"));
    world.file("workspace/a.txt", "one\ntwo\n");
    for (arguments, parts) in [
        ("", &["GET / ", "User-Agent: curl/", "Accept: */*"][..]),
        ("-XDELETE -H 'X-A: b' -H 'Accept: c'", &["DELETE / ", "X-A: b\r\n", "Accept: c\r\n"]),
        ("-X POST", &["POST / ", "Content-Length: 0\r\n"]),
        ("-d a=1 -d @a.txt", &["POST / ", "x-www-form-urlencoded", "\r\n\r\na=1&onetwo"]),
        ("--data-binary @- <a.txt", &["Content-Length: 8\r\n", "\r\n\r\none\ntwo\n"]),
        ("--json '{}' -u a:b", &["Content-Type: application/json", "Authorization: Basic YTpi"]),
        ("-G --data-urlencode 'q=中 &'", &["GET /?q=%E4%B8%AD+%26 "]),
        ("-T a.txt", &["PUT /a.txt ", "\r\n\r\none\ntwo\n"]),
        (
            "-F k=v -F f=@a.txt",
            &[
                "name=\"k\"\r\n\r\nv\r\n",
                "filename=\"a.txt\"\r\nContent-Type: text/plain\r\n\r\none\n",
            ],
        ),
    ] {
        assert_eq!(run(&world, &[&web], &format!("curl -sS $URL {arguments}")).ok(), "ok");
        let request = web.requests().pop().unwrap();
        parts.iter().for_each(|part| assert_has(&request, part));
    }
}

#[test]
fn it_shows_and_saves_the_response() {
    let web = Web::start(|_| response(404, "X-A: b\r\n", "gone"));
    let script = r#"curl -s -o d/f --create-dirs -w '%{http_code} %{size_download}\n' $URL; cat d/f
        curl -si $URL | grep -c '^HTTP/1.1 404\|^X-A: b\|^gone'
        curl -sO $URL/name?x; cat name
        curl -sf $URL; echo " $?"; curl -s --fail-with-body $URL; echo " $?""#;
    assert_eq!(run(&World::new(), &[&web], script).ok(), "404 4\ngone3\ngone 22\ngone 22\n");
}

#[test]
fn large_bodies_are_whole() {
    let web = Web::start(|request| response(200, "", request.split_once("\r\n\r\n").unwrap().1));
    let script = "seq 1000000 >f; curl -s --data-binary @f $URL | cmp - f && echo same";
    assert_eq!(run(&World::new(), &[&web], script).ok(), "same\n");
}

#[test]
fn a_redirect_to_another_origin_carries_no_credentials() {
    let last = Web::saying("here");
    let onward = format!("Location: {}/c\r\n", last.url);
    let first = Web::start(move |request| match request.contains(" /a ") {
        true => response(307, "Location: b\r\n", ""),
        false => response(302, &onward, ""),
    });
    let script = "curl -sL -H 'Authorization: secret' -b k=secret -H 'X-A: b' -d body $URL/a \
        -w ' %{num_redirects} %{url_effective}'";
    assert_eq!(run(&World::new(), &[&first, &last], script).ok(), format!("here 2 {}/c", last.url));
    for part in ["POST /b ", "Authorization: secret", "Cookie: k=secret", "body"] {
        assert_has(&first.requests()[1], part);
    }
    let request = &last.requests()[0];
    assert!(request.starts_with("GET /c ") && request.contains("X-A: b"), "{request}");
    assert_lacks(request, "secret");
}

#[test]
fn each_hop_is_judged() {
    let last = Web::saying("here");
    let first = redirecting(301, &last.url);
    let ran = run(&World::new(), &[&first], "curl -s $URL; curl -sSL $URL");
    assert_eq!((ran.status, ran.stdout.as_str()), (7, "moved"));
    assert_has(&ran.stderr, "the policy does not allow it");
    assert_eq!(last.requests(), [""; 0]);
}

#[test]
fn failures_have_curls_statuses() {
    let slow = Web::start(|_| {
        thread::sleep(Duration::from_secs(5));
        Vec::new()
    });
    let short = Web::start(|_| b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc".into());
    for (web, arguments, status) in [
        (&slow, "-m 0.2 $URL", 28),
        (&short, "$URL", 18),
        (&redirecting(302, "/"), "-L --max-redirs 3 $URL", 47),
        (&short, "-o absent/f $URL", 23),
        (&short, "-d @absent $URL", 26),
        (&short, "--proto =https $URL", 1),
        (&short, "http://", 3),
        (&short, "--socks5 a $URL", 2),
    ] {
        let ran = run(&World::new(), &[web], &format!("curl {arguments}"));
        assert_eq!(ran.status, status, "{arguments}: {ran:?}");
        assert_has(&ran.stderr, "curl: ");
    }
}

#[test]
fn it_retries_a_passing_failure() {
    let web = Web::start(|_| response(503, "", "busy"));
    let script = "curl -s --retry 2 --retry-delay 0.01 $URL";
    assert_eq!(run(&World::new(), &[&web], script).ok(), "busy");
    assert_eq!(web.requests().len(), 3);
}
