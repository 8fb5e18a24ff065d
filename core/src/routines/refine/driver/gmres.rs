//! One cycle of flexible GMRES on `R A Z = V`, for every column at once.
//!
//! The preconditioner rounds to single precision and so is not linear. Keeping what it gave for
//! each vector of the basis makes the residual that is minimised the true one.

use super::system::LowPrecisionSystem;
use crate::base::{Field, Result, c64, host};
use crate::routines::blas1::driver::{axpy, dotc};
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::{read_column_norms, scale_columns};
use crate::routines::elementwise::driver::{copy, dgmm, dgmm_in_place, set_to_zero};
use crate::routines::options::Side;
use crate::runtime::{AnyMatrix, AnyRef, ONE, Queue, ZERO};

/// The steps of a cycle, each of which keeps two vectors.
const RESTART: usize = 24;

/// When a column is to stop.
pub(super) struct Goal {
    /// The factor by which its residual should shrink.
    pub reduction: f64,
    /// The most steps that it may take.
    pub steps: usize,
}

/// The small least-squares problem of one column, which rotations keep triangular.
struct Projection {
    /// The columns of the rotated Hessenberg matrix.
    triangle: Vec<Vec<c64>>,
    /// The cosine and sine of each Givens rotation so far.
    rotations: Vec<(f64, c64)>,
    /// The rotated right-hand side, whose last element is the residual.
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

    /// Solves the triangle for the weight of each direction in the correction.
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

/// Makes one cycle, and gives the correction `Z` and the steps that each column took. It waits for
/// the queue.
pub(super) fn gmres_cycle(
    queue: &Queue,
    system: &LowPrecisionSystem,
    v: AnyRef,
    goals: &[Goal],
) -> Result<(AnyMatrix, Vec<usize>)> {
    let new_vector = || queue.scratch_like(v);
    let (mut basis, mut directions) = (Vec::<AnyMatrix>::new(), Vec::new());
    let (mut term, mut next) = (new_vector()?, new_vector()?);
    copy(queue, v, next.view_mut())?;
    let first_norms = read_column_norms(queue, Reduction::Euclidean, v)?;
    let start = |(goal, &norm): (&Goal, &f64)| Projection {
        triangle: Vec::new(),
        rotations: Vec::new(),
        right: vec![norm.into()],
        is_active: goal.steps > 0,
    };
    // A projection comes to hold a Hessenberg matrix and a few vectors, in double precision.
    let most = goals.iter().map(|goal| goal.steps).max().unwrap_or(0);
    host::check_available(&[(goals.len(), 256 + 16 * (most + 2) * (most + 8))])?;
    let mut projections = Vec::from_iter(goals.iter().zip(&first_norms).map(start));
    let mut norms = first_norms.clone();

    while projections.iter().any(|projection| projection.is_active) {
        let both = projections.iter().zip(&norms);
        let factors =
            both.map(|(projection, norm)| if projection.is_active { norm.recip() } else { 0.0 });
        scale_columns(queue, factors, next.view_mut())?;
        let z = system.solve(queue, next.view())?;
        basis.push(std::mem::replace(&mut next, new_vector()?));
        system.multiply(queue, ONE, z.view(), ZERO, next.view_mut())?;
        dgmm_in_place(queue, Side::Left, system.rows.view(), next.view_mut())?;
        directions.push(z);

        // Modified Gram-Schmidt
        let (width, steps) = (v.cols(), basis.len());
        let mut products = queue.scratch(v.precision(), width, steps, v.count())?;
        for (i, vector) in basis.iter().enumerate() {
            let mut product = products.view_mut().block(0..width, i..i + 1)?;
            dotc(queue, vector.view(), next.view(), product.rb_mut())?;
            dgmm(queue, Side::Right, vector.view(), product.rb(), term.view_mut())?;
            axpy(queue, -ONE, term.view(), next.view_mut())?;
        }
        norms = read_column_norms(queue, Reduction::Euclidean, next.view())?;
        let products = products.read_complex(queue)?;
        for (index, projection) in
            projections.iter_mut().enumerate().filter(|(_, projection)| projection.is_active)
        {
            let at = |i: usize| products[(index / width * steps + i) * width + index % width];
            let residual = projection.extend((0..steps).map(at).collect(), norms[index]);
            projection.is_active = residual > goals[index].reduction * first_norms[index]
                && steps < goals[index].steps.min(RESTART);
        }
    }

    let weights = Vec::from_iter(projections.iter().map(Projection::weights));
    set_to_zero(queue, next.view_mut())?;
    for (j, mut z) in directions.into_iter().enumerate() {
        let factors = weights.iter().map(|of_column| of_column.get(j).copied().unwrap_or_default());
        scale_columns(queue, factors, z.view_mut())?;
        axpy(queue, ONE, z.view(), next.view_mut())?;
    }
    Ok((next, weights.iter().map(Vec::len).collect()))
}
