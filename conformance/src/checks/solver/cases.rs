//! Ordinary problems on which a solver's defaults are known to go wrong.

use tessal_core::solver::{self, Method, Options};
use tessal_core::sparse::SparseMatrix;
use tessal_core::{Error, Field, Matrix, Precision, Queue, c64, with_field};

use super::solvers::{Found, Solver, solve_sparse, solve_square};
use super::{by_rows, epsilon, is_single, relative_error, stored};
use crate::Outcome;
use crate::checks::Trial;
use crate::data::Source;
use crate::oracle::Mat;

/// Solves a square sparse system whose solution is `x`, by QR and by Cholesky, and passes each
/// result to [`check_found`]. `condition` is that of the scaled matrix.
fn check_sparse(
    trial: &Trial,
    what: &str,
    entries: Vec<(usize, usize, f64)>,
    x: &Mat,
    limit: f64,
    condition: f64,
) -> Outcome {
    let a = entries.iter().map(|&(i, j, entry)| (i, j, c64::from(entry)));
    let mut b = vec![c64::ZERO; x.rows];
    entries.iter().for_each(|&(i, j, entry)| b[i] += entry * x.at(j, 0));
    let (a, b) = (SparseMatrix::from_triplets(x.rows, x.rows, a)?, Mat::from_columns(x.rows, 1, b));
    let found = solve_sparse(trial, &a, &b).map_err(|why| format!("{what} by QR: {why}"))?;
    check_found(&format!("{what} by QR"), &found, x, limit)?;
    let found = solve_square(trial, &a, &b).map_err(|why| format!("{what}: {why}"))?;
    check_found(what, &found, x, limit)?;
    let report = found.report.expect("the solver reports");
    let is_hard = condition * epsilon(trial.precision) > 0.25;
    ensure!(is_hard || report.method == Method::SparseCholesky, "{what} has {report:?}");
    let error = relative_error(&found.x, x);
    ensure!(report.error_bound >= Some(error), "{what} is off by {error:.1e}: {report:?}");
    Ok(())
}

/// Demands full rank, a relative error within `limit`, and a report that has no doubt.
fn check_found(what: &str, found: &Found, x: &Mat, limit: f64) -> Outcome {
    let error = relative_error(&found.x, x);
    let is_in_doubt = found.report.is_some_and(|report| report.is_in_doubt);
    ensure!(
        found.rank == x.rows && error <= limit && !is_in_doubt,
        "{what} has rank {} and an error of {error:.1e}: {:?}",
        found.rank,
        found.report
    );
    Ok(())
}

/// Checks a rank deficiency that no pivot shows. The matrix has ones on the diagonal and −1 above it, where one
/// singular value halves with each row.
pub fn hidden_rank(trial: &Trial) -> Outcome {
    for (n, blocks) in [(60, 1), (60, 10), (1100, 1)].into_iter().take(trial.effort.pick(1, 2, 3)) {
        let a = Mat::new(n * blocks, n * blocks, move |i, j| {
            (if i == j { 1.0 } else { -f64::from(i < j && i / n == j / n) }).into()
        });
        let solvers =
            if blocks == 1 { &Solver::CHECKED[..] } else { &[Solver::Sparse, Solver::Square] };
        let mut first: Option<Mat> = None;
        for solver in solvers {
            let found = solver.solve(trial, &a, &Mat::constant(a.rows, 1, 1.0.into()))?;
            ensure!(
                found.rank == a.rows - blocks,
                "{blocks} of order {n} have rank {} by {solver:?}",
                found.rank
            );
            let error = relative_error(&found.x, first.get_or_insert(found.x.clone()))
                / epsilon(trial.precision);
            ensure!(
                error <= 100.0 * n as f64,
                "at order {n}, {solver:?} differs from the dense solver by {error:.1e} ε"
            );
        }
    }
    let a = by_rows(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]);
    let b = by_rows(&[[1.0], [4.0], [7.0]]);
    for solver in Solver::ALL {
        let found = solver.solve(trial, &a, &b)?;
        let error = relative_error(&found.x, &by_rows(&[[5.0 / 6.0], [1.0 / 3.0], [-1.0 / 6.0]]))
            / epsilon(trial.precision);
        ensure!(
            found.rank == 2 && error <= 100.0,
            "1 to 9 has rank {} and an error of {error:.1e} ε by {solver:?}",
            found.rank
        );
    }
    Ok(())
}

