//! Python's HTTP clients, against a server on the loopback interface.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use crate::support::{Ran, World, assert_has};

/// Runs `script` with `URL` set to a server that policy allows, and `CLOSED` to an allowed port
/// on which nothing listens.
fn with_server(script: &str) -> Ran {
    let bind = || TcpListener::bind("127.0.0.1:0").unwrap();
    let (listener, closed) = (bind(), bind().local_addr().unwrap());
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || serve(stream));
        }
    });
    let world = World::new();
    world.policy(&format!(
        "[default]\nnet = ['http://{address}', 'https://{address}', 'http://{closed}']"
    ));
    world.python(&format!("URL, CLOSED = 'http://{address}', 'http://{closed}'\n{script}"))
}

fn serve(mut stream: TcpStream) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return stream.write_all(b"This server does not speak TLS.\r\n");
    }
    let (mut head, mut body) = (String::new(), Vec::new());
    while reader.read_line(&mut head)? > 2 {}
    let lower = head.to_lowercase();
    let header = |name| lower.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let length = header("content-length: ").parse().unwrap_or(0);
    reader.by_ref().take(length).read_to_end(&mut body)?;
    while header("transfer-encoding: ") == "chunked" && !body.ends_with(b"0\r\n\r\n") {
        reader.read_until(b'\n', &mut body)?;
    }
    let mut answer = |start: &str, body: &[u8]| {
        write!(stream, "HTTP/1.1 {start}\r\ncontent-length: {}\r\n\r\n", body.len())?;
        stream.write_all(body)
    };
    match head.split([' ', '?']).nth(1).unwrap_or_default() {
        "/echo" => answer("200 OK\r\ncontent-type: text/plain", &body),
        "/head" => answer("200 OK", head.as_bytes()),
        "/moved" => answer("302 Found\r\nlocation: /head?moved\r\nset-cookie: a=b", b""),
        "/away" => answer("302 Found\r\nlocation: http://127.0.0.1:1/x?key=secret", b""),
        "/cut" => stream.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n1\r\na"),
        "/silent" => reader.read_to_end(&mut body).map(drop),
        "/endless" => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nfirst\n")?;
            reader.read_to_end(&mut body).map(drop)
        }
        _ => answer("404 Not Found", b"nothing"),
    }
}

#[test]
fn urllib_sends_follows_and_streams() {
    let script = r#"
import http.client, os, urllib.error
from urllib.request import Request, urlopen
data = os.urandom(3_000_000)
with urlopen(URL + '/echo', data) as response:
    print(response.status, response.reason, response.headers['Content-Type'], response.read() == data)
print(b'abc' in urlopen(URL + '/echo', iter([b'abc'])).read())
response = urlopen(Request(URL + '/moved', headers={'X-Key': 'k'}))
head = response.read()
print(response.url.removeprefix(URL), head.split(b'\r')[0], b'x-key: k' in head.lower())
try: urlopen(URL + '/absent')
except urllib.error.HTTPError as error: print(error, error.read())
print(urlopen(URL + '/endless').readline())
connection = http.client.HTTPConnection(URL.removeprefix('http://'))
for method in ('PROPFIND', 'HEAD', 'DELETE'):
    connection.request(method, '/head')
    print(connection.getresponse().read().split()[:1])"#;
    assert_eq!(
        with_server(script).ok(),
        "200 OK text/plain True\nTrue\n/head?moved b'GET /head?moved HTTP/1.1' True\n\
         HTTP Error 404: Not Found b'nothing'\nb'first\\n'\n[b'PROPFIND']\n[]\n[b'DELETE']\n"
    );
}

#[test]
fn urllib_fails_as_it_does_on_a_socket() {
    let script = r#"
import ssl
from urllib.request import urlopen
for url in (CLOSED, URL.replace('http', 'https'), URL + '/silent', URL + '/endless', URL + '/cut'):
    slow = url.endswith(('silent', 'endless'))
    try: urlopen(url, timeout=0.2 if slow else 60, context=ssl._create_unverified_context()).read()
    except OSError as error: print(type(getattr(error, 'reason', error)).__name__, hasattr(error, 'reason'))
urlopen(URL + '/away')"#;
    let ran = with_server(script);
    assert_eq!(
        ran.stdout,
        "ConnectionRefusedError True\nSSLError True\nTimeoutError False\nTimeoutError False\n\
         ConnectionError False\n",
        "{ran:#?}"
    );
    assert_has(&ran.stderr, "urllib.error.URLError: <urlopen error [Errno ");
    assert_has(&ran.stderr, "the sandbox's policy denies GET http://127.0.0.1:1/x>");
}

#[test]
fn requests_works() {
    let script = r#"
import requests
session = requests.Session()
print(session.post(URL + '/echo', json={'名': 1}).json())
response = session.get(URL + '/moved', timeout=(60, 60))
print(response.history, 'cookie: a=b' in response.text.lower())
print(b'name="f"' in session.post(URL + '/echo', files={'f': b'x' * 100_000}).content)
print(next(session.get(URL + '/endless', stream=True).iter_lines(1)))
for url in (CLOSED, URL.replace('http', 'https'), URL + '/silent', URL + '/cut', URL + '/away'):
    try: session.get(url, timeout=(60, 0.2 if 'silent' in url else 60))
    except requests.RequestException as error: print(type(error).__name__, 'policy denies' in str(error))"#;
    assert_eq!(
        with_server(script).ok(),
        "{'名': 1}\n[<Response [302]>] True\nTrue\nb'first'\nConnectionError False\nSSLError False\n\
         ReadTimeout False\nChunkedEncodingError False\nConnectionError True\n"
    );
}

/// macOS takes its certificates from the keychain alone.
#[cfg(target_os = "linux")]
#[test]
fn a_script_cannot_turn_verification_off() {
    use crate::support::{Web, finish};

    let (world, (web, certificate)) = (World::new(), Web::secure("private"));
    world.file("ca.pem", certificate);
    world.policy(&format!("[default]\nnet = ['{}', '127.0.0.0/8']", web.url));
    let script = format!("import requests; print(requests.get('{}', verify=False).text)", web.url);
    let mut command = world.exec(&["python3", "-c", &script]);
    assert_has(&finish(&mut command).stderr, "host verifies every certificate");
    assert_eq!(finish(command.env("SSL_CERT_FILE", world.path("ca.pem"))).ok(), "private\n");
}
