//! The checked solver for square sparse systems.
//!
//! A [`SparseSolver`] holds [checked] factors, whose [health] it has measured, and moves on to
//! surer factors where those fall short. Refinement and the error estimates see them as a [system].

mod any_shape;
mod checked;
mod health;
mod invariants;
mod options;
mod sparse_solver;
mod symmetry;
mod system;

pub use any_shape::solve;
pub use options::SolverOptions;
pub use sparse_solver::SparseSolver;
