//! Checks of what sparse Cholesky, LDL and LU give beside a plain solve: the checked solver with
//! new values, the inertia and the determinant, prescribed signs, and Schur complements.

use fastrand::Rng;
use tessal_core::lapack::{Inertia, Status, Transpose};
use tessal_core::solver::Method;
use tessal_core::sparse::{
    Factorization, Ordering, SolverOptions, SparseFactors, SparseMatrix, SparseSolver,
    SquareOptions, Symbolic,
};
use tessal_core::{Error, Field, Matrix, Queue, Result, c64, with_field};

use super::solvers::{download, upload};
use super::{epsilon, is_single, relative_error, stored};
use crate::Outcome;
use crate::case::{Case, Data};
use crate::checks::Trial;
use crate::data::{Source, seed_for};
use crate::oracle::Mat;
use crate::routines::sparse::square_matrix::{Graph, Pattern, Stored};

const KINDS: [Factorization; 3] = [Factorization::Cholesky, Factorization::Ldl, Factorization::Lu];

/// Makes a check from a function that is generic over the field.
macro_rules! in_its_field {
    ($check:ident, $generic:ident) => {
        pub fn $check(trial: &Trial) -> Outcome {
            with_field!(trial.precision, T => $generic::<T>(trial), _ => unreachable!("it is a field"))
        }
    };
}

in_its_field!(invariants, check_invariants);
in_its_field!(members, check_members);
in_its_field!(signs, check_signs);
in_its_field!(stale_pivots, check_stale_pivots);
in_its_field!(units, check_units);
in_its_field!(laplacians, check_laplacians);

/// A random well conditioned matrix with both triangles, whose diagonal is zero if `is_hollow`.
fn sample(trial: &Trial, rng: &mut Rng, kind: Factorization, is_hollow: bool) -> SparseMatrix<c64> {
    let size = [rng.usize(6..trial.effort.pick(18, 150, 400)); 3];
    let (precision, data) = (trial.precision, Data::Random);
    let case = Case { precision, data, unit: is_hollow, seed: rng.u64(..), ..Case::new(size) };
    let graph = [Graph::Random, Graph::Plane, Graph::Hub][rng.usize(..3)];
    let pattern = Pattern::new(&case, kind, graph, Stored::Lower);
    let entries = pattern.entries(pattern.analysed(&case).values());
    SparseMatrix::from_triplets(size[0], size[0], entries).expect("the entries lie inside")
}

fn dense(a: &SparseMatrix<c64>) -> Mat {
    let mut all = vec![c64::ZERO; a.rows() * a.cols()];
    a.triplets().for_each(|(i, j, x)| all[i + j * a.rows()] = x);
    Mat::from_columns(a.rows(), a.cols(), all)
}

/// The entries of a dense matrix that are not zero.
fn sparse<T: Field>(a: &Mat) -> Result<SparseMatrix<T>> {
    let entries = a.positions().map(|(i, j)| (i, j, T::from_c64(a.at(i, j))));
    SparseMatrix::from_triplets(a.rows, a.cols, entries.filter(|entry| entry.2 != T::ZERO))
}

fn counts(inertia: Inertia) -> [usize; 3] {
    [inertia.positive, inertia.negative, inertia.zero]
}

/// The inertia by the dense routine, on the CPU in double precision.
fn dense_inertia(trial: &Trial, a: &Mat) -> Result<[usize; 3]> {
    Ok(counts(upload::<c64>(&trial.cpu, a)?.ldl()?.inertia()?[0]))
}

/// Compares a determinant with that of the dense routine.
fn check_log_det<T: Field>(
    trial: &Trial,
    what: &str,
    a: &Mat,
    found: tessal_core::LogDet<T>,
) -> Outcome {
    let expected = upload::<c64>(&trial.cpu, a)?.lu()?.log_det()?[0];
    let error = (found.sign.to_c64() - expected.sign).norm()
        + (found.ln_abs.into() - expected.ln_abs).abs();
    let limit = 30.0 * epsilon(trial.precision) * (a.rows as f64 + expected.ln_abs.abs());
    ensure!(error <= limit, "{what} has the determinant {found:?}, not {expected:?}");
    Ok(())
}

