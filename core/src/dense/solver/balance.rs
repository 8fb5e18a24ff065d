//! Balancing: scalings that give the same scaled matrix whatever the units of its rows and columns.
//! They are found on the host, for a matrix that still looks singular once its largest elements are
//! scaled to one. A *line* is a row or a column.
//!
//! Dividing by the largest elements cannot undo a scaling of both sides of a sparse matrix, since
//! each row sees only a few columns. The method of Curtis and Reid (1972) can: it fits the
//! logarithms of the elements by least squares. Here the fit is repeated with less weight on
//! outliers, so that an element which is only rounding noise does not pull on it, and Ruiz's
//! iteration then brings the largest elements to 1.

use crate::base::{Result, host};
use crate::routines::scaling::op::{ilogb, ldexp};

/// A scaling by powers of two: the exponents of the rows, and then those of the columns.
pub(crate) type Exponents = Vec<i32>;

/// How many times the fit is repeated with new weights.
const ROUNDS: usize = 4;
/// The most steps of conjugate gradients in a fit that is to converge.
const GLOBAL_STEPS: usize = 200;
/// The most steps of conjugate gradients in a fit that is only to even out the scales of nearby
/// lines.
const LOCAL_STEPS: usize = 8;
/// The most steps of Ruiz's iteration.
const RUIZ_STEPS: usize = 30;

/// The largest exponent that a usable scaling may have.
const MOST_EXPONENT: i32 = 4000;

/// The range of exponents up to which a change of scaling is not worth another factorization.
pub(crate) const NEGLIGIBLE: i32 = 3;

/// The exponent by which a row must exceed the median to count as heavy, which is to say
/// deliberately weighted.
const HEAVY: i32 = 10;

/// The exponents that bring the large rows of a least-squares problem down to the median of their
/// `sizes`, if any row is [heavy](HEAVY). Small rows stay as they are, since one of them may be
/// nothing but rounding errors.
pub(crate) fn without_heavy_rows(sizes: &[f64]) -> Result<Option<Exponents>> {
    let mut all = host::collect(sizes.iter().filter(|&&size| size > 0.0).map(|&size| ilogb(size)))?;
    let Some(last) = all.len().checked_sub(1) else { return Ok(None) };
    let median = *all.select_nth_unstable(last / 2).1;
    let lowered = |&size: &f64| if size > 0.0 { (median - ilogb(size)).min(0) } else { 0 };
    let has_heavy = all.iter().any(|&exponent| exponent > median + HEAVY);
    has_heavy.then(|| host::collect(sizes.iter().map(lowered))).transpose()
}

/// The scalings that are worth trying for a matrix of an order, with the likeliest first. `entries`
/// gives the row, column and magnitude of each element that is not zero. A scaling close to `tried`
/// is left out.
///
/// The global scaling gives the same matrix whatever powers of two that was scaled by before. But
/// along a chain of unsymmetric elements its exponents drift. If they drift by more than twice the
/// precision's binary `digits`, a local scaling, which only evens out the caller's, goes before it.
pub(crate) fn scalings(
    order: usize,
    entries: impl Iterator<Item = (usize, usize, f64)> + Clone,
    tried: &[i32],
    digits: i32,
) -> Result<Vec<Exponents>> {
    let count = entries.clone().count();
    host::check_available(&[(count, size_of::<Edge>()), (2 * order, 128)])?;
    let entries = entries.map(|(i, j, size)| (i, order + j, size));
    let (canonical, roots) = spanning_forest(2 * order, entries.clone());
    let mut columns_first = vec![0; 2 * order];
    for is_column in [true, false] {
        let mut largest = vec![None; 2 * order];
        for (i, j, size) in entries.clone() {
            let line = &mut largest[if is_column { j } else { i }];
            *line = (*line).max(Some(ilogb(size) + columns_first[j]));
        }
        columns_first
            .iter_mut()
            .zip(largest)
            .for_each(|(exponent, top)| *exponent -= top.unwrap_or(0));
    }
    let [global, local] =
        [(canonical, GLOBAL_STEPS), (columns_first, LOCAL_STEPS)].map(|(start, steps)| {
            let mut edges = Vec::with_capacity(count);
            edges.extend(
                entries.clone().map(|(i, j, size)| Edge::new(i, j, size, start[i] + start[j])),
            );
            let changes = balance(&mut edges, 2 * order, steps);
            centred(
                start
                    .iter()
                    .zip(changes)
                    .map(|(start, change)| start + change.round() as i32)
                    .collect(),
                &roots,
            )
        });
    let mut all =
        if distance(&global, &local) <= 2 * digits { vec![global] } else { vec![local, global] };
    let tried = centred(tried.to_vec(), &roots);
    all.retain(|exponents| {
        distance(exponents, &tried) > NEGLIGIBLE
            && exponents.iter().all(|x| x.abs() <= MOST_EXPONENT)
    });
    Ok(all)
}

