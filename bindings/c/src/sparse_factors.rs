//! The C functions for the factors of square sparse matrices, which check no solution.

use std::any::Any;

use tessal::lapack::Inertia;
use tessal::sparse::SparseFactors;
use tessal::{Error, Field, LogDet, Precision, Result, Scalar, blas};

use crate::checks::{array_mut, create, destroy, given, size, written};
use crate::info::tessal_info;
use crate::lapack::{parse_transpose, status_mut};
use crate::matrix::{tessal_matrix, tessal_none, tessal_type};
use crate::queue::tessal_queue;
use crate::sparse_analysis::{in_field, tessal_sparse_analysis};
use crate::status::{guarded, tessal_status};

/// The Cholesky, LDL or LU factors of a batch of square sparse matrices with one pattern, on a
/// device.
pub struct tessal_sparse_factors {
    precision: Precision,
    /// `SparseFactors` in that precision.
    typed: Box<dyn Any + Send + Sync>,
}

impl tessal_sparse_factors {
    fn get<T: Field>(&self) -> &SparseFactors<T> {
        self.typed.downcast_ref().expect("the handle has its precision")
    }

    fn get_mut<T: Field>(&mut self) -> &mut SparseFactors<T> {
        self.typed.downcast_mut().expect("the handle has its precision")
    }
}

/// The numbers of positive, negative and zero eigenvalues of a Hermitian matrix.
#[repr(C)]
pub struct tessal_inertia {
    /// The number of eigenvalues above zero.
    pub positive: i64,
    /// The number of eigenvalues below zero.
    pub negative: i64,
    /// The number of eigenvalues that are zero.
    pub zero: i64,
}

impl From<Inertia> for tessal_inertia {
    fn from(Inertia { positive, negative, zero, .. }: Inertia) -> Self {
        Self { positive: positive as i64, negative: negative as i64, zero: zero as i64 }
    }
}

/// A determinant, as `(sign_re + sign_im i) exp(log_abs)`.
#[repr(C)]
pub struct tessal_determinant {
    /// The real part of the sign, whose modulus is 1, or 0 for a singular matrix.
    pub sign_re: f64,
    /// The imaginary part of the sign.
    pub sign_im: f64,
    /// The natural logarithm of the modulus.
    pub log_abs: f64,
}

impl<T: Field> From<LogDet<T>> for tessal_determinant {
    fn from(found: LogDet<T>) -> Self {
        let sign = found.sign.to_c64();
        Self { sign_re: sign.re, sign_im: sign.im, log_abs: found.ln_abs.to_c64().re }
    }
}

/// Runs a routine's body, in which `$queue` and `$factors` are checked and `T` is the factors' type.
macro_rules! with_factors {
    ($queue:ident, $factors:ident, |$T:ident| $body:expr) => {
        guarded(&mut || {
            let ($queue, $factors) = (&given("queue", $queue)?.0, given("factors", $factors)?);
            in_field!("factors", $factors.precision, |$T| {
                let $factors = $factors.get::<$T>();
                $body
            })
        })
    };
}

/// Overwrites the host array `to` with an element for each member.
pub(crate) unsafe fn write_each<A, B>(
    to: *mut B,
    all: Vec<A>,
    convert: impl Fn(A) -> B,
) -> Result<()> {
    array_mut("to", to, all.len())?.iter_mut().zip(all).for_each(|(to, one)| *to = convert(one));
    Ok(())
}

