//! Tests of LAPACK's symbols in the cases that Netlib's `xlintst` does not try.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use tessal::c64;

#[rustfmt::skip]
unsafe extern "C-unwind" {
    fn dgetrf_(m: &c_int, n: &c_int, a: *mut f64, lda: &c_int, ipiv: *mut c_int, info: &mut c_int);
    fn dgetrs_(
        trans: &u8, n: &c_int, nrhs: &c_int, a: *const f64, lda: &c_int, ipiv: *const c_int,
        b: *mut f64, ldb: &c_int, info: &mut c_int,
    );
    fn dgesv_(
        n: &c_int, nrhs: &c_int, a: *mut f64, lda: &c_int, ipiv: *mut c_int, b: *mut f64,
        ldb: &c_int, info: &mut c_int,
    );
    fn sgetri_(
        n: &c_int, a: *mut f32, lda: &c_int, ipiv: *const c_int, work: *mut f32, lwork: &c_int,
        info: &mut c_int,
    );
    fn dposv_(
        uplo: &u8, n: &c_int, nrhs: &c_int, a: *mut f64, lda: &c_int, b: *mut f64, ldb: &c_int,
        info: &mut c_int,
    );
    fn dpotri_(uplo: &u8, n: &c_int, a: *mut f64, lda: &c_int, info: &mut c_int);
    fn dtrtri_(uplo: &u8, diag: &u8, n: &c_int, a: *mut f64, lda: &c_int, info: &mut c_int);
    fn dtrtrs_(
        uplo: &u8, trans: &u8, diag: &u8, n: &c_int, nrhs: &c_int, a: *const f64, lda: &c_int,
        b: *mut f64, ldb: &c_int, info: &mut c_int,
    );
    fn zgecon_(
        norm: &u8, n: &c_int, a: *const c64, lda: &c_int, anorm: &f64, rcond: &mut f64,
        work: *mut c64, rwork: *mut f64, info: &mut c_int,
    );
}

/// The `info` of a call, which must set it.
fn info_of(call: impl FnOnce(&mut c_int)) -> c_int {
    let mut info = c_int::MIN;
    call(&mut info);
    info
}

#[test]
fn a_driver_that_fails_leaves_the_factors_and_keeps_b() {
    let (mut a, mut ipiv, mut b) = ([1.0, 2.0, 2.0, 4.0], [0; 2], [5.0, 7.0]);
    // SAFETY: the arrays hold a system of order 2.
    let info = info_of(|info| unsafe {
        dgesv_(&2, &1, a.as_mut_ptr(), &2, ipiv.as_mut_ptr(), b.as_mut_ptr(), &2, info)
    });
    assert_eq!((info, a, ipiv, b), (2, [2.0, 0.5, 4.0, 0.0], [2, 2], [5.0, 7.0]));

    let mut a = [4.0, 2.0, -9.0, 1.0];
    // SAFETY: as above.
    let info = info_of(|info| unsafe {
        dposv_(&b'l', &2, &1, a.as_mut_ptr(), &2, b.as_mut_ptr(), &2, info)
    });
    assert_eq!((info, a[0], a[2], b), (2, 2.0, -9.0, [5.0, 7.0]));
}

#[test]
fn a_driver_with_no_right_hand_side_still_factors() {
    let (mut a, mut ipiv) = ([1.0, 2.0, 3.0, 4.0], [0; 2]);
    // SAFETY: the matrix has order 2, and `B` has no elements.
    let info = info_of(|info| unsafe {
        dgesv_(&2, &0, a.as_mut_ptr(), &2, ipiv.as_mut_ptr(), null_mut(), &2, info)
    });
    assert_eq!((info, a, ipiv), (0, [2.0, 0.5, 4.0, 1.0], [2, 2]));
}

#[test]
fn pivots_out_of_range_are_illegal_and_others_are_followed() {
    let solve = |ipiv: [c_int; 2]| {
        let (identity, mut b) = ([1.0, 0.0, 0.0, 1.0], [5.0, 7.0]);
        // SAFETY: the arrays hold a system of order 2.
        let info = info_of(|info| unsafe {
            dgetrs_(&b'N', &2, &1, identity.as_ptr(), &2, ipiv.as_ptr(), b.as_mut_ptr(), &2, info)
        });
        (info, b)
    };
    for bad in [0, 3, -1, c_int::MIN, c_int::MAX] {
        assert_eq!(solve([2, bad]), (-6, [5.0, 7.0]));
    }
    // No factorization looks upwards, but the reference would follow it.
    assert_eq!([[2, 2], [1, 1]].map(solve), [(0, [7.0, 5.0]); 2]);

    let (mut a, mut work) = ([2.0], [0.0]);
    // SAFETY: each array has one element.
    let info =
        info_of(|info| unsafe { sgetri_(&1, a.as_mut_ptr(), &1, &2, work.as_mut_ptr(), &1, info) });
    assert_eq!((info, a), (-4, [2.0]));
}

