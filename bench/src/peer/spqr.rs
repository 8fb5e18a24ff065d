//! The peer of sparse QR: SuiteSparseQR of SuiteSparse 5, on OpenBLAS, through its C interface.

use std::mem::transmute;
use std::time::Instant;

use tessal_core::sparse::SparseMatrix;
use tessal_core::{Field, Precision};

use super::SparseRun;
use super::library::Library;
use super::openblas::OpenBlas;
use crate::{Error, Result};

/// The size of CHOLMOD 3's `cholmod_common`, in 64-bit words.
const COMMON_WORDS: usize = 333;
/// The words of `cholmod_common` that report the peak memory and the time of the factorization.
const PEAK_BYTES: usize = 252;
const FACTOR_SECONDS: usize = 265;

const FIXED: i32 = 0;
const COLAMD: i32 = 2;
const DEFAULT_TOLERANCE: f64 = -2.0;

#[repr(C)]
struct CholmodSparse {
    /// `nrow`, `ncol` and `nzmax`.
    sizes: [usize; 3],
    /// `p`, `i`, `nz`, `x` and `z`: the columns' starts, the rows, null, the values and null.
    arrays: [usize; 5],
    /// `stype`, `itype`, `xtype`, `dtype`, `sorted` and `packed`: here unsymmetric, with 64-bit
    /// indices, real or complex, in double precision, sorted and packed.
    flags: [i32; 6],
}

#[repr(C)]
struct CholmodDense {
    /// `nrow`, `ncol`, `nzmax` and the leading dimension `d`.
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

    /// Solves with the columns in an `order`, or else in that of the library's COLAMD. Returns
    /// `None` in single precision, which the library lacks, and for a wide system, of which it
    /// gives another solution.
    pub fn solve<T: Field>(
        &self,
        a: &SparseMatrix<T>,
        order: Option<&[usize]>,
        b: &[T],
    ) -> Result<Option<SparseRun<T>>> {
        let m = a.rows();
        let n = a.cols();
        let kind = 1 + i32::from(T::PRECISION.is_complex());
        if T::PRECISION.real() != Precision::F64 || m < n {
            return Ok(None);
        }
        let ordering = order.map_or(COLAMD, |_| FIXED);
        let mut positions = Vec::from_iter(0..n);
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
        let rhs = CholmodDense {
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
        let mut common = vec![0u64; COMMON_WORDS];
        // SAFETY: these are the prototypes and structures of this major version, and the solution has `n` elements.
        unsafe {
            let [start, finish] =
                [self.0.address("cholmod_l_start")?, self.0.address("cholmod_l_finish")?]
                    .map(|address| transmute::<usize, Bracket>(address));
            let backslash =
                transmute::<usize, Backslash>(self.0.address("SuiteSparseQR_C_backslash")?);
            let free = transmute::<usize, Free>(self.0.address("cholmod_l_free_dense")?);
            start(common.as_mut_ptr());
            let began = Instant::now();
            let mut solution =
                backslash(ordering, DEFAULT_TOLERANCE, &matrix, &rhs, common.as_mut_ptr());
            let seconds = began.elapsed().as_secs_f64();
            let x = solution
                .as_ref()
                .map(|x| positions.iter().map(|&j| *(x.arrays[0] as *const T).add(j)).collect());
            let factor_seconds = f64::from_bits(common[FACTOR_SECONDS]);
            let peak_bytes = common[PEAK_BYTES] as usize;
            free(&mut solution, common.as_mut_ptr());
            finish(common.as_mut_ptr());
            let x = x.ok_or_else(|| Error::Failed("SuiteSparseQR gave no solution".into()))?;
            Ok(Some(SparseRun { x, seconds, factor_seconds, peak_bytes }))
        }
    }
}
