//! The hard tridiagonal and bidiagonal matrices of STCollection, by one stage and by two, as they are and
//! between random orthogonal factors.

use std::fs;
use std::path::Path;

use tessal::lapack::{self, Eigenpairs, Norm, Stages, Status, Triplets};
use tessal::{MatRef, Matrix, Queue, blas};

use super::public::{devices, folder, index, is_due};
use super::values;

/// LAPACK's limit on an error, in units of the order times epsilon times the norm.
const THRESHOLD: f64 = 30.0;

/// A file of coordinates, which lists one triangle unless the matrix is `bidiagonal`.
fn read(queue: &Queue, file: &Path, n: usize, bidiagonal: bool) -> Matrix<f64> {
    let (text, mut a) = (fs::read_to_string(file).unwrap(), vec![0.0; n * n]);
    for line in text.lines().filter(|line| !line.starts_with('%')).skip(1) {
        let fields =
            Vec::from_iter(line.split_whitespace().map(|field| field.parse::<f64>().unwrap()));
        let (i, j) = (fields[0] as usize - 1, fields[1] as usize - 1);
        a[i + j * n] = fields[2];
        a[if bidiagonal { i + j * n } else { j + i * n }] = fields[2];
    }
    Matrix::from_column_major(queue, n, n, &a).unwrap()
}

fn orthogonal(queue: &Queue, n: usize, mut state: u64) -> Matrix<f64> {
    let draw = |_| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state as i64 as f64
    };
    let random = Matrix::from_column_major(queue, n, n, &Vec::from_iter((0..n * n).map(draw)));
    random.unwrap().qr().unwrap().q().unwrap()
}

fn product(queue: &Queue, a: MatRef<f64>, b: MatRef<f64>) -> Matrix<f64> {
    let mut c = Matrix::zeros(queue, a.rows(), b.cols()).unwrap();
    blas::gemm(queue, 1.0, a, b, 0.0, c.view_mut()).map(|()| c).unwrap()
}

fn norm(queue: &Queue, a: MatRef<f64>) -> f64 {
    let mut norm = Matrix::zeros(queue, 1, 1).unwrap();
    lapack::norm(queue, Norm::One, a, norm.view_mut()).unwrap();
    norm.to_column_major().unwrap()[0]
}

/// LAPACK's ratio for `A − U diag(w) Vᵀ`, and the largest for `I − Uᵀ U` and `I − Vᵀ V`.
fn ratios(a: &Matrix<f64>, u: MatRef<f64>, w: MatRef<f64>, v: MatRef<f64>) -> [f64; 2] {
    let (queue, unit) = (a.queue(), a.rows() as f64 * f64::EPSILON);
    let mut scaled = Matrix::from_view(queue, u).unwrap();
    blas::dgmm_in_place(queue, blas::Side::Right, w, scaled.view_mut()).unwrap();
    let mut residual = product(queue, scaled.view(), v.transpose());
    blas::axpy(queue, -1.0, a.view(), residual.view_mut()).unwrap();
    let ones = Matrix::from_column_major(queue, a.rows(), 1, &vec![1.0; a.rows()]).unwrap();
    let defects = [u, v].map(|vectors| {
        let mut gram = product(queue, vectors.transpose(), vectors);
        blas::axpy(queue, -1.0, ones.view(), gram.view_mut().diagonal()).unwrap();
        norm(queue, gram.view())
    });
    [norm(queue, residual.view()) / norm(queue, a.view()) / unit, defects[0].max(defects[1]) / unit]
}

/// The values, alone or with vectors, and the ratios of any vectors.
fn solve(
    a: &Matrix<f64>,
    bidiagonal: bool,
    stages: Stages,
    has_vectors: bool,
) -> (Vec<f64>, [f64; 2]) {
    let (queue, n) = (a.queue(), a.rows());
    let [mut w, mut u, mut vt] = [1, n, n].map(|cols| Matrix::zeros(queue, n, cols).unwrap());
    let mut status = Status::new(queue, 1).unwrap();
    let used = if bidiagonal {
        let out = Triplets::values(w.view_mut()).with_stages(stages);
        let out =
            if has_vectors { out.with_left(u.view_mut()).with_right(vt.view_mut()) } else { out };
        lapack::gesdd(queue, a.view(), out, &mut status)
    } else {
        let out = Eigenpairs::values(w.view_mut()).with_stages(stages);
        let out = if has_vectors { out.with_vectors(u.view_mut()) } else { out };
        lapack::heevd(queue, a.view().lower(), out, &mut status)
    };
    assert_eq!((used, status.check(queue), queue.host_fallbacks()), (Ok(stages), Ok(()), 0));
    let v = if bidiagonal { vt.view().transpose() } else { u.view() };
    (
        w.to_column_major().unwrap(),
        if has_vectors { ratios(a, u.view(), w.view(), v) } else { [0.0; 2] },
    )
}

#[test]
fn they_give_their_listed_values_with_small_residuals_and_orthogonal_vectors() {
    let (devices, Some(folder)) = (devices(), folder("tridiagonal")) else { return };
    let rows = index(&folder);
    assert_eq!(rows.len(), 6);
    for (row, device) in rows.iter().flat_map(|row| devices.iter().map(move |device| (row, device)))
    {
        let (queue, n) = (&Queue::open(device).unwrap(), row["n"].parse().unwrap());
        if !is_due(device, n) {
            continue;
        }
        let (file, bidiagonal) = (&row["file"], row["kind"] == "upper-bidiagonal");
        let plain = read(queue, &folder.join(file), n, bidiagonal);
        let listed = values(&folder.join(&row["values_file"]));
        let [left, right] = [1, 1 + u64::from(bidiagonal)].map(|seed| orthogonal(queue, n, seed));
        let mixed = product(queue, left.matmul(&plain).unwrap().view(), right.view().transpose());
        let unit = (n as f64).sqrt() * f64::EPSILON * row["max_abs_value"].parse::<f64>().unwrap();
        for (form, a) in [("plain", &plain), ("mixed", &mixed)] {
            for (stages, has_vectors) in
                [Stages::One, Stages::Two].into_iter().flat_map(|s| [(s, false), (s, true)])
            {
                let (found, [residual, defect]) = solve(a, bidiagonal, stages, has_vectors);
                let errors = found.iter().zip(&listed).map(|(x, y)| (x - y).abs() / unit);
                let ratios = [errors.max_by(f64::total_cmp).unwrap(), residual, defect];
                println!(
                    "{file} {form} on {device} by {stages:?}, vectors {has_vectors}: {ratios:.2?}"
                );
                assert!(
                    found.len() == listed.len() && ratios.iter().all(|&ratio| ratio < THRESHOLD)
                );
            }
        }
    }
}
