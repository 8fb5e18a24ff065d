//! What Netlib's testers do not reach.

mod devices;
mod lapack;
mod symbols;
