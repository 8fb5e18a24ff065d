//! Checks of sums so long that one `f32` accumulator would lose them: ones stop adding up at 2²⁴,
//! and other terms drift before that.

use tessal_core::blas;
use tessal_core::lapack::{self, ColumnPivoting, Norm, Pivots, Ranks, Status, Transpose};
use tessal_core::{
    Buffer, Layout, MatMut, MatRef, Matrix, Precision, Queue, Result, Scalar, bf16, mixed,
};

use super::Check;
use crate::checks::Trial;
use crate::data::mix;
use crate::{Effort, Outcome};

const fn in_single(routine: &'static str, run: fn(&Trial) -> Outcome) -> Check {
    Check {
        routine,
        title: "long sums",
        precisions: &[Precision::F32],
        effort: Effort::Standard,
        run,
    }
}

pub const CHECKS: &[Check] = &[
    in_single("gemm", gemm),
    Check { precisions: &[Precision::Bf16], ..in_single("gemm", halves) },
    in_single("syrk", syrk),
    in_single("gemv", gemv),
    in_single("plus_min", plus_min),
    in_single("dot", dot),
    in_single("norm", norms),
    in_single("gels", gels),
    in_single("gelsy", gelsy),
];

/// The relative error that a sum of random terms may have.
const BOUND: f64 = 1e-5;
/// The relative error that a sum of equal terms may have, whose roundings all go one way.
const BOUND_OF_TENTHS: f64 = 5e-5;

/// Returns a pseudorandom number from 0 to 1.
fn uniform(index: usize) -> f32 {
    (mix(1, index as u64) >> 40) as f32 / (1 << 24) as f32
}

/// A matrix of two long columns in one storage order, with the true values of its sums.
struct Tall<'a> {
    view: MatRef<'a, f32>,
    /// `Aᵀ A`, by columns.
    products: [f64; 4],
    /// The sum of each column.
    sums: [f64; 2],
    bound: f64,
}

impl Tall<'_> {
    fn expect(&self, what: &str, found: &[f32], expected: &[f64]) -> Outcome {
        let is_near = |(&x, &y): (&f32, &f64)| (f64::from(x) / y - 1.0).abs() <= self.bound;
        let layout = self.view.layout();
        ensure!(
            found.iter().zip(expected).all(is_near),
            "{what} of {layout:?} is {found:?}, not {expected:?}"
        );
        Ok(())
    }
}

/// Runs a check on tenths, which a running sum loses sooner than other terms, by columns and by rows.
fn on_tenths(trial: &Trial, check: impl Fn(&Queue, &Tall) -> Outcome) -> Outcome {
    let (queue, rows, tenth) = (&trial.queue, 2_000_000, f64::from(0.1f32));
    let buffer = Buffer::from_slice(queue, &vec![0.1; 2 * rows])?;
    let products = [rows as f64 * tenth * tenth; 4];
    let sums = [rows as f64 * tenth; 2];
    [Layout::column_major(rows, 2), Layout::row_major(rows, 2)].into_iter().try_for_each(|layout| {
        check(queue, &Tall { view: buffer.view(layout)?, products, sums, bound: BOUND_OF_TENTHS })
    })
}

/// Runs a check on ones, whose sums are exact, and on uniform numbers, each by columns and by rows.
fn each_tall(trial: &Trial, check: impl Fn(&Queue, &Tall) -> Outcome) -> Outcome {
    let queue = &trial.queue;
    let rows = 40_000_000;
    let mut ones = Buffer::zeros(queue, 2 * rows)?;
    blas::fill(queue, 1.0, ones.view_mut(Layout::column_major(rows, 2))?)?;
    for layout in [Layout::column_major(rows, 2), Layout::row_major(rows, 2)] {
        let (products, sums) = ([rows as f64; 4], [rows as f64; 2]);
        check(queue, &Tall { view: ones.view(layout)?, products, sums, bound: 0.0 })?;
    }
    drop(ones);
    let rows = 10_000_000;
    let values = Vec::from_iter((0..2 * rows).map(uniform));
    let buffer = Buffer::from_slice(queue, &values)?;
    for (layout, [down, along]) in
        [(Layout::column_major(rows, 2), [1, rows]), (Layout::row_major(rows, 2), [2, 1])]
    {
        let (mut products, mut sums) = ([0.0; 4], [0.0; 2]);
        for i in 0..rows {
            let x = f64::from(values[i * down]);
            let y = f64::from(values[i * down + along]);
            let mixed = products[1] + x * y;
            (products, sums) = (
                [products[0] + x * x, mixed, mixed, products[3] + y * y],
                [sums[0] + x, sums[1] + y],
            );
        }
        check(queue, &Tall { view: buffer.view(layout)?, products, sums, bound: BOUND })?;
    }
    Ok(())
}

