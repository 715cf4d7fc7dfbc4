//! The pooling allocator, which gives an instance the memory and tables that an earlier one used.
//!
//! With `pagemap_scan`, wasmtime resets only the pages that the kernel reports as written. A kernel
//! that reports none would leave one guest's data for the next, so the reset is tested first.

use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ExportKind, ExportSection, Function, FunctionSection,
    MemorySection, MemoryType, RefType, TableSection, TableType, TypeSection,
};
use wasmtime::{
    Config, Enabled, Engine, Instance, Memory, Module, PoolingAllocationConfig, Ref, Store, Table,
    ensure, format_err,
};

use crate::engine::TABLE_ELEMENTS;

/// Each slot reserves about 4 GiB of address space. Guests beyond these allocate on demand.
pub(crate) const SLOTS: u32 = 32;
const CORE_INSTANCES_PER_SLOT: u32 = 32;
const TABLES_PER_SLOT: u32 = 4;
const KEEP_RESIDENT: usize = 16 << 20;

const WASM_PAGE_BYTES: usize = 64 << 10;
/// The probe's memory has a page of initial data, zeroed pages, and pages that it gains by growing.
const PROBE_INITIAL_PAGES: u64 = 5;
const PROBE_GROWN_PAGES: u64 = 5;
const PROBE_INITIAL_BYTE: u8 = 0x5a;
/// Skips every other 4 KiB page, which makes more regions than one scan returns.
const PROBE_STRIDE_BYTES: usize = 8 << 10;
/// Several pages, because wasmtime resets a single page without a scan.
const PROBE_TABLE_ELEMENTS: u64 = 4096;
const PROBE_TABLE_STRIDE: usize = 512;

/// Creates a pooling engine, which uses `pagemap_scan` only if that resets an instance correctly.
pub(crate) fn create_engine(mut config: Config) -> wasmtime::Result<Engine> {
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        let engine = Engine::new(config.allocation_strategy(pool(Enabled::Yes)))?;
        match verify_reset(&engine) {
            Ok(()) => return Ok(engine),
            Err(error) => log::info!("resetting instances without PAGEMAP_SCAN: {error}"),
        }
    }
    Engine::new(config.allocation_strategy(pool(Enabled::No)))
}

/// Each total is the most that one component may take, times the slots, so a slot always fits.
fn pool(pagemap_scan: Enabled) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS).total_stacks(SLOTS);
    pool.max_memories_per_component(1).total_memories(SLOTS);
    pool.max_tables_per_component(TABLES_PER_SLOT).total_tables(SLOTS * TABLES_PER_SLOT);
    pool.max_tables_per_module(TABLES_PER_SLOT).table_elements(TABLE_ELEMENTS);
    pool.max_core_instances_per_component(CORE_INSTANCES_PER_SLOT);
    pool.total_core_instances(SLOTS * CORE_INSTANCES_PER_SLOT);
    // Resetting a page in place is cheaper than giving it back and faulting it in again.
    pool.linear_memory_keep_resident(KEEP_RESIDENT).table_keep_resident(128 << 10);
    pool.pagemap_scan(pagemap_scan);
    pool
}

/// Writes to an instance's memory and table, and checks that the next in its slot has none of that.
fn verify_reset(engine: &Engine) -> wasmtime::Result<()> {
    let module = Module::from_binary(engine, &encode_probe_module())?;
    // The first round writes to new pages, and the second to pages that a reset kept resident.
    let address = check_and_overwrite(&module)?;
    for _ in 0..2 {
        ensure!(check_and_overwrite(&module)? == address, "the probe's slot was not reused");
    }
    Ok(())
}

