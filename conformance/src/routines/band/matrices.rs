//! The matrices of the band routines, their storage, and the tests of their factors and solutions.
//! The tests take time in proportion to the band, so they serve a system of any length.

use tessal_core::lapack::{Bandwidths, Transpose};
use tessal_core::view::Structure;
use tessal_core::{Field, Uplo, c64};

use crate::Outcome;
use crate::case::{Case, Data};
use crate::data::Source;
use crate::oracle::{Accuracy, Mat, THRESHOLD, max_or_nan, share};
use crate::problem::{Answer, Argument};
use crate::stage::{Place, Spacing, Storage};

/// The widths of a case's band. Its third size is the wider one, and its option narrows one side.
pub fn widths(case: &Case) -> Bandwidths {
    let k = case.size[2];
    let (below, above) = [(k, k), (k, k / 3), (k / 2, k), (k, 0), (0, k)][case.option / 3 % 5];
    Bandwidths::new(below, above)
}

/// The source of the member's matrix, which is the first argument. An input may repeat in a batch.
pub fn source(answer: &Answer, argument: &str) -> Source {
    let distinct = match answer.case.places[0] {
        _ if answer.outputs.len() == answer.before.len() => usize::MAX,
        Place { broadcast: true, tabled, .. } => 1 + usize::from(tabled),
        _ => usize::MAX,
    };
    Source::new(answer.case, argument, answer.member % distinct)
}

/// The column that is zero, or the pivot that is not positive, in a member that is to fail.
pub fn failing_column(source: Source, order: usize) -> Option<usize> {
    (source.has(Data::Singular) && order > 0).then(|| source.index(0, order))
}

/// Puts a member's NaN or infinity on the diagonal.
fn spoiled(source: Source, a: Mat) -> Mat {
    let place = source.index(1, a.rows.min(a.cols));
    source.non_finite().map_or(a.clone(), |value| a.with((place, place), value))
}

/// Makes a band matrix with no diagonal dominance.
///
/// A random band that is lopsided has an inverse that grows exponentially, and soon overflows. So
/// the matrix is a dominant one, whose rows are exchanged in pairs wherever the band lets them.
/// That leaves a tridiagonal matrix with a tiny diagonal, which `IllConditioned` makes zero. It
/// also gives its columns wild units. `Random` elements fill a band that is not lopsided.
pub fn general(source: Source, m: usize, n: usize, widths: Bandwidths) -> Mat {
    let Bandwidths { below, above } = widths;
    let (apart, order) = (below.min(above), m.min(n));
    let is_hard = source.is_of(Data::IllConditioned);
    let zero = failing_column(source, order);
    let partner = move |i: usize| match i.checked_div(apart) {
        Some(block) if block % 2 == 1 && i < order => i - apart,
        Some(block) if block % 2 == 0 && i + apart < order => i + apart,
        _ => i,
    };
    let a = Mat::new(m, n, move |i, j| {
        let z = source.at(i, j);
        let value = match j == partner(i) {
            _ if zero == Some(j) => 0.0.into(),
            _ if source.is_of(Data::Random) && below == above => z,
            true => z + 2f64.copysign(z.re),
            false if is_hard && i == j => 0.0.into(),
            false => z * 0.5 / widths.rows() as f64,
        };
        value * unit_of_column(source, j)
    });
    spoiled(source, a).banded([below, above])
}

/// The power of two by which a column of a [`general`] matrix is scaled.
fn unit_of_column(source: Source, j: usize) -> f64 {
    if source.is_of(Data::IllConditioned) {
        2f64.powi(source.index(j + 2, 41) as i32 - 20)
    } else {
        1.0
    }
}

