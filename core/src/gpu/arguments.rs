//! A kernel's arguments: the host's side of the macros in `include/matrix.h` and `include/mixed.h`.

use std::any::Any;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::arg::Arg;
use super::call::{KernelCall, Scratch};
use crate::backend::{Operand, Value};
use crate::base::{Precision, Structure, Uplo};

/// The `Layout` of `matrix.h`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct LayoutArgument {
    offset: i64,
    row_stride: i64,
    col_stride: i64,
    batch_stride: i64,
    rows: i64,
    cols: i64,
    flags: i64,
    below: i64,
    above: i64,
    row_growth: i64,
    col_growth: i64,
}

/// The `flags` of an operand's `Layout`.
fn flags_of(operand: &Operand) -> i64 {
    // As `matrix.h` defines them.
    const LOWER: i64 = 1;
    const UPPER: i64 = 2;
    const UNIT: i64 = 4;
    const MIRRORED: i64 = 8;
    const HERMITIAN: i64 = 16;
    const CONJUGATED: i64 = 32;
    const BY_ROWS: i64 = 64;
    const BANDED: i64 = 128;
    const MIXED_SIZES: i64 = 256;

    let triangle = match operand.structure.uplo() {
        None => 0,
        Some(Uplo::Lower) => LOWER,
        Some(Uplo::Upper) => UPPER,
    };
    let kind = match operand.structure {
        Structure::General | Structure::Triangular(_) => 0,
        Structure::UnitTriangular(_) => UNIT,
        Structure::Symmetric(_) => MIRRORED,
        Structure::Hermitian(_) => MIRRORED | HERMITIAN,
    };
    let flag = |is_set, flag| if is_set { flag } else { 0 };
    triangle
        | kind
        | flag(operand.conjugated, CONJUGATED)
        | flag(!operand.runs_down_columns(), BY_ROWS)
        | flag(operand.layout.band().is_some(), BANDED)
        | flag(operand.sizes.is_some(), MIXED_SIZES)
}

/// The numbers of diagonals that an operand stores below the main one, and above it.
fn stored_diagonals(operand: &Operand) -> [usize; 2] {
    /// More diagonals than any matrix has, but few enough that adding an index cannot overflow.
    const ALL: usize = isize::MAX as usize / 2;
    match (operand.layout.band(), operand.structure.uplo()) {
        (Some(band), _) => band,
        (None, None) => [ALL, ALL],
        (None, Some(Uplo::Lower)) => [ALL, 0],
        (None, Some(Uplo::Upper)) => [0, ALL],
    }
}

/// The `Coefficient` of `matrix.h`, where `R` is `f32` or `f64`. Packing removes no padding, since
/// there is none, but lets `Pod` be derived for any `R`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed)]
struct CoefficientArgument<R> {
    offset: i64,
    batch_stride: i64,
    parts: i64,
    conjugated: i64,
    re: R,
    im: R,
}

impl<R: Default> CoefficientArgument<R> {
    /// Describes a value. `round` converts a part of a value on the host.
    fn new(value: &Value, round: fn(f64) -> R) -> Self {
        match value {
            Value::Host(host) => Self { re: round(host.re), im: round(host.im), ..Self::default() },
            Value::Device(operand) => {
                let parts = 1 + i64::from(operand.precision().is_complex());
                Self {
                    offset: operand.layout.offset() as i64 * parts,
                    batch_stride: (operand.layout.batch_stride() as i64).wrapping_mul(parts),
                    parts,
                    conjugated: operand.conjugated.into(),
                    ..Self::default()
                }
            }
        }
    }
}

impl KernelCall {
    fn argument(mut self, argument: Arg) -> Self {
        self.args.push(argument);
        self
    }

    /// Adds a `const i64`.
    pub fn integer(self, value: impl Into<usize>) -> Self {
        self.argument(Arg::value(value.into() as i64))
    }

    /// Adds a struct of up to 88 bytes, which the kernel takes by value.
    pub fn record(self, value: impl Pod) -> Self {
        self.argument(Arg::value(value))
    }

