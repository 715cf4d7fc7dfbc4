//! Rust's global allocator, on libc's.

use core::alloc::{GlobalAlloc, Layout};
use core::ffi::c_void;
use core::ptr::{null_mut, without_provenance_mut};

struct LibcAllocator;

#[global_allocator]
static ALLOCATOR: LibcAllocator = LibcAllocator;

unsafe extern "C" {
    fn aligned_alloc(alignment: usize, size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
    fn realloc(block: *mut c_void, size: usize) -> *mut c_void;
}

// SAFETY: `aligned_alloc` returns null or a block with that layout, which `free` releases.
unsafe impl GlobalAlloc for LibcAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the alignment is a power of two.
        unsafe { aligned_alloc(layout.align(), layout.size()).cast() }
    }

    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller passes a block from `alloc`.
        unsafe { free(block.cast()) }
    }
}

/// Allocates the lists that the host returns. libc's blocks are aligned for every WIT type.
#[unsafe(no_mangle)]
unsafe extern "C" fn cabi_realloc(
    block: *mut c_void,
    old_size: usize,
    alignment: usize,
    new_size: usize,
) -> *mut c_void {
    if old_size == 0 && new_size == 0 {
        return without_provenance_mut(alignment);
    }
    // SAFETY: a block whose size is not zero came from this function.
    let block = unsafe { realloc(if old_size == 0 { null_mut() } else { block }, new_size) };
    assert!(!block.is_null(), "cannot allocate {new_size} bytes");
    block
}
