//! The list of all families of routines. It makes the [`Op`] enum, and gathers the families'
//! kernels, tuning spaces and default tables.
//!
//! This is the one module that imports run through in a circle: a backend is given an [`Op`], and
//! every op is made of a backend's operands.

use enum_dispatch::enum_dispatch;

use crate::backend::tuning::{Catalog, Shape, Space};
use crate::backend::{Access, Operand, Operation};
use crate::base::Precision;
use crate::gpu::Variant;
use crate::routines::*;
use crate::sparse::{self, square};

/// What a family of routines adds to every device.
pub(crate) struct Family {
    /// The parameters of the family's drivers.
    pub drivers: &'static [Space],
    /// The family's portable kernels, which every GPU backend has.
    pub variants: &'static [Variant],
    /// The family's default tuning tables, as TOML, in the order in which they are searched.
    pub tables: &'static [&'static str],
}

/// Takes the module of each family, which has a `FAMILY` and, if it lists ops, a module `op`.
macro_rules! families {
    ($($family:ident $(: $($op:ident),+)?;)+) => {
        const FAMILIES: &[Family] = &[$($family::FAMILY),+];

        /// Any op. A backend declines those that it does not know.
        #[enum_dispatch(Operation)]
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        #[allow(clippy::large_enum_variant, reason = "an op lives briefly, and a box costs an allocation")]
        pub enum Op {
            $($($(
                #[doc = concat!("See [`", stringify!($op), "`].")]
                $op($op),
            )+)?)+
        }

        $($(pub use $family::op::{$($op),+};)?)+

        /// The ops with the types of their fields, for [`crate::op`].
        #[allow(unused_imports, reason = "some families have no types beside their ops")]
        pub(crate) mod ops {
            $($(pub use super::$family::op::{$($op,)+ *};)?)+
        }
    };
}

families! {
    elementwise: Convert, CopyMatrix, Fill, Gather, Geam, Scale;
    blas1: Dot, Reduce, Rotate, Rotg, Rotmg;
    blas2: Gemv, Ger, Trsv;
    blas3: Gemm, Semiring, TrmmRepair, Trsm;
    scaling: Pointwise, RandomSketch, Rescale;
    factorization: AnyFailure, CheckPivots, Determinant, Solve, SwapRows, ZeroPivot;
    lu: Getrf;
    cholesky: CholeskyUpdate, Potrf, Pstrf;
    indefinite: Sytrf, Sytrs;
    qr: Geqp3, Geqrf, Ormqr;
    reduction: BulgeBackTransform, BulgeChase, Lahr2, SmallReduction, Sytrd;
    tridiagonal: Bisect, DivideAndConquer, ScaleAndSelect, Steqr;
    eigen;
    svd;
    schur: Gebal, MultishiftChase, MultishiftUpdate, NormalizeVectors, SmallSchur, Trevc;
    band: BandFactor, BandSubstitute, Gtsv, PartitionExpand, PartitionReduce;
    least_squares: RankEstimate;
    condition: NormEstimate;
    refine: CheckedSolve;
    function: Expm, ExpmStep, SchurStep, Trsyl;
    mixed: Repack;
    sparse: FrontAssembly, FrontSolve, FrontTileQr, SegmentedSum;
       square: ExtendAdd, FrontFactor, FrontPanel, FrontStatus, FrontSubstitute, FrontUpdate, ListedAdd, SparseRows;
    clients;
}

/// The portable kernels of all families.
pub(crate) fn portable_variants() -> impl Iterator<Item = &'static Variant> + Clone {
    FAMILIES.iter().flat_map(|family| family.variants)
}

/// What the families declare for tuning.
pub(crate) fn catalog() -> Catalog {
    Catalog {
        drivers: FAMILIES.iter().flat_map(|family| family.drivers).copied().collect(),
        portable_kernels: portable_variants().map(Variant::space).collect(),
        default_tables: FAMILIES.iter().flat_map(|family| family.tables).copied().collect(),
    }
}
