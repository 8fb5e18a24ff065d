//! Vertex separators, and their refinement by the method of Fiduccia and Mattheyses.
//!
//! A *move* takes a vertex from the separator to one side, and pulls its neighbours on the other
//! side into the separator. A *pass* moves vertices to one side only, the best first and also at a
//! loss, and then returns to the best separator that it met.

use crate::base::{Result, host};
use crate::sparse::ordering::graph::{Adjacency, NONE, Weighted};

/// The place of a vertex that is on neither side 0 nor side 1.
pub const BETWEEN: u8 = 2;

/// How much a separator's cost grows with the square of its imbalance.
const IMBALANCE_COST: f64 = 1.5;
/// The imbalance above which the cost grows steeply. At 0.4, the sides are as 7 to 3.
const MOST_IMBALANCE: f64 = 0.4;

/// A pass ends after two moves without gain for each vertex of the separator, within these bounds.
const LEAST_PATIENCE: usize = 10;
const MOST_PATIENCE: usize = 400;
const MOST_PASSES: usize = 10;

/// The classes of losses to a vertex's mean weight, and the class of a move that loses nothing.
const CLASSES_PER_VERTEX: u64 = 8;
const NEUTRAL_CLASS: i64 = 32;

/// What dissection minimizes: the weight of a separator, raised for the imbalance of its sides.
/// `weights` are those of the two sides and of the separator.
#[inline]
pub fn cost(weights: [u32; 3]) -> f64 {
    let [first, second, between] = weights.map(f64::from);
    if weights[0] == 0 || weights[1] == 0 {
        return f64::INFINITY;
    }
    let imbalance = (first - second).abs() / (first + second);
    let excess = (imbalance - MOST_IMBALANCE).max(0.0) / (1.0 - imbalance);
    // The tenth lets the balance decide among empty separators.
    (between + 0.1) * (1.0 + IMBALANCE_COST * imbalance * imbalance + 10.0 * excess)
}

/// A set of vertices without which no edge joins the two sides of a graph.
pub struct Separator {
    /// The place of each vertex: 0, 1 or [`BETWEEN`].
    pub places: Vec<u8>,
    /// The weight in each place.
    pub weights: [u32; 3],
    /// The vertices between the sides.
    pub vertices: Vec<u32>,
}

impl Separator {
    pub fn new(graph: &Weighted, places: Vec<u8>) -> Result<Self> {
        let (mut total, mut second, mut between, mut vertices) = (0, 0, 0, Vec::new());
        for (v, (&place, &weight)) in places.iter().zip(&graph.weights).enumerate() {
            total += weight;
            second += if place == 1 { weight } else { 0 };
            if place == BETWEEN {
                between += weight;
                host::reserve(&mut vertices, 1)?;
                vertices.push(v as u32);
            }
        }
        Ok(Self { places, weights: [total - second - between, second, between], vertices })
    }

    pub fn cost(&self) -> f64 {
        cost(self.weights)
    }

    /// The cheaper of two separators, or `self` if they cost the same.
    pub fn or_better(self, other: Self) -> Self {
        if other.cost() < self.cost() { other } else { self }
    }
}

/// The separator's vertices by the loss of moving them, in classes that are stacks. A vertex's loss
/// only falls during a pass, so it is pushed again, and its older entries are skipped.
struct Moves {
    /// The top entry of each class.
    tops: [u32; 128],
    /// A bit for each class that has entries.
    occupied: u128,
    /// A vertex, and the entry under it.
    entries: Vec<[u32; 2]>,
    /// The number of classes to a unit of weight, times 2³².
    scale: i64,
}

impl Moves {
    #[inline]
    fn push(&mut self, v: u32, loss: i32) {
        let class = (((i64::from(loss) * self.scale) >> 32) + NEUTRAL_CLASS).clamp(0, 127) as usize;
        let under = if self.occupied >> class & 1 == 1 { self.tops[class] } else { NONE };
        self.tops[class] = self.entries.len() as u32;
        self.entries.push([v, under]);
        self.occupied |= 1 << class;
    }

    #[inline]
    fn pop(&mut self) -> Option<u32> {
        let class = self.occupied.trailing_zeros() as usize;
        let top = self.tops.get_mut(class)?;
        let [v, under] = self.entries[*top as usize];
        *top = under;
        self.occupied ^= u128::from(under == NONE) << class;
        Some(v)
    }
}

/// The scratch for refining the separators of graphs up to some size.
pub struct Refiner {
    /// How much weight the separator would gain by moving each of its vertices.
    losses: Vec<i32>,
    moves: Moves,
    /// The vertices that the pass has moved or pulled, in order.
    changes: Vec<u32>,
}

