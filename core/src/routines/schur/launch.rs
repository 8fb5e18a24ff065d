//! The plans of the family's portable kernels, which lie in `kernels/`.

use super::op::{Chains, Gebal};
use crate::backend::Operation;
use crate::backend::tuning::{Param, Space};
use crate::families::Op;
use crate::gpu::spaces::{THREADS, portable_in_fields, threads_are_a_power_of_two};
use crate::gpu::{Case, Header, KernelCall, Plan, Variant, source};

pub(super) const VARIANTS: &[Variant] = &[
    Variant::new(reducing("gebal"), gebal),
    Variant::new(portable_in_fields("multishift_chase", &[THREADS]), multishift_chase),
    Variant::new(portable_in_fields("multishift_update", UPDATE_PARAMS), multishift_update),
    Variant::new(reducing("normalize_vectors"), normalize_vectors),
    Variant::new(portable_in_fields("small_schur", SMALL_SCHUR_PARAMS), small_schur),
    Variant::new(portable_in_fields("trevc", &[THREADS]), trevc),
];

const HEADERS: &[Header] = &[
    Header::new("bulge.h", include_str!("kernels/bulge.h")),
    Header::new("two_by_two.h", include_str!("kernels/two_by_two.h")),
];

/// The space of a kernel whose blocks reduce over their threads.
const fn reducing(op: &'static str) -> Space {
    portable_in_fields(op, &[THREADS]).with_rule(threads_are_a_power_of_two)
}

/// The local memory of `block_largest`, which has a real and a position for each thread.
const fn bytes_to_reduce(threads: usize) -> usize {
    2 * size_of::<u64>() * threads
}

fn gebal(case: &Case) -> Option<Plan> {
    let Op::Gebal(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("gebal"), ["threads"])?;
    // Each row has a witness, and a mark for being isolated.
    let call = call
        .grid(op.a.count(), threads)
        .local_bytes(bytes_to_reduce(threads))
        .matrix(&op.a)
        .matrix(&op.norms[0])
        .matrix(&op.norms[1])
        .matrix(&op.order)
        .matrix(&op.scale)
        .matrix(&op.active)
        .integer(op.permutes)
        .integer(if op.scales { Gebal::MOST_PASSES } else { 0 })
        .scratch(2 * op.a.rows() * op.a.count() * size_of::<u32>());
    Some(call.into())
}

/// A matrix of up to `order` rows is held in local memory. With an `order` of 1 any stays where it is.
const SMALL_SCHUR_PARAMS: &[Param] = &[THREADS, ("order", &[1, 16, 32, 48, 64])];

fn small_schur(case: &Case) -> Option<Plan> {
    let Op::SmallSchur(op) = case.op else { return None };
    let (call, [threads, order]) =
        case.tuned_call(source!("small_schur", HEADERS), ["threads", "order"])?;
    if order > 1 && op.a.rows() > order {
        return None;
    }
    // The matrix stands in for vectors that are not wanted.
    let call = call
        .grid(op.a.count(), threads)
        .local_bytes(order * (order | 1) * op.precision().bytes())
        .matrix(&op.a)
        .matrix(op.z.as_ref().unwrap_or(&op.a))
        .matrix(&op.values)
        .matrix(&op.status)
        .integer(op.wants_form)
        .integer(op.z.is_some())
        .integer(op.sweeps.min(1 << 20));
    Some(call.into())
}

/// Adds the `CHAINS` of `bulge.h`.
fn with_chains(call: KernelCall, chains: &Chains) -> KernelCall {
    call.define("window", chains.window)
        .integer(chains.active.start)
        .integer(chains.active.end)
        .integer(chains.pass)
        .integer(chains.moving().start)
}

fn multishift_chase(case: &Case) -> Option<Plan> {
    let Op::MultishiftChase(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("multishift_chase", HEADERS), ["threads"])?;
    let (window, len) = (op.chains.window, op.chains.chain_len());
    let call = with_chains(call, &op.chains)
        .grid(op.chains.moving().len(), threads)
        .local_bytes((2 * window * (window | 1) + 4 * len) * op.precision().bytes())
        .integer(op.chains.bulges)
        .matrix(&op.h)
        .matrix(&op.shifts)
        .matrix(&op.factors);
    (threads >= len).then(|| call.into())
}

/// A block has `down` × `across` threads, and each of those takes a part of `items` lines.
const UPDATE_PARAMS: &[Param] =
    &[("down", &[8, 16, 32]), ("across", &[2, 4, 6, 8, 12]), ("items", &[1, 2, 4])];

fn multishift_update(case: &Case) -> Option<Plan> {
    let Op::MultishiftUpdate(op) = case.op else { return None };
    let (call, [down, across, items]) =
        case.tuned_call(source!("multishift_update", HEADERS), ["down", "across", "items"])?;
    let (window, moving, lines) = (op.chains.window, op.chains.moving(), down * items);
    let strips = |len: usize| len.div_ceil(lines);
    // The first chain is the lowest, and the last the highest.
    let above = strips(op.chains.rows(moving.start).start - op.updated.start);
    let beside = strips(op.updated.end - op.chains.rows(moving.end - 1).end);
    let of_z = strips(op.z.as_ref().map_or(0, |z| z.rows()));
    // A block that lies above one window and beside another takes their factors in two launches.
    let call = with_chains(call, &op.chains)
        .grid((above + of_z).max(1) * moving.len(), down * across)
        .local_bytes(
            window * (lines + 1 + window.next_multiple_of(across)) * op.precision().bytes(),
        )
        .integer(moving.len())
        .integer(above)
        .integer((above + of_z).max(1))
        .integer(op.updated.start)
        .integer(op.updated.end)
        .integer(op.z.is_some())
        .matrix(&op.h)
        .matrix(op.z.as_ref().unwrap_or(&op.h))
        .matrix(&op.factors);
    let second = (beside > 0).then(|| call.next_pass(beside * moving.len()));
    Some(second.into_iter().fold(call.into(), Plan::then))
}

fn trevc(case: &Case) -> Option<Plan> {
    let Op::Trevc(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("trevc", HEADERS), ["threads"])?;
    let vectors = (op.x.cols() - op.rows.start) * op.x.count();
    let call = call
        .grid(vectors.div_ceil(threads), threads)
        .matrix(&op.t)
        .matrix(&op.largest)
        .matrix(&op.x)
        .matrix(&op.solved)
        .integer(op.rows.start)
        .integer(op.rows.end)
        .integer(op.x.count());
    Some(call.into())
}

fn normalize_vectors(case: &Case) -> Option<Plan> {
    let Op::NormalizeVectors(op) = case.op else { return None };
    let (call, [threads]) = case.tuned_call(source!("normalize_vectors", HEADERS), ["threads"])?;
    // The vectors stand in for complex ones that are not wanted.
    let call = call
        .grid(op.vectors.cols() * op.vectors.count(), threads)
        .local_bytes(bytes_to_reduce(threads))
        .matrix(&op.t)
        .matrix(&op.vectors)
        .matrix(op.unpacked.as_ref().unwrap_or(&op.vectors))
        .integer(op.to_unit_length)
        .integer(op.unpacked.is_some());
    Some(call.into())
}