/// Makes a Hermitian band matrix that is positive definite, unless the member is to fail.
pub fn definite(source: Source, n: usize, k: usize) -> Mat {
    let failing = failing_column(source, n);
    let a = Mat::new(n, n, move |i, j| {
        let z = source.at(i.max(j), i.min(j));
        let value = match i.cmp(&j) {
            std::cmp::Ordering::Equal if failing == Some(j) => c64::from(-z.re.abs()),
            std::cmp::Ordering::Equal => (2.0 + z.re.abs()).into(),
            std::cmp::Ordering::Greater => z * 0.6 / k as f64,
            std::cmp::Ordering::Less => z.conj() * 0.6 / k as f64,
        };
        value * (unit_of_column(source, i) * unit_of_column(source, j)).sqrt()
    });
    spoiled(source, a).banded([k, k])
}

/// Gives an argument LAPACK's band storage, which is always by columns. Strides still vary.
pub fn in_band(mut argument: Argument, widths: Bandwidths) -> Argument {
    if argument.place.by_rows {
        argument.place = Place { by_rows: false, spacing: Spacing::Strided, ..argument.place };
    }
    argument.in_storage(Storage::Band([widths.below, widths.above]))
}

/// Gives an argument the storage of the case's triangle of a band, with `structure`.
pub fn in_triangle(argument: Argument, case: &Case, structure: fn(Uplo) -> Structure) -> Argument {
    in_band(argument, Bandwidths::new(case.size[2], case.size[2])).stored_as(structure(case.uplo))
}

/// The widths of the LU factors of a band.
pub fn with_fill(widths: Bandwidths) -> Bandwidths {
    Bandwidths::new(widths.below, widths.below + widths.above)
}

/// LU factors as band storage has them, with each interchange between two columns of `L`.
pub struct BandLu<'a> {
    pub factors: Mat,
    pub widths: Bandwidths,
    pub pivots: &'a [usize],
}

impl BandLu<'_> {
    /// Multiplies the factors out, in column `j`. It returns the first row that this reaches, and
    /// the column from there on.
    fn column(&self, j: usize) -> (usize, Vec<c64>) {
        let Bandwidths { below, above } = with_fill(self.widths);
        let (m, top) = (self.factors.rows, j.saturating_sub(above));
        let steps = top..self.pivots.len().min(j + 1);
        let of_u = |i| if steps.contains(&i) { self.factors.at(i, j) } else { 0.0.into() };
        let mut column = Vec::from_iter((top..m.min(j + below + 1)).map(of_u));
        for step in steps.rev() {
            let x = column[step - top];
            (step + 1..m.min(step + below + 1))
                .for_each(|i| column[i - top] += self.factors.at(i, step) * x);
            column.swap(step - top, self.pivots[step] - top);
        }
        (top, column)
    }

    /// Judges the factors of `a`, column by column, and their pivots and status.
    pub fn check(&self, answer: &Answer, a: &Mat, source: Source) -> Outcome<Accuracy> {
        let (below, epsilon) = (self.widths.below, answer.case.epsilon());
        for (step, &row) in self.pivots.iter().enumerate() {
            ensure!(
                (step..a.rows.min(step + below + 1)).contains(&row),
                "pivot {step} is row {row}"
            );
        }
        if source.non_finite().is_some() && !self.pivots.is_empty() {
            return answer.check_propagated();
        }
        let zero = (0..self.pivots.len()).find(|&j| self.factors.at(j, j) == 0.0.into());
        check_failure(answer, zero)?;
        check_failure(answer, failing_column(source, self.pivots.len()))?;
        let mut worst = 0.0;
        for j in sampled_columns(answer, a.cols) {
            for i in (j + 1..a.rows.min(j + below + 1)).filter(|_| j < self.pivots.len()) {
                let pivot = self.factors.at(j, j);
                let rival = self.factors.at(i, j) * pivot;
                let is_largest = rival.abs1() <= pivot.abs1() * (1.0 + 8.0 * epsilon);
                ensure!(is_largest, "pivot {j} is {pivot}, but row {i} had {rival}");
            }
            let (top, product) = self.column(j);
            let sum =
                |of: &dyn Fn(usize) -> c64| (0..product.len()).map(|t| of(t).norm()).sum::<f64>();
            let limit = THRESHOLD * self.widths.rows() as f64 * epsilon / 2.0;
            let error =
                share(sum(&|t| product[t] - a.at(top + t, j)), limit * sum(&|t| a.at(top + t, j)));
            ensure!(error <= 1.0, "column {j} of L U − A is {error:.3e} of what may pass");
            worst = error.max(worst);
        }
        Ok(Accuracy { error: worst, max_distance: None })
    }

    /// Judges a solution with the factors of a square matrix, or with their transpose or adjoint.
    pub fn check_solution(
        &self,
        answer: &Answer,
        transpose: Transpose,
        b: &Mat,
    ) -> Outcome<Accuracy> {
        // Interchanges may carry a row of the product far down, so it is applied, and not formed.
        let (n, Bandwidths { below, above }) = (b.rows, with_fill(self.widths));
        let at = |i, j| match transpose {
            Transpose::Adjoint => self.factors.at(i, j).conj(),
            _ => self.factors.at(i, j),
        };
        let under = |j: usize| j + 1..n.min(j + below + 1);
        let multiply = |mut x: Vec<c64>, at: &dyn Fn(usize, usize) -> c64| {
            if transpose == Transpose::No {
                (0..n)
                    .for_each(|i| x[i] = (i..n.min(i + above + 1)).map(|j| at(i, j) * x[j]).sum());
                for j in (0..n).rev() {
                    let pivot = x[j];
                    under(j).for_each(|i| x[i] += at(i, j) * pivot);
                    x.swap(j, self.pivots[j]);
                }
            } else {
                for j in 0..n {
                    x.swap(j, self.pivots[j]);
                    x[j] = under(j).fold(x[j], |sum, i| sum + at(i, j) * x[i]);
                }
                for j in (0..n).rev() {
                    x[j] = (j.saturating_sub(above)..=j).map(|i| at(i, j) * x[i]).sum();
                }
            }
            x
        };
        check_residuals(answer, b, answer.output(), self.widths.rows(), &|x| {
            let sizes = x.iter().map(|z| z.norm().into()).collect();
            let terms = multiply(sizes, &|i, j| at(i, j).norm().into());
            (multiply(x, &at), terms.iter().map(|z| z.re).fold(0.0, max_or_nan))
        })
    }
}

