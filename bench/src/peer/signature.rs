//! The names and arguments of BLAS and LAPACK, which Fortran and cuBLAS have in the same order.

use super::library::{Blas, Packed, Scalar};

/// An argument of a prototype. An array or a scalar stands for the workload's next one.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Side,
    Uplo,
    Diag,
    TransA,
    TransB,
    NoTrans,
    Trans,
    /// The case's sizes, in turn.
    M,
    N,
    K,
    /// The sizes of gemv's matrix as it is stored.
    Rows,
    Cols,
    /// The number of elements, `M` times `N`.
    Elements,
    One,
    Factor,
    HalfFactor,
    /// An address and a leading dimension.
    Matrix,
    /// An address and an increment.
    Vector,
    /// An address alone, as of a packed triangle.
    Bare,
    /// Where a reduction leaves its value.
    Sum,
    /// Where a search leaves its position.
    Position,
    Pivots,
    /// The address and the length of a workspace.
    Work,
    /// A workspace of reals, which only a complex routine has, and whether its length follows.
    RealWork(bool),
    /// A workspace of integers, and whether its length follows.
    IntegerWork(bool),
    /// An option that BLAS does not have.
    Letter(u8),
    /// An address that is not used, and a leading dimension of one.
    Unused,
    Info,
}

/// Returns the prototype of a routine, by its name without the type letter.
#[rustfmt::skip]
pub fn parameters(routine: &str) -> Option<&'static [Parameter]> {
    use Parameter::*;
    Some(match routine {
        "axpy" => &[M, Factor, Vector, Vector],
        "scal" => &[M, Factor, Vector],
        "copy" => &[Elements, Vector, Vector],
        "swap" => &[M, Vector, Vector],
        "rot" => &[M, Vector, Vector, Factor, Factor],
        "dot" | "dotu" | "dotc" => &[M, Vector, Vector, Sum],
        "asum" | "nrm2" => &[M, Vector, Sum],
        "iamax" | "iamin" => &[M, Vector, Position],

        "gemv" => &[TransA, Rows, Cols, Factor, Matrix, Vector, Factor, Vector],
        "gbmv" => &[TransA, M, M, N, N, Factor, Matrix, Vector, Factor, Vector],
        "symv" | "hemv" => &[Uplo, M, Factor, Matrix, Vector, Factor, Vector],
        "sbmv" | "hbmv" => &[Uplo, M, N, Factor, Matrix, Vector, Factor, Vector],
        "spmv" | "hpmv" => &[Uplo, M, Factor, Bare, Vector, Factor, Vector],
        "trmv" | "trsv" => &[Uplo, TransA, Diag, M, Matrix, Vector],
        "tbmv" | "tbsv" => &[Uplo, TransA, Diag, M, N, Matrix, Vector],
        "tpmv" | "tpsv" => &[Uplo, TransA, Diag, M, Bare, Vector],
        "ger" | "geru" | "gerc" => &[M, N, Factor, Vector, Vector, Matrix],
        "syr" | "her" => &[Uplo, M, Factor, Vector, Matrix],
        "spr" | "hpr" => &[Uplo, M, Factor, Vector, Bare],
        "syr2" | "her2" => &[Uplo, M, Factor, Vector, Vector, Matrix],
        "spr2" | "hpr2" => &[Uplo, M, Factor, Vector, Vector, Bare],

        "gemm" => &[TransA, TransB, M, N, K, Factor, Matrix, Matrix, Factor, Matrix],
        "symm" | "hemm" => &[Side, Uplo, M, N, Factor, Matrix, Matrix, Factor, Matrix],
        "syrk" | "herk" => &[Uplo, NoTrans, M, N, Factor, Matrix, Factor, Matrix],
        "syr2k" | "her2k" | "syrkx" | "herkx" => &[Uplo, NoTrans, M, N, Factor, Matrix, Matrix, Factor, Matrix],
        "trmm" | "trsm" => &[Side, Uplo, TransA, Diag, M, N, Factor, Matrix, Matrix],
        "geam" => &[TransA, TransB, M, N, Factor, Matrix, Factor, Matrix, Matrix],
        "dgmm" => &[Side, M, N, Matrix, Vector, Matrix],

        "potrf" => &[Uplo, M, Matrix, Info],
        "potrs" => &[Uplo, M, N, Matrix, Matrix, Info],
        "getrf" => &[M, N, Matrix, Pivots, Info],
        "sytrf" | "hetrf" | "sytrf_aa" | "hetrf_aa" => &[Uplo, M, Matrix, Pivots, Work, Info],
        "getrs" => &[NoTrans, M, N, Matrix, Pivots, Matrix, Info],
        "gesv" => &[M, N, Matrix, Pivots, Matrix, Info],
        "gbsv" => &[M, K, K, N, Matrix, Pivots, Matrix, Info],
        "pbsv" => &[Uplo, M, K, N, Matrix, Matrix, Info],
        "ptsv" => &[M, N, Bare, Bare, Matrix, Info],
        "posv" => &[Uplo, M, N, Matrix, Matrix, Info],
        "geqrf" | "gelqf" | "geqlf" => &[M, N, Matrix, Bare, Work, Info],
        "sytrd" => &[Uplo, M, Matrix, Bare, Bare, Bare, Work, Info],
        "gebrd" => &[M, N, Matrix, Bare, Bare, Bare, Bare, Work, Info],
        "gehrd" => &[M, One, M, Matrix, Bare, Work, Info],
        "syevd" => &[Letter(b'V'), Uplo, M, Matrix, Bare, Work, RealWork(true), IntegerWork(true), Info],
        "syevd-values" => &[Letter(b'N'), Uplo, M, Matrix, Bare, Work, RealWork(true), IntegerWork(true), Info],
        "sygvd" | "hegvd" => &[One, Letter(b'V'), Uplo, M, Matrix, Matrix, Bare, Work, RealWork(true), IntegerWork(true), Info],
        "gesdd" => &[Letter(b'S'), M, N, Matrix, Bare, Matrix, Matrix, Work, RealWork(false), IntegerWork(false), Info],
        "gesdd-values" => &[Letter(b'N'), M, N, Matrix, Bare, Unused, Unused, Work, RealWork(false), IntegerWork(false), Info],
        _ => return None,
    })
}

