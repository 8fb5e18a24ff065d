//! Approximate minimum degree, after Amestoy, Davis and Duff, SIAM J. Matrix Anal. Appl. 17(4),
//! 1996, with the halo of Pellegrini, Roman and Amestoy, Concurrency Pract. Exper. 12, 2000.
//!
//! A vertex is a *variable* until it is eliminated. It then becomes an *element*, which lists the
//! clique that its elimination made. The *halo* is a set of variables that count towards degrees
//! but are never eliminated. No crate takes weights or a halo.

use std::ops::Range;

use super::graph::{NONE, Weighted};
use crate::base::{Result, host};

/// Which variable is eliminated among those of the least degree.
#[derive(Clone, Copy)]
pub enum Ties {
    /// The one whose degree changed last, which usually fills a little less.
    Newest,
    /// The one whose degree changed first. Successive pivots are then seldom neighbours, which
    /// keeps the elimination tree shallow.
    Oldest,
}

#[derive(Clone, Copy)]
struct Variable {
    /// Where the variable's list starts in [`Quotient::lists`]. The list never grows.
    start: u32,
    /// The list has so many elements, followed by variables.
    elements: u32,
    len: u32,
    /// A bound on the weight of the variable's neighbours.
    degree: u32,
    /// The next in the ring of variables that have been merged.
    twin: u32,
    hash: u32,
}

impl Variable {
    fn list(&self) -> Range<usize> {
        self.start as usize..(self.start + self.len) as usize
    }
}

#[derive(Clone, Copy, Default)]
struct Element {
    /// Where the element's variables start in [`Quotient::cliques`]. Some may be gone.
    start: usize,
    len: u32,
    /// The total weight of the variables. It is zero once another element has absorbed this one.
    weight: u32,
    /// How much of the weight lay outside the clique of the last `pivot` that met this element.
    outside: u32,
    pivot: u32,
}

/// The variables by their degrees. Each degree has a ring, whose head follows the variables in
/// `links`.
struct Queue {
    /// The previous and the next in the ring.
    links: Vec<[u32; 2]>,
    variables: usize,
    /// A degree that no variable is under.
    lowest: usize,
    ties: Ties,
}

impl Queue {
    fn insert(&mut self, v: u32, degree: u32) {
        let head = (self.variables + degree as usize).min(self.links.len() - 1);
        self.lowest = self.lowest.min(head - self.variables);
        let [previous, next] = match self.ties {
            Ties::Newest => [head as u32, self.links[head][1]],
            Ties::Oldest => [self.links[head][0], head as u32],
        };
        self.links[v as usize] = [previous, next];
        self.links[previous as usize][1] = v;
        self.links[next as usize][0] = v;
    }

    fn remove(&mut self, v: u32) {
        let [previous, next] = self.links[v as usize];
        self.links[previous as usize][1] = next;
        self.links[next as usize][0] = previous;
    }

    /// Removes a variable of the lowest degree. The queue must not be empty.
    fn pop(&mut self) -> u32 {
        loop {
            let first = self.links[self.variables + self.lowest][1];
            if (first as usize) < self.variables {
                self.remove(first);
                return first;
            }
            self.lowest += 1;
        }
    }
}

/// The quotient graph: what is left of the graph as its vertices are eliminated.
struct Quotient {
    variables: Vec<Variable>,
    /// The weight of each variable. It is negated while the variable is in the pivot's clique, and
    /// zero once the variable has been eliminated or merged.
    weights: Vec<i32>,
    elements: Vec<Element>,
    lists: Vec<u32>,
    cliques: Vec<u32>,
    /// The first variable of the halo.
    halo: u32,
    queue: Queue,
    /// The total weight of the variables.
    remaining: u32,
    /// The first variable of the pivot's clique in each bucket of hashes.
    buckets: Vec<u32>,
    /// Marks the list of a variable while it is compared with others.
    is_listed: Vec<bool>,
    order: Vec<u32>,
}

/// The vertices in the order of their elimination, without the last `halo` ones.
pub fn order(graph: Weighted, halo: usize, ties: Ties) -> Result<Vec<u32>> {
    let mut graph = Quotient::new(graph, halo, ties)?;
    while graph.order.len() < graph.halo as usize {
        let pivot = graph.queue.pop();
        graph.make_space(pivot)?;
        let clique = graph.eliminate(pivot);
        graph.measure_elements(pivot, clique.clone());
        graph.update_lists(pivot, clique.clone());
        graph.merge_twins(clique.clone());
        graph.add_element(pivot, clique);
    }
    Ok(graph.order)
}

