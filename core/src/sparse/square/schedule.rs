//! The steps of a factorization and their tables, for one device.

use std::ops::Range;

use super::op::{
    ExtendAdd, Factorization, FrontPanel, FrontPart, FrontProduct, FrontUpdate, Link, PANEL,
    Supernode, Task,
};
use super::parameters::SparseSquareParameters;
use super::supernodes::NONE;
use super::symbolic::Analysed;
use super::tree::{Tree, padding};
use super::waves::{Forest, Waves};
use crate::base::{Result, host};
use crate::sparse::threads::Threads;

/// The least order for which the kernel of small fronts is compiled. The others are twice as large in turn.
const LEAST_CLASS: u32 = 8;

/// One op of a factorization, with the tasks or the sums that it takes.
pub(super) enum Step {
    ExtendAdd(Range<usize>),
    ListedAdd(Range<usize>),
    Factor(FrontPart, Range<usize>),
    Panel(usize, Range<usize>),
    Update(Range<usize>),
    /// A product that is large enough for gemm.
    Dense(FrontProduct),
}

/// The steps, and the tables that they refer to.
#[derive(Default)]
pub(super) struct Schedule {
    pub steps: Vec<Step>,
    pub nodes: Vec<Supernode>,
    pub links: Vec<Link>,
    pub tasks: Vec<Task>,
    pub products: Vec<FrontProduct>,
    pub sums: Vec<[u64; 2]>,
    pub terms: Vec<u64>,
    /// The elements of the store after the factors that the factorization needs.
    pub temporary_len: u64,
}

/// Makes a [`Schedule`].
struct Planner<'a> {
    kind: Factorization,
    tree: &'a Tree,
    /// The flops from which a product of one member goes to gemm.
    dense_flops: f64,
    out: Schedule,
}

impl Schedule {
    /// The schedule for a batch of `count`, each of whose members has a `budget` of temporary elements.
    pub fn new(
        analysed: &Analysed,
        parameters: &SparseSquareParameters,
        count: usize,
        budget: u64,
        threads: Threads,
    ) -> Result<Self> {
        let (kind, tree) = (analysed.kind, &analysed.tree);
        let is_virtual = |front: u32| Tree::is_virtual(&tree.nodes[front as usize]);
        let is_small = host::collect(tree.nodes.iter().map(|node| {
            let fits = node.size as usize <= parameters.small && node.pivots as usize <= PANEL;
            fits && node.is_kept == 0
                && !Tree::is_virtual(node)
                && !tree.children_of(node).iter().copied().any(is_virtual)
        }))?;
        let mut receivers = host::collect(tree.parents.iter().copied())?;
        for front in (0..receivers.len()).rev() {
            if receivers[front] != NONE && is_virtual(receivers[front]) {
                receivers[front] = receivers[receivers[front] as usize];
            }
        }
        let forest = Forest { kind, tree, is_small: &is_small, receivers: &receivers };
        let Waves { mut fronts, wave_of, places, len } =
            forest.waves(budget, parameters.group as u64, threads)?;

        let mut nodes = host::collect(tree.nodes.iter().copied())?;
        for &front in &fronts {
            let (node, [block, upper]) = (&mut nodes[front as usize], places[front as usize]);
            (node.block, node.block_ld) =
                (tree.factor_len + block, padding(node.size - node.pivots).0);
            if kind == Factorization::Ldl {
                node.upper = tree.factor_len + upper;
            }
        }
        let links = host::collect(tree.children.iter().map(|&child| {
            let node = &nodes[child as usize];
            Link {
                block: node.block,
                block_ld: node.block_ld.into(),
                vector: node.vector + u64::from(node.pivots),
            }
        }))?;
        let out = Self { nodes, links, temporary_len: len, ..Self::default() };
        let mut planner = Planner {
            kind,
            tree,
            dense_flops: 1e3 * parameters.dense as f64 / count.max(1) as f64,
            out,
        };
        for wave in
            fronts.chunk_by_mut(|&one, &other| wave_of[one as usize] == wave_of[other as usize])
        {
            let class = |front: u32| match is_small[front as usize] {
                true => tree.nodes[front as usize].size.next_power_of_two().max(LEAST_CLASS),
                false => NONE,
            };
            wave.sort_by_cached_key(|&front| {
                (class(front), u32::MAX - tree.nodes[front as usize].pivots)
            });
            for fronts in wave.chunk_by(|&one, &other| class(one) == class(other)) {
                match class(fronts[0]) {
                    NONE => planner.by_tiles(fronts)?,
                    order => planner.factor(FrontPart::Whole(order as usize), fronts)?,
                }
            }
        }
        let mut out = planner.out;
        out.sums.push([0, out.terms.len() as u64]);
        Ok(out)
    }
}

