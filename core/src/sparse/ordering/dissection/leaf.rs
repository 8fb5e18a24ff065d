//! The ordering of a piece that is not dissected further.

use crate::base::{Result, host};
use crate::sparse::ordering::graph::{Adjacency, NONE, Weighted, gather};
use crate::sparse::ordering::minimum_degree::{self, Ties};

/// Orders some vertices of a graph by minimum degree, with their other neighbours as the halo.
pub fn order(whole: &Weighted, vertices: &mut [u32]) -> Result<()> {
    let entries: usize = vertices.iter().map(|&v| whole.of(v).len()).sum();
    if entries == 0 {
        return Ok(());
    }
    let most = (vertices.len() + entries).min(whole.len());
    let mut numbering = Numbering::with_capacity(most)?;
    vertices.iter().for_each(|&v| _ = numbering.number(v));
    let mut leaf = Weighted::default();
    host::reserve(&mut leaf.spans, most)?;
    host::reserve(&mut leaf.neighbours, 2 * entries)?;
    for &v in &*vertices {
        let start = leaf.neighbours.len() as u32;
        leaf.neighbours.extend(whole.of(v).iter().map(|&u| numbering.number(u)));
        leaf.spans.push([start, leaf.neighbours.len() as u32]);
    }
    leaf.weights = gather(&whole.weights, &numbering.vertices)?;
    let halo = leaf.len() - vertices.len();
    list_halo(&mut leaf);
    let order = minimum_degree::order(leaf, halo, Ties::Oldest)?;
    vertices.iter_mut().zip(order).for_each(|(v, number)| *v = numbering.vertices[number as usize]);
    Ok(())
}

/// Gives the vertices that have no list yet the mirror images of the edges that lead to them.
fn list_halo(leaf: &mut Weighted) {
    let count = leaf.spans.len() as u32;
    leaf.spans.resize(leaf.len(), [0; 2]);
    leaf.neighbours.iter().filter(|&&u| u >= count).for_each(|&u| leaf.spans[u as usize][1] += 1);
    let mut end = leaf.neighbours.len() as u32;
    for span in &mut leaf.spans[count as usize..] {
        (*span, end) = ([end; 2], end + span[1]);
    }
    leaf.neighbours.resize(end as usize, 0);
    for v in 0..count {
        for place in leaf.span(v) {
            let u = leaf.neighbours[place];
            if u >= count {
                let [_, end] = &mut leaf.spans[u as usize];
                leaf.neighbours[*end as usize] = v;
                *end += 1;
            }
        }
    }
}

/// Numbers a few vertices of a large graph in the order in which they are met.
struct Numbering {
    /// The numbers, in a hash table with linear probing.
    table: Vec<u32>,
    /// The vertex of each number.
    vertices: Vec<u32>,
}

impl Numbering {
    fn with_capacity(vertices: usize) -> Result<Self> {
        let table = host::filled(NONE, (2 * vertices).next_power_of_two())?;
        Ok(Self { table, vertices: host::with_capacity(vertices)? })
    }

    #[inline]
    fn number(&mut self, v: u32) -> u32 {
        let mut slot = (u64::from(v).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
        loop {
            slot &= self.table.len() - 1;
            if self.table[slot] == NONE {
                self.table[slot] = self.vertices.len() as u32;
                self.vertices.push(v);
            }
            if self.vertices[self.table[slot] as usize] == v {
                return self.table[slot];
            }
            slot += 1;
        }
    }
}
