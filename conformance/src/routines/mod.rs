//! Every routine's declaration, from which its checks, its benchmark and its tuning are made.
//!
//! The folders are the families of `tessal_core`. To add a routine, declare a [`Routine`] in its
//! family's folder, and name it in the `ROUTINES` of that folder's `mod.rs`. `blas3/trtri.rs` is a
//! short model.

/// Makes a routine's `call` from a function that is generic over the scalar. By default it covers
/// the four fields.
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

pub mod band;
pub mod blas1;
pub mod blas2;
pub mod blas3;
pub mod cholesky;
pub mod condition;
pub mod eigen;
pub mod elementwise;
pub mod function;
pub mod indefinite;
pub mod lu;
pub mod qr;
pub mod refine;
pub mod schur;
pub mod sparse;
pub mod svd;

mod arguments;
mod group;

use std::fmt;
use std::sync::LazyLock;

use arguments::{any_matrix, any_triangle, identity, side, subnormal, triangular};
pub(crate) use group::Group;
use tessal_core::tuning::Shape;
use tessal_core::{Precision, Queue, Result};

use crate::case::Case;
use crate::oracle::Accuracy;
use crate::problem::{Answer, Problem};
use crate::stage::Stage;
use crate::workload::mixed::MixedSizes;
use crate::{Effort, Outcome};

/// A count of operations or elements, as a function of the routine's sizes.
type Count = fn([f64; 3]) -> f64;
type Conversion = fn(Precision) -> Precision;

/// The declaration of a routine of Tessal, from which conformance, the benchmark and the tuner all
/// work.
pub struct Routine {
    name: &'static str,
    precisions: &'static [Precision],
    dimensions: &'static [&'static str],
    /// The operations of one member in a real precision, from its sizes.
    flops: Count,
    /// The elements that one member must read, plus those that it must write.
    traffic: Count,
    /// The elements that one member reads or writes in another precision, and which precision that
    /// is.
    other_traffic: Option<(Count, Conversion)>,
    /// How many of its first operands a benchmark may transpose.
    transposable: usize,
    /// Adapts the plainest case to what a workload should time.
    pub(crate) for_workload: fn(Case) -> Case,
    /// Describes the arguments of a case.
    pub(crate) problem: fn(&Case) -> Problem,
    /// Enqueues the routine on those arguments.
    pub(crate) call: fn(&Queue, &Case, &mut Stage) -> Result<()>,
    /// Judges one member's answer.
    pub(crate) verify: fn(&Answer) -> Outcome<Accuracy>,
    /// Cases that are run whatever the seed.
    pub(crate) fixed: fn() -> Vec<Group>,
    /// The ops whose tuning entries are tested through this routine.
    pub(crate) ops: &'static [&'static str],
    /// The cases for each tuning entry of those ops, in place of random ones.
    pub(crate) for_each_kernel: Option<fn(Effort) -> Vec<Case>>,
    /// The number of random cases at the standard effort.
    cases: u32,
    /// The largest size of a random case.
    pub(crate) largest: usize,
    /// Whether its driver uses a second stream.
    pub(crate) looks_ahead: bool,
    /// Whether scaling by a power of four leaves every digit of its answer as it is.
    pub(crate) scales_exactly: bool,
    /// How it is called on a batch of mixed sizes, if it takes one.
    pub(crate) mixed_sizes: Option<MixedSizes>,
    waits: bool,
    has_spectrum: bool,
    /// See [`by_output_precision`](Self::by_output_precision).
    by_output: Option<&'static Routine>,
}

/// The defaults of a declaration. It must itself give its name, dimensions, cost, arguments, call
/// and test.
const DEFAULTS: Routine = Routine {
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
    for_workload: |case| case,
    cases: 40,
    fixed: Vec::new,
    ops: &[],
    for_each_kernel: None,
    largest: usize::MAX,
    looks_ahead: false,
    scales_exactly: true,
    mixed_sizes: None,
    waits: false,
    has_spectrum: false,
    by_output: None,
};

/// The defaults for the many routines of BLAS that share a few kernels, and so need fewer cases
/// each.
const BLAS_DEFAULTS: Routine =
    Routine { precisions: Precision::ALL, cases: 16, largest: 129, ..DEFAULTS };

const REALS: &[Precision] = &[Precision::F16, Precision::Bf16, Precision::F32, Precision::F64];
const COMPLEX: &[Precision] = &[Precision::C32, Precision::C64];

static FAMILIES: &[&[&Routine]] = &[
    blas1::ROUTINES,
    blas2::ROUTINES,
    blas3::ROUTINES,
    elementwise::ROUTINES,
    cholesky::ROUTINES,
    indefinite::ROUTINES,
    lu::ROUTINES,
    refine::ROUTINES,
    qr::ROUTINES,
    eigen::ROUTINES,
    svd::ROUTINES,
    schur::ROUTINES,
    function::ROUTINES,
    band::ROUTINES,
    sparse::ROUTINES,
    condition::ROUTINES,
];

impl Routine {
    /// Every routine, in the order in which reports and the manual list them.
    pub fn all() -> &'static [&'static Self] {
        static ALL: LazyLock<Vec<&Routine>> = LazyLock::new(|| FAMILIES.concat());
        &ALL
    }

    /// Looks a routine up by its name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().iter().copied().find(|routine| routine.name == name)
    }

    /// The routine's name in BLAS or LAPACK, without the type letter.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// The precisions that the routine has.
    pub fn precisions(&self) -> &'static [Precision] {
        self.precisions
    }

    /// What the routine's one to three sizes mean. They are a [`Shape`]'s `m`, `n` and `k`, in
    /// turn.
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

    /// How many of the routine's first operands a [`Workload`](crate::Workload) can store
    /// transposed.
    pub fn transposable(&self) -> usize {
        self.transposable
    }

    /// Whether the routine waits for the device. Most only enqueue.
    pub fn waits(&self) -> bool {
        self.waits
    }

    /// Whether a [`Workload`](crate::Workload) can give the routine's first operand a
    /// [`Spectrum`](crate::Spectrum).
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

/// Evaluates a count for a whole batch.
fn total(per_member: Count, shape: Shape) -> f64 {
    per_member([shape.m, shape.n, shape.k].map(|size| size as f64)) * shape.batch as f64
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}
