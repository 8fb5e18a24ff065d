//! A Gaussian process, which predicts the speed of untried points from those that have been timed.

use tessal_core::{Matrix, Queue, Result};

/// How fast the covariance of two points falls with each step along an axis.
const DECAY: f64 = 0.12;
/// The variance of a timing, as a share of that between points.
const NOISE: f64 = 0.01;

/// A point, as the index of its value on each axis.
pub type Position = [usize];

fn covariance(x: &Position, y: &Position) -> f64 {
    let steps: usize = x.iter().zip(y).map(|(x, y)| x.abs_diff(*y)).sum();
    (-DECAY * steps as f64).exp()
}

/// Returns the mean and the deviation of the speed at each of `wanted`. `known` has the positions
/// and speeds of the timed points, and is not empty.
pub fn predict(
    cpu: &Queue,
    known: &[(Vec<usize>, f64)],
    wanted: &[Vec<usize>],
) -> Result<Vec<(f64, f64)>> {
    let n = known.len();
    let mean = known.iter().map(|(_, y)| y).sum::<f64>() / n as f64;
    let variance = known.iter().map(|(_, y)| (y - mean).powi(2)).sum::<f64>() / n as f64;
    let deviation = variance.sqrt().max(0.01 * mean);
    let covariances = |y: &Position| Vec::from_iter(known.iter().map(|(x, _)| covariance(x, y)));

    // W = (K + σ² I)⁻¹ K*
    let mut k = Vec::from_iter(known.iter().flat_map(|(y, _)| covariances(y)));
    k.iter_mut().step_by(n + 1).for_each(|diagonal| *diagonal += NOISE);
    let cross = Vec::from_iter(wanted.iter().flat_map(|y| covariances(y)));
    let factor = Matrix::from_column_major(cpu, n, n, &k)?.into_cholesky()?;
    let weights = factor.solve(&Matrix::from_column_major(cpu, n, wanted.len(), &cross)?)?;

    let weights = weights.to_column_major()?;
    let guesses = weights.chunks(n).zip(cross.chunks(n)).map(|(w, cross)| {
        let shift: f64 = w.iter().zip(known).map(|(w, (_, y))| w * (y - mean)).sum();
        let explained: f64 = w.iter().zip(cross).map(|(w, k)| w * k).sum();
        (mean + shift, deviation * (1.0 - explained).max(0.0).sqrt())
    });
    Ok(guesses.collect())
}