#[test]
fn a_query_touches_only_work_and_its_answer_is_enough() {
    let ask = |n: c_int, lwork: c_int| {
        let mut work = 0.0;
        // SAFETY: each call is a query or illegal, and so reaches only `work`.
        let info = info_of(|info| unsafe {
            sgetri_(&n, null_mut(), &n.max(1), null(), &mut work, &lwork, info)
        });
        (info, work as c_int)
    };
    assert_eq!([ask(0, -1), ask(9, -1)], [(0, 1), (0, 9)]);
    assert_eq!([ask(9, 8), ask(9, -2), ask(0, 0), ask(-1, -1)], [-6, -6, -6, -1].map(|i| (i, 0)));
    // The nearest `f32` is too small.
    assert_eq!(ask((1 << 24) + 1, -1), (0, (1 << 24) + 2));
}

#[test]
fn a_zero_on_the_diagonal_is_reported_before_anything_is_written() {
    let given = [2.0, 3.0, 5.0, 0.0];
    let (mut a, mut b, mut lu) = (given, [1.0; 2], given.map(|x| x as f32));
    let (to, mut work) = (a.as_mut_ptr(), [0.0; 2]);
    // SAFETY: the arrays hold a system of order 2.
    let infos = unsafe {
        [
            info_of(|info| dtrtri_(&b'U', &b'N', &2, to, &2, info)),
            info_of(|info| dpotri_(&b'L', &2, to, &2, info)),
            info_of(|info| dtrtrs_(&b'L', &b'T', &b'N', &2, &1, to, &2, b.as_mut_ptr(), &2, info)),
            info_of(|info| {
                sgetri_(&2, lu.as_mut_ptr(), &2, [1, 2].as_ptr(), work.as_mut_ptr(), &2, info)
            }),
        ]
    };
    assert_eq!((infos, a, b, lu.map(f64::from)), ([2; 4], given, [1.0; 2], given));
    // SAFETY: as above.
    let info = info_of(|info| unsafe { dtrtri_(&b'U', &b'U', &2, a.as_mut_ptr(), &2, info) });
    assert_eq!((info, a), (0, [2.0, 3.0, -5.0, 0.0]));
}

#[test]
fn nan_gives_pivots_in_range_and_padding_is_left_alone() {
    let mut a = [[f64::NAN, f64::NAN, f64::NAN, 7.0]; 5];
    let mut ipiv = [-7; 4];
    // SAFETY: the matrix is 3 × 5, with a leading dimension of 4.
    let info = info_of(|info| unsafe {
        dgetrf_(&3, &5, a.as_mut_ptr().cast(), &4, ipiv.as_mut_ptr(), info)
    });
    assert!((1..).zip(&ipiv[..3]).all(|(step, row)| (step..=3).contains(row)), "{ipiv:?}");
    assert_eq!((info, ipiv[3], a.map(|column| column[3])), (0, -7, [7.0; 5]));
}

#[test]
fn a_condition_estimate_keeps_the_references_edge_cases() {
    let estimate = |norm: u8, n: c_int, anorm: f64| {
        let (a, mut rcond) = (c64::new(0.0, 4.0), -1.0);
        // SAFETY: the matrix has at most one element, and the workspaces are not used.
        let info = info_of(|info| unsafe {
            zgecon_(&norm, &n, &a, &1, &anorm, &mut rcond, null_mut(), null_mut(), info)
        });
        (info, rcond)
    };
    assert_eq!([b'1', b'o', b'I'].map(|norm| estimate(norm, 1, 4.0)), [(0, 1.0); 3]);
    assert_eq!([estimate(b'1', 0, 0.0), estimate(b'1', 1, 0.0)], [(0, 1.0), (0, 0.0)]);
    assert_eq!([estimate(b'F', 1, 4.0), estimate(b'1', 0, -4.0)], [(-1, -1.0), (-5, -1.0)]);
    assert!(estimate(b'1', 1, f64::NAN).1.is_nan());
}
