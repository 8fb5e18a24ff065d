//! The order in which the rows of a Hermitian matrix are reduced.
//!
//! A reflector leaves errors in proportion to the rows that it mixes. Taken from the largest to the
//! smallest, the rows of a graded matrix each keep their own scale, and its small eigenvalues their
//! digits.

use crate::backend::Reused;
use crate::backend::sorted_indices;
use crate::base::{Real, power_of_two};

/// The order that sorts the rows from the largest scale to the smallest, or the identity if all are
/// within a factor of 64. Each row is given as its diagonal element and the size of its largest
/// element.
///
/// A graded matrix is `D H D` with a diagonal `D`, and the scale of row `i` is `D(i)²`. The
/// diagonal element shows that scale unless `H(i, i)` is small, and then the largest element does.
pub fn graded_order<R: Real>(rows: &[[R; 2]]) -> Reused<u32> {
    let most = rows.iter().fold(R::min_positive_value(), |most, row| most.max(row[1]));
    let scale = |i: u32| {
        let [diagonal, largest] = rows[i as usize];
        diagonal.abs().max(largest / most * largest)
    };
    let indices = 0..rows.len() as u32;
    if !indices.clone().any(|i| scale(i) < most * power_of_two(-6, -6)) {
        return indices.collect();
    }
    let descending = sorted_indices(rows.len(), &|i| ((-scale(i as u32)).into(), i));
    descending.iter().map(|&i| i as u32).collect()
}
