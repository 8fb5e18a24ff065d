//! Every instruction set against the references, op by op, on whole allocations.

use std::slice;

use fastrand::Rng;
use num_traits::Float;
use tessal_core::lapack::{self, Norm, Pivots, Status, Transpose};
use tessal_core::op::{Access, Element, Operand, Operation};
use tessal_core::*;

use super::*;

/// A device that runs each op twice, by its reference and by the kernels, and compares.
struct Compared(Cpu);

// SAFETY: it allocates as `Cpu` does.
unsafe impl Device for Compared {
    fn info(&self) -> &Info {
        self.0.info()
    }
    fn alloc(&self, bytes: usize) -> Result<Memory> {
        self.0.alloc(bytes)
    }
    fn stream(&self, _: Priority) -> Result<Box<dyn Stream>> {
        Ok(Box::new(ComparedStream(CpuStream(self.0.level))))
    }
    fn tuning_spaces(&self) -> Vec<Space> {
        self.0.tuning_spaces()
    }
    fn tuning_tables(&self) -> &[&'static str] {
        self.0.tuning_tables()
    }
}

struct ComparedStream(CpuStream);

// SAFETY: its effects are those of `CpuStream`.
unsafe impl Stream for ComparedStream {
    unsafe fn write(&mut self, to: Region, from: &[u8]) -> Result<()> {
        // SAFETY: the conditions are passed on.
        unsafe { self.0.write(to, from) }
    }
    unsafe fn read(&mut self, from: Region, to: &mut [u8]) -> Result<()> {
        // SAFETY: the conditions are passed on.
        unsafe { self.0.read(from, to) }
    }
    fn sync(&mut self) -> Result<()> {
        Ok(())
    }
    unsafe fn launch(&mut self, op: &Op, tuning: &Tuning) -> Result<Launch> {
        let outputs: Vec<Operand> = (op.clone().operands().into_iter())
            .filter_map(|(operand, access)| (access == Access::Write).then(|| operand.clone()))
            .collect();
        let snapshot = || -> Vec<Vec<u8>> {
            let memories = outputs.iter().map(|output| &output.memory);
            // SAFETY: these are whole host allocations, which nothing is writing.
            memories
                .map(|m| unsafe { slice::from_raw_parts(m.handle() as _, m.bytes()) }.to_vec())
                .collect()
        };
        let before = snapshot();
        // SAFETY: the handles are host addresses, and each snapshot fits where it was taken.
        let expected = unsafe {
            op.reference();
            let expected = snapshot();
            for (output, bytes) in outputs.iter().zip(&before) {
                self.write(output.memory.at(0), bytes)?;
            }
            assert_eq!(self.0.launch(op, tuning)?, Launch::Accepted);
            expected
        };
        let terms = op.shape().k.max(32);
        for ((output, got), expected) in outputs.iter().zip(snapshot()).zip(expected) {
            let agree = match (output.element, op) {
                (Element::Index | Element::Position, _)
                | (_, Op::CopyMatrix(_) | Op::Fill(_) | Op::SwapRows(_)) => got == expected,
                _ => {
                    with_field!(output.precision(), T => close::<T>(&got, &expected, terms), _ => false)
                }
            };
            assert!(agree, "{} differs from the reference on {op:#?}", self.0.0.name());
        }
        Ok(Launch::Accepted)
    }
}

/// Whether results of about `terms` steps on numbers near one agree up to rounding.
fn close<T: Field>(got: &[u8], expected: &[u8], terms: usize) -> bool {
    let tolerance = 16.0 * terms as f64 * T::Real::epsilon().into();
    let value = |bytes| bytemuck::pod_read_unaligned::<T>(bytes).to_c64();
    got.chunks_exact(size_of::<T>()).zip(expected.chunks_exact(size_of::<T>())).all(|(x, y)| {
        x == y || {
            let (x, y) = (value(x), value(y));
            (x.is_nan() && y.is_nan()) || (x - y).norm() <= tolerance * (1.0 + y.norm())
        }
    })
}