impl Refiner {
    pub fn new(vertices: usize) -> Result<Self> {
        let moves = Moves { tops: [NONE; 128], occupied: 0, entries: Vec::new(), scale: 0 };
        Ok(Self { losses: host::zeros(vertices)?, moves, changes: Vec::new() })
    }

    /// Grows side 0 from a seed through the whole graph, and returns the best separator on the way.
    pub fn grow(&mut self, graph: &Weighted, seed: u32) -> Result<Separator> {
        let mut places = host::filled(1, graph.len())?;
        places[seed as usize] = BETWEEN;
        let mut separator = Separator::new(graph, places)?;
        self.pass(graph, &mut separator, 0, usize::MAX)?;
        Ok(separator)
    }

    /// Makes passes to each side in turn, until neither gains.
    pub fn refine(&mut self, graph: &Weighted, separator: &mut Separator) -> Result<()> {
        let mut side = u8::from(separator.weights[1] < separator.weights[0]);
        for pass in 0..MOST_PASSES {
            let patience = (2 * separator.vertices.len()).clamp(LEAST_PATIENCE, MOST_PATIENCE);
            if !self.pass(graph, separator, side, patience)? && pass > 0 {
                break;
            }
            side = 1 - side;
        }
        Ok(())
    }

    /// Finds the loss of each move that would pull vertices from side `from`.
    fn list_moves(&mut self, graph: &Weighted, separator: &Separator, from: u8) -> Result<()> {
        let Self { losses, moves, .. } = self;
        let total: u32 = separator.weights.iter().sum();
        let mean_weight = (u64::from(total) / graph.len() as u64).max(1);
        moves.scale = ((CLASSES_PER_VERTEX.min(mean_weight) << 32) / mean_weight) as i64;
        moves.occupied = 0;
        moves.entries.clear();
        host::reserve(&mut moves.entries, separator.vertices.len())?;
        let pulled =
            |&u: &u32| graph.weights[u as usize] * u32::from(separator.places[u as usize] == from);
        for &v in &separator.vertices {
            let pulled: u32 = graph.of(v).iter().map(pulled).sum();
            losses[v as usize] = pulled as i32 - graph.weights[v as usize] as i32;
            moves.push(v, losses[v as usize]);
        }
        Ok(())
    }

    /// Moves vertices to side `to`, until `patience` moves in a row have not lowered the cost.
    /// Returns whether the separator has changed.
    fn pass(
        &mut self,
        graph: &Weighted,
        separator: &mut Separator,
        to: u8,
        patience: usize,
    ) -> Result<bool> {
        self.list_moves(graph, separator, 1 - to)?;
        let Self { losses, moves, changes } = self;
        let (from, n) = (1 - to, graph.len());
        let (places, losses) = (&mut separator.places[..n], &mut losses[..n]);
        let (vertex_weights, mut weights) = (&graph.weights[..n], separator.weights);
        changes.clear();
        let (mut least_cost, mut kept, mut fruitless) = (cost(weights), 0, 0);
        while let Some(v) = moves.pop() {
            if places[v as usize] != BETWEEN {
                continue;
            }
            places[v as usize] = to;
            weights[2] -= vertex_weights[v as usize];
            weights[to as usize] += vertex_weights[v as usize];
            host::reserve(changes, graph.of(v).len() + 1)?;
            changes.push(v);
            for &u in graph.of(v) {
                if places[u as usize] != from {
                    continue;
                }
                let (weight, neighbours) = (vertex_weights[u as usize], graph.of(u));
                places[u as usize] = BETWEEN;
                weights[2] += weight;
                weights[from as usize] -= weight;
                changes.push(u);
                host::reserve(&mut moves.entries, neighbours.len() + 1)?;
                let mut loss = -(weight as i32);
                for &x in neighbours {
                    let place = places[x as usize];
                    loss += vertex_weights[x as usize] as i32 * i32::from(place == from);
                    if place == BETWEEN {
                        losses[x as usize] -= weight as i32;
                        moves.push(x, losses[x as usize]);
                    }
                }
                losses[u as usize] = loss;
                moves.push(u, loss);
            }
            let cost = cost(weights);
            if cost < least_cost {
                (least_cost, kept, fruitless) = (cost, changes.len(), 0);
                separator.weights = weights;
            } else {
                fruitless += 1;
                let is_lopsided = weights[from as usize] < weights[to as usize] / 4;
                if fruitless > patience || is_lopsided {
                    break;
                }
            }
        }

        for &v in changes[kept..].iter().rev() {
            let place = &mut places[v as usize];
            *place = if *place == to { BETWEEN } else { from };
        }
        host::reserve(&mut separator.vertices, kept)?;
        separator.vertices.extend(&changes[..kept]);
        separator.vertices.retain(|&v| places[v as usize] == BETWEEN);
        Ok(kept > 0)
    }
}
