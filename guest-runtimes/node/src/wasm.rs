//! `guildhall:wasm`: what `WebAssembly` is made of. A script's modules are interpreted, by wasmi,
//! inside this guest: the host never compiles what a guest could have written.
//!
//! Everything is known to JavaScript by a number, and lasts as long as the process.

mod store;

use std::cell::RefCell;
use std::ptr::NonNull;

use rquickjs::{Ctx, Exception, Function, Result, Value, qjs};
use wasmi::{ExternType, FuncType, Module, Val};

use self::store::{from_js, letter, to_js};

thread_local! {
    static MODULES: RefCell<Vec<Module>> = const { RefCell::new(Vec::new()) };
}

fn module(number: usize) -> Module {
    MODULES.with_borrow(|modules| modules[number].clone())
}

fn kind(of: &ExternType) -> String {
    match of {
        ExternType::Func(_) => "function",
        ExternType::Global(_) => "global",
        ExternType::Memory(_) => "memory",
        ExternType::Table(_) => "table",
    }
    .into()
}

/// A function's letters, with `>` before its results; or the letter of a global or a table.
fn letters(of: &ExternType) -> String {
    let all = |types: &[wasmi::ValType]| types.iter().copied().map(letter).collect::<String>();
    match of {
        ExternType::Func(it) => format!("{}>{}", all(it.params()), all(it.results())),
        ExternType::Global(it) => all(&[it.content()]),
        ExternType::Memory(_) => String::new(),
        ExternType::Table(it) => {
            if it.element() == wasmi::RefType::Func { "c" } else { "e" }.into()
        }
    }
}

fn expect<T>(ctx: &Ctx, item: Option<T>) -> Result<T> {
    item.ok_or_else(|| Exception::throw_type(ctx, "this is another kind of WebAssembly object"))
}

/// Calls the JavaScript function that was given for an import.
fn call_import(ctx: &Ctx, callback: usize, of: &FuncType, args: &[Val]) -> Result<Vec<Val>> {
    let args = args.iter().map(|arg| to_js(ctx, arg)).collect::<Result<Vec<_>>>()?;
    let import: Function = crate::engine::hook(ctx, "import")?;
    let results: Vec<Value> = import.call((callback, args))?;
    results.iter().zip(of.results()).map(|(value, &kind)| from_js(value, letter(kind))).collect()
}

fn import(ctx: &Ctx, of: FuncType, callback: usize) -> usize {
    // An address, because wasmi wants what it keeps to be `Send`.
    let context = ctx.as_raw().as_ptr().expose_provenance();
    store::keep(store::with(|store| {
        wasmi::Func::new(store, of.clone(), move |mut caller, args, results| {
            let raw = NonNull::new(std::ptr::with_exposed_provenance_mut(context));
            // SAFETY: the context is never freed, and only its own code calls into the interpreter.
            let ctx = unsafe { Ctx::from_raw(raw.expect("a context has an address")) };
            let returned = store::lending(&mut caller, || call_import(&ctx, callback, &of, args));
            let returned = returned.map_err(|error| wasmi::Error::new(error.to_string()))?;
            results.iter_mut().zip(returned).for_each(|(result, value)| *result = value);
            Ok(())
        })
    }))
}

fn lend<'js>(ctx: &Ctx<'js>, memory: wasmi::Memory) -> Result<Value<'js>> {
    let (bytes, length) = store::with(|store| (memory.data_ptr(&store), memory.data_size(&store)));
    let (raw, nothing) = (ctx.as_raw().as_ptr(), std::ptr::null_mut());
    // SAFETY: the bytes move only when the memory grows, and js/webassembly/ detaches the buffer
    // before any script runs after that.
    let buffer =
        unsafe { qjs::JS_NewArrayBuffer(raw, bytes, length as _, 0, None, nothing, false) };
    // SAFETY: the new buffer is ours.
    unsafe { crate::engine::own(ctx, buffer) }
}

#[rquickjs::module]
pub(crate) mod native {
    use rquickjs::convert::List;
    use rquickjs::{ArrayBuffer, Ctx, Result, Value};
    use wasmi::{Global, Instance, Memory, MemoryType, Module, Mutability, Table, TableType, Val};

    use super::store::{ENGINE, failed, from_js, item, keep, letter, reference, to_js, with};
    use super::{MODULES, expect, kind, letters, module};
    use crate::bytes::{Bytes, view};

