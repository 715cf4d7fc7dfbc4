//! `fold`. It streams, because scripts put it after `tr -dc a-z </dev/urandom`.

use anyhow::{Result, ensure};

use crate::call::Call;
use crate::options::with_bare_count;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let args = with_bare_count(call.args, 'w');
    let options = call.options_in(&args, "b|bytes s|spaces w|width=")?;
    let (width, at_spaces) = (options.number("w")?.unwrap_or(80), options.has("s"));
    ensure!(width > 0, "invalid number of columns: '0'");
    let in_bytes = options.has("b");
    let advance = |column: usize, byte: &u8| match byte {
        _ if in_bytes => column + 1,
        b'\t' => column / 8 * 8 + 8,
        b'\r' => 0,
        0x08 => column.saturating_sub(1),
        _ => column + 1,
    };
    for name in options.inputs() {
        let (input, mut line, mut column) = (call.open(name)?, Vec::new(), 0);
        while let Some(bytes) = input.read().await? {
            let mut out = Vec::new();
            for byte in &bytes {
                while *byte != b'\n' && !line.is_empty() && advance(column, byte) > width {
                    let space = line.iter().rposition(|it| at_spaces && b" \t".contains(it));
                    out.extend(line.drain(..space.map_or(line.len(), |at| at + 1)).chain(*b"\n"));
                    column = line.iter().fold(0, advance);
                }
                line.push(*byte);
                column = advance(column, byte);
                if *byte == b'\n' {
                    out.append(&mut line);
                    column = 0;
                }
            }
            call.print(out).await?;
        }
        call.print(line).await?;
    }
    Ok(0)
}
