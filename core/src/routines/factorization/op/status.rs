//! The values of a status that name no pivot. Any other value is 0 for success, or one more than
//! the pivot that failed. Read as signed integers, these are −1 to −6.

/// The status of a member that holds NaN or an infinity.
pub const NOT_FINITE: u32 = u32::MAX;

/// The status of a member on which an iteration gave up.
pub const NOT_CONVERGED: u32 = u32::MAX - 1;

/// The status of a system for which no accurate solution was found.
pub const INACCURATE: u32 = u32::MAX - 2;

/// The status of a system whose solution may have no correct digit.
pub const IN_DOUBT: u32 = u32::MAX - 3;

/// The status of a member for which the caller gave a pivot that is no row of the matrix.
pub const INVALID_PIVOT: u32 = u32::MAX - 4;

/// The status of a real member whose principal square root or logarithm is not real.
pub const NOT_REAL: u32 = u32::MAX - 5;