/// Returns the routine's name with its type letters, capitalised as cuBLAS does.
pub fn typed_name(blas: &Blas, routine: &str) -> String {
    match routine {
        "asum" | "nrm2" => format!("{}{routine}", blas.select(["S", "D", "Sc", "Dz"])),
        "iamax" | "iamin" => format!("I{}{}", blas.select(['s', 'd', 'c', 'z']), &routine[1..]),
        "sytrd" | "syevd" | "syevd-values" | "sygvd" | "hegvd" => {
            format!("{}{}", blas.select(["Ssy", "Dsy", "Che", "Zhe"]), &routine[2..5])
        }
        _ => format!("{}{}", blas.letter(), routine.trim_end_matches("-values")),
    }
}

/// An option, by its meaning.
#[derive(Clone, Copy)]
pub enum Flag {
    Left,
    Lower,
    Upper,
    NonUnit,
    Plain,
    Transposed,
}

/// A parameter's value, which each interface passes differently.
pub enum Value {
    Flag(Flag),
    Size(i32),
    Scalar(Scalar),
    /// An array, and its leading dimension or increment if it has one.
    Array(Packed, Option<i32>),
    Sum(Packed),
    Position,
    Pivots,
    /// One of three workspaces, and whether its length follows.
    Work(usize, bool),
    Letter(u8),
    Unused,
    Info,
}

/// Returns the values of the parameters, for the workload's triangle or else for the `upper` one.
pub fn values(blas: &Blas, parameters: &[Parameter], upper: bool) -> Vec<Value> {
    let ([m, n, k], [ta, tb]) = (blas.sizes, blas.transposed);
    let mut arrays = blas.arrays.iter().copied();
    let mut scalars = blas.scalars.iter();
    let mut array = || arrays.next().expect("the prototype has the workload's arrays");
    let mut scalar = || *scalars.next().expect("the prototype has the workload's scalars");
    let trans = |transposed| Value::Flag(if transposed { Flag::Transposed } else { Flag::Plain });
    let value = |parameter: &Parameter| match parameter {
        Parameter::Side => Value::Flag(Flag::Left),
        // A lower triangle by rows is an upper one by columns.
        Parameter::Uplo => Value::Flag(if upper || ta { Flag::Upper } else { Flag::Lower }),
        Parameter::Diag => Value::Flag(Flag::NonUnit),
        Parameter::TransA => trans(ta),
        Parameter::TransB => trans(tb),
        Parameter::NoTrans => trans(false),
        Parameter::Trans => trans(true),
        Parameter::M => Value::Size(m),
        Parameter::N => Value::Size(n),
        Parameter::K => Value::Size(k),
        Parameter::Rows => Value::Size(if ta { n } else { m }),
        Parameter::Cols => Value::Size(if ta { m } else { n }),
        Parameter::Elements => Value::Size(m * n),
        Parameter::One => Value::Size(1),
        Parameter::Factor => Value::Scalar(Scalar::new(blas.precision, scalar())),
        Parameter::HalfFactor => Value::Scalar(Scalar::new(blas.precision, scalar() / 2.0)),
        Parameter::Matrix => {
            let matrix = array();
            Value::Array(matrix, Some(matrix.ld))
        }
        Parameter::Vector => Value::Array(array(), Some(1)),
        Parameter::Bare => Value::Array(array(), None),
        Parameter::Sum => Value::Sum(array()),
        Parameter::Position => Value::Position,
        Parameter::Pivots => Value::Pivots,
        Parameter::Work => Value::Work(0, true),
        &Parameter::RealWork(has_length) => Value::Work(1, has_length),
        &Parameter::IntegerWork(has_length) => Value::Work(2, has_length),
        &Parameter::Letter(letter) => Value::Letter(letter),
        Parameter::Unused => Value::Unused,
        Parameter::Info => Value::Info,
    };
    let applies = |parameter: &&Parameter| {
        blas.precision.is_complex() || !matches!(parameter, Parameter::RealWork(_))
    };
    parameters.iter().filter(applies).map(value).collect()
}
