//! What a call made of one member of a batch, and the tests that many routines share.

use std::sync::Arc;

use tessal_core::{Precision, c64};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::oracle::{Accuracy, Mat, THRESHOLD, in_chunks};
use crate::stage::{Form, Image, Site, Storage};

/// One member's inputs and outputs, which a routine's `verify` judges.
pub struct Answer<'a> {
    pub case: &'a Case,
    pub member: usize,
    /// The matrix that each argument stood for before the call.
    pub before: Vec<Mat>,
    pub outputs: Vec<Output>,
    /// The member's pivots, positions or selection.
    pub indices: &'a [usize],
    /// The pivot that the status reports.
    pub failure: Option<usize>,
    /// Whether the answer comes from a workload, which is so large that only a product with a
    /// vector is affordable.
    pub is_workload: bool,
}

/// What an output holds after the call.
#[derive(Clone)]
pub struct Output {
    pub values: Mat,
    pub form: Form,
    pub precision: Precision,
}

impl Answer<'_> {
    /// The matrices that the routine's `N` arguments stood for before the call.
    pub fn before<const N: usize>(&self) -> &[Mat; N] {
        self.before[..].try_into().expect("a routine knows how many arguments it has")
    }

    /// All that the first output holds, inside its stored part or not.
    pub fn output(&self) -> &Mat {
        &self.outputs[0].values
    }

    /// The matrix that the first output stands for.
    pub fn expanded(&self) -> Mat {
        self.output().expanded(self.outputs[0].form.structure)
    }

    /// The value of a 1 × 1 output.
    pub fn value(&self) -> f64 {
        self.output().at(0, 0).re
    }

    /// Whether an input holds NaN or an infinity.
    pub fn has_non_finite(&self, input: &Mat) -> bool {
        matches!(self.case.data, Data::Nan | Data::Infinity) && !input.is_finite()
    }

    /// Passes only outputs that NaN or an infinity has reached.
    pub fn check_propagated(&self) -> Outcome<Accuracy> {
        let is_reached = |output: &Output| {
            output.form.stored().any(|(i, j)| !output.values.at(i, j).is_finite())
        };
        ensure!(
            self.outputs.iter().any(is_reached),
            "NaN or an infinity in the input left a finite output"
        );
        Ok(Accuracy::UNSPECIFIED)
    }

    /// Adds to an accuracy how far apart two right answers may lie, for a well conditioned problem
    /// of order `n` whose solution is `x`.
    pub fn well_conditioned(&self, accuracy: Accuracy, n: usize, x: &Mat) -> Accuracy {
        let max_distance = || {
            let (size, elements) = (x.frobenius(), ((x.rows * x.cols) as f64).sqrt());
            let rounding =
                self.outputs[0].rounding(size.max(elements * self.case.smallest_normal()));
            THRESHOLD * n as f64 * self.case.epsilon() * size + 4.0 * rounding
        };
        Accuracy { max_distance: (!self.is_workload).then(max_distance), ..accuracy }
    }

    /// Passes only a first output that equals `expected` where it is stored.
    pub fn check_equal(&self, expected: &Mat) -> Outcome<Accuracy> {
        self.outputs[0].check_equal(&|i, j| expected.at(i, j))
    }
}

impl Output {
    /// Takes one member from the image of a buffer.
    pub fn of(site: Site, image: &Arc<Image>, member: usize) -> Self {
        let (form, precision, image) = (site.form, image.precision, image.clone());
        let values = Mat::new(form.rows, form.cols, move |i, j| {
            let exists = form.storage == Storage::Full || form.stored_rows(j).contains(&i);
            if exists { image.get(site.index(member, i, j)) } else { 0.0.into() }
        });
        Self { values, form, precision }
    }

    /// The most that storing a sum of this size may change it: half a unit in the last place of a
    /// half, and nothing in the precisions in which sums are formed.
    #[inline]
    pub fn rounding(&self, size: f64) -> f64 {
        match self.precision {
            Precision::F16 => size.max(f64::from(tessal_core::f16::MIN_POSITIVE)) / 2048.0,
            Precision::Bf16 => size.max(f64::from(f32::MIN_POSITIVE)) / 256.0,
            _ => 0.0,
        }
    }

    /// Folds the stored elements in chunks, with threads, by `step(state, i, j, element)`. The
    /// error is that of the first element to give one.
    pub fn try_fold<S: Default + Send>(
        &self,
        step: impl Fn(&mut S, usize, usize, c64) -> Outcome + Sync,
    ) -> Outcome<Vec<S>> {
        let Form { rows, cols, .. } = self.form;
        let states = in_chunks(rows * cols, |run| {
            let mut state = S::default();
            for j in run.start / rows..run.end.div_ceil(rows) {
                let (stored, top) = (self.form.stored_rows(j), j * rows);
                let first = stored.start.max(run.start.saturating_sub(top));
                for i in first..stored.end.min(run.end - top) {
                    step(&mut state, i, j, self.values.at(i, j))?;
                }
            }
            Ok(state)
        });
        states.into_iter().collect()
    }

    /// Passes only an output that equals `expected` where it is stored.
    pub fn check_equal(
        &self,
        expected: &(dyn Fn(usize, usize) -> c64 + Sync),
    ) -> Outcome<Accuracy> {
        self.try_fold(|(), i, j, got| {
            let expected = expected(i, j);
            ensure!(same(got, expected), "element ({i}, {j}) is {got}, not {expected}");
            Ok(())
        })?;
        Ok(Accuracy::EXACT)
    }
}

/// Tests for equality, under which one NaN is as good as another.
pub fn same(x: c64, y: c64) -> bool {
    x == y || (x.is_nan() && y.is_nan())
}