/// Compares the inertia, the determinant and the Schur complement with those of the dense routines.
fn check_invariants<T: Field>(trial: &Trial) -> Outcome {
    let (queue, mut rng) = (&trial.queue, Rng::with_seed(seed_for(trial.seed, "invariants")));
    for draw in 0..trial.effort.pick(3, 18, 300) {
        let (kind, keeps) = (KINDS[draw % 3], draw / 3 % 2 == 1);
        let a = sample(trial, &mut rng, kind, !keeps && draw / 6 % 2 == 0);
        let (n, mut unknowns) = (a.rows(), Vec::from_iter(0..a.rows()));
        rng.shuffle(&mut unknowns);
        let (kept, rest) = unknowns.split_at(if keeps { rng.usize(1..=n) } else { 0 });
        let options = SquareOptions::default().with_schur_complement(kept.to_vec());
        let symbolic = Symbolic::new(queue, &a.map(T::from_c64), kind, &options)?;
        // The second member is three times the first.
        let value = |member: usize, place: usize, _| {
            T::from_c64(a.values()[place] * (1 + 2 * member) as f64)
        };
        let values = Matrix::batch_from_fn(queue, a.values().len(), 1, 2, value)?;
        let (mut factors, mut status) =
            (SparseFactors::new(queue, &symbolic, 2)?, Status::new(queue, 2)?);
        factors.refactor(queue, values.view(), &mut status)?;
        let what = format!("{kind:?} of order {n} with {} kept, draw {draw},", kept.len());
        status.check(queue).map_err(|why| format!("{what} {why}"))?;
        let whole = dense(&a.map(|x| 3.0 * x));
        let part = |rows: &[usize], cols: &[usize]| {
            stored(rows.len(), cols.len(), |i, j| whole.at(rows[i], cols[j]))
        };
        let eliminated = part(rest, rest);
        check_log_det(trial, &what, &eliminated, factors.log_det(queue)?[1])?;
        if kind != Factorization::Lu {
            let (found, expected) =
                (counts(factors.inertia(queue)?[1]), dense_inertia(trial, &eliminated)?);
            ensure!(found == expected, "{what} has the inertia {found:?}, not {expected:?}");
        }
        let by_dense = |b: &Mat| {
            let x = upload::<c64>(&trial.cpu, &eliminated)?.lu()?.solve(&upload(&trial.cpu, b)?)?;
            download(&trial.cpu, x.view())
        };
        let expected =
            part(kept, kept).minus(&part(kept, rest).times(&by_dense(&part(rest, kept))?));
        let found = download(queue, factors.schur_complement(queue)?.view().members(1..2)?)?;
        let limit = 30.0 * epsilon(trial.precision) * (n as f64).sqrt();
        let error = relative_error(&found, &expected);
        ensure!(error <= limit, "{what} has a Schur complement that is off by {error:.1e}");

        let mut x = Matrix::batch_from_fn(queue, n, 1, 2, |_, _, _| T::ONE)?;
        factors.solve(queue, Transpose::No, x.view_mut())?;
        let x = download(queue, x.view().members(1..2)?)?;
        let of_rest = by_dense(&Mat::constant(rest.len(), 1, c64::ONE))?;
        let expected =
            stored(
                n,
                1,
                |i, _| if i < kept.len() { c64::ZERO } else { of_rest.at(i - kept.len(), 0) },
            );
        let error = relative_error(&stored(n, 1, |i, _| x.at(unknowns[i], 0)), &expected);
        ensure!(error <= limit, "{what} has a solution that is off by {error:.1e}");
    }
    Ok(())
}

