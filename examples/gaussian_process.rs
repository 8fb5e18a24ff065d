//! Gaussian-process regression of a sine: the mean and the variance between its samples.

use tessal::blas::{self, Side};
use tessal::{Matrix, Queue};

const SAMPLES: usize = 200;
const NOISE: f64 = 1e-8;

fn main() -> tessal::Result<()> {
    let queue = &Queue::best()?;
    let (sample, asked) = (|i: usize| 0.05 * i as f64, [1.01, 4.33, 7.77, 50.0]);
    let covariance = |s: f64, t: f64| f64::exp(-(s - t).powi(2) / 2.0);

    let k = Matrix::from_fn(queue, SAMPLES, SAMPLES, |i, j| {
        covariance(sample(i), sample(j)) + NOISE * f64::from(i == j)
    })?;
    let y = Matrix::from_fn(queue, SAMPLES, 1, |i, _| sample(i).sin())?;
    let mut cross =
        Matrix::from_fn(queue, SAMPLES, asked.len(), |i, j| covariance(sample(i), asked[j]))?;
    let k = k.into_cholesky()?;

    // mean = K*ᵀ K⁻¹ y
    let (mut mean, mut explained) =
        (Matrix::zeros(queue, asked.len(), 1)?, Matrix::zeros(queue, asked.len(), 1)?);
    blas::gemv(queue, 1.0, cross.view().transpose(), k.solve(&y)?.view(), 0.0, mean.view_mut())?;
    // variance = 1 − ‖L⁻¹ K*‖², by columns
    blas::trsm(queue, Side::Left, 1.0, k.factor(), cross.view_mut())?;
    blas::dot(queue, cross.view(), cross.view(), explained.view_mut())?;

    println!("ln det K = {:.1}", k.log_det()?[0].ln_abs);
    let (mean, explained) = (mean.to_column_major()?, explained.to_column_major()?);
    for (index, t) in asked.into_iter().enumerate() {
        let (mean, variance) = (mean[index], 1.0 - explained[index]);
        println!("f({t}) = {mean:.6}, with variance {variance:.1e}");
        // Far from the samples, the prior is all that is known.
        let exact = if t < sample(SAMPLES) { [t.sin(), 0.0] } else { [0.0, 1.0] };
        assert!((mean - exact[0]).abs() < 1e-4 && (variance - exact[1]).abs() < NOISE);
    }
    Ok(())
}