    #[rquickjs::function]
    pub fn compile<'js>(ctx: Ctx<'js>, bytes: Bytes<'js>) -> Result<usize> {
        let module = view(&bytes, |bytes| ENGINE.with(|engine| Module::new(engine, bytes)));
        let module = module.map_err(|error| failed(&ctx, "CompileError", error))?;
        MODULES.with_borrow_mut(|modules| modules.push(module));
        Ok(MODULES.with_borrow(Vec::len) - 1)
    }

    /// Each import's module, name, kind and letters.
    #[rquickjs::function]
    pub fn imports(number: usize) -> Vec<Vec<String>> {
        (module(number).imports())
            .map(|it| vec![it.module().into(), it.name().into(), kind(it.ty()), letters(it.ty())])
            .collect()
    }

    /// Each export's name and kind.
    #[rquickjs::function]
    pub fn exports(number: usize) -> Vec<Vec<String>> {
        module(number).exports().map(|it| vec![it.name().into(), kind(it.ty())]).collect()
    }

    /// A function for a module's import, which calls the `import` hook with `callback`.
    #[rquickjs::function]
    pub fn new_function(
        ctx: Ctx<'_>,
        number: usize,
        index: usize,
        callback: usize,
    ) -> Result<usize> {
        let of = module(number).imports().nth(index).and_then(|it| it.ty().func().cloned());
        Ok(super::import(&ctx, expect(&ctx, of)?, callback))
    }

    /// Returns each export's name, kind and number.
    #[rquickjs::function]
    pub fn instantiate(
        ctx: Ctx<'_>,
        number: usize,
        imports: Vec<usize>,
    ) -> Result<Vec<List<(String, String, usize)>>> {
        let (module, imports) = (module(number), imports.into_iter().map(item).collect::<Vec<_>>());
        let instance = with(|store| Instance::new(store, &module, &imports));
        let instance = instance.map_err(|error| failed(&ctx, "LinkError", error))?;
        let exports = module.exports().filter_map(|export| {
            let found = with(|store| instance.get_export(&store, export.name()))?;
            Some(List((export.name().into(), kind(export.ty()), keep(found))))
        });
        Ok(exports.collect())
    }

    #[rquickjs::function]
    pub fn letters_of(number: usize) -> String {
        let item = item(number);
        letters(&with(|store| item.ty(&store)))
    }

    #[rquickjs::function]
    pub fn call<'js>(
        ctx: Ctx<'js>,
        number: usize,
        args: Vec<Value<'js>>,
    ) -> Result<Vec<Value<'js>>> {
        let function = expect(&ctx, item(number).into_func())?;
        let of = with(|store| function.ty(&store));
        let args = args.iter().zip(of.params()).map(|(arg, &kind)| from_js(arg, letter(kind)));
        let args = args.collect::<Result<Vec<_>>>()?;
        let mut results: Vec<_> = of.results().iter().copied().map(Val::default_for_ty).collect();
        with(|store| function.call(store, &args, &mut results))
            .map_err(|error| failed(&ctx, "RuntimeError", error))?;
        results.iter().map(|result| to_js(&ctx, result)).collect()
    }

    #[rquickjs::function]
    pub fn new_memory(ctx: Ctx<'_>, least: u32, most: Option<u32>) -> Result<usize> {
        let memory = with(|store| Memory::new(store, MemoryType::new(least, most)));
        Ok(keep(memory.map_err(|error| failed(&ctx, "RangeError", error))?))
    }

    /// Returns the pages that the memory had before.
    #[rquickjs::function]
    pub fn grow_memory(ctx: Ctx<'_>, number: usize, pages: u32) -> Result<f64> {
        let memory = expect(&ctx, item(number).into_memory())?;
        let before = with(|store| memory.grow(store, pages.into()));
        Ok(before.map_err(|error| failed(&ctx, "RangeError", error))? as f64)
    }

    /// An `ArrayBuffer` on the memory's own bytes, which must be detached once it has grown.
    #[rquickjs::function]
    pub fn buffer(ctx: Ctx<'_>, number: usize) -> Result<Value<'_>> {
        super::lend(&ctx, expect(&ctx, item(number).into_memory())?)
    }

    #[rquickjs::function]
    pub fn detach(mut buffer: ArrayBuffer<'_>) {
        buffer.detach();
    }

    #[rquickjs::function]
    pub fn new_table(
        first: Value<'_>,
        letter: char,
        least: u32,
        most: Option<u32>,
    ) -> Result<usize> {
        let value = reference(&first, letter)?;
        let table = with(|store| Table::new(store, TableType::new(value.ty(), least, most), value));
        Ok(keep(table.map_err(|error| failed(first.ctx(), "RangeError", error))?))
    }

    /// Returns the length that the table had before.
    #[rquickjs::function]
    pub fn grow_table(number: usize, count: u32, value: Value<'_>, letter: char) -> Result<f64> {
        let (ctx, value) = (value.ctx(), reference(&value, letter)?);
        let table = expect(ctx, item(number).into_table())?;
        let before = with(|store| table.grow(store, count.into(), value));
        Ok(before.map_err(|error| failed(ctx, "RangeError", error))? as f64)
    }

    #[rquickjs::function]
    pub fn get_element(ctx: Ctx<'_>, number: usize, index: u32) -> Result<Value<'_>> {
        let table = expect(&ctx, item(number).into_table())?;
        let value = with(|store| table.get(&store, index.into()));
        to_js(&ctx, &value.ok_or_else(|| failed(&ctx, "RangeError", "invalid index"))?.into())
    }

    #[rquickjs::function]
    pub fn set_element(number: usize, index: u32, value: Value<'_>, letter: char) -> Result<()> {
        let (ctx, value) = (value.ctx(), reference(&value, letter)?);
        let table = expect(ctx, item(number).into_table())?;
        with(|store| table.set(store, index.into(), value))
            .map_err(|error| failed(ctx, "RangeError", error))
    }

    #[rquickjs::function]
    pub fn new_global(value: Value<'_>, letter: char, mutable: bool) -> Result<usize> {
        let value = from_js(&value, letter)?;
        let mutability = if mutable { Mutability::Var } else { Mutability::Const };
        Ok(keep(with(|store| Global::new(store, value, mutability))))
    }

    #[rquickjs::function]
    pub fn get_global(ctx: Ctx<'_>, number: usize) -> Result<Value<'_>> {
        let global = expect(&ctx, item(number).into_global())?;
        to_js(&ctx, &with(|store| global.get(&store)))
    }

    #[rquickjs::function]
    pub fn set_global(number: usize, value: Value<'_>, letter: char) -> Result<()> {
        let (ctx, value) = (value.ctx(), from_js(&value, letter)?);
        let global = expect(ctx, item(number).into_global())?;
        with(|store| global.set(store, value)).map_err(|error| failed(ctx, "TypeError", error))
    }
}
