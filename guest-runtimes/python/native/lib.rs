//! `_guildhall_native`: what the shims need of CPython and cannot reach from Python, and SQLite.
//!
//! The recipe compiles this crate as a shared library that is linked into the component.

#![no_std]

extern crate alloc;

mod allocator;
mod cpython;
mod heap;
mod sqlite;

use core::ffi::{c_int, c_void};
use core::ptr::null_mut;

use cpython::{Method, Module, Object, Type};

const IMMORTAL_REFERENCE_COUNT: usize = 5 << 28;
const TYPE_IS_IMMUTABLE: u32 = 1 << 8;

static mut OS_ERROR_FACTORY: *mut Object = null_mut();

static mut METHODS: [Method; 8] = [
    Method::of_one_argument(c"configure", configure),
    Method::of_one_argument(c"disown", disown),
    Method::of_one_argument(c"immortalize", immortalize),
    Method::of_one_argument(c"pool_small_objects", heap::install),
    Method::of_one_argument(c"unseal", unseal),
    Method::of_one_argument(c"construct_os_errors_with", construct_os_errors_with),
    Method::of_one_argument(c"get_sqlite_version", sqlite::get_version),
    Method::END,
];

static mut MODULE: Module = Module::new(c"_guildhall_native", (&raw mut METHODS).cast());

#[unsafe(export_name = "PyInit__guildhall_native")]
unsafe extern "C" fn init() -> *mut Object {
    // SAFETY: the definition is static, and is handed over once.
    unsafe { cpython::PyModule_Create2(&raw mut MODULE, cpython::API_VERSION) }
}

/// Takes `(name, value)`, and changes that setting of the running interpreter.
unsafe extern "C" fn configure(_: *mut Object, setting: *mut Object) -> *mut Object {
    // SAFETY: the shims pass a pair that begins with bytes.
    unsafe {
        let name = cpython::PyBytes_AsString(cpython::PyTuple_GetItem(setting, 0));
        match cpython::PyConfig_Set(name, cpython::PyTuple_GetItem(setting, 1)) {
            0 => cpython::none(),
            _ => null_mut(),
        }
    }
}

/// Marks a `FileIO` as closed, and leaves its descriptor open.
unsafe extern "C" fn disown(_: *mut Object, file: *mut Object) -> *mut Object {
    // SAFETY: the shims pass a `FileIO`, whose first field is its descriptor.
    unsafe { file.add(1).cast::<c_int>().write(-1) };
    cpython::none()
}

/// Keeps an object for ever, so that its references are no longer counted.
unsafe extern "C" fn immortalize(_: *mut Object, object: *mut Object) -> *mut Object {
    // SAFETY: CPython does the same to live objects, such as the strings that it interns.
    unsafe { (*object).references = IMMORTAL_REFERENCE_COUNT };
    cpython::none()
}

/// Lets Python assign to the attributes of a built-in type, and forgets those that were cached.
unsafe extern "C" fn unseal(_: *mut Object, class: *mut Object) -> *mut Object {
    // SAFETY: the shims pass a type.
    unsafe {
        (*class.cast::<Type>()).flags &= !TYPE_IS_IMMUTABLE;
        cpython::PyType_Modified(class);
        cpython::none()
    }
}

/// Sends every call of `OSError` itself to `factory`. This is how CPython reports a failed call.
unsafe extern "C" fn construct_os_errors_with(_: *mut Object, factory: *mut Object) -> *mut Object {
    unsafe extern "C" fn construct(
        _: *mut Object,
        arguments: *const c_void,
        count: usize,
        names: *mut Object,
    ) -> *mut Object {
        // SAFETY: the factory is set before this function is, and is never released.
        unsafe { cpython::PyObject_Vectorcall(OS_ERROR_FACTORY, arguments, count, names) }
    }
    // SAFETY: there is one thread, and it holds the interpreter's lock.
    unsafe {
        cpython::Py_IncRef(factory);
        OS_ERROR_FACTORY = factory;
        (*cpython::PyExc_OSError).vectorcall = Some(construct);
        cpython::none()
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}