impl Planner<'_> {
    /// Adds a step that takes the tasks from `start` on, if there are any.
    fn finish(&mut self, start: usize, step: impl FnOnce(Range<usize>) -> Step) -> Result<()> {
        if start < self.out.tasks.len() {
            host::reserve(&mut self.out.steps, 1)?;
            self.out.steps.push(step(start..self.out.tasks.len()));
        }
        Ok(())
    }

    /// Adds a task for each tile of an item with so many tiles down and across, or for those that
    /// reach its lower triangle.
    fn add_tiles(&mut self, item: usize, [down, across]: [usize; 2], is_lower: bool) -> Result<()> {
        require!(
            down <= usize::from(u16::MAX),
            "a",
            "its factors have a front of over two million rows"
        );
        host::reserve(&mut self.out.tasks, down * across)?;
        for j in 0..across as u16 {
            let tile = |down| Task { item: item as u32, down, across: j };
            self.out.tasks.extend((j * u16::from(is_lower)..down as u16).map(tile));
        }
        Ok(())
    }

    fn factor(&mut self, part: FrontPart, fronts: &[u32]) -> Result<()> {
        let start = self.out.tasks.len();
        host::reserve(&mut self.out.tasks, fronts.len())?;
        self.out.tasks.extend(fronts.iter().map(|&item| Task { item, down: 0, across: 0 }));
        self.finish(start, |tasks| Step::Factor(part, tasks))
    }

    /// Assembles and factors fronts side by side. None has more pivots than the one before it.
    fn by_tiles(&mut self, fronts: &[u32]) -> Result<()> {
        let (start, is_lu) = (self.out.tasks.len(), self.kind == Factorization::Lu);
        for &front in fronts {
            let tiles = (self.out.nodes[front as usize].size as usize).div_ceil(ExtendAdd::TILE);
            self.add_tiles(front as usize, [tiles; 2], !is_lu)?;
        }
        self.finish(start, Step::ExtendAdd)?;
        self.add_listed(fronts)?;

        let nodes = &self.tree.nodes;
        let fronts = host::collect(
            fronts.iter().copied().filter(|&front| nodes[front as usize].is_kept == 0),
        )?;
        let pivots = |front: u32| nodes[front as usize].pivots as usize;
        let reaching = |panel: usize| {
            &fronts[..fronts.partition_point(|&front| pivots(front) > panel * PANEL)]
        };
        for panel in (0..).take_while(|&panel| !reaching(panel).is_empty()) {
            self.factor(FrontPart::Diagonal(panel), reaching(panel))?;
            let start = self.out.tasks.len();
            for &front in reaching(panel) {
                let under =
                    nodes[front as usize].size as usize - pivots(front).min((panel + 1) * PANEL);
                self.add_tiles(
                    front as usize,
                    [under.div_ceil(FrontPanel::ROWS), 1 + usize::from(is_lu)],
                    false,
                )?;
            }
            self.finish(start, |tasks| Step::Panel(panel, tasks))?;

            // As in a recursion by halves, the last 2ᵏ panels update the next 2ᵏ.
            let (start, next) = (self.out.tasks.len(), ((panel + 1) * PANEL) as u32);
            let depth = (PANEL as u32) << (panel + 1).trailing_zeros();
            for &front in reaching(panel + 1) {
                let node = self.out.nodes[front as usize];
                let at = |row: u32, col: u32| u64::from(row) + u64::from(col) * u64::from(node.ld);
                for (of, other) in [(node.lower, node.upper), (node.upper, node.lower)]
                    .into_iter()
                    .take(1 + usize::from(is_lu))
                {
                    self.multiply(FrontProduct {
                        a: of + at(next, next - depth),
                        b: other + at(next, next - depth),
                        c: of + at(next, next),
                        ld: node.ld,
                        c_ld: node.ld,
                        rows: node.size - next,
                        cols: depth.min(node.pivots - next),
                        depth,
                        is_lower: 1,
                    })?;
                }
            }
            self.finish(start, Step::Update)?;
        }
        let start = self.out.tasks.len();
        for &front in reaching(0) {
            let node = self.out.nodes[front as usize];
            let (a, b, others) = (
                node.lower + u64::from(node.pivots),
                node.upper + u64::from(node.pivots),
                node.size - node.pivots,
            );
            self.multiply(FrontProduct {
                a,
                b,
                c: node.block,
                ld: node.ld,
                c_ld: node.block_ld,
                rows: others,
                cols: others,
                depth: node.pivots,
                is_lower: u32::from(!is_lu),
            })?;
        }
        self.finish(start, Step::Update)
    }

    /// Adds a product as a step of its own, or else as tasks.
    fn multiply(&mut self, product: FrontProduct) -> Result<()> {
        let [rows, cols, depth] = [product.rows, product.cols, product.depth].map(f64::from);
        if rows == 0.0 {
            return Ok(());
        } else if (2.0 * rows - f64::from(product.is_lower) * cols) * cols * depth
            >= self.dense_flops
        {
            host::reserve(&mut self.out.steps, 1)?;
            self.out.steps.push(Step::Dense(product));
            return Ok(());
        }
        let tiles =
            [product.rows, product.cols].map(|len| (len as usize).div_ceil(FrontUpdate::TILE));
        self.add_tiles(self.out.products.len(), tiles, product.is_lower != 0)?;
        host::reserve(&mut self.out.products, 1)?;
        self.out.products.push(product);
        Ok(())
    }

    /// Lists the elements that the fronts get through their virtual junctions.
    fn add_listed(&mut self, fronts: &[u32]) -> Result<()> {
        let (tree, out, is_lu) = (self.tree, &mut self.out, self.kind == Factorization::Lu);
        let (start, mut pairs) = (out.sums.len(), Vec::new());
        for &front in fronts {
            let node = out.nodes[front as usize];
            let (p, ld) = (u64::from(node.pivots), u64::from(node.ld));
            let mut below = Vec::from_iter(
                tree.children_of(&node)
                    .iter()
                    .filter(|&&child| Tree::is_virtual(&tree.nodes[child as usize])),
            );
            while let Some(child) = below.pop().map(|&child| out.nodes[child as usize]) {
                if Tree::is_virtual(&child) {
                    below.extend(tree.children_of(&child));
                    continue;
                }
                let rows = host::collect(
                    tree.rows_of(&child).iter().map(|&row| tree.row_in(&node, row as u32)),
                )?;
                host::reserve(&mut pairs, rows.len().pow(2))?;
                for (col, &j) in (0..).zip(&rows) {
                    for (row, &i) in (0..).zip(&rows).filter(|&(_, &i)| is_lu || i >= j) {
                        let target = match i.min(j) >= p {
                            true => node.block + (i - p) + (j - p) * u64::from(node.block_ld),
                            false if is_lu && i <= j => node.upper + j + i * ld,
                            false => node.lower + i + j * ld,
                        };
                        pairs.push((target, child.block + row + col * u64::from(child.block_ld)));
                    }
                }
            }
        }
        pairs.sort_unstable();
        host::reserve(&mut out.sums, pairs.len() + 1)?;
        host::reserve(&mut out.terms, pairs.len())?;
        for terms in pairs.chunk_by(|one, other| one.0 == other.0) {
            out.sums.push([terms[0].0, out.terms.len() as u64]);
            out.terms.extend(terms.iter().map(|term| term.1));
        }
        if !pairs.is_empty() {
            host::reserve(&mut out.steps, 1)?;
            out.steps.push(Step::ListedAdd(start..out.sums.len()));
        }
        Ok(())
    }
}
