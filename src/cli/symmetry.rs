//! Whether a matrix is Hermitian to within the rounding of whatever made and wrote it.
//!
//! Each pair of entries is judged against the scales of its row and column, so no variable's units decide.

use rayon::prelude::*;
use tessal::{Field, c64};

use tessal::io::Dense;

/// How far apart the rounding of sums and solves may have left a pair, relative to its scale, in
/// double and in single precision.
const DOUBLE: f64 = 65536.0 * f64::EPSILON;
const SINGLE: f64 = 64.0 * f32::EPSILON as f64;

/// How many entries are inspected to tell how a file was rounded.
const SAMPLE: usize = 10_000;

/// More passes than balancing needs over the whole range.
const MOST_PASSES: usize = 64;

/// Finds a position on or below the diagonal whose entry is further from the conjugate of its
/// mirror image than rounding explains.
pub fn asymmetry_beyond_rounding(a: &Dense) -> Option<(usize, usize)> {
    first_pair(a, |_, x, y| x != y)?;
    let rounding = Rounding::of(a);
    let beyond = |scales: &[f64]| {
        first_pair(a, |(i, j), x, y| !rounding.explains(x, y, scales[i] * scales[j]))
    };
    // The diagonal has the scales of a definite matrix. That of another may be zero.
    beyond(&Vec::from_iter((0..a.rows).map(|i| size(a.get(i, i)).sqrt())))?;
    beyond(&balancing_scales(a))
}

fn size(x: c64) -> f64 {
    x.re.abs().max(x.im.abs())
}

/// How far apart the two entries of a pair may be, as shares of their row's and column's scale and
/// of their size.
struct Rounding {
    of_scale: f64,
    of_size: f64,
}

impl Rounding {
    /// Tells from the digits of the entries how they were computed and printed.
    fn of(a: &Dense) -> Self {
        let off_diagonal = (0..a.cols)
            .flat_map(|j| (0..a.rows).filter(move |&i| i != j).map(move |i| a.get(i, j)));
        let parts = off_diagonal.flat_map(|x| [x.re.abs(), x.im.abs()]);
        let sample = Vec::from_iter(parts.filter(|&x| x != 0.0).take(SAMPLE));
        let counts = Vec::from_iter(sample.iter().map(|&x| significant_digits(x)));
        let digits = counts.iter().copied().max().unwrap_or(0);
        // Counts, and numbers that are mostly short, were not rounded when they were written.
        let are_counts = sample.iter().all(|x| x.fract() == 0.0 && *x < 1e7);
        let are_short =
            digits < 4 || 2 * counts.iter().filter(|&&count| count >= 3).count() <= counts.len();
        let is_stored_single = a.precision().real() == tessal::Precision::F32;
        if are_counts || are_short {
            return Self { of_scale: if is_stored_single { SINGLE } else { DOUBLE }, of_size: 0.0 };
        }
        let last_digit = 10f64.powi(1 - digits);
        let is_single = sample.iter().all(|&x| (f64::from(x as f32) - x).abs() <= last_digit * x);
        // A format has a fixed number of digits, or of decimals.
        Self {
            of_scale: if is_single { SINGLE } else { DOUBLE } + last_digit / 10.0,
            of_size: last_digit,
        }
    }

    /// Whether rounding explains the difference of two entries.
    fn explains(&self, x: c64, y: c64, scale: f64) -> bool {
        let larger = size(x).max(size(y));
        (x - y).modulus() <= self.of_scale * scale.max(larger) + self.of_size * larger
    }
}

/// Counts the digits of the shortest decimal that reads back as a positive number.
fn significant_digits(x: f64) -> i32 {
    format!("{x:e}").bytes().take_while(|&byte| byte != b'e').filter(u8::is_ascii_digit).count()
        as i32
}

/// Finds scales `s` for which the largest `|a(i, j)| / (s(i) s(j))` of each row is about one, by
/// Ruiz's iteration. An entry counts only as far as its mirror image agrees with it.
fn balancing_scales(a: &Dense) -> Vec<f64> {
    let mut scales = vec![1.0; a.rows];
    for _ in 0..MOST_PASSES {
        let largest = |j: usize| {
            let shared = |i| size(a.get(i, j)).min(size(a.get(j, i)));
            let sizes = (0..a.rows).filter(|&i| scales[i] > 0.0).map(|i| shared(i) / scales[i]);
            sizes.fold(0.0, f64::max)
        };
        let next: Vec<f64> =
            (0..a.rows).into_par_iter().map(|j| largest(j).sqrt() * scales[j].sqrt()).collect();
        let has_settled =
            next.iter().zip(&scales).all(|(&new, &old)| new <= 1.1 * old && old <= 1.1 * new);
        scales = next;
        if has_settled {
            break;
        }
    }
    scales
}

/// Finds a position on or below the diagonal whose entry is not the conjugate of its mirror image.
pub fn asymmetry(a: &Dense) -> Option<(usize, usize)> {
    first_pair(a, |_, x, y| x != y)
}

/// Finds the first position on or below the diagonal at which `test` holds of the entry and the
/// conjugate of its mirror image.
fn first_pair(
    a: &Dense,
    test: impl Fn((usize, usize), c64, c64) -> bool + Sync,
) -> Option<(usize, usize)> {
    // A strip of columns and its image, a strip of rows, both use whole cache lines.
    const STRIP: usize = 32;
    (0..a.cols).into_par_iter().step_by(STRIP).find_map_first(|left| {
        (left..a.rows).find_map(|i| {
            let mut cols = left..(i + 1).min(left + STRIP);
            cols.find(|&j| test((i, j), a.get(i, j), a.get(j, i).conj())).map(|j| (i, j))
        })
    })
}
