//! A request's body, from `--data`, `--json`, `--form` or `--upload-file`.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::call::Call;
use crate::options::Options;
use crate::text;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The types that curl knows an uploaded file by.
const TYPES: [(&str, &str); 10] = [
    (".gif", "image/gif"),
    (".htm", "text/html"),
    (".html", "text/html"),
    (".jpeg", "image/jpeg"),
    (".jpg", "image/jpeg"),
    (".pdf", "application/pdf"),
    (".png", "image/png"),
    (".svg", "image/svg+xml"),
    (".txt", "text/plain"),
    (".xml", "application/xml"),
];

/// The body, with its content type.
pub async fn build(
    call: &Call<'_>,
    options: &Options<'_>,
) -> io::Result<Option<(Vec<u8>, Option<String>)>> {
    if let Some(name) = options.value("T") {
        return Ok(Some((call.read(name).await?, None)));
    } else if options.has("F form-string") {
        return form(call, options).await.map(Some);
    }
    let mut parts = Vec::new();
    for (option, value) in &options.given {
        parts.push(match (*option, value.strip_prefix('@')) {
            ("d", Some(name)) => {
                let mut bytes = call.read(name).await?;
                bytes.retain(|byte| !b"\r\n".contains(byte));
                bytes
            }
            ("data-binary" | "json", Some(name)) => call.read(name).await?,
            ("d" | "data-binary" | "data-raw" | "json", _) => text::encode(value.as_bytes()).into(),
            ("data-urlencode", _) => url_encoded(call, value).await?.into(),
            _ => continue,
        });
    }
    let (glue, kind) = match options.has("json") {
        true => ("", "application/json"),
        false => ("&", "application/x-www-form-urlencoded"),
    };
    Ok((!parts.is_empty()).then(|| (parts.join(glue.as_bytes()), Some(kind.into()))))
}

async fn url_encoded(call: &Call<'_>, value: &str) -> io::Result<String> {
    let (name, content) = match (value.split_once('='), value.split_once('@')) {
        (Some((name, content)), _) => (name, text::encode(content.as_bytes()).into()),
        (_, Some((name, file))) => (name, call.read(file).await?),
        _ => ("", text::encode(value.as_bytes()).into()),
    };
    let content = percent_encode(&content, RESERVED).to_string().replace("%20", "+");
    Ok(if name.is_empty() { content } else { format!("{name}={content}") })
}

async fn form(call: &Call<'_>, options: &Options<'_>) -> io::Result<(Vec<u8>, Option<String>)> {
    let (boundary, mut body) = (format!("{:->40x}", RandomState::new().hash_one(0)), Vec::new());
    for (option, field) in options.given.iter().filter(|it| matches!(it.0, "F" | "form-string")) {
        let (name, mut value) =
            field.split_once('=').ok_or_else(|| io::Error::other("a form field needs a `=`"))?;
        let (mut kind, mut filename) = (None, None);
        while *option == "F"
            && let Some((before, setting)) = value.rsplit_once(';')
        {
            match setting.trim_start().split_once('=') {
                Some(("type", given)) => kind = Some(given),
                Some(("filename", given)) => filename = Some(given.trim_matches('"')),
                _ => break,
            }
            value = before;
        }
        let file = value.strip_prefix(['@', '<']).filter(|_| *option == "F");
        let content = match file.map(|file| file.trim_matches('"')) {
            Some(file) if value.starts_with('@') => {
                let known = TYPES.iter().find(|(ending, _)| file.to_lowercase().ends_with(ending));
                kind = kind.or(Some(known.map_or("application/octet-stream", |it| it.1)));
                filename = filename.or(file.rsplit('/').next());
                call.read(file).await?
            }
            Some(file) => call.read(file).await?,
            None => {
                let unquoted = value.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
                let unquoted =
                    unquoted.filter(|_| *option == "F").map(|it| it.replace("\\\"", "\""));
                text::encode(unquoted.as_deref().unwrap_or(value).as_bytes()).into_owned()
            }
        };
        let quoted = |text: &str| format!("\"{}\"", text.replace('"', "%22"));
        write!(body, "--{boundary}\r\nContent-Disposition: form-data; name={}", quoted(name))?;
        filename.map_or(Ok(()), |name| write!(body, "; filename={}", quoted(name)))?;
        kind.map_or(Ok(()), |kind| write!(body, "\r\nContent-Type: {kind}"))?;
        body.extend([b"\r\n\r\n", &content[..], b"\r\n"].concat());
    }
    write!(body, "--{boundary}--\r\n")?;
    Ok((body, Some(format!("multipart/form-data; boundary={boundary}"))))
}
