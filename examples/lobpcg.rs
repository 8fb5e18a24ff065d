//! The lowest modes of a string, by the block eigensolver LOBPCG.

use std::f64::consts::PI;

use tessal::blas::{Side, dgmm, gemm};
use tessal::lapack::{self, Norm};
use tessal::{Matrix, Queue};

const POINTS: usize = 300;
const MODES: usize = 4;

fn main() -> tessal::Result<()> {
    let queue = &Queue::best()?;
    let stiffness = |shift: f64| {
        Matrix::from_fn(queue, POINTS, POINTS, |i, j| {
            [2.0 + shift, -1.0, 0.0][i.abs_diff(j).min(2)]
        })
    };
    let (a, preconditioner) = (stiffness(0.0)?, stiffness(0.01)?.into_cholesky()?);

    // The search space is [X W P]: the modes so far, their residuals, and their last steps.
    let mut space =
        Matrix::from_fn(queue, POINTS, 3 * MODES, |i, j| ((i * i * (j + 1)) as f64).sin())?;
    let mut projected = Matrix::zeros(queue, 3 * MODES, 3 * MODES)?;
    for iteration in 1..=100 {
        let q = space.qr()?.q()?;
        let aq = a.matmul(&q)?;
        gemm(queue, 1.0, q.view().adjoint(), aq.view(), 0.0, projected.view_mut())?;
        let ritz = projected.eigh()?;
        let (values, c) =
            (ritz.values().view().split_rows(MODES)?.0, ritz.vectors().view().split_cols(MODES)?.0);

        let (mut x, rest) = space.view_mut().split_cols(MODES)?;
        let (mut w, p) = rest.split_cols(MODES)?;
        gemm(queue, 1.0, q.view(), c, 0.0, x.rb_mut())?;
        gemm(queue, 1.0, q.view().split_cols(MODES)?.1, c.split_rows(MODES)?.1, 0.0, p)?;
        // W = A X − X Λ
        dgmm(queue, Side::Right, x.rb(), values, w.rb_mut())?;
        gemm(queue, 1.0, aq.view(), c, -1.0, w.rb_mut())?;

        if Matrix::from_view(queue, w.rb())?.norm(Norm::Max)? < 1e-10 {
            let values = values.to_column_major(queue)?;
            println!("after {iteration} iterations: {values:?}");
            for (mode, value) in (1..).zip(values) {
                let exact = 2.0 - 2.0 * f64::cos(mode as f64 * PI / (POINTS + 1) as f64);
                assert!((value - exact).abs() < 1e-13);
            }
            return Ok(());
        }
        lapack::potrs(queue, preconditioner.factor(), w)?;
    }
    panic!("no convergence");
}
