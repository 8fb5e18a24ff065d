//! What Netlib's testers do not reach.

mod devices;
mod symbols;