/// Returns what a routine writes to a batch of zeros, of so many rows, columns and members.
fn output<T: Scalar>(
    queue: &Queue,
    [rows, cols, count]: [usize; 3],
    routine: impl FnOnce(MatMut<T>) -> Result<()>,
) -> Result<Vec<T>> {
    let mut out = Matrix::batch_of_zeros(queue, rows, cols, count)?;
    routine(out.view_mut()).and_then(|()| out.to_column_major())
}

/// The length of a sum of tenths. A running sum of so many is off by 3e-4.
const TENTHS: usize = 40_000;

fn expect_tenths(what: &str, found: &[f32]) -> Outcome {
    let expected = f64::from(0.1f32) * TENTHS as f64;
    let wrong = found
        .iter()
        .find(|&&x| x.is_nan() || (f64::from(x) / expected - 1.0).abs() > BOUND_OF_TENTHS);
    ensure!(wrong.is_none(), "{what} gives {wrong:?}, not {expected}");
    Ok(())
}

fn gemm(trial: &Trial) -> Outcome {
    each_tall(trial, |queue, a| {
        let found = output(queue, [2, 2, 1], |c| {
            blas::gemm(queue, 1.0, a.view.transpose(), a.view, 0.0, c)
        })?;
        a.expect("Aᵀ A", &found, &a.products)
    })?;
    let queue = &trial.queue;
    let a = Buffer::from_slice(queue, &vec![0.1f32; TENTHS])?;
    let b = Buffer::from_slice(queue, &vec![1.0f32; TENTHS])?;
    let row = a.view(Layout::row_major(1, TENTHS))?;
    let column = b.view(Layout::column_major(TENTHS, 1))?;
    // Fewer members than parts, and more.
    for count in [3, 40] {
        expect_tenths(
            "a batch",
            &output(queue, [1, 1, count], |c| blas::gemm(queue, 1.0, row, column, 0.0, c))?,
        )?;
    }
    let [rows, columns, ones] =
        [[1, TENTHS], [TENTHS, 1], [1, 1]].map(|size| mixed::Table::packed(queue, &[size]));
    let rows = rows?;
    let columns = columns?;
    let ones = ones?;
    let mut c = Buffer::zeros(queue, 1)?;
    mixed::gemm(queue, 1.0, rows.view(&a)?, columns.view(&b)?, 0.0, ones.view_mut(&mut c)?)?;
    expect_tenths("a mixed batch", &c.to_vec(queue)?)
}

fn halves(trial: &Trial) -> Outcome {
    let (queue, len) = (&trial.queue, 20_000_000);
    let mut ones = Matrix::zeros(queue, len, 1)?;
    blas::fill(queue, bf16::ONE, ones.view_mut())?;
    let (row, column) = (ones.view().transpose(), ones.view());
    let wide = output(queue, [1, 1, 1], |c| blas::gemm_wide(queue, 1.0, row, column, 0.0, c))?;
    ensure!(wide == [len as f32], "{len} ones add up to {wide:?}");
    // With α on the device, the parts are taken in turn.
    let alpha = Matrix::from_column_major(queue, 1, 1, &[1.0f32])?;
    let narrow =
        output(queue, [1, 1, 1], |c| blas::gemm(queue, alpha.view(), row, column, 0.0, c))?;
    ensure!(narrow == [bf16::from_f32(len as f32)], "{len} ones add up to {narrow:?}");
    Ok(())
}