/// Random operands on one queue.
struct Case {
    queue: Queue,
    rng: Rng,
    count: usize,
}

/// A batch in a buffer that holds NaN elsewhere.
struct Stored<T>(Buffer<T>, Layout);

impl<T: Scalar> Stored<T> {
    fn view(&self) -> MatRef<'_, T> {
        self.0.view(self.1).unwrap()
    }
    fn view_mut(&mut self) -> MatMut<'_, T> {
        self.0.view_mut(self.1).unwrap()
    }
}

const NAN: c64 = c64::new(f64::NAN, f64::NAN);

impl Case {
    fn size(&mut self) -> usize {
        self.rng.choice([0, 1, 1, 2, 3, 7, 12, 25, 49, 50, 77]).unwrap()
    }

    fn uplo(&mut self) -> Uplo {
        if self.rng.bool() { Uplo::Lower } else { Uplo::Upper }
    }

    fn factor<T: Scalar>(&mut self) -> T {
        let choices = [0.0.into(), 1.0.into(), (-1.0).into(), c64::new(0.5, -1.5)];
        T::from_c64(self.rng.choice(choices).unwrap())
    }

    /// A batch in a random layout, whose elements are `value(i, j, a random number)`.
    fn matrix<T: Scalar>(
        &mut self,
        (m, n): (usize, usize),
        value: impl Fn(usize, usize, c64) -> c64,
    ) -> Stored<T> {
        let rng = &mut self.rng;
        let (by_rows, step) = (rng.bool(), rng.choice([1, 1, 1, 2]).unwrap());
        let (inner, outer) = if by_rows { (n, m) } else { (m, n) };
        let lead = inner * step + rng.usize(..3);
        let layout = Layout::strided(inner, outer, step as isize, lead as isize).with_offset(3);
        let layout = layout.with_batch(self.count, (lead * outer + 1) as isize);
        let layout = if by_rows { layout.transpose() } else { layout };
        let layout = if rng.u8(..5) == 0 { layout.reverse_rows() } else { layout };
        let layout = if rng.u8(..5) == 0 { layout.reverse_cols() } else { layout };
        let mut values = vec![T::from_c64(NAN); self.count * (lead * outer + 1) + 40];
        for member in 0..self.count {
            for (i, j) in (0..m).flat_map(|i| (0..n).map(move |j| (i, j))) {
                let random = c64::new(rng.f64() - 0.5, rng.f64() - 0.5);
                values[layout.index(member, i, j)] = T::from_c64(value(i, j, random));
            }
        }
        Stored(Buffer::from_slice(&self.queue, &values).unwrap(), layout)
    }

    fn random<T: Scalar>(&mut self, m: usize, n: usize) -> Stored<T> {
        self.matrix((m, n), |_, _, x| x)
    }

    /// A well-conditioned triangle, with NaN opposite.
    fn triangle<T: Scalar>(&mut self, n: usize, uplo: Uplo, diagonal: c64) -> Stored<T> {
        self.matrix((n, n), |i, j, x| match (i > j) == (uplo == Uplo::Lower) {
            _ if i == j => diagonal + x,
            true => x / n as f64,
            false => NAN,
        })
    }

    fn conjugate_or_not<'a, T: Scalar>(&mut self, view: MatRef<'a, T>) -> MatRef<'a, T> {
        if self.rng.bool() { view.conjugate() } else { view }
    }
}

fn queues() -> impl Iterator<Item = Queue> {
    let levels = Level::available().into_iter().chain([Level::widest_emulated()]);
    levels.map(|level| {
        Context::new(Box::new(Compared(Cpu::with_level(level)))).unwrap().queue().unwrap()
    })
}

const TINY_BLOCKS: &str = r#"version = 2
    entry = [{ routine = "gemm", variant = "cpu_packed", params = { mc = 1, kc = 5, nc = 7 } }]"#;

