//! The C description of a square sparse matrix, and its analysis for Cholesky, LDL or LU.

use std::ffi::c_void;

use tessal::sparse::{Factorization, Ordering, SparseMatrix, SquareOptions, Symbolic};
use tessal::{Error, Field, Precision, Result, host};

use crate::checks::{array, choice, create, destroy, given, size, sizes};
use crate::matrix::{tessal_matrix, tessal_none, tessal_type};
use crate::queue::tessal_queue;
use crate::solver::TESSAL_BY_SPARSE_CHOLESKY;
use crate::status::{guarded, tessal_status};

/// Describes a square sparse matrix on the host, in compressed columns that count from 0. Rows
/// must ascend within a column, with none repeated, since later values come in this same order.
///
/// Compressed rows describe the transpose, so solve with `TESSAL_TRANSPOSE`. Cholesky and LDL take
/// a Hermitian matrix by either triangle, or by both.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tessal_sparse_matrix {
    /// The type of the values.
    pub r#type: tessal_type,
    /// The number of rows, and of columns.
    pub order: i64,
    /// Where each column starts in `rows` and `values`, and then their length.
    pub starts: *const i64,
    /// The row of each entry.
    pub rows: *const i64,
    /// The value of each entry.
    pub values: *const c_void,
}

/// The `ordering` that suits the matrix and the device.
pub const TESSAL_ORDER_AUTO: i32 = 0;
/// The `ordering` by approximate minimum degree.
pub const TESSAL_ORDER_AMD: i32 = 1;
/// The `ordering` by nested dissection.
pub const TESSAL_ORDER_DISSECTION: i32 = 2;
/// The `ordering` that the unknowns have.
pub const TESSAL_ORDER_NATURAL: i32 = 3;
/// The `ordering` that the options' `permutation` gives.
pub const TESSAL_ORDER_GIVEN: i32 = 4;

/// The choices for an analysis. All zeros are the defaults. The arrays are on the host, and are
/// copied.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tessal_sparse_options {
    /// One of the constants `TESSAL_ORDER_*`.
    pub ordering: i32,
    /// For `TESSAL_ORDER_GIVEN`, each unknown once, with the first to be eliminated first.
    pub permutation: *const i64,
    /// Null, or the sign of each unknown's pivot, 1 or -1. LDL then takes the matrix as
    /// quasi-definite, and neither scales nor interchanges.
    pub signs: *const i8,
    /// With `signs`, a pivot is replaced if it times its sign is under this.
    pub least_pivot: f64,
    /// With `signs`, the size of the pivot that takes its place. It must be positive.
    pub replacement: f64,
    /// The number of unknowns that are left uneliminated, for `tessal_sparse_schur_complement`.
    pub kept_count: i64,
    /// The uneliminated unknowns, in the order that the Schur complement will have.
    pub kept: *const i64,
}

/// Runs a body with `T` for the field of a precision, or blames an argument for having none.
macro_rules! in_field {
    ($argument:literal, $precision:expr, |$T:ident| $body:expr) => {{
        let precision = $precision;
        tessal::with_field!(precision, $T => $body, _ => {
            Err(tessal::Error::invalid($argument, format!("this routine has no {precision}")))
        })
    }};
}
pub(crate) use in_field;

impl tessal_sparse_matrix {
    /// Checks and converts the element type.
    pub(crate) fn precision(&self) -> Result<Precision> {
        tessal_matrix { r#type: self.r#type, ..tessal_none() }.precision("a")
    }

    /// Checks and copies the matrix. Unless it `needs_values`, they are zeros.
    pub(crate) unsafe fn import<T: Field>(&self, needs_values: bool) -> Result<SparseMatrix<T>> {
        let n = size("order", self.order)?;
        let starts = sizes("starts", self.starts, n + 1)?;
        let rows = sizes("rows", self.rows, starts[n])?;
        let zeros = host::filled(T::ZERO, if needs_values { 0 } else { rows.len() })?;
        let values = if needs_values {
            array("values", self.values.cast(), rows.len())?
        } else {
            &zeros[..]
        };
        let a = SparseMatrix::from_columns(n, n, &starts, &rows, values)?;
        if a.indices() != rows {
            return Err(Error::invalid("rows", "they must ascend in each column, and not repeat"));
        }
        Ok(a)
    }
}

impl tessal_sparse_options {
    /// Copies the options that a pointer gives, or the defaults if it is null.
    pub(crate) unsafe fn or_default(options: *const Self) -> Self {
        options.as_ref().copied().unwrap_or_else(|| std::mem::zeroed())
    }

