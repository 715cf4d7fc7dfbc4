//! Runs a component's initialization in an interpreter, and makes the memory that results its data.
//!
//! Wizer does this for any module, but it needs a second build of wasmtime. Memory is the whole
//! state of a module that LLVM has linked: its tables are constant, and its stack is empty between calls.

use std::ffi::CStr;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use wasm_encoder::{
    ConstExpr, DataCountSection, DataSection, MemorySection, MemoryType, RawSection,
};
use wasmi::{Caller, Config, Engine, Error, Extern, Linker, Module, Store, Val};
use wasmparser::{Parser, Payload};

use crate::component::map_modules;

/// A WebAssembly page, and the unit in which zeros are left out of the data.
const PAGE: usize = 64 << 10;
/// QuickJS parses each import from inside its importer's parser.
const DEEPEST_CALLS: usize = 10_000;

/// Calls `initialize` in the component's main module with `input`, which `reserve` makes room for.
pub(crate) fn take(component: &[u8], input: &[u8]) -> Result<Vec<u8>> {
    // The main module is the first. The others adapt its imports.
    map_modules(component, |index, module| match index {
        0 => with_memory(module, &run(module, input)?),
        _ => Ok(module.into()),
    })
}

/// Returns the module's memory as `initialize` leaves it.
fn run(wasm: &[u8], input: &[u8]) -> Result<Vec<u8>> {
    let engine = Engine::new(Config::default().set_max_recursion_depth(DEEPEST_CALLS));
    let (module, mut store) = (Module::new(&engine, wasm)?, Store::new(&engine, ()));
    let mut linker = Linker::new(&engine);
    linker.allow_shadowing(true);
    for import in module.imports() {
        let interface = import.module().split('@').next().unwrap_or_default();
        let name = format!("{interface}#{}", import.name());
        let signature = import.ty().func().context("the module imports more than functions")?;
        linker.func_new(
            import.module(),
            import.name(),
            signature.clone(),
            move |to, args, out| answer(&name, to, args, out),
        )?;
    }
    let instance = linker.instantiate_and_start(&mut store, &module)?;
    let memory = instance.get_memory(&store, "memory").context("the module has no memory")?;
    let length = u32::try_from(input.len())?;
    let place = instance.get_typed_func::<u32, u32>(&store, "reserve")?.call(&mut store, length)?;
    memory.write(&mut store, place as usize, input)?;
    let initialize = instance.get_typed_func::<(u32, u32), u32>(&store, "initialize")?;
    match initialize.call(&mut store, (place, length))? as usize {
        0 => Ok(memory.data(&store).to_vec()),
        why => bail!("{}", CStr::from_bytes_until_nul(&memory.data(&store)[why..])?.to_str()?),
    }
}

/// Stands in for the host. Clocks and random bytes are all zero, so the guest must renew what it
/// makes of them. Any other call fails, since its answer would outlive the build.
///
/// Which version of WASI these calls go to depends on the libc that Rust's target came with.
fn answer(name: &str, mut to: Caller<()>, args: &[Val], out: &mut [Val]) -> Result<(), Error> {
    let word = |index: usize| match args[index] {
        Val::I64(value) => value as u32,
        ref value => value.i32().unwrap_or_default() as u32,
    };
    let export = |name| to.get_export(name).ok_or_else(|| Error::new(format!("no {name}")));
    let (memory, allocator) = (export("memory")?, export("cabi_realloc")?);
    let (Extern::Memory(memory), Extern::Func(allocator)) = (memory, allocator) else {
        return Err(Error::new("the module's exports are not a component's"));
    };
    out.iter_mut().for_each(|value| *value = Val::default_for_ty(value.ty()));
    let (place, length) = match name {
        "wasi:clocks/monotonic-clock#now" | "wasi:random/random#get-random-u64" => return Ok(()),
        "wasi:clocks/wall-clock#now" | "wasi:random/insecure-seed#insecure-seed" => (word(0), 16),
        "wasi:random/random#get-random-bytes" => {
            let allocator = allocator.typed::<(u32, u32, u32, u32), u32>(&to)?;
            let (place, length) = (allocator.call(&mut to, (0, 0, 1, word(0)))?, word(0));
            let list = [place, length].map(u32::to_le_bytes).concat();
            memory.write(&mut to, word(1) as usize, &list)?;
            (place, length)
        }
        "wasi_snapshot_preview1#clock_time_get" => (word(2), 8),
        "wasi_snapshot_preview1#random_get" => (word(0), word(1)),
        _ => return Err(Error::new(format!("initialization called {name}"))),
    };
    Ok(memory.write(&mut to, place as usize, &vec![0; length as usize])?)
}

/// The module, with `memory` in place of its initial memory.
fn with_memory(wasm: &[u8], memory: &[u8]) -> Result<Vec<u8>> {
    let mut data = DataSection::new();
    for (index, page) in memory.chunks(PAGE).enumerate() {
        if page.iter().any(|&byte| byte != 0) {
            data.active(0, &ConstExpr::i32_const((index * PAGE).try_into()?), page.to_vec());
        }
    }
    let mut module = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::MemorySection(_) => module.section(MemorySection::new().memory(MemoryType {
                minimum: (memory.len() / PAGE) as u64,
                maximum: None,
                memory64: false,
                shared: false,
                page_size_log2: None,
            })),
            Payload::DataCountSection { .. } => {
                module.section(&DataCountSection { count: data.len() })
            }
            Payload::DataSection(_) => module.section(&data),
            other => match other.as_section() {
                Some((id, Range { start, end })) => {
                    module.section(&RawSection { id, data: &wasm[start as usize..end as usize] })
                }
                None => continue,
            },
        };
    }
    Ok(module.finish())
}
