//! BLAS level 2: products and solves with one vector, and updates of rank one or two.

pub mod gemv;
pub mod ger;
pub mod matrices;
pub mod trmv;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &gemv::GEMV,
    &gemv::GBMV,
    &gemv::SYMV,
    &gemv::HEMV,
    &gemv::SBMV,
    &gemv::HBMV,
    &gemv::SPMV,
    &gemv::HPMV,
    &trmv::TRMV,
    &trmv::TBMV,
    &trmv::TPMV,
    &trmv::TRSV,
    &trmv::TBSV,
    &trmv::TPSV,
    &ger::GER,
    &ger::GERU,
    &ger::GERC,
    &ger::SYR,
    &ger::HER,
    &ger::SYR2,
    &ger::HER2,
    &ger::SPR,
    &ger::HPR,
    &ger::SPR2,
    &ger::HPR2,
];
