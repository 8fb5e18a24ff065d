//! The views, tables and selections of BLAS, on small examples.

use tessal_core::blas::{self, Positions, Selection};
use tessal_core::{BatchTable, Buffer, Layout, Matrix, Queue, Uplo, c32};

use crate::{blamed, cpu};

/// 1, 2, 3 and so on.
fn counting(queue: &Queue, len: usize) -> Buffer<f32> {
    Buffer::from_slice(queue, &Vec::from_iter((1..=len).map(|value| value as f32))).unwrap()
}

#[test]
fn a_negative_increment_starts_at_the_far_end() {
    let queue = cpu();
    let x = counting(&queue, 3);
    let mut y = Buffer::from_slice(&queue, &[10.0, 20.0, 30.0]).unwrap();
    let from = x.view(Layout::vector(3, -1));
    let to = y.view_mut(Layout::vector(3, 1));
    blas::axpy(&queue, 1.0, from.unwrap(), to.unwrap()).unwrap();
    assert_eq!(y.to_vec(&queue).unwrap(), [13.0, 22.0, 31.0]);
}

#[test]
fn positions_count_from_zero_once_they_are_written() {
    let queue = cpu();
    let search = |values: &[f64]| {
        let x = Matrix::from_column_major(&queue, values.len(), 1, values).unwrap();
        let mut out = Positions::new(&queue, 1, 1).unwrap();
        assert_eq!(blamed(out.to_vec(&queue)), "self");
        blas::iamax(&queue, x.view(), &mut out).unwrap();
        out.to_vec(&queue).unwrap()[0]
    };
    assert_eq!(search(&[1.0, -7.0, 7.0, 3.0]), Some(1));
    assert_eq!(search(&[0.0; 5]), Some(0));
    assert_eq!(search(&[]), None);
    assert_eq!(search(&[0.0, f64::NAN, 2.0]), Some(1));
}

#[test]
fn band_and_packed_arrays_are_those_of_lapack() {
    let queue = cpu();
    let array = counting(&queue, 9);
    let mut full = Matrix::<f32>::zeros(&queue, 3, 3).unwrap();
    let mut expanded = |a| {
        blas::copy::<f32>(&queue, a, full.view_mut()).unwrap();
        full.to_column_major().unwrap()
    };
    let view = |rows, cols| array.view(Layout::column_major(rows, cols)).unwrap();
    assert_eq!(expanded(view(3, 3).band(3, 1, 1).unwrap()), [2., 3., 0., 4., 5., 6., 0., 7., 8.]);
    let upper = view(2, 3).triangular_band(Uplo::Upper).unwrap();
    assert_eq!(expanded(upper.into()), [2., 0., 0., 3., 4., 0., 0., 5., 6.]);
    let packed = |uplo| view(6, 1).packed(uplo).unwrap().into();
    assert_eq!(expanded(packed(Uplo::Lower)), [1., 2., 3., 0., 4., 5., 0., 0., 6.]);
    assert_eq!(expanded(packed(Uplo::Upper)), [1., 0., 0., 2., 3., 0., 4., 5., 6.]);
    assert_eq!(blamed(view(3, 3).band(3, 1, 2)), "self");
    assert_eq!(blamed(view(0, 3).triangular_band(Uplo::Lower)), "self");
    assert_eq!(blamed(view(5, 1).packed(Uplo::Lower)), "self");
}

#[test]
fn a_diagonal_is_a_vector() {
    let queue = cpu();
    let mut buffer = counting(&queue, 12);
    let batch = Layout::column_major(2, 3).with_batch(2, 6);
    let diagonal =
        |layout| buffer.view(layout).unwrap().diagonal().to_column_major(&queue).unwrap();
    assert_eq!(diagonal(batch), [1.0, 4.0, 7.0, 10.0]);
    assert_eq!(diagonal(batch.transpose().reverse_rows()), [5.0, 4.0, 11.0, 10.0]);
    blas::scal(&queue, -1.0, buffer.view_mut(Layout::row_major(2, 2)).unwrap().diagonal()).unwrap();
    assert_eq!(buffer.to_vec(&queue).unwrap()[..5], [-1.0, 2.0, 3.0, -4.0, 5.0]);
}

