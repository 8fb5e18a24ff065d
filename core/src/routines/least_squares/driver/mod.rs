//! The drivers of the `least_squares` family, compiled once for all precisions.

mod default_rank;
mod gels;
mod gelsd;
mod gelsy;
mod row_choice;
mod row_space;
mod truncate;

pub(crate) use gels::*;
pub(crate) use gelsd::*;
pub(crate) use gelsy::*;
pub(crate) use row_space::*;
pub(crate) use truncate::*;
