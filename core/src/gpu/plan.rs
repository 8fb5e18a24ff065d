//! How a kernel variant turns an op into a launch.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bytemuck::Pod;

use super::runtime::Limits;
use crate::backend::tuning::{Entry, Space};
use crate::backend::{Operand, Operation, Value};
use crate::base::{Precision, Structure, Uplo, c64};
use crate::families::Op;

/// One way to compute an op. A tuning entry chooses it by `routine` and `variant`.
#[derive(Debug)]
pub struct Variant {
    pub(super) space: Space,
    pub(super) plan: fn(&Case) -> Option<Plan>,
}

impl Variant {
    /// `plan` is given only entries that the space admits. It declines, with `None`, an op that its
    /// kernel cannot take.
    pub const fn new(space: Space, plan: fn(&Case) -> Option<Plan>) -> Self {
        Self { space, plan }
    }

    /// The parameters of the kernel, and the op that it computes.
    pub const fn space(&self) -> Space {
        self.space
    }
}

/// What a variant plans for.
#[derive(Debug)]
#[non_exhaustive]
pub struct Case<'a> {
    /// The op.
    pub op: &'a Op,
    /// The entry that chose the variant.
    pub entry: &'a Entry,
    /// The device's resources.
    pub limits: &'a Limits,
}

impl Case<'_> {
    /// Starts a plan, and returns the named parameters, which become defines in upper case.
    /// There is none if the entry lacks one.
    pub fn plan<const N: usize>(
        &self,
        source: &'static Source,
        names: [&'static str; N],
    ) -> Option<(Plan, [usize; N])> {
        let mut values = [0; N];
        for (value, name) in values.iter_mut().zip(names) {
            *value = self.entry.param(name)?;
        }
        let defines = names.into_iter().zip(values).collect();
        let plan = Plan {
            form: Form { source, precision: self.op.precision(), defines },
            blocks: 0,
            threads: 0,
            local_bytes: 0,
            dynamic_local_bytes: 0,
            grouping: Grouping::Independent,
            args: Vec::with_capacity(20),
            later_passes: [0; 2],
            scratch: None,
            sequel: None,
            ignores_sizes: None,
        };
        Some((plan.integer(0usize), values))
    }

    /// The most blocks that each of `count` members can have in a team.
    pub(super) fn largest_team(&self, count: usize) -> usize {
        (self.limits.cooperative_blocks / count).max(1)
    }
}

/// The text of a kernel.
#[derive(Debug)]
pub struct Source {
    pub(super) name: &'static str,
    pub(super) parts: &'static [&'static str],
}

impl Source {
    /// The header for a kernel that takes members of mixed sizes.
    pub const MIXED: &str = include_str!("../../kernels/mixed.h");

