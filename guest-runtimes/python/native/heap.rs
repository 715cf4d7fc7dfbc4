//! An allocator for small objects, which CPython for WASI is built without.
//!
//! It is faster than libc's. It also keeps a program's objects together, where libc's would put
//! them in the gaps all over the snapshot, and each gap would cost a copy of its page.

use core::ffi::{c_int, c_void};
use core::hint::black_box;
use core::ptr::{copy_nonoverlapping, null_mut};

use crate::cpython::{self, Object};

const GRAIN: usize = 16;
const LARGEST: usize = 512;
const POOL: usize = 16 << 10;
/// libc's header for the next pool fits in the rest.
const USABLE: usize = POOL - GRAIN;
/// `PYMEM_DOMAIN_MEM` and `PYMEM_DOMAIN_OBJ`.
const DOMAINS: [c_int; 2] = [1, 2];

/// The start of an aligned run of blocks of one size.
#[repr(C, align(16))]
struct Pool {
    size: usize,
    used: usize,
    /// Each free block holds the address of the next. A full pool has none.
    free: *mut *mut c_void,
    /// The offset of the first block that has never been on that list.
    untouched: usize,
    previous: *mut Pool,
    next: *mut Pool,
}

/// For each size, a list of the pools that are not full.
static mut WITH_ROOM: [*mut Pool; LARGEST / GRAIN + 1] = [null_mut(); _];
static mut IS_POOL: [bool; usize::MAX / POOL + 1] = [false; _];

#[repr(C)]
struct Allocator {
    context: *mut c_void,
    allocate: unsafe extern "C" fn(*mut c_void, usize) -> *mut c_void,
    allocate_zeroed: unsafe extern "C" fn(*mut c_void, usize, usize) -> *mut c_void,
    resize: unsafe extern "C" fn(*mut c_void, *mut c_void, usize) -> *mut c_void,
    release: unsafe extern "C" fn(*mut c_void, *mut c_void),
}

unsafe extern "C" {
    fn PyMem_SetAllocator(domain: c_int, allocator: *const Allocator);
    fn aligned_alloc(alignment: usize, size: usize) -> *mut c_void;
    fn calloc(count: usize, size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
    fn malloc(size: usize) -> *mut c_void;
    fn realloc(block: *mut c_void, size: usize) -> *mut c_void;
}

/// What libc has allocated so far goes back to libc.
pub unsafe extern "C" fn install(_: *mut Object, _: *mut Object) -> *mut Object {
    fill_gaps();
    let allocator = Allocator { context: null_mut(), allocate, allocate_zeroed, resize, release };
    for domain in DOMAINS {
        // SAFETY: CPython copies the table.
        unsafe { PyMem_SetAllocator(domain, &allocator) };
    }
    cpython::none()
}

/// Takes libc's free blocks for good, until it hands out a long run. It takes the smallest first.
fn fill_gaps() {
    let (mut start, mut end) = (0, 0);
    while end - start < POOL {
        // SAFETY: the block is never used.
        let block = black_box(unsafe { malloc(1) }).addr();
        (start, end) = (if block == end { start } else { block }, block + GRAIN);
    }
}

unsafe extern "C" fn allocate(_: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: there is one thread, and a pool on the list has a free block.
    unsafe {
        if size > LARGEST {
            return malloc(size);
        }
        let size = size.max(1).next_multiple_of(GRAIN);
        let listed = (*list(size)).as_mut();
        let Some(pool) = listed.or_else(|| Pool::create(size)) else { return null_mut() };
        let block = pool.free;
        (pool.free, pool.used) = ((*block).cast(), pool.used + 1);
        if pool.free.is_null() && !pool.extend() {
            pool.unlink();
        }
        block.cast()
    }
}

unsafe extern "C" fn allocate_zeroed(it: *mut c_void, count: usize, size: usize) -> *mut c_void {
    // SAFETY: CPython has checked that the product does not overflow.
    unsafe {
        if count * size > LARGEST {
            return calloc(count, size);
        }
        let block = allocate(it, count * size);
        if !block.is_null() {
            block.write_bytes(0, count * size);
        }
        block
    }
}

unsafe extern "C" fn resize(it: *mut c_void, block: *mut c_void, size: usize) -> *mut c_void {
    // SAFETY: the block is null, libc's, or its pool's.
    unsafe {
        let held = match Pool::of(block) {
            Some(pool) => pool.size,
            None if block.is_null() => return allocate(it, size),
            None => return realloc(block, size.max(1)),
        };
        if size <= held && size >= held / 2 {
            return block;
        }
        let moved = allocate(it, size);
        if !moved.is_null() {
            copy_nonoverlapping(block, moved, held.min(size));
            release(it, block);
        }
        moved
    }
}

unsafe extern "C" fn release(_: *mut c_void, block: *mut c_void) {
    // SAFETY: as in `resize`.
    unsafe {
        let Some(pool) = Pool::of(block) else { return free(block) };
        let (block, was_full) = (block.cast::<*mut c_void>(), pool.free.is_null());
        *block = pool.free.cast();
        (pool.free, pool.used) = (block, pool.used - 1);
        if was_full {
            pool.link();
        } else if pool.used == 0 && !(pool.previous.is_null() && pool.next.is_null()) {
            // The last pool of a size is kept, or one object could make and free it in a loop.
            pool.unlink();
            IS_POOL[block.addr() / POOL] = false;
            free((&raw mut *pool).cast());
        }
    }
}

fn list(size: usize) -> *mut *mut Pool {
    (&raw mut WITH_ROOM).cast::<*mut Pool>().wrapping_add(size / GRAIN)
}

impl Pool {
    #[cold]
    unsafe fn create(size: usize) -> Option<&'static mut Self> {
        // SAFETY: the memory is new, and is initialised here.
        unsafe {
            let pool = aligned_alloc(POOL, USABLE).cast::<Self>().as_mut()?;
            IS_POOL[pool.address() / POOL] = true;
            (pool.size, pool.used, pool.untouched) = (size, 0, size_of::<Self>());
            pool.extend();
            pool.link();
            Some(pool)
        }
    }

    unsafe fn of(block: *mut c_void) -> Option<&'static mut Self> {
        // SAFETY: a marked address is the start of a live pool.
        unsafe {
            let start = block.map_addr(|address| address & !(POOL - 1));
            IS_POOL[block.addr() / POOL].then(|| &mut *start.cast())
        }
    }

    fn address(&mut self) -> usize {
        (&raw mut *self).expose_provenance()
    }

    /// Makes one untouched block the free list, if there is one. The rest stay off their pages.
    unsafe fn extend(&mut self) -> bool {
        let fits = self.untouched + self.size <= USABLE;
        if fits {
            self.free = (self.address() + self.untouched) as *mut _;
            self.untouched += self.size;
            // SAFETY: the block is within the pool.
            unsafe { *self.free = null_mut() };
        }
        fits
    }

    unsafe fn link(&mut self) {
        // SAFETY: a list holds only live pools, and not yet this one.
        unsafe {
            (self.previous, self.next) = (null_mut(), list(self.size).replace(self));
            if let Some(next) = self.next.as_mut() {
                next.previous = self;
            }
        }
    }

    unsafe fn unlink(&mut self) {
        // SAFETY: a list holds only live pools, and this one among them.
        unsafe {
            match self.previous.as_mut() {
                Some(previous) => previous.next = self.next,
                None => *list(self.size) = self.next,
            }
            if let Some(next) = self.next.as_mut() {
                next.previous = self.previous;
            }
        }
    }
}
