//! Nested dissection. A separator cuts the graph into pieces and is ordered after them, and each
//! piece is ordered in the same way. The small pieces, the *leaves*, are ordered by minimum degree.
//!
//! A separator is the better of a [`multilevel`] one and one of the graph's [`levels`].
//!
//! Every random choice is seeded by the piece that it is made for, so the order does not depend on
//! which thread takes which piece.

mod coarsening;
mod leaf;
mod levels;
mod multilevel;
mod search;
mod separator;

use std::borrow::Cow;

use levels::{Distances, Trust};
use search::Components;
use separator::{Refiner, Separator};

use super::graph::{Groups, NONE, Weighted, gather, scramble, split};
use crate::base::{Result, host};
use crate::sparse::threads::Threads;

/// The most vertices of a leaf.
const LEAF: usize = 150;
/// A piece with fewer vertices stays on one thread.
const LEAST_SHARED: usize = 2000;
/// A level is refined if it costs under so many times what the multilevel separator does.
const PROMISING: f64 = 1.3;
/// A graph whose levels have at most `NARROW` vertices is cut at one in `STRIDE` of them.
const NARROW: usize = 10;
const STRIDE: u32 = 16;

/// The vertices in the order of their elimination.
pub fn order(graph: &Weighted, threads: Threads) -> Result<Vec<u32>> {
    let mut order = host::collect(0..graph.len() as u32)?;
    if graph.len() <= LEAF {
        leaf::order(graph, &mut order)?;
    } else {
        let piece = Piece { graph: Cow::Borrowed(graph), distances: Vec::new() };
        Dissection { whole: graph, threads, trust: Trust::UNEARNED }.dissect(piece, &mut order)?;
    }
    Ok(order)
}

/// What a piece takes over from the graph that it was cut from.
#[derive(Clone, Copy)]
struct Dissection<'a> {
    whole: &'a Weighted,
    threads: Threads,
    trust: Trust,
}

/// A subgraph that is too large for a leaf.
struct Piece<'a> {
    graph: Cow<'a, Weighted>,
    /// The distances of each vertex from the landmarks, or nothing until those are chosen.
    distances: Vec<Distances>,
}

/// The vertices of a graph in groups, which are ordered in turn.
struct Cut {
    groups: Groups,
    /// The first so many groups have no edges between them. The rest are separators.
    pieces: usize,
}

