//! Keeps the memory of builders and passes from one small module to the next, on the same thread.
//!
//! Growing all buffers from nothing takes about as long as compiling a small function.

use std::any::Any;
use std::cell::RefCell;

/// After a module with more instructions than this, the buffers are too large to keep.
const MAX_INSTRUCTIONS: usize = 2000;

thread_local! {
    /// At most one value of each type.
    static KEPT: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// What this thread has last given to [`keep`], if it has not been taken since.
pub(crate) fn take<T: Any>() -> Option<Box<T>> {
    let find = |kept: &RefCell<Vec<Box<dyn Any>>>| {
        let mut kept = kept.borrow_mut();
        let index = kept.iter().position(|value| value.is::<T>())?;
        kept.swap_remove(index).downcast().ok()
    };
    KEPT.try_with(find).ok()?
}

/// Keeps `value`, which has served a module of so many `instructions`, if that is small.
pub(crate) fn keep<T: Any>(value: Box<T>, instructions: usize) {
    if instructions <= MAX_INSTRUCTIONS {
        drop(take::<T>());
        // A thread that is ending has no more use for it.
        let _ = KEPT.try_with(|kept| kept.borrow_mut().push(value));
    }
}