/// Runs a scenario on every level, in every field, with many seeds.
macro_rules! scenario {
    ($name:ident, |$case:ident, $queue:ident| $body:block) => {
        #[test]
        fn $name() -> Result<()> {
            fn run<T: Field>($case: &mut Case, $queue: &Queue) -> Result<()> $body
            for plain in queues() {
                let tiny = plain.with_tuning(plain.tuning().with_table(TINY_BLOCKS)?);
                for seed in 0..240 {
                    let mut rng = Rng::with_seed(seed);
                    let queue = if rng.bool() { &plain } else { &tiny };
                    let case = &mut Case { queue: queue.clone(), count: rng.usize(1..3), rng };
                    let precision = Precision::FIELDS[seed as usize % 4];
                    with_field!(precision, T => run::<T>(case, queue)?, _ => unreachable!());
                }
            }
            Ok(())
        }
    };
}

scenario!(products, |case, queue| {
    let (m, n, k, alpha, beta) =
        (case.size(), case.size(), case.size(), case.factor::<T>(), case.factor::<T>());
    let a = case.matrix::<T>((m, k), |_, _, x| if alpha == T::ZERO { NAN } else { x });
    let b = case.random(k, n);
    let mut c = case.matrix((m, n), |_, _, x| if beta == T::ZERO { NAN } else { x });
    let (a, b) = (case.conjugate_or_not(a.view()), case.conjugate_or_not(b.view()));
    blas::gemm(queue, alpha, a, b, beta, c.view_mut())?;
    let (alpha, beta) = (case.random::<T>(1, 1), case.random::<T>(1, 1));
    blas::gemm(queue, alpha.view(), a, b, beta.view(), c.view_mut())
});

scenario!(triangular_outputs, |case, queue| {
    let (n, k, uplo) = (case.size(), case.size(), case.uplo());
    let (a, mut c) = (case.random::<T>(n, k), case.random(n, n));
    blas::syrk(
        queue,
        case.factor::<T>(),
        a.view(),
        case.factor::<T>(),
        c.view_mut().triangle(uplo),
    )?;
    let mut c = case.triangle(n, uplo, c64::new(0.0, f64::NAN));
    let (alpha, beta) = (case.factor::<T::Real>(), case.factor::<T::Real>());
    blas::herk(queue, alpha, a.view(), beta, c.view_mut().triangle(uplo))
});

scenario!(structured_products, |case, queue| {
    let (m, n, uplo, alpha) = (case.size(), case.size(), case.uplo(), case.factor::<T>());
    let side = if case.rng.bool() { blas::Side::Left } else { blas::Side::Right };
    let a = case.triangle::<T>(if side == blas::Side::Left { m } else { n }, uplo, 0.0.into());
    let a = case.conjugate_or_not(a.view()).triangle(uplo);
    let (b, mut c) = (case.random(m, n), case.random(m, n));
    blas::symm(queue, side, alpha, a, b.view(), case.factor::<T>(), c.view_mut())?;
    blas::hemm(queue, side, alpha, a, b.view(), case.factor::<T>(), c.view_mut())?;
    blas::trmm(queue, side, alpha, if case.rng.bool() { a.unit() } else { a }, c.view_mut())
});

/// The products and solves of level 2, and a copy and a norm, with one triangle of order `n`.
fn use_triangle<T: Field, S: Copy>(
    case: &mut Case,
    n: usize,
    a: view::Triangle<T, view::Shared, S>,
) -> Result<()> {
    let a = if case.rng.bool() { a.transpose() } else { a };
    let a = if case.rng.bool() { a.conjugate() } else { a };
    let (queue, x) = (&case.queue.clone(), case.random::<T>(n, 1));
    for a in [a.into(), a.unit().into(), a.symmetric(), a.hermitian()] {
        let (x, alpha, beta) =
            (case.conjugate_or_not(x.view()), case.factor::<T>(), case.factor::<T>());
        blas::gemv(queue, alpha, a, x, beta, case.random(n, 1).view_mut())?;
        blas::copy(queue, a, case.random(n, n).view_mut())?;
        lapack::norm(queue, Norm::One, a, case.random(1, 1).view_mut())?;
    }
    blas::trsv(queue, if case.rng.bool() { a.unit() } else { a }, case.random(n, 1).view_mut())
}