impl Dissection<'_> {
    /// Orders a piece by permuting `names`, its vertices as the whole graph numbers them.
    fn dissect(mut self, mut piece: Piece, names: &mut [u32]) -> Result<()> {
        if names.len() < LEAST_SHARED {
            self.threads = Threads::ALONE;
        }
        let cut = match piece.distances.is_empty() {
            true => self.first_cut(&mut piece, seed(names))?,
            false => cut_sides(self.bisect(&piece, seed(names))?)?,
        };
        let Some(cut) = cut else { return leaf::order(self.whole, names) };
        names.copy_from_slice(&gather(names, cut.groups.members())?);
        let parts = self.extract(piece, &cut)?;
        let names = split(names, (0..cut.pieces).map(|index| cut.groups.of(index).len()));
        self.threads.for_each(parts.into_iter().zip(names), |(part, names)| match part {
            Some(part) => self.dissect(*part, names),
            None => leaf::order(self.whole, names),
        })
    }

    /// Cuts a piece that has no landmarks. It gets those if it is connected and not narrow.
    fn first_cut(&mut self, piece: &mut Piece, seed: u64) -> Result<Option<Cut>> {
        let (graph, threads) = (&*piece.graph, self.threads);
        let components = Components::of(graph)?;
        if components.iter().len() > 1 {
            return cut_components(graph, &components).map(Some);
        }
        if let Some(levels) = components.narrow_levels(graph, NARROW)? {
            return cut_levels(levels).map(Some);
        }
        let (distances, multilevel) = threads.join(
            || levels::landmark_distances(graph, components, threads),
            || multilevel::bisect(graph, seed, threads),
        );
        piece.distances = distances?;
        cut_sides(self.choose(graph, multilevel?, levels::best_level(graph, &piece.distances)?)?)
    }

    /// A separator of a piece that has landmarks.
    fn bisect(&mut self, piece: &Piece, seed: u64) -> Result<Separator> {
        let (graph, threads) = (&*piece.graph, self.threads);
        let find_level = || levels::best_level(graph, &piece.distances);
        let find_multilevel = || multilevel::bisect(graph, seed, threads);
        if !self.trust.is_earned() {
            let (multilevel, level) = threads.join(find_multilevel, find_level);
            return self.choose(graph, multilevel?, level?);
        }
        match find_level()? {
            Some(level) if self.trust.accepts(&level) => refined(graph, level),
            level => self.choose(graph, find_multilevel()?, level),
        }
    }

    /// The better of a multilevel separator and a level.
    fn choose(
        &mut self,
        graph: &Weighted,
        multilevel: Separator,
        level: Option<Separator>,
    ) -> Result<Separator> {
        self.trust.record(level.as_ref(), &multilevel);
        match level.filter(|level| level.cost() < PROMISING * multilevel.cost()) {
            Some(level) => Ok(refined(graph, level)?.or_better(multilevel)),
            None => Ok(multilevel),
        }
    }

    /// The pieces of a cut, or `None` for each that is a leaf.
    fn extract(self, piece: Piece, cut: &Cut) -> Result<Vec<Option<Box<Piece<'static>>>>> {
        let (graph, threads) = (&*piece.graph, self.threads);
        let mut parts = host::collect((0..cut.pieces).map(|_| None))?;
        let large = || {
            (0..cut.pieces)
                .map(|index| cut.groups.of(index))
                .map(|vertices| Some(vertices).filter(|vertices| vertices.len() > LEAF))
        };
        let mut numbers = host::filled(NONE, graph.len())?;
        for vertices in large().flatten() {
            (0..).zip(vertices).for_each(|(number, &v)| numbers[v as usize] = number);
        }
        let tasks = large().zip(&mut parts).filter_map(|(vertices, part)| Some((vertices?, part)));
        threads.for_each(tasks, |(vertices, part)| {
            let weights = gather(&graph.weights, vertices)?;
            let (subgraph, distances) = threads.join(
                || Weighted::induced(graph, vertices, weights, &numbers, threads),
                || {
                    gather(
                        &piece.distances,
                        if piece.distances.is_empty() { &[] } else { vertices },
                    )
                },
            );
            *part = Some(Box::new(Piece { graph: Cow::Owned(subgraph?), distances: distances? }));
            Ok(())
        })?;
        Ok(parts)
    }
}

fn refined(graph: &Weighted, mut separator: Separator) -> Result<Separator> {
    Refiner::new(graph.len())?.refine(graph, &mut separator).map(|()| separator)
}

/// Cuts a graph at a separator, unless that takes off so little that the recursion could be deep.
fn cut_sides(separator: Separator) -> Result<Option<Cut>> {
    let [first, second, _] = separator.weights;
    if first.min(second) <= first.max(second) / 20 {
        return Ok(None);
    }
    Ok(Some(Cut { groups: Groups::of_three(&separator.places)?, pieces: 2 }))
}

/// The seed of a piece's random choices.
fn seed(names: &[u32]) -> u64 {
    scramble(u64::from(names[0]) << 32 | names.len() as u64)
}

/// Makes a piece of each large component, and fills leaves with the small ones.
fn cut_components(graph: &Weighted, components: &Components) -> Result<Cut> {
    let mut piece_of = host::zeros(graph.len())?;
    let (mut pieces, mut filled) = (0, LEAF);
    for vertices in components.iter() {
        if filled + vertices.len() > LEAF {
            (pieces, filled) = (pieces + 1, 0);
        }
        filled += vertices.len();
        vertices.iter().for_each(|&v| piece_of[v as usize] = pieces as u32 - 1);
    }
    Ok(Cut { groups: Groups::new(&piece_of, pieces)?, pieces })
}

/// Cuts a narrow graph into leaves at once, given the level of each vertex. The separators are
/// ordered as in cyclic reduction: every other one first, then every other one of the rest.
fn cut_levels(mut levels: Vec<u32>) -> Result<Cut> {
    let pieces = levels.iter().max().map_or(0, |deepest| (deepest + 1) / STRIDE) + 1;
    for level in &mut levels {
        let (piece, offset) = ((*level + 1) / STRIDE, (*level + 1) % STRIDE);
        *level = if offset == 0 { pieces + piece.trailing_zeros() } else { piece };
    }
    let groups = Groups::new(&levels, (pieces + u32::BITS) as usize)?;
    Ok(Cut { groups, pieces: pieces as usize })
}
