//! The file mode creation mask.
//!
//! The host keeps one mask for the process, in which subshells and jobs run concurrently. So a
//! script's mask is set only around synchronous code, and the inherited one is then restored.

use crate::guildhall::expert::system;

/// Returns the mask that is in effect.
pub fn get_umask() -> u32 {
    let mask = system::set_umask(0o777);
    system::set_umask(mask);
    mask
}

/// Calls `operation` with `mask` in effect, or with the current mask if it is `None`.
pub fn run_with_umask<T>(mask: Option<u32>, operation: impl FnOnce() -> T) -> T {
    let Some(mask) = mask else { return operation() };
    let previous_mask = system::set_umask(mask);
    let result = operation();
    system::set_umask(previous_mask);
    result
}
