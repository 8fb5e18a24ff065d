//! Operations as data: all that a backend is ever asked to compute.
//!
//! One op stands for a family of BLAS and LAPACK routines, because transposition, conjugation,
//! triangles and batches are properties of its [`Operand`]s. In every op that a backend receives:
//!
//! - the sizes agree, and all operands have the same number of members;
//! - no output is empty, conjugated, or overlaps itself or another operand;
//! - any matrix may be a batch by [table](Operand::offsets);
//! - members have one size, except in [`Repack`] and on a device that
//!   [takes mixed ones](crate::device::Device::takes_mixed);
//! - the precision is one that the device lists.
//!
//! Each op's [`reference`](Operation::reference) defines it.

mod bisect;
mod bundles;
mod chase;
mod collect;
mod columns;
mod condense;
mod conquer;
mod convert;
mod copy;
mod dot;
mod fill;
mod gather;
mod geam;
mod gemm;
mod gemv;
mod geqp3;
mod geqrf;
mod ger;
mod getrf;
mod grading;
mod host;
mod mend;
mod noise;
mod offsets;
mod operand;
mod ormqr;
mod pointwise;
mod potrf;
mod probe;
mod rank;
mod reduce;
mod reflector;
mod repack;
mod rescale;
mod reused;
mod rotate;
mod rotg;
mod rotmg;
mod scale;
mod semiring;
mod sizes;
mod solve;
mod spectrum;
mod spread;
mod steqr;
mod substitute;
mod sum;
mod swap_rows;
mod sweeps;
mod symmetric;
mod sytrd;
mod sytrf;
mod sytrs;
mod trsm;
mod trsv;
mod zero_pivot;

use enum_dispatch::enum_dispatch;

#[doc(hidden)]
pub use bisect::Bisect;
#[doc(hidden)]
pub use bundles::{Bundle, Bundles, Fronts, Sides, Update};
#[doc(hidden)]
pub use chase::Chase;
#[doc(hidden)]
pub use collect::Collect;
#[doc(hidden)]
pub use condense::Condense;
#[doc(hidden)]
pub use conquer::{Conquer, ConquerStep};
pub use convert::Convert;
pub use copy::CopyMatrix;
pub use dot::Dot;
pub use fill::Fill;
pub use gather::Gather;
pub use geam::Geam;
pub use gemm::Gemm;
pub use gemv::Gemv;
pub use geqp3::Geqp3;
pub use geqrf::Geqrf;
pub use ger::Ger;
pub use getrf::Getrf;
#[doc(hidden)]
pub use host::{records, scaled};
#[doc(hidden)]
pub use mend::Mend;
#[doc(hidden)]
pub use noise::Noise;
pub use offsets::Offsets;
use operand::listed;
pub use operand::{Access, Element, Operand, Value};
pub use ormqr::Ormqr;
#[doc(hidden)]
pub use pointwise::{EXPONENT_BIAS, Pointwise, PointwiseFunction, ilogb, ldexp};
pub use potrf::Potrf;
#[doc(hidden)]
pub use probe::{Probe, ProbeStep};
#[doc(hidden)]
pub use rank::Rank;
pub(crate) use reduce::max_or_nan;
pub use reduce::{Reduce, Reduction};
#[doc(hidden)]
pub use reflector::Reflector;
#[doc(hidden)]
pub use repack::Repack;
#[doc(hidden)]
pub use rescale::Rescale;
#[doc(hidden)]
pub use reused::Reused;
pub use rotate::{Rotate, Rotation};
pub use rotg::Rotg;
pub use rotmg::Rotmg;
pub use scale::{Multiplier, Scale};
pub use semiring::{Algebra, Semiring};
pub use sizes::Sizes;
pub(crate) use sizes::{Member, size_class};
pub use solve::Solve;
#[doc(hidden)]
pub use spectrum::{NOT_CONVERGED, NOT_FINITE, Spectrum, SpectrumStep};
#[doc(hidden)]
pub use spread::{Move, Spread};
#[doc(hidden)]
pub use steqr::Steqr;
#[doc(hidden)]
pub use substitute::{Strip, Substitute};
#[doc(hidden)]
pub use sum::carry;
pub use swap_rows::SwapRows;
#[doc(hidden)]
pub use sweeps::Sweeps;
#[doc(hidden)]
pub use sytrd::Sytrd;
#[doc(hidden)]
pub use sytrf::{Pivoting, Sytrf};
#[doc(hidden)]
pub use sytrs::{Sytrs, SytrsStep};
pub use trsm::Trsm;
pub use trsv::Trsv;
#[doc(hidden)]
pub use zero_pivot::ZeroPivot;

use crate::Precision;
#[doc(hidden)]
pub use crate::divisor::Divisor;
#[doc(hidden)]
pub use crate::scalar::largest_part;
use crate::tuning::Shape;

/// What every op can tell about itself. Only Tessal implements it.
#[enum_dispatch]
pub trait Operation {
    /// Its name in tuning tables.
    fn name(&self) -> &'static str;

    /// The precision of its main operand.
    fn precision(&self) -> Precision;

    /// Its sizes, by which a tuning entry is chosen.
    fn shape(&self) -> Shape;

    /// Its operands, including scalars on the device.
    fn operands(&mut self) -> Vec<(&mut Operand, Access)>;

    /// Computes it with plain loops.
    ///
    /// # Safety
    /// The op was made by a driver, its operands' handles are host addresses, and nothing else is
    /// using what it writes or writing what it reads.
    unsafe fn reference(&self);
}

/// Any op. A backend declines those that it does not know.
#[enum_dispatch(Operation)]
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, clippy::large_enum_variant)]
pub enum Op {
    #[doc(hidden)]
    Bisect,
    #[doc(hidden)]
    Bundles,
    #[doc(hidden)]
    Chase,
    #[doc(hidden)]
    Collect,
    #[doc(hidden)]
    Condense,
    #[doc(hidden)]
    Conquer,
    Convert,
    CopyMatrix,
    Dot,
    Fill,
    Gather,
    Geam,
    Gemm,
    Gemv,
    Geqp3,
    Geqrf,
    Ger,
    Getrf,
    #[doc(hidden)]
    Mend,
    #[doc(hidden)]
    Noise,
    Ormqr,
    #[doc(hidden)]
    Pointwise,
    Potrf,
    #[doc(hidden)]
    Probe,
    #[doc(hidden)]
    Rank,
    Reduce,
    #[doc(hidden)]
    Repack,
    #[doc(hidden)]
    Rescale,
    Rotate,
    Rotg,
    Rotmg,
    Scale,
    Semiring,
    Solve,
    #[doc(hidden)]
    Spectrum,
    #[doc(hidden)]
    Spread,
    #[doc(hidden)]
    Steqr,
    #[doc(hidden)]
    Substitute,
    SwapRows,
    #[doc(hidden)]
    Sweeps,
    #[doc(hidden)]
    Sytrd,
    #[doc(hidden)]
    Sytrf,
    #[doc(hidden)]
    Sytrs,
    Trsm,
    Trsv,
    #[doc(hidden)]
    ZeroPivot,
}
