//! The residual of `α F₁ ⋯ Fₙ + β C = R`, which is the form of every product, solve and
//! factorization.
//!
//! A small equation is tested column by column in double-double. A large one is multiplied by a
//! random vector, which costs O(n²) and leaves a residual about as long as the Frobenius norm of
//! the whole.

use tessal_core::{Field, c64};

use super::{Accuracy, DoubleDouble, Mat, THRESHOLD, share};
use crate::Outcome;
use crate::case::Data;
use crate::data::mix;
use crate::problem::Answer;

/// The most multiplications spent on testing every element.
const MOST_WORK: usize = 600_000;

/// By Hoeffding's bound, independent errors exceed this multiple of the root of the sum of their
/// squared bounds less than once in 10¹³ rows.
const ROUNDINGS: f64 = 8.0;

/// An equation `α F₁ ⋯ Fₙ + β C = R` that an answer must satisfy.
pub struct Equation {
    alpha: c64,
    factors: Vec<Mat>,
    beta: c64,
    c: Mat,
    right: Mat,
    /// Whether the output is a factor, and not the right side.
    is_solve: bool,
}

/// One element of an equation, or of its product with a vector.
#[derive(Clone, Copy)]
struct Element {
    left: c64,
    right: c64,
    error: f64,
    /// The size of the terms on the left, to which rounding errors are in proportion.
    terms: f64,
    /// The size of the right side.
    size: f64,
}

impl Equation {
    /// Makes `F₁ ⋯ Fₙ = R`.
    pub fn new(factors: &[Mat], right: Mat) -> Self {
        let c = Mat::constant(right.rows, right.cols, 0.0.into());
        Self {
            alpha: 1.0.into(),
            factors: factors.to_vec(),
            beta: 0.0.into(),
            c,
            right,
            is_solve: false,
        }
    }

    /// Makes `F₁ F₂ = R`, where the routine's output is one of the factors.
    pub fn solve(factors: [&Mat; 2], right: Mat) -> Self {
        Self { is_solve: true, ..Self::new(&factors.map(Mat::clone), right) }
    }

    /// Makes `α A B + β C = R`, where a zero `α` or `β` hides any NaN behind it.
    pub fn update(alpha: c64, a: &Mat, b: &Mat, beta: c64, c: &Mat, right: Mat) -> Self {
        let k = if alpha == 0.0.into() { 0 } else { a.cols };
        let product = Self::new(&[a.leading(a.rows, k), b.leading(k, b.cols)], right);
        let c = if beta == 0.0.into() { product.c.clone() } else { c.clone() };
        Self { alpha, beta, c, ..product }
    }

    /// Holds each element of a product of two factors to
    /// `2 ε |r| + 2 (k + 2) ε (|α| |A| |B| + |β| |C|)`, or to no error if the data are integers.
    ///
    /// Against a vector that worst case would let a wrong element through. Errors of either sign
    /// add up to a multiple of `√k`, so that is what a row is allowed there.
    ///
    /// A half is also rounded from its sum. Sums of integers are still exact, so there every device
    /// must round to the same half.
    pub fn check_product(&self, answer: &Answer) -> Outcome<Accuracy> {
        let (k, whole) = (self.factors[0].width() as f64, self.is_small(answer));
        let exact = answer.case.data == Data::Integers && !self.is_solve;
        let epsilon = if exact { 0.0 } else { answer.case.epsilon() };
        let (mut worst, mut squares) = (0.0, 0.0);
        for (index, element) in self.elements(answer).into_iter().enumerate() {
            let Element { left, right, error, terms, .. } = element;
            let limit = match whole {
                true => 2.0 * epsilon * (left.abs1() / 2f64.sqrt() + (k + 2.0) * terms),
                false => THRESHOLD * (k + 2.0).sqrt() * epsilon / 2.0 * terms,
            };
            let limit = limit + self.rounding(answer, &element, whole);
            let (i, j) = (index % self.right.rows, index / self.right.rows);
            let propagated = !left.is_finite() && !right.is_finite();
            ensure!(
                (error <= limit && right.is_finite()) || propagated,
                "{} is {right} against {left}: an error of {error:.2e}, where {limit:.2e} may pass",
                if whole {
                    format!("element ({i}, {j})")
                } else {
                    format!("row {i} times a vector")
                }
            );
            worst = share(error, limit).max(worst);
            squares += limit * limit;
        }
        let max_distance = if exact { 0.0 } else { 2.0 * f64::sqrt(squares) };
        Ok(Accuracy {
            error: worst,
            max_distance: max_distance.is_finite().then_some(max_distance),
        })
    }

    /// Bounds what half a unit in the last place of a half may do to an element. Against a vector
    /// those errors add up to a multiple of the length of the output's row.
    fn rounding(&self, answer: &Answer, element: &Element, whole: bool) -> f64 {
        let root = (self.factors[0].width().max(1) as f64).sqrt();
        let subnormals = (4.0 + root) * answer.case.smallest_normal();
        answer.outputs[0].rounding(match (self.is_solve, whole) {
            (false, true) => element.size,
            (false, false) => ROUNDINGS * element.size.max(answer.case.smallest_normal()),
            (true, true) => element.terms + subnormals,
            (true, false) => ROUNDINGS * (element.terms / root + subnormals),
        })
    }

