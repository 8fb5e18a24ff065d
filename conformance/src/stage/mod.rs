//! Puts a problem on a device, calls a routine on it, and reads the results back.

mod form;
mod guarded;
mod image;
mod place;
mod results;
mod slot;

use std::any::Any;

pub use form::{Form, Site, Storage, shuffled};
pub use guarded::Guarded;
pub use image::Image;
pub use place::{Place, Spacing};
pub use results::Results;
pub use slot::Slot;
pub(crate) use slot::{with_triangle, with_triangle_mut};
use tessal_core::blas::{Positions, Selection};
use tessal_core::lapack::{BlockPivots, Inertias, Pivots, Ranks, Refined, Status};
use tessal_core::{Queue, Result};

use crate::case::Case;
use crate::problem::{Indices, NO_POSITION, Problem, block_index, block_pivot};

/// The arguments of a call, on a device. The integer arguments that a routine does not take are
/// empty.
pub struct Stage {
    /// The matrix and scalar arguments, in the order of the routine's signature.
    pub slots: Vec<Slot>,
    pub pivots: Pivots,
    pub block_pivots: BlockPivots,
    pub inertias: Option<Inertias>,
    pub ranks: Option<Ranks>,
    pub positions: Option<Positions>,
    pub selection: Option<Selection>,
    pub refined: Vec<Refined>,
    /// The numbers of [`Indices::Found`].
    pub found: Vec<usize>,
    pub status: Status,
    /// What a first call leaves for later ones, such as a sparse analysis.
    pub prepared: Option<Box<dyn Any + Send + Sync>>,
}

impl Stage {
    pub fn new(queue: &Queue, case: &Case, problem: &Problem, slots: Vec<Slot>) -> Result<Self> {
        let pivots = Pivots::new(queue, 0, 0)?;
        let status = Status::new(queue, case.batch)?;
        let (block_pivots, inertias) = (BlockPivots::new(queue, 0, 0)?, None);
        let mut stage = Self {
            slots,
            pivots,
            block_pivots,
            inertias,
            ranks: None,
            positions: None,
            selection: None,
            refined: Vec::new(),
            found: Vec::new(),
            status,
            prepared: None,
        };
        stage.add(queue, case, &problem.indices).map(|()| stage)
    }

    /// Allocates the integer arguments, and uploads those that the call reads.
    fn add(&mut self, queue: &Queue, case: &Case, indices: &Indices) -> Result<()> {
        match indices {
            Indices::None | Indices::Found => {}
            Indices::NewBlockPivots(order) => {
                self.block_pivots = BlockPivots::new(queue, *order, case.batch)?;
            }
            Indices::BlockPivots(order, indices) => {
                let pivots = Vec::from_iter(indices.iter().copied().map(block_pivot));
                self.block_pivots =
                    BlockPivots::from_slice(queue, case.uplo, *order, case.batch, &pivots)?;
            }
            Indices::Inertia(pivots) => {
                self.inertias = Some(Inertias::new(queue, case.batch)?);
                self.add(queue, case, pivots.as_deref().unwrap_or(&Indices::None))?;
            }
            Indices::NewPivots(steps) | Indices::Refined(steps) => {
                self.pivots = Pivots::new(queue, *steps, case.batch)?;
            }
            Indices::Pivots(order, rows) => {
                self.pivots = Pivots::from_indices(queue, *order, case.batch, rows)?;
            }
            Indices::Ranks(steps) => {
                self.ranks = Some(Ranks::new(queue, case.batch)?);
                self.add(queue, case, &Indices::NewPivots(*steps))?;
            }
            Indices::Positions(columns) => {
                self.positions = Some(Positions::new(queue, *columns, case.batch)?);
            }
            Indices::Selection { len, count, indices } => {
                self.selection =
                    Some(Selection::new(queue, *len, *count, &indices[..len * count])?);
            }
        }
        Ok(())
    }

    /// Reads back the integers of each member in turn.
    pub fn read_indices(&self, queue: &Queue, problem: &Problem) -> Result<Vec<usize>> {
        match (&problem.indices, &self.positions) {
            (Indices::NewPivots(_), _) => self.pivots.to_vec(queue),
            (Indices::NewBlockPivots(_), _) => {
                Ok(self.block_pivots.to_vec(queue)?.into_iter().map(block_index).collect())
            }
            (Indices::Inertia(_), _) => {
                let all = self.inertias.as_ref().expect("`add` made them").to_vec(queue)?;
                Ok(all.iter().flat_map(|of| [of.positive, of.negative, of.zero]).collect())
            }
            (Indices::Found, _) => Ok(self.found.clone()),
            (Indices::Ranks(_), _) => self.ranks.as_ref().expect("`add` made them").to_vec(queue),
            (&Indices::Refined(steps), _) => {
                let pivots = if steps > 0 { self.pivots.to_vec(queue)? } else { Vec::new() };
                let of_member = |(member, refined): (usize, &Refined)| {
                    let fell_back = usize::from(refined.fallback.is_some());
                    let rows =
                        pivots[member * steps..][..steps].iter().map(move |row| row * fell_back);
                    [fell_back].into_iter().chain(rows)
                };
                Ok(self.refined.iter().enumerate().flat_map(of_member).collect())
            }
            (_, Some(positions)) => {
                let found = positions.to_vec(queue)?.into_iter();
                Ok(found.map(|position| position.unwrap_or(NO_POSITION)).collect())
            }
            (indices, _) => Ok(indices.given().to_vec()),
        }
    }
}

/// Takes a routine's arguments apart, for a pattern with a name for each.
pub fn unpack<T, const N: usize>(slots: &mut [T]) -> &mut [T; N] {
    slots.try_into().expect("a routine knows how many arguments it has")
}
