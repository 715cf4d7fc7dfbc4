//! `fetch` and `node:http`, against servers on the loopback interface.

use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use super::node;
use crate::support::{Ran, Web, World, assert_has, finish, response};

/// "hello", compressed.
const GZIP: &[u8] =
    b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xcb\x48\xcd\xc9\xc9\x07\0\x86\xa6\x10\x36\x05\0\0\0";

fn answer(request: &str) -> Vec<u8> {
    match request.split([' ', '?']).nth(1).unwrap() {
        "/moved" => response(302, "Location: /echo?moved\r\n", ""),
        "/gzip" => {
            response(200, "Content-Encoding: gzip\r\nSet-Cookie: a\r\nSet-Cookie: b\r\n", GZIP)
        }
        "/large" => response(200, "", vec![0xff; 5_000_000]),
        "/cut" => b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort".into(),
        "/slow" => {
            thread::sleep(Duration::from_secs(60));
            Vec::new()
        }
        "/echo" => response(200, "", request),
        _ => response(404, "", "{\"error\": 1}"),
    }
}

/// Runs `script` with `url` set to a server that policy allows, `closed` to an allowed port on
/// which nothing listens, and `denied` to a server that must get no request.
fn with_servers(script: &str) -> Ran {
    let (web, denied, world) = (Web::start(answer), Web::saying(""), World::new());
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    world.policy(&format!("[default]\nnet = ['{}', 'http://{closed}']", web.url));
    let names = format!(
        "const [url, closed, denied] = ['{}', 'http://{closed}', '{}']",
        web.url, denied.url
    );
    let ran = node(&world, &format!("{names};\n{script}"));
    assert!(denied.requests().is_empty());
    ran
}

#[test]
fn fetch_sends_follows_and_decodes() {
    let script = "
const sent = await (await fetch(`${url}/echo?q=好`, { method: 'post', body: '好', headers: { 'X-Key': 'k' } })).text();
console.log(sent.split(' ', 2), /x-key: k/i.test(sent), sent.endsWith('\\r\\n\\r\\n好'));
const moved = await fetch(`${url}/moved`, { method: 'POST', body: 'a' });
console.log(moved.redirected, (await moved.text()).split(' ', 2), (await fetch(`${url}/moved`, { redirect: 'manual' })).status);
const zipped = await fetch(`${url}/gzip`);
console.log(await zipped.text(), zipped.headers.getSetCookie());
const absent = await fetch(`${url}/absent`);
console.log(absent.ok, absent.statusText, await absent.json());
let length = 0;
for await (const chunk of (await fetch(`${url}/large`)).body) length += chunk.length;
console.log(length, (await (await fetch(`${url}/echo`, { method: 'PUT', body: 'x'.repeat(3e6) })).text()).length > 3e6);
await fetch(`${url}/large`);";
    let printed = "[ 'POST', '/echo?q=%E5%A5%BD' ] true true\ntrue [ 'GET', '/echo?moved' ] 302\n\
                   hello [ 'a', 'b' ]\nfalse Not Found { error: 1 }\n5000000 true\n";
    assert_eq!(with_servers(script).ok(), printed);
}

#[test]
fn fetch_fails_loudly() {
    let script = "
const show = (error) => console.log(error.name, error.cause?.code);
await fetch(closed).catch(show);
await fetch(denied).catch(show);
await fetch(`${url}/cut`).then((response) => response.text()).catch(show);
await fetch(`${url}/slow`, { signal: AbortSignal.timeout(50) }).catch(show);";
    let ran = with_servers(script);
    assert_has(&ran.stderr, "denied");
    let printed =
        "TypeError ECONNREFUSED\nTypeError EACCES\nTypeError ECONNRESET\nTimeoutError undefined\n";
    assert_eq!(ran.ok(), printed);
}

#[test]
fn http_requests_stream_and_time_out() {
    let script = "
const { once } = events, { text } = require('stream/consumers');
const { hostname, port } = new URL(url);
const request = http.request({ hostname, port, path: '/echo', method: 'POST', auth: 'a:b' });
request.write('one ');
const [echo] = await once(request.end('two'), 'response'), sent = await text(echo);
console.log(echo.statusCode, echo.complete, sent.includes('Basic YTpi'), sent.endsWith('one two'));
const [zipped] = await once(http.get(`${url}/gzip`), 'response');
console.log(zipped.headers['set-cookie'], await text(zipped.pipe(zlib.createGunzip())));
console.log((await once(http.get(closed), 'error'))[0].code);
await once(http.get(`${url}/cut`), 'response').then(([cut]) => text(cut)).catch((error) => console.log(error.code));
const slow = http.get(`${url}/slow`, { timeout: 50 }).on('timeout', () => slow.destroy());
console.log((await once(slow, 'error'))[0].message);";
    let script = format!("(async () => {{{script}}})()");
    let printed =
        "200 true true true\n[ 'a', 'b' ] hello\nECONNREFUSED\nECONNRESET\nsocket hang up\n";
    assert_eq!(with_servers(&script).ok(), printed);
}

#[test]
fn https_is_the_brokers() {
    let ((web, certificate), world) = (Web::secure("secure"), World::new());
    world
        .file("roots.pem", certificate)
        .policy(&format!("[default]\nnet = ['{}', '127.0.0.0/8']", web.url));
    let script = "https.get(process.argv[1], (response) => response.pipe(process.stdout))";
    let mut command = world.exec(&["node", "-e", script, &web.url]);
    assert_has(&finish(&mut command).stderr, "UNABLE_TO_VERIFY_LEAF_SIGNATURE");
    // macOS takes its certificates from the keychain alone.
    if cfg!(target_os = "linux") {
        assert_eq!(finish(command.env("SSL_CERT_FILE", world.path("roots.pem"))).ok(), "secure");
    }
}
