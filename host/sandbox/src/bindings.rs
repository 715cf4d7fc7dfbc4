//! Generated bindings for the interfaces that this crate implements or calls itself.

include!(concat!(env!("OUT_DIR"), "/bindgen.rs"));

pub(crate) mod imports {
    bindgen! {
        interfaces: "
            import wasi:filesystem/preopens@0.2.12;
            import guildhall:expert/process@0.1.0;
            import guildhall:expert/sqlite@0.1.0;
            import guildhall:expert/system@0.1.0;
        ",
        // A file call stays on its guest's thread: changing threads costs more than the call. The
        // asynchronous ones are those that may have to wait for a person or a compiler.
        imports: {
            "wasi:filesystem/types.[method]descriptor.open-at": async | trappable,
            "wasi:filesystem/types.[method]descriptor.set-times": async | trappable,
            "wasi:filesystem/types.[method]descriptor.set-times-at": async | trappable,
            "wasi:filesystem/types.[method]descriptor.create-directory-at": async | trappable,
            "wasi:filesystem/types.[method]descriptor.remove-directory-at": async | trappable,
            "wasi:filesystem/types.[method]descriptor.unlink-file-at": async | trappable,
            "wasi:filesystem/types.[method]descriptor.rename-at": async | trappable,
            "guildhall:expert/process.spawn": async | trappable,
            "guildhall:expert/sqlite.open": async | trappable,
            "guildhall:expert/sqlite.delete": async | trappable,
            "guildhall:expert/sqlite.[method]file.read": async | trappable,
            "guildhall:expert/sqlite.[method]file.write": async | trappable,
            "guildhall:expert/sqlite.[method]file.truncate": async | trappable,
            "guildhall:expert/sqlite.[method]file.sync": async | trappable,
            "guildhall:expert/sqlite.[method]file.get-size": async | trappable,
            "guildhall:expert/sqlite.[method]file.lock": async | trappable,
            "guildhall:expert/sqlite.[method]file.attach-index": async | trappable,
            "guildhall:expert/sqlite.[method]file.upgrade-index": async | trappable,
            "guildhall:expert/sqlite.[method]file.lock-index": async | trappable,
            "guildhall:expert/sqlite.[method]file.check-snapshot": async | trappable,
            "guildhall:expert/sqlite.[method]file.close-index": async | trappable,
            "guildhall:expert/system.python-bytecode": async | trappable,
            "guildhall:expert/system.set-mode": async | trappable,
            "guildhall:expert/system.try-lock": async | trappable,
            default: trappable,
        },
        trappable_error_type: {
            "wasi:filesystem/types.error-code" => crate::wasi::FsError,
            "guildhall:expert/sqlite.error" => crate::wasi::SqliteError,
        },
        with: {
            "wasi:io": wasmtime_wasi_io::bindings::wasi::io,
            "wasi:clocks": wasmtime_wasi::p2::bindings::clocks,
            "wasi:filesystem/types.descriptor": crate::wasi::Descriptor,
            "wasi:filesystem/types.directory-entry-stream": crate::wasi::Listing,
            "guildhall:expert/process.child": crate::wasi::Spawned,
            "guildhall:expert/sqlite.file": crate::wasi::SqliteFile,
            "guildhall:expert/system.lock": crate::wasi::Lock,
        },
    }
}

pub(crate) mod hook {
    bindgen! {
        world: "guildhall:expert/hook@0.1.0",
        exports: { default: async },
    }
}