/// Refactors a definite matrix as a batch whose members each need another method. Each must get it,
/// and the bits that it gets beside copies of itself.
fn check_members<T: Field>(trial: &Trial) -> Outcome {
    let (queue, mut rng) = (&trial.queue, Rng::with_seed(seed_for(trial.seed, "members")));
    let a = sample(trial, &mut rng, Factorization::Cholesky, false);
    let (n, entries) = (a.rows(), Vec::from_iter(a.triplets()));
    let methods = [Method::SparseCholesky, Method::SparseLu, Method::SparseLdl, Method::SparseQr];
    let value = |member: usize, place: usize| match (member, entries[place]) {
        (1, (i, j, x)) if i < j => x / 2.0,
        (2, (i, j, x)) if i == j && i % 2 == 0 => -x,
        (3, (0, _, _) | (_, 0, _)) => c64::ZERO,
        (4, _) => f64::NAN.into(),
        (_, (_, _, x)) => 2.0 * x,
    };
    // The values come as the conjugate of a view with gaps.
    let refactor = |solver: &mut SparseSolver<T>, members: &[usize]| {
        let element = |member: usize, _, place| T::from_c64(value(members[member], place).conj());
        let rows = Matrix::batch_from_fn(queue, 2, entries.len(), members.len(), element)?;
        solver.refactor(rows.view().split_rows(1)?.0.adjoint())
    };
    let matrix = |member: usize| {
        let mut places = 0..;
        dense(&a.map(|_| value(member, places.next().expect("it has no end"))))
    };
    let new = || {
        SparseSolver::new(
            queue,
            &a.map(T::from_c64),
            &SolverOptions::default().with_error_bound(true),
        )
    };
    let (mut solver, source) = (new()?, Source::plain(trial.seed, trial.precision.is_complex()));
    let b = stored(n, 2, |i, j| if i == 0 { c64::ZERO } else { source.at(i, j) });
    let (rhs, limit) = (upload::<T>(queue, &b)?, 300.0 * epsilon(trial.precision));
    refactor(&mut solver, &[0, 1, 2, 3])?;
    for transpose in [Transpose::No, Transpose::Yes, Transpose::Adjoint] {
        let solution = solver.solve(transpose, rhs.view())?;
        for (member, (report, method)) in solution.reports.iter().zip(methods).enumerate() {
            let x = download(queue, solution.x.view().members(member..member + 1)?)?;
            let image = match transpose {
                Transpose::No => matrix(member),
                Transpose::Yes => matrix(member).transpose(),
                Transpose::Adjoint => matrix(member).adjoint(),
            };
            let error = relative_error(&image.times(&x), &b);
            let is_right =
                error <= limit && (report.method, report.rank) == (method, n - member / 3);
            ensure!(is_right, "member {member}, {transpose:?}, is off by {error:.1e}: {report:?}");
        }
    }
    let (beside, inertias, dets) =
        (solver.solve(Transpose::No, rhs.view())?, solver.inertia()?, solver.log_det()?);
    let expected = [Some([n, 0, 0]), None, Some([n / 2, n.div_ceil(2), 0]), Some([n - 1, 0, 1])];
    let found = Vec::from_iter(inertias.into_iter().map(|inertia| inertia.map(counts)));
    ensure!(found == expected, "the inertias are {found:?}, not {expected:?}");
    ensure!(dets[3].sign == T::ZERO, "a singular member has the determinant {:?}", dets[3]);
    for (member, &det) in dets.iter().enumerate().take(3) {
        check_log_det(trial, &format!("member {member}"), &matrix(member), det)?;
        let by_dense = upload::<c64>(&trial.cpu, &matrix(member))?
            .lu()?
            .solve(&Matrix::identity(&trial.cpu, n)?)?;
        let rcond =
            1.0 / matrix(member).one_norm() / download(&trial.cpu, by_dense.view())?.one_norm();
        let found = beside.reports[member].rcond;
        ensure!(
            found.is_some_and(|found| (0.7..30.0).contains(&(found / rcond))),
            "rcond is {found:?}, not {rcond}"
        );

        refactor(&mut solver, &[member; 4])?;
        let alike = solver.solve(Transpose::No, rhs.view())?;
        let [one, other] = [&beside, &alike]
            .map(|all| all.x.view().members(member..member + 1)?.to_column_major(queue));
        ensure!(one? == other?, "the other members changed the bits of member {member}");
    }
    refactor(&mut solver, &[0, 4])?;
    let outcome = solver.solve(Transpose::No, rhs.view());
    ensure!(matches!(outcome, Err(Error::NotFinite { member: 1, .. })), "NaN gives {outcome:?}");
    for (member, method) in methods.into_iter().enumerate() {
        let mut solver = new()?;
        refactor(&mut solver, &[member])?;
        let report = solver.solve(Transpose::No, rhs.view())?.reports[0];
        let is_right = report.method == method && solver.are_sound() == [member < 3];
        ensure!(is_right, "member {member} by itself has {report:?}");
    }
    Ok(())
}

