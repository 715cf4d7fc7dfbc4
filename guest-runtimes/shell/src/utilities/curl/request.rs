//! The request that a command line describes, and what a redirect makes of it.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use percent_encoding::percent_decode_str;
use url::Url;

use super::body;
use super::report::Failure;
use crate::call::Call;
use crate::is_among;
use crate::options::Options;

/// Servers choose their answer by this, so it is that of a real curl.
const USER_AGENT: &str = "curl/8.5.0";

/// The headers that go only to the origin that the command line named.
const CREDENTIALS: &str = "authorization cookie host proxy-authorization";

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Option<Bytes>,
    pub connect_timeout: Option<Duration>,
}

impl Request {
    pub async fn new(call: &Call<'_>, options: &Options<'_>, url: &str) -> Result<Self, Failure> {
        let url = if url.contains("://") { url.to_owned() } else { format!("http://{url}") };
        let mut url = Url::parse(&url)
            .map_err(|error| Failure::new(Failure::BAD_URL, format!("URL rejected: {error}")))?;
        let unreadable = |error| Failure::new(Failure::CANNOT_READ, error);
        let mut body = body::build(call, options).await.map_err(unreadable)?;
        if let Some((data, _)) = body.take_if(|_| options.has("G")) {
            let data = String::from_utf8_lossy(&data);
            url.set_query(Some(
                &url.query().map_or(data.to_string(), |query| format!("{query}&{data}")),
            ));
        }
        if let Some(name) = options.value("T").filter(|_| url.path().ends_with('/')) {
            url.set_path(&format!("{}{}", url.path(), name.rsplit('/').next().unwrap_or(name)));
        }
        let method = options.value("X").unwrap_or(match body {
            _ if options.has("I") => "HEAD",
            _ if options.has("T") => "PUT",
            Some(_) => "POST",
            None => "GET",
        });
        if options.values("b").iter().any(|cookie| !cookie.contains('=')) {
            return Err(Failure::new(Failure::CANNOT_READ, call.lacks("a cookie file")));
        }
        let in_url = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        let in_url = percent_decode_str(&in_url).decode_utf8_lossy();
        let user = options.value("u").or(Some(&*in_url).filter(|it| *it != ":"));
        let basic = user.map(|user| format!("Basic {}", STANDARD.encode(user)));
        let given = |name| options.value(name).map(String::from);
        let usual = [
            (
                "Authorization",
                given("oauth2-bearer").map(|token| format!("Bearer {token}")).or(basic),
            ),
            ("User-Agent", given("A").or(Some(USER_AGENT.into()))),
            ("Accept", Some(if options.has("json") { "application/json" } else { "*/*" }.into())),
            ("Accept-Encoding", options.has("compressed").then(|| "gzip".into())),
            ("Referer", given("e")),
            ("Range", given("r").map(|range| format!("bytes={range}"))),
            ("Cookie", options.has("b").then(|| options.values("b").join(";"))),
            ("Content-Type", body.as_ref().and_then(|it| it.1.clone())),
        ];
        let usual = usual.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let mut request = Self {
            method: method.into(),
            url,
            headers: usual.collect(),
            body: body.map(|it| it.0.into()),
            connect_timeout: None,
        };
        let mut lines = Vec::new();
        for header in options.values("H") {
            match header.strip_prefix('@') {
                Some(name) => {
                    let text = call.read(name).await.map_err(unreadable)?;
                    lines.extend(String::from_utf8_lossy(&text).lines().map(String::from));
                }
                None => lines.push(header.into()),
            }
        }
        request.add_headers(&lines);
        Ok(request)
    }

    /// Each replaces curl's own of that name. `Name:` only removes it, and `Name;` sends it empty.
    fn add_headers(&mut self, lines: &[String]) {
        let mut given = Vec::new();
        for line in lines {
            let Some((name, value)) = line.split_once([':', ';']) else { continue };
            let mut value = value.trim().to_owned();
            for (_, own) in self.headers.extract_if(.., |it| it.0.eq_ignore_ascii_case(name)) {
                // A form keeps its boundary, whatever type it is said to have.
                value.extend(own.find("; boundary=").map(|at| &own[at..]));
            }
            if !value.is_empty() || line.ends_with(';') {
                given.push((name.to_owned(), value));
            }
        }
        self.headers.extend(given);
    }

    /// `only` is the value of `--proto`, of which the form `=https` is the one in use.
    pub fn check_scheme(&self, only: Option<&str>) -> Result<(), Failure> {
        let (scheme, only) = (self.url.scheme(), only.and_then(|it| it.strip_prefix('=')));
        if is_among(scheme, "http https")
            && only.is_none_or(|it| it.split(',').any(|it| it == scheme))
        {
            return Ok(());
        }
        Err(Failure::new(
            Failure::BAD_SCHEME,
            format!("Protocol \"{scheme}\" not supported or disabled"),
        ))
    }

    pub fn redirect(&mut self, url: Url, status: u16, options: &Options<'_>) {
        let mut drop_headers =
            |names| self.headers.retain(|it| !is_among(&it.0.to_lowercase(), names));
        if url.origin() != self.url.origin() && !options.has("location-trusted") {
            drop_headers(CREDENTIALS);
        }
        let becomes_get = status == 303 || (matches!(status, 301 | 302) && !options.has("T"));
        if becomes_get && self.body.take().is_some() {
            drop_headers("content-length content-type");
            self.method = options.value("X").unwrap_or("GET").into();
        }
        self.url = url;
    }
}
