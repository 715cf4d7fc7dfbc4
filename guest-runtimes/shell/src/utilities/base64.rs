//! `base64`.

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::call::Call;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options("d|decode i|ignore-garbage w|wrap=")?;
    let mut bytes = call.read(options.inputs()[0]).await?;
    if options.has("d") {
        let lenient = options.has("i");
        let is_code = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=".contains(byte);
        bytes.retain(|byte| is_code(byte) || !(lenient || *byte == b'\n'));
        // Texts may follow one another, each with its own padding.
        for text in bytes.chunk_by(|left, right| *left != b'=' || *right == b'=') {
            // What is only short of padding is printed before the failure, as GNU's does.
            let padded = [text, &b"==="[..text.len().next_multiple_of(4) - text.len()]].concat();
            call.print(STANDARD.decode(&padded).ok().context("invalid input")?).await?;
            (padded.len() == text.len()).then_some(()).context("invalid input")?;
        }
        return Ok(0);
    }
    let text = STANDARD.encode(bytes);
    match options.number("w")?.unwrap_or(76) {
        0 => call.print(text).await?,
        width => {
            let lines: Vec<_> = text.as_bytes().chunks(width).chain([&[][..]]).collect();
            call.print(lines.join(&b'\n')).await?;
        }
    }
    Ok(0)
}
