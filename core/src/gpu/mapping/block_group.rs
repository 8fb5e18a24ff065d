//! Launches in which several blocks cooperate on each member, as `block_group.h` describes.

use crate::gpu::{Case, Grouping, KernelCall};

/// The grid of a kernel that gives each member a group of blocks.
#[derive(Clone, Copy)]
pub struct BlockGroups {
    pub members: usize,
    /// The blocks in a group, at most [`largest_group`].
    pub size: usize,
    /// The threads in a block.
    pub threads: usize,
    /// The mailboxes that each block writes in a round.
    pub slots: usize,
}

/// The most blocks that each of so many members can have. It is 1 on a device without cooperative
/// launches.
pub fn largest_group(case: &Case, members: usize) -> usize {
    (case.limits.cooperative_blocks / members).max(1)
}

/// How a kernel that works in dependent steps shares each step among blocks.
pub struct StepSharing {
    /// The size of a block group, whose blocks wait for each other between steps.
    pub group_size: usize,
    /// If not 0, a group would be too small. Each step is then a launch, with this many blocks for
    /// each member.
    pub step_blocks: usize,
}

impl StepSharing {
    /// The sharing for members whose steps have work for `useful_blocks` each.
    pub fn new(case: &Case, members: usize, useful_blocks: usize) -> Self {
        const MOST_BLOCKS_PER_UNIT: usize = 4;
        /// The blocks that a step must have work for before a launch for each step pays.
        const WORTH_A_LAUNCH: usize = 8;
        let wanted = useful_blocks.min(MOST_BLOCKS_PER_UNIT * case.limits.units / members).max(1);
        let group_size = wanted.min(largest_group(case, members));
        let step_blocks = if group_size == 1 && wanted >= WORTH_A_LAUNCH { wanted } else { 0 };
        Self { group_size, step_blocks }
    }
}

impl KernelCall {
    /// Sets the grid of a kernel that uses `block_group.h`, and adds its `BLOCK_GROUP_ARGUMENTS`.
    pub(crate) fn block_groups(self, case: &Case, groups: BlockGroups) -> Self {
        self.block_groups_with_scratch(case, groups, 0)
    }

    /// Does what [`block_groups`](Self::block_groups) does, and asks for so many more bytes of
    /// scratch after the mailboxes of all groups.
    pub(crate) fn block_groups_with_scratch(
        self,
        case: &Case,
        groups: BlockGroups,
        bytes: usize,
    ) -> Self {
        const MAILBOX_BYTES: usize = 16;
        /// Rounds use two sets of mailboxes in turn.
        const SETS: usize = 2;
        let BlockGroups { members, size, threads, slots } = groups;
        let (grouping, mail_bytes) = match size {
            1 => (Grouping::Independent, 0),
            _ => (Grouping::Cooperative, members * size * SETS * slots * MAILBOX_BYTES),
        };
        self.define("cooperative", case.limits.cooperative_blocks > 0)
            .define("slots", slots)
            .grid(members * size, threads)
            .grouping(grouping)
            .integer(size)
            .zeroed_scratch(mail_bytes + bytes)
            .stall_flag()
    }
}
