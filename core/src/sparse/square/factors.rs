//! The factors of a batch of square sparse matrices with one pattern, on a device.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::op::{
    ExtendAdd, Factorization, FrontFactor, FrontPanel, FrontProduct, FrontStatus, FrontSubstitute,
    FrontUpdate, Fronts, ListedAdd, RowsStep, SmallPivots, SolveLevel, SparseRows,
};
use super::parameters::SPARSE_SQUARE;
use super::schedule::{Schedule, Step};
use super::solve_levels::solve_levels;
use super::symbolic::Symbolic;
use crate::backend::tuning::Shape;
use crate::backend::{Element, Operand, Output, Value};
use crate::base::{Field, Layout, Precision, Result, Structure, Uplo, c64, host, lock};
use crate::dense::Matrix;
use crate::routines::blas3::op::Gemm;
use crate::routines::elementwise::driver::{copy, set_to_zero};
use crate::routines::elementwise::op::Fill;
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::options::Transpose;
use crate::routines::scaling::driver::Equilibration;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, MatMut, MatRef, Purpose, Queue};
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::multifrontal::{Block, Meter, Table};
use crate::sparse::qr::equilibrated::upload_exponents;
use crate::sparse::threads::Threads;

/// The bytes by which a batch may pass twice the size of its factors, in place of taking more waves.
const SPARE_BYTES: u64 = 80 << 20;

/// The most right-hand sides of one pass of a solve.
const MOST_SIDES: u64 = 32;

/// The Cholesky, LDL or LU factors of a batch of square sparse matrices with one pattern.
///
/// Creating them takes all the device memory that they will need. From then on
/// [`refactor`](Self::refactor) and [`solve`](Self::solve) only enqueue, and so can be captured in a
/// graph once they have run. Nothing here checks a solution: [`SparseSolver`](super::solver::SparseSolver) does.
pub struct SparseFactors<T: Field> {
    pub(super) any: AnyFactors,
    field: PhantomData<T>,
}

/// [`SparseFactors`] with no element type.
pub(super) struct AnyFactors {
    pub symbolic: Symbolic,
    steps: Vec<Step>,
    levels: Arc<[SolveLevel]>,
    tables: Tables,
    /// The exponents from which the scaling starts.
    first_exponents: AnyMatrix,
    pub scaling: Equilibration,
    /// A solve works in the store, so threads take turns.
    pub memory: Mutex<Memory>,
    /// The right-hand sides for which the store has work vectors.
    sides: usize,
    is_factored: bool,
}

/// What the ops write, as [`Fronts`] describes it.
pub(super) struct Memory {
    pub store: AnyMatrix,
    pub marks: AnyMatrix,
}

/// The tables on the device, each repeated for every member.
struct Tables {
    blocks: Vec<Block>,
    /// The nodes, the links, the indices and the tasks.
    of_fronts: [Operand; 4],
    products: Operand,
    sums: Operand,
    terms: Operand,
    targets: Operand,
    /// The starts, the entries and the long rows of the matrix, and for LU of its adjoint.
    rows: Vec<[Operand; 3]>,
}

impl<T: Field> SparseFactors<T> {
    /// Allocates the factors of `count` matrices, and sends their schedule to the device. It waits for
    /// that transfer. They have no values until [`refactor`](Self::refactor).
    pub fn new(queue: &Queue, symbolic: &Symbolic, count: usize) -> Result<Self> {
        Ok(Self { any: AnyFactors::new(queue, symbolic, T::PRECISION, count)?, field: PhantomData })
    }

    /// Factors one matrix from the host, which must have the pattern that was analysed. `status` is as for
    /// [`refactor`](Self::refactor).
    pub fn of_matrix(
        queue: &Queue,
        symbolic: &Symbolic,
        a: &SparseMatrix<T>,
        status: &mut Status,
    ) -> Result<Self> {
        require!(
            a.rows() == a.cols() && a.pattern == symbolic.0.pattern,
            "a",
            "its pattern is not the one that was analysed"
        );
        let values = Matrix::from_column_major(queue, a.values().len(), 1, a.values())?;
        let mut factors = Self::new(queue, symbolic, 1)?;
        factors.refactor(queue, values.view(), status).map(|()| factors)
    }

