//! The order of the tasks of a solve.

use super::op::{PANEL, SolveLevel, Task};
use super::supernodes::NONE;
use super::tree::Tree;
use crate::base::{Result, host};

/// The most pivots of a front in each phase but the last. A front is in no earlier phase than its children.
const MOST_PIVOTS: [u32; 2] = [8, PANEL as u32];

/// Sorts the fronts into levels, and lists their tasks.
pub(super) fn solve_levels(tree: &Tree) -> Result<(Vec<SolveLevel>, Vec<Task>)> {
    let mut tasks = Vec::new();
    // The phase of each front, and its height among the fronts of that phase.
    let phase_of = |pivots: u32| MOST_PIVOTS.iter().filter(|&&most| pivots > most).count() as u32;
    let mut levels = host::collect(tree.nodes.iter().map(|node| (phase_of(node.pivots), 0)))?;
    for (front, &parent) in tree.parents.iter().enumerate().filter(|pair| *pair.1 != NONE) {
        levels[parent as usize] =
            levels[parent as usize].max((levels[front].0, levels[front].1 + 1));
    }
    let mut fronts = host::collect(0..tree.nodes.len() as u32)?;
    fronts.sort_by_key(|&front| levels[front as usize]);
    let by_level =
        || fronts.chunk_by(|&one, &other| levels[one as usize] == levels[other as usize]);

    // The fronts of a level advance together, tile by tile, so that no front's wait holds up another's start.
    let mut append = |fronts: &[u32], is_forward: bool| -> Result<_> {
        let start = tasks.len();
        let tiles = |front: u32| match &tree.nodes[front as usize] {
            node if is_forward => (node.size * (1 - node.is_kept)).div_ceil(PANEL as u32),
            node => node.pivots.div_ceil(PANEL as u32),
        };
        let mut unfinished = host::collect(fronts.iter().copied())?;
        for turn in 0.. {
            unfinished.retain(|&front| tiles(front) > turn);
            if unfinished.is_empty() {
                break;
            }
            host::reserve(&mut tasks, unfinished.len())?;
            let down = |item: u32| if is_forward { turn } else { tiles(item) - 1 - turn } as u16;
            tasks.extend(unfinished.iter().map(|&item| Task { item, down: down(item), across: 0 }));
        }
        Ok(start..tasks.len())
    };
    let mut all = Vec::new();
    for fronts in by_level() {
        let most_pivots = fronts
            .iter()
            .map(|&front| tree.nodes[front as usize].pivots as usize)
            .max()
            .unwrap_or(0);
        host::reserve(&mut all, 1)?;
        all.push(SolveLevel {
            forward: append(fronts, true)?,
            backward: 0..0,
            most_pivots,
            phase: levels[fronts[0] as usize].0 as usize,
        });
    }
    for (level, fronts) in all.iter_mut().rev().zip(by_level().rev()) {
        level.backward = append(fronts, false)?;
    }
    Ok((all, tasks))
}
