//! LAPACK's balancing of a general matrix, and its undoing on eigenvectors.
//!
//! LAPACK keeps one array, `scale`. Within the active rows it has the factors, and outside them the row
//! with which each was exchanged: first from the last row up, and then from the first down.

use std::ops::Range;

use tessal::blas::Side;
use tessal::lapack::{self, Balance, Balancing};
use tessal::{Field, Scalar, c32, c64};

use super::{Reals, general, indices, volume};
use crate::abi::{Array, Checked, Flag, Info, Int, Letter, Strided, export};
use crate::call::Call;

/// Checks and converts the argument `job`, which may ask for nothing.
fn job(letter: Letter) -> Checked<Option<Balance>> {
    Ok(match letter.among(b"NPSB")? {
        b'P' => Some(Balance::Permute),
        b'S' => Some(Balance::Scale),
        b'B' => Some(Balance::Both),
        _ => None,
    })
}

/// The rows outside the active ones, in the order of their exchanges.
fn isolated(active: &Range<usize>, n: usize) -> impl Iterator<Item = usize> {
    (active.end..n).rev().chain(0..active.start)
}

fn gebal<T: Field>(
    call: &Call,
    letter: Letter,
    n: Int,
    a: Strided<T>,
    ends: [Array<i32>; 2],
    scale: Reals<T>,
) -> Checked<Info> {
    let (job, n) = (job(letter)?, n.size()?);
    let a = general(a, n, n)?.written();
    let (mut active, mut factors) = (0..n, vec![1.0; n]);
    if let Some(job) = job.filter(|_| n > 0) {
        let ran = call.run(volume(n, n, 4), [a], |queue, [a]| {
            let found = lapack::gebal(queue, a.view_mut()?, job)?;
            Ok((found.active(queue)?.remove(0), found.order(queue)?, found.scale(queue)?))
        });
        let Some((found, order, scale)) = ran else { return Ok(Info::NOT_RUN) };
        (active, factors) = (found, scale);
        let (mut rows, mut places) = (Vec::from_iter(0..n), Vec::from_iter(0..n));
        for i in isolated(&active, n) {
            let from = places[order[i]];
            rows.swap(i, from);
            (places[rows[from]], factors[i]) = (from, from as f64 + 1.0);
        }
    }
    ends[0].set(active.start as i32 + 1);
    ends[1].set(active.end as i32);
    scale.write(factors.into_iter().map(|x| T::Real::from_c64(x.into())));
    Ok(Info::DONE)
}

fn gebak<T: Field>(
    call: &Call,
    letter: Letter,
    side: Flag<Side>,
    [n, ilo, ihi, m]: [Int; 4],
    scale: Reals<T>,
    v: Strided<T>,
) -> Checked<Info> {
    let (job, side, n) = (job(letter)?, side.get()?, n.size()?);
    let (active, m) = (indices([ilo, ihi], n)?, m.size()?);
    let v = general(v, n, m)?.written();
    let Some(job) = job.filter(|_| n * m > 0) else { return Ok(Info::DONE) };
    let scale: Vec<f64> = scale.read(n).map(Into::into).collect();
    let mut order = Vec::from_iter(0..n);
    for i in isolated(&active, n).filter(|_| job != Balance::Scale) {
        order.swap(i, (scale[i] as usize).clamp(1, n) - 1);
    }
    let is_scaled = |i| job != Balance::Permute && active.len() > 1 && active.contains(&i);
    let factors = Vec::from_iter((0..n).map(|i| if is_scaled(i) { scale[i] } else { 1.0 }));
    Ok(Info::of(call.run(volume(n, m, 1), [v], |queue, [v]| {
        lapack::gebak(
            queue,
            &Balancing::from_parts::<T>(queue, &order, &factors)?,
            side,
            v.view_mut()?,
        )
    })))
}

export!([lapack] [sgebal: f32, dgebal: f64, cgebal: c32, zgebal: c64]
    |call, job: Letter, n: Int, a: Array<T>, lda: Int, ilo: Array<i32>, ihi: Array<i32>, scale: Reals<T>| {
        gebal(call, job, n, (a, lda), [ilo, ihi], scale)
    }
);
export!([lapack] [sgebak: f32, dgebak: f64, cgebak: c32, zgebak: c64]
    |call, job: Letter, side: Flag<Side>, n: Int, ilo: Int, ihi: Int, scale: Reals<T>, m: Int, v: Array<T>,
    ldv: Int| {
        gebak(call, job, side, [n, ilo, ihi, m], scale, (v, ldv))
    }
);