/// Factors `[H Jᵀ; J 0]` in many orderings: with pivots, and as a quasi-definite matrix with signs.
fn check_signs<T: Field>(trial: &Trial) -> Outcome {
    let (queue, mut rng) = (&trial.queue, Rng::with_seed(seed_for(trial.seed, "signs")));
    let lower = [
        (0, 0, 2.0002),
        (1, 0, -2.0),
        (1, 1, 4.0002),
        (2, 1, 2.0),
        (2, 2, 2.0002),
        (3, 3, 2.0002),
        (4, 4, 2.0002),
    ];
    let of_j = [
        (5, 0, 1.0),
        (5, 1, 3.0),
        (6, 2, 1.0),
        (6, 3, 1.0),
        (6, 4, -2.0),
        (7, 1, 1.0),
        (7, 4, -1.0),
    ];
    let a = stored(8, 8, |i, j| {
        let entry =
            lower.iter().chain(&of_j).find(|entry| (entry.0, entry.1) == (i.max(j), i.min(j)));
        entry.map_or(0.0, |entry| entry.2).into()
    });
    let (x, limit) = (stored(8, 1, |i, _| (1.0 + i as f64).into()), 1e3 * epsilon(trial.precision));
    let signs = Vec::from_iter((0..8).map(|i| if i < 5 { 1 } else { -1 }));
    let with_signs = |a: &Mat, ordering: Ordering, replacement: f64| -> Result<SparseFactors<T>> {
        let options = SquareOptions::default().with_ordering(ordering).with_signs(
            signs.clone(),
            1e-6,
            replacement,
        );
        let (a, mut status) = (sparse::<T>(a)?, Status::new(queue, 1)?);
        let factors = SparseFactors::of_matrix(
            queue,
            &Symbolic::new(queue, &a, Factorization::Ldl, &options)?,
            &a,
            &mut status,
        )?;
        status.check(queue).map(|()| factors)
    };
    let bare_error = |factors: &SparseFactors<T>, a: &Mat| -> Result<f64> {
        let mut b = upload::<T>(queue, &a.times(&x))?;
        factors.solve(queue, Transpose::No, b.view_mut())?;
        Ok(relative_error(&a.times(&download(queue, b.view())?), &a.times(&x)))
    };
    let shifted = a.map(|i, j, x| {
        x + if i != j {
            0.0
        } else if i < 5 {
            1.0
        } else {
            -1.0
        }
    });
    let given = (0..trial.effort.pick(1, 20, 2000)).map(|_| {
        let mut order = Vec::from_iter(0..8);
        rng.shuffle(&mut order);
        Ordering::Given(order)
    });
    for ordering in [Ordering::Auto, Ordering::Amd, Ordering::NestedDissection, Ordering::Natural]
        .into_iter()
        .chain(given)
    {
        let options = SolverOptions::default()
            .with_factorization(Factorization::Ldl)
            .with_ordering(ordering.clone());
        let solver = SparseSolver::new(queue, &sparse::<T>(&a)?, &options)?;
        let solution = solver.solve(Transpose::No, upload::<T>(queue, &a.times(&x))?.view())?;
        let (error, inertia) = (
            relative_error(&download(queue, solution.x.view())?, &x),
            solver.inertia()?[0].map(counts),
        );
        ensure!(
            error <= limit && inertia == Some([5, 3, 0]),
            "{ordering:?} is off by {error:.1e}, with {inertia:?}"
        );

        let factors = with_signs(&shifted, ordering.clone(), 1.0)?;
        let (error, inertia) =
            (bare_error(&factors, &shifted)?, counts(factors.inertia(queue)?[0]));
        let is_right =
            error <= limit && inertia == [5, 3, 0] && factors.perturbed_pivots(queue)? == [0];
        ensure!(is_right, "with signs, {ordering:?} is off by {error:.1e}, with {inertia:?}");
    }
    // The constraints share no entry, so if they come first then each pivot is zero, and is
    // replaced.
    let factors = with_signs(&a, Ordering::Given((0..8).rev().collect()), 0.5)?;
    let error =
        bare_error(&factors, &a.map(|i, j, x| if i == j && i >= 5 { (-0.5).into() } else { x }))?;
    let replaced = factors.perturbed_pivots(queue)?;
    ensure!(
        error <= limit && replaced == [3],
        "{replaced:?} pivots were replaced, and it is off by {error:.1e}"
    );
    Ok(())
}

