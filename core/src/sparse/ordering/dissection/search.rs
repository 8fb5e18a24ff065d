//! Breadth-first search, and what it shows of a graph's shape.

use std::cmp::Reverse;

use crate::base::{Result, host};
use crate::sparse::ordering::graph::{Adjacency, NONE, Weighted, scramble};

/// The distance of each vertex of a connected graph from `root`.
pub fn distances_from(graph: &Weighted, root: u32) -> Result<Vec<u32>> {
    let mut distances = host::filled(NONE, graph.len())?;
    visit(graph, root, &mut distances, &mut host::zeros(graph.len() + 1)?);
    Ok(distances)
}

/// Visits the component of `root`, whose `distances` are `NONE` before. Its vertices are written to
/// `visited`, which has a spare place, and their number is returned.
fn visit(graph: &Weighted, root: u32, distances: &mut [u32], visited: &mut [u32]) -> usize {
    (distances[root as usize], visited[0]) = (0, root);
    let (mut next, mut end) = (0, 1);
    while next < end {
        let v = visited[next];
        let further = distances[v as usize] + 1;
        for &u in graph.of(v) {
            let distance = &mut distances[u as usize];
            visited[end] = u;
            end += usize::from(*distance == NONE);
            *distance = further.min(*distance);
        }
        next += 1;
    }
    end
}

/// The connected components of a graph.
pub struct Components {
    /// The vertices of each component, by their distance from its first.
    visited: Vec<u32>,
    /// Where each component starts, followed by the number of vertices.
    starts: Vec<u32>,
    /// The distance of each vertex from the first of its component.
    distances: Vec<u32>,
}

impl Components {
    pub fn of(graph: &Weighted) -> Result<Self> {
        let n = graph.len();
        let (mut distances, mut visited) = (host::filled(NONE, n)?, host::zeros(n + 1)?);
        let (mut starts, mut end) = (vec![0], 0);
        let first = (scramble(n as u64) % n as u64) as usize;
        for root in (first..n).chain(0..first) {
            if distances[root] == NONE {
                end += visit(graph, root as u32, &mut distances, &mut visited[end..]);
                host::reserve(&mut starts, 1)?;
                starts.push(end as u32);
            }
        }
        Ok(Self { visited, starts, distances })
    }

    /// The vertices of each component.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.starts.windows(2).map(|span| &self.visited[span[0] as usize..span[1] as usize])
    }

    /// The vertices of the component of the largest weight.
    pub fn heaviest(&self, graph: &Weighted) -> &[u32] {
        self.iter().max_by_key(|vertices| weight(graph, vertices)).expect("there is a vertex")
    }

    /// Deals the components to two sides, unless one has over three quarters of the weight. Returns
    /// the side of each vertex.
    pub fn halves(&self, graph: &Weighted) -> Result<Option<Vec<u8>>> {
        let heaviest = self.heaviest(graph);
        let mut sums = [0, weight(graph, heaviest)];
        if 4 * u64::from(sums[1]) > 3 * u64::from(graph.weights.iter().sum::<u32>()) {
            return Ok(None);
        }
        let mut places = host::filled(1, graph.len())?;
        for vertices in self.iter().filter(|vertices| vertices[0] != heaviest[0]) {
            let side = u8::from(sums[1] < sums[0]);
            sums[side as usize] += weight(graph, vertices);
            vertices.iter().for_each(|&v| places[v as usize] = side);
        }
        Ok(Some(places))
    }

    /// The distances from one end of a connected graph, if at most `width` vertices share any.
    pub fn narrow_levels(&self, graph: &Weighted, width: usize) -> Result<Option<Vec<u32>>> {
        let (n, end) = (graph.len(), self.visited[graph.len() - 1]);
        // No distance from the end is over twice its own from the first vertex.
        if (2 * self.distances[end as usize] as usize + 1) * width < n {
            return Ok(None);
        }
        let (distances, mut counts) = (distances_from(graph, end)?, host::zeros::<u32>(n)?);
        distances.iter().for_each(|&distance| counts[distance as usize] += 1);
        Ok(counts.iter().all(|&count| count as usize <= width).then_some(distances))
    }

    /// The *peaks* of a connected graph, such as the corners of a mesh: the vertices that have no
    /// neighbour further from the first vertex. They are sorted by their prominence, which is how
    /// far a path must turn back to reach a higher peak.
    pub fn peaks(&self, graph: &Weighted) -> Result<Vec<u32>> {
        // The vertices beyond a falling distance form islands, each named after its highest peak.
        let (mut islands, mut peaks) = (host::filled(NONE, graph.len())?, Vec::new());
        let height = |v: u32| self.distances[v as usize];
        let highest = self.visited[graph.len() - 1];
        for &v in self.visited[..graph.len()].iter().rev() {
            let mut island = v;
            for &u in graph.of(v) {
                let mut other = islands[u as usize];
                if other == NONE || other == island {
                    continue;
                }
                while islands[other as usize] != other {
                    islands[other as usize] = islands[islands[other as usize] as usize];
                    other = islands[other as usize];
                }
                if height(other) > height(island) || other == highest || island == v {
                    std::mem::swap(&mut island, &mut other);
                }
                if other != island {
                    islands[other as usize] = island;
                    if height(other) > height(v) {
                        host::reserve(&mut peaks, 1)?;
                        peaks.push((Reverse(height(other) - height(v)), other));
                    }
                }
            }
            islands[v as usize] = island;
        }
        peaks.sort_unstable();
        host::collect([highest].into_iter().chain(peaks.into_iter().map(|(_, peak)| peak)))
    }
}

fn weight(graph: &Weighted, vertices: &[u32]) -> u32 {
    vertices.iter().map(|&v| graph.weights[v as usize]).sum()
}