scenario!(triangles_in_every_storage, |case, queue| {
    let (n, beside, uplo) = (case.size(), case.size(), case.uplo());
    let entry = |diagonal: bool, x: c64| if diagonal { x + 2.0 } else { x / n as f64 };
    let full = case.triangle::<T>(n, uplo, 2.0.into());
    use_triangle(case, n, full.view().triangle(uplo))?;
    let main = if uplo == Uplo::Lower { 0 } else { beside };
    let band = case.matrix::<T>((beside + 1, n), |i, _, x| entry(i == main, x));
    use_triangle(case, n, band.view().triangular_band(uplo)?)?;
    let mut packed = case.random::<T>(n * (n + 1) / 2, 1);
    blas::copy_triangle(queue, full.view().triangle(uplo), packed.view_mut().packed(uplo)?)?;
    use_triangle(case, n, packed.view().packed(uplo)?)?;
    let (x, y, alpha) = (case.random(n, 1), case.random(n, 1), case.factor::<T>());
    blas::her2(queue, alpha, x.view(), y.view(), packed.view_mut().packed(uplo)?.transpose())
});

scenario!(vectors, |case, queue| {
    let (m, n, alpha) = (case.size(), case.size(), case.factor::<T>());
    let (a, mut b) = (case.random::<T>(m, n), case.random(m, n));
    let (a, x, mut y) = (case.conjugate_or_not(a.view()), case.random(n, 1), case.random(m, 1));
    blas::gemv(queue, alpha, a, x.view(), case.factor::<T>(), y.view_mut())?;
    blas::gerc(queue, alpha, y.view(), x.view(), b.view_mut())?;
    blas::axpby(queue, alpha, a, case.factor::<T>(), b.view_mut())?;
    blas::dot(queue, a, case.conjugate_or_not(b.view()), case.random(n, 1).view_mut())?;
    blas::nrm2(queue, a, case.random(n, 1).view_mut())?;
    blas::iamin(queue, a, &mut blas::Positions::new(queue, n, case.count)?)
});

scenario!(triangular_solves, |case, queue| {
    let (m, n, uplo, unit) = (case.size(), case.size(), case.uplo(), case.rng.bool());
    let a = case.triangle::<T>(m, uplo, if unit { NAN } else { c64::new(1.5, 1.5) });
    let a = case.conjugate_or_not(a.view()).triangle(uplo);
    let a = if unit { a.unit() } else { a };
    blas::trsm(queue, blas::Side::Left, T::ONE, a, case.random(m, n).view_mut())
});

scenario!(lu, |case, queue| {
    let (n, sides) = (case.size(), case.size());
    // Each column has one large element, so that rounding decides no pivot.
    let mut order: Vec<_> = (0..n).collect();
    case.rng.shuffle(&mut order);
    let mut a =
        case.matrix::<T>((n, n), |i, j, x| if order[j] == i { x + 2.0 } else { x / n as f64 });
    let (mut pivots, mut status) =
        (Pivots::new(queue, n, case.count)?, Status::new(queue, case.count)?);
    lapack::getrf(queue, a.view_mut(), &mut pivots, &mut status)?;
    for transpose in [Transpose::No, Transpose::Adjoint] {
        lapack::getrs(queue, transpose, a.view(), &pivots, case.random(n, sides).view_mut())?;
    }
    let (norm, mut rcond) = (case.matrix((1, 1), |_, _, x| x + 3.0), case.random(1, 1));
    lapack::gecon(queue, Norm::One, a.view(), norm.view(), rcond.view_mut())?;
    lapack::getri(queue, a.view_mut(), &pivots)
});

