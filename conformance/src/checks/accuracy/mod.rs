//! Checks of accuracy, on problems where an algorithm can be backward stable and still lose the
//! answer.

mod division;
mod functions;
mod graded;
mod long_sums;
mod range;
mod unsymmetric;
mod zeros;

use tessal_core::tuning::Tuning;
use tessal_core::{Field, MatRef, Matrix, Precision, Queue, Result, Scalar, c64};

use super::Trial;
use crate::case::Blocks;
use crate::fused::with_fused;
use crate::oracle::Mat;
use crate::{Effort, Outcome};

/// A check of accuracy that belongs to one routine.
pub struct Check {
    pub routine: &'static str,
    pub title: &'static str,
    pub precisions: &'static [Precision],
    /// The least effort at which it runs.
    pub effort: Effort,
    pub run: fn(&Trial) -> Outcome,
}

pub fn all() -> impl Iterator<Item = &'static Check> {
    [
        range::CHECKS,
        division::CHECKS,
        long_sums::CHECKS,
        graded::CHECKS,
        functions::CHECKS,
        zeros::CHECKS,
        unsymmetric::CHECKS,
    ]
    .into_iter()
    .flatten()
}

/// Makes a [`Check`] of a function that is generic over the field. It runs from the standard effort
/// on, unless another effort is named.
macro_rules! in_fields {
    ($routine:literal, $title:expr, $function:ident) => {
        in_fields!($routine, $title, $function, Standard)
    };
    ($routine:literal, $title:expr, $function:ident, $effort:ident) => {
        $crate::checks::accuracy::Check {
            routine: $routine,
            title: $title,
            precisions: tessal_core::Precision::FIELDS,
            effort: $crate::Effort::$effort,
            run: |trial| {
                tessal_core::with_field!(trial.precision, T => $function::<T>(trial), _ => Ok(()))
            },
        }
    };
}
use in_fields;

/// The largest order that is worth the many launches of tiny blocks.
const SMALL: usize = 8;

/// Runs a check on each way through the drivers that matrices of an order can take: the device's
/// choice, the fused kernels, and tiny blocks.
fn on_every_path(trial: &Trial, order: usize, check: &dyn Fn(&Queue) -> Outcome) -> Outcome {
    let tuning = trial.queue.tuning();
    let is_affordable = trial.effort.pick(false, order <= SMALL, true);
    let mut paths = vec![("by default", tuning.clone())];
    if is_affordable || missing_fused_entries(tuning).is_empty() {
        paths.push(("fused", fused(tuning)?));
    }
    if is_affordable {
        let two_stages = Blocks { left_looking: true, ..Blocks::new(2, 2) };
        paths.push(("in tiny blocks", two_stages.forced_on(tuning)?));
    }
    paths.into_iter().try_for_each(|(path, tuning)| {
        check(&trial.queue.with_tuning(tuning)).map_err(|why| format!("{why}, {path}").into())
    })
}

/// Returns the tuning with the fused kernels chosen.
fn fused(tuning: &Tuning) -> Result<Tuning> {
    with_fused(tuning, true, &missing_fused_entries(tuning))
}

/// Returns tuning entries for the fused kernels of QR and of the eigensolvers that a device could
/// run, but that its tables leave out. They cover one size class, since a processor takes seconds
/// to compile each.
fn missing_fused_entries(tuning: &Tuning) -> String {
    const OPS: [&str; 6] = ["geqrf_fused", "ormqr", "sytrd_fused", "steqr", "gebrd_fused", "bdsqr"];
    const PARAMS: &str = "down = 4, across = 2, threads = 32, held = 200, spare = 56, depth = 4";
    let is_missing = |&op: &&str| {
        tuning.spaces().iter().any(|space| space.routine() == op && space.variant().is_some())
            && tuning
                .entries()
                .iter()
                .all(|entry| entry.routine() != op || entry.variant().is_none())
    };
    let sizes = format!("min = {{ m = 5, n = 5 }}, max = {{ m = {SMALL}, n = {SMALL} }}");
    let entry = |op| {
        format!("{{ routine = '{op}', {sizes}, variant = 'portable', params = {{ {PARAMS} }} }},")
    };
    OPS.into_iter().filter(is_missing).map(entry).collect()
}

/// Copies matrices of one size to the device, as a batch.
pub(super) fn upload<T: Field>(queue: &Queue, members: &[Mat]) -> Result<Matrix<T>> {
    let element = |a: &Mat| Vec::from_iter(a.positions().map(|(i, j)| T::from_c64(a.at(i, j))));
    let values = Vec::from_iter(members.iter().flat_map(element));
    Matrix::batch_from_column_major(queue, members[0].rows, members[0].cols, members.len(), &values)
}

/// Copies each member of a batch to the host.
pub(super) fn download<T: Scalar>(queue: &Queue, a: MatRef<T>) -> Result<Vec<Mat>> {
    let (values, len) = (a.to_column_major(queue)?, a.rows() * a.cols());
    let member = |index: usize| {
        let wide: Vec<c64> = values[index * len..][..len].iter().map(|x| x.to_c64()).collect();
        Mat::from_columns(a.rows(), a.cols(), wide)
    };
    Ok((0..a.count()).map(member).collect())
}

/// The machine epsilon and the range of a precision.
struct Limits {
    epsilon: f64,
    largest: f64,
    least_normal: f64,
}

impl Limits {
    fn of(precision: Precision) -> Self {
        match precision.real() {
            Precision::F64 => {
                Self { epsilon: f64::EPSILON, largest: f64::MAX, least_normal: f64::MIN_POSITIVE }
            }
            _ => Self {
                epsilon: f32::EPSILON.into(),
                largest: f32::MAX.into(),
                least_normal: f32::MIN_POSITIVE.into(),
            },
        }
    }

    fn least_subnormal(&self) -> f64 {
        self.least_normal * self.epsilon
    }
}
