//! The routines for functions of matrices, for matrix equations and for Cholesky's relatives.

use tessal::lapack::{self, Ranks, Status};
use tessal::{Error, Field, Result, blas, linalg};

use crate::call::Call;
use crate::options::Options;

/// Runs one of these routines, whose first input is a matrix of `T`, and returns its status if it
/// has one.
pub fn run<T: Field>(name: &str, options: Options, call: &Call) -> Result<Option<Status>> {
    let (queue, first, mut out) = (call.queue, call.matrix::<T>(0)?, call.output::<T>(0)?);
    let (a, mut x) = (first.view()?, out.view_mut()?);
    if name == "expm" {
        return linalg::expm(queue, a, x).map(|()| None);
    } else if name == "cholesky_update" {
        blas::copy(queue, a.lower(), x.rb_mut())?;
        return lapack::cholesky_update(queue, x.lower(), call.matrix(1)?.view()?).map(|()| None);
    }
    let mut status = call.status()?;
    match name {
        "cholesky_downdate" => {
            blas::copy(queue, a.lower(), x.rb_mut())?;
            lapack::cholesky_downdate(queue, x.lower(), call.matrix(1)?.view()?, &mut status)?;
        }
        "pivoted_cholesky" => {
            let (mut pivots, mut ranks) = (call.pivots(1)?, Ranks::new(queue, call.count())?);
            blas::copy(queue, a.lower(), x.rb_mut())?;
            let tolerance = options.tolerance::<T>();
            lapack::pstrf(queue, x.lower(), tolerance, &mut pivots, &mut ranks, &mut status)?;
        }
        "sqrtm" | "logm" if options.flag(0) => {
            let function =
                if name == "sqrtm" { linalg::complex_sqrtm } else { linalg::complex_logm };
            let mut out = call.output::<<T::Real as Field>::Complex>(0)?;
            function(queue, a.real_part(), out.view_mut()?, &mut status)?;
        }
        "sqrtm" => linalg::sqrtm(queue, a, x, &mut status)?,
        "logm" => linalg::logm(queue, a, x, &mut status)?,
        "solve_sylvester" => {
            let (b, c) = (call.matrix::<T>(1)?, call.matrix::<T>(2)?);
            linalg::solve_sylvester(
                queue,
                first.shared()?,
                b.shared()?,
                c.view()?,
                x,
                &mut status,
            )?;
        }
        "solve_lyapunov" => {
            let (a, c) = (first.shared()?, call.matrix::<T>(1)?);
            linalg::solve_continuous_lyapunov(queue, a, c.view()?, x, &mut status)?;
        }
        _ => return Err(Error::invalid("name", format!("there is no routine {name}"))),
    }
    Ok(Some(status))
}
