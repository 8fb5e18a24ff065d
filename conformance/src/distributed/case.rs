//! The sizes and options of one case on a grid.

use tessal_core::blas::Side;
use tessal_core::lapack::{Pencil, Transpose};
use tessal_core::view::Structure;
use tessal_core::{Precision, Result, Scalar, Uplo, c64, with_field};
use tessal_distributed::Grid;

use super::calls::{Call, Results, perform};
use crate::Outcome;
use crate::data::{Source, mix};
use crate::oracle::{Mat, THRESHOLD, share};

#[derive(Clone, Debug)]
pub struct Case<'a> {
    pub grid: &'a Grid,
    pub precision: Precision,
    pub sizes: [usize; 3],
    pub block: usize,
    pub side: Side,
    pub uplo: Uplo,
    pub unit: bool,
    pub transpose: Transpose,
    pub pencil: Pencil,
    pub scalars: [c64; 2],
    pub seed: u64,
}

impl<'a> Case<'a> {
    /// Draws the case of an index. Case 0 has several blocks for every rank, and case 1 one block
    /// in all. Few cases have a size that the blocks divide.
    pub fn new(grid: &'a Grid, precision: Precision, index: usize, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (block, sizes) = match index {
            0 => (5, 66..80),
            1 => (9, 1..9),
            _ if index % 8 == 7 => (2, 0..3),
            _ => ([1, 2, 3, 8, 17][rng.usize(..5)], 1..40),
        };
        let choices = [0.0, 1.0, -0.5, 1.5].map(|re| {
            c64::new(re, if precision.is_complex() && re != 1.0 { re / 2.0 } else { 0.0 })
        });
        Self {
            grid,
            precision,
            sizes: [(); 3].map(|()| rng.usize(sizes.clone())),
            block,
            side: if rng.bool() { Side::Left } else { Side::Right },
            uplo: if rng.bool() { Uplo::Lower } else { Uplo::Upper },
            unit: rng.bool(),
            transpose: [Transpose::No, Transpose::Yes, Transpose::Adjoint][rng.usize(..3)],
            pencil: [Pencil::AxBx, Pencil::ABx, Pencil::BAx][rng.usize(..3)],
            scalars: [choices[rng.usize(usize::from(index < 2)..4)], choices[rng.usize(..4)]],
            seed,
        }
    }

    pub fn source(&self, argument: u64) -> Source {
        Source::plain(mix(self.seed, argument), self.precision.is_complex())
    }

    /// Rounds a matrix to the case's precision.
    pub fn rounded(&self, a: Mat) -> Mat {
        let round: fn(c64) -> c64 =
            with_field!(self.precision, T => |z| T::from_c64(z).to_c64(), _ => |z| z);
        Mat::from_columns(a.rows, a.cols, a.positions().map(|(i, j)| round(a.at(i, j))).collect())
    }

    pub fn uniform(&self, argument: u64, rows: usize, cols: usize) -> Mat {
        self.rounded(self.source(argument).uniform(rows, cols))
    }

    /// Returns the case's triangle of a matrix, with NaN in the other.
    pub fn stored(&self, a: &Mat) -> Mat {
        let structure = Structure::Triangular(self.uplo);
        let rows = a.rows;
        a.map(
            move |i, j, z| {
                if structure.stored_rows(rows, j).contains(&i) { z } else { f64::NAN.into() }
            },
        )
    }

    /// Returns the matrix that a result stands for, or fails unless its other triangle is as
    /// [`stored`](Self::stored) left it.
    pub fn expanded(&self, result: &Mat, structure: fn(Uplo) -> Structure) -> Outcome<Mat> {
        let other = result.expanded(Structure::UnitTriangular(self.uplo.flip()));
        let kept = other.positions().filter(|&(i, j)| other.at(i, j).is_nan()).count();
        ensure!(
            2 * kept + result.rows == result.rows * result.rows,
            "the other triangle was written"
        );
        Ok(result.expanded(structure(self.uplo)))
    }

    /// Returns `A`, `Aᵀ` or `Aᴴ`, as the case asks.
    pub fn transposed(&self, a: &Mat) -> Mat {
        match self.transpose {
            Transpose::No => a.clone(),
            Transpose::Yes => a.transpose(),
            Transpose::Adjoint => a.adjoint(),
        }
    }

    pub fn perform(&self, call: Call, inputs: &[Mat]) -> Result<Results> {
        with_field!(self.precision, T => perform::<T>(self, call, inputs), _ => unreachable!("only fields are checked"))
    }

    /// Demands that two matrices differ by no more than the rounding of terms of a size.
    pub fn check_close(&self, what: &str, [x, y]: [&Mat; 2], size: f64) -> Outcome {
        let unit = if self.precision.real() == Precision::F32 {
            f64::from(f32::EPSILON)
        } else {
            f64::EPSILON
        } / 2.0;
        let length = self.sizes.into_iter().fold(4, usize::max) as f64;
        let ratio = share(x.minus(y).frobenius(), length.sqrt() * unit * size);
        ensure!(
            ratio < THRESHOLD,
            "{what} has a residual ratio of {ratio:.3e}, which must be under {THRESHOLD}"
        );
        Ok(())
    }

    /// Demands that `A B = C`, to within rounding.
    pub fn check_product(&self, what: &str, [a, b]: [&Mat; 2], c: &Mat) -> Outcome {
        self.check_close(what, [&a.times(b), c], a.frobenius() * b.frobenius())
    }
}
