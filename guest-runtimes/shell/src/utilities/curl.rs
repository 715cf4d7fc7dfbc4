//! `curl`, over `wasi:http`. The host judges each request, so redirects are followed here, one at
//! a time.

mod body;
mod exchange;
mod report;
mod request;

use std::io::ErrorKind;
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::{Result, ensure};

use self::exchange::Response;
use self::report::{Failure, Summary};
use self::request::Request;
use super::compress::Format;
use super::timeout::duration;
use crate::call::Call;
use crate::options::Options;

/// The last two lines are those that change nothing here: the host makes the connection, always
/// verifies its certificate, and there is no progress meter.
const OPTIONS: &str = "A|user-agent= b|cookie= compressed connect-timeout= create-dirs \
    D|dump-header= d|data|data-ascii= data-binary= data-raw= data-urlencode= e|referer= F|form= \
    f|fail fail-with-body form-string= G|get H|header= I|head i|include json= L|location \
    location-trusted m|max-time= max-redirs= O|remote-name o|output= oauth2-bearer= output-dir= \
    proto= r|range= retry= retry-all-errors retry-connrefused retry-delay= S|show-error s|silent \
    T|upload-file= u|user= url= v|verbose w|write-out= X|request= \
    #|progress-bar 4|ipv4 basic g|globoff http1.1 http2 k|insecure N|no-buffer no-keepalive \
    no-progress-meter noproxy= q retry-max-time= ssl-no-revoke tlsv1.2 tlsv1.3";

const MOST_REDIRECTS: u32 = 50;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let urls = [options.values("url"), options.operands.clone()].concat();
    ensure!(!urls.is_empty(), "no URL specified");
    let mut targets = options.given.iter().filter(|(name, _)| matches!(*name, "o" | "O"));
    let mut status = 0;
    for url in urls {
        let target = match targets.next() {
            Some(("O", _)) => url.split(['?', '#']).next().and_then(|it| it.rsplit('/').next()),
            given => given.map(|it| it.1),
        };
        let folder = options.value("output-dir").filter(|_| target.is_some());
        let target = folder.map_or(String::new(), |it| format!("{it}/")) + target.unwrap_or("-");
        let transfer = Transfer { call, options: &options, target };
        let mut summary = Summary::new(url, &transfer.target);
        let failure = transfer.with_retries(url, &mut summary).await?.err();
        status = failure.as_ref().map_or(0, |failure| failure.status);
        if let Some(failure) = failure.as_ref().filter(|_| options.has("S") || !options.has("s")) {
            call.warn(format!("({status}) {}", failure.message)).await;
        }
        if let Some(format) = options.value("w") {
            summary.write_out(call, format, failure.as_ref()).await?;
        }
    }
    Ok(status)
}

struct Transfer<'a> {
    call: &'a Call<'a>,
    options: &'a Options<'a>,
    /// Where the body goes.
    target: String,
}