/// The columns of a factorization to test: all, or in a workload a few thousand.
fn sampled_columns(answer: &Answer, n: usize) -> impl Iterator<Item = usize> {
    let work = n * answer.case.batch * answer.case.size[2].max(1);
    (0..n).step_by(if answer.is_workload { work / 100_000 + 1 } else { 1 })
}

/// Passes only a status that names this pivot.
pub fn check_failure(answer: &Answer, expected: Option<usize>) -> Outcome {
    let failure = answer.failure;
    ensure!(failure == expected, "the status reports pivot {failure:?}, not {expected:?}");
    Ok(())
}

/// Judges `A = L D Lᴴ`, element by element, where `d` gives `D`. It also judges the status.
pub fn check_hermitian_factors(
    answer: &Answer,
    [a, l]: [&Mat; 2],
    d: &dyn Fn(usize) -> f64,
    (k, source): (usize, Source),
) -> Outcome<Accuracy> {
    let mut failing = failing_column(source, a.rows);
    match source.non_finite().filter(|_| a.rows > 0) {
        Some(value) if value.is_nan() => failing = Some(source.index(1, a.rows)),
        Some(_) => return answer.check_propagated(),
        None => {}
    }
    check_failure(answer, failing)?;
    let (order, mut worst) = (failing.unwrap_or(a.rows), 0.0);
    for j in sampled_columns(answer, order) {
        for i in j..order.min(j + k + 1) {
            let terms = (i.saturating_sub(k)..=j).map(|p| l.at(i, p) * d(p) * l.at(j, p).conj());
            let size = a.at(i, i).re.sqrt() * a.at(j, j).re.sqrt();
            let limit = THRESHOLD * (k + 1) as f64 * answer.case.epsilon() / 2.0 * size;
            let error = share((terms.sum::<c64>() - a.at(i, j)).norm(), limit);
            ensure!(
                error <= 1.0,
                "element ({i}, {j}) of the product is {error:.3e} of what may pass"
            );
            worst = error.max(worst);
        }
    }
    Ok(Accuracy { error: worst, max_distance: None })
}