impl Quotient {
    fn new(graph: Weighted, halo: usize, ties: Ties) -> Result<Self> {
        let (n, count) = (graph.len(), graph.len() - halo);
        let remaining: u32 = graph.weights.iter().sum();
        let variables = host::collect((0..n as u32).map(|v| {
            let span = graph.span(v);
            let (start, len) = (span.start as u32, span.len() as u32);
            let degree = graph.neighbours[span].iter().map(|&u| graph.weights[u as usize]).sum();
            Variable { start, elements: 0, len, degree, twin: v, hash: 0 }
        }))?;
        // Degrees that only huge weights can reach share the last ring.
        let rings = (remaining as usize).min(16 * n + 256) + 1;
        require!(count + rings < NONE as usize, "ordering", "the graph has too many vertices");
        let links = host::collect((0..(count + rings) as u32).map(|link| [link; 2]))?;
        let mut queue = Queue { links, variables: count, lowest: 0, ties };
        (0..count).for_each(|v| queue.insert(v as u32, variables[v].degree));
        Ok(Self {
            variables,
            weights: bytemuck::cast_vec(graph.weights),
            elements: host::filled(Element::default(), count)?,
            cliques: host::with_capacity(graph.neighbours.len() + n)?,
            lists: graph.neighbours,
            halo: count as u32,
            queue,
            remaining,
            buckets: host::filled(NONE, n.next_power_of_two().min(1 << 12))?,
            is_listed: host::filled(false, n)?,
            order: host::with_capacity(count)?,
        })
    }

    /// Makes space for a pivot's clique, first by dropping the cliques of absorbed elements.
    fn make_space(&mut self, pivot: u32) -> Result<()> {
        let most = (self.variables[pivot as usize].degree as usize).min(self.variables.len());
        if self.cliques.len() + most <= self.cliques.capacity() {
            return Ok(());
        }
        let mut end = 0;
        for &e in &self.order {
            let element @ Element { weight: 1.., .. } = &mut self.elements[e as usize] else {
                continue;
            };
            self.cliques.copy_within(element.start..element.start + element.len as usize, end);
            element.start = end;
            end += element.len as usize;
        }
        self.cliques.truncate(end);
        host::reserve(&mut self.cliques, end + self.variables.len())
    }

    /// Gives a variable and its twins the next places.
    fn place(&mut self, v: u32) {
        self.remaining -= std::mem::take(&mut self.weights[v as usize]).unsigned_abs();
        let mut twin = v;
        loop {
            self.order.push(twin);
            twin = self.variables[twin as usize].twin;
            if twin == v {
                break;
            }
        }
    }

    /// Gathers the pivot's neighbours into a clique, which absorbs the pivot's elements. Returns
    /// where the clique lies in `cliques`.
    fn eliminate(&mut self, pivot: u32) -> Range<usize> {
        self.place(pivot);
        let (variable, start) = (self.variables[pivot as usize], self.cliques.len());
        let (elements, neighbours) =
            self.lists[variable.list()].split_at(variable.elements as usize);
        let mut add = |cliques: &mut Vec<u32>, v: u32| {
            let weight = &mut self.weights[v as usize];
            if *weight > 0 {
                *weight = -*weight;
                cliques.push(v);
                if v < self.halo {
                    self.queue.remove(v);
                }
            }
        };
        for &e in elements {
            let element = &mut self.elements[e as usize];
            if std::mem::take(&mut element.weight) > 0 {
                for place in element.start..element.start + element.len as usize {
                    let v = self.cliques[place];
                    add(&mut self.cliques, v);
                }
            }
        }
        neighbours.iter().for_each(|&v| add(&mut self.cliques, v));
        start..self.cliques.len()
    }

    /// Finds how much each element that meets the clique has outside it.
    fn measure_elements(&mut self, pivot: u32, clique: Range<usize>) {
        for &v in &self.cliques[clique] {
            let Variable { start, elements, .. } = self.variables[v as usize];
            let weight = self.weights[v as usize].unsigned_abs();
            for &e in &self.lists[start as usize..(start + elements) as usize] {
                let element = &mut self.elements[e as usize];
                let before = if element.pivot == pivot { element.outside } else { element.weight };
                (element.outside, element.pivot) = (before.saturating_sub(weight), pivot);
            }
        }
    }