fn syrk(trial: &Trial) -> Outcome {
    on_tenths(trial, |queue, a| {
        let c = output(queue, [2, 2, 1], |c| {
            blas::syrk(queue, 1.0, a.view.transpose(), 0.0, c.lower())
        })?;
        a.expect("Aᵀ A", &[c[0], c[1], c[1], c[3]], &a.products)
    })
}

fn gemv(trial: &Trial) -> Outcome {
    each_tall(trial, |queue, a| {
        let x = a.view.split_cols(1)?.0;
        let found =
            output(queue, [2, 1, 1], |y| blas::gemv(queue, 1.0, a.view.transpose(), x, 0.0, y))?;
        a.expect("Aᵀ x", &found, &a.products[..2])
    })
}

fn plus_min(trial: &Trial) -> Outcome {
    let queue = &trial.queue;
    let tenths = Matrix::from_fn(queue, TENTHS, 1, |_, _| 0.1f32)?;
    let (row, column) = (tenths.view().transpose(), tenths.view());
    expect_tenths(
        "a sum of minima",
        &output(queue, [1, 1, 1], |c| blas::plus_min(queue, 1.0, row, column, 0.0, c))?,
    )
}

fn dot(trial: &Trial) -> Outcome {
    on_tenths(trial, |queue, a| {
        let found = output(queue, [2, 1, 1], |out| blas::dot(queue, a.view, a.view, out))?;
        a.expect("dot", &found, &[a.products[0], a.products[3]])
    })
}

fn norms(trial: &Trial) -> Outcome {
    on_tenths(trial, |queue, a| {
        a.expect(
            "asum",
            &output(queue, [2, 1, 1], |out| blas::asum(queue, a.view, out))?,
            &a.sums,
        )?;
        let lengths = [a.products[0].sqrt(), a.products[3].sqrt()];
        a.expect(
            "nrm2",
            &output(queue, [2, 1, 1], |out| blas::nrm2(queue, a.view, out))?,
            &lengths,
        )?;
        let one = output(queue, [1, 1, 1], |out| lapack::norm(queue, Norm::One, a.view, out))?;
        a.expect("the 1-norm", &one, &[a.sums[0].max(a.sums[1])])
    })
}

/// Checks a solver on `y = 5 + 2 x`, for `x` from 0 to 10.
fn fits_line(
    trial: &Trial,
    rows: usize,
    solve: impl FnOnce(&Queue, &mut Matrix<f32>, &mut Matrix<f32>) -> Result<()>,
) -> Outcome {
    let queue = &trial.queue;
    let mut a =
        Matrix::from_fn(queue, rows, 2, |i, j| if j == 0 { 1.0 } else { 10.0 * uniform(i) })?;
    let mut b = Matrix::from_fn(queue, rows, 1, |i, _| 5.0 + 20.0 * uniform(i))?;
    solve(queue, &mut a, &mut b)?;
    let x = b.view().split_rows(2)?.0.to_column_major(queue)?;
    ensure!((x[0] - 5.0).abs() + (x[1] - 2.0).abs() < 1e-4, "{rows} rows give {x:?}, not 5 and 2");
    Ok(())
}

fn gels(trial: &Trial) -> Outcome {
    fits_line(trial, 9_000_000, |queue, a, b| {
        lapack::gels(queue, Transpose::No, a.view_mut(), b.view_mut(), &mut Status::new(queue, 1)?)
    })
}

/// Fits with the classical pivoting rule, whose separate kernels take whole columns.
fn gelsy(trial: &Trial) -> Outcome {
    fits_line(trial, 2_000_000, |queue, a, b| {
        let pivots = &mut Pivots::new(queue, 2, 1)?;
        let ranks = &mut Ranks::new(queue, 1)?;
        let pivoting = ColumnPivoting::default().with_classical(true);
        lapack::gelsy(queue, a.view_mut(), b.view_mut(), Some(1e-5), pivots, ranks, pivoting)
    })
}
