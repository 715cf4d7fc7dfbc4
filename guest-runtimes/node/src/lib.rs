//! `node` as a WASI component: QuickJS, parts of wasm-rquickjs's Node API, and the rest in `js/`.
//!
//! The build calls [`initialize`] and keeps the memory, so a process starts with every built-in
//! module loaded. The Rust here only hands JavaScript the host's calls; `js/native.d.ts` lists them.

mod bytes;
mod engine;
mod files;
mod handles;
mod http;
mod locale;
mod process;
mod system;
mod wasm;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ffi::{CString, c_char};

use rquickjs::{CatchResultExt, Context, Ctx, Function, Module, Runtime};

wit_bindgen::generate!({
    path: ["../../wit", "world.wit"],
    world: "guildhall:node/node",
    generate_all,
});

/// About as many calls deep as Node goes before it throws a `RangeError`.
const STACK: usize = 3 << 20;

/// A collection writes to every object of the snapshot, so a short script should never see one.
const FIRST_COLLECTION: usize = 64 << 20;

thread_local! {
    static CONTEXT: OnceCell<Context> = const { OnceCell::new() };
}

/// Makes room for the argument of [`initialize`].
#[unsafe(no_mangle)]
extern "C" fn reserve(length: usize) -> *mut u8 {
    Box::into_raw(vec![0; length].into_boxed_slice()).cast()
}

/// Loads `sources`: each file's name and text, with a NUL after each. Returns null, or what failed.
///
/// # Safety
///
/// `sources` is what [`reserve`] returned for `length`.
#[unsafe(no_mangle)]
unsafe extern "C" fn initialize(sources: *mut u8, length: usize) -> *const c_char {
    // SAFETY: as the caller promises.
    let sources = unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(sources, length)) };
    match load(&sources) {
        Ok(()) => std::ptr::null(),
        Err(why) => CString::new(why.to_string()).unwrap_or_default().into_raw(),
    }
}

fn load(sources: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    let mut parts = str::from_utf8(sources)?.split('\0');
    let sources = std::iter::from_fn(|| parts.next().zip(parts.next())).collect();
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(STACK);
    runtime.set_gc_threshold(FIRST_COLLECTION);
    engine::attach(&runtime);
    let context = Context::full(&runtime)?;
    context.with(|ctx| boot(&ctx, sources).catch(&ctx).map_err(|error| error.to_string()))?;
    runtime.run_gc();
    Ok(CONTEXT.with(|cell| cell.set(context)).map_err(|_| "initialized twice")?)
}

fn boot(ctx: &Ctx, sources: BTreeMap<&str, &str>) -> rquickjs::Result<()> {
    natives::declare(ctx)?;
    Module::declare_def::<bytes::js_native, _>(ctx.clone(), "guildhall:bytes")?;
    Module::declare_def::<engine::js_native, _>(ctx.clone(), "guildhall:engine")?;
    Module::declare_def::<files::js_native, _>(ctx.clone(), "guildhall:files")?;
    Module::declare_def::<handles::js_native, _>(ctx.clone(), "guildhall:handles")?;
    Module::declare_def::<http::js_native, _>(ctx.clone(), "guildhall:http")?;
    Module::declare_def::<locale::js_native, _>(ctx.clone(), "guildhall:locale")?;
    Module::declare_def::<process::js_native, _>(ctx.clone(), "guildhall:process")?;
    Module::declare_def::<system::js_native, _>(ctx.clone(), "guildhall:system")?;
    Module::declare_def::<wasm::js_native, _>(ctx.clone(), "guildhall:wasm")?;
    let module = Module::declare(ctx.clone(), "node:internal/boot.js", sources["boot.js"])?;
    module.meta()?.set("sources", sources)?;
    module.eval()?.1.finish()
}

struct Node;

export!(Node);

impl exports::wasi::cli::run::Guest for Node {
    /// The launcher ends the process itself. It returns only if it has failed.
    fn run() -> Result<(), ()> {
        // The snapshot must not decide any random number.
        rand::rng().reseed().map_err(drop)?;
        CONTEXT.with(|context| {
            context.get().expect("the build initializes the engine").with(|ctx| {
                let main = engine::hook(&ctx, "main");
                if let Err(error) = main.and_then(|it: Function| it.call::<_, ()>(())).catch(&ctx) {
                    eprintln!("node: {error}");
                }
            });
        });
        Err(())
    }
}

/// Throws an `Error` with a `code`, as Node's have.
fn throw(ctx: &Ctx, code: &str, message: &str) -> rquickjs::Error {
    let error = rquickjs::Exception::from_message(ctx.clone(), message);
    match error.and_then(|error| error.set("code", code).map(|()| error)) {
        Ok(error) => error.throw(),
        Err(failure) => failure,
    }
}
