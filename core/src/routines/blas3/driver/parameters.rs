//! The tuning parameters of the drivers of level 3.

use crate::backend::tuning::{Driver, Entry, WHOLE, driver_parameters};
use crate::base::Precision;
use crate::routines::recursion::{Halving, NEVER};

driver_parameters! {
    /// How a product is prepared for the backend's kernel.
    pub(crate) struct GemmParameters {
        /// The partial sums, over all outputs, that a long sum with few outputs is split into. This
        /// is also the scratch, in elements.
        partial_outputs: Option<usize> = None, tuned &[0, 1 << 16, 1 << 17, 1 << 18, 1 << 19, 1 << 20, 1 << 21, 1 << 22];
        /// The fewest terms in a part of such a sum.
        least_depth: Option<usize> = None, tuned &[128, 256, 512, 1024, 2048];
        /// An input whose lines do not start on multiples of this many bytes is first copied.
        align: usize = 0, tuned NEVER;
    }
}

driver_parameters! {
    /// How a product in TF32 is prepared for the backend's kernel.
    pub(crate) struct Tf32Parameters {
        /// An input whose lines do not run along the sum, and start on multiples of this many
        /// bytes, is first copied.
        align: usize = 0, tuned NEVER;
    }
}

driver_parameters! {
    /// How a product with a symmetric, Hermitian or triangular matrix is split.
    pub(crate) struct StructuredParameters {
        /// The rows of the structured matrix that are expanded into scratch at a time.
        block: usize = usize::MAX, tuned &[128, 256, 512, 1024, 2048];
        /// The largest order at which the backend gets the structured matrix itself.
        leaf: usize = usize::MAX, tuned &[64, 512, WHOLE];
    }
}

pub(crate) const GEMM: Driver<GemmParameters> = Driver::new("gemm").with_rule(aligns_within_a_page);
pub(crate) const GEMM_TF32: Driver<Tf32Parameters> =
    Driver::new("gemm_tf32").with_rule(aligns_within_a_page);
pub(crate) const SYMM: Driver<StructuredParameters> = Driver::new("symm");
pub(crate) const TRMM: Driver<StructuredParameters> = Driver::new("trmm");
pub(crate) const TRSM: Driver<Halving> = Driver::new("trsm");
pub(crate) const TRTRI: Driver<Halving> = Driver::new("trtri");

fn aligns_within_a_page(entry: &Entry, _: Precision) -> bool {
    entry.param("align").is_none_or(|bytes| bytes <= 4096)
}
