//! The part of CPython 3.14's C interface that this module uses, as laid out on wasm32.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::ptr::null;

pub const API_VERSION: c_int = 1013;
const ONE_ARGUMENT: c_int = 8;
const STATIC_REFERENCE_COUNT: usize = 7 << 28;

type Function = unsafe extern "C" fn(*mut Object, *mut Object) -> *mut Object;
type Vectorcall =
    unsafe extern "C" fn(*mut Object, *const c_void, usize, *mut Object) -> *mut Object;

#[repr(C)]
pub struct Object {
    pub references: usize,
    class: *const Type,
}

#[repr(C)]
pub struct Type {
    head: Object,
    /// From `ob_size` to `tp_as_buffer`.
    before_flags: [usize; 19],
    pub flags: u32,
    /// From `tp_doc` to `tp_finalize`.
    before_vectorcall: [usize; 28],
    pub vectorcall: Option<Vectorcall>,
}

#[repr(C)]
pub struct Method {
    name: *const c_char,
    function: Option<Function>,
    flags: c_int,
    doc: *const c_char,
}

impl Method {
    pub const END: Self = Self { name: null(), function: None, flags: 0, doc: null() };

    pub const fn of_one_argument(name: &'static CStr, function: Function) -> Self {
        Self { name: name.as_ptr(), function: Some(function), flags: ONE_ARGUMENT, doc: null() }
    }
}

#[repr(C)]
pub struct Module {
    head: Object,
    rest_of_base: [usize; 3],
    name: *const c_char,
    doc: *const c_char,
    state_size: isize,
    methods: *mut Method,
    slots_and_collection: [usize; 4],
}

impl Module {
    pub const fn new(name: &'static CStr, methods: *mut Method) -> Self {
        Self {
            head: Object { references: STATIC_REFERENCE_COUNT, class: null() },
            rest_of_base: [0; 3],
            name: name.as_ptr(),
            doc: null(),
            state_size: -1,
            methods,
            slots_and_collection: [0; 4],
        }
    }
}

unsafe extern "C" {
    pub static PyExc_OSError: *mut Type;

    safe fn Py_GetConstant(which: u32) -> *mut Object;
    pub fn Py_IncRef(object: *mut Object);
    pub fn PyBytes_AsString(bytes: *mut Object) -> *const c_char;
    pub fn PyConfig_Set(name: *const c_char, value: *mut Object) -> c_int;
    pub fn PyModule_Create2(module: *mut Module, version: c_int) -> *mut Object;
    pub fn PyObject_Vectorcall(
        function: *mut Object,
        arguments: *const c_void,
        count: usize,
        names: *mut Object,
    ) -> *mut Object;
    pub fn PyTuple_GetItem(tuple: *mut Object, index: isize) -> *mut Object;
    pub fn PyType_Modified(class: *mut Object);
    pub fn PyUnicode_FromString(text: *const c_char) -> *mut Object;
}

pub fn none() -> *mut Object {
    Py_GetConstant(0)
}