    /// Adds a `MATRIX`: the operand's memory, its table of members or a null pointer, and its
    /// `Layout`.
    pub fn matrix(mut self, operand: &Operand) -> Self {
        let layout = operand.layout;
        let (table, batch_stride) = match (&operand.offsets, &operand.sizes) {
            (Some(offsets), _) => (offsets.memory().handle(), offsets.first() as i64),
            (_, Some(sizes)) => {
                self.has_mixed_sizes = true;
                (sizes.table.0.handle(), 0)
            }
            _ => (0, layout.batch_stride() as i64),
        };
        let [below, above] = stored_diagonals(operand);
        let [row_growth, col_growth] = layout.growth();
        let layout = LayoutArgument {
            offset: layout.offset() as i64,
            row_stride: layout.row_stride() as i64,
            col_stride: layout.col_stride() as i64,
            batch_stride,
            rows: layout.rows() as i64,
            cols: layout.cols() as i64,
            flags: flags_of(operand),
            below: below as i64,
            above: above as i64,
            row_growth: row_growth as i64,
            col_growth: col_growth as i64,
        };
        self.args.extend([
            Arg::Memory(operand.memory.handle()),
            Arg::Memory(table),
            Arg::value(layout),
        ]);
        self
    }

    /// Adds the `MIXED_ARGUMENTS` of `mixed.h`, and defines `MIXED` to say whether the members of
    /// `lead` have mixed sizes. Without this, a call that has a matrix of mixed sizes is passed
    /// over.
    pub fn mixed(mut self, lead: &Operand) -> Self {
        let sizes = lead.sizes.as_deref();
        self.reads_mixed_sizes = sizes.is_some();
        self.argument(Arg::Memory(sizes.map_or(0, |sizes| sizes.order.0.handle())))
            .integer(sizes.map_or(0, |sizes| sizes.places.start))
            .define("mixed", sizes.is_some())
    }

    /// Adds a `COLUMN`: the memory and the offset of one contiguous column.
    pub fn column(self, operand: &Operand) -> Self {
        self.argument(Arg::Memory(operand.memory.handle())).integer(operand.layout.offset())
    }

    /// Adds a `COEFFICIENT`: a scalar such as `alpha`, which is on the host or on the device.
    pub fn coefficient(self, value: &Value) -> Self {
        let call = self.argument(Arg::Memory(match value {
            Value::Host(_) => 0,
            Value::Device(operand) => operand.memory.handle(),
        }));
        match call.form.precision.real() {
            Precision::F64 => call.record(CoefficientArgument::new(value, |part| part)),
            _ => call.record(CoefficientArgument::new(value, |part| part as f32)),
        }
    }

    /// Adds an argument that only the backend's [`Runtime`](super::Runtime) knows how to pass.
    pub fn native(self, value: impl Any + Send + Sync) -> Self {
        self.argument(Arg::Native(Arc::new(value)))
    }

    /// Adds a pointer to the plan's scratch, which has at least `bytes` and which nothing outside
    /// the plan is using. For 0 bytes the pointer is null. A call has at most one such argument.
    pub fn scratch(self, bytes: usize) -> Self {
        self.with_scratch(Scratch { bytes, zeroed: false })
    }

    /// Adds a pointer to [`scratch`](Self::scratch) that is full of zeros when the plan starts.
    pub fn zeroed_scratch(self, bytes: usize) -> Self {
        self.with_scratch(Scratch { bytes: bytes.next_multiple_of(size_of::<u32>()), zeroed: true })
    }

    /// Adds a pointer to the [word](super::Runtime::stall_flag) that the kernel sets if it gives up
    /// waiting for another block.
    pub fn stall_flag(mut self) -> Self {
        self.stall_argument = Some(self.args.len());
        self.argument(Arg::Memory(0))
    }

    fn with_scratch(mut self, scratch: Scratch) -> Self {
        if scratch.bytes > 0 {
            self.scratch = scratch;
            self.scratch_argument = Some(self.args.len());
        }
        self.argument(Arg::Memory(0))
    }
}
