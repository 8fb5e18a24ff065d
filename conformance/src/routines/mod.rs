//! Every routine's declaration, from which its checks and its benchmark are made.
//!
//! To add a routine, give it a file with a [`Routine`] and list that in [`Routine::all`].

/// Makes a routine's `call` of a function that is generic over the four fields, or over
/// other scalars.
macro_rules! dispatch {
    ($call:ident $(::<$constant:ident>)?) => {
        |queue, case, stage| {
            tessal_core::with_field!(case.precision, T => $call::<T $(, $constant)?>(queue, case, stage), _ => {
                unreachable!("the routine has only the precisions that it lists")
            })
        }
    };
    ($call:ident for every scalar) => {
        |queue, case, stage| tessal_core::with_scalar!(case.precision, T => $call::<T>(queue, case, stage))
    };
    ($call:ident for every real) => {
        |queue, case, stage| match case.precision {
            tessal_core::Precision::F16 => $call::<tessal_core::f16>(queue, case, stage),
            tessal_core::Precision::Bf16 => $call::<tessal_core::bf16>(queue, case, stage),
            tessal_core::Precision::F32 => $call::<f32>(queue, case, stage),
            _ => $call::<f64>(queue, case, stage),
        }
    };
    ($call:ident for every complex) => {
        |queue, case, stage| match case.precision {
            tessal_core::Precision::C32 => $call::<tessal_core::c32>(queue, case, stage),
            _ => $call::<tessal_core::c64>(queue, case, stage),
        }
    };
}

pub(crate) mod condition;
pub(crate) mod convert;
pub(crate) mod copy;
pub(crate) mod dot;
pub(crate) mod fill;
pub(crate) mod gather;
pub(crate) mod geam;
pub(crate) mod gemm;
pub(crate) mod gemv;
pub(crate) mod ger;
pub(crate) mod getrf;
pub(crate) mod getrs;
mod group;
mod herk;
mod iamax;
pub(crate) mod indefinite;
pub(crate) mod inverse;
mod matrices;
pub(crate) mod mixed;
mod nopiv;
mod norm;
pub(crate) mod potrf;
mod potrs;
pub(crate) mod qr;
pub(crate) mod refine;
pub(crate) mod rot;
pub(crate) mod rotg;
pub(crate) mod rotmg;
pub(crate) mod scale;
pub(crate) mod semiring;
pub(crate) mod sparse;
pub(crate) mod spectral;
pub(crate) mod symm;
mod systems;
pub(crate) mod trmv;
pub(crate) mod trsm;
pub(crate) mod trtri;
mod vectors;

use std::fmt;

pub(crate) use group::Group;
use tessal_core::blas::Side;
use tessal_core::tuning::Shape;
use tessal_core::view::Structure;
use tessal_core::{Precision, Queue, Result};

use crate::case::Case;
use crate::oracle::Accuracy;
use crate::problem::{Answer, Argument, LINEAR, Problem, UNSCALED};
use crate::stage::{Stage, Storage};
use crate::{Effort, Outcome};

/// A number that depends on the sizes.
type Count = fn([f64; 3]) -> f64;
type Conversion = fn(Precision) -> Precision;

/// A routine of Tessal, as conformance and the benchmark know it.
pub struct Routine {
    name: &'static str,
    precisions: &'static [Precision],
    dimensions: &'static [&'static str],
    /// The operations of one real member, from its sizes.
    flops: Count,
    /// The elements that one member must read, plus those that it must write.
    traffic: Count,
    /// The same for those of another precision, and which that is.
    other_traffic: Option<(Count, Conversion)>,
    /// How many of its first operands a benchmark may transpose.
    transposable: usize,
    /// Makes a benchmark's case of the plainest one.
    pub(crate) timed: fn(Case) -> Case,
    pub(crate) problem: fn(&Case) -> Problem,
    pub(crate) call: fn(&Queue, &Case, &mut Stage) -> Result<()>,
    pub(crate) verify: fn(&Answer) -> Outcome<Accuracy>,
    /// Cases that are run whatever the seed.
    pub(crate) fixed: fn() -> Vec<Group>,
    /// The ops whose tuning entries are tested through this routine.
    pub(crate) ops: &'static [&'static str],
    /// The cases for each of those entries, in place of random ones.
    pub(crate) for_each_kernel: Option<fn(Effort) -> Vec<Case>>,
    /// The number of random cases at the standard effort.
    cases: u32,
    /// The largest size of a random case.
    pub(crate) largest: usize,
    /// Whether its driver uses a second stream.
    pub(crate) looks_ahead: bool,
    /// Whether scaling by a power of four leaves every digit of its answer as it is.
    pub(crate) scales_exactly: bool,
    waits: bool,
    has_spectrum: bool,
    /// See [`by_output_precision`](Self::by_output_precision).
    by_output: Option<&'static Routine>,
}

