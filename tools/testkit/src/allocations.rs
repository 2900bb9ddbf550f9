//! Counting a thread's heap allocations.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static COUNT: Cell<u64> = const { Cell::new(0) };
}

/// The system's allocator, counting. Make it the test binary's `#[global_allocator]`.
pub struct CountingAllocator;

// SAFETY: every call goes to the system's allocator as it is. The counter has no destructor and never allocates.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: as the caller promises.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: as the caller promises.
        unsafe { System.realloc(pointer, layout, new_size) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How often `work` allocates on this thread.
///
/// # Panics
/// Unless [`CountingAllocator`] is the global allocator.
pub fn count_allocations(work: impl FnOnce()) -> u64 {
    let before = COUNT.get();
    drop(std::hint::black_box(Box::new(0u8)));
    assert_eq!(COUNT.get(), before + 1, "CountingAllocator is not the global allocator");
    work();
    COUNT.get() - before - 1
}
