//! Errors, panics and pointers at the boundary.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use timberline_session::{Error, Result};

/// How a call went. For any but `TL_STATUS_OK`, `tl_last_error` names the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum TlStatus {
    /// It worked.
    Ok = 0,
    /// Bad data, or something that did not work.
    Failed = 1,
    /// Arguments that make no sense.
    Usage = 2,
    /// A bug in Timberline.
    Panic = 3,
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's last call failed. The text lasts until its next call fails.
#[unsafe(no_mangle)]
pub extern "C" fn tl_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}

pub(crate) fn c_text(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Runs the body of a call.
pub(crate) fn guarded(body: impl FnOnce() -> Result) -> TlStatus {
    let (status, message) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return TlStatus::Ok,
        Ok(Err(Error::Failed(message))) => (TlStatus::Failed, message),
        Ok(Err(Error::Usage(message))) => (TlStatus::Usage, message),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            (TlStatus::Panic, format!("a bug in Timberline: {}", text.unwrap_or("a panic")))
        }
    };
    LAST_ERROR.set(c_text(&message));
    status
}

pub(crate) fn given<T>(pointer: Option<T>, name: &str) -> Result<T> {
    pointer.ok_or_else(|| Error::Usage(format!("{name} is null")))
}

/// `pointer` is null, or to text that ends in a zero.
pub(crate) unsafe fn text<'a>(pointer: *const c_char, name: &str) -> Result<&'a str> {
    given((!pointer.is_null()).then_some(()), name)?;
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(pointer) }.to_str().map_err(|_| Error::Usage(format!("{name} is not UTF-8")))
}

/// `pointer` is null, or to `count` values.
pub(crate) unsafe fn values<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    given((!pointer.is_null()).then_some(()), name)?;
    // SAFETY: the caller's promise.
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// Writes values to memory that need not have been initialised. `pointer` is null, or has room for them all.
pub(crate) unsafe fn fill<T>(pointer: *mut T, name: &str, values: impl IntoIterator<Item = T>) -> Result {
    for (index, value) in values.into_iter().enumerate() {
        given((!pointer.is_null()).then_some(()), name)?;
        // SAFETY: the caller's promise.
        unsafe { pointer.add(index).write(value) };
    }
    Ok(())
}

/// Frees what a call has made. `pointer` is null, or from `Box::into_raw` and not used again.
pub(crate) unsafe fn free<T>(pointer: *mut T) {
    guarded(|| {
        // SAFETY: the caller's promise.
        drop((!pointer.is_null()).then(|| unsafe { Box::from_raw(pointer) }));
        Ok(())
    });
}

#[test]
fn a_panic_becomes_a_status_and_a_message() {
    assert_eq!(guarded(|| panic!("on purpose")), TlStatus::Panic);
    assert_eq!(LAST_ERROR.with_borrow(CString::clone), c_text("a bug in Timberline: on purpose"));
}
