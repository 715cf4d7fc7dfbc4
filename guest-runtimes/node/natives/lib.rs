//! The native modules of wasm-rquickjs that do no I/O, from where the recipe has unpacked them.
//!
//! They are a crate apart so that they are not linted, nor compiled again when the launcher changes.

#![allow(warnings)]

use rquickjs::{Ctx, Module, Result};

#[path = "../../../wasm-rquickjs/base64.rs"]
mod base64;
#[path = "../../../wasm-rquickjs/encoding.rs"]
mod encoding;
#[path = "../../../wasm-rquickjs/string_decoder.rs"]
mod string_decoder;
#[path = "../../../wasm-rquickjs/url.rs"]
mod url;
#[path = "../../../wasm-rquickjs/web_crypto.rs"]
mod web_crypto;
#[path = "../../../wasm-rquickjs/zlib.rs"]
mod zlib;

/// Declares each as `guildhall:NAME_native`.
pub fn declare(ctx: &Ctx) -> Result<()> {
    macro_rules! declare {
        ($($name:ident),*) => {$(
            let name = concat!("guildhall:", stringify!($name), "_native");
            Module::declare_def::<$name::js_native_module, _>(ctx.clone(), name)?;
        )*};
    }
    declare!(base64, encoding, string_decoder, url, web_crypto, zlib);
    Ok(())
}