/// Refactors with values for which the pivots of the analysis are tiny. The solver must be right,
/// and the bare factors right or flagged.
fn check_stale_pivots<T: Field>(trial: &Trial) -> Outcome {
    let queue = &trial.queue;
    // Each leaf of a large arrow is a front, and so has no other pivot within reach.
    for (n, kind) in
        [2, 150].into_iter().flat_map(|n| [(n, Factorization::Lu), (n, Factorization::Ldl)])
    {
        let arrow = |first: f64| {
            stored(n, n, |i, j| match (i.max(j), i.min(j)) {
                (0, 0) => first.into(),
                (i, j) if i == j => (if i == n - 1 { n as f64 } else { 1.0 }).into(),
                (i, _) => f64::from(i == n - 1).into(),
            })
        };
        let (a, x) = (arrow(1e-16), stored(n, 1, |i, _| (1.0 + (i % 2) as f64).into()));
        let (b, limit) =
            (upload::<T>(queue, &a.times(&x))?, 30.0 * n as f64 * epsilon(trial.precision));
        let error_of = |found: &Matrix<T>| {
            download(queue, found.view().members(0..1)?).map(|found| relative_error(&found, &x))
        };
        let options = SolverOptions::default().with_factorization(kind);
        let mut solver = SparseSolver::new(queue, &sparse::<T>(&arrow(1.0))?, &options)?;
        let (stale, mut status) = (sparse::<T>(&a)?, Status::new(queue, 1)?);
        let bare =
            SparseFactors::of_matrix(queue, solver.factors().symbolic(), &stale, &mut status)?;
        let mut found = Matrix::from_view(queue, b.view())?;
        bare.solve(queue, Transpose::No, found.view_mut())?;
        let error = error_of(&found)?;
        ensure!(
            error <= limit || status.check(queue).is_err(),
            "bare {kind:?} of order {n} is off by {error:.1e}"
        );
        for count in [2, 1] {
            let values =
                Matrix::batch_from_fn(queue, stale.values().len(), 1, count, |_, place, _| {
                    stale.values()[place]
                })?;
            solver.refactor(values.view())?;
            let (what, error) = (
                format!("{kind:?} of order {n}"),
                error_of(&solver.solve(Transpose::No, b.view())?.x)?,
            );
            ensure!(error <= limit, "{what} is off by {error:.1e}");
            check_log_det(trial, &what, &a, solver.log_det()?[0])?;
        }
    }
    Ok(())
}