/// Solves with the five-point Laplacian, to whose diagonal a large penalty is added along one edge.
pub fn penalty(trial: &Trial) -> Outcome {
    let is_single = is_single(trial.precision);
    for (side, penalty) in [(9, 1e11), (9, 1e30), (77, 1e11), (77, 1e30)] {
        let n: usize = side * side;
        let neighbours =
            |j: usize| [(j % side + 1 < side).then_some(j + 1), Some(j + side).filter(|&i| i < n)];
        let edges = (0..n).flat_map(|j| {
            neighbours(j).into_iter().flatten().flat_map(move |i| [(i, j, -1.0), (j, i, -1.0)])
        });
        let entries = Vec::from_iter(
            (0..n).map(|j| (j, j, if j < side { penalty } else { 4.0 })).chain(edges),
        );
        let x = stored(n, 1, |i, _| (1.0 + (i % 7) as f64 / 8.0).into());
        let limit = if is_single { 1e-4 } else { 1e-12 };
        let what = format!("a penalty of {penalty:e} on {side} × {side}");
        if side < 20 {
            let a = stored(n, n, |i, j| {
                entries
                    .iter()
                    .find(|entry| (entry.0, entry.1) == (i, j))
                    .map_or(0.0, |entry| entry.2)
                    .into()
            });
            // A product with any rounded inverse would magnify its errors by the penalty.
            for solver in Solver::ALL.into_iter().filter(|&solver| solver != Solver::Pinv) {
                check_found(
                    &format!("{what} by {solver:?}"),
                    &solver.solve(trial, &a, &a.times(&x))?,
                    &x,
                    limit,
                )?;
            }
        }
        check_sparse(trial, &what, entries, &x, limit, 0.2 * n as f64)?;
    }
    let diagonal = Vec::from_iter((0..100).map(|j| (j, j, if j == 0 { 5000.0 } else { 1.0 })));
    check_sparse(
        trial,
        "a diagonal",
        diagonal,
        &Mat::constant(100, 1, 1.0.into()),
        epsilon(trial.precision),
        1.0,
    )
}

/// Solves with the second difference, which has full rank although its condition number grows with
/// the square of its order.
pub fn poisson(trial: &Trial) -> Outcome {
    let orders: &[usize] = match trial.precision {
        Precision::F32 => &[1000, 6000],
        _ => trial.effort.pick(&[], &[1000], &[1000, 2000]),
    };
    for &n in orders.iter().chain(
        trial
            .effort
            .pick(None, None, Some(&1_000_000))
            .filter(|_| trial.precision == Precision::F64),
    ) {
        // Beyond the reach of single precision, the answer needs the device's double.
        if n > 2000 && !trial.queue.info().precisions.contains(&Precision::F64) {
            continue;
        }
        let beside = (1..n).flat_map(|j| [(j - 1, j, -1.0), (j, j - 1, -1.0)]);
        let entries = Vec::from_iter((0..n).map(|j| (j, j, 2.0)).chain(beside));
        let limit = 30.0 * epsilon(trial.precision);
        check_sparse(
            trial,
            &format!("order {n}"),
            entries,
            &Mat::constant(n, 1, 1.0.into()),
            limit,
            0.4 * (n * n) as f64,
        )?;
    }
    Ok(())
}

/// Solves with Wilkinson's matrix, whose last column doubles at each step of LU, so the solver must
/// turn to QR.
pub fn wilkinson(trial: &Trial) -> Outcome {
    let n = 100;
    let a = Mat::new(n, n, move |i, j| {
        (if i == j || j == n - 1 { 1.0 } else { -f64::from(i > j) }).into()
    });
    for x in [Mat::constant(n, 1, 1.0.into()), Source::plain(trial.seed, false).uniform(n, 1)] {
        let found = Solver::Dense.solve(trial, &a, &a.times(&x))?;
        ensure!(
            found.report.is_some_and(|report| report.method == Method::Qr),
            "it reports {:?}",
            found.report
        );
        check_found("it", &found, &x, 300.0 * epsilon(trial.precision))?;
    }
    Ok(())
}

