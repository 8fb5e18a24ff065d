//! The routines that take mixed sizes, called on the arguments that they declare for one size.

use tessal_core::lapack::Status;
use tessal_core::mixed::{self, Pivots};
use tessal_core::{Field, Queue, Result, Uplo};

use super::Operand;
use crate::case::{Case, Data, Factor, Value};
use crate::routines::{getrs::transpose, side};

pub const NAMES: &[&str] = &[
    "gemm",
    "syrk",
    "herk",
    "trsm",
    "potrf",
    "potrs",
    "getrf",
    "getrs",
    "geqrf",
    "gels",
    "syevd",
    "syevd-values",
    "gesdd",
    "gesdd-values",
];

/// The nearest case that a routine takes for a member of a mixed batch.
pub fn suited(routine: &str, case: Case) -> Case {
    let on_host = |factor| match factor {
        Factor::Host(value) | Factor::Device(value) => Factor::Host(value),
        Factor::PerMember => Factor::Host(Value::Random),
    };
    let places =
        case.places.map(|place| crate::stage::Place { broadcast: false, tabled: false, ..place });
    let (case, [m, n, k]) =
        (Case { alpha: on_host(case.alpha), beta: on_host(case.beta), places, ..case }, case.size);
    match routine {
        "getrf" => Case { size: [m; 3], ..case },
        // There is no status, and no other transposition.
        "gels" => {
            let data = if case.data == Data::Singular { Data::Random } else { case.data };
            Case { size: [m.max(n), m.min(n), k], option: 0, data, ..case }
        }
        // The vectors are then the thin ones.
        "gesdd" => Case { uplo: Uplo::Lower, ..case },
        _ => case,
    }
}

/// What a call takes beside its matrices.
pub struct Extras {
    pub status: Status,
    pub pivots: Option<Pivots>,
    /// The `tau` of gels.
    pub tau: Option<Operand>,
}

pub fn call<T: Field>(
    queue: &Queue,
    routine: &str,
    case: &Case,
    operands: &mut [Operand],
    extras: &mut Extras,
) -> Result<()> {
    let Extras { status, pivots, tau } = extras;
    match (routine, operands, pivots, tau) {
        ("gemm", [alpha, a, b, beta, c], ..) => mixed::gemm::<T>(
            queue,
            alpha.value(),
            a.view()?,
            b.view()?,
            beta.value(),
            c.view_mut()?,
        ),
        ("syrk", [alpha, a, beta, c], ..) => {
            mixed::syrk::<T>(queue, alpha.value(), a.view()?, beta.value(), c.triangle_mut()?)
        }
        ("herk", [alpha, a, beta, c], ..) => {
            mixed::herk::<T>(queue, alpha.value(), a.view()?, beta.value(), c.triangle_mut()?)
        }
        ("trsm", [alpha, a, b], ..) => {
            mixed::trsm::<T>(queue, side(case), alpha.value(), a.triangle()?, b.view_mut()?)
        }
        ("potrf", [a], ..) => mixed::potrf::<T>(queue, a.triangle_mut()?, status),
        ("potrs", [factor, b], ..) => mixed::potrs::<T>(queue, factor.triangle()?, b.view_mut()?),
        ("getrf", [a], Some(pivots), _) => mixed::getrf::<T>(queue, a.view_mut()?, pivots, status),
        ("getrs", [lu, b], Some(pivots), _) => {
            mixed::getrs::<T>(queue, transpose(case), lu.view()?, pivots, b.view_mut()?)
        }
        ("geqrf", [a, tau], ..) => mixed::geqrf::<T>(queue, a.view_mut()?, tau.view_mut()?),
        ("gels", [a, b], _, Some(tau)) => {
            mixed::geqrf::<T>(queue, a.view_mut()?, tau.view_mut()?)?;
            mixed::geqrs::<T>(queue, a.view()?, tau.view()?, b.view_mut()?)
        }
        ("syevd" | "syevd-values", [a, values, vectors @ ..], ..) => {
            let vectors = vectors.first_mut().map(Operand::view_mut).transpose()?;
            mixed::heevd::<T>(queue, a.triangle()?, values.view_mut()?, vectors, status)
        }
        ("gesdd" | "gesdd-values", [a, values, vectors @ ..], ..) => {
            let (u, vt) =
                vectors.split_at_mut(vectors.iter().filter(|own| own.argument.name == "u").count());
            let [u, vt] = [u, vt].map(|own| own.first_mut().map(Operand::view_mut).transpose());
            mixed::gesdd::<T>(queue, a.view()?, values.view_mut()?, u?, vt?, status)
        }
        _ => unreachable!("a routine knows its arguments"),
    }
}