/// The largest exponent less the smallest.
pub(crate) fn exponent_range(exponents: impl Iterator<Item = i32> + Clone) -> i32 {
    exponents.clone().max().unwrap_or(0) - exponents.min().unwrap_or(0)
}

/// How far two scalings differ: the range of the differences of their exponents, over the rows or
/// over the columns, whichever is wider.
fn distance(one: &[i32], other: &[i32]) -> i32 {
    let (order, apart) = (one.len() / 2, |line: usize| one[line] - other[line]);
    exponent_range((0..order).map(apart)).max(exponent_range((order..2 * order).map(apart)))
}

/// An element of the matrix, as an edge between its row and its column.
struct Edge {
    /// The lines of the element's row and of its column.
    ends: [u32; 2],
    /// The binary logarithm of the element's magnitude under the starting scaling.
    log: f32,
    /// The element's weight in the least-squares fit.
    weight: f32,
}

impl Edge {
    fn new(row: usize, col: usize, size: f64, exponent: i32) -> Self {
        let mantissa = ldexp(size, -ilogb(size)) as f32;
        Self {
            ends: [row as u32, col as u32],
            log: (ilogb(size) + exponent) as f32 + mantissa.log2(),
            weight: 1.0,
        }
    }

    /// The sum of the numbers of the element's row and of its column.
    fn sum(&self, of_lines: &[f64]) -> f64 {
        of_lines[self.ends[0] as usize] + of_lines[self.ends[1] as usize]
    }
}

/// Exponents that bring the elements of a spanning forest of the lines to between 1 and 2, and the
/// root of each line.
fn spanning_forest(
    lines: usize,
    entries: impl Iterator<Item = (usize, usize, f64)>,
) -> (Exponents, Vec<usize>) {
    // A potential is the exponent of a row, or minus that of a column. Each is kept against its
    // parent's.
    let (mut parents, mut potentials, mut sizes) =
        (Vec::from_iter(0..lines), vec![0i32; lines], vec![1; lines]);
    let find = |parents: &[usize], potentials: &[i32], mut line: usize| {
        let mut potential = 0i32;
        while parents[line] != line {
            (potential, line) = (potential.wrapping_add(potentials[line]), parents[line]);
        }
        (line, potential)
    };
    for (i, j, size) in entries {
        let [(row_root, of_row), (col_root, of_col)] =
            [i, j].map(|line| find(&parents, &potentials, line));
        if row_root != col_root {
            let gap = ilogb(size).wrapping_add(of_row).wrapping_sub(of_col);
            let (child, parent, potential) = match sizes[row_root] < sizes[col_root] {
                true => (row_root, col_root, gap.wrapping_neg()),
                false => (col_root, row_root, gap),
            };
            (parents[child], potentials[child]) = (parent, potential);
            sizes[parent] += sizes[child];
        }
    }
    let of_line = |line| {
        let (root, potential) = find(&parents, &potentials, line);
        // A chain that drifts this far is of no use, and must not overflow on the way to being
        // refused.
        let potential = potential.clamp(-1 << 24, 1 << 24);
        (if 2 * line < lines { potential } else { -potential }, root)
    };
    (0..lines).map(of_line).unzip()
}

