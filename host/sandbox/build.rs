//! `bindgen!` takes only a literal path, so this writes a macro that supplies it.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = format!(
        "macro_rules! bindgen {{ ($($options:tt)*) => {{
            wasmtime::component::bindgen!({{ path: {:?}, $($options)* }});
        }} }}",
        guildhall_wit::DIR
    );
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("bindgen.rs"), source)?)
}