scenario!(cholesky, |case, queue| {
    let (n, uplo) = (case.size(), case.uplo());
    let mut a = case.triangle::<T>(n, uplo, c64::new(2.0, f64::NAN));
    let mut status = Status::new(queue, case.count)?;
    lapack::potrf(queue, a.view_mut().triangle(uplo), &mut status)?;
    status.check(queue)?;
    let sides = case.size();
    lapack::potrs(queue, a.view().triangle(uplo), case.random(n, sides).view_mut())?;
    lapack::potri(queue, a.view_mut().triangle(uplo))
});

scenario!(reflectors, |case, queue| {
    let (m, sides) = (case.size().min(50), case.size().min(25));
    let n = case.size().min(m);
    // A dominant diagonal keeps the reflectors well conditioned.
    let mut a = case.matrix::<T>((m, n), |i, j, x| if i == j { x + 2.0 } else { x / m as f64 });
    let mut tau = case.random(n, 1);
    lapack::geqrf(queue, a.view_mut(), tau.view_mut())?;
    for transpose in [Transpose::No, Transpose::Yes, Transpose::Adjoint] {
        let mut c = case.random(m, sides);
        lapack::ormqr(queue, blas::Side::Left, transpose, a.view(), tau.view(), c.view_mut())?;
    }
    lapack::orgqr(queue, a.view_mut(), tau.view())
});

scenario!(many_tiny_members, |case, queue| {
    let (m, n, alpha) = (case.rng.usize(1..6), case.rng.usize(1..6), case.factor::<T>());
    case.count = case.rng.choice([6, 70]).unwrap();
    let (a, mut b) = (case.random::<T>(m, n), case.random(m, n));
    blas::axpby(queue, alpha, case.conjugate_or_not(a.view()), case.factor::<T>(), b.view_mut())?;
    blas::scal(queue, alpha, b.view_mut())?;
    blas::dgmm(queue, blas::Side::Left, a.view(), case.random(m, 1).view(), b.view_mut())?;
    blas::fill(queue, alpha, b.view_mut())
});

/// The largest `|(Uᴴ A V − diag(w))ᵢⱼ| / √(wᵢ wⱼ)` of a single matrix.
fn distance_from_diagonal<T: Field>([u, a, v]: [MatRef<T>; 3], w: &[f64]) -> Result<f64> {
    let queue = &Queue::open("cpu")?;
    let (m, n) = (a.rows(), a.cols());
    let (mut av, mut product) = (Matrix::zeros(queue, m, n)?, Matrix::zeros(queue, n, n)?);
    blas::gemm(queue, T::ONE, a, v, T::ZERO, av.view_mut())?;
    blas::gemm(queue, T::ONE, u.adjoint(), av.view(), T::ZERO, product.view_mut())?;
    let errors = product.to_column_major()?.into_iter().enumerate().map(|(at, x)| {
        let (i, j) = (at % n, at / n);
        ((x.to_c64() - if i == j { w[i] } else { 0.0 }).norm() / w[i].sqrt() / w[j].sqrt()).abs()
    });
    Ok(errors.max_by(f64::total_cmp).unwrap())
}

