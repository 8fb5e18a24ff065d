//! The tuning of the drivers that live in other crates of Tessal. They are declared here because
//! every device checks its tables, and the user's file, against the same list of drivers.

use crate::backend::tuning::{Driver, driver_parameters};
use crate::families::Family;
use crate::routines::recursion::NEVER;
use crate::routines::reduction::driver::has_valid_band;

driver_parameters! {
    /// How `tessal::distributed` deals a matrix out to a grid.
    pub struct GridParameters {
        /// The rows and columns of a block of the block-cyclic distribution.
        block: Option<usize> = None, tuned NEVER;
    }
}

driver_parameters! {
    /// How the eigensolver of `tessal::distributed` reduces a matrix.
    pub struct GridEigenParameters {
        /// The diagonals that the first stage leaves beside the main one.
        band: Option<usize> = None, tuned NEVER;
        /// The rows and columns of a block, which is rounded up to whole bands.
        block: Option<usize> = None, tuned NEVER;
    }
}

driver_parameters! {
    /// Which calls the drop-in BLAS and LAPACK library sends to a device.
    pub struct OffloadParameters {
        /// The fewest millions of flops in a call that is sent.
        least_mflop: Option<usize> = None, tuned NEVER;
        /// The fewest flops for each byte that the call must transfer.
        least_flops_a_byte: Option<usize> = None, tuned NEVER;
    }
}

/// The distribution of matrices on a grid, which tables call `grid`.
pub const GRID: Driver<GridParameters> = Driver::new("grid");

/// The eigensolver on a grid, which tables call `grid-syevd`.
pub const GRID_SYEVD: Driver<GridEigenParameters> =
    Driver::new("grid-syevd").with_rule(has_valid_band);

/// The crossover of the drop-in library, which tables call `offload`.
pub const OFFLOAD: Driver<OffloadParameters> = Driver::new("offload");

pub(crate) const FAMILY: Family = Family {
    drivers: &[GRID.space(), GRID_SYEVD.space(), OFFLOAD.space()],
    variants: &[],
    tables: &[include_str!("default.toml")],
};
