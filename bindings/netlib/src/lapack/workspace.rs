//! The arguments `work` and `lwork`.
//!
//! Scratch comes from the device's pool, so the best workspace is the least that LAPACK accepts.
//! Less is still refused, so that a program that runs here runs on any LAPACK.

use tessal::{Field, c64};

use crate::abi::{Array, Checked, Int};

/// The arguments `work` and `lwork`.
pub type Workspace<T> = (Array<T>, Int);

/// Checks `lwork`, puts the best size in `work[0]`, and says whether the call only asks for that.
pub fn is_query<T: Field>((work, lwork): Workspace<T>, least: usize) -> Checked<bool> {
    let (least, query) = (least.max(1), lwork.get() == -1);
    if !query {
        lwork.at_least(least)?;
    }
    work.set(rounded_up(least));
    Ok(query)
}

/// Single precision lacks some sizes, and the caller will pass this one back.
pub fn rounded_up<T: Field>(size: usize) -> T {
    let nearest = T::from_c64(c64::from(size as f64));
    match nearest.to_c64().re {
        short if short < size as f64 => T::from_c64(f64::from((short as f32).next_up()).into()),
        _ => nearest,
    }
}
