//! A product of Householder reflectors, applied one at a time.

use tessal_core::c64;

use super::{DoubleDouble, Mat, max_or_nan};

/// `Q = H₁ ⋯ Hₖ`, where `Hⱼ = I − τⱼ vⱼ vⱼᴴ`.
pub struct Reflectors {
    stored: Mat,
    tau: Vec<c64>,
}

impl Reflectors {
    /// Takes reflectors in the storage of geqrf, of which only what lies under the diagonal is
    /// read.
    pub fn new(stored: &Mat, tau: &Mat) -> Self {
        Self { stored: stored.clone(), tau: tau.column(0) }
    }

    pub fn count(&self) -> usize {
        self.tau.len()
    }

    /// Returns `vⱼ`, starting at its leading one.
    fn vector(&self, j: usize) -> Vec<c64> {
        let tail = (j + 1..self.stored.rows).map(|i| self.stored.at(i, j));
        [1.0.into()].into_iter().chain(tail).collect()
    }

    /// Returns `Q C`, or `Qᴴ C` if `adjoint`.
    pub fn times(&self, adjoint: bool, c: &Mat) -> Mat {
        let mut columns = Vec::from_iter((0..c.cols).map(|j| c.column(j)));
        for step in 0..self.count() {
            let j = if adjoint { step } else { self.count() - 1 - step };
            let v = self.vector(j);
            let tau = if adjoint { self.tau[j].conj() } else { self.tau[j] };
            for column in &mut columns {
                let weight = tau * inner(&v, &column[j..]);
                column[j..].iter_mut().zip(&v).for_each(|(x, v)| *x -= weight * v);
            }
        }
        Mat::from_columns(c.rows, c.cols, columns.concat())
    }

    /// Returns the largest `‖Hⱼᴴ Hⱼ − I‖₂`, or NaN.
    pub fn worst_defect(&self) -> f64 {
        let defect = |j: usize| {
            let (v, tau) = (self.vector(j), self.tau[j]);
            let squares = inner(&v, &v).re;
            (tau.norm_sqr() * squares - 2.0 * tau.re).abs() * squares
        };
        let defects: Vec<f64> = match self.stored.rows * self.count() < 1 << 20 {
            true => (0..self.count()).map(defect).collect(),
            false => crate::parallel::map(0..self.count(), defect),
        };
        defects.into_iter().fold(0.0, max_or_nan)
    }
}

fn inner(x: &[c64], y: &[c64]) -> c64 {
    DoubleDouble::dot(x.iter().zip(y).map(|(x, &y)| (x.conj(), y))).rounded()
}
