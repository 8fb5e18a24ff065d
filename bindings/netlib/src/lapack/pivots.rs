//! The arguments `ipiv` of LU and Aasen and `jpvt` of QR, which count from 1.

use std::ffi::c_int;

use crate::abi::{Array, Checked, Info, Positional};

/// Reads the interchanges of a matrix of order `n`, and counts them from 0. The reference would
/// follow a row that is out of range; here that is illegal.
pub fn import(ipiv: Positional<Array<c_int>>, n: usize) -> Checked<Vec<usize>> {
    import_steps(ipiv, n, n)
}

/// [`import`] of only the first `steps` interchanges.
pub fn import_steps(ipiv: Positional<Array<c_int>>, n: usize, steps: usize) -> Checked<Vec<usize>> {
    let row = |row: c_int| usize::try_from(row).ok()?.checked_sub(1).filter(|&row| row < n);
    ipiv.check(|ipiv| ipiv.read(steps).map(row).collect())
}

/// Writes indices that count from 0 as LAPACK's, which count from 1.
pub fn export(ipiv: Array<c_int>, rows: impl IntoIterator<Item = usize>) {
    ipiv.write(rows.into_iter().map(|row| row as c_int + 1));
}

/// Writes the pivots of a factorization, and returns its `info`. A factorization that did not run
/// still gets pivots that are in range.
pub fn write_results(ran: Option<(Info, Vec<usize>)>, ipiv: Array<c_int>, steps: usize) -> Info {
    let (info, rows) = ran.unwrap_or_else(|| (Info::NOT_RUN, (0..steps).collect()));
    export(ipiv, rows);
    info
}
