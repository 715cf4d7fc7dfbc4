//! `tee`.

use anyhow::Result;

use crate::call::Call;
use crate::redirect::Access;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options("a|append i|ignore-interrupts p")?;
    let access = if options.has("a") { Access::Append } else { Access::Write };
    let (mut outputs, mut status) = (vec![call.stream(1)?], 0);
    for name in &options.operands {
        match call.access(name, access) {
            Ok(output) => outputs.push(output),
            Err(error) => status = call.fail(name, error).await?,
        }
    }
    let input = call.stream(0)?;
    while let Some(bytes) = input.read().await? {
        for output in outputs.iter().rev() {
            output.write(&bytes).await?;
        }
    }
    Ok(status)
}