/// Checks the eigenpairs of `D H D` and the SVD of `D G D` on one instruction set. Each value must
/// keep its digits, although the diagonal `D` spans so many `decades` in no order.
fn check_decompositions<T: Field>(level: Level, n: usize, decades: f64) -> Result<()> {
    let queue = &Context::new(Box::new(Cpu::with_level(level)))?.queue()?;
    let mut rng = Rng::with_seed(n as u64);
    let mut d = Vec::from_iter((0..n).map(|i| 10f64.powf(-decades * i as f64 / n as f64)));
    rng.shuffle(&mut d);
    let noise = Vec::from_iter((0..n * n).map(|_| c64::new(rng.f64() - 0.5, rng.f64() - 0.5)));
    let general =
        |i: usize, j: usize| (noise[i + j * n] / n as f64 + f64::from(i == j)) * d[i] * d[j];
    let g = |i, j| T::from_c64(general(i, j));
    let h = |i, j| T::from_c64(general(i, j) + general(j, i).conj());
    let (eigh, svd) =
        (Matrix::from_fn(queue, n, n, h)?.eigh()?, Matrix::from_fn(queue, n, n, g)?.svd()?);

    let host = &Queue::open("cpu")?;
    let moved = |x: &Matrix<T>| Matrix::from_column_major(host, n, n, &x.to_column_major()?);
    let (z, u, vt) = (moved(eigh.vectors())?, moved(svd.u())?, moved(svd.vt())?);
    let (h, g) = (Matrix::from_fn(host, n, n, h)?, Matrix::from_fn(host, n, n, g)?);
    for (factors, values) in [
        ([z.view(), h.view(), z.view()], eigh.values()),
        ([u.view(), g.view(), vt.view().adjoint()], svd.values()),
    ] {
        let w = Vec::from_iter(values.to_column_major()?.into_iter().map(Into::into));
        let error = distance_from_diagonal(factors, &w)?;
        // An error in proportion to the largest value would be far over one.
        let bound = if size_of::<T::Real>() == size_of::<f32>() { 1e-3 } else { 1e-10 };
        let case = (level.name(), T::PRECISION, n, decades);
        assert!(error < bound, "{case:?} is off by {error:e} of its values");
    }
    Ok(())
}

#[test]
fn small_decompositions_keep_the_digits_of_graded_matrices() -> Result<()> {
    for level in Level::available().into_iter().chain([Level::widest_emulated()]) {
        for n in [1, 2, 3, 5, 16, 37] {
            for decades in [0.0, 4.0] {
                check_decompositions::<f32>(level, n, decades)?;
                check_decompositions::<c32>(level, n, decades)?;
                check_decompositions::<f64>(level, n, 2.5 * decades)?;
                check_decompositions::<c64>(level, n, 2.5 * decades)?;
            }
        }
        // Neighbouring values differ by more than 1 / ε.
        check_decompositions::<f64>(level, 4, 48.0)?;
    }
    Ok(())
}

scenario!(norms_and_copies, |case, queue| {
    let (m, n, uplo) = (case.size(), case.size(), case.uplo());
    let (a, square) = (case.random::<T>(m, n), case.triangle(n, uplo, 0.0.into()));
    let (a, square) = (case.conjugate_or_not(a.view()), case.conjugate_or_not(square.view()));
    let (trapezoid, triangle) = (a.triangle(uplo), square.triangle(uplo));
    let matrices: [(Structured<T>, _); 6] = [
        (a.into(), m),
        (square.into(), n),
        (trapezoid.into(), m),
        (trapezoid.unit().into(), m),
        (triangle.symmetric(), n),
        (triangle.hermitian(), n),
    ];
    for (matrix, rows) in matrices {
        let norm = case.rng.choice([Norm::One, Norm::Infinity, Norm::Frobenius, Norm::Max]);
        lapack::norm(queue, norm.unwrap(), matrix, case.random(1, 1).view_mut())?;
        blas::copy(queue, matrix, case.random(rows, n).view_mut())?;
    }
    blas::fill(queue, case.factor::<T>(), case.random(m, n).view_mut())
});

#[test]
fn pivots_are_the_first_nan_or_maximum_and_may_be_tiny() -> Result<()> {
    for queue in queues() {
        for (marks, pivot) in [([-7e-320, 7e-320], 40), ([1.0, f64::NAN], 90), ([f64::NAN; 2], 40)]
        {
            let mut values = vec![1e-320; 100];
            [values[40], values[90]] = marks;
            let mut a = Matrix::from_column_major(&queue, 100, 1, &values)?;
            let mut pivots = Pivots::new(&queue, 1, 1)?;
            lapack::getrf(&queue, a.view_mut(), &mut pivots, &mut Status::new(&queue, 1)?)?;
            assert_eq!(pivots.to_vec(&queue)?, [pivot]);
        }
    }
    Ok(())
}

