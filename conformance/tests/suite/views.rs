//! What views, pivots and status refuse.

use tessal_core::lapack::{self, Norm, Pivots, Status, Transpose};
use tessal_core::{Buffer, Layout, Matrix};

use crate::{blamed, cpu};

#[test]
fn a_view_stays_inside_its_buffer() {
    let buffer = Buffer::<f32>::zeros(&cpu(), 12).unwrap();
    let whole = Layout::column_major(3, 4);
    for layout in [
        whole.with_offset(1),
        whole.with_batch(2, 1),
        Layout::strided(3, 4, -1, 3),
        Layout::strided(3, 2, 1, isize::MAX),
        Layout::strided(3, 3, isize::MIN, isize::MIN),
        Layout::strided(usize::MAX, usize::MAX, 0, 0),
    ] {
        assert_eq!(blamed(buffer.view(layout)), "layout", "{layout:?}");
    }
    let view = buffer.view(whole.reverse_rows().reverse_cols()).unwrap();
    assert_eq!(blamed(view.block(0..4, 0..1)), "rows");
    assert_eq!(blamed(view.split_cols(5)), "cols");
    assert_eq!(blamed(view.members(0..2)), "members");
}

#[test]
fn only_a_view_for_reading_may_overlap_itself() {
    let mut buffer = Buffer::<f32>::zeros(&cpu(), 12).unwrap();
    let square = Layout::column_major(2, 2);
    for layout in
        [Layout::strided(3, 2, 1, 2), Layout::strided(2, 1, 0, 1), square.with_batch(2, 3)]
    {
        assert!(buffer.view(layout).is_ok());
        assert_eq!(blamed(buffer.view_mut(layout)), "layout", "{layout:?}");
    }
}

#[test]
fn a_transfer_stays_inside_its_buffer_and_context() {
    let queue = cpu();
    let mut buffer = Buffer::<f32>::zeros(&queue, 4).unwrap();
    assert_eq!(blamed(buffer.write(&queue, 3, &[1.0; 2])), "values");
    assert_eq!(blamed(buffer.read(&queue, usize::MAX, &mut [0.0])), "values");
    assert_eq!(blamed(buffer.write(&cpu(), 0, &[1.0])), "queue");
    assert_eq!(buffer.to_vec(&queue).unwrap(), [0.0; 4]);
}

#[test]
fn pivots_and_status_must_suit_the_matrix() {
    let (queue, other, values) = (cpu(), cpu(), [1.0, 2.0, 3.0, 4.0]);
    let mut a = Matrix::<f64>::from_column_major(&queue, 2, 2, &values).unwrap();
    let mut getrf = |pivots: (_, _, _), status: (_, _)| {
        let mut pivots = Pivots::new(pivots.0, pivots.1, pivots.2).unwrap();
        let mut status = Status::new(status.0, status.1).unwrap();
        blamed(lapack::getrf(&queue, a.view_mut(), &mut pivots, &mut status))
    };
    assert_eq!(getrf((&queue, 1, 1), (&queue, 1)), "pivots");
    assert_eq!(getrf((&queue, 2, 2), (&queue, 1)), "pivots");
    assert_eq!(getrf((&other, 2, 1), (&queue, 1)), "pivots");
    assert_eq!(getrf((&queue, 2, 1), (&queue, 2)), "status");
    assert_eq!(getrf((&queue, 2, 1), (&other, 1)), "status");
    let mut status = Status::new(&queue, 2).unwrap();
    assert_eq!(blamed(lapack::potrf(&queue, a.view_mut().lower(), &mut status)), "status");

    let lu = Matrix::zeros(&queue, 2, 2).unwrap();
    let unwritten = Pivots::new(&queue, 2, 1).unwrap();
    let solved = lapack::getrs(&queue, Transpose::No, lu.view(), &unwritten, a.view_mut());
    assert_eq!(blamed(solved), "pivots");
    assert_eq!(blamed(lapack::potrs(&queue, lu.view().lower().unit(), a.view_mut())), "factor");
    assert_eq!(blamed(Pivots::from_indices(&queue, 2, 1, &[0, 2])), "indices");
    let rcond = a.view_mut().block(0..1, 0..1).unwrap();
    assert_eq!(blamed(lapack::trcon(&queue, Norm::Max, lu.view().lower(), rcond)), "norm");
    assert_eq!(a.to_column_major().unwrap(), values);
}

#[test]
fn a_symmetric_matrix_has_no_unit_diagonal() {
    use tessal_core::blas::{self, Side::Left};
    let queue = cpu();
    let [a, mut c] = [(); 2].map(|()| Matrix::<f64>::zeros(&queue, 1, 1).unwrap());
    let (unit, b) = (a.view().lower().unit(), a.view());
    assert_eq!(blamed(blas::symv(&queue, 1.0, unit, b, 0.0, c.view_mut())), "a");
    assert_eq!(blamed(blas::hemv(&queue, 1.0, unit, b, 0.0, c.view_mut())), "a");
    assert_eq!(blamed(blas::symm(&queue, Left, 1.0, unit, b, 0.0, c.view_mut())), "a");
    assert_eq!(blamed(blas::hemm(&queue, Left, 1.0, unit, b, 0.0, c.view_mut())), "a");
}
