//! `file`. It names a format, without the details that libmagic adds after it.

use std::fs::File;
use std::io::{self, Read};

use anyhow::Result;

use crate::call::{Call, plain};

const OPTIONS: &str = "b|brief i|I|mime L|dereference mime-encoding mime-type";

/// How much of a file is looked at.
const SAMPLE: u64 = 1 << 20;

/// libmagic's words for common formats, by their usual extension.
const FORMATS: [(&str, &str); 10] = [
    ("docx", "Microsoft Word 2007+"),
    ("elf", "ELF executable"),
    ("gif", "GIF image data"),
    ("gz", "gzip compressed data"),
    ("jpg", "JPEG image data"),
    ("pdf", "PDF document"),
    ("png", "PNG image data"),
    ("pptx", "Microsoft PowerPoint 2007+"),
    ("xlsx", "Microsoft Excel 2007+"),
    ("zip", "Zip archive data"),
];

struct Verdict {
    words: String,
    mime: &'static str,
    charset: &'static str,
}

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options(OPTIONS)?;
    let width = options.operands.iter().map(|name| name.chars().count() + 2).max().unwrap_or(0);
    for name in &options.operands {
        let answer = match examine(call, name).await {
            Err(error) => format!("cannot open `{name}' ({})", plain(&error.to_string())),
            Ok(it) if options.has("i") => format!("{}; charset={}", it.mime, it.charset),
            Ok(it) if options.has("mime-type") => it.mime.into(),
            Ok(it) if options.has("mime-encoding") => it.charset.into(),
            Ok(it) => it.words,
        };
        let title =
            if options.has("b") { String::new() } else { format!("{:width$}", format!("{name}:")) };
        call.print(format!("{title}{answer}\n")).await?;
    }
    Ok(0)
}

async fn examine(call: &Call<'_>, name: &str) -> io::Result<Verdict> {
    let binary = |words: &str, mime| Ok(Verdict { words: words.into(), mime, charset: "binary" });
    let mut bytes = Vec::new();
    if name == "-" {
        bytes = call.read(name).await?;
    } else if call.path(name).is_dir() {
        return binary("directory", "inode/directory");
    } else {
        File::open(call.path(name))?.take(SAMPLE).read_to_end(&mut bytes)?;
    }
    let format = infer::get(&bytes).filter(|it| it.matcher_type() != infer::MatcherType::Text);
    match format {
        Some(format) => {
            let known = FORMATS.iter().find(|(extension, _)| *extension == format.extension());
            let plain = format!("{} data", format.extension().to_uppercase());
            binary(known.map_or(&plain, |it| it.1), format.mime_type())
        }
        None if bytes.is_empty() => binary("empty", "inode/x-empty"),
        None if bytes.contains(&0) => binary("data", "application/octet-stream"),
        None => Ok(text(&bytes)),
    }
}

fn text(bytes: &[u8]) -> Verdict {
    let (encoding, charset) = match str::from_utf8(bytes) {
        _ if bytes.is_ascii() => ("ASCII text", "us-ascii"),
        Err(error) if error.error_len().is_some() => ("ISO-8859 text", "iso-8859-1"),
        _ if bytes.starts_with("\u{feff}".as_bytes()) => {
            ("Unicode text, UTF-8 (with BOM) text", "utf-8")
        }
        _ => ("Unicode text, UTF-8 text", "utf-8"),
    };
    let text = String::from_utf8_lossy(bytes);
    let first = text.trim_start().lines().next().unwrap_or_default().to_lowercase();
    let script = |language| format!("{language} script, {encoding} executable");
    let (mut words, mime) = match first.strip_prefix("#!") {
        Some(line) if line.contains("bash") => (script("Bourne-Again shell"), "text/x-shellscript"),
        Some(line) if line.ends_with("sh") => (script("POSIX shell"), "text/x-shellscript"),
        Some(line) if line.contains("python") => (script("Python"), "text/x-script.python"),
        Some(line) if line.contains("node") => (script("Node.js"), "application/javascript"),
        _ if first.starts_with("<!doctype html") || first.starts_with("<html") => {
            (format!("HTML document, {encoding}"), "text/html")
        }
        _ if first.starts_with("<?xml") => (format!("XML 1.0 document, {encoding}"), "text/xml"),
        _ if first.starts_with(['{', '['])
            && serde_json::from_str::<serde_json::Value>(&text).is_ok() =>
        {
            return Verdict { words: "JSON text data".into(), mime: "application/json", charset };
        }
        _ => (encoding.into(), "text/plain"),
    };
    if text.contains("\r\n") {
        words += ", with CRLF line terminators";
    } else if !text.contains('\n') {
        words += ", with no line terminators";
    }
    Verdict { words, mime, charset }
}
