//! Tests that conformance catches the faults that a kernel of BLAS might have, each for the right
//! reason.

use tessal_conformance::Effort;
use tessal_core::op::{Op, Operand};
use tessal_core::{Precision, c64};

use crate::tampered::{Tampered, change};
use crate::wrong_devices::{assert_caught, check, damaging};

/// A device that changes each op before it runs it.
fn rewriting(rewrite: fn(&mut Op)) -> Tampered {
    Tampered::cpu(move |op, _, pass| {
        let mut op = op.clone();
        rewrite(&mut op);
        pass(&op)
    })
}

#[track_caller]
fn assert_quickly_caught(device: Tampered, routine: &str, precision: Precision, reason: &str) {
    let report = check(device, routine, precision, Effort::Quick);
    assert!(!report.is_success() && report.to_string().contains(reason), "{report}");
}

#[test]
fn a_small_error_in_one_element() {
    for (routine, op) in [
        ("axpy", "geam"),
        ("scal", "scale"),
        ("rot", "rotate"),
        ("rotg", "rotg"),
        ("rotmg", "rotmg"),
        ("dot", "dot"),
        ("nrm2", "reduce"),
        ("gbmv", "gemv"),
        ("spmv", "symv"),
        ("tbsv", "trsv"),
        ("ger", "ger"),
        ("min_plus", "semiring"),
    ] {
        let device = damaging(op, |out| change(out, 0, 0, |z| z * (1.0 + 1e-11)));
        assert_quickly_caught(device, routine, Precision::F64, "offset tables: member");
    }
}

#[test]
fn a_half_that_is_two_places_off() {
    for (routine, op) in [("axpy", "geam"), ("gemv", "gemv")] {
        let device = damaging(op, |out| change(out, 0, 0, |z| z * (1.0 + 2.0 / 1024.0)));
        assert_quickly_caught(device, routine, Precision::F16, "offset tables: member");
    }
}

#[test]
fn a_wrong_second_output() {
    let device = Tampered::cpu(|op, _, pass| {
        let launch = pass(op)?;
        if let Op::Rotate(rotate) = op {
            change(&rotate.y, 0, 0, |z| -z);
        }
        Ok(launch)
    });
    assert_quickly_caught(device, "swap", Precision::F32, "element (0, 0)");
}

#[test]
fn a_missing_conjugate() {
    let device = rewriting(|op| {
        if let Op::Dot(dot) = op {
            dot.x.conjugated = false;
        }
    });
    assert_quickly_caught(device, "dotc", Precision::C32, "offset tables: member");
}

#[test]
fn a_missing_half_of_an_update() {
    let device = rewriting(|op| {
        if let Op::Ger(ger) = op {
            ger.rank_two = false;
        }
    });
    assert_quickly_caught(device, "hpr2", Precision::C64, "offset tables: member");
}

#[test]
fn a_diagonal_that_stays_complex() {
    let device = damaging("ger", |out| change(out, 0, 0, |z| z + c64::new(0.0, 1e-30)));
    assert_quickly_caught(device, "her", Precision::C32, "has the imaginary part");
}

#[test]
fn an_offset_table_that_is_ignored() {
    let device = rewriting(|op| {
        if let Op::Gemv(gemv) = op {
            gemv.x.offsets = None;
        }
    });
    assert_quickly_caught(device, "gemv", Precision::F32, "offset tables: member");
}

#[test]
fn the_last_of_a_tie() {
    let device = Tampered::cpu(|op, _, pass| {
        let Op::Reduce(reduce) = op else { return pass(op) };
        let mut backwards = reduce.clone();
        backwards.a.layout = reduce.a.layout.reverse_rows();
        let launch = pass(&backwards.into())?;
        let len = reduce.a.rows() as f64;
        change(&reduce.out, 0, 0, |z| if len > 0.0 { len + 1.0 - z } else { z });
        Ok(launch)
    });
    assert_quickly_caught(device, "iamax", Precision::F32, "is Some(2), not Some(1)");
}

#[test]
fn a_long_sum_that_loses_a_term() {
    let lose = |op| {
        damaging(op, |out: &Operand| {
            change(out, 0, 0, |z| if z.norm() > 50_000.0 { z - 1.0 } else { z });
        })
    };
    assert_caught(lose("dot"), "dot", Precision::F32, "FAILED dot f32, long");
    assert_caught(lose("reduce"), "asum", Precision::F32, "FAILED asum f32, long");
}
