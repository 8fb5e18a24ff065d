//! The pivots of a mixed batch.

use std::fmt;
use std::sync::Arc;

use super::class::classes_of;
use crate::backend::Member;
use crate::base::{Result, Scalar, host};
use crate::routines::factorization;
use crate::routines::mixed::members::Members;
use crate::routines::mixed::table::Table;
use crate::routines::mixed::view::AnyBatch;
use crate::runtime::{Queue, Shared};

/// The row interchanges of [`getrf`](crate::mixed::getrf), on the device. They serve any batch
/// whose members have the same orders.
pub struct Pivots {
    members: Arc<[Member]>,
    pub(super) classes: Vec<ClassPivots>,
    /// Whether the pivots of all classes have been written. Those of one class may count as written
    /// after a dry run or a declined op.
    pub(super) is_written: bool,
}

/// The pivots of one class, padded to its largest order.
pub(super) struct ClassPivots {
    pub pivots: factorization::driver::Pivots,
    /// The numbers of the members that they are for.
    members: Vec<u32>,
}

impl Pivots {
    /// Allocates the pivots of a table's members.
    pub fn new<T: Scalar>(queue: &Queue, table: &Table<T>) -> Result<Self> {
        Self::for_members(queue, &table.members, &|order, members| {
            factorization::driver::Pivots::new(queue, order, members.len())
        })
    }

    /// Uploads the pivots of members that were factored elsewhere, as [`to_vecs`](Self::to_vecs)
    /// gives them. It waits for the transfers.
    pub fn from_indices<T: Scalar>(
        queue: &Queue,
        table: &Table<T>,
        indices: &[impl AsRef<[usize]>],
    ) -> Result<Self> {
        Self::from_slices(queue, &table.members, &host::collect(indices.iter().map(AsRef::as_ref))?)
    }

    fn from_slices(queue: &Queue, table: &Members, indices: &[&[usize]]) -> Result<Self> {
        let (given, count) = (indices.len(), table.all.on_host.len());
        require!(given == count, "indices", "they are for {given} members, not {count}");
        for (number, (member, rows)) in table.all.on_host.iter().zip(indices).enumerate() {
            let order = member.rows as usize;
            let fit = rows.len() == order && rows.iter().all(|&row| row < order);
            require!(fit, "indices", "member {number} needs {order} of them, each under {order}");
        }
        let pivots = Self::for_members(queue, table, &|order, members| {
            let of_members = members.iter().map(|&member| indices[member as usize]);
            let padded = of_members.flat_map(|rows| rows.iter().copied().chain(rows.len()..order));
            factorization::driver::Pivots::from_indices(
                queue,
                order,
                members.len(),
                &Vec::from_iter(padded),
            )
        })?;
        Ok(Self { is_written: true, ..pivots })
    }

    /// Makes the pivots of each class with `make`, which is given the class's largest order and its
    /// members.
    fn for_members(queue: &Queue, table: &Members, make: &MakePivots) -> Result<Self> {
        let classes = classes_of(table, queue).map(|class| {
            let members = class.members().to_vec();
            let order = table.all.on_host[members[0] as usize].rows as usize;
            Ok(ClassPivots { pivots: make(order, &members)?, members })
        });
        Ok(Self {
            classes: classes.collect::<Result<_>>()?,
            members: table.all.on_host.clone(),
            is_written: false,
        })
    }

    /// Reads, for each member, the row that each step `i` exchanged with row `i`, counted from 0.
    /// It waits for the queue.
    pub fn to_vecs(&self, queue: &Queue) -> Result<Vec<Vec<usize>>> {
        self.check_written()?;
        let mut all = vec![Vec::new(); self.members.len()];
        for ClassPivots { pivots, members } in &self.classes {
            let indices = pivots.to_vec(queue)?;
            for (place, member) in members.iter().map(|&member| member as usize).enumerate() {
                all[member] = indices[place * pivots.steps()..]
                    [..self.members[member].rows as usize]
                    .to_vec();
            }
        }
        Ok(all)
    }

    pub(super) fn check_written(&self) -> Result<()> {
        require!(self.is_written, "pivots", "no factorization has written them");
        Ok(())
    }

    /// Checks the argument `pivots` against a batch of square members.
    pub(super) fn check(&self, queue: &Queue, a: AnyBatch<Shared>) -> Result<()> {
        let sizes = self.members.iter().map(|member| [member.rows as usize, member.cols as usize]);
        let fit = sizes.eq((0..a.count()).map(|member| a.size(member)));
        require!(fit, "pivots", "they are for members of other sizes");
        self.classes.iter().try_for_each(|class| class.pivots.check_device(queue))
    }
}

type MakePivots<'a> = dyn Fn(usize, &[u32]) -> Result<factorization::driver::Pivots> + 'a;

impl fmt::Debug for Pivots {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Pivots({} members of mixed sizes)", self.members.len())
    }
}