/// Instantiates `module`, checks its initial state and overwrites it. Returns its memory's address.
fn check_and_overwrite(module: &Module) -> wasmtime::Result<usize> {
    let mut store = Store::new(module.engine(), ());
    store.set_epoch_deadline(1);
    let instance = Instance::new(&mut store, module, &[])?;
    let missing_export = || format_err!("the probe lacks an export");
    let memory: Memory = instance.get_memory(&mut store, "memory").ok_or_else(missing_export)?;
    let table: Table = instance.get_table(&mut store, "table").ok_or_else(missing_export)?;
    let function = instance.get_func(&mut store, "function").ok_or_else(missing_export)?;

    memory.grow(&mut store, PROBE_GROWN_PAGES)?;
    let bytes = memory.data_mut(&mut store);
    for offset in (0..bytes.len()).step_by(PROBE_STRIDE_BYTES) {
        let expected = if offset < WASM_PAGE_BYTES { PROBE_INITIAL_BYTE } else { 0 };
        ensure!(bytes[offset] == expected, "byte {offset} of a reused memory was not reset");
        bytes[offset] = !expected;
    }
    for index in (0..PROBE_TABLE_ELEMENTS).step_by(PROBE_TABLE_STRIDE) {
        let is_null = table.get(&mut store, index).is_some_and(|element| element.is_null());
        ensure!(is_null, "element {index} of a reused table was not reset");
        table.set(&mut store, index, Ref::Func(Some(function)))?;
    }
    Ok(memory.data_ptr(&store).addr())
}

fn encode_probe_module() -> Vec<u8> {
    let mut types = TypeSection::new();
    types.ty().function([], []);
    let table_type = TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: PROBE_TABLE_ELEMENTS,
        maximum: None,
        shared: false,
    };
    let memory_type = MemoryType {
        minimum: PROBE_INITIAL_PAGES,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    let mut exports = ExportSection::new();
    exports.export("function", ExportKind::Func, 0);
    exports.export("table", ExportKind::Table, 0);
    exports.export("memory", ExportKind::Memory, 0);
    let mut function = Function::new([]);
    function.instructions().end();
    let initial_data = vec![PROBE_INITIAL_BYTE; WASM_PAGE_BYTES];

    let mut module = wasm_encoder::Module::new();
    module
        .section(&types)
        .section(FunctionSection::new().function(0))
        .section(TableSection::new().table(table_type))
        .section(MemorySection::new().memory(memory_type))
        .section(&exports)
        .section(CodeSection::new().function(&function))
        .section(DataSection::new().active(0, &ConstExpr::i32_const(0), initial_data));
    module.finish()
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs::{self, File};
    use std::mem::ManuallyDrop;
    use std::os::fd::{FromRawFd, OwnedFd};
    use std::process::{Command, Stdio};

    use super::*;
    use crate::engine::config;

    /// Makes wasmtime's descriptor refer to the page map of `process_id`. A scan then succeeds, and
    /// reports none of this process's pages.
    fn redirect_pagemap(process_id: u32) {
        let mut entries = fs::read_dir("/proc/self/fd").unwrap().map(Result::unwrap);
        let is_pagemap = |entry: &fs::DirEntry| {
            entry.path().read_link().is_ok_and(|target| target.ends_with("pagemap"))
        };
        let number = entries.find(is_pagemap).unwrap().file_name().into_string().unwrap();
        #[expect(unsafe_code)]
        // SAFETY: wasmtime keeps this descriptor open for good, and it is not closed here.
        let mut descriptor =
            ManuallyDrop::new(unsafe { OwnedFd::from_raw_fd(number.parse().unwrap()) });
        let other_pagemap = File::open(format!("/proc/{process_id}/pagemap")).unwrap();
        rustix::io::dup2(other_pagemap, &mut descriptor).unwrap();
    }

    #[test]
    fn a_scan_that_reports_no_pages_is_detected_and_not_used() {
        verify_reset(&create_engine(config()).unwrap()).unwrap();
        if !PoolingAllocationConfig::is_pagemap_scan_available() {
            return;
        }
        #[expect(clippy::disallowed_methods, reason = "the test needs another process's page map")]
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        redirect_pagemap(child.id());
        let unverified = Engine::new(config().allocation_strategy(pool(Enabled::Yes))).unwrap();
        let error = verify_reset(&unverified).unwrap_err().to_string();
        assert_eq!(error, "byte 0 of a reused memory was not reset");
        verify_reset(&create_engine(config()).unwrap()).unwrap();
        child.wait().unwrap();
    }
}