/// What a declaration need not say. Its name, sizes, cost, arguments, call and test it must.
const USUAL: Routine = Routine {
    name: "",
    dimensions: &[],
    flops: |_| unreachable!("a routine declares its flops"),
    traffic: |_| unreachable!("a routine declares its traffic"),
    problem: |_| unreachable!("a routine declares its arguments"),
    call: |_, _, _| unreachable!("a routine declares its call"),
    verify: |_| unreachable!("a routine declares its test"),
    precisions: Precision::FIELDS,
    other_traffic: None,
    transposable: 0,
    timed: |case| case,
    cases: 40,
    fixed: Vec::new,
    ops: &[],
    for_each_kernel: None,
    largest: usize::MAX,
    looks_ahead: false,
    scales_exactly: true,
    waits: false,
    has_spectrum: false,
    by_output: None,
};

/// The same for the many routines of BLAS that share a few kernels, and so need fewer cases each.
const BLAS: Routine = Routine { precisions: Precision::ALL, cases: 16, largest: 129, ..USUAL };

const REALS: &[Precision] = &[Precision::F16, Precision::Bf16, Precision::F32, Precision::F64];
const COMPLEX: &[Precision] = &[Precision::C32, Precision::C64];

impl Routine {
    /// Every routine.
    pub fn all() -> &'static [&'static Self] {
        static ALL: &[&Routine] = &[
            &dot::ASUM,
            &geam::AXPY,
            &geam::AXPBY,
            &copy::COPY,
            &dot::DOT,
            &dot::DOTC,
            &iamax::IAMAX,
            &iamax::IAMIN,
            &dot::NRM2,
            &rot::ROT,
            &rotg::ROTG,
            &rot::ROTM,
            &rotmg::ROTMG,
            &scale::SCAL,
            &rot::SWAP,
            &gemv::GEMV,
            &gemv::GBMV,
            &gemv::SYMV,
            &gemv::HEMV,
            &gemv::SBMV,
            &gemv::HBMV,
            &gemv::SPMV,
            &gemv::HPMV,
            &trmv::TRMV,
            &trmv::TBMV,
            &trmv::TPMV,
            &trmv::TRSV,
            &trmv::TBSV,
            &trmv::TPSV,
            &ger::GER,
            &ger::GERU,
            &ger::GERC,
            &ger::SYR,
            &ger::HER,
            &ger::SYR2,
            &ger::HER2,
            &ger::SPR,
            &ger::HPR,
            &ger::SPR2,
            &ger::HPR2,
            &gemm::GEMM,
            &symm::SYMM,
            &symm::HEMM,
            &herk::SYRK,
            &herk::HERK,
            &herk::SYR2K,
            &herk::HER2K,
            &herk::SYRKX,
            &herk::HERKX,
            &symm::TRMM,
            &trsm::TRSM,
            &geam::GEAM,
            &scale::DGMM,
            &trtri::TRTRI,
            &semiring::MIN_PLUS,
            &semiring::PLUS_MIN,
            &mixed::GEMM_WIDE,
            &mixed::GEMM_TF32,
            &convert::CONVERT,
            &fill::FILL,
            &fill::FILL_TRIANGLE,
            &copy::COPY_TRIANGLE,
            &gather::GATHER,
            &gather::SCATTER,
            &potrf::POTRF,
            &potrs::POTRS,
            &systems::POSV,
            &refine::POSV_REFINE,
            &inverse::POTRI,
            &indefinite::sytrf::SYTRF,
            &indefinite::sytrf::HETRF,
            &indefinite::sytrs::SYTRS,
            &indefinite::sytrs::HETRS,
            &indefinite::sytrs::SYCON,
            &indefinite::sytrs::HECON,
            &indefinite::inertia::INERTIA,
            &indefinite::aasen::SYTRF_AA,
            &indefinite::aasen::HETRF_AA,
            &indefinite::aasen::SYTRS_AA,
            &indefinite::aasen::HETRS_AA,
            &indefinite::unpivoted::SYTRF_NOPIV,
            &indefinite::unpivoted::HETRF_NOPIV,
            &indefinite::unpivoted::SYTRS_NOPIV,
            &indefinite::unpivoted::HETRS_NOPIV,
            &getrf::GETRF,
            &getrs::GETRS,
            &systems::GESV,
            &refine::GESV_REFINE,
            &nopiv::GETRF_NOPIV,
            &nopiv::GETRS_NOPIV,
            &inverse::GETRI,
            &qr::GEQRF,
            &qr::GELQF,
            &qr::GEQLF,
            &qr::ORGQR,
            &qr::FORMED_QR,
            &qr::ORGLQ,
            &qr::ORGQL,
            &qr::ORMQR,
            &qr::ORMLQ,
            &qr::ORMQL,
            &qr::GELS,
            &qr::GEQP3,
            &qr::GELSY,
            &qr::GELSD,
            &spectral::SYTRD,
            &spectral::ORGTR,
            &spectral::ORMTR,
            &spectral::GEBRD,
            &spectral::ORGBR,
            &spectral::ORMBR,
            &spectral::GEHRD,
            &spectral::ORGHR,
            &spectral::ORMHR,
            &spectral::STEDC,
            &spectral::SYEVD,
            &spectral::SYEVD_VALUES,
            &spectral::SYEVX,
            &spectral::SYGST,
            &spectral::SYGVD,
            &spectral::HEGVD,
            &spectral::BDSDC,
            &spectral::GESDD,
            &spectral::GESDD_VALUES,
            &spectral::GESVD,
            &spectral::PINV,
            &sparse::SPARSE_QR,
            &norm::NORM,
            &condition::GECON,
            &condition::POCON,
            &condition::TRCON,
        ];
        ALL
    }

    /// The routine of this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().copied().find(|routine| routine.name == name)
    }

    /// Its name in BLAS or LAPACK, without the type letter.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The precisions that it has.
    pub fn precisions(&self) -> &'static [Precision] {
        self.precisions
    }

    /// What its one to three sizes mean. They are a [`Shape`]'s `m`, `n` and `k`, in turn.
    pub fn dimensions(&self) -> &'static [&'static str] {
        self.dimensions
    }

    /// Writes the sizes that the routine takes from a shape as `MxNxK`, `MxN` or `M`.
    pub fn size_text(&self, shape: Shape) -> String {
        let sizes = [shape.m, shape.n, shape.k].map(|size| size.to_string());
        sizes[..self.dimensions.len().max(1)].join("x")
    }

    /// The ops, as tuning tables name them, whose kernels are checked through this routine. It may
    /// launch others too.
    pub fn ops(&self) -> &'static [&'static str] {
        self.ops
    }

    /// The form of the routine whose precision is that of its output, as in a tuning entry. That is
    /// the routine itself for all but `convert`, whose precision is otherwise that of its input.
    pub fn by_output_precision(&self) -> &Self {
        self.by_output.unwrap_or(self)
    }

    /// How many of its first operands a [`Workload`](crate::Workload) can store transposed.
    pub fn transposable(&self) -> usize {
        self.transposable
    }

    /// Whether it waits for the device, where most only enqueue.
    pub fn waits(&self) -> bool {
        self.waits
    }

    /// Whether a [`Workload`](crate::Workload) can give its first operand a [`Spectrum`](crate::Spectrum).
    pub fn has_spectrum(&self) -> bool {
        self.has_spectrum
    }

    /// The real operations of a call, to leading order.
    pub fn flops(&self, precision: Precision, shape: Shape) -> f64 {
        total(self.flops, shape) * if precision.is_complex() { 4.0 } else { 1.0 }
    }

    /// The bytes that a call must read, plus those that it must write.
    pub fn bytes(&self, precision: Precision, shape: Shape) -> f64 {
        let bytes =
            |traffic, precision: Precision| total(traffic, shape) * precision.bytes() as f64;
        let other = self.other_traffic.map(|(traffic, other)| bytes(traffic, other(precision)));
        bytes(self.traffic, precision) + other.unwrap_or(0.0)
    }

    pub(crate) fn random_cases(&self, effort: Effort) -> u32 {
        effort.pick(self.cases.div_ceil(7), self.cases, 5 * self.cases)
    }
}

