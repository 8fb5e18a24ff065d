//! The values of a status that name no pivot. Any other value is 0 for success, or one more than
//! the pivot that failed.

/// The status of a member that holds NaN or an infinity.
pub const NOT_FINITE: u32 = u32::MAX;
/// The status of a member on which an iteration gave up.
pub const NOT_CONVERGED: u32 = u32::MAX - 1;