#[test]
fn complex_elements_are_pairs_of_reals() {
    let queue = cpu();
    let values = [1.0, 2.0, 3.0, 4.0].map(|re| c32::new(re, 10.0 * re));
    let mut buffer = Buffer::from_slice(&queue, &values).unwrap();
    let a = buffer.view(Layout::column_major(2, 2)).unwrap();
    assert_eq!(a.transpose().real_part().to_column_major(&queue).unwrap(), [1.0, 3.0, 2.0, 4.0]);
    let second = a.block(0..2, 1..2).unwrap();
    assert_eq!(second.as_real().unwrap().to_column_major(&queue).unwrap(), [3.0, 30.0, 4.0, 40.0]);
    assert_eq!(blamed(a.transpose().as_real()), "self");
    assert_eq!(blamed(a.conjugate().imag_part()), "self");
    assert_eq!(blamed(a.real_part().imag_part()), "self");

    let table = BatchTable::new(&queue, Layout::column_major(1, 1), &[3, 1]).unwrap();
    blas::fill(&queue, 0.0, buffer.batch_mut(&table).unwrap().imag_part().unwrap()).unwrap();
    let now = buffer.to_vec(&queue).unwrap();
    assert_eq!(now, [values[0], 2.0.into(), values[2], 4.0.into()]);
}

#[test]
fn a_table_stays_inside_its_buffer_and_context() {
    let (queue, column) = (cpu(), Layout::column_major(3, 1));
    let table = |layout, offsets: &[usize]| BatchTable::<f32>::new(&queue, layout, offsets);
    let buffer = counting(&queue, 8);
    assert!(buffer.batch(&table(column, &[5, 0]).unwrap()).is_ok());
    assert_eq!(blamed(buffer.batch(&table(column, &[6, 0]).unwrap())), "table");
    assert_eq!(blamed(counting(&cpu(), 8).batch(&table(column, &[0]).unwrap())), "table");
    assert_eq!(blamed(table(column.with_batch(2, 3), &[0])), "member");
    assert_eq!(blamed(table(column, &[usize::MAX])), "offsets");
    assert_eq!(blamed(table(Layout::strided(3, 1, -1, 3), &[5, 1])), "layout");
}

#[test]
fn members_for_writing_may_interleave_but_not_meet() {
    let (queue, tile) = (cpu(), Layout::strided(2, 2, 1, 4));
    let mut buffer = counting(&queue, 16);
    for (offsets, meet) in
        [([0, 2, 8], false), ([10, 0, 2], false), ([0, 8, 0], true), ([0, 10, 5], true)]
    {
        let table = BatchTable::new(&queue, tile, &offsets).unwrap();
        assert!(buffer.batch(&table).is_ok());
        match meet {
            true => assert_eq!(blamed(buffer.batch_mut(&table)), "table"),
            false => assert_eq!(buffer.batch_mut(&table).unwrap().count(), 3),
        }
    }
}

#[test]
fn a_scalar_is_not_a_batch_by_table() {
    let (queue, one) = (cpu(), Layout::column_major(1, 1));
    let (factors, mut x) = (counting(&queue, 2), counting(&queue, 2));
    let table = BatchTable::new(&queue, one, &[1, 0]).unwrap();
    let alpha = factors.batch(&table).unwrap();
    let members = x.view_mut(one.with_batch(2, 1));
    assert_eq!(blamed(blas::scal(&queue, alpha, members.unwrap())), "alpha");
}

#[test]
fn a_selection_must_suit_its_matrices() {
    let queue = cpu();
    let from = counting(&queue, 4);
    let mut to = Matrix::<f32>::zeros(&queue, 2, 2).unwrap();
    let from = from.view(Layout::column_major(2, 2)).unwrap();
    let pair = |indices: &[usize]| Selection::new(&queue, 2, indices.len() / 2, indices).unwrap();
    assert_eq!(blamed(Selection::new(&queue, 2, 2, &[0, 1, 0])), "indices");
    let foreign = Selection::new(&cpu(), 2, 1, &[0, 1]).unwrap();
    for bad in [pair(&[0, 2]), pair(&[usize::MAX, 0]), pair(&[0, 1, 1, 0]), foreign] {
        assert_eq!(blamed(blas::gather_rows(&queue, from, &bad, to.view_mut())), "rows");
        assert_eq!(blamed(blas::gather_cols(&queue, from, &bad, to.view_mut())), "cols");
        assert_eq!(blamed(blas::scatter_rows(&queue, from, &bad, to.view_mut())), "rows");
    }
    let twice = pair(&[1, 1]);
    assert_eq!(blamed(blas::scatter_cols(&queue, from, &twice, to.view_mut())), "cols");
    assert_eq!(to.to_column_major().unwrap(), [0.0; 4]);
    blas::gather_rows(&queue, from, &twice, to.view_mut()).unwrap();
    assert_eq!(to.to_column_major().unwrap(), [2.0, 2.0, 4.0, 4.0]);
}

