//! Errors as they pass between the members of a grid.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::Error;
use crate::queue::lock;

/// The same failure, at a later member or pivot.
pub fn shifted(error: Error, members: usize, pivots: usize) -> Error {
    match error {
        Error::Singular { member, pivot } => {
            Error::Singular { member: member + members, pivot: pivot + pivots }
        }
        Error::NotPositiveDefinite { member, pivot } => {
            Error::NotPositiveDefinite { member: member + members, pivot: pivot + pivots }
        }
        Error::NotFinite { member } => not_finite(member + members),
        Error::NotConverged { member } => Error::NotConverged { member: member + members },
        other => other,
    }
}

pub fn not_finite(member: usize) -> Error {
    Error::NotFinite { member }
}

/// An error as text, for another process of the same program.
pub fn encode(error: &Error) -> String {
    match error {
        Error::InvalidArgument { argument, cause } => format!("a{argument}\0{cause}"),
        Error::Singular { member, pivot } => format!("s{member}\0{pivot}"),
        Error::NotPositiveDefinite { member, pivot } => format!("d{member}\0{pivot}"),
        Error::NotFinite { member } => format!("f{member}\0"),
        Error::NotConverged { member } => format!("c{member}\0"),
        Error::Inaccurate { member, cause } => format!("i{member}\0{cause}"),
        Error::UnsupportedPrecision { device, precision } => format!("p{precision}\0{device}"),
        Error::OutOfMemory { bytes } => format!("m{bytes}\0"),
        Error::UnknownDevice { name, expected } => format!("u{name}\0{expected}"),
        Error::Device { message } => format!("v\0{message}"),
        Error::Tuning { cause } => format!("t\0{cause}"),
    }
}

/// The inverse of [`encode`].
pub fn decode(text: &str) -> Option<Error> {
    static TEXTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let lasting = |text: &str| {
        let mut known = lock(&TEXTS);
        let text = known.get(text).copied().unwrap_or_else(|| text.to_owned().leak());
        known.insert(text);
        text
    };
    let (kind, fields) = text.split_at_checked(1)?;
    let (first, second) = fields.split_once('\0')?;
    let (number, pivot, text) = (first.parse().ok(), second.parse().ok(), second.to_owned());
    Some(match kind {
        "a" => Error::invalid(lasting(first), text),
        "i" => Error::Inaccurate { member: number?, cause: lasting(second) },
        "s" => Error::Singular { member: number?, pivot: pivot? },
        "d" => Error::NotPositiveDefinite { member: number?, pivot: pivot? },
        "f" => not_finite(number?),
        "c" => Error::NotConverged { member: number? },
        "p" => Error::UnsupportedPrecision { device: text, precision: first.parse().ok()? },
        "m" => Error::out_of_memory(number?),
        "u" => Error::UnknownDevice { name: first.to_owned(), expected: text },
        "t" => Error::Tuning { cause: text },
        _ => Error::device(text),
    })
}