    /// Checks and converts the ordering of `n` unknowns.
    pub(crate) unsafe fn ordering(&self, n: usize) -> Result<Ordering> {
        Ok(match self.ordering {
            TESSAL_ORDER_AUTO => Ordering::Auto,
            TESSAL_ORDER_AMD => Ordering::Amd,
            TESSAL_ORDER_DISSECTION => Ordering::NestedDissection,
            TESSAL_ORDER_NATURAL => Ordering::Natural,
            TESSAL_ORDER_GIVEN => Ordering::Given(sizes("permutation", self.permutation, n)?),
            other => {
                return Err(Error::invalid(
                    "ordering",
                    format!("{other} is none of its constants"),
                ));
            }
        })
    }

    unsafe fn import(&self, n: usize) -> Result<SquareOptions> {
        let kept = sizes("kept", self.kept, size("kept_count", self.kept_count)?)?;
        let options =
            SquareOptions::default().with_ordering(self.ordering(n)?).with_schur_complement(kept);
        if self.signs.is_null() {
            return Ok(options);
        }
        let signs = host::collect(array("signs", self.signs, n)?.iter().copied())?;
        Ok(options.with_signs(signs, self.least_pivot, self.replacement))
    }
}

/// Checks and converts the argument `method`.
pub(crate) fn parse_method(method: i32) -> Result<Factorization> {
    let all = [Factorization::Cholesky, Factorization::Ldl, Factorization::Lu];
    choice("method", method, TESSAL_BY_SPARSE_CHOLESKY, &all)
}

/// The analysis of a square sparse matrix, on the host. It serves any values on the same pattern.
pub struct tessal_sparse_analysis(pub(crate) Symbolic);

/// Sets `*out` to the analysis of `a` for the queue's device. `method` is
/// `TESSAL_BY_SPARSE_CHOLESKY`, `TESSAL_BY_SPARSE_LDL` or `TESSAL_BY_SPARSE_LU`, and `options` may
/// be null. Free it with `tessal_sparse_analysis_destroy`.
///
/// LU, and LDL without signs, look at the values to bring large entries to where the pivots will
/// be. For the others `a.values` may be null.
///
/// Runs on the host, and does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_analyse(
    queue: *const tessal_queue,
    a: tessal_sparse_matrix,
    method: i32,
    options: *const tessal_sparse_options,
    out: *mut *mut tessal_sparse_analysis,
) -> tessal_status {
    create(out, || {
        let (queue, kind) = (&given("queue", queue)?.0, parse_method(method)?);
        let options = tessal_sparse_options::or_default(options);
        let needs_values = kind != Factorization::Cholesky && options.signs.is_null();
        in_field!("a", a.precision()?, |T| {
            let a = a.import::<T>(needs_values)?;
            Symbolic::new(queue, &a, kind, &options.import(a.rows())?).map(tessal_sparse_analysis)
        })
    })
}

/// Sets `*entries` to the number of entries in one member's factors, and `*flops` to the
/// multiplications and additions that make them. Either may be null.
///
/// Does not wait. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_analysis_cost(
    analysis: *const tessal_sparse_analysis,
    entries: *mut i64,
    flops: *mut f64,
) -> tessal_status {
    guarded(&mut || {
        let symbolic = &given("analysis", analysis)?.0;
        entries.as_mut().into_iter().for_each(|to| *to = symbolic.factor_entries() as i64);
        flops.as_mut().into_iter().for_each(|to| *to = symbolic.flops());
        Ok(())
    })
}

/// Frees an analysis, and ignores null. Factors that were made from it stay valid. Returns nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_analysis_destroy(analysis: *mut tessal_sparse_analysis) {
    destroy(analysis);
}