    /// Factors matrices whose `values` are on the device: a column for each member, in the order of
    /// [`SparseMatrix::values`]. It neither waits nor allocates.
    ///
    /// | `status` | Means |
    /// |---|---|
    /// | `NotPositiveDefinite` | Cholesky failed at the unknown that it names |
    /// | `NotFinite` | A pivot of LDL or LU is NaN or infinite |
    /// | `Inaccurate`, as `IN_DOUBT` | A pivot was too small and has been [replaced](Self::perturbed_pivots), so the factors are those of a nearby matrix. The matrix is singular, or needs other pivots. Replacements that the caller [asked for](super::options::SquareOptions::with_signs) do not count |
    pub fn refactor(
        &mut self,
        queue: &Queue,
        values: MatRef<T>,
        status: &mut Status,
    ) -> Result<()> {
        self.any.refactor(queue, values.untyped(), status)
    }

    /// Overwrites `B` with the `X` that solves `A X = B`, or that with the transpose or the adjoint. `b` has a
    /// member for each matrix. It neither waits nor allocates.
    ///
    /// If unknowns were [kept](super::options::SquareOptions::with_schur_complement), the system is that of the
    /// other unknowns alone, and the kept ones become zero.
    pub fn solve(&self, queue: &Queue, transpose: Transpose, b: MatMut<T>) -> Result<()> {
        self.any.solve(queue, transpose, true, b.untyped())
    }

    /// The analysis from which the factors are made.
    pub fn symbolic(&self) -> &Symbolic {
        &self.any.symbolic
    }

    /// The number of members.
    pub fn count(&self) -> usize {
        self.any.count()
    }

    /// The bytes that the factors hold on the device, with their tables and temporary matrices.
    pub fn device_bytes(&self) -> usize {
        let (any, memory) = (&self.any, lock(&self.any.memory));
        let matrices = [
            &memory.store,
            &memory.marks,
            &any.first_exponents,
            &any.scaling.rows,
            &any.scaling.cols,
        ];
        let all = matrices.into_iter().chain(any.tables.blocks.iter().map(|block| &block.column));
        all.map(|matrix| matrix.view().operand().memory.bytes()).sum()
    }
}

impl<T: Field> fmt::Debug for SparseFactors<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("SparseFactors")
            .field("symbolic", self.symbolic())
            .field("count", &self.count())
            .finish_non_exhaustive()
    }
}

impl AnyFactors {
    pub fn new(
        queue: &Queue,
        symbolic: &Symbolic,
        precision: Precision,
        count: usize,
    ) -> Result<Self> {
        span!("sparse::schedule", queue, precision);
        let (analysed, n) = (&*symbolic.0, symbolic.order());
        let (tree, element_bytes) = (&analysed.tree, (precision.bytes() * count.max(1)) as u64);
        // The rows of `Â` take a pair of indices for each entry, and the targets as much for each value.
        let pairs = analysed.targets.len()
            + analysed.rows.iter().map(|rows| rows.entries.len()).sum::<usize>();
        let table_bytes = 8 * pairs + 4 * (tree.indices.len() + 4 * n) + 128 * tree.nodes.len();
        let allowed = 2 * symbolic.factor_entries() as u64 + SPARE_BYTES / element_bytes;
        let budget = allowed
            .saturating_sub(tree.factor_len + 4 * n as u64 + table_bytes as u64 / element_bytes);
        let parameters = queue.parameters(&SPARSE_SQUARE, precision, Shape::new(n, n, n, count));
        let threads = Threads::for_entries(tree.indices.len());
        let (schedule, solve) = threads.join(
            || Schedule::new(analysed, &parameters, count, budget, threads),
            || solve_levels(tree),
        );
        let (mut schedule, (levels, tasks)) = (schedule?, solve?);
        let first_of_solve = schedule.tasks.len();
        host::reserve(&mut schedule.tasks, tasks.len())?;
        schedule.tasks.extend(tasks);
        let moved = |tasks: Range<usize>| first_of_solve + tasks.start..first_of_solve + tasks.end;
        let levels = levels
            .into_iter()
            .map(|level| SolveLevel {
                forward: moved(level.forward),
                backward: moved(level.backward),
                ..level
            })
            .collect();

        let for_sides = (budget.min(SPARE_BYTES / 2 / element_bytes)).max(schedule.temporary_len);
        let sides = (for_sides / tree.work_len.max(1)).clamp(1, MOST_SIDES);
        let store_len = tree.factor_len
            + schedule.temporary_len.max(sides * tree.work_len).next_multiple_of(16);
        let allocate = |element, len: usize, count| {
            AnyMatrix::new(queue, Purpose::Buffer, element, len, 1, count)
        };
        let exponents = |count| allocate(Element::Scalar(precision.real()), n, count);
        let memory = Memory {
            store: allocate(Element::Scalar(precision), store_len as usize, count)?,
            marks: allocate(
                Element::Index,
                n + n.div_ceil(FrontStatus::RUN) + FrontSubstitute::COUNTERS,
                count,
            )?,
        };
        let (mut first_exponents, mut scaling) =
            (exponents(1)?, Equilibration { rows: exponents(count)?, cols: exponents(count)? });
        copy(
            queue,
            upload_exponents(queue, precision, &analysed.exponents)?.view(),
            first_exponents.view_mut(),
        )?;
        set_to_zero(queue, scaling.rows.view_mut())?;
        set_to_zero(queue, scaling.cols.view_mut())?;
        let tables = Tables::new(queue, symbolic, &schedule, count)?;
        Ok(Self {
            symbolic: symbolic.clone(),
            steps: schedule.steps,
            levels,
            tables,
            first_exponents,
            scaling,
            memory: Mutex::new(memory),
            sides: sides as usize,
            is_factored: false,
        })
    }

