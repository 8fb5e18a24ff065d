//! Checks that the zeros beside a triangle are never multiplied, so that NaN and infinities do not
//! propagate through them.

use tessal_core::blas::{self, Side};
use tessal_core::{Field, Uplo};

use super::{Check, download, in_fields, on_every_path, upload};
use crate::Outcome;
use crate::checks::Trial;
use crate::oracle::Mat;

pub const CHECKS: &[Check] = &[in_fields!("trmm", "NaN beside the triangle", trmm, Quick)];

fn trmm<T: Field>(trial: &Trial) -> Outcome {
    let n = trial.effort.pick(7, 8, 70);
    // Column `j` has NaN or an infinity in row `j`, and the last has neither.
    let non_finite = |j: usize| if j.is_multiple_of(2) { f64::NAN } else { f64::INFINITY };
    let b = Mat::new(n, n + 1, move |i, j| if i == j { non_finite(j) } else { 1.0 }.into());
    on_every_path(trial, n, &|queue| {
        for (uplo, side) in [Uplo::Lower, Uplo::Upper]
            .into_iter()
            .flat_map(|uplo| [(uplo, Side::Left), (uplo, Side::Right)])
        {
            let a = upload::<T>(queue, &[Mat::constant(n, n, 1.0.into())])?;
            let mut b = upload::<T>(queue, std::slice::from_ref(&b))?;
            let a = a.view().triangle(uplo);
            match side {
                Side::Left => blas::trmm(queue, side, T::ONE + T::ONE, a, b.view_mut())?,
                Side::Right => blas::trmm(
                    queue,
                    side,
                    T::ONE + T::ONE,
                    a.transpose().unit(),
                    b.view_mut().transpose(),
                )?,
            }
            let c = download(queue, b.view())?.remove(0);
            for (i, j) in c.positions() {
                let terms = if uplo == Uplo::Lower { 0..i + 1 } else { i..n };
                let found = c.at(i, j);
                let is_right = if terms.contains(&j) {
                    !found.is_finite()
                } else {
                    found == (2.0 * terms.len() as f64).into()
                };
                ensure!(is_right, "element ({i}, {j}) is {found}, for {uplo:?} on the {side:?}");
            }
        }
        Ok(())
    })
}
