//! The standard cases, from which `docs/performance.md` is written.

use clap::{Parser, ValueEnum};
use tessal::device::{Info, Kind};

use tessal_bench::Options;

use super::Arguments;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// Levels 1 to 3, and batches of products
    Blas,
    /// Factorizations and refined solves
    Dense,
    /// Eigenvalues and the SVD
    Eigen,
    /// Batched factorizations
    Batched,
    /// Sparse QR, of a grid and of any --matrix
    Sparse,
}

/// The arguments of each command in a part, for a GPU with 80 GB.
fn of_gpu(part: Part) -> &'static [&'static str] {
    match part {
        Part::Blas => &[
            "gemm --precision f64,c64 --size 4096,8192 --transpose NN,NT,TN,TT --runs 7",
            "gemm --size 1024,4097,16384x16384x256,128x128x1048576 --runs 7",
            "gemm --precision f32,c32 --size 8192 --runs 7",
            "gemm --precision f16,bf16 --size 4096,8192 --runs 9",
            "gemm --precision f16 --size 4099 --runs 9",
            "gemm_wide --precision f16 --size 8192 --runs 9",
            "gemm_tf32 --precision f32 --size 8192 --runs 7",
            "syrk syr2k symm trmm trsm --size 8192 --runs 7",
            "syrk --size 128x1048576 --runs 7",
            "gemm --precision f16 --size 128x128x1048576 --runs 7",
            "axpy dot nrm2 --precision f32,f64 --size 268435456 --runs 9",
            "gemv ger symv --precision f32,f64 --size 16384 --transpose N,T --runs 9",
            "spmv trmv tpmv trsv tpsv syr syr2 spr spr2 --size 16384",
            "gbmv sbmv tbmv --size 16384x2048",
            "tbsv --size 16384x512",
            "gemm gemv --size 8 --batch 1000000 --runs 9",
            "gemm gemv --size 32 --batch 65536 --runs 9",
            "gemm gemv --size 128 --batch 4096 --runs 9",
            "axpy --size 16 --calls 10000 --runs 9",
        ],
        Part::Dense => &[
            "potrf getrf geqrf --size 4096,8192,16384",
            "potrf getrf geqrf --size 32768 --runs 3",
            "potrf getrf --precision f32,c32,c64 --size 8192",
            "geqrf --size 1048576x128",
            "getrf --size 131072x1024,262144x256 --runs 3",
            "geqp3 sytrf --size 8192 --runs 3",
            "gesv --size 32768x1 --runs 3",
            "gesv-refine --size 32768 --spectrum arithmetic --runs 3",
            "gesv-refine --size 32768 --spectrum geometric --runs 3",
        ],
        Part::Eigen => &[
            "syevd-values syevd --size 16384 --runs 3",
            "syevd gesvd --size 4096 --runs 3",
            "gesdd-values gesdd --size 8192 --runs 3",
            "gesdd hegvd --precision c64 --size 400,1024 --spectrum geometric --condition 1e10",
        ],
        Part::Batched => &[
            "potrf getrf geqrf --precision f64,f32 --size 8,16,32,64,128 --batch fill --runs 3",
            "syevd gesdd --precision f64,f32 --size 8,32,33,64,128 --batch fill --runs 3",
            "getrf --precision f64,f32 --size 256 --batch 1024 --runs 3",
            "getrf --precision f64,f32 --size 2048 --batch 64 --runs 3",
            "geqrf qr --precision f64,f32 --size 32 --batch 8192 --runs 3",
            "potrf getrf --precision f64,f32 --size 8..256 --batch 10000 --runs 3",
        ],
        Part::Sparse => &["sparse-qr --size 216000 --runs 1"],
    }
}

/// The arguments of each command in a part, for a device under OpenCL, whose peer has only BLAS.
fn of_opencl(part: Part, kind: Kind) -> &'static [&'static str] {
    match (part, kind) {
        (Part::Blas, Kind::Cpu) => &[
            "gemm --precision f32,f64 --size 1024 --runs 7",
            "gemv ger --precision f32,f64 --size 4096 --transpose N,T --runs 9",
        ],
        (Part::Blas, _) => &[
            "gemm --precision f32,f64 --size 4096 --runs 7",
            "gemv ger --precision f32,f64 --size 8192 --transpose N,T --runs 9",
        ],
        (Part::Dense, Kind::Gpu) => &["potrf getrf --size 4096"],
        _ => &[],
    }
}

/// The arguments of each command in a part, for the CPU backend.
fn of_cpu(part: Part) -> &'static [&'static str] {
    match part {
        Part::Blas => &[
            "gemm symm syrk syr2k trmm trsm --precision f32,f64 --size 2000",
            "gemm symm hemm herk her2k trmm trsm --precision c64 --size 2000 --runs 3",
            "gemv symv --precision f32,f64 --size 2000 --transpose N,T --runs 21",
        ],
        Part::Dense => &["potrf getrf geqrf --size 2000 --runs 21"],
        Part::Eigen => &["syevd gesdd syevd-values gesdd-values --size 2000 --runs 3"],
        Part::Batched => &[],
        Part::Sparse => &["sparse-qr --size 8000 --runs 3"],
    }
}

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Command {
    #[command(flatten)]
    arguments: Arguments,
}

fn parse(line: &str) -> Options {
    Command::try_parse_from(line.split(' ')).expect("a test parses every line").arguments.options()
}

/// Returns the options of each command in some parts, or in all if none is named. The peer and the
/// sparse matrices are those of `given`.
pub fn options(device: &Info, parts: &[Part], given: &Options) -> Vec<Options> {
    let mut all = Vec::new();
    for &part in if parts.is_empty() { Part::value_variants() } else { parts } {
        let lines = match &*device.backend {
            "opencl" => of_opencl(part, device.kind),
            _ if device.kind == Kind::Cpu => of_cpu(part),
            _ => of_gpu(part),
        };
        all.extend(lines.iter().map(|line| parse(line)));
        if part == Part::Sparse && !given.matrices.is_empty() {
            all.push(Options { matrices: given.matrices.clone(), ..parse("sparse-qr") });
        }
    }
    all.into_iter().map(|options| Options { with_peer: given.with_peer, ..options }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use tessal_bench::Case;

    #[test]
    fn every_line_gives_cases() {
        for &part in Part::value_variants() {
            let opencl = [Kind::Cpu, Kind::Gpu].map(|kind| of_opencl(part, kind)).concat();
            for line in [of_gpu(part), of_cpu(part), &opencl].concat() {
                assert!(!Case::all(&parse(line)).unwrap().is_empty(), "{line}");
            }
        }
    }
}
