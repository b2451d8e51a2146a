//! What the points in a traced build's source call. coverage/outline.ts places them, and native/shim/coverage notes them.
#![no_std]

use core::ffi::c_void;
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

extern "C" {
    fn dlsym(library: *mut c_void, name: *const u8) -> *mut c_void;
}

static NOTE: AtomicPtr<c_void> = AtomicPtr::new(core::ptr::null_mut());

extern "C" fn ignore(_point: u32) {}

/// It is always true, so that it can stand in a condition.
pub fn hit(point: u32) -> bool {
    let mut note = NOTE.load(Relaxed);
    if note.is_null() {
        // A build script may run the game's code too, and has no shim.
        // Rust before 1.77 has no literal for a C string.
        #[allow(clippy::manual_c_str_literals)]
        let found = unsafe { dlsym(core::ptr::null_mut(), b"sr_tape_note_point\0".as_ptr()) };
        note = if found.is_null() { ignore as *mut c_void } else { found };
        NOTE.store(note, Relaxed);
    }
    unsafe { core::mem::transmute::<*mut c_void, extern "C" fn(u32)>(note)(point) };
    true
}

/// For what follows a `?`.
pub fn pass<Value>(value: Value, point: u32) -> Value {
    hit(point);
    value
}