/// Moves a factor between the rows and the columns of each connected part, so that the columns'
/// exponents average 0.
fn centred(mut exponents: Exponents, roots: &[usize]) -> Exponents {
    let (order, mut sums) = (roots.len() / 2, vec![(0i64, 0i64); roots.len()]);
    for line in order..2 * order {
        let (sum, count) = &mut sums[roots[line]];
        (*sum, *count) = (*sum + i64::from(exponents[line]), *count + 1);
    }
    for (line, exponent) in exponents.iter_mut().enumerate() {
        let (sum, count) = sums[roots[line]];
        let mean = sum.div_euclid(count.max(1)) as i32;
        *exponent += if line < order { mean } else { -mean };
    }
    exponents
}

/// Finds the changes of the exponents that balance the edges, by fits of at most `steps` each.
fn balance(edges: &mut [Edge], lines: usize, steps: usize) -> Vec<f64> {
    let (mut fitted, mut bounded) = (vec![0.0; lines], Vec::new());
    for _ in 0..ROUNDS {
        fit(edges, &mut fitted, steps);
        bounded = ruiz(edges, fitted.clone());
        for edge in edges.iter_mut() {
            let below = (edge.log + edge.sum(&bounded) as f32) / 4.0;
            edge.weight = 1.0 / (1.0 + below * below);
        }
    }
    bounded
}

/// Brings the scaled logarithms nearer to 0 in the weighted sum of squares, by conjugate gradients
/// with Jacobi's preconditioner.
fn fit(edges: &[Edge], exponents: &mut [f64], steps: usize) {
    let gather = |term: &dyn Fn(&Edge) -> f64| {
        let mut sums = vec![0.0; exponents.len()];
        for edge in edges {
            let term = f64::from(edge.weight) * term(edge);
            edge.ends.iter().for_each(|&line| sums[line as usize] += term);
        }
        sums
    };
    let dot = |x: &[f64], y: &[f64]| x.iter().zip(y).map(|(x, y)| x * y).sum::<f64>();
    let (diagonal, mut residual) =
        (gather(&|_| 1.0), gather(&|edge| -f64::from(edge.log) - edge.sum(exponents)));
    let (mut direction, mut change, mut last) =
        (vec![0.0; residual.len()], vec![0.0; residual.len()], 1.0);
    for _ in 0..steps {
        let scaled = Vec::from_iter(residual.iter().zip(&diagonal).map(|(r, d)| r / d.max(1e-30)));
        let energy = dot(&residual, &scaled);
        if energy < 1e-6 {
            break;
        }
        direction.iter_mut().zip(scaled).for_each(|(p, z)| *p = z + energy / last * *p);
        let image = gather(&|edge| edge.sum(&direction));
        let length = energy / dot(&direction, &image);
        change.iter_mut().zip(&direction).for_each(|(x, p)| *x += length * p);
        residual.iter_mut().zip(image).for_each(|(r, q)| *r -= length * q);
        last = energy;
    }
    exponents.iter_mut().zip(change).for_each(|(exponent, change)| *exponent += change);
}

/// Ruiz's iteration, which brings the largest element of each line to 1.
fn ruiz(edges: &[Edge], mut exponents: Vec<f64>) -> Vec<f64> {
    for _ in 0..RUIZ_STEPS {
        let mut largest = vec![f64::NEG_INFINITY; exponents.len()];
        for edge in edges {
            let log = f64::from(edge.log) + edge.sum(&exponents);
            edge.ends
                .iter()
                .for_each(|&line| largest[line as usize] = largest[line as usize].max(log));
        }
        largest.iter_mut().filter(|top| !top.is_finite()).for_each(|top| *top = 0.0);
        if largest.iter().all(|top| top.abs() < 0.1) {
            break;
        }
        exponents.iter_mut().zip(largest).for_each(|(exponent, top)| *exponent -= top / 2.0);
    }
    exponents
}
