//! OpenBLAS, through its Fortran interface with 32-bit integers.

use std::cell::Cell;
use std::rc::Rc;

use tessal_conformance::Workload;

use super::library::{Blas, Library, factored};
use super::{Peer, Vendor};
use crate::cli::Result;
use crate::cli::bench::case::Case;

pub struct OpenBlas(Library);

impl OpenBlas {
    /// Loads it, with as many threads as the CPU backend has.
    pub fn open() -> Result<Self> {
        let library = Library::open("OpenBLAS", ["libopenblas.so.0"], "install libopenblas0")?;
        let address = library.address("openblas_set_num_threads")?;
        // SAFETY: this is its prototype.
        unsafe {
            let set_threads = std::mem::transmute::<usize, unsafe extern "C" fn(i32)>(address);
            set_threads(rayon::current_num_threads() as i32);
        }
        Ok(Self(library))
    }
}

/// Calls a Fortran routine: the addresses of the arguments, then the length of each option.
macro_rules! fortran {
    ($address:expr, [$($option:expr),*], $($argument:expr),+) => {
        std::mem::transmute::<
            usize,
            unsafe extern "C" fn(
                $(fortran!(@ $option, &u8),)* $(fortran!(@ $argument, usize),)+ $(fortran!(@ $option, usize),)*
            ),
        >($address)($(&$option,)* $($argument,)+ $(fortran!(@length $option),)*)
    };
    (@ $value:expr, $type:ty) => { $type };
    (@length $value:expr) => { 1 };
}

fn at(integer: &i32) -> usize {
    std::ptr::from_ref(integer) as usize
}

/// What a call writes outside the workload.
struct Outputs {
    info: Cell<i32>,
    pivots: Vec<Cell<i32>>,
}

impl Vendor for OpenBlas {
    fn peers(&self, case: &Case, workload: &Workload) -> Result<Vec<Peer>> {
        let Some(blas) =
            Blas::new(case, workload)?.filter(|blas| blas.batch == 1 && !blas.is_half())
        else {
            return Ok(Vec::new());
        };
        let triangles: &[u8] = match blas.routine {
            "potrf" => b"LU",
            "gemm" | "syrk" | "herk" | "trsm" | "potrs" | "getrf" | "getrs" => b"L",
            _ => b"",
        };
        let peer = |&uplo: &u8| {
            let name = format!("{}{}", blas.letter().to_ascii_lowercase(), blas.routine);
            let (address, blas) = (self.0.address(&format!("{name}_"))?, blas.clone());
            let writes_pivots = blas.routine == "getrf";
            let pivots = match writes_pivots {
                true => vec![Cell::new(0); case.shape.m.min(case.shape.n)],
                false => {
                    workload.input_pivots().iter().map(|&row| Cell::new(row as i32 + 1)).collect()
                }
            };
            let outputs = Rc::new(Outputs { info: Cell::new(0), pivots });
            let (written, upper) = (outputs.clone(), uplo == b'U');
            Ok(Peer {
                name: format!("OpenBLAS {name}{}", if upper { " (upper)" } else { "" }),
                call: Box::new(move || {
                    // SAFETY: the address is that of the case's routine, and the stream is idle.
                    unsafe { call(address, &blas, uplo, &written) };
                    Ok(())
                }),
                answer: Box::new(move || {
                    let pivots = outputs.pivots.iter().map(|row| row.get().into());
                    factored(outputs.info.get(), writes_pivots.then(|| pivots.collect()), upper)
                }),
            })
        };
        triangles.iter().map(peer).collect()
    }
}

/// # Safety
/// `f` is the routine that `blas` names, whose operands are in host memory that nothing else is
/// using, and `outputs` has the pivots that it needs.
unsafe fn call(f: usize, blas: &Blas, uplo: u8, outputs: &Outputs) {
    let ([m, n, k], one) = (blas.sizes.each_ref().map(at), blas.one());
    let (info, pivots) = (outputs.info.as_ptr() as usize, outputs.pivots.as_ptr() as usize);
    // SAFETY: the arguments follow reference BLAS and LAPACK, and describe the workload's buffers.
    unsafe {
        match blas.routine {
            "gemm" => {
                let ([a, b, c], [ta, tb]) =
                    (blas.matrices(), blas.transposed.map(|t| b"NT"[usize::from(t)]));
                let [lda, ldb, ldc] = [&a.ld, &b.ld, &c.ld].map(at);
                fortran!(
                    f,
                    [ta, tb],
                    m,
                    n,
                    k,
                    one,
                    a.handle,
                    lda,
                    b.handle,
                    ldb,
                    one,
                    c.handle,
                    ldc
                )
            }
            "potrf" => fortran!(f, [uplo], m, blas.matrices::<1>()[0].handle, m, info),
            "getrf" => fortran!(f, [], m, n, blas.matrices::<1>()[0].handle, m, pivots, info),
            routine => {
                // Both matrices have `m` rows.
                let [a, b] = blas.matrices().map(|matrix| matrix.handle);
                match routine {
                    "trsm" => fortran!(f, [b'L', uplo, b'N', b'N'], m, n, one, a, m, b, m),
                    "potrs" => fortran!(f, [uplo], m, n, a, m, b, m, info),
                    "getrs" => fortran!(f, [b'N'], m, n, a, m, pivots, b, m, info),
                    "syrk" | "herk" => fortran!(f, [uplo, b'N'], m, n, one, a, m, one, b, m),
                    _ => unreachable!("{routine} has no peer"),
                }
            }
        }
    }
}