/// Sets `*out` to the factors of `count` matrices of a type, which have no values until
/// `tessal_sparse_refactor`. It takes all the device memory that they will need. Free them with
/// `tessal_sparse_factors_destroy`.
///
/// Waits for the transfer of their schedule. Returns `TESSAL_OK`, or an error with `*out` null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_factors_create(
    queue: *const tessal_queue,
    analysis: *const tessal_sparse_analysis,
    r#type: tessal_type,
    count: i64,
    out: *mut *mut tessal_sparse_factors,
) -> tessal_status {
    create(out, || {
        let (queue, symbolic) = (&given("queue", queue)?.0, &given("analysis", analysis)?.0);
        let precision = tessal_matrix { r#type, ..tessal_none() }.precision("type")?;
        in_field!("type", precision, |T| {
            let factors = SparseFactors::<T>::new(queue, symbolic, size("count", count)?)?;
            Ok(tessal_sparse_factors { precision, typed: Box::new(factors) })
        })
    })
}

/// Overwrites the factors with those of matrices whose `values` are on the device: a vector for
/// each member, in the order of the analysed matrix's entries.
///
/// `info` gets each member's outcome. For Cholesky that may be the unknown whose pivot is not
/// positive. For LDL and LU it may be that a pivot is not finite, or that one was too small and has
/// been replaced. The factors are then those of a nearby matrix, and `tessal_info_check` returns
/// `TESSAL_INACCURATE`. Replacements that the options' `signs` ask for do not count.
///
/// Neither waits nor allocates, so a graph can capture it once it has run. Returns `TESSAL_OK`, or
/// an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_refactor(
    queue: *const tessal_queue,
    factors: *mut tessal_sparse_factors,
    values: tessal_matrix,
    info: *mut tessal_info,
) -> tessal_status {
    guarded(&mut || {
        let (queue, factors) = (&given("queue", queue)?.0, written("factors", factors)?);
        in_field!("factors", factors.precision, |T| {
            import_args!(queue, T: values);
            factors.get_mut::<T>().refactor(queue, values.view()?, status_mut(info)?)
        })
    })
}

/// Overwrites B with the X that solves `op(A) X = B`, where `transpose` chooses `op`. B is n x r,
/// with a member for each matrix. X is neither refined nor checked. If unknowns were kept, the
/// system is that of the others alone, and the kept ones become zero.
///
/// Neither waits nor allocates, so a graph can capture it once it has run. Returns `TESSAL_OK`, or
/// an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_factors_solve(
    queue: *const tessal_queue,
    transpose: i32,
    factors: *const tessal_sparse_factors,
    b: tessal_matrix,
) -> tessal_status {
    with_factors!(queue, factors, |T| {
        import_args!(queue, T: b);
        factors.solve(queue, parse_transpose(transpose)?, b.view_mut()?)
    })
}

/// Overwrites the host array `to` with the inertia of each member, or of what was eliminated of it.
/// It is certain only if no pivot was replaced. The factors of LU are refused.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_inertia(
    queue: *const tessal_queue,
    factors: *const tessal_sparse_factors,
    to: *mut tessal_inertia,
) -> tessal_status {
    with_factors!(queue, factors, |T| write_each(to, factors.inertia(queue)?, Into::into))
}

/// Overwrites the host array `to` with the determinant of each member, or of what was eliminated of
/// it. It is certain only if no pivot was replaced.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_determinant(
    queue: *const tessal_queue,
    factors: *const tessal_sparse_factors,
    to: *mut tessal_determinant,
) -> tessal_status {
    with_factors!(queue, factors, |T| write_each(to, factors.log_det(queue)?, Into::into))
}

/// Overwrites the host array `to` with the number of each member's pivots that were replaced.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_perturbed_pivots(
    queue: *const tessal_queue,
    factors: *const tessal_sparse_factors,
    to: *mut i64,
) -> tessal_status {
    with_factors!(queue, factors, |T| {
        write_each(to, factors.perturbed_pivots(queue)?, |count| count as i64)
    })
}

/// Overwrites `s` with the dense Schur complement `A22 - A21 inv(A11) A12` of each member, where 2
/// stands for the k unknowns that the options kept. `s` is k x k, and gets both triangles.
///
/// May wait for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_schur_complement(
    queue: *const tessal_queue,
    factors: *const tessal_sparse_factors,
    s: tessal_matrix,
) -> tessal_status {
    with_factors!(queue, factors, |T| {
        import_args!(queue, T: s);
        let (s, found) = (s.view_mut()?, factors.schur_complement(queue)?);
        let (order, count) = (found.rows(), found.count());
        if (s.rows(), s.cols(), s.count()) != (order, order, count) {
            return Err(Error::invalid(
                "s",
                format!("it must have {count} members of order {order}"),
            ));
        }
        blas::copy(queue, found.view(), s)
    })
}

/// Frees factors, and ignores null. Work that is already enqueued with them still finishes, and the
/// call may wait for that work. Returns nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_factors_destroy(factors: *mut tessal_sparse_factors) {
    destroy(factors);
}
