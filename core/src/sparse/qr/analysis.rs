//! Symbolic analysis: all that the pattern of a matrix decides about its QR factorization, found on
//! the host.
//!
//! It follows T. A. Davis, "Algorithm 915, SuiteSparseQR", ACM TOMS 38(1), 2011.

use std::fmt;
use std::sync::Arc;

use super::equilibrated::Equilibrated;
use super::numeric::KeptPlan;
use super::options::Options;
use super::scaling::Scaling;
use crate::base::{Field, Result, host};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::multifrontal::Forest;
use crate::sparse::ordering::{Ordering, Singletons};
use crate::sparse::pattern::Lists;

/// Bounds on what the analysis holds for each entry, row and column of a matrix, beside the graph
/// of `Aᴴ A` and the columns of the fronts.
const ENTRY_BYTES: usize = 64;
const ROW_BYTES: usize = 128;
const COLUMN_BYTES: usize = 512;

/// The order of the columns and the tree of fronts, which serve every matrix of one pattern, in any
/// precision and on any device.
#[derive(Clone)]
pub struct Analysis {
    pattern: Arc<Lists>,
    /// The ordering that was used, which is never `Auto`.
    ordering: Ordering,
    /// The place among the values of each singleton's pivot.
    pivots: Vec<usize>,
    rows: usize,
    forest: Arc<Forest>,
    pub(super) kept_plan: Option<Arc<KeptPlan>>,
}

impl Analysis {
    /// Analyses the pattern of `a`.
    ///
    /// Values count only for *singletons*, the columns that have one entry once the rows of earlier
    /// singletons are gone. That entry must be above the tolerance, so a factorization analyses
    /// again if one is not.
    #[inline(never)]
    pub fn new<T: Field>(a: &SparseMatrix<T>, ordering: &Ordering) -> Result<Self> {
        Self::with_options(a, ordering, &Options::default())
    }

    /// Analyses with the tolerance for singletons that the options imply.
    pub(in crate::sparse) fn with_options<T: Field>(
        a: &SparseMatrix<T>,
        ordering: &Ordering,
        options: &Options,
    ) -> Result<Self> {
        Self::of_equilibrated(&Equilibrated::new(a, None, options)?, ordering, options)
    }

    /// Analyses a matrix that is already scaled.
    pub(in crate::sparse) fn of_equilibrated<T: Field>(
        a: &Equilibrated<T>,
        ordering: &Ordering,
        options: &Options,
    ) -> Result<Self> {
        Self::with_scaling(
            &a.matrix,
            ordering,
            Scaling::of(&a.matrix, options.first_share(&a.matrix)?),
        )
    }

    fn with_scaling<T: Field>(
        a: &SparseMatrix<T>,
        ordering: &Ordering,
        scaling: Scaling,
    ) -> Result<Self> {
        let (rows, cols, entries) = (a.rows(), a.cols(), a.values().len());
        host::check_available(&[(entries, ENTRY_BYTES), (rows, ROW_BYTES), (cols, COLUMN_BYTES)])?;
        ordering.check(a.cols())?;
        let singletons =
            Singletons::find(&a.pattern, a.rows(), |place| scaling.is_clear(a.values()[place]));
        let (ordering, tree) = ordering.apply(&singletons.rest(&a.pattern, a.rows()))?;
        let forest = Arc::new(Forest::new(&a.pattern, a.rows(), &singletons, &tree)?);
        Ok(Self {
            pattern: a.pattern.clone(),
            ordering,
            pivots: singletons.pivots,
            rows: a.rows(),
            forest,
            kept_plan: None,
        })
    }

    /// Makes each factorization with this analysis or its clones keep its plan for the next, which then
    /// does no planning unless other columns are dead. The plan stays on the host, and takes a few hundred
    /// bytes for each row of each front.
    pub fn keeping_plans(self) -> Self {
        Self { kept_plan: Some(Arc::default()), ..self }
    }

    /// A copy, unless the host has no memory for it.
    pub(in crate::sparse) fn try_clone(&self) -> Result<Self> {
        host::check_available(&[(2 * self.pattern.len(), size_of::<usize>())])
            .map(|()| self.clone())
    }

    /// The fronts for a matrix of the analysed pattern. They are found afresh if a singleton's
    /// value has become too small.
    pub(super) fn forest_for<T: Field>(
        &self,
        a: &SparseMatrix<T>,
        scaling: Scaling,
    ) -> Result<Arc<Forest>> {
        let is_same = a.rows() == self.rows && a.pattern == self.pattern;
        require!(is_same, "a", "its pattern is not the one that was analysed");
        match self.pivots.iter().all(|&place| scaling.is_clear(a.values()[place])) {
            true => Ok(self.forest.clone()),
            false => Ok(Self::with_scaling(a, &self.ordering, scaling)?.forest),
        }
    }

    /// The ordering that was used, which is never [`Auto`](Ordering::Auto).
    pub fn ordering(&self) -> &Ordering {
        &self.ordering
    }

    /// The columns in the order of their elimination.
    pub fn column_order(&self) -> &[usize] {
        &self.forest.order
    }

    /// The elements that `R` takes at full rank, some of which may be zeros.
    pub fn nnz_r(&self) -> usize {
        self.forest.nodes.iter().map(|node| node.sizes.of_r).sum()
    }

    /// The multiplications and additions of Householder's method on each front's staircase, at full
    /// rank. A complex one counts as one.
    pub fn flops(&self) -> f64 {
        self.forest.nodes.iter().map(|node| node.sizes.flops).sum()
    }
}

impl fmt::Debug for Analysis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (rows, cols, fronts) = (self.rows, self.pattern.len(), self.forest.nodes.len());
        write!(f, "Analysis({rows} × {cols} by {}, {fronts} fronts)", self.ordering.name())
    }
}
