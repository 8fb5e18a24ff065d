//! Arguments, options and values that the declarations of several families share.

use crate::case::Case;
use crate::problem::{Argument, LINEAR, UNSCALED};
use crate::stage::Storage;
use tessal_core::blas::Side;
use tessal_core::view::Structure;

/// The side of a product or solve, by the case's option.
pub fn side(case: &Case) -> Side {
    case.choose(&[Side::Left, Side::Right])
}

/// The case's triangular structure, with or without a unit diagonal.
pub fn triangular(case: &Case) -> Structure {
    if case.unit { Structure::UnitTriangular(case.uplo) } else { Structure::Triangular(case.uplo) }
}

/// Declares an input whose structure and storage the case's option chooses. The third size is the
/// width of a band.
pub fn any_matrix(case: &Case, name: &'static str) -> Argument {
    use Storage::{Band, Full, Packed};
    use Structure::{General, Hermitian, Symmetric};
    let ([m, n, k], uplo) = (case.size, case.uplo);
    let structure =
        case.choose(&[General, triangular(case), Symmetric(uplo), Hermitian(uplo), General]);
    let (storage, n) = match (
        structure,
        case.choose(&[Full, Full, Band([k; 2]), Full, Packed, Full, Band([1; 2])]),
    ) {
        (General, Band([k, _])) => (Band([k, k / 2]), n),
        (General, _) => (Full, n),
        (Symmetric(_) | Hermitian(_), Full) => (Full, m),
        (_, Full) => (Full, n),
        (_, storage) => (storage, m),
    };
    let a = Argument::input(case, name, 0, move |s| s.with_non_finite(m, n));
    a.stored_as(structure).in_storage(storage).scaling(if case.unit { UNSCALED } else { LINEAR })
}

/// Declares a triangle `to` that is only written, in full or packed storage.
pub fn any_triangle(case: &Case) -> Argument {
    let n = case.size[0];
    let storage = case.choose(&[Storage::Full, Storage::Packed, Storage::Full]);
    let to = Argument::output(case, "to", 1, move |s| s.uniform(n, n));
    to.stored_as(triangular(case)).in_storage(storage).unread_if(true)
}

/// Returns a value that a device would lose if it flushed subnormals to zero.
pub fn subnormal(case: &Case) -> f64 {
    case.smallest_normal() / 8.0
}

/// Element `(i, j)` of the identity.
pub fn identity(i: usize, j: usize) -> f64 {
    f64::from(i == j)
}