    /// Applies LAPACK's test, `‖residual‖ / (n u ‖R‖) < 30`, in the Frobenius norm. It also allows
    /// for the rounding of an output in half precision.
    pub fn check_ratio(&self, answer: &Answer, n: usize) -> Outcome<Accuracy> {
        let elements = self.elements(answer);
        let norm = |of: &dyn Fn(&Element) -> f64| {
            elements.iter().map(|element| of(element).powi(2)).sum::<f64>().sqrt()
        };
        let whole = self.is_small(answer);
        let unit = n as f64 * answer.case.epsilon() / 2.0 * norm(&|element| element.size)
            + norm(&|element| self.rounding(answer, element, whole)) / THRESHOLD;
        let ratio = share(norm(&|element| element.error), unit);
        ensure!(
            ratio < THRESHOLD,
            "the residual ratio is {ratio:.3e}, and must be under {THRESHOLD}"
        );
        Ok(Accuracy { error: ratio / THRESHOLD, max_distance: None })
    }

    /// Whether testing every element is affordable.
    fn is_small(&self, answer: &Answer) -> bool {
        let earlier = &self.factors[..self.factors.len() - 1];
        let per_column: usize = earlier.iter().map(|factor| factor.rows * factor.width()).sum();
        !answer.is_workload && per_column * self.right.cols <= MOST_WORK
    }

    fn elements(&self, answer: &Answer) -> Vec<Element> {
        if self.is_small(answer) { self.by_columns() } else { self.by_vector(answer.case.seed) }
    }

    /// Evaluates every element of the equation, in double-double.
    fn by_columns(&self) -> Vec<Element> {
        let modulus = |z: c64| z.norm_sqr().sqrt();
        let a = &self.factors[0];
        let later = self.factors[1..].iter().rev().cloned();
        let b = later.reduce(|b, factor| factor.times(&b)).expect("there are two factors or more");
        let with_moduli = |line: Vec<c64>| Vec::from_iter(line.iter().map(|&z| (z, modulus(z))));
        let row = |i| with_moduli(a.reach(i..i + 1).map(|p| a.at(i, p)).collect());
        let rows = Vec::from_iter((0..a.rows).map(row));
        let mut elements = Vec::new();
        for j in 0..b.cols {
            let column = with_moduli(b.column(j));
            elements.extend(rows.iter().enumerate().map(|(i, row)| {
                let (c, right) = (self.c.at(i, j), self.right.at(i, j));
                let pairs = row.iter().zip(column.iter().skip(a.reach(i..i + 1).start));
                let product = DoubleDouble::dot(pairs.clone().map(|(x, y)| (x.0, y.0)));
                let moduli: f64 = pairs.map(|(x, y)| x.1 * y.1).sum();
                let left = product.times(self.alpha).plus(self.beta, c);
                Element {
                    left: left.rounded(),
                    right,
                    error: modulus(left.plus(-right, 1.0.into()).rounded()),
                    terms: modulus(self.alpha) * moduli + modulus(self.beta * c),
                    size: modulus(right),
                }
            }));
        }
        elements
    }

    /// Evaluates the product of the equation with a random vector.
    fn by_vector(&self, seed: u64) -> Vec<Element> {
        // Sizes from a half to one with few bits, so that integer data stay exact.
        let x = Vec::from_iter((0..self.right.cols).map(|j| {
            let draw = (mix(seed, j as u64) as i64 >> 54) as f64 / 1024.0;
            c64::from(draw + 0.5f64.copysign(draw))
        }));
        let (mut vector, mut later_norms) = (x.clone(), self.alpha.norm());
        for factor in self.factors[1..].iter().rev() {
            let squares: Vec<f64>;
            (vector, squares) = factor.times_vector(&vector).into_iter().unzip();
            later_norms *= squares.iter().sum::<f64>().sqrt();
        }
        // A row of a band meets only its share of the later factors.
        later_norms *= share(self.factors[0].width() as f64, self.factors[0].cols as f64).sqrt();
        let product = self.factors[0].times_vector(&vector);
        let right = self.right.times_vector(&x);
        let c_cols = if self.beta == 0.0.into() { 0 } else { self.c.cols };
        let c = self.c.leading(self.c.rows, c_cols).times_vector(&x);
        let element = |i: usize| {
            let left = self.alpha * product[i].0 + self.beta * c[i].0;
            Element {
                left,
                right: right[i].0,
                error: (left - right[i].0).norm(),
                terms: product[i].1.sqrt() * later_norms + self.beta.norm() * c[i].1.sqrt(),
                size: right[i].1.sqrt(),
            }
        };
        (0..self.right.rows).map(element).collect()
    }
}
