//! The interpreter's one store, and its values as JavaScript is handed them.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::ptr::NonNull;

use rquickjs::convert::Coerced;
use rquickjs::{BigInt, Ctx, Error, Exception, IntoJs, Result, Value};
use wasmi::{
    AsContextMut, Caller, Engine, Extern, ExternRef, Nullable, Ref, Store, StoreContextMut, Val,
    ValType,
};

/// The store's data is every function, memory, table and global that JavaScript has a number for.
pub(super) type Access<'a> = StoreContextMut<'a, Vec<Extern>>;

thread_local! {
    pub(super) static ENGINE: Engine = Engine::default();
    static STORE: RefCell<Store<Vec<Extern>>> =
        RefCell::new(ENGINE.with(|engine| Store::new(engine, Vec::new())));
    /// While an import runs, the store is borrowed, and is reached through the import's caller.
    static CALLER: Cell<Option<NonNull<Caller<'static, Vec<Extern>>>>> = const { Cell::new(None) };
}

pub(super) fn with<T>(work: impl FnOnce(Access) -> T) -> T {
    match CALLER.get() {
        // SAFETY: `lending` holds the caller and does not touch it, and nor does an outer `with`:
        // it is waiting for the call that led to a newer caller.
        Some(mut caller) => work(unsafe { caller.as_mut() }.as_context_mut()),
        None => STORE.with_borrow_mut(|store| work(store.as_context_mut())),
    }
}

/// Lets `work` use the store from inside an import.
pub(super) fn lending<T>(caller: &mut Caller<Vec<Extern>>, work: impl FnOnce() -> T) -> T {
    let outer = CALLER.replace(Some(NonNull::from(caller).cast()));
    let result = work();
    CALLER.set(outer);
    result
}

pub(super) fn keep(item: impl Into<Extern>) -> usize {
    with(|mut store| {
        store.data_mut().push(item.into());
        store.data().len() - 1
    })
}

pub(super) fn item(number: usize) -> Extern {
    with(|store| store.data()[number])
}

/// An exception that an import threw is still pending, and is left to pass.
pub(super) fn failed(ctx: &Ctx, kind: &str, error: impl Display) -> Error {
    if ctx.has_exception() { Error::Exception } else { crate::throw(ctx, kind, &error.to_string()) }
}

/// A type, as the letter that JavaScript knows it by.
pub(super) fn letter(kind: ValType) -> char {
    match kind {
        ValType::I32 => 'i',
        ValType::I64 => 'I',
        ValType::F32 => 'f',
        ValType::F64 => 'F',
        ValType::V128 => 'v',
        ValType::FuncRef => 'c',
        ValType::ExternRef => 'e',
    }
}

/// A reference is a number, or null: of a function here, or of a value that JavaScript keeps.
pub(super) fn from_js(value: &Value, letter: char) -> Result<Val> {
    Ok(match letter {
        'i' => Val::I32(value.get::<Coerced<i32>>()?.0),
        'I' => Val::I64(value.get::<BigInt>()?.to_i64()?),
        'f' => (value.get::<Coerced<f64>>()?.0 as f32).into(),
        'F' => value.get::<Coerced<f64>>()?.0.into(),
        'c' => {
            let function = value.get::<Option<usize>>()?.and_then(|it| item(it).into_func());
            Val::FuncRef(function.map_or(Nullable::Null, Nullable::Val))
        }
        'e' => Val::ExternRef(value.get::<Option<usize>>()?.map_or(Nullable::Null, |number| {
            Nullable::Val(with(|store| ExternRef::new(store, number)))
        })),
        _ => return Err(Exception::throw_type(value.ctx(), "no value has this type")),
    })
}

pub(super) fn to_js<'js>(ctx: &Ctx<'js>, value: &Val) -> Result<Value<'js>> {
    match value {
        Val::I32(number) => number.into_js(ctx),
        Val::I64(number) => BigInt::from_i64(ctx.clone(), *number)?.into_js(ctx),
        Val::F32(number) => f64::from(number.to_float()).into_js(ctx),
        Val::F64(number) => number.to_float().into_js(ctx),
        Val::FuncRef(Nullable::Val(function)) => keep(*function).into_js(ctx),
        Val::ExternRef(Nullable::Val(reference)) => {
            with(|store| reference.data(&store).downcast_ref::<usize>().copied()).into_js(ctx)
        }
        _ => Ok(Value::new_null(ctx.clone())),
    }
}

pub(super) fn reference(value: &Value, letter: char) -> Result<Ref> {
    match from_js(value, letter)? {
        Val::FuncRef(function) => Ok(Ref::Func(function)),
        Val::ExternRef(value) => Ok(Ref::Extern(value)),
        _ => Err(Exception::throw_type(value.ctx(), "a table holds references")),
    }
}
