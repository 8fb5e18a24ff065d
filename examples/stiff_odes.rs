//! A batch of stiff ODEs by the implicit Euler rule and Newton's method, with no wait in the loop.
//!
//! Kaps's problem is `y' = L y + y₂² c`, with `L = [−2 − s, 0; 1, −1]` and `c = (s, −1)`. From `(1, 1)` its
//! solution is `(e⁻²ᵗ, e⁻ᵗ)` at every stiffness `s`.

use tessal::blas::{axpby, axpy, copy, gemv};
use tessal::lapack::{self, Pivots, Status};
use tessal::{Matrix, Queue};

const SYSTEMS: usize = 100;
const STEPS: usize = 200;
const H: f64 = 1.0 / STEPS as f64;

fn main() -> tessal::Result<()> {
    let queue = &Queue::best()?;
    let stiffness = |member: usize| 1.2f64.powi(member as i32);
    // M = I − h L
    let m = Matrix::batch_from_fn(queue, 2, 2, SYSTEMS, |member, i, j| {
        f64::from(i == j) - H * [[-2.0 - stiffness(member), 0.0], [1.0, -1.0]][i][j]
    })?;
    let hc = Matrix::batch_from_fn(queue, 2, 1, SYSTEMS, |member, i, _| {
        H * [stiffness(member), -1.0][i]
    })?;
    let vectors = || Matrix::batch_from_fn(queue, 2, 1, SYSTEMS, |_, _, _| 1.0);
    let (mut y, mut before, mut v, mut r) = (vectors()?, vectors()?, vectors()?, vectors()?);
    let mut jacobian = Matrix::batch_of_zeros(queue, 2, 2, SYSTEMS)?;
    let (mut pivots, mut status) = (Pivots::new(queue, 2, SYSTEMS)?, Status::new(queue, SYSTEMS)?);

    for _ in 0..STEPS {
        copy(queue, y.view(), before.view_mut())?;
        for _ in 0..2 {
            // Each member has its own scalar, which stays on the device.
            let y2 = y.view().block(1..2, 0..1)?;
            axpby(queue, y2, hc.view(), 0.0, v.view_mut())?;
            // r = M y − before − y₂² h c
            copy(queue, before.view(), r.view_mut())?;
            axpy(queue, y2, v.view(), r.view_mut())?;
            gemv(queue, 1.0, m.view(), y.view(), -1.0, r.view_mut())?;
            // J = M − 2 y₂ h c e₂ᵀ
            copy(queue, m.view(), jacobian.view_mut())?;
            axpy(queue, -2.0, v.view(), jacobian.view_mut().block(0..2, 1..2)?)?;
            lapack::gesv(queue, jacobian.view_mut(), &mut pivots, r.view_mut(), &mut status)?;
            axpy(queue, -1.0, r.view(), y.view_mut())?;
        }
    }

    status.check(queue)?;
    let (found, exact) = (y.to_column_major()?, [f64::exp(-2.0), f64::exp(-1.0)]);
    println!("the stiffest system ends at {:?}, near {exact:?}", &found[2 * SYSTEMS - 2..]);
    assert!(found.iter().zip(exact.iter().cycle()).all(|(y, exact)| (y - exact).abs() < H / 2.0));
    Ok(())
}
