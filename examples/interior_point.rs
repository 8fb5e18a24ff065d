//! A primal-dual interior-point method for a sparse quadratic program, with one analysis for all steps.
//!
//! It minimises `½ xᵀ P x + qᵀ x` with `A x = b` and `x ≥ 0`. Here `x` is the height of a membrane
//! over a floor, under a load, with a given volume along each line of its grid. A step solves
//!
//! ```text
//! [ P + Z / X + δ   Aᵀ ] [ Δx ]   [ μ / x − (P x + q + Aᵀ y) ]
//! [ A               −δ ] [ Δy ] = [ b − A x                  ]
//! ```
//!
//! The small `δ` makes that matrix quasi-definite, so any order of pivots serves, with known signs.

use tessal::lapack::{Status, Transpose};
use tessal::sparse::{Factorization, SparseFactors, SparseMatrix, SquareOptions, Symbolic};
use tessal::{Matrix, Queue};

const SIDE: usize = 24;
/// The number of variables. The multipliers `y` follow them among the unknowns.
const N: usize = SIDE * SIDE;
const UNKNOWNS: usize = N + SIDE;
const DELTA: f64 = 1e-9;
const TOLERANCE: f64 = 1e-9;

/// The lower triangle of `[P, Aᵀ; A, 0]`, with its whole diagonal stored.
fn kkt_matrix() -> tessal::Result<SparseMatrix<f64>> {
    let mut entries = Vec::from_iter((N..UNKNOWNS).map(|k| (k, k, 0.0)));
    for k in 0..N {
        entries.extend([(k, k, 4.0), (N + k / SIDE, k, 1.0)]);
        entries.extend((k % SIDE + 1 < SIDE).then_some((k + 1, k, -1.0)));
        entries.extend((k + SIDE < N).then_some((k + SIDE, k, -1.0)));
    }
    SparseMatrix::from_triplets(UNKNOWNS, UNKNOWNS, entries)
}

fn main() -> tessal::Result<()> {
    let (queue, kkt) = (&Queue::best()?, kkt_matrix()?);
    let load = |k: usize| (0.4 * (k % SIDE) as f64 + 0.2 * (k / SIDE) as f64).sin();
    // (q, −b)
    let constant = Vec::from_iter((0..UNKNOWNS).map(|k| if k < N { load(k) } else { -20.0 }));

    let signs = Vec::from_iter((0..UNKNOWNS).map(|k| if k < N { 1 } else { -1 }));
    let options = SquareOptions::default().with_signs(signs, 1e-13, 1e-7);
    let symbolic = Symbolic::new(queue, &kkt, Factorization::Ldl, &options)?;
    let mut factors = SparseFactors::new(queue, &symbolic, 1)?;
    let mut status = Status::new(queue, 1)?;

    // `point` is (x, y), and `z` has the multipliers of x ≥ 0.
    let (mut point, mut z) = (vec![1.0; UNKNOWNS], vec![1.0; N]);
    for step in 0..50 {
        // (P x + q + Aᵀ y, A x − b), which at the optimum is (z, 0).
        let mut residual = constant.clone();
        for (i, j, value) in kkt.triplets() {
            residual[i] += value * point[j];
            residual[j] += if i == j { 0.0 } else { value * point[i] };
        }
        let error = |k: usize| (residual[k] - z.get(k).unwrap_or(&0.0)).abs();
        let gap = (0..N).map(|k| point[k] * z[k]).sum::<f64>() / N as f64;
        if gap < TOLERANCE && (0..UNKNOWNS).all(|k| error(k) < TOLERANCE) {
            let touching = (0..N).filter(|&k| point[k] < z[k]).count();
            println!("optimal after {step} steps, with {touching} of {N} points on the floor");
            assert!(point[..N].iter().chain(&z).all(|&value| value > 0.0) && touching > 0);
            return Ok(());
        }

        let values = Vec::from_iter(kkt.triplets().map(|(i, j, value)| match i == j {
            true if i < N => value + z[i] / point[i] + DELTA,
            true => -DELTA,
            false => value,
        }));
        let values = Matrix::from_column_major(queue, values.len(), 1, &values)?;
        factors.refactor(queue, values.view(), &mut status)?;
        let mu = 0.1 * gap;
        let mut change = Matrix::from_fn(queue, UNKNOWNS, 1, |k, _| {
            if k < N { mu / point[k] - residual[k] } else { -residual[k] }
        })?;
        factors.solve(queue, Transpose::No, change.view_mut())?;
        status.check(queue)?;

        let change = change.to_column_major()?;
        let dz = Vec::from_iter((0..N).map(|k| (mu - z[k] * change[k]) / point[k] - z[k]));
        // The step stops just short of where an x or a z would reach zero.
        let shrinkage = (0..N).map(|k| f64::max(-change[k] / point[k], -dz[k] / z[k]));
        let length = 0.99 / shrinkage.fold(0.99, f64::max);
        point.iter_mut().zip(change).for_each(|(value, change)| *value += length * change);
        z.iter_mut().zip(dz).for_each(|(value, change)| *value += length * change);
    }
    panic!("the optimality conditions do not hold after 50 steps");
}
