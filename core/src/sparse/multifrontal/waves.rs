//! The plan of which fronts are on the device together.
//!
//! A wave is a set of fronts, none of which needs another. The children of a wave's fronts are cut
//! into waves that come before it, so the rows that fronts pass on come and go like a stack.

use super::forest::{Forest, Node};

/// Fronts that are assembled and factored together.
pub struct Wave {
    pub fronts: Vec<usize>,
    /// The number of waves that hold its fronts' children. What those passed on is on top of the
    /// stack.
    pub inputs: usize,
}

/// All waves, in the order in which they are factored.
pub struct WavePlan {
    pub waves: Vec<Wave>,
    /// The most elements that wait for their parents at once.
    pub most_passed: usize,
    /// The most elements that one wave takes.
    pub largest_wave: usize,
}

impl WavePlan {
    /// Cuts a forest into waves of at most `most_elements`, unless one front alone has more.
    /// `elements_of` gives the elements that a front is likely to take.
    pub fn new(
        forest: &Forest,
        most_elements: usize,
        elements_of: &dyn Fn(&Node) -> usize,
    ) -> Self {
        // The sets come last first, as the stack of what is due wants them.
        let cut = |fronts: &mut dyn Iterator<Item = usize>| {
            let (mut sets, mut filled) = (Vec::<Vec<usize>>::new(), 0);
            for front in fronts {
                // A row takes a few words of tables too.
                let size = elements_of(&forest.nodes[front]) + 8 * forest.nodes[front].cols();
                match sets.last_mut() {
                    Some(set) if filled + size <= most_elements => set.push(front),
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
        // Each set of fronts, with its number of inputs once its children have been cut.
        let mut due = Vec::from_iter(cut(&mut roots).chain(cut(&mut (0..singletons))));
        let mut waves = Vec::new();
        let (mut stack_heights, mut most_passed) = (vec![0], 0);
        while let Some((fronts, inputs)) = due.pop() {
            let Some(inputs) = inputs else {
                let children =
                    cut(&mut fronts.iter().flat_map(|&front| &forest.children[front]).copied());
                due.push((fronts, Some(children.len())));
                due.extend(children);
                continue;
            };
            stack_heights.truncate(stack_heights.len() - inputs);
            let passed: usize = fronts.iter().map(|&front| forest.nodes[front].sizes.passed).sum();
            let height = stack_heights[stack_heights.len() - 1] + passed;
            stack_heights.push(height);
            most_passed = most_passed.max(height);
            waves.push(Wave { fronts, inputs });
        }
        let size =
            |wave: &Wave| wave.fronts.iter().map(|&front| elements_of(&forest.nodes[front])).sum();
        Self { largest_wave: waves.iter().map(size).max().unwrap_or(0), waves, most_passed }
    }
}
