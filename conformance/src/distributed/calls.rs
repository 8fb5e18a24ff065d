//! The calls under test on a grid, which are all that is generic over the precision.

use tessal_core::lapack::{Norm, Transpose};
use tessal_core::{Field, Matrix, Result, Scalar, c64};
use tessal_distributed::{Split, Triangle, View, blas, lapack};

use super::case::Case;
use super::placed::Placed;
use crate::data::mix;
use crate::oracle::Mat;

/// A call on a grid. Each takes its matrices in the order of the routine's arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    /// Copies to blocks of another order, and then to rank 0.
    Copy,
    Gemm,
    Herk,
    Trsm,
    Trmm,
    /// Factors, solves, and estimates the condition number.
    Potrf,
    /// Factors and, if there is a second matrix, solves and estimates condition numbers.
    Getrf,
    /// Factors and, if there is a second matrix, solves.
    Geqrf,
    Ormqr,
    Gels,
    Norm,
    Hegst,
    /// Finds eigenvalues, and vectors if there is a matrix for them.
    Heevd,
    Hegvd,
    /// Scatters the columns of a matrix as a batch, doubles them, and gathers them again.
    Batch,
}

/// What a call left, gathered on every rank.
pub struct Results {
    pub matrices: Vec<Mat>,
    pub pivots: Vec<usize>,
    /// Any `tau`, eigenvalues, norms or condition estimate, as rank 0 has them.
    pub values: Vec<c64>,
}

fn triangle<'a, T: Field, A>(case: &Case, a: View<'a, T, A>) -> Triangle<'a, T, A> {
    if case.unit { a.triangle(case.uplo).unit() } else { a.triangle(case.uplo) }
}

/// Distributes the inputs, makes a call, and gathers every matrix again.
pub fn perform<T: Field>(case: &Case, call: Call, inputs: &[Mat]) -> Result<Results> {
    let &Case { grid, side, uplo, transpose, pencil, .. } = case;
    let [alpha, beta] = case.scalars.map(T::from_c64);
    grid.together(|| {
        let place = |(index, a)| {
            let block =
                if call == Call::Copy && index == 1 { case.sizes[2] % 7 + 1 } else { case.block };
            Placed::<T>::new(grid, a, block, mix(case.seed, 100 + index as u64))
        };
        let mut placed = inputs.iter().enumerate().map(place).collect::<Result<Vec<_>>>()?;
        let mut views =
            placed.iter_mut().map(Placed::view_mut).collect::<Result<Vec<_>>>()?.into_iter();
        let mut a = views.next().expect("there is an input");
        let mut b = views.next();
        let c = views.next();
        let mut second = || b.take().expect("there is a second input");
        let steps = a.rows().min(a.cols());
        let mut pivots = Vec::new();
        let mut values = Vec::new();
        let (mut tau, mut reals) = (vec![T::ZERO; steps], Vec::new());
        match call {
            Call::Copy => {
                let mut b = second();
                blas::copy(a.rb().conjugate(), b.rb_mut())?;
                values = b.to_column_major()?.unwrap_or_default();
            }
            Call::Gemm => blas::gemm(
                alpha,
                a.rb().conjugate(),
                second().rb(),
                beta,
                c.expect("there is a third"),
            )?,
            Call::Herk => blas::herk(alpha.real(), a.rb(), beta.real(), second().triangle(uplo))?,
            Call::Trsm => blas::trsm(side, alpha, triangle(case, a.rb().conjugate()), second())?,
            Call::Trmm => blas::trmm(side, alpha, triangle(case, a.rb()), second())?,
            Call::Potrf => {
                lapack::posv(a.rb_mut().triangle(uplo), second())?;
                reals.push(lapack::pocon(a.rb().triangle(uplo), T::Real::ONE)?);
            }
            Call::Getrf => {
                pivots.resize(steps, 0);
                lapack::getrf(a.rb_mut(), &mut pivots)?;
                if let Some(b) = b {
                    lapack::getrs(transpose, a.rb(), &pivots, b)?;
                    reals.extend([
                        lapack::gecon(Norm::One, a.rb(), T::Real::ONE)?,
                        lapack::trcon(Norm::One, a.rb().upper())?,
                        lapack::gecon(Norm::Infinity, a.rb(), T::Real::ONE)?,
                        lapack::trcon(Norm::Infinity, a.rb().upper())?,
                    ]);
                }
            }
            Call::Geqrf | Call::Ormqr => {
                lapack::geqrf(a.rb_mut(), &mut tau)?;
                match b {
                    Some(c) if call == Call::Ormqr => {
                        lapack::ormqr(side, transpose, a.rb().leading(a.rows(), steps)?, &tau, c)?
                    }
                    Some(b) => lapack::geqrs(Transpose::Adjoint, a.rb(), &tau, b)?,
                    None => {}
                }
                values = tau;
            }
            Call::Gels => lapack::gels(a, second())?,
            Call::Norm => {
                let norms = [Norm::One, Norm::Infinity, Norm::Frobenius, Norm::Max];
                reals = norms
                    .map(|norm| lapack::norm(norm, a.rb()))
                    .into_iter()
                    .collect::<Result<_>>()?;
            }
            Call::Hegst => lapack::hegst(pencil, a.triangle(uplo), second().rb().lower())?,
            Call::Heevd | Call::Hegvd => {
                reals.resize(steps, T::Real::ZERO);
                match call {
                    Call::Heevd => lapack::heevd(a.rb().triangle(uplo), &mut reals, b),
                    _ => lapack::hegvd(
                        pencil,
                        a.rb().triangle(uplo),
                        second().triangle(uplo),
                        &mut reals,
                        c,
                    ),
                }?;
            }
            Call::Batch => {
                let (queue, split) = (grid.queue(), Split::new(grid, a.cols()));
                let batch = |all: Vec<T>| {
                    Matrix::batch_from_column_major(queue, a.rows(), 1, a.cols(), &all)
                };
                let mut whole = a.to_column_major()?.map(batch).transpose()?;
                let mut local = split.scatter(whole.as_ref().map(Matrix::view))?;
                tessal_core::blas::scal(queue, T::ONE + T::ONE, local.view_mut())?;
                split.gather(local.view(), whole.as_mut().map(Matrix::view_mut))?;
                values = whole.map_or(Ok(Vec::new()), |whole| whole.to_column_major())?;
            }
        }
        let values = Vec::from_iter(
            values.into_iter().chain(reals.into_iter().map(T::from_real)).map(T::to_c64),
        );
        let matrices = placed.iter().map(Placed::fetch).collect::<Result<_>>()?;
        Results::agreed(case, Results { matrices, pivots, values })
    })
}

impl Results {
    /// Returns the results with rank 0's pivots and values, or fails if another rank has different
    /// ones.
    fn agreed(case: &Case, local: Self) -> Result<Self> {
        let first = |bytes| {
            let all = case.grid.all_gather(bytes)?;
            match all.iter().all(|theirs| theirs.is_empty() || *theirs == all[0]) {
                true => Ok(all[0].clone()),
                false => Err(tessal_core::Error::device("the ranks have different results")),
            }
        };
        let pivots = bytemuck::pod_collect_to_vec(&first(bytemuck::cast_slice(&local.pivots))?);
        Ok(Self {
            pivots,
            values: bytemuck::pod_collect_to_vec(&first(bytemuck::cast_slice(&local.values))?),
            ..local
        })
    }
}
