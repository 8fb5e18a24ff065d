//! Every routine's declaration, from which its checks and its benchmark are made.
//!
//! To add a routine, give it a file with a [`Routine`] and list that in [`Routine::all`].

/// Makes a routine's `call` of a function that is generic over the four fields, or over all scalars.
macro_rules! dispatch {
    ($call:ident) => {
        |queue, case, stage| {
            tessal_core::with_field!(case.precision, T => $call::<T>(queue, case, stage), _ => {
                unreachable!("the routine has only the precisions that it lists")
            })
        }
    };
    ($call:ident for every scalar) => {
        |queue, case, stage| tessal_core::with_scalar!(case.precision, T => $call::<T>(queue, case, stage))
    };
}

mod condition;
mod copy;
mod fill;
mod gemm;
mod getrf;
mod getrs;
mod herk;
mod norm;
mod potrf;
mod potrs;
mod trsm;

use std::fmt;

pub(crate) use gemm::GEMM;
use tessal_core::tuning::Shape;
use tessal_core::view::Structure;
use tessal_core::{Precision, Queue, Result};

use crate::case::Case;
use crate::oracle::Accuracy;
use crate::problem::{Answer, Problem};
use crate::stage::Stage;
use crate::{Effort, Outcome};

/// A routine of Tessal, as conformance and the benchmark know it.
pub struct Routine {
    name: &'static str,
    precisions: &'static [Precision],
    dimensions: &'static [&'static str],
    /// The operations of one real member, from its sizes.
    flops: fn([f64; 3]) -> f64,
    /// The elements that one member must read, plus those that it must write.
    traffic: fn([f64; 3]) -> f64,
    pub(crate) problem: fn(&Case) -> Problem,
    pub(crate) call: fn(&Queue, &Case, &mut Stage) -> Result<()>,
    pub(crate) verify: fn(&Answer) -> Outcome<Accuracy>,
    /// Cases that are run whatever the seed.
    pub(crate) fixed: fn() -> Vec<Group>,
    /// The ops whose tuning entries are tested through this routine.
    pub(crate) ops: &'static [&'static str],
    /// The cases for each of those entries, in place of random ones.
    pub(crate) for_each_kernel: Option<fn(Effort) -> Vec<Case>>,
    /// The largest size of a random case.
    pub(crate) largest: usize,
    /// Whether its driver uses a second stream.
    pub(crate) looks_ahead: bool,
    /// Whether scaling by a power of four leaves every digit of its answer as it is.
    pub(crate) scales_exactly: bool,
    /// Sizes at which an operand has over 2³¹ elements.
    pub(crate) huge: Option<[usize; 3]>,
}

/// What a declaration need not say. The fields up to `verify` it must.
const USUAL: Routine = Routine {
    name: "",
    dimensions: &[],
    flops: |_| unreachable!("a routine declares its flops"),
    traffic: |_| unreachable!("a routine declares its traffic"),
    problem: |_| unreachable!("a routine declares its arguments"),
    call: |_, _, _| unreachable!("a routine declares its call"),
    verify: |_| unreachable!("a routine declares its test"),
    precisions: Precision::FIELDS,
    fixed: Vec::new,
    ops: &[],
    for_each_kernel: None,
    largest: usize::MAX,
    looks_ahead: false,
    scales_exactly: true,
    huge: None,
};

impl Routine {
    /// Every routine.
    pub fn all() -> &'static [&'static Self] {
        static ALL: &[&Routine] = &[
            &copy::COPY,
            &fill::FILL,
            &gemm::GEMM,
            &herk::SYRK,
            &herk::HERK,
            &trsm::TRSM,
            &potrf::POTRF,
            &potrs::POTRS,
            &getrf::GETRF,
            &getrs::GETRS,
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
    pub fn name(&self) -> &'static str {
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

    /// The real operations of a call, to leading order.
    pub fn flops(&self, precision: Precision, shape: Shape) -> f64 {
        total(self.flops, shape) * if precision.is_complex() { 4.0 } else { 1.0 }
    }

    /// The bytes that a call must read, plus those that it must write.
    pub fn bytes(&self, precision: Precision, shape: Shape) -> f64 {
        total(self.traffic, shape) * precision.bytes() as f64
    }
}

fn total(per_member: fn([f64; 3]) -> f64, shape: Shape) -> f64 {
    per_member([shape.m, shape.n, shape.k].map(|size| size as f64)) * shape.batch as f64
}

impl fmt::Debug for Routine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name)
    }
}

/// Fixed cases that make one check.
pub(crate) struct Group {
    pub name: &'static str,
    /// The least effort at which they run.
    pub effort: Effort,
    pub cases: Vec<Case>,
}

impl Group {
    fn quick(name: &'static str, cases: impl IntoIterator<Item = Case>) -> Self {
        Self { name, effort: Effort::Quick, cases: cases.into_iter().collect() }
    }

    fn standard(name: &'static str, cases: impl IntoIterator<Item = Case>) -> Self {
        Self { effort: Effort::Standard, ..Self::quick(name, cases) }
    }

    fn thorough(name: &'static str, cases: impl IntoIterator<Item = Case>) -> Self {
        Self { effort: Effort::Thorough, ..Self::quick(name, cases) }
    }

    /// More members than the second and third axes of a GPU's grid can count.
    fn many_members(case: Case) -> Self {
        Self::standard("65,537 members", [Case { batch: 65_537, repeats: 0, ..case }])
    }
}

/// The case's triangle.
fn triangular(case: &Case) -> Structure {
    if case.unit { Structure::UnitTriangular(case.uplo) } else { Structure::Triangular(case.uplo) }
}

/// A structure of any kind, and a size that suits it.
fn any_structure(case: &Case) -> (Structure, usize, usize) {
    let ([m, n, _], uplo) = (case.size, case.uplo);
    let (general, triangle) = ((Structure::General, m, n), (triangular(case), m, n));
    let mirrored =
        [Structure::Symmetric(uplo), Structure::Hermitian(uplo)].map(|kind| (kind, m, m));
    case.choose(&[general, triangle, mirrored[0], mirrored[1], general])
}

/// The elements of the identity.
fn identity(i: usize, j: usize) -> f64 {
    f64::from(i == j)
}