    pub fn count(&self) -> usize {
        self.scaling.rows.count()
    }

    pub fn precision(&self) -> Precision {
        lock(&self.memory).store.precision()
    }

    /// The size under which a pivot of the scaled matrix is replaced, and the size of its replacement.
    pub fn small_pivots(&self) -> [f64; 2] {
        let epsilon = self.precision().epsilon();
        let given = self.symbolic.0.options.regularization.as_ref();
        given.map_or([epsilon.powf(0.75), epsilon.sqrt()], |given| {
            [given.least.max(self.precision().smallest_normal()), given.replacement]
        })
    }

    /// Checks that the factors have values, and are on the device of a queue.
    pub fn check(&self, queue: &Queue) -> Result<()> {
        require!(self.is_factored, "factors", "they have no values yet: call refactor");
        self.scaling.rows.view().check("factors", queue)
    }

    /// Where the indices have the column at each position, the row, and the sign.
    fn by_position(&self) -> [usize; 3] {
        [0, 1, 2].map(|which| self.symbolic.0.tree.indices.len() + which * self.symbolic.order())
    }

    fn fronts(&self, memory: &mut Memory) -> Fronts {
        let [nodes, links, indices, tasks] = self.tables.of_fronts.clone();
        let (store, marks) = (memory.store.view_mut().output(), memory.marks.view_mut().output());
        Fronts {
            kind: self.symbolic.kind(),
            order: self.symbolic.order(),
            nodes,
            links,
            indices,
            tasks,
            store,
            marks,
        }
    }

    /// The op that takes a step with the rows of the matrix or of its adjoint, under some `exponents`.
    pub fn rows_op(
        &self,
        is_adjoint: bool,
        step: RowsStep,
        values: AnyRef,
        exponents: [Operand; 2],
        out: Output,
    ) -> SparseRows {
        let [starts, entries, long_rows] =
            self.tables.rows[usize::from(is_adjoint) % self.tables.rows.len()].clone();
        let is_hermitian = self.symbolic.kind() != Factorization::Lu;
        SparseRows {
            step,
            starts,
            entries,
            long_rows,
            is_hermitian,
            values: values.operand(),
            exponents,
            out,
        }
    }

