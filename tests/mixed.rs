//! Members of mixed sizes that are not finite or not regular, on every device. Their padding must not show.

use tessal::lapack::{self, Status};
use tessal::mixed::{self, Table};
use tessal::{Buffer, Field, Matrix, Queue, c64, registry};

/// Orders that share a class. No fused kernel takes the last pair.
const ORDERS: [[usize; 2]; 3] = [[2, 3], [17, 20], [260, 270]];

fn queues() -> impl Iterator<Item = Queue> {
    let devices =
        registry::backends().into_iter().flat_map(|backend| backend.devices().unwrap_or_default());
    devices.map(|device| Queue::open(&device.name).unwrap())
}

/// A positive definite matrix by columns.
fn dominant<T: Field>(order: usize) -> Vec<T> {
    let element = |at: usize| if at.is_multiple_of(order + 1) { 2.0 * order as f64 } else { 1.0 };
    (0..order * order).map(|at| T::from_c64(element(at).into())).collect()
}

/// Such matrices with one element, or the last column, replaced by a value that stops or spoils a factorization.
fn spoiled<T: Field>(order: usize) -> impl Iterator<Item = Vec<T>> {
    let (last_column, end) = (order * (order - 1), order * order);
    let places = [0..1, 1..2, order..order + 1, end - 1..end, last_column..end];
    places.into_iter().flat_map(move |place| {
        [f64::INFINITY, f64::NAN, 0.0].map(|value| {
            let mut a = dominant(order);
            a[place.clone()].fill(T::from_c64(value.into()));
            a
        })
    })
}

/// Factors all spoiled members of one order beside a larger one, and holds each to its factorization alone.
fn check<T: Field>(queue: &Queue, [order, larger]: [usize; 2]) {
    let members = Vec::from_iter(spoiled::<T>(order).chain([dominant(larger)]));
    let sizes = Vec::from_iter(members.iter().map(|member| [member.len().isqrt(); 2]));
    let table = Table::packed(queue, &sizes).unwrap();
    let fresh = || Buffer::from_slice(queue, &members.concat()).unwrap();
    let [mut of_lu, mut of_cholesky] = [(); 2].map(|()| Status::new(queue, sizes.len()).unwrap());
    let (mut lu, mut pivots) = (fresh(), mixed::Pivots::new(queue, &table).unwrap());
    mixed::getrf(queue, table.view_mut(&mut lu).unwrap(), &mut pivots, &mut of_lu).unwrap();
    mixed::potrf(queue, table.view_mut(&mut fresh()).unwrap().lower(), &mut of_cholesky).unwrap();
    let pivots = pivots.to_vecs(queue).unwrap();
    let [of_lu, of_cholesky] = [of_lu, of_cholesky].map(|status| status.failures(queue).unwrap());
    mixed::Pivots::from_indices(queue, &table, &pivots).expect("each pivot lies in its member");

    let cpu = &Queue::open("cpu").unwrap();
    for (index, (member, &[n, _])) in members.iter().zip(&sizes).enumerate() {
        let case = format!("member {index} of order {n} on {}", queue.info().name);
        let alone = || Matrix::from_column_major(cpu, n, n, member).unwrap();
        let (mut rows, mut status) =
            (lapack::Pivots::new(cpu, n, 1).unwrap(), Status::new(cpu, 1).unwrap());
        lapack::getrf(cpu, alone().view_mut(), &mut rows, &mut status).unwrap();
        assert_eq!(of_lu[index], status.failures(cpu).unwrap()[0], "{case}");
        assert!(of_cholesky[index].is_none_or(|pivot| pivot < n), "{case}");
        if member.iter().all(|value| value.to_c64().is_finite()) {
            assert_eq!(pivots[index], rows.to_vec(cpu).unwrap(), "{case}");
            lapack::potrf(cpu, alone().view_mut().lower(), &mut status).unwrap();
            assert_eq!(of_cholesky[index], status.failures(cpu).unwrap()[0], "{case}");
        }
    }
}

#[test]
fn pivots_and_failures_are_those_of_the_member_alone() {
    for queue in queues() {
        ORDERS.into_iter().for_each(|orders| check::<f32>(&queue, orders));
    }
    ORDERS.into_iter().for_each(|orders| check::<c64>(&Queue::open("cpu").unwrap(), orders));
}

#[test]
fn an_infinity_leaves_the_finite_factors_of_its_member() {
    for queue in queues() {
        let table = Table::packed(&queue, &[[2, 2], [3, 3]]).unwrap();
        let values = [vec![1.0, 0.5, f32::INFINITY, 1.0], dominant(3)].concat();
        let mut a = Buffer::from_slice(&queue, &values).unwrap();
        let (mut pivots, mut status) =
            (mixed::Pivots::new(&queue, &table).unwrap(), Status::new(&queue, 2).unwrap());
        mixed::getrf(&queue, table.view_mut(&mut a).unwrap(), &mut pivots, &mut status).unwrap();
        assert_eq!(pivots.to_vecs(&queue).unwrap()[0], [0, 1]);
        let factors = a.to_vec(&queue).unwrap();
        assert!(factors[..2] == [1.0, 0.5] && !factors[3].is_finite(), "{factors:?}");
    }
}
