//! Putting a problem on a device, calling a routine on it, and reading the results back.

mod form;
mod guarded;
mod image;
mod place;
mod results;
mod slot;

pub use form::{Form, Site, Storage, shuffled};
pub use guarded::Guarded;
pub use image::Image;
pub use place::{Place, Spacing};
pub use results::Results;
pub use slot::Slot;
pub(crate) use slot::{with_triangle, with_triangle_mut};
use tessal_core::blas::{Positions, Selection};
use tessal_core::lapack::{Pivots, Status};
use tessal_core::{Queue, Result};

use crate::case::Case;
use crate::problem::{Indices, NO_POSITION, Problem};

/// The arguments of a call, on a device. The integers that a routine does not take are empty.
pub struct Stage {
    pub slots: Vec<Slot>,
    pub pivots: Pivots,
    pub positions: Option<Positions>,
    pub selection: Option<Selection>,
    pub status: Status,
}

impl Stage {
    pub fn new(queue: &Queue, case: &Case, problem: &Problem, slots: Vec<Slot>) -> Result<Self> {
        let (pivots, status) = (Pivots::new(queue, 0, 0)?, Status::new(queue, case.batch)?);
        let mut stage = Self { slots, pivots, positions: None, selection: None, status };
        match &problem.indices {
            Indices::None => {}
            Indices::NewPivots(steps) => stage.pivots = Pivots::new(queue, *steps, case.batch)?,
            Indices::Pivots(order, rows) => {
                stage.pivots = Pivots::from_indices(queue, *order, case.batch, rows)?;
            }
            Indices::Positions(columns) => {
                stage.positions = Some(Positions::new(queue, *columns, case.batch)?);
            }
            Indices::Selection { len, count, indices } => {
                stage.selection =
                    Some(Selection::new(queue, *len, *count, &indices[..len * count])?);
            }
        }
        Ok(stage)
    }

    /// The integers of each member in turn.
    pub fn read_indices(&self, queue: &Queue, problem: &Problem) -> Result<Vec<usize>> {
        match (&problem.indices, &self.positions) {
            (Indices::NewPivots(_), _) => self.pivots.to_vec(queue),
            (_, Some(positions)) => {
                let found = positions.to_vec(queue)?.into_iter();
                Ok(found.map(|position| position.unwrap_or(NO_POSITION)).collect())
            }
            (indices, _) => Ok(indices.given().to_vec()),
        }
    }
}

/// Takes a routine's slots apart, in the order of its arguments.
pub fn each<const N: usize>(slots: &mut [Slot]) -> &mut [Slot; N] {
    slots.try_into().expect("a routine knows how many arguments it has")
}
