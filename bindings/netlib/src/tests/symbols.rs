//! Tests of the exported BLAS symbols in edge cases, from several threads, and after a fork.

use std::ffi::c_int;
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use tessal::c64;

use crate::abi::{COLUMN_MAJOR, ROW_MAJOR};

#[rustfmt::skip]
unsafe extern "C-unwind" {
    fn cblas_daxpy(n: c_int, alpha: f64, x: *const f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_dcopy(n: c_int, x: *const f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_dswap(n: c_int, x: *mut f64, incx: c_int, y: *mut f64, incy: c_int);
    fn cblas_dscal(n: c_int, alpha: f64, x: *mut f64, incx: c_int);
    fn cblas_ddot(n: c_int, x: *const f64, incx: c_int, y: *const f64, incy: c_int) -> f64;
    fn cblas_dasum(n: c_int, x: *const f64, incx: c_int) -> f64;
    fn cblas_dnrm2(n: c_int, x: *const f64, incx: c_int) -> f64;
    fn cblas_idamax(n: c_int, x: *const f64, incx: c_int) -> usize;
    fn cblas_sdsdot(n: c_int, first: f32, x: *const f32, incx: c_int, y: *const f32, incy: c_int) -> f32;
    fn cblas_zrotg(a: *mut c64, b: *const c64, c: *mut f64, s: *mut c64);
    fn idamaxsub_(n: &c_int, x: *const f64, incx: &c_int, position: &mut c_int);
    fn lsame_(first: &u8, second: &u8) -> c_int;
    fn dcabs1_(z: &c64) -> f64;
    fn cblas_dgemm(
        layout: c_int, transa: c_int, transb: c_int, m: c_int, n: c_int, k: c_int, alpha: f64,
        a: *const f64, lda: c_int, b: *const f64, ldb: c_int, beta: f64, c: *mut f64, ldc: c_int,
    );
}

const NO_TRANS: c_int = 111;

#[test]
fn increments_of_zero_and_below_do_what_the_reference_does() {
    let (x, mut y, mut one) = ([3.0, -12.0, 4.0], [10.0, 20.0, 30.0], [100.0]);
    // SAFETY: each array has the elements that its length and increment reach.
    unsafe {
        cblas_daxpy(3, 2.0, x.as_ptr(), 0, y.as_mut_ptr(), 1);
        assert_eq!(y, [16.0, 26.0, 36.0]);
        cblas_daxpy(3, 2.0, x.as_ptr(), 1, one.as_mut_ptr(), 0);
        assert_eq!(one, [90.0]);
        cblas_dswap(3, y.as_mut_ptr(), -1, one.as_mut_ptr(), 0);
        assert_eq!((y, one), ([26.0, 36.0, 90.0], [16.0]));
        cblas_dcopy(3, x.as_ptr(), -1, one.as_mut_ptr(), 0);
        assert_eq!(one, [3.0]);
        assert_eq!(cblas_ddot(3, x.as_ptr(), 0, y.as_ptr(), -1), 456.0);
        assert_eq!([-1, 0].map(|inc| cblas_dnrm2(4 + inc, x.as_ptr(), inc)), [13.0, 6.0]);
        for inc in [0, -1] {
            cblas_dscal(3, 2.0, y.as_mut_ptr(), inc);
            assert_eq!(y, [26.0, 36.0, 90.0]);
            assert_eq!(
                (cblas_dasum(3, x.as_ptr(), inc), cblas_idamax(3, x.as_ptr(), inc)),
                (0.0, 0)
            );
        }
    }
}

#[test]
fn a_vector_may_be_both_operands() {
    let mut values = [1.0, 2.0, 3.0];
    let x = values.as_mut_ptr();
    // SAFETY: the array has three elements.
    unsafe {
        cblas_dcopy(3, x, 1, x, 1);
        cblas_dswap(3, x, 1, x, 1);
        cblas_daxpy(3, 2.0, x, 1, x, 1);
    }
    assert_eq!(values, [3.0, 6.0, 9.0]);
}

#[test]
fn the_rarer_symbols_keep_their_conventions() {
    static READ_ONLY: c64 = c64::new(0.0, 4.0);
    let (mut a, mut c, mut s, mut position) = (c64::new(3.0, 0.0), 0.0, c64::default(), 0);
    // SAFETY: each array has the elements that its length reaches.
    unsafe {
        // The sum is lost in single precision.
        assert_eq!(cblas_sdsdot(3, 0.5, [1e9, 1.0, -1e9].as_ptr(), 1, &1.0, 0), 1.5);
        idamaxsub_(&3, [1.0, -7.0, 7.0].as_ptr(), &1, &mut position);
        assert_eq!((position, dcabs1_(&c64::new(-1.0, 2.0))), (2, 3.0));
        cblas_zrotg(&mut a, &READ_ONLY, &mut c, &mut s);
    }
    assert!((a - 5.0).norm() + (c - 0.6).abs() + (s - c64::new(0.0, -0.8)).norm() < 1e-14);
}

#[test]
fn letters_are_the_same_in_either_case() {
    for (first, second) in (0..=255).flat_map(|first| (0..=255).map(move |second| (first, second)))
    {
        // SAFETY: each is a character.
        assert_eq!(unsafe { lsame_(&first, &second) } != 0, first.eq_ignore_ascii_case(&second));
    }
}

#[test]
fn what_is_not_read_may_be_null_and_an_illegal_call_writes_nothing() {
    let mut c = [3.0, f64::NAN];
    // SAFETY: the calls reach only the first element of `c`, and then both.
    unsafe {
        let product = |layout, m, beta, c, ldc| {
            cblas_dgemm(
                layout,
                NO_TRANS,
                NO_TRANS,
                m,
                1,
                1,
                0.0,
                null(),
                2,
                null(),
                1,
                beta,
                c,
                ldc,
            )
        };
        product(COLUMN_MAJOR, 2, 1.0, null_mut(), 2);
        product(ROW_MAJOR, 1, 2.0, c.as_mut_ptr(), 1);
        product(COLUMN_MAJOR, 2, 0.0, c.as_mut_ptr(), 1);
        product(0, 2, 0.0, c.as_mut_ptr(), 2);
        assert!(c[0] == 6.0 && c[1].is_nan());
        product(COLUMN_MAJOR, 2, 0.0, c.as_mut_ptr(), 2);
    }
    assert_eq!(c, [0.0; 2]);
}

/// Squares a constant matrix that is large enough for the backend's threads.
fn square_is_right(value: f64) -> bool {
    const N: c_int = 160;
    let a = vec![value; (N * N) as usize];
    let mut c = vec![f64::NAN; a.len()];
    let (from, to) = (a.as_ptr(), c.as_mut_ptr());
    // SAFETY: both arrays are `N × N`.
    unsafe {
        cblas_dgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, N, N, N, 1.0, from, N, from, N, 0.0, to, N)
    };
    // SAFETY: as above.
    let sum = unsafe { cblas_dasum(N * N, to, 1) };
    sum == value * value * f64::from(N * N * N) && c.iter().all(|&x| x == c[0])
}

#[test]
fn threads_may_call_at_once() {
    let spawn = |id| std::thread::spawn(move || (0..20).all(|_| square_is_right(f64::from(id))));
    let threads = Vec::from_iter((1..=8).map(spawn));
    assert!(threads.into_iter().all(|thread| thread.join().unwrap()));
}

#[test]
fn a_forked_child_can_go_on() {
    assert!(square_is_right(1.0));
    // SAFETY: the child only calls the library and exits, and the parent ends only that child.
    unsafe {
        let (child, start, mut status) = (libc::fork(), Instant::now(), -1);
        match child {
            0 => libc::_exit((!square_is_right(2.0)).into()),
            _ => assert!(child > 0),
        }
        while libc::waitpid(child, &mut status, libc::WNOHANG) == 0 {
            if start.elapsed() > Duration::from_secs(60) {
                libc::kill(child, libc::SIGKILL);
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        assert_eq!(status, 0);
    }
}