    /// Scales each member, starting from the scaling of the analysis.
    fn scale(&mut self, queue: &Queue, values: AnyRef) -> Result<()> {
        let first = self.first_exponents.view().broadcast("values", values.count())?.operand();
        let [rows, cols] = [&mut self.scaling.rows, &mut self.scaling.cols]
            .map(|exponents| exponents.view_mut().output());
        let pass = |is_adjoint, step, from: &Operand, to: &Output| {
            queue.launch(self.rows_op(
                is_adjoint,
                step,
                values,
                [from.clone(), from.clone()],
                to.clone(),
            ))
        };
        match self.symbolic.kind() {
            _ if self.symbolic.0.options.regularization.is_some() => return Ok(()),
            Factorization::Lu => {
                pass(false, RowsStep::Normalize, &first, &rows)?;
                return pass(true, RowsStep::Normalize, &rows, &cols);
            }
            Factorization::Ldl => {
                pass(false, RowsStep::Balance(false), &first, &rows)?;
                pass(false, RowsStep::Balance(false), &rows, &cols)?;
                pass(false, RowsStep::Balance(false), &cols, &rows)?;
            }
            Factorization::Cholesky => pass(false, RowsStep::Balance(true), &first, &rows)?,
        }
        copy(queue, self.scaling.rows.view(), self.scaling.cols.view_mut())
    }

    pub fn refactor(&mut self, queue: &Queue, values: AnyRef, status: &mut Status) -> Result<()> {
        span!("sparse::refactor", queue, values.precision());
        self.scaling.rows.view().check("factors", queue)?;
        let values =
            values.check_input("values", queue, self.symbolic.0.targets.len(), 1, self.count())?;
        status.check_output(queue, self.count())?;
        self.is_factored = false;
        self.scale(queue, values)?;
        let (analysed, [least, replacement], [unknowns, _, signs]) =
            (&*self.symbolic.0, self.small_pivots(), self.by_position());
        let small = SmallPivots {
            least,
            replacement,
            signs: analysed.options.regularization.as_ref().map(|_| signs),
        };
        let fronts = self.fronts(&mut lock(&self.memory));
        let factors = fronts
            .store
            .with_layout(fronts.store.layout.block(0..analysed.tree.factor_len as usize, 0..1)?);
        queue.launch(Fill::new(c64::ZERO, factors.clone()))?;
        let exponents =
            [&self.scaling.rows, &self.scaling.cols].map(|exponents| exponents.view().operand());
        queue.launch(self.rows_op(
            false,
            RowsStep::Scatter(self.tables.targets.clone()),
            values,
            exponents,
            factors,
        ))?;
        for step in &self.steps {
            let (tables, fronts) = (&self.tables, fronts.clone());
            match step {
                Step::ExtendAdd(taken) => queue.launch(ExtendAdd { fronts, taken: taken.clone() }),
                Step::ListedAdd(taken) => queue.launch(ListedAdd {
                    fronts,
                    sums: tables.sums.clone(),
                    terms: tables.terms.clone(),
                    taken: taken.clone(),
                }),
                Step::Factor(part, taken) => {
                    queue.launch(FrontFactor { fronts, taken: taken.clone(), part: *part, small })
                }
                Step::Panel(panel, taken) => {
                    queue.launch(FrontPanel { fronts, taken: taken.clone(), panel: *panel })
                }
                Step::Update(taken) => queue.launch(FrontUpdate {
                    fronts,
                    products: tables.products.clone(),
                    taken: taken.clone(),
                }),
                Step::Dense(product) => multiply(queue, &fronts, product),
            }?;
        }
        let pivots = self.symbolic.order() - analysed.options.kept.len();
        if pivots == 0 {
            // An op with no elements is not launched.
            status.begin(queue, self.count(), PivotFailure::NotPositiveDefinite)?;
        }
        queue.launch(FrontStatus {
            fronts,
            pivots,
            unknowns,
            doubts: small.signs.is_none(),
            status: status.view_mut().output(),
        })?;
        status.mark_written(PivotFailure::NotPositiveDefinite);
        self.is_factored = true;
        Ok(())
    }