/// Fits under the constraint that the unknowns add up to 10, which a row of enormous weight
/// imposes.
pub fn heavy_rows(trial: &Trial) -> Outcome {
    // Without the constraint the unknowns would be 1, 2 and 4.
    let expected = by_rows(&[[2.0], [3.0], [5.0]]);
    for weight in [1e9, 1e25] {
        let a = by_rows(&[[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [weight; 3], [0.0, 0.0, 1.0]]);
        let b = by_rows(&[[1.0], [2.0], [10.0 * weight], [4.0]]);
        for solver in [Solver::Dense, Solver::Sparse] {
            let what = format!("a weight of {weight:e} by {solver:?}");
            let found = solver.solve(trial, &a, &b)?;
            check_found(&what, &found, &expected, 30.0 * epsilon(trial.precision))?;
        }
    }
    Ok(())
}

/// Checks fits with many rows, and with columns in very different units.
pub fn regressions(trial: &Trial) -> Outcome {
    let source = Source::plain(trial.seed, false);
    let uniform = move |i: usize, j: usize, [low, high]: [f64; 2]| {
        low + (high - low) * (source.at(i, j).re + 1.0) / 2.0
    };
    if trial.precision == Precision::F32 {
        let line = by_rows(&[[5.0], [2.0]]);
        for &m in trial.effort.pick(&[][..], &[1_000_000], &[1_000_000, 9_000_000]) {
            let a =
                Mat::new(
                    m,
                    2,
                    move |i, j| if j == 0 { 1.0.into() } else { uniform(i, 0, [0.0, 10.0]).into() },
                );
            let b = Mat::new(m, 1, move |i, _| (5.0 + 2.0 * uniform(i, 0, [0.0, 10.0])).into());
            for solver in [Solver::Dense, Solver::Gelsy, Solver::Gelsd] {
                check_found(
                    &format!("a line through {m} points by {solver:?}"),
                    &solver.solve(trial, &a, &b)?,
                    &line,
                    2e-4,
                )?;
            }
        }
    }
    // A constant beside an indicator of each group, whose sums round alike in every row.
    let m = trial.effort.pick(0, 100_000, 3_000_000);
    let a = Mat::new(m, 4, |i, j| (0.1 * f64::from(j == 3 || i % 3 == j)).into());
    let b = Mat::new(m, 1, |i, _| (0.1 * (7.0 + (i % 3) as f64)).into());
    let x = by_rows(&[[1.0], [2.0], [3.0], [6.0]]);
    for solver in [Solver::Dense, Solver::Sparse, Solver::Gelsy, Solver::Gelsd] {
        let found = solver.solve(trial, &a, &b)?;
        let error = relative_error(&found.x, &x) / epsilon(trial.precision);
        ensure!(
            found.rank == 3 && error <= 1e3,
            "indicators have rank {} and an error of {error:.1e} ε by {solver:?}",
            found.rank
        );
    }
    let ranges = [[1.0, 1.0], [1e11, 2e13], [0.0, 0.1]];
    let a = stored(5000, 3, |i, j| uniform(i, j, ranges[j]).into());
    let x = [2.0, 1e-13, 30.0];
    let b = a.times(&stored(3, 1, |i, _| x[i].into()));
    for solver in Solver::ALL {
        let found = solver.solve(trial, &a, &b)?;
        let shares = Found { x: stored(3, 1, |i, _| found.x.at(i, 0) / x[i]), ..found };
        check_found(
            &format!("mixed units by {solver:?}"),
            &shares,
            &Mat::constant(3, 1, 1.0.into()),
            1e3 * epsilon(trial.precision),
        )?;
    }
    Ok(())
}

/// Checks that each member of a batch gets the method and rank that suit it, and changes no bit of
/// another.
pub fn batch(trial: &Trial) -> Outcome {
    with_field!(trial.precision, T => batch_in::<T>(&trial.queue), _ => Ok(()))
}

fn batch_in<T: Field>(queue: &Queue) -> Outcome {
    let plain = [[4.0, 1.0, 0.3], [0.7, 3.0, 1.0], [0.1, 1.0, 5.0]];
    let tiny = 2f64.powi(-60);
    // The third member has largest elements of 1 in every line, and still only its units make it look singular.
    let members = [
        plain,
        [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]],
        [[1.0, 1.0, 1.0], [1.0, tiny, 0.0], [1.0, 0.0, tiny]],
        [[0.0; 3]; 3],
    ];
    let solve = |members: &[[[f64; 3]; 3]], options: Options| {
        let a = Matrix::batch_from_fn(queue, 3, 3, members.len(), |member, i, j| {
            T::from_c64(members[member][i][j].into())
        })?;
        solver::solve(
            queue,
            a.view(),
            Matrix::from_fn(queue, 3, 1, |_, _| T::ONE)?.view(),
            &options,
        )
    };
    let mixed = solve(&members, Options::default())?;
    let alike = solve(&[plain; 4], Options::default())?;
    let found = Vec::from_iter(mixed.reports.iter().map(|report| (report.method, report.rank)));
    let expected =
        [(Method::Lu, 3), (Method::PivotedQr, 2), (Method::Lu, 3), (Method::PivotedQr, 0)];
    ensure!(found == expected, "the methods and ranks are {found:?}");
    let is_same = mixed.x.to_column_major()?[..3] == alike.x.to_column_major()?[..3]
        && mixed.reports[0] == alike.reports[0];
    ensure!(is_same, "a member's solution or report depends on the others");
    let refusal = solve(&[plain, members[3]], Options::default().with_full_rank(true)).err();
    ensure!(
        matches!(refusal, Some(Error::Singular { member: 1, .. })),
        "at full rank, zeros give {refusal:?}"
    );
    Ok(())
}