fn total(per_member: Count, shape: Shape) -> f64 {
    per_member([shape.m, shape.n, shape.k].map(|size| size as f64)) * shape.batch as f64
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}

pub(crate) fn side(case: &Case) -> Side {
    case.choose(&[Side::Left, Side::Right])
}

/// The case's triangle.
fn triangular(case: &Case) -> Structure {
    if case.unit { Structure::UnitTriangular(case.uplo) } else { Structure::Triangular(case.uplo) }
}

/// An input of any structure and storage. The third size is that of a band.
fn any_matrix(case: &Case, name: &'static str) -> Argument {
    use Storage::{Band, Full, Packed};
    use Structure::{General, Hermitian, Symmetric};
    let ([m, n, k], uplo) = (case.size, case.uplo);
    let structure =
        case.choose(&[General, triangular(case), Symmetric(uplo), Hermitian(uplo), General]);
    let (storage, n) = match (
        structure,
        case.choose(&[Full, Full, Band([k; 2]), Full, Packed, Full, Band([1; 2])]),
    ) {
        (General, Band([k, _])) => (Band([k, k / 2]), n),
        (General, _) => (Full, n),
        (Symmetric(_) | Hermitian(_), Full) => (Full, m),
        (_, Full) => (Full, n),
        (_, storage) => (storage, m),
    };
    let a = Argument::input(case, name, 0, move |s| s.spoiled(m, n));
    a.stored_as(structure).in_storage(storage).scaling(if case.unit { UNSCALED } else { LINEAR })
}

/// A triangle `to` that is only written, in full or packed storage.
fn any_triangle(case: &Case) -> Argument {
    let (n, storage) =
        (case.size[0], case.choose(&[Storage::Full, Storage::Packed, Storage::Full]));
    let to = Argument::output(case, "to", 1, move |s| s.uniform(n, n));
    to.stored_as(triangular(case)).in_storage(storage).unread_if(true)
}

/// A value that a device which flushes to zero would lose.
fn subnormal(case: &Case) -> f64 {
    case.smallest_normal() / 8.0
}

/// The elements of the identity.
fn identity(i: usize, j: usize) -> f64 {
    f64::from(i == j)
}