/// Solves with rows and columns in wild units, which must cost neither digits nor a turn to QR.
fn check_units<T: Field>(trial: &Trial) -> Outcome {
    let (queue, mut rng) = (&trial.queue, Rng::with_seed(seed_for(trial.seed, "sparse units")));
    let most = if is_single(trial.precision) { 20 } else { 100 };
    for draw in 0..trial.effort.pick(3, 24, 600) {
        let kind = KINDS[draw % 3];
        let a = dense(&sample(trial, &mut rng, kind, draw % 2 == 0));
        let n = a.rows;
        let mut powers = || Vec::from_iter((0..n).map(|_| 2f64.powi(rng.i32(-most..=most))));
        let rows = powers();
        let cols = if kind == Factorization::Lu { powers() } else { rows.clone() };
        let x = stored(n, 1, |i, _| (1.0 + (i % 7) as f64 / 8.0).into());
        let image = a.times(&x);
        let b = upload::<T>(queue, &stored(n, 1, |i, _| image.at(i, 0) * rows[i]))?;
        let a = sparse::<T>(&stored(n, n, |i, j| a.at(i, j) * rows[i] * cols[j]))?;
        let solution =
            SparseSolver::new(queue, &a, &Default::default())?.solve(Transpose::No, b.view())?;
        let (found, report) = (download(queue, solution.x.view())?, solution.reports[0]);
        let error = relative_error(&stored(n, 1, |i, _| found.at(i, 0) * cols[i]), &x);
        let is_right =
            error <= 100.0 * epsilon(trial.precision) && report.method != Method::SparseQr;
        ensure!(is_right, "{kind:?} of order {n}, draw {draw}, is off by {error:.1e}: {report:?}");
    }
    Ok(())
}

/// The Laplacian of a square grid with random weights, whose null vector is constant.
fn laplacian(side: usize, rng: &mut Rng) -> Result<SparseMatrix<c64>> {
    let n = side * side;
    let edges = (0..n).flat_map(|j| [(j % side + 1 < side, j + 1, j), (j + side < n, j + side, j)]);
    let entries = edges.filter(|edge| edge.0).flat_map(|(_, i, j)| {
        let weight = c64::from(0.5 + rng.f64());
        [(i, i, weight), (j, j, weight), (i, j, -weight), (j, i, -weight)]
    });
    SparseMatrix::from_triplets(n, n, entries)
}

/// Solves with singular matrices whose last pivot is a rounding error of either sign, so that
/// Cholesky succeeds on half of them.
fn check_laplacians<T: Field>(trial: &Trial) -> Outcome {
    let (queue, mut rng): (&Queue, _) =
        (&trial.queue, Rng::with_seed(seed_for(trial.seed, "laplacians")));
    for draw in 0..trial.effort.pick(2, 40, 2000) {
        let a = laplacian(rng.usize(2..12), &mut rng)?;
        let n = a.rows();
        let x = stored(n, 1, |i, _| (i as f64 - (n - 1) as f64 / 2.0).into());
        let (a, b) = (a.map(T::from_c64), upload::<T>(queue, &dense(&a).times(&x))?);
        let solve =
            |options| SparseSolver::new(queue, &a, &options)?.solve(Transpose::No, b.view());
        let solution = solve(SolverOptions::default())?;
        let (error, report) =
            (relative_error(&download(queue, solution.x.view())?, &x), solution.reports[0]);
        let is_right = report.rank == n - 1 && error <= 30.0 * n as f64 * epsilon(trial.precision);
        ensure!(is_right, "order {n} is off by {error:.1e}: {report:?}");
        let kind = KINDS[draw % 3];
        let forced =
            solve(SolverOptions::default().with_factorization(kind)).map(|found| found.reports);
        let is_told = match forced {
            Err(Error::Singular { .. } | Error::NotPositiveDefinite { .. }) => true,
            Err(Error::Inaccurate { cause, .. }) => cause.contains("singular"),
            _ => false,
        };
        ensure!(is_told, "{kind:?} of order {n} gives {forced:?}");
    }
    Ok(())
}
