//! LAPACK's workspace arguments, `work` and `lwork`, and the answers to workspace queries.
//!
//! Scratch comes from the device's pool, so no routine uses its workspace. A query still gets at
//! least what LAPACK documents, since callers check the answer against that, and may pass it to
//! another library.

use std::ffi::c_int;

use tessal::{Field, c64};

use crate::abi::{Array, Checked, Int};

/// The arguments `work` and `lwork`.
pub type Workspace<T> = (Array<T>, Int);

/// Checks `lwork`, puts the least size in `work[0]`, and says whether the call only asks for that.
pub fn is_query<T: Field>(workspace: Workspace<T>, least: usize) -> Checked<bool> {
    is_query_for(workspace, least, least)
}

/// Checks `lwork` against `least`, puts the `advised` size in `work[0]`, and says whether the call
/// only asks for that. If no `lwork` can hold the advised size, it gives `least`, since the routine
/// can run with that.
pub fn is_query_for<T: Field>(
    (work, lwork): Workspace<T>,
    least: usize,
    advised: usize,
) -> Checked<bool> {
    /// The largest 32-bit integer that single precision has.
    const LARGEST: usize = (1 << 31) - 128;
    let (least, query) = (least.max(1), lwork.get() == -1);
    if !query {
        lwork.at_least(least)?;
    }
    work.set(rounded_up(if advised <= LARGEST { advised.max(least) } else { least }));
    Ok(query)
}

/// Checks the three workspaces of a divide-and-conquer driver against their least sizes, writes
/// those, and says whether the call only asks for them. A real routine has no `rwork`.
pub fn are_queries<T: Field>(
    [least, reals, integers]: [usize; 3],
    work: Workspace<T>,
    rwork: Option<Workspace<T::Real>>,
    (iwork, liwork): (Array<c_int>, Int),
) -> Checked<bool> {
    // A -1 in any of the lengths is a query for all of them.
    let lengths = [Some(work.1), rwork.map(|rwork| rwork.1), Some(liwork)];
    let asking = lengths.into_iter().flatten().find(|length| length.get() == -1);
    is_query((work.0, asking.unwrap_or(work.1)), least)?;
    rwork.map(|(rwork, length)| is_query((rwork, asking.unwrap_or(length)), reals)).transpose()?;
    asking.map_or_else(|| liwork.at_least(integers), |_| Ok(0))?;
    iwork.set(integers as c_int);
    Ok(asking.is_some())
}

/// Returns a size as a `T` that is no smaller. Single precision lacks some integers, and the caller
/// will pass this one back as `lwork`.
pub fn rounded_up<T: Field>(size: usize) -> T {
    let nearest = T::from_c64(c64::from(size as f64));
    match nearest.to_c64().re {
        short if short < size as f64 => T::from_c64(f64::from((short as f32).next_up()).into()),
        _ => nearest,
    }
}
