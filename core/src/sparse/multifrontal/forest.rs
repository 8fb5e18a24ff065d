//! The fronts: which columns each one eliminates, what it is assembled from, and how large it is.

use std::ops::Range;

use crate::base::{Result, host};
use crate::sparse::op::Strip;
use crate::sparse::ordering::{Singletons, Tree};
use crate::sparse::pattern::Lists;

/// A front takes over the columns of its last child if it then has at most so many pivots, and at
/// most that share of its rows of `R` is zeros that this adds.
const RELAXED: [(usize, f64); 4] = [(8, 1.0), (24, 0.6), (48, 0.15), (usize::MAX, 0.04)];

/// One front. Columns are counted in the order of their elimination.
pub struct Node {
    /// The columns that the front eliminates, which are its first.
    pub pivots: Range<usize>,
    /// The front's other columns, as a range of [`Forest::others`].
    pub others: Range<usize>,
    pub parent: Option<usize>,
    /// The generation of a singleton, which has no parent. A singleton's row of `R` needs no other
    /// of the same generation.
    pub generation: Option<usize>,
    pub sizes: Sizes,
}

impl Node {
    #[inline]
    pub fn cols(&self) -> usize {
        self.pivots.len() + self.others.len()
    }
}

/// What a front takes if no column is dead but for want of rows.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub rows: usize,
    /// The elements on and above the front's staircase.
    pub of_front: usize,
    /// The elements of the front's rows of `R`.
    pub of_r: usize,
    /// The elements that the front passes to its parent.
    pub passed: usize,
    pub flops: f64,
}

/// The fronts, each after its children.
pub struct Forest {
    /// The column of `A` at each position.
    pub order: Vec<usize>,
    pub nodes: Vec<Node>,
    pub children: Lists,
    /// The columns of each front beyond its pivots, ascending.
    pub others: Vec<u32>,
    /// For each entry of `others`, which of the parent's columns it is.
    pub in_parent: Vec<u32>,
    /// The rows of `A` that start in each front.
    pub rows: Lists,
    /// The entries of each row of `rows` in turn, as places among the values, in the order of their
    /// columns.
    pub entries: Lists,
    /// For each of the `entries`, which of its front's columns it is in.
    pub in_front: Vec<u32>,
}

impl Forest {
    /// The fronts of a pattern by columns, from its singletons and the tree of its other columns.
    pub fn new(pattern: &Lists, rows: usize, singletons: &Singletons, tree: &Tree) -> Result<Self> {
        let order = [&singletons.generations.indices[..], &tree.cols].concat();
        let in_order = || {
            order
                .iter()
                .enumerate()
                .flat_map(|(j, &col)| pattern.range(col).map(move |place| (j, place)))
        };
        let nodes = nodes(singletons, tree);
        let mut front_of = vec![None; rows];
        for (f, node) in nodes.iter().enumerate().rev() {
            let met = order[node.pivots.clone()].iter().flat_map(|&col| &pattern[col]);
            met.for_each(|&i| front_of[i] = Some(f));
        }
        let mut turns = vec![0; rows];
        let starting = front_of.iter().enumerate().filter_map(|(i, &f)| Some((f?, i)));
        let rows = Lists::grouped(nodes.len(), starting);
        rows.indices.iter().enumerate().for_each(|(turn, &i)| turns[i] = turn);
        let of_rows = in_order().map(|(_, place)| (turns[pattern.indices[place]], place));
        let entries = Lists::grouped(rows.indices.len(), of_rows);
        let mut col_of = vec![0; pattern.indices.len()];
        in_order().for_each(|(j, place)| col_of[place] = j as u32);
        let in_front = entries.indices.iter().map(|&place| col_of[place]).collect::<Vec<_>>();

        let children = Lists::grouped(
            nodes.len(),
            nodes.iter().enumerate().filter_map(|(f, node)| Some((node.parent?, f))),
        );
        let mut forest = Self {
            order,
            nodes,
            children,
            others: Vec::new(),
            in_parent: Vec::new(),
            rows,
            entries,
            in_front,
        };
        forest.find_columns()?;
        forest.measure().map(|()| forest)
    }

    /// The part of [`entries`](Self::entries) that a front's rows have.
    #[inline]
    pub fn entries_of(&self, f: usize) -> Range<usize> {
        let Range { start, end } = self.rows.range(f);
        self.entries.starts[start]..self.entries.starts[end]
    }

    /// The first column of each row of `A` that starts in a front.
    #[inline]
    pub fn lefts_of(&self, f: usize) -> impl Iterator<Item = u32> {
        self.entries.starts[self.rows.range(f)].iter().map(|&start| self.in_front[start])
    }