/// A call from inside a pool stays on its thread.
fn alone<R: Send>(call: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(call)
}

#[test]
fn threads_do_not_change_a_bit() -> Result<()> {
    let (n, mut rng) = (600, Rng::with_seed(1));
    let values: Vec<_> = (0..n * n).map(|_| rng.f64() - 0.5).collect();
    let solve = || {
        let a = Matrix::from_row_major(&Queue::open("cpu")?, n, n, &values)?;
        a.lu()?.solve(&a)?.to_column_major()
    };
    let shared = solve()?;
    assert!(shared == alone(solve)?);
    let identity = (0..n * n).map(|at| f64::from(at / n == at % n));
    assert!(shared.iter().zip(identity).all(|(x, exact)| (x - exact).abs() < 1e-9));
    Ok(())
}

#[test]
fn threads_do_not_change_a_bit_of_levels_1_and_2() -> Result<()> {
    let (n, mut rng) = (1003, Rng::with_seed(2));
    let values: Vec<_> = (0..n * n).map(|_| rng.f64() - 0.5).collect();
    let results = || -> Result<_> {
        let queue = &Queue::open("cpu")?;
        let (buffer, mut y) = (Buffer::from_slice(queue, &values)?, Matrix::zeros(queue, n, 6)?);
        let [a, long] = [(n, n), (n * n, 1)].map(|(m, n)| buffer.view(Layout::column_major(m, n)));
        let (a, long) = (a?, long?);
        let matrices =
            [a.into(), a.transpose().lower().into(), a.upper().into(), a.lower().symmetric()];
        for (j, matrix) in matrices.into_iter().enumerate() {
            let column = y.view_mut().block(0..n, j..j + 1)?;
            blas::gemv::<f64>(queue, 1.0, matrix, a.block(0..n, 0..1)?, 0.0, column)?;
        }
        blas::dot(queue, long, long.reverse_rows(), y.view_mut().block(0..1, 4..5)?)?;
        blas::nrm2(queue, long, y.view_mut().block(0..1, 5..6)?)?;
        y.to_column_major()
    };
    let shared = results()?;
    assert!(shared == alone(results)?);
    let norm = values.iter().map(|x| x * x).sum::<f64>().sqrt();
    assert!((shared[5 * n] / norm - 1.0).abs() < 1e-12);
    Ok(())
}

#[test]
fn threads_do_not_change_a_bit_of_singular_values() -> Result<()> {
    let (n, mut rng) = (201, Rng::with_seed(3));
    let values: Vec<_> = (0..n * n).map(|_| rng.f64() - 0.5).collect();
    let find = || {
        let a = Matrix::from_row_major(&Queue::open("cpu")?, n, n, &values)?;
        a.singular_values()?.to_column_major()
    };
    let shared = find()?;
    assert!(shared == alone(find)?);
    let squares = |all: &[f64]| all.iter().map(|x| x * x).sum::<f64>();
    assert!((squares(&shared) / squares(&values) - 1.0).abs() < 1e-12);
    Ok(())
}

#[test]
fn a_queue_shared_with_all_of_the_programs_workers_does_not_deadlock() -> Result<()> {
    let queue = Queue::open("cpu")?;
    let n = 300;
    let a = Matrix::from_column_major(&queue, n, n, &vec![1.0; n * n])?;
    let squares = move || {
        let square = || a.matmul(&a).unwrap().to_column_major().unwrap();
        (0..20).all(|_| square().iter().all(|&x| x == n as f64))
    };
    let (sender, receiver) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        std::thread::scope(|scope| {
            let outside = scope.spawn(&squares);
            let workers = rayon::broadcast(|_| squares());
            sender.send(outside.join().unwrap() && !workers.contains(&false))
        })
    });
    assert_eq!(receiver.recv_timeout(std::time::Duration::from_secs(300)), Ok(true));
    Ok(())
}