/// Judges the solution of a system whose matrix is the product of some bands.
///
/// The residual is measured against `‖|A| |x|‖`, which the units of the columns do not change.
pub fn check_solution(answer: &Answer, factors: &[&Mat], b: &Mat, x: &Mat) -> Outcome<Accuracy> {
    check_residuals(answer, b, x, factors[0].width(), &|x| {
        let mut both = Vec::from_iter(x.into_iter().map(|z| (z, z.norm())));
        for factor in factors.iter().rev() {
            both = factor.fold_rows(|(sum, terms): &mut (c64, f64), _, j, z| {
                (*sum, *terms) = (*sum + z * both[j].0, *terms + z.norm() * both[j].1);
            });
        }
        let terms = both.iter().map(|pair| pair.1).fold(0.0, max_or_nan);
        (both.into_iter().map(|pair| pair.0).collect(), terms)
    })
}

/// Holds each column to `‖A x − b‖ ≤ 30 √w u ‖|A| |x|‖` for a band of `w` diagonals, whatever its
/// order. `multiply` gives `A x` and that last norm.
fn check_residuals(
    answer: &Answer,
    b: &Mat,
    x: &Mat,
    width: usize,
    multiply: &dyn Fn(Vec<c64>) -> (Vec<c64>, f64),
) -> Outcome<Accuracy> {
    let (unit, mut worst) = ((width as f64).sqrt() * answer.case.epsilon() / 2.0, 0.0);
    for j in 0..if answer.is_workload { x.cols.min(2) } else { x.cols } {
        let (b, x) = (b.column(j), x.column(j));
        let [is_finite, is_solved] = [&b, &x].map(|of| of.iter().all(|z| z.is_finite()));
        ensure!(is_finite == is_solved, "column {j} is finite in just one of B and X");
        let (product, terms) = multiply(x);
        let residual = product.iter().zip(&b).map(|(y, b)| (y - b).norm()).fold(0.0, max_or_nan);
        let error = if is_finite { share(residual, THRESHOLD * unit * terms) } else { 0.0 };
        ensure!(error <= 1.0, "the backward error of column {j} is {error:.3e} of what may pass");
        worst = error.max(worst);
    }
    Ok(Accuracy { error: worst, max_distance: None })
}

/// Judges the status and the last output of a solver that keeps no factors.
pub fn check_solver(answer: &Answer, a: &Mat, source: Source) -> Outcome<Accuracy> {
    let (b, x) = (answer.before.last(), answer.outputs.last());
    let (b, x) = b.zip(x.map(|x| &x.values)).expect("a solver has right-hand sides");
    match source.non_finite().filter(|_| a.rows > 0) {
        Some(value) if value.is_nan() && b.cols > 0 => return answer.check_propagated(),
        // An infinite pivot makes its unknown zero, which is the limit.
        Some(_) => return Ok(Accuracy::UNSPECIFIED),
        None => check_failure(answer, failing_column(source, a.rows))?,
    }
    if answer.failure.is_some() {
        return if b.cols > 0 { answer.check_propagated() } else { Ok(Accuracy::UNSPECIFIED) };
    }
    check_solution(answer, &[a], b, x)
}

/// Judges the solution of a solver whose `factors` have passed, unless those were to fail.
pub fn and_solution(
    answer: &Answer,
    factors: Accuracy,
    a: &Mat,
    source: Source,
) -> Outcome<Accuracy> {
    if answer.failure.is_some() || source.non_finite().is_some() {
        return Ok(factors);
    }
    Ok(factors.and(check_solver(answer, a, source)?))
}
