//! What the routines of level 2 share: the cost and the large cases of each scheme of storage.

use tessal_core::Uplo;

use crate::case::{Case, Coefficient, Data};
use crate::routines::blas3::gemm::{kernel_cases, zero_coefficients};
use crate::routines::{BLAS_DEFAULTS, Group, Routine};
use crate::stage::{Place, Storage};

/// The defaults for a triangle in full or packed storage, which is read once and multiplied once.
pub const TRIANGLE: Routine = Routine {
    dimensions: &["order"],
    flops: |[n, ..]| n * n,
    traffic: |[n, ..]| n * n / 2.0 + 2.0 * n,
    fixed: || groups(large_triangles(Data::Integers)),
    for_each_kernel: Some(kernel_cases),
    ..BLAS_DEFAULTS
};

/// The defaults for a triangle in band storage.
pub const BAND: Routine = Routine {
    dimensions: &["order", "bandwidth"],
    flops: |[n, k, _]| 2.0 * in_band(n, k),
    traffic: |[n, k, _]| in_band(n, k) + 2.0 * n,
    fixed: || groups(large_bands(Data::Integers)),
    for_each_kernel: None,
    ..TRIANGLE
};

/// Counts the elements of a triangle of order `n` with `k` diagonals besides the main one.
pub fn in_band(n: f64, k: f64) -> f64 {
    let k = k.min(n - 1.0);
    (k + 1.0) * (n - k / 2.0)
}

pub fn band(case: &Case) -> Storage {
    Storage::Band([case.size[1]; 2])
}

/// Makes a large case whose matrix is laid out as `place`.
pub fn large(size: [usize; 3], data: Data, uplo: Uplo, place: Place) -> Case {
    let vectors = Place { by_rows: false, ..place };
    Case { data, uplo, places: [place, vectors, vectors], repeats: 0, ..Case::new(size) }
}

pub fn large_triangles(data: Data) -> Vec<Case> {
    vec![
        large([1030, 0, 0], data, Uplo::Lower, Place::ALIGNED),
        large([520, 0, 0], data, Uplo::Lower, Place::ROWS),
        Case { unit: true, ..large([515, 0, 0], data, Uplo::Upper, Place::ODD) },
        Case { batch: 2, repeats: 2, ..large([300, 0, 0], Data::Random, Uplo::Upper, Place::ROWS) },
    ]
}

pub fn large_bands(data: Data) -> Vec<Case> {
    vec![
        large([70_001, 2, 70_000], data, Uplo::Lower, Place::ALIGNED),
        large([1030, 130, 1025], data, Uplo::Lower, Place::ROWS),
        Case { unit: true, ..large([2050, 33, 2100], data, Uplo::Upper, Place::ODD) },
        Case {
            batch: 2,
            repeats: 2,
            ..large([300, 290, 310], Data::Random, Uplo::Upper, Place::ROWS)
        },
    ]
}

/// The fixed cases of level 2, with a routine's `large` ones.
pub fn groups(large: Vec<Case>) -> Vec<Group> {
    let many = Case { alpha: Coefficient::PerMember, ..Case::new([2, 1, 2]) };
    vec![
        Group::quick(
            "zero alpha and beta",
            zero_coefficients(2).chain(zero_coefficients(33).take(2)),
        ),
        Group::increments(Case::new([9, 3, 7])),
        Group::standard("large", large).sampled(),
        Group::many_members(many).sampled(),
    ]
}