impl Transfer<'_> {
    /// The outer error is a mistake on the command line.
    async fn with_retries(&self, url: &str, summary: &mut Summary) -> Result<Result<(), Failure>> {
        let options = self.options;
        let seconds = |name| options.value(name).map(duration).transpose();
        let limit = seconds("m")?.filter(|limit| !limit.is_zero()).unwrap_or(Duration::MAX);
        let (connect, delay) = (seconds("connect-timeout")?, seconds("retry-delay")?);
        let most = options.number::<i64>("max-redirs")?.map_or(MOST_REDIRECTS, |most| most as u32);
        let request = match Request::new(self.call, options, url).await {
            Ok(request) => Request { connect_timeout: connect, ..request },
            Err(failure) => return Ok(Err(failure)),
        };
        let (retries, mut attempt) = (options.number("retry")?.unwrap_or(0), 0);
        loop {
            let (start, may_retry) = (Instant::now(), attempt < retries);
            let fetching = self.fetch(request.clone(), most, may_retry, summary);
            let result = tokio::time::timeout(limit, fetching).await.unwrap_or_else(|_| {
                let waited = start.elapsed().as_millis();
                Err(Failure::new(
                    Failure::TIMED_OUT,
                    format!("Operation timed out after {waited} milliseconds"),
                ))
            });
            let retries = |failure: &Failure| match failure.status {
                Failure::TIMED_OUT | Failure::NO_HOST => true,
                Failure::HTTP_ERROR if is_transient(summary.status) => true,
                Failure::NO_CONNECTION if options.has("retry-connrefused") => true,
                _ => options.has("retry-all-errors"),
            };
            if !(may_retry && result.as_ref().is_err_and(retries)) {
                return Ok(result);
            }
            tokio::time::sleep(delay.unwrap_or(Duration::from_secs(1 << attempt.min(9)))).await;
            attempt += 1;
        }
    }

    async fn fetch(
        &self,
        mut request: Request,
        most_redirects: u32,
        may_retry: bool,
        summary: &mut Summary,
    ) -> Result<(), Failure> {
        let Self { call, options, .. } = self;
        let dump = options.value("D").map(|name| call.create(name)).transpose()?;
        let mut heads = String::new();
        let response = loop {
            summary.sending(&request);
            request.check_scheme(options.value("proto"))?;
            let response = exchange::send(&request).await?;
            let next = summary.received(&request, &response);
            if options.has("v") {
                call.report(report::trace(&request, &response)).await;
            }
            if let Some(dump) = &dump {
                dump.write(response.head().as_bytes()).await?;
            }
            if options.has("i I") {
                heads += &response.head();
            }
            let Some(next) = next.filter(|_| options.has("L location-trusted")) else {
                break response;
            };
            if summary.redirects == most_redirects {
                let message = format!("Maximum ({most_redirects}) redirects followed");
                return Err(Failure::new(Failure::TOO_MANY_REDIRECTS, message));
            }
            summary.redirects += 1;
            request.redirect(next, response.status, options);
        };
        let status = response.status;
        let refused = Failure::new(
            Failure::HTTP_ERROR,
            format!("The requested URL returned error: {status}"),
        );
        if (status >= 400 && options.has("f")) || (may_retry && is_transient(status)) {
            if self.target == "-" {
                call.print(heads).await?;
            }
            return Err(refused);
        }
        self.save(&heads, response, summary).await?;
        if status >= 400 && options.has("fail-with-body") { Err(refused) } else { Ok(()) }
    }

    async fn save(
        &self,
        heads: &str,
        response: Response,
        summary: &mut Summary,
    ) -> Result<(), Failure> {
        let Self { call, options, target } = self;
        if options.has("create-dirs") && target != "-" {
            call.path(target).parent().map_or(Ok(()), fs::create_dir_all)?;
        }
        let output = call.create(target)?;
        output.write(heads.as_bytes()).await?;
        let is_packed =
            options.has("compressed") && response.header("content-encoding") == Some("gzip");
        let mut packed = Vec::new();
        while let Some(bytes) = response.body.read().await.map_err(cut_short)? {
            summary.downloaded += bytes.len();
            if is_packed {
                packed.extend_from_slice(&bytes);
            } else {
                output.write(&bytes).await?;
            }
        }
        if !packed.is_empty() {
            let bytes = Format::Gzip
                .unpack(&packed)
                .map_err(|it| Failure::new(Failure::BAD_ENCODING, it))?;
            output.write(&bytes).await?;
        }
        Ok(())
    }
}

fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..=504)
}

fn cut_short(error: io::Error) -> Failure {
    let timed_out = error.kind() == ErrorKind::TimedOut || error.to_string().contains("Timeout");
    let status = if timed_out { Failure::TIMED_OUT } else { Failure::PARTIAL };
    Failure::new(status, format!("transfer closed with outstanding read data remaining: {error}"))
}
