//! The C functions for the checked solver of square sparse systems.

use std::any::Any;

use tessal::sparse::{SolverOptions, SparseSolver};
use tessal::{Error, Field, Precision, Queue, blas};

use crate::checks::{create, destroy, given, written};
use crate::lapack::parse_transpose;
use crate::matrix::tessal_matrix;
use crate::queue::tessal_queue;
use crate::solver::tessal_report;
use crate::sparse_analysis::{in_field, parse_method, tessal_sparse_matrix, tessal_sparse_options};
use crate::sparse_factors::{tessal_determinant, tessal_inertia, write_each};
use crate::status::{guarded, tessal_status};

/// Square sparse matrices of one pattern, with their factors. Its solutions are refined and
/// checked. It works on the queue with which it was made, whose stream must outlive it.
pub struct tessal_sparse_solver {
    precision: Precision,
    /// A `SparseSolver` in that precision.
    typed: Box<dyn Any + Send + Sync>,
    queue: Queue,
}

impl tessal_sparse_solver {
    fn get<T: Field>(&self) -> &SparseSolver<T> {
        self.typed.downcast_ref().expect("the handle has its precision")
    }
}

/// Sets `*out` to a solver that has analysed and factored `a`. Free it with
/// `tessal_sparse_solver_destroy`.
///
/// With a `method` of 0 it takes Cholesky or LDL for a matrix that is exactly Hermitian, and else
/// LU. A member that those factors do not settle gets fresh pivots, then the next factorization,
/// and at last sparse QR, which finds its rank. With a `method` as for `tessal_sparse_analyse` it
/// uses no other. `options` may be null, and may give only the ordering. If `wants_error_bound` is
/// 0, the reports have NaN for that bound, which saves about ten solves with one column.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error with `*out` null. That is
/// `TESSAL_NOT_FINITE` for NaN or an infinity in A, and `TESSAL_NOT_POSITIVE_DEFINITE` if Cholesky
/// was asked for and fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_solver_create(
    queue: *const tessal_queue,
    a: tessal_sparse_matrix,
    method: i32,
    options: *const tessal_sparse_options,
    wants_error_bound: i32,
    out: *mut *mut tessal_sparse_solver,
) -> tessal_status {
    create(out, || {
        let (queue, precision) = (&given("queue", queue)?.0, a.precision()?);
        let asked = tessal_sparse_options::or_default(options);
        if !asked.signs.is_null() || asked.kept_count != 0 {
            return Err(Error::invalid(
                "options",
                "a solver takes no signs, and keeps no unknowns",
            ));
        }
        let mut options = SolverOptions::default().with_error_bound(wants_error_bound != 0);
        if method != 0 {
            options = options.with_factorization(parse_method(method)?);
        }
        in_field!("a", precision, |T| {
            let a = a.import::<T>(true)?;
            let options = options.with_ordering(asked.ordering(a.rows())?);
            let typed = Box::new(SparseSolver::new(queue, &a, &options)?);
            Ok(tessal_sparse_solver { precision, typed, queue: queue.clone() })
        })
    })
}

/// Factors other `values`, which are on the device: a vector for each of any number of members, in
/// the order of the first matrix's entries. They are copied. A member that fails is dealt with when
/// it is solved.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_solver_refactor(
    solver: *mut tessal_sparse_solver,
    values: tessal_matrix,
) -> tessal_status {
    guarded(&mut || {
        let tessal_sparse_solver { precision, typed, queue } = written("solver", solver)?;
        in_field!("solver", *precision, |T| {
            import_args!(queue, T: values);
            let solver = typed.downcast_mut::<SparseSolver<T>>();
            solver.expect("the handle has its precision").refactor(values.view()?)
        })
    })
}

/// Overwrites `x` with the X that solves `op(A) X = B`, where `transpose` chooses `op`. For a
/// singular A that is the smallest least-squares solution. B and X are n x r. `x` has a member for
/// each matrix, and `b`, which is only read, has as many or one.
///
/// `reports` is null, or a host array that gets a report for each member.
///
/// Waits for the solution, though its copy into `x` is only enqueued. Returns `TESSAL_OK`, or an
/// error as `tessal_solve` does, or `TESSAL_NOT_POSITIVE_DEFINITE` if Cholesky was asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_solver_solve(
    solver: *const tessal_sparse_solver,
    transpose: i32,
    b: tessal_matrix,
    x: tessal_matrix,
    reports: *mut tessal_report,
) -> tessal_status {
    guarded(&mut || {
        let handle = given("solver", solver)?;
        let queue = &handle.queue;
        in_field!("solver", handle.precision, |T| {
            import_args!(queue, T: b, x);
            let (solver, b, x) = (handle.get::<T>(), b.view()?, x.view_mut()?);
            let (rows, cols, count) =
                (solver.factors().symbolic().order(), b.cols(), solver.factors().count());
            if (x.rows(), x.cols(), x.count()) != (rows, cols, count) {
                return Err(Error::invalid(
                    "x",
                    format!("it must have {count} members of {rows} × {cols}"),
                ));
            }
            let solution = solver.solve(parse_transpose(transpose)?, b)?;
            match reports.is_null() {
                true => solution.check()?,
                false => write_each(reports, solution.reports, Into::into)?,
            }
            blas::copy(queue, solution.x.view(), x)
        })
    })
}

/// Overwrites the host array `to` with 1 for each member whose factors are sound, and 0 for any
/// other. Sound factors were seen to be those of a nonsingular matrix so near the member that the
/// two have one inertia. A member that is not Hermitian gets 0 if the others have Cholesky or LDL.
///
/// Does not wait. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_solver_are_sound(
    solver: *const tessal_sparse_solver,
    to: *mut i32,
) -> tessal_status {
    guarded(&mut || {
        let handle = given("solver", solver)?;
        in_field!("solver", handle.precision, |T| {
            write_each(to, handle.get::<T>().are_sound(), i32::from)
        })
    })
}

/// Overwrites the host array `to` with each member's inertia, for which it may factor the member
/// again. All three counts are -1 if the member is not Hermitian or not finite, if LU was asked
/// for, or if rounding leaves a sign in doubt.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_solver_inertia(
    solver: *const tessal_sparse_solver,
    to: *mut tessal_inertia,
) -> tessal_status {
    const UNKNOWN: tessal_inertia = tessal_inertia { positive: -1, negative: -1, zero: -1 };
    guarded(&mut || {
        let handle = given("solver", solver)?;
        in_field!("solver", handle.precision, |T| {
            write_each(to, handle.get::<T>().inertia()?, |found| found.map_or(UNKNOWN, Into::into))
        })
    })
}

/// Overwrites the host array `to` with each member's determinant, for which it may factor the
/// member again.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error. That is `TESSAL_NOT_FINITE`,
/// `TESSAL_NOT_POSITIVE_DEFINITE` if Cholesky was asked for, or `TESSAL_INACCURATE` if no
/// factorization has stable pivots for a member.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_solver_determinant(
    solver: *const tessal_sparse_solver,
    to: *mut tessal_determinant,
) -> tessal_status {
    guarded(&mut || {
        let handle = given("solver", solver)?;
        in_field!("solver", handle.precision, |T| {
            write_each(to, handle.get::<T>().log_det()?, Into::into)
        })
    })
}

/// Frees a solver, and ignores null. It may wait for work that is already enqueued. Returns nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_solver_destroy(solver: *mut tessal_sparse_solver) {
    destroy(solver);
}
