//! Tests of the tuner, on devices that are no registered backend.

mod classes;
mod toy;
mod tuner;
