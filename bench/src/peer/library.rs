//! What the peers share: loading, naming, and the arguments of a call as C wants them.

use std::path::PathBuf;

use tessal_conformance::{PeerAnswer, Workload};
use tessal_core::op::Operand;
use tessal_core::{Precision, c64};

use crate::case::Case;
use crate::{Error, Result};

/// A shared library. It is never unloaded, since its threads and handles last to the process's end.
#[derive(Clone, Copy)]
pub struct Library {
    pub title: &'static str,
    loaded: &'static libloading::Library,
}

impl Library {
    /// Loads the first of the `candidates` that can be loaded, or fails with the `remedy`.
    pub fn open(
        title: &'static str,
        candidates: impl IntoIterator<Item = impl Into<PathBuf>>,
        remedy: &str,
    ) -> Result<Self> {
        let mut tried = Vec::new();
        for path in candidates.into_iter().map(Into::into) {
            // SAFETY: the vendors' initialisers ask nothing of the program that loads them.
            match unsafe { libloading::Library::new(&path) } {
                Ok(loaded) => return Ok(Self { title, loaded: Box::leak(Box::new(loaded)) }),
                Err(error) => tried.push(match std::error::Error::source(&error) {
                    Some(cause) => cause.to_string(),
                    None => format!("{}: {error}", path.display()),
                }),
            }
        }
        Err(Error::Device(format!("cannot load {title} ({}): {remedy}", tried.join("; "))))
    }

    pub fn address(&self, name: &str) -> Result<usize> {
        // SAFETY: a symbol is an address, whatever it points to.
        let symbol = unsafe { self.loaded.get::<usize>(name) };
        symbol
            .map(|symbol| *symbol)
            .map_err(|_| Error::Device(format!("{} has no {name}", self.title)))
    }

    /// Turns a function's status into an error, unless it is zero.
    pub fn check(&self, name: &str, status: i32) -> Result<()> {
        match status {
            0 => Ok(()),
            _ => Err(Error::Device(format!("{} {name} failed with status {status}", self.title))),
        }
    }
}

/// `invoke!(library, name, value => Type, …)` calls a C function that returns a status, and checks
/// it. The types are the function's prototype, in which `usize` also stands for a pointer. It must
/// be in an `unsafe` block.
macro_rules! invoke {
    ($library:expr, $name:expr, $($value:expr => $type:ty),+ $(,)?) => {{
        let address = $library.address($name)?;
        let function = std::mem::transmute::<usize, unsafe extern "C" fn($($type),+) -> i32>(address);
        $library.check($name, function($($value),+))
    }};
}
pub(super) use invoke;

/// A case in the terms of BLAS.
#[derive(Clone)]
pub struct Blas {
    /// The routine, as BLAS names it in this precision.
    pub routine: &'static str,
    pub precision: Precision,
    pub sizes: [i32; 3],
    pub batch: i32,
    pub transposed: [bool; 2],
    pub arrays: Vec<Packed>,
    pub scalars: Vec<c64>,
}

/// A matrix or vector argument, stored with no gaps.
#[derive(Clone, Copy)]
pub struct Packed {
    /// The array's address, or its `cl_mem`. The array starts its allocation.
    pub handle: usize,
    pub precision: Precision,
    pub ld: i32,
    pub stride: i64,
}

impl Packed {
    fn new(operand: &Operand) -> Self {
        let Operand { memory, layout, .. } = operand;
        Self {
            handle: memory.handle(),
            precision: operand.precision(),
            ld: layout.row_stride().max(layout.col_stride()) as i32,
            stride: layout.batch_stride() as i64,
        }
    }
}

/// A scalar in the precision of a routine's sums. Its real part comes first, so it serves as a real
/// one too. CUDA aligns its double complex type to 16 bytes.
#[repr(C, align(16))]
pub struct Scalar([f64; 2]);

impl Scalar {
    pub fn new(precision: Precision, value: c64) -> Self {
        Self(match precision.real() {
            Precision::F64 => [value.re, value.im],
            _ => bytemuck::cast([value.re as f32, value.im as f32, 0.0, 0.0]),
        })
    }
}

impl Blas {
    /// Describes a case and its workload, or returns `None` if the vendors' 32-bit sizes cannot
    /// hold it.
    pub fn new(case: &Case, workload: &Workload) -> Result<Option<Self>> {
        let Case { precision, shape, .. } = *case;
        let routine = match (case.routine.name(), precision.is_complex()) {
            ("herk", false) => "syrk",
            ("dot", true) => "dotu",
            ("ger", true) => "geru",
            (name, _) => name,
        };
        let as_vector = if routine == "copy" { shape.m * shape.n } else { 0 };
        let [Ok(m), Ok(n), Ok(k), Ok(batch), Ok(_)] =
            [shape.m, shape.n, shape.k, shape.batch, as_vector].map(i32::try_from)
        else {
            return Ok(None);
        };
        Ok(Some(Self {
            routine,
            precision,
            sizes: [m, n, k],
            batch,
            transposed: case.transposed(),
            arrays: workload.operands()?.iter().map(Packed::new).collect(),
            scalars: workload.scalars(),
        }))
    }

    pub fn is_half(&self) -> bool {
        self.precision.is_half()
    }

    /// Picks the choice for the precision of the sums, from those for `f32`, `f64`, `c32` and
    /// `c64`.
    pub fn select<T: Copy>(&self, choices: [T; 4]) -> T {
        choices[Precision::FIELDS
            .iter()
            .position(|&field| field == self.precision.acc())
            .expect("it is a field")]
    }

    pub fn letter(&self) -> char {
        self.select(['S', 'D', 'C', 'Z'])
    }

    /// The matrix arguments, in order.
    pub fn matrices<const N: usize>(&self) -> [Packed; N] {
        self.arrays[..].try_into().expect("a routine knows how many arrays it has")
    }
}

/// Turns LAPACK's `info` and its indices from 1 into what the workload's check wants.
pub fn peer_answer(info: i32, indices: Option<Vec<i64>>, upper: bool) -> Result<PeerAnswer> {
    if info != 0 {
        return Err(Error::Failed(format!("the peer reports info = {info}")));
    }
    let mut answer = PeerAnswer::default();
    answer.indices = indices.map(|rows| rows.iter().map(|row| (row - 1) as usize).collect());
    answer.upper = upper;
    Ok(answer)
}
