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
mod host;
mod noise;
mod offsets;
mod operand;
mod ormqr;
mod potrf;
mod probe;
mod rank;
mod reduce;
mod reflector;
mod repack;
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

pub use bisect::Bisect;
pub use bundles::{Bundle, Bundles, Fronts, Sides, Update};
pub use chase::Chase;
pub use collect::Collect;
pub use condense::Condense;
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
pub use host::{records, scaled};
pub use noise::Noise;
pub use offsets::Offsets;
use operand::listed;
pub use operand::{Access, Element, Operand, Value};
pub use ormqr::Ormqr;
pub use potrf::Potrf;
pub use probe::{Probe, ProbeStep};
pub use rank::Rank;
pub(crate) use reduce::max_or_nan;
pub use reduce::{Reduce, Reduction};
pub use reflector::Reflector;
pub use repack::Repack;
pub use reused::Reused;
pub use rotate::{Rotate, Rotation};
pub use rotg::Rotg;
pub use rotmg::Rotmg;
pub use scale::{Multiplier, Scale};
pub use semiring::{Algebra, Semiring};
pub use sizes::Sizes;
pub(crate) use sizes::{Member, size_class};
pub use solve::Solve;
pub use spectrum::{NOT_FINITE, Spectrum, SpectrumStep};
pub use spread::{Move, Spread};
pub use steqr::Steqr;
pub use substitute::{Strip, Substitute};
pub use swap_rows::SwapRows;
pub use sweeps::Sweeps;
pub use sytrd::Sytrd;
pub use sytrf::{Pivoting, Sytrf};
pub use sytrs::{Sytrs, SytrsStep};
pub use trsm::Trsm;
pub use trsv::Trsv;
pub use zero_pivot::ZeroPivot;

use crate::Precision;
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
    Bisect,
    Bundles,
    Chase,
    Collect,
    Condense,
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
    Noise,
    Ormqr,
    Potrf,
    Probe,
    Rank,
    Reduce,
    Repack,
    Rotate,
    Rotg,
    Rotmg,
    Scale,
    Semiring,
    Solve,
    Spectrum,
    Spread,
    Steqr,
    Substitute,
    SwapRows,
    Sweeps,
    Sytrd,
    Sytrf,
    Sytrs,
    Trsm,
    Trsv,
    ZeroPivot,
}
