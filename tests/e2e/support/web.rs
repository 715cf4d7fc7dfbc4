//! A web server on loopback, which keeps each request that it gets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;

use tokio_rustls::rustls::{self, ServerConfig, ServerConnection, StreamOwned};

pub(crate) struct Web {
    pub(crate) address: SocketAddr,
    /// With no trailing slash.
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

pub(crate) fn response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head =
        format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n", body.as_ref().len());
    [head.as_bytes(), body.as_ref()].concat()
}

impl Web {
    /// `answer` is given the whole request, and gives the whole response.
    pub(crate) fn start(answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::serve(None, answer)
    }

    pub(crate) fn saying(body: &'static str) -> Self {
        Self::start(move |_| response(200, "", body))
    }

    /// Speaks TLS as `localhost`. Gives its certificate too.
    pub(crate) fn secure(body: &'static str) -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["localhost".into()]).unwrap();
        let config = ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        );
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config =
            config.with_single_cert(vec![made.cert.der().clone()], made.signing_key.into());
        let web = Self::serve(Some(config.unwrap().into()), move |_| response(200, "", body));
        (Self { url: format!("https://localhost:{}", web.address.port()), ..web }, made.cert.pem())
    }

    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    fn serve(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(&str) -> Vec<u8> + Send + Sync + 'static,
    ) -> Self {
        let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
        let (address, requests) =
            (listener.local_addr().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let log = requests.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut stream: Box<dyn Stream> = match tls.clone() {
                    Some(tls) => {
                        Box::new(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket))
                    }
                    None => Box::new(socket),
                };
                let (log, answer) = (log.clone(), answer.clone());
                thread::spawn(move || {
                    let Some(request) = read(BufReader::new(&mut stream)) else { return };
                    log.lock().unwrap().push(request.clone());
                    drop(stream.write_all(&answer(&request)).and_then(|()| stream.flush()));
                });
            }
        });
        Self { address, url: format!("http://{address}"), requests }
    }
}

fn read(mut stream: impl BufRead) -> Option<String> {
    let mut request = String::new();
    let mut read_to = |request: &mut String, end: &str| {
        while !request.ends_with(end) {
            stream.read_line(request).ok().filter(|length| *length > 0)?;
        }
        Some(())
    };
    read_to(&mut request, "\r\n\r\n")?;
    let head = request.to_lowercase();
    if head.contains("transfer-encoding: chunked") {
        read_to(&mut request, "\n0\r\n\r\n")?;
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    stream.take(length.unwrap_or(0)).read_to_string(&mut request).ok()?;
    Some(request)
}
