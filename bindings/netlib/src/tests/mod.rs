//! Tests of what Netlib's testers do not reach.

mod convergence;
mod devices;
mod lapack;
mod symbols;
