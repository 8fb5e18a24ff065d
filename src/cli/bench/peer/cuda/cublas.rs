//! The calls to cuBLAS, in its default math mode, which uses no TF32.

use tessal::Precision;

use super::{LEFT, LOWER, NON_UNIT, PLAIN, Session, TRANSPOSED};
use crate::cli::Result;
use crate::cli::bench::peer::Peer;
use crate::cli::bench::peer::library::{Blas, invoke};

// `cudaDataType_t`, `cublasComputeType_t` and `cublasGemmAlgo_t`.
const F16: i32 = 2;
const BF16: i32 = 14;
const SUM_IN_F32: i32 = 68;
const BEST: i32 = -1;

pub fn peer(session: Session, blas: Blas) -> Peer {
    let form = if blas.batch > 1 { "StridedBatched" } else { "_v2" };
    let name = match blas.is_half() {
        true => format!("cublasGemm{}Ex", form.trim_end_matches("_v2")),
        false => format!("cublas{}{}{form}", blas.letter(), blas.routine),
    };
    Peer::new(format!("cuBLAS {}", name.trim_end_matches("_v2")), move || {
        call(session, &name, &blas)
    })
}

fn call(Session { library, handle }: Session, name: &str, blas: &Blas) -> Result<()> {
    let ([m, n, k], one) = (blas.sizes, blas.one());
    let [ta, tb] = blas.transposed.map(|transposed| if transposed { TRANSPOSED } else { PLAIN });
    let half = if blas.precision == Precision::F16 { F16 } else { BF16 };
    // SAFETY: these are the prototypes in cublas_api.h. The scalars are on the host, the buffers
    // have the sizes given, and the call is in Tessal's own stream.
    unsafe {
        match blas.routine {
            "gemm" if blas.is_half() && blas.batch == 1 => {
                let [a, b, c] = blas.matrices();
                invoke!(library, name, handle => usize, ta => i32, tb => i32,
                    m => i32, n => i32, k => i32, one => usize,
                    a.handle => usize, half => i32, a.ld => i32,
                    b.handle => usize, half => i32, b.ld => i32, one => usize,
                    c.handle => usize, half => i32, c.ld => i32, SUM_IN_F32 => i32, BEST => i32)
            }
            "gemm" if blas.is_half() => {
                let [a, b, c] = blas.matrices();
                invoke!(library, name, handle => usize, ta => i32, tb => i32,
                    m => i32, n => i32, k => i32, one => usize,
                    a.handle => usize, half => i32, a.ld => i32, a.stride => i64,
                    b.handle => usize, half => i32, b.ld => i32, b.stride => i64, one => usize,
                    c.handle => usize, half => i32, c.ld => i32, c.stride => i64,
                    blas.batch => i32, SUM_IN_F32 => i32, BEST => i32)
            }
            "gemm" if blas.batch == 1 => {
                let [a, b, c] = blas.matrices();
                invoke!(library, name, handle => usize, ta => i32, tb => i32,
                    m => i32, n => i32, k => i32, one => usize, a.handle => usize, a.ld => i32,
                    b.handle => usize, b.ld => i32, one => usize, c.handle => usize, c.ld => i32)
            }
            "gemm" => {
                let [a, b, c] = blas.matrices();
                invoke!(library, name, handle => usize, ta => i32, tb => i32,
                    m => i32, n => i32, k => i32, one => usize,
                    a.handle => usize, a.ld => i32, a.stride => i64,
                    b.handle => usize, b.ld => i32, b.stride => i64, one => usize,
                    c.handle => usize, c.ld => i32, c.stride => i64, blas.batch => i32)
            }
            "syrk" | "herk" => {
                let [a, c] = blas.matrices();
                invoke!(library, name, handle => usize, LOWER => i32, PLAIN => i32,
                    m => i32, n => i32, one => usize, a.handle => usize, a.ld => i32,
                    one => usize, c.handle => usize, c.ld => i32)
            }
            "trsm" => {
                let [a, b] = blas.matrices();
                invoke!(library, name, handle => usize, LEFT => i32, LOWER => i32, PLAIN => i32,
                    NON_UNIT => i32, m => i32, n => i32, one => usize,
                    a.handle => usize, a.ld => i32, b.handle => usize, b.ld => i32)
            }
            routine => unreachable!("cuBLAS has no {routine}"),
        }
    }
}
