//! One cycle of flexible GMRES on `R A Z = V`, for every column at once.
//!
//! The preconditioner rounds to single precision and so is not linear. Keeping what it gave for each
//! vector of the basis makes the residual that is minimised the true one.

use super::system::System;
use crate::blas::{Side, axpy, copy, dgmm, dgmm_in_place, dotc, fill};
use crate::lapack::columns::{measure, scale};
use crate::op::Reduction;
use crate::{Field, MatRef, Matrix, Queue, Result, c64};

/// The steps of a cycle, each of which keeps two vectors.
const RESTART: usize = 24;

/// When a column is to stop.
pub(super) struct Goal {
    /// The factor by which its residual should shrink.
    pub reduction: f64,
    pub steps: usize,
}

/// The small least-squares problem of one column, which rotations keep triangular.
struct Projection {
    triangle: Vec<Vec<c64>>,
    rotations: Vec<(f64, c64)>,
    right: Vec<c64>,
    is_active: bool,
}

impl Projection {
    /// Adds a column of the Hessenberg matrix, and gives the norm of the residual.
    fn extend(&mut self, mut column: Vec<c64>, below: f64) -> f64 {
        let rotated = |(c, s): (f64, c64), x: c64, y: c64| (c * x + s * y, c * y - s.conj() * x);
        let last = self.triangle.len();
        for (i, &rotation) in self.rotations.iter().enumerate() {
            (column[i], column[i + 1]) = rotated(rotation, column[i], column[i + 1]);
        }
        let (size, length) = (column[last].norm(), column[last].norm().hypot(below));
        let phase = if size == 0.0 { c64::ONE } else { column[last] / size };
        let rotation = (size / length, phase * (below / length));
        column[last] = phase * length;
        let (kept, rest) = rotated(rotation, self.right[last], c64::ZERO);
        self.right.splice(last.., [kept, rest]);
        self.triangle.push(column);
        self.rotations.push(rotation);
        rest.norm()
    }

    /// The weights of the directions.
    fn weights(&self) -> Vec<c64> {
        let mut weights = self.right[..self.triangle.len()].to_vec();
        for (j, column) in self.triangle.iter().enumerate().rev() {
            let weight = weights[j].quotient(column[j]);
            weights[..j].iter_mut().zip(column).for_each(|(rest, above)| *rest -= above * weight);
            weights[j] = weight;
        }
        weights
    }
}

/// Gives `Z`, and the steps that each column took.
pub(super) fn solve<T: Field>(
    queue: &Queue,
    system: &System<T>,
    v: MatRef<T>,
    goals: &[Goal],
) -> Result<(Matrix<T>, Vec<usize>)> {
    let room = || Matrix::<T>::scratch_like(queue, v);
    let (mut basis, mut directions) = (Vec::<Matrix<T>>::new(), Vec::new());
    let (mut term, mut next) = (room()?, room()?);
    copy(queue, v, next.view_mut())?;
    let first_norms = measure(queue, Reduction::Euclidean, v)?;
    let start = |(goal, &norm): (&Goal, &f64)| Projection {
        triangle: Vec::new(),
        rotations: Vec::new(),
        right: vec![norm.into()],
        is_active: goal.steps > 0,
    };
    // A projection comes to hold a Hessenberg matrix and a few vectors, in double precision.
    let most = goals.iter().map(|goal| goal.steps).max().unwrap_or(0);
    crate::host::check_available(&[(goals.len(), 256 + 16 * (most + 2) * (most + 8))])?;
    let mut projections = Vec::from_iter(goals.iter().zip(&first_norms).map(start));
    let mut norms = first_norms.clone();

    while projections.iter().any(|projection| projection.is_active) {
        let both = projections.iter().zip(&norms);
        let factors = both.map(|(own, norm)| if own.is_active { norm.recip() } else { 0.0 });
        scale(queue, factors, next.view_mut())?;
        let z = system.solve(queue, next.view())?;
        basis.push(std::mem::replace(&mut next, room()?));
        system.multiply(queue, [T::ONE, T::ZERO], z.view(), next.view_mut())?;
        dgmm_in_place(queue, Side::Left, system.rows.view(), next.view_mut())?;
        directions.push(z);

        // Modified Gram-Schmidt
        let (width, steps) = (v.cols(), basis.len());
        let mut products = Matrix::<T>::scratch(queue, width, steps, v.count())?;
        for (i, vector) in basis.iter().enumerate() {
            let mut product = products.view_mut().block(0..width, i..i + 1)?;
            dotc(queue, vector.view(), next.view(), product.rb_mut())?;
            dgmm(queue, Side::Right, vector.view(), product.rb(), term.view_mut())?;
            axpy(queue, -T::ONE, term.view(), next.view_mut())?;
        }
        norms = measure(queue, Reduction::Euclidean, next.view())?;
        let products = products.to_column_major()?;
        for (index, own) in projections.iter_mut().enumerate().filter(|(_, own)| own.is_active) {
            let at =
                |i: usize| products[(index / width * steps + i) * width + index % width].to_c64();
            let residual = own.extend((0..steps).map(at).collect(), norms[index]);
            own.is_active = residual > goals[index].reduction * first_norms[index]
                && steps < goals[index].steps.min(RESTART);
        }
    }

    let weights = Vec::from_iter(projections.iter().map(Projection::weights));
    fill(queue, T::ZERO, next.view_mut())?;
    for (j, mut z) in directions.into_iter().enumerate() {
        let factors = weights.iter().map(|own| own.get(j).copied().unwrap_or_default());
        scale(queue, factors, z.view_mut())?;
        axpy(queue, T::ONE, z.view(), next.view_mut())?;
    }
    Ok((next, weights.iter().map(Vec::len).collect()))
}
