//! Tests that an iteration which gives up has LAPACK's positive `info`, and that `gesdd` tells NaN
//! apart from that.

use std::ffi::c_int;
use std::process::Command;
use std::ptr::null_mut;

#[rustfmt::skip]
unsafe extern "C-unwind" {
    fn dgesdd_(
        jobz: &u8, m: &c_int, n: &c_int, a: *mut f64, lda: &c_int, s: *mut f64, u: *mut f64,
        ldu: &c_int, vt: *mut f64, ldvt: &c_int, work: *mut f64, lwork: &c_int, iwork: *mut c_int,
        info: &mut c_int,
    );
}

/// A tuning table under which a single matrix takes the QR iteration.
const FUSED: &str = "version = 2\nentry = [{ routine = 'gesdd', params.fused = 1 }]";

/// A process reads its tuning once, so this runs the next test in another.
#[test]
fn too_few_sweeps_give_a_positive_info() {
    let tuning = std::env::temp_dir().join(format!("tessal-fused-{}.toml", std::process::id()));
    std::fs::write(&tuning, FUSED).unwrap();
    let run = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "with_too_few_sweeps"])
        .env("TESSAL_TUNING", &tuning)
        .envs([("TESSAL_DEVICE", "cpu"), ("TESSAL_SWEEPS", "1")])
        .output();
    std::fs::remove_file(tuning).unwrap();
    let printed = String::from_utf8(run.unwrap().stdout).unwrap();
    assert!(printed.contains("1 passed"), "{printed}");
}

#[test]
#[ignore = "another test runs it, with a tuning of its own"]
fn with_too_few_sweeps() {
    for (corner, expected) in [(1.0, 1), (f64::NAN, -4)] {
        let mut a: [f64; 36] = std::array::from_fn(|at| ((at * at) as f64).sin());
        a[0] = corner;
        let (mut s, mut work, mut iwork, mut info) = ([0.0; 6], [0.0; 1000], [0; 48], 0);
        let [a, s, work] = [&mut a[..], &mut s, &mut work].map(<[f64]>::as_mut_ptr);
        // SAFETY: the arrays suit the values alone of a matrix of order 6.
        unsafe {
            dgesdd_(
                &b'N',
                &6,
                &6,
                a,
                &6,
                s,
                null_mut(),
                &1,
                null_mut(),
                &1,
                work,
                &1000,
                iwork.as_mut_ptr(),
                &mut info,
            );
        }
        assert_eq!(info, expected);
    }
}
