//! The plan of memory: which fronts are on the device together.
//!
//! A wave is a set of fronts, none of which needs another. The children of a wave's fronts are cut into waves that
//! come before it, so the rows that fronts pass on come and go like a stack.

use super::Settings;
use crate::sparse::analysis::Forest;

pub struct Wave {
    pub fronts: Vec<usize>,
    /// The number of waves that its children are in.
    pub inputs: usize,
}

pub struct Plan {
    pub waves: Vec<Wave>,
    /// The most elements that are waiting for their parents at once.
    pub passed: usize,
    /// The most that a wave takes.
    pub largest: usize,
}

impl Plan {
    /// Waves of at most so many elements, unless one front alone has more.
    pub fn new(forest: &Forest, settings: Settings, elements: usize) -> Self {
        let cut = |fronts: &mut dyn Iterator<Item = usize>| {
            let (mut sets, mut filled) = (Vec::<Vec<usize>>::new(), 0);
            for front in fronts {
                // A row takes a few words of tables too.
                let size = settings.elements(&forest.nodes[front]) + 8 * forest.nodes[front].cols();
                match sets.last_mut() {
                    Some(set) if filled + size <= elements => set.push(front),
                    _ => {
                        sets.push(vec![front]);
                        filled = 0;
                    }
                }
                filled += size;
            }
            sets.into_iter().rev().map(|fronts| (fronts, None))
        };
        // Singletons have no parents, but their rows of `R` come before all others.
        let singletons = forest.nodes.partition_point(|node| node.generation.is_some());
        let mut roots =
            (singletons..forest.nodes.len()).filter(|&front| forest.nodes[front].parent.is_none());
        let mut due = Vec::from_iter(cut(&mut roots).chain(cut(&mut (0..singletons))));
        let mut waves = Vec::new();
        let (mut heights, mut passed) = (vec![0], 0);
        while let Some((fronts, inputs)) = due.pop() {
            let Some(inputs) = inputs else {
                let before =
                    cut(&mut fronts.iter().flat_map(|&front| &forest.children[front]).copied());
                due.push((fronts, Some(before.len())));
                due.extend(before);
                continue;
            };
            heights.truncate(heights.len() - inputs);
            let own: usize = fronts.iter().map(|&front| forest.nodes[front].sizes.passed).sum();
            heights.push(heights[heights.len() - 1] + own);
            passed = passed.max(heights[heights.len() - 1]);
            waves.push(Wave { fronts, inputs });
        }
        let size = |wave: &Wave| {
            wave.fronts.iter().map(|&front| settings.elements(&forest.nodes[front])).sum()
        };
        Self { largest: waves.iter().map(size).max().unwrap_or(0), waves, passed }
    }
}
