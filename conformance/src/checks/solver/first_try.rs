//! Checks the first try of `linalg::solve`, which passes most members at once and hands the others
//! to `solver::solve`. What it passes must be no worse than that solver's answer would have been.
//!
//! The systems are numbers of few bits in other units, so their solutions and their ranks are
//! known.

use tessal_core::lapack::{Pivots, Status};
use tessal_core::linalg::{self, Factors, Solver};
use tessal_core::solver::{self, Options};
use tessal_core::tuning::{Space, Tuning, VERSION};
use tessal_core::{Error, Field, Matrix, Precision, Queue, Result, c64, with_field};

use super::{epsilon, is_single, relative_error, stored};
use crate::checks::Trial;
use crate::checks::accuracy::{download, upload};
use crate::data::{Source, mix};
use crate::oracle::Mat;
use crate::{Effort, Outcome};

/// The members of each batch.
const MEMBERS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
enum MatrixKind {
    Dominant,
    /// A dominant diagonal, and about two more elements in each row.
    Scattered,
    /// A matrix whose last columns nearly double at each step of LU.
    Growing,
    /// A graph Laplacian, which is singular. Its systems have solutions.
    Laplacian,
}

impl MatrixKind {
    fn sample(self, source: Source, n: usize) -> Mat {
        let small = |i, j| {
            let z = source.at(i, j) * 3.5;
            c64::new(z.re.round(), z.im.round())
        };
        let is_drawn = |i: usize, j: usize| source.index(i * n + j, n) < 2;
        let edge =
            |i, j| f64::from(i != j && (is_drawn(i, j) || j == (i + 1) % n)) * (small(i, j) + 4.0);
        stored(n, n, |i, j| match self {
            Self::Dominant | Self::Scattered if i == j => (23.0 + 2.0 * n as f64).into(),
            Self::Dominant => small(i, j),
            Self::Scattered => small(i, j) * f64::from(is_drawn(i, j)),
            Self::Growing if j + 1 == n => small(i, j) + 11.0,
            Self::Growing => (if i == j { 15.0 } else { -14.0 * f64::from(i > j) }).into(),
            Self::Laplacian if i == j => (0..n).map(|j| edge(i, j)).sum(),
            Self::Laplacian => -edge(i, j),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Units {
    Plain,
    /// Any units for the rows and for the columns, over half the range.
    Wild,
    /// `A` is subnormal, and `X` large.
    TinyMatrix,
    /// `A` is near overflow, and `X` near underflow.
    HugeMatrix,
    /// The first column is so large that the others are subnormal once the rows are scaled.
    HeavyColumn,
    /// The terms of the last equation are subnormal, although its elements are not.
    TinyEquation,
}

impl Units {
    const ALL: [Self; 6] = {
        use Units::*;
        [TinyMatrix, Wild, Plain, HugeMatrix, HeavyColumn, TinyEquation]
    };

    /// The exponents of the factors of row `i` and of column `i`.
    fn exponents(self, precision: Precision, source: Source, n: usize, i: usize) -> [i32; 2] {
        let (top, digits) = if is_single(precision) { (126, 23) } else { (1022, 52) };
        let half = top / 2 - 8;
        match self {
            Self::Plain => [0, 0],
            Self::Wild => {
                [i, n + i].map(|draw| source.index(!draw, 2 * half as usize) as i32 - half)
            }
            Self::TinyMatrix => [-30, 22 - top],
            Self::HugeMatrix => [-8, top],
            Self::HeavyColumn => [-20, if i == 0 { top - 14 } else { -20 }],
            Self::TinyEquation => {
                [if i + 1 == n { 4 - top - digits } else { 0 }, if i == 0 { 0 } else { half }]
            }
        }
    }
}

/// `z 2^power`, for a power that may itself be out of range.
fn shifted(z: c64, power: i32) -> c64 {
    z * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
}

/// A system in other units, with its solution in the original ones.
struct System {
    a: Mat,
    b: Mat,
    x: Mat,
    /// The exponents of the factors of each row and column.
    exponents: Vec<[i32; 2]>,
}

impl System {
    fn new(trial: &Trial, kind: MatrixKind, units: Units, n: usize, member: usize) -> Self {
        let source = Source::plain(mix(trial.seed, member as u64), trial.precision.is_complex());
        let mut a = kind.sample(source, n);
        let whole = |i| [4.0, -5.0, 6.0, 7.0, -3.0][source.index(i, 5)];
        let mut x =
            stored(n, 1, |i, _| (whole(i) + source.index(n + i, 256) as f64 / 256.0).into());
        if units == Units::TinyEquation && kind != MatrixKind::Laplacian {
            // The largest unknown stays out of the last equation. Its terms are rounded when they
            // are subnormal, but their sum is a whole number.
            a = a.with((n - 1, 0), 0.0).with((n - 1, n - 1), 32.0);
            let sum = a.times(&x).at(n - 1, 0);
            let step = (c64::new(sum.re.round(), sum.im.round()) - sum) / 32.0;
            x = x.map(move |i, _, z| if i + 1 == n { z + step } else { z });
        }
        let exponents =
            Vec::from_iter((0..n).map(|i| units.exponents(trial.precision, source, n, i)));
        let b = a.times(&x);
        Self {
            a: stored(n, n, |i, j| shifted(a.at(i, j), exponents[i][0] + exponents[j][1])),
            b: stored(n, 1, |i, _| shifted(b.at(i, 0), exponents[i][0])),
            x,
            exponents,
        }
    }

    /// The relative error of a solution, in the original units.
    fn error(&self, x: &Mat) -> f64 {
        relative_error(
            &stored(x.rows, 1, |i, _| shifted(x.at(i, 0), self.exponents[i][1])),
            &self.x,
        )
    }
}

/// A way to the first try.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Fused,
    Blocked,
    /// From the factors of `Aᴴ`, as the solve with their adjoint.
    Adjoint,
}

impl Route {
    const ALL: [Self; 3] = [Self::Fused, Self::Blocked, Self::Adjoint];

    /// Returns a tuning that leads `linalg::solve` this way.
    fn forced_on(self, tuning: &Tuning) -> Result<Tuning> {
        const OP: &str = "checked_solve";
        let fused = u8::from(self == Self::Fused);
        let mut entries = format!("{{ routine = '{OP}', params.fused = {fused} }},");
        // A processor's tables leave the kernel out, although it can run it.
        let is_kernel = |space: &&Space| space.routine() == OP && space.variant().is_some();
        let kernel = tuning.spaces().iter().find(is_kernel);
        if kernel.is_some_and(|space| !tuning.entries().iter().any(|entry| space.is_for(entry))) {
            entries +=
                &format!("{{ routine = '{OP}', variant = 'portable', params.threads = 32 }}");
        }
        tuning.with_table(&format!("version = {VERSION}\nentry = [{entries}]"))
    }

    /// Solves a batch, and returns each member's solution unless its status has a failure or a
    /// doubt.
    fn solve(
        self,
        trial: &Trial,
        solver: Solver,
        a: &[Mat],
        b: &[Mat],
    ) -> Result<Vec<Option<Mat>>> {
        let queue = &trial.queue.with_tuning(self.forced_on(trial.queue.tuning())?);
        with_field!(trial.precision, T => self.solve_in::<T>(queue, solver, a, b), _ => {
            unreachable!("it is a field")
        })
    }

    fn solve_in<T: Field>(
        self,
        queue: &Queue,
        solver: Solver,
        a: &[Mat],
        b: &[Mat],
    ) -> Result<Vec<Option<Mat>>> {
        let (a, b) = (upload::<T>(queue, a)?, upload::<T>(queue, b)?);
        let (n, count) = (a.rows(), b.count());
        let mut x = Matrix::batch_of_zeros(queue, n, b.cols(), count)?;
        let mut status = Status::new(queue, count)?;
        if self == Self::Adjoint {
            let (adjoint, mut pivots) = (a.view().adjoint(), Pivots::new(queue, n, a.count())?);
            let mut lu = Matrix::batch_of_zeros(queue, n, n, a.count())?;
            let mut shifts = Matrix::batch_of_zeros(queue, n, 1, a.count())?;
            linalg::factor_for_solves(
                queue,
                adjoint,
                lu.view_mut(),
                &mut pivots,
                shifts.view_mut(),
            )?;
            let factors = Factors { lu: lu.view(), pivots: &pivots, shifts: shifts.view() };
            linalg::solve_factored(
                queue,
                solver,
                true,
                adjoint,
                factors,
                b.view(),
                x.view_mut(),
                &mut status,
            )?;
        } else {
            linalg::solve(queue, solver, a.view(), b.view(), x.view_mut(), &mut status)?;
        }
        let pairs = download(queue, x.view())?.into_iter().zip(status.failures(queue)?);
        Ok(pairs.map(|(x, failure)| failure.is_none().then_some(x)).collect())
    }
}

/// Solves by `solver::solve` at full rank, and returns the solution unless there is a failure or a
/// doubt.
fn by_checked_solver<T: Field>(queue: &Queue, system: &System) -> Result<Option<Mat>> {
    let [a, b] = [&system.a, &system.b].map(|one| upload::<T>(queue, std::slice::from_ref(one)));
    let options = Options::default().with_full_rank(true).with_rcond(false).with_error_bound(false);
    match solver::solve(queue, a?.view(), b?.view(), &options) {
        Ok(solution) if solution.check().is_ok() => Ok(download(queue, solution.x.view())?.pop()),
        Ok(_) | Err(Error::Singular { .. } | Error::Inaccurate { .. }) => Ok(None),
        Err(other) => Err(other),
    }
}

/// Makes a batch of systems, and lists its matrices and its right-hand sides.
fn batch(trial: &Trial, kind: MatrixKind, units: Units, n: usize) -> (Vec<System>, [Vec<Mat>; 2]) {
    let systems =
        Vec::from_iter((0..MEMBERS).map(|member| System::new(trial, kind, units, n, member)));
    let sides = systems.iter().map(|system| (system.a.clone(), system.b.clone())).unzip();
    (systems, <[_; 2]>::from(sides))
}

/// Checks that no route is worse than the checked solver, for a kind of matrix in any units.
fn compare(trial: &Trial, kind: MatrixKind, n: usize) -> Outcome {
    let is_singular = kind == MatrixKind::Laplacian;
    let condition = if kind == MatrixKind::Growing { n as f64 } else { 1.0 };
    let limit = 30.0 * condition * epsilon(trial.precision);
    for &units in &Units::ALL[..trial.effort.pick(1, 6, 6)] {
        let (systems, [a, b]) = batch(trial, kind, units, n);
        for route in Route::ALL {
            let what = format!("{kind:?} of order {n} in {units:?} units by the route {route:?}");
            let mut missed = 0;
            for (system, x) in systems.iter().zip(route.solve(trial, Solver::Checked, &a, &b)?) {
                let error = x.map(|x| system.error(&x));
                if error.map_or(is_singular, |error| error <= limit && !is_singular) {
                    continue;
                }
                let other = with_field!(trial.precision, T => {
                    by_checked_solver::<T>(&trial.queue, system)?
                }, _ => None);
                let other = other.map(|x| system.error(&x));
                missed += usize::from(error.is_some() && other.is_none());
                let is_worse =
                    |other: f64| error.is_none_or(|error| error > 10.0 * other || error.is_nan());
                ensure!(
                    is_singular || !other.is_some_and(is_worse),
                    "{what} is off by {error:?}, and by {other:?} from the checked solver"
                );
            }
            // Either one's doubt rests on random signs and on rounding errors, so a few may differ.
            ensure!(
                missed <= MEMBERS / 4,
                "{what} misses {missed} doubts or failures in {MEMBERS}"
            );
        }
    }
    Ok(())
}

pub fn well_posed(trial: &Trial) -> Outcome {
    compare(trial, MatrixKind::Dominant, 4)?;
    compare(trial, MatrixKind::Scattered, 13)?;
    compare(trial, MatrixKind::Growing, if is_single(trial.precision) { 16 } else { 40 })
}

pub fn singular(trial: &Trial) -> Outcome {
    let orders: &[usize] = if trial.effort == Effort::Quick { &[4] } else { &[4, 30] };
    orders.iter().try_for_each(|&n| compare(trial, MatrixKind::Laplacian, n))
}

/// Checks that ordinary systems pass at once, and that a hard member changes no bit of another,
/// whether or not they share their matrix.
pub fn independent(trial: &Trial) -> Outcome {
    let are_same = |x: &Option<Mat>, y: &Option<Mat>| {
        x.as_ref().zip(y.as_ref()).is_some_and(|(x, y)| x.column(0) == y.column(0))
    };
    for (n, route) in [4, 13, 40].into_iter().flat_map(|n| Route::ALL.map(|route| (n, route))) {
        let what = format!("at order {n} by the route {route:?}");
        let source = |member| Source::plain(mix(trial.seed, member), trial.precision.is_complex());
        let mut a = Vec::from_iter(
            (0..4).map(|member| source(member).dominant(n, n).map(|_, _, z| z / 16.0)),
        );
        let mut b = Vec::from_iter((4..8).map(|member| source(member).uniform(n, 1)));
        // A solution that is so near underflow fails the first try.
        let tiny = if is_single(trial.precision) { -115 } else { -1000 };
        b[1] = b[1].map(move |_, _, z| shifted(z, tiny));
        let counts = [1, 4];
        let mut before = Vec::new();
        for count in counts {
            let unchecked = route.solve(trial, Solver::Unchecked, &a[..count], &b)?;
            let checked = route.solve(trial, Solver::Checked, &a[..count], &b)?;
            let passed =
                [0, 2, 3].iter().all(|&member| are_same(&checked[member], &unchecked[member]));
            ensure!(passed, "{what}, an ordinary member of {count} matrices fails the first try");
            before.push(checked);
        }
        // The last two members become hard, one of them with a solution that overflows.
        let huge = if is_single(trial.precision) { 127 } else { 1023 };
        a[2] = a[2].with((0, 0), f64::NAN);
        b[2] = b[2].with((0, 0), f64::NAN);
        b[3] = Mat::constant(n, 1, shifted(c64::ONE, huge));
        for (count, before) in counts.into_iter().zip(before) {
            let after = route.solve(trial, Solver::Checked, &a[..count], &b)?;
            // Above order 32, the hard members of a shared matrix are one system.
            let is_kept = are_same(&after[0], &before[0])
                && ((count == 1 && n > 32) || are_same(&after[1], &before[1]));
            ensure!(is_kept, "{what}, a member of {count} matrices depends on the others");
        }
    }
    Ok(())
}