#[test]
fn what_has_no_meaning_for_complex_numbers_is_refused() {
    let queue = cpu();
    let [a, mut b, mut c] = [(); 3].map(|()| Matrix::<c32>::zeros(&queue, 2, 2).unwrap());
    let mut real = Matrix::<f32>::zeros(&queue, 2, 2).unwrap();
    let one = c32::from(1.0);
    assert_eq!(blamed(blas::convert(&queue, a.view(), real.view_mut())), "to");
    assert_eq!(blamed(blas::min_plus(&queue, one, a.view(), a.view(), one, c.view_mut())), "a");
    assert_eq!(blamed(blas::rotm(&queue, b.view_mut(), c.view_mut(), [0.0f32; 5])), "x");
}

#[test]
fn long_interleaved_members_are_compared_without_listing_their_elements() {
    let (queue, member) = (cpu(), Layout::vector(1 << 40, -2));
    // SAFETY: only views are made of it, and no element is used.
    let mut vast = unsafe { Buffer::<f32>::from_raw(&queue, 64, 1 << 42) }.unwrap();
    let table = |offsets: &[usize]| BatchTable::new(&queue, member, offsets).unwrap();
    assert!(vast.batch_mut(&table(&[0, 1, 1 << 41])).is_ok());
    assert_eq!(blamed(vast.batch_mut(&table(&[0, 1, (1 << 41) - 2]))), "table");
    assert_eq!(blamed(counting(&queue, 4).batch_mut(&table(&[0, 1]))), "table");
}

#[test]
fn empty_problems_return_at_once_whatever_their_other_sizes() {
    let table = "version = 2\nentry = [{ routine = \"gemm\", params = { align = 16 } }]";
    let queue = cpu();
    let queue = queue.with_tuning(queue.tuning().with_table(table).unwrap());
    let (a, mut b) = (counting(&queue, 4), counting(&queue, 4));
    let no_members = |cols| Layout::column_major(1 << 31, cols).with_batch(0, 0);
    let nothing = a.view(Layout::column_major(0, 0)).unwrap().lower();
    let wide = b.view_mut(Layout::column_major(0, 1 << 62)).unwrap();
    blas::trmm(&queue, blas::Side::Left, 2.0, nothing, wide).unwrap();
    blas::trtri(&queue, b.view_mut(no_members(1 << 31)).unwrap().lower()).unwrap();
    let triangle = a.view(no_members(1 << 31)).unwrap().lower();
    blas::trsv(&queue, triangle, b.view_mut(no_members(1)).unwrap()).unwrap();
    let none = BatchTable::new(&queue, Layout::column_major(2, 2), &[]).unwrap();
    let a = a.batch(&none).unwrap();
    blas::gemm(&queue, 1.0, a, a, 0.0, b.batch_mut(&none).unwrap()).unwrap();
    assert_eq!(b.to_vec(&queue).unwrap(), counting(&queue, 4).to_vec(&queue).unwrap());
}

#[test]
fn gemv_with_no_columns_leaves_its_output() {
    let queue = cpu();
    let a = counting(&queue, 1);
    let mut y = Matrix::from_column_major(&queue, 1, 1, &[3.0]).unwrap();
    let [a, x] = [(1, 0), (0, 1)].map(|(m, n)| a.view(Layout::column_major(m, n)).unwrap());
    blas::gemv(&queue, 1.0, a, x, 0.0, y.view_mut()).unwrap();
    assert_eq!(y.to_column_major().unwrap(), [3.0]);
}