    /// Solves with `A` if it `is_scaled`, and else with `Â`.
    pub fn solve(
        &self,
        queue: &Queue,
        transpose: Transpose,
        is_scaled: bool,
        mut b: AnyMut,
    ) -> Result<()> {
        span!("sparse::solve", queue, b.precision());
        self.check(queue)?;
        b.check_output("b", queue, self.symbolic.order(), b.cols(), self.count())?;
        let (tree, is_transposed, [cols, rows, _]) =
            (&self.symbolic.0.tree, transpose != Transpose::No, self.by_position());
        let mut both = [(rows, &self.scaling.rows), (cols, &self.scaling.cols)];
        both.rotate_left(usize::from(is_transposed));
        let mut memory = lock(&self.memory);
        for first in (0..b.cols()).step_by(self.sides) {
            let (rows, cols) = (0..b.rows(), first..b.cols().min(first + self.sides));
            queue.launch(FrontSubstitute {
                fronts: self.fronts(&mut memory),
                levels: self.levels.clone(),
                is_transposed,
                is_conjugated: transpose == Transpose::Adjoint,
                rows: both.map(|side| side.0),
                exponents: is_scaled.then(|| both.map(|side| side.1.view().operand())),
                work: tree.factor_len as usize,
                work_len: tree.work_len as usize,
                b: b.rb_mut().block(rows, cols)?.output(),
            })?;
        }
        Ok(())
    }
}

/// Makes a product by gemm, as a triangle and a rectangle if that saves much.
fn multiply(queue: &Queue, fronts: &Fronts, product: &FrontProduct) -> Result<()> {
    const LEAST_TRIANGLE: usize = 64;
    let [rows, cols, depth] = [product.rows, product.cols, product.depth].map(|len| len as usize);
    let whole = fronts.store.layout;
    let layout = |offset: u64, ld: u32, rows: usize, cols: usize| {
        let matrix = Layout::strided(rows, cols, 1, ld as isize)
            .with_offset(whole.offset() + offset as usize);
        matrix.with_batch(whole.count(), whole.batch_stride())
    };
    let input = |offset: u64, rows: usize| {
        fronts.store.to_input().with_layout(layout(offset, product.ld, rows, depth))
    };
    let has_triangle = product.is_lower != 0 && cols > LEAST_TRIANGLE && 4 * cols >= rows;
    let top = if has_triangle { cols } else { 0 };
    [(0, top, Structure::Symmetric(Uplo::Lower)), (top, rows - top, Structure::General)]
        .into_iter()
        .filter(|part| part.1 > 0)
        .try_for_each(|(first, rows, structure)| {
            let b = input(product.b, cols).transpose();
            let b = if fronts.kind == Factorization::Lu { b } else { b.conjugate() };
            let c = fronts
                .store
                .with_layout(layout(product.c + first as u64, product.c_ld, rows, cols))
                .with_structure(structure);
            queue.launch(Gemm::new(
                Value::MINUS_ONE,
                input(product.a + first as u64, rows),
                b,
                Value::ONE,
                c,
            ))
        })
}

impl Tables {
    fn new(queue: &Queue, symbolic: &Symbolic, schedule: &Schedule, count: usize) -> Result<Self> {
        let (analysed, meter) = (&*symbolic.0, Meter::lasting());
        let signs = analysed.options.regularization.iter().flat_map(|given| {
            analysed.tree.order.iter().map(|&j| i32::from(given.signs[j as usize]))
        });
        let orders =
            analysed.tree.order.iter().chain(&analysed.row_order).map(|&index| index as i32);
        let indices =
            host::collect(analysed.tree.indices.iter().copied().chain(orders).chain(signs))?;
        let shared = |table: Operand| table.with_layout(table.layout.with_batch(count, 0));
        let (block, all) = meter.upload(
            queue,
            [
                Table::of_u64(&schedule.nodes),
                Table::of_u64(&schedule.links),
                Table::of_u32(&indices),
                Table::of_u32(&schedule.tasks),
                Table::of_u64(&schedule.products),
                Table::of_u64(&schedule.sums),
                Table::of_u64(&schedule.terms),
                Table::of_u64(&analysed.targets),
            ],
        )?;
        let [nodes, links, indices, tasks, products, sums, terms, targets] = all.map(shared);
        let (mut blocks, mut rows) = (vec![block], Vec::new());
        for of in &analysed.rows {
            let (block, all) = meter.upload(
                queue,
                [
                    Table::of_u32(&of.starts),
                    Table::of_u32(&of.entries),
                    Table::of_u32(&of.long_rows()?),
                ],
            )?;
            blocks.push(block);
            rows.push(all.map(shared));
        }
        Ok(Self {
            blocks,
            of_fronts: [nodes, links, indices, tasks],
            products,
            sums,
            terms,
            targets,
            rows,
        })
    }
}
