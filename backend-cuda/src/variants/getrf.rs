//! The plans of `getrf.cu`, which factors a tall panel in registers.

use tessal_core::Precision;
use tessal_core::gpu::{Case, Grouping, Plan, Source, Variant};
use tessal_core::op::{Op, Operation};
use tessal_core::tuning::{Param, SMALLEST_SPLIT, Space};

use super::{THREADS, WARP};

/// How the blocks of a panel exchange their candidates for a pivot.
#[derive(Clone, Copy, PartialEq)]
enum Exchange {
    /// Through the shared memory of a cluster.
    Cluster,
    /// Through global memory, in a cooperative launch.
    Cooperative,
}

pub(super) const CLUSTER: Variant =
    Variant::new(space("cluster"), |case| plan(case, Exchange::Cluster));
pub(super) const COOPERATIVE: Variant =
    Variant::new(space("cooperative"), |case| plan(case, Exchange::Cooperative));

static SOURCE: Source = source!("tessal_getrf_registers", "getrf.cu");

const PARAMS: &[Param] =
    &[THREADS, ("rows", &[1, 2, 4, 8]), ("strip", &[4, 8, 16, 32]), ("width", &[16, 32, 64, 128])];

const fn space(variant: &'static str) -> Space {
    let space = Space::kernel("getrf", variant, PARAMS).in_precisions(Precision::FIELDS);
    space.with_rule(|entry, precision| {
        let [threads, strip, width] = entry.values(["threads", "strip", "width"]);
        threads % WARP == 0
            && strip % 2 == 0
            && width % strip == 0
            && (strip * precision.bytes()) % 16 == 0
            && (strip < 16 || strip % 4 == 0)
            // A thread solves for one column to the right of the strip.
            && (SMALLEST_SPLIT..=threads + strip).contains(&width)
            // One warp sends a candidate, 16 bytes from each lane.
            && candidate_bytes(strip, precision) <= WARP * 16
    })
}

/// The size of a `Candidate` of `pivot_search.h`: a key, and a row of the strip.
fn candidate_bytes(strip: usize, precision: Precision) -> usize {
    16 + strip * precision.bytes()
}

fn plan(case: &Case, exchange: Exchange) -> Option<Plan> {
    let Op::Getrf(op) = case.op else { return None };
    let (call, [threads, rows, strip, width]) =
        case.tuned_call(&SOURCE, ["threads", "rows", "strip", "width"])?;
    // The kernel moves no rows, and leaves that to this op.
    let interchanges = op.interchanges()?;
    if op.a.cols() > width {
        return None;
    }
    let panel_blocks = op.a.rows().div_ceil(threads * rows);
    let grouping = match exchange {
        _ if panel_blocks == 1 => Grouping::Independent,
        Exchange::Cluster => Grouping::Clusters(panel_blocks),
        Exchange::Cooperative => Grouping::Cooperative,
    };
    let members = op.a.count();
    let groups = match grouping {
        Grouping::Cooperative => (case.limits.cooperative_blocks / panel_blocks).clamp(1, members),
        _ => members,
    };
    let blocks = panel_blocks * groups;
    let cluster_blocks = if exchange == Exchange::Cluster { case.limits.cluster_blocks } else { 0 };
    let candidate_bytes = candidate_bytes(strip, op.precision());
    // Each block has two sets of mailboxes, in which stamps double a candidate's size.
    let mail_bytes =
        if grouping == Grouping::Cooperative { blocks * 4 * candidate_bytes } else { 0 };
    let candidates = 2 * (threads / WARP + cluster_blocks) + 1;
    // A padded column of L11 or U12 is as large as a candidate.
    let local_bytes = (candidates + width + 1) * candidate_bytes + width * size_of::<u32>();
    let call = call
        .define("cluster", cluster_blocks)
        .define("in_turns", groups < members)
        .grid(blocks, threads)
        .local_bytes(local_bytes)
        .grouping(grouping)
        .matrix(&op.a)
        .matrix(&interchanges.pivots)
        .matrix(&op.status)
        .integer(op.first)
        .integer(panel_blocks)
        .integer(members)
        .integer(groups)
        .zeroed_scratch(mail_bytes)
        .stall_flag();
    Some(Plan::from(call).then_op(interchanges))
}
