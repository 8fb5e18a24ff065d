//! SuiteSparseQR of SuiteSparse 5, on OpenBLAS, through its C interface.

use std::mem::transmute;
use std::time::Instant;

use tessal_core::sparse::SparseMatrix;
use tessal_core::{Field, Precision};

use super::SparseRun;
use super::library::Library;
use super::openblas::OpenBlas;
use crate::{Error, Result};

/// CHOLMOD 3's `cholmod_common` in words, and where it reports.
const COMMON: usize = 333;
const PEAK_BYTES: usize = 252;
const FACTOR_SECONDS: usize = 265;

const FIXED: i32 = 0;
const COLAMD: i32 = 2;
const DEFAULT_TOLERANCE: f64 = -2.0;

#[repr(C)]
struct CholmodSparse {
    /// Rows, columns and entries.
    sizes: [usize; 3],
    /// Starts, indices, none, values and none.
    arrays: [usize; 5],
    /// Unsymmetric, with 64-bit indices, of a kind of values, in double precision, sorted and packed.
    flags: [i32; 6],
}

#[repr(C)]
struct CholmodDense {
    /// Rows, columns, elements and the leading dimension.
    sizes: [usize; 4],
    arrays: [usize; 2],
    flags: [i32; 2],
}

pub struct Spqr(Library);

impl Spqr {
    pub fn open() -> Result<Self> {
        OpenBlas::open()?;
        Library::open("SuiteSparseQR", ["libspqr.so.2"], "install libsuitesparse-dev").map(Self)
    }

    /// Solves with the columns in an order, or else by its own COLAMD. It has no single precision, and its solution
    /// of a wide system is another.
    pub fn solve<T: Field>(
        &self,
        a: &SparseMatrix<T>,
        order: Option<&[usize]>,
        b: &[T],
    ) -> Result<Option<SparseRun<T>>> {
        let (m, n, kind) = (a.rows(), a.cols(), 1 + i32::from(T::PRECISION.is_complex()));
        if T::PRECISION.real() != Precision::F64 || m < n {
            return Ok(None);
        }
        let (ordering, mut positions) = (order.map_or(COLAMD, |_| FIXED), Vec::from_iter(0..n));
        order.into_iter().flatten().enumerate().for_each(|(position, &j)| positions[j] = position);
        let a =
            SparseMatrix::from_triplets(m, n, a.triplets().map(|(i, j, x)| (i, positions[j], x)))?;
        let arrays = [
            a.starts().as_ptr() as usize,
            a.indices().as_ptr() as usize,
            0,
            a.values().as_ptr() as usize,
            0,
        ];
        let matrix =
            CholmodSparse { sizes: [m, n, a.values().len()], arrays, flags: [0, 2, kind, 0, 1, 1] };
        let side = CholmodDense {
            sizes: [m, 1, m, m],
            arrays: [b.as_ptr() as usize, 0],
            flags: [kind, 0],
        };
        type Bracket = unsafe extern "C" fn(*mut u64) -> i32;
        type Backslash = unsafe extern "C" fn(
            i32,
            f64,
            &CholmodSparse,
            &CholmodDense,
            *mut u64,
        ) -> *mut CholmodDense;
        type Free = unsafe extern "C" fn(&mut *mut CholmodDense, *mut u64) -> i32;
        let mut common = vec![0u64; COMMON];
        // SAFETY: these are the prototypes and structures of this major version, and the solution has `n` elements.
        unsafe {
            let [start, finish] =
                [self.0.address("cholmod_l_start")?, self.0.address("cholmod_l_finish")?]
                    .map(|own| transmute::<usize, Bracket>(own));
            let backslash =
                transmute::<usize, Backslash>(self.0.address("SuiteSparseQR_C_backslash")?);
            let free = transmute::<usize, Free>(self.0.address("cholmod_l_free_dense")?);
            start(common.as_mut_ptr());
            let began = Instant::now();
            let mut solution =
                backslash(ordering, DEFAULT_TOLERANCE, &matrix, &side, common.as_mut_ptr());
            let seconds = began.elapsed().as_secs_f64();
            let x = solution
                .as_ref()
                .map(|x| positions.iter().map(|&j| *(x.arrays[0] as *const T).add(j)).collect());
            let (factor_seconds, peak_bytes) =
                (f64::from_bits(common[FACTOR_SECONDS]), common[PEAK_BYTES] as usize);
            free(&mut solution, common.as_mut_ptr());
            finish(common.as_mut_ptr());
            let x = x.ok_or_else(|| Error::Failed("SuiteSparseQR gave no solution".into()))?;
            Ok(Some(SparseRun { x, seconds, factor_seconds, peak_bytes }))
        }
    }
}
