//! Calls that reach the fused kernels of batches.

use tessal_core::lapack::{self, Eigenpairs, Pivots, Status, Transpose, Triplets};
use tessal_core::tuning::Entry;
use tessal_core::{Field, Matrix, Queue, Result};

/// A routine that launches the entry's op, and the driver that chooses that.
fn route(entry: &Entry) -> Option<[&str; 2]> {
    Some(match entry.routine() {
        "ormqr" => ["orgqr", "ormqr"],
        "solve" => ["getrs", "solve"],
        "sytrd_fused" | "steqr" => ["syevd"; 2],
        "gebrd_fused" | "bdsqr" => ["gesdd"; 2],
        other => [other.strip_suffix("_fused")?; 2],
    })
}

/// Whether a kernel's entry is for one of them.
pub fn is_fused(entry: &Entry) -> bool {
    route(entry).is_some()
}

/// At the largest size that the entry serves.
pub(crate) fn launch<T: Field>(queue: &Queue, entry: &Entry) -> Result<()> {
    let [routine, driver] = route(entry).expect("the entry is for a fused kernel");
    let most = |size| entry.max().find(|bound| bound.0 == size).map(|bound| bound.1);
    let table = format!("version = 2\nentry = [{{ routine = '{driver}', params.fused = 1 }}]");
    let (queue, order) =
        (queue.with_tuning(queue.tuning().with_table(&table)?), most("m").unwrap_or(16));
    batch::<T>(&queue, routine, [order, most("n").unwrap_or(order), 1], &|| ())
}

/// Calls a routine on `count` members of an order, with so many right-hand sides, just after `before`.
pub fn batch<T: Field>(
    queue: &Queue,
    routine: &str,
    [n, sides, count]: [usize; 3],
    before: &dyn Fn(),
) -> Result<()> {
    let zeros = |cols| Matrix::<T>::batch_of_zeros(queue, n, cols, count);
    let (mut a, mut u, mut v, mut tau, mut b) =
        (zeros(n)?, zeros(n)?, zeros(n)?, zeros(1)?, zeros(sides)?);
    let (mut values, mut status) =
        (Matrix::batch_of_zeros(queue, n, 1, count)?, Status::new(queue, count)?);
    let (mut pivots, given) =
        (Pivots::new(queue, n, count)?, Pivots::from_indices(queue, n, 1, &vec![0; n])?);
    let (a, status) = (a.view_mut(), &mut status);
    before();
    match routine {
        "potrf" => lapack::potrf(queue, a.lower(), status),
        "getrf" => lapack::getrf(queue, a, &mut pivots, status),
        "getrs" => lapack::getrs(queue, Transpose::No, a.rb(), &given, b.view_mut()),
        "geqrf" => lapack::geqrf(queue, a, tau.view_mut()),
        "geqp3" => lapack::geqp3(queue, a, &mut pivots, tau.view_mut(), Default::default()),
        "orgqr" => lapack::orgqr(queue, a, tau.view()),
        "syevd" => {
            let out = Eigenpairs::values(values.view_mut()).with_vectors(v.view_mut());
            lapack::heevd(queue, a.rb().lower(), out, status).map(drop)
        }
        "gesdd" => {
            let out = Triplets::values(values.view_mut())
                .with_left(u.view_mut())
                .with_right(v.view_mut());
            lapack::gesdd(queue, a.rb(), out, status).map(drop)
        }
        other => panic!("nothing here launches `{other}`"),
    }
}