    /// `name` is the kernel function's, and with a plan's precision and defines it tells a device's
    /// sources apart. `parts` are any headers of its own, then the kernel.
    pub const fn new(name: &'static str, parts: &'static [&'static str]) -> Self {
        Self { name, parts }
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Source {}

impl Hash for Source {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

/// A kernel as it is compiled. Sizes and strides are no part of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Form {
    pub source: &'static Source,
    pub precision: Precision,
    pub defines: Vec<(&'static str, usize)>,
}

/// Which blocks of a launch must run at the same time, so that they may wait for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grouping {
    /// None.
    Independent,
    /// All.
    Cooperative,
    /// Each run of this many, which can also reach each other's local memory.
    Clusters(usize),
}

/// A kernel's argument.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Arg {
    /// The handle of a [`Memory`](crate::device::Memory), or 0 for a null pointer.
    Memory(usize),
    /// A number or a struct, which the kernel takes by value.
    Value(Bytes),
    /// What one of the backend's own variants gave to [`Plan::native`].
    Native(Arc<dyn Any + Send + Sync>),
}

impl Arg {
    pub(super) fn value<V: Pod>(value: V) -> Self {
        let mut words = [0; 11];
        bytemuck::bytes_of_mut(&mut words)[..size_of::<V>()]
            .copy_from_slice(bytemuck::bytes_of(&value));
        Self::Value(Bytes(words, size_of::<V>()))
    }
}

/// The bytes of an argument.
#[derive(Clone, Debug)]
pub struct Bytes([u64; 11], usize);

impl Bytes {
    /// They start on a multiple of 8.
    pub fn as_slice(&self) -> &[u8] {
        &bytemuck::bytes_of(&self.0)[..self.1]
    }
}

/// The memory that a plan needs from the pool.
#[derive(Clone, Copy)]
pub(super) struct Scratch {
    /// Its place among the arguments.
    pub position: usize,
    pub bytes: usize,
    pub zeroed: bool,
}

/// A kernel, its grid and its arguments, which are added in order after `GRID`.
#[must_use]
pub struct Plan {
    pub(super) form: Form,
    pub(super) blocks: usize,
    pub(super) threads: usize,
    local_bytes: usize,
    pub(super) dynamic_local_bytes: usize,
    pub(super) grouping: Grouping,
    pub(super) args: Vec<Arg>,
    /// Their number, and the blocks of each.
    pub(super) later_passes: [usize; 2],
    pub(super) scratch: Option<Scratch>,
    pub(super) sequel: Option<Box<Op>>,
    /// Whether the kernel was given members of mixed sizes without [`Plan::mixed`], once that is known.
    ignores_sizes: Option<bool>,
}

impl Plan {
    /// Adds a define, and so compiles the kernel once for each value.
    pub fn define(mut self, name: &'static str, value: impl Into<usize>) -> Self {
        self.form.defines.push((name, value.into()));
        self
    }

    /// Sets the grid.
    pub fn grid(self, blocks: usize, threads: usize) -> Self {
        Self { blocks, threads, ..self }
    }

    /// Adds passes of so many blocks each. Those of a pass are numbered after all earlier ones, and start
    /// once those have ended.
    pub fn later_passes(self, passes: usize, blocks: usize) -> Self {
        Self { later_passes: [passes, blocks], ..self }
    }

    /// States how much local memory the kernel declares.
    pub fn local_bytes(self, local_bytes: usize) -> Self {
        Self { local_bytes, ..self }
    }

    /// Asks for local memory at launch.
    pub fn dynamic_local_bytes(self, dynamic_local_bytes: usize) -> Self {
        Self { dynamic_local_bytes, ..self }
    }

    /// Asks for blocks to run at the same time.
    pub fn grouping(self, grouping: Grouping) -> Self {
        Self { grouping, ..self }
    }

    /// Adds an `i64`.
    pub fn integer(mut self, value: impl Into<usize>) -> Self {
        self.args.push(Arg::value(value.into() as i64));
        self
    }

    /// Adds a struct of up to eleven `i64`.
    pub fn integers<const N: usize>(mut self, values: [usize; N]) -> Self {
        const { assert!(N <= 11) };
        let words = std::array::from_fn(|index| values.get(index).map_or(0, |&value| value as u64));
        self.args.push(Arg::Value(Bytes(words, N * size_of::<i64>())));
        self
    }

    /// Adds a `MATRIX`.
    pub fn matrix(mut self, operand: &Operand) -> Self {
        /// More diagonals than any matrix has, with room to add an index.
        const ALL: usize = isize::MAX as usize / 2;
        let layout = operand.layout;
        // The flags of `kernels/matrix.h`.
        let side = match operand.structure.uplo() {
            None => 0,
            Some(Uplo::Lower) => 1,
            Some(Uplo::Upper) => 2,
        };
        let kind = match operand.structure {
            Structure::General | Structure::Triangular(_) => 0,
            Structure::UnitTriangular(_) => 4,
            Structure::Symmetric(_) => 8,
            Structure::Hermitian(_) => 8 | 16,
        };
        let flags = side
            | kind
            | isize::from(operand.conjugated) << 5
            | isize::from(!operand.runs_down_columns()) << 6
            | isize::from(layout.band().is_some()) << 7
            | isize::from(operand.sizes.is_some()) << 8;
        let [below, above] = match (layout.band(), operand.structure.uplo()) {
            (Some(band), _) => band,
            (None, None) => [ALL, ALL],
            (None, Some(Uplo::Lower)) => [ALL, 0],
            (None, Some(Uplo::Upper)) => [0, ALL],
        };
        let (table, batch) = match (&operand.offsets, &operand.sizes) {
            (Some(offsets), _) => (offsets.memory().handle(), offsets.first() as isize),
            (_, Some(sizes)) => {
                self.ignores_sizes.get_or_insert(true);
                (sizes.table.0.handle(), 0)
            }
            _ => (0, layout.batch_stride()),
        };
        let fields = [
            layout.offset() as isize,
            layout.row_stride(),
            layout.col_stride(),
            batch,
            layout.rows() as isize,
            layout.cols() as isize,
            flags,
            below as isize,
            above as isize,
            layout.growth()[0],
            layout.growth()[1],
        ];
        self.args.extend([
            Arg::Memory(operand.memory.handle()),
            Arg::Memory(table),
            Arg::value(fields.map(|field| field as i64)),
        ]);
        self
    }

    /// Adds the `MIXED_ARGUMENTS` of [`Source::MIXED`], and sets `MIXED` if `lead` has sizes. Any other
    /// plan with a matrix that has them is passed over.
    pub fn mixed(mut self, lead: &Operand) -> Self {
        let sizes = lead.sizes.as_deref();
        self.ignores_sizes = sizes.map(|_| false);
        self.args.push(Arg::Memory(sizes.map_or(0, |sizes| sizes.order.0.handle())));
        self.integer(sizes.map_or(0, |sizes| sizes.places.start)).define("mixed", sizes.is_some())
    }

    /// Adds a `COLUMN`.
    pub fn column(mut self, operand: &Operand) -> Self {
        self.args.push(Arg::Memory(operand.memory.handle()));
        self.integer(operand.layout.offset())
    }

    /// Adds a `COEFFICIENT`.
    pub fn coefficient(mut self, value: &Value) -> Self {
        let (handle, [offset, stride, parts, conjugated], host) = match value {
            Value::Host(host) => (0, [0; 4], *host),
            Value::Device(operand) => {
                let parts = 1 + i64::from(operand.precision().is_complex());
                let (offset, stride) =
                    (operand.layout.offset() as i64, operand.layout.batch_stride() as i64);
                let fields =
                    [offset * parts, stride.wrapping_mul(parts), parts, operand.conjugated.into()];
                (operand.memory.handle(), fields, c64::new(0.0, 0.0))
            }
        };
        let place = match self.form.precision.real() {
            Precision::F64 => Arg::value([
                offset,
                stride,
                parts,
                conjugated,
                bytemuck::cast(host.re),
                bytemuck::cast(host.im),
            ]),
            _ => Arg::value([
                offset,
                stride,
                parts,
                conjugated,
                bytemuck::cast([host.re as f32, host.im as f32]),
            ]),
        };
        self.args.extend([Arg::Memory(handle), place]);
        self
    }

    /// Adds an argument that the backend's own [`Runtime`](super::Runtime) knows how to pass.
    pub fn native(mut self, value: impl Any + Send + Sync) -> Self {
        self.args.push(Arg::Native(Arc::new(value)));
        self
    }

    /// Adds a pointer to `bytes` that no other kernel is using, or a null pointer for 0. A plan has
    /// at most one such.
    pub fn scratch(self, bytes: usize) -> Self {
        self.with_scratch(bytes, false)
    }

    /// As [`scratch`](Self::scratch), full of zeros.
    pub fn zeroed_scratch(self, bytes: usize) -> Self {
        self.with_scratch(bytes.next_multiple_of(size_of::<u32>()), true)
    }

    fn with_scratch(mut self, bytes: usize, zeroed: bool) -> Self {
        self.scratch = (bytes > 0).then_some(Scratch { position: self.args.len(), bytes, zeroed });
        self.args.push(Arg::Memory(0));
        self
    }

    /// Sets the grid of a kernel that uses `team.h`, and adds its `TEAM_ARGUMENTS`. Each of `count`
    /// members gets `size` blocks, at most [`Case::largest_team`], and each block `slots` mailboxes.
    pub(super) fn teams(
        self,
        case: &Case,
        [count, size, threads]: [usize; 3],
        slots: usize,
    ) -> Self {
        let (grouping, mail_bytes) = match size {
            1 => (Grouping::Independent, 0),
            _ => (Grouping::Cooperative, count * size * 2 * slots * 16),
        };
        let plan = self.define("team", case.limits.cooperative_blocks > 0).define("slots", slots);
        plan.grid(count * size, threads).grouping(grouping).integer(size).zeroed_scratch(mail_bytes)
    }

    /// Leaves the rest of the work to another op, which the tuning table serves with no scratch.
    pub fn then(self, op: impl Into<Op>) -> Self {
        Self { sequel: Some(Box::new(op.into())), ..self }
    }

    pub(super) fn fits(&self, limits: &Limits) -> bool {
        let together = match self.grouping {
            Grouping::Independent => true,
            Grouping::Cooperative => self.blocks <= limits.cooperative_blocks,
            Grouping::Clusters(size) => {
                size <= limits.cluster_blocks && self.blocks <= limits.blocks
            }
        };
        together
            && self.ignores_sizes != Some(true)
            && self.threads <= limits.threads
            && self.local_bytes <= limits.local_bytes
            && self.dynamic_local_bytes <= limits.dynamic_local_bytes
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Plan")
            .field("blocks", &self.blocks)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}