    /// Replaces by the pivot all that the clique covers in its variables' lists, and bounds their
    /// degrees outside it. A variable that has nothing outside is eliminated at once.
    fn update_lists(&mut self, pivot: u32, clique: Range<usize>) {
        for place in clique {
            let v = self.cliques[place];
            let variable = &mut self.variables[v as usize];
            let list = &mut self.lists[variable.list()];
            let (mut end, mut degree, mut hash) = (0, 0u64, 0u32);
            for place in 0..variable.elements as usize {
                let e = list[place];
                let element = &mut self.elements[e as usize];
                let is_kept = element.outside > 0;
                list[end] = e;
                end += usize::from(is_kept);
                degree += u64::from(element.outside);
                hash = hash.wrapping_add(if is_kept { e } else { 0 });
                element.weight = if is_kept { element.weight } else { 0 };
            }
            let elements = end;
            for place in variable.elements as usize..list.len() {
                let u = list[place];
                let weight = self.weights[u as usize].max(0);
                list[end] = u;
                end += usize::from(weight > 0);
                degree += weight as u64;
                hash = hash.wrapping_add(if weight > 0 { u } else { 0 });
            }
            // The list has lost the pivot or one of the pivot's elements, and so has space.
            list[end] = list[elements];
            list[elements] = pivot;
            (variable.elements, variable.len) = (elements as u32 + 1, end as u32 + 1);
            variable.degree = degree.min(variable.degree.into()) as u32;
            variable.hash = hash;
            if v < self.halo {
                if end == 0 {
                    self.place(v);
                } else {
                    // The variable is out of the queue, so its link can chain its bucket.
                    let bucket = hash as usize & (self.buckets.len() - 1);
                    self.queue.links[v as usize][1] =
                        std::mem::replace(&mut self.buckets[bucket], v);
                }
            }
        }
    }

    /// Merges the clique's variables that have the same lists.
    fn merge_twins(&mut self, clique: Range<usize>) {
        for place in clique {
            let hash = self.variables[self.cliques[place] as usize].hash;
            let bucket = hash as usize & (self.buckets.len() - 1);
            let mut v = std::mem::replace(&mut self.buckets[bucket], NONE);
            while v != NONE {
                let next = self.queue.links[v as usize][1];
                if next != NONE && self.weights[v as usize] != 0 {
                    self.merge_into(v as usize, next);
                }
                v = next;
            }
        }
    }

    /// Merges into `v` its twins in the chain that starts at `other`.
    fn merge_into(&mut self, v: usize, mut other: u32) {
        let variable = self.variables[v];
        let list = &self.lists[variable.list()];
        list.iter().for_each(|&u| self.is_listed[u as usize] = true);
        while other != NONE {
            let candidate = self.variables[other as usize];
            if self.weights[other as usize] != 0
                && (candidate.hash, candidate.len) == (variable.hash, variable.len)
                && self.lists[candidate.list()].iter().all(|&u| self.is_listed[u as usize])
            {
                self.weights[v] += std::mem::take(&mut self.weights[other as usize]);
                self.variables[other as usize].twin =
                    std::mem::replace(&mut self.variables[v].twin, candidate.twin);
            }
            other = self.queue.links[other as usize][1];
        }
        list.iter().for_each(|&u| self.is_listed[u as usize] = false);
    }

    /// Makes an element of what is left of the clique, whose variables return to the queue.
    fn add_element(&mut self, pivot: u32, clique: Range<usize>) {
        let weights = self.cliques[clique.clone()].iter().map(|&v| self.weights[v as usize]);
        let total = weights.sum::<i32>().unsigned_abs();
        let mut end = clique.start;
        for place in clique.clone() {
            let v = self.cliques[place];
            let weight @ 1.. = self.weights[v as usize].unsigned_abs() else { continue };
            self.weights[v as usize] = weight as i32;
            self.cliques[end] = v;
            end += 1;
            let degree = &mut self.variables[v as usize].degree;
            *degree = (*degree + total).min(self.remaining) - weight;
            if v < self.halo {
                self.queue.insert(v, *degree);
            }
        }
        self.cliques.truncate(end);
        let len = (end - clique.start) as u32;
        self.elements[pivot as usize] =
            Element { start: clique.start, len, weight: total, outside: 0, pivot: NONE };
    }
}