    /// Lists each front's columns, and renumbers by them those of its rows and its children.
    fn find_columns(&mut self) -> Result<()> {
        let (mut seen_by, mut local) =
            (vec![usize::MAX; self.order.len()], vec![0; self.order.len()]);
        for f in 0..self.nodes.len() {
            let (start, pivots) = (self.others.len(), self.nodes[f].pivots.clone());
            let of_rows = self.entries_of(f);
            let of_children =
                || self.children[f].iter().flat_map(|&child| self.nodes[child].others.clone());
            let most = of_rows.len()
                + self.children[f]
                    .iter()
                    .map(|&child| self.nodes[child].others.len())
                    .sum::<usize>();
            host::reserve(&mut self.others, most.min(self.order.len()))?;
            host::reserve(&mut self.in_parent, most.min(self.order.len()))?;
            let all = of_children()
                .map(|place| self.in_parent[place])
                .chain(of_rows.clone().map(|place| self.in_front[place]));
            self.others.extend(all.filter(|&j| {
                j as usize >= pivots.end && std::mem::replace(&mut seen_by[j as usize], f) != f
            }));
            self.others[start..].sort_unstable();
            let cols = pivots.chain(self.others[start..].iter().map(|&j| j as usize));
            cols.enumerate().for_each(|(index, j)| local[j] = index as u32);
            of_rows.for_each(|place| self.in_front[place] = local[self.in_front[place] as usize]);
            of_children()
                .for_each(|place| self.in_parent[place] = local[self.in_parent[place] as usize]);
            self.in_parent.extend(&self.others[start..]);
            self.nodes[f].others = start..self.others.len();
        }
        Ok(())
    }

    /// Finds each front's [`Sizes`], by walking down its staircase.
    fn measure(&mut self) -> Result<()> {
        // 1 if a front passes on a row that starts in one of its other columns.
        let mut passed = host::filled(0u8, self.others.len())?;
        for f in 0..self.nodes.len() {
            let node = &self.nodes[f];
            let (cols, pivots) = (node.cols(), node.pivots.len());
            let mut steps = host::filled(0, cols)?;
            self.lefts_of(f).for_each(|left| steps[left as usize] += 1);
            for place in self.children[f].iter().flat_map(|&child| self.nodes[child].others.clone())
            {
                steps[self.in_parent[place] as usize] += usize::from(passed[place]);
            }
            let (mut sizes, mut height, mut rank) = (Sizes::default(), 0, 0);
            for (j, step) in steps.into_iter().enumerate() {
                height += step;
                sizes.rows += step;
                sizes.of_front += step * (cols - j);
                if height > 0 {
                    sizes.flops +=
                        if height > 1 { 4.0 * height as f64 * (cols - j) as f64 } else { 0.0 };
                    height -= 1;
                    match j.checked_sub(pivots) {
                        None => rank += 1,
                        Some(other) => {
                            passed[node.others.start + other] = 1;
                            sizes.passed += cols - j;
                        }
                    }
                }
            }
            self.nodes[f].sizes = Sizes { of_r: Strip::place(cols, rank, rank), ..sizes };
        }
        Ok(())
    }
}

/// A front for each singleton, and then the relaxed supernodes of the tree.
fn nodes(singletons: &Singletons, tree: &Tree) -> Vec<Node> {
    let node = |pivots, generation| Node {
        pivots,
        others: 0..0,
        parent: None,
        generation,
        sizes: Sizes::default(),
    };
    let mut nodes = Vec::from_iter(
        singletons
            .generations
            .pairs()
            .zip(0..)
            .map(|((generation, _), j)| node(j..j + 1, Some(generation))),
    );
    let (first, n) = (nodes.len(), tree.cols.len());
    let continues = |j: usize| j > 0 && tree.parents[j - 1] == j;
    // Each group's first column, and the entries that its rows need.
    let (mut groups, mut end) = (Vec::<(usize, usize)>::new(), 0);
    while end < n {
        let start = end;
        end = (start + 1..n)
            .find(|&j| !continues(j) || tree.counts[j - 1] != tree.counts[j] + 1)
            .unwrap_or(n);
        let needed: usize = tree.counts[start..end].iter().sum();
        let is_tight = |&&mut (from, of_child): &&mut (usize, usize)| {
            let pivots = end - from;
            let stored = Strip::place(start - from + tree.counts[start], pivots, pivots) as f64;
            RELAXED.iter().any(|&(most, share)| {
                pivots <= most && (needed + of_child) as f64 >= (1.0 - share) * stored
            })
        };
        match groups.last_mut().filter(|_| continues(start)).filter(is_tight) {
            Some((_, of_child)) => *of_child += needed,
            None => groups.push((start, needed)),
        }
    }
    let ends = groups.iter().skip(1).map(|group| group.0).chain([n]);
    nodes.extend(groups.iter().zip(ends).map(|(&(start, _), end)| {
        let parent = tree.parents[end - 1];
        let parent =
            (parent < n).then(|| first + groups.partition_point(|group| group.0 <= parent) - 1);
        Node { parent, ..node(first + start..first + end, None) }
    }));
    nodes
}
