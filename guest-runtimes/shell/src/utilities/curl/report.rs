//! What curl says of a transfer: its exit status, `--write-out` and `--verbose`.

use std::fmt::Display;
use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;
use url::{Position, Url};

use super::exchange::Response;
use super::request::Request;
use crate::call::Call;

pub struct Failure {
    pub status: i32,
    pub message: String,
}

impl Failure {
    pub const BAD_SCHEME: i32 = 1;
    pub const BAD_URL: i32 = 3;
    pub const NO_HOST: i32 = 6;
    pub const NO_CONNECTION: i32 = 7;
    pub const PARTIAL: i32 = 18;
    pub const HTTP_ERROR: i32 = 22;
    pub const CANNOT_WRITE: i32 = 23;
    pub const CANNOT_READ: i32 = 26;
    pub const TIMED_OUT: i32 = 28;
    pub const TLS: i32 = 35;
    pub const BAD_ARGUMENT: i32 = 43;
    pub const TOO_MANY_REDIRECTS: i32 = 47;
    pub const CANNOT_RECEIVE: i32 = 56;
    pub const CERTIFICATE: i32 = 60;
    pub const BAD_ENCODING: i32 = 61;

    pub fn new(status: i32, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(Self::CANNOT_WRITE, format!("Failure writing output to destination: {error}"))
    }
}

pub struct Summary {
    pub status: u16,
    pub redirects: u32,
    pub downloaded: usize,
    uploaded: usize,
    given_url: String,
    url: String,
    target: String,
    method: String,
    next_url: String,
    headers: Vec<(String, String)>,
    start: Instant,
    first_byte: Duration,
}

impl Summary {
    pub fn new(url: &str, target: &str) -> Self {
        Self {
            status: 0,
            redirects: 0,
            downloaded: 0,
            uploaded: 0,
            given_url: url.into(),
            url: url.into(),
            target: target.into(),
            method: String::new(),
            next_url: String::new(),
            headers: Vec::new(),
            start: Instant::now(),
            first_byte: Duration::ZERO,
        }
    }

    pub fn sending(&mut self, request: &Request) {
        (self.url, self.method) = (request.url.to_string(), request.method.clone());
        self.uploaded = request.body.as_ref().map_or(0, |body| body.len());
    }

    /// Returns where the response redirects to.
    pub fn received(&mut self, request: &Request, response: &Response) -> Option<Url> {
        (self.status, self.headers) = (response.status, response.headers.clone());
        self.first_byte = self.start.elapsed();
        let location = response.header("location").filter(|_| (300..400).contains(&self.status));
        let next = location.and_then(|location| request.url.join(location).ok());
        self.next_url = next.as_ref().map(Url::to_string).unwrap_or_default();
        next
    }

    pub async fn write_out(
        &self,
        call: &Call<'_>,
        format: &str,
        failure: Option<&Failure>,
    ) -> Result<()> {
        let format = match format.strip_prefix('@') {
            Some(name) => String::from_utf8(call.read(name).await?)?.replace(['\r', '\n'], ""),
            None => format.to_owned(),
        };
        let (mut rest, mut text) = (format.as_str(), String::new());
        while let Some(first) = rest.chars().next() {
            let enclosed = |start| rest.strip_prefix(start).and_then(|it| it.split_once('}'));
            let escapes = [("\\n", "\n"), ("\\r", "\r"), ("\\t", "\t"), ("%%", "%")];
            let (value, after) = if let Some((name, after)) = enclosed("%{") {
                (
                    self.variable(name, failure)
                        .ok_or_else(|| call.lacks(&format!("%{{{name}}}")))?,
                    after,
                )
            } else if let Some((name, after)) = enclosed("%header{") {
                (self.header(name), after)
            } else if let Some((_, value)) = escapes.iter().find(|it| rest.starts_with(it.0)) {
                (value.to_string(), &rest[2..])
            } else {
                (first.into(), &rest[first.len_utf8()..])
            };
            text += &value;
            rest = after;
        }
        Ok(call.print(text).await?)
    }

    fn header(&self, name: &str) -> String {
        let found = self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        found.map(|it| it.1.clone()).unwrap_or_default()
    }

    fn variable(&self, name: &str, failure: Option<&Failure>) -> Option<String> {
        let total = self.start.elapsed().as_secs_f64();
        Some(match name {
            "content_type" => self.header("content-type"),
            "errormsg" => failure.map(|it| it.message.clone()).unwrap_or_default(),
            "exitcode" => failure.map_or(0, |it| it.status).to_string(),
            "filename_effective" => self.target.clone(),
            "http_code" | "response_code" => format!("{:03}", self.status),
            "method" => self.method.clone(),
            "num_redirects" => self.redirects.to_string(),
            "redirect_url" => self.next_url.clone(),
            "size_download" => self.downloaded.to_string(),
            "size_upload" => self.uploaded.to_string(),
            "speed_download" => format!("{:.0}", self.downloaded as f64 / total),
            "time_starttransfer" => format!("{:.6}", self.first_byte.as_secs_f64()),
            "time_total" => format!("{total:.6}"),
            "url" => self.given_url.clone(),
            "url_effective" => self.url.clone(),
            _ => return None,
        })
    }
}

/// The lines of `--verbose`.
pub fn trace(request: &Request, response: &Response) -> String {
    let target = &request.url[Position::BeforePath..Position::AfterQuery];
    let mut text = format!("> {} {target} HTTP/1.1\r\n", request.method);
    text.extend(request.headers.iter().map(|(name, value)| format!("> {name}: {value}\r\n")));
    text += "> \r\n";
    text.extend(response.head().lines().map(|line| format!("< {line}\r\n")));
    text
}
