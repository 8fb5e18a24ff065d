//! Column approximate minimum degree, after Davis, Gilbert, Larimore and Ng, ACM TOMS 30(3), 2004.
//!
//! Eliminating a column merges its rows into one. A column's *score* bounds the length of the row
//! that this would make. Columns that come to have the same rows are merged too, and count with
//! their number, their *weight*.
//!
//! No crate serves: `colamd` 0.1 panics once two columns merge, and `faer` brings a second BLAS.

use std::borrow::Cow;
use std::mem::take;
use std::ops::Range;

use super::singletons::Rest;
use crate::sparse::pattern::Lists;

const NONE: usize = usize::MAX;

struct Column {
    /// The column's rows, as a part of [`Graph::lists`] that never grows.
    rows: Range<usize>,
    /// The number of columns that this one stands for. It is zero once the column has been
    /// eliminated or merged.
    weight: usize,
    score: usize,
    /// The previous and the next in the list of columns that have this score.
    links: [usize; 2],
    /// The next in the ring of columns that have been merged.
    twin: usize,
    /// The last step that had the column in its row.
    step: usize,
}

#[derive(Clone, Copy, Default)]
struct Row {
    /// The total weight of the row's columns. It is zero once another row has absorbed this one.
    weight: usize,
    /// How much of the weight lay outside the pivot row of the last `step` that met this row.
    outside: usize,
    step: usize,
}

/// What is left of the matrix as columns are eliminated.
struct Graph<'a> {
    cols: Vec<Column>,
    rows: Vec<Row>,
    /// The rows of each column, of which some may be gone.
    lists: Vec<usize>,
    /// The columns of each row, of which some may be gone.
    patterns: Vec<Cow<'a, [usize]>>,
    /// The first column of each score.
    firsts: Vec<usize>,
    /// A score that no column is under.
    lowest: usize,
    order: Vec<usize>,
}

/// The columns in the order of their elimination. Dense and empty ones come last.
pub fn order(a: &Rest) -> Vec<usize> {
    let mut graph = Graph::new(a);
    let last = Vec::from_iter((0..a.cols.len()).filter(|&j| graph.cols[j].weight == 0));
    let count = a.cols.len() - last.len();
    for step in 1.. {
        if graph.order.len() == count {
            break;
        }
        let (name, mut row) = graph.eliminate_best(step);
        graph.measure_rows(&row, step);
        graph.merge_twins(&row);
        row.retain(|&j| graph.cols[j].weight > 0);
        graph.add_row(name, row, count);
    }
    [graph.order, last].concat()
}

impl<'a> Graph<'a> {
    /// Leaves out dense rows, and columns that are dense or empty.
    fn new(a: &'a Rest) -> Self {
        let (m, n, mut lists) = (a.by_rows.len(), a.cols.len(), Lists::default());
        let mut rows = vec![Row::default(); m];
        let is_kept = |j: &usize| !Rest::is_dense(a.by_columns[*j].len(), m.min(n));
        (0..n).filter(is_kept).flat_map(|j| &a.by_columns[j]).for_each(|&i| rows[i].weight += 1);
        let cols = Vec::from_iter((0..n).map(|j| {
            let all = a.by_columns[j].iter().copied();
            lists.push(all.filter(|&i| is_kept(&j) && !Rest::is_dense(rows[i].weight, n)));
            let score = lists[j].iter().map(|&i| rows[i].weight - 1).sum::<usize>().min(n);
            let weight = usize::from(!lists[j].is_empty());
            Column { rows: lists.range(j), weight, score, links: [NONE; 2], twin: j, step: 0 }
        }));
        let patterns = (0..m).map(|i| Cow::from(&a.by_rows[i])).collect();
        let (lists, firsts) = (lists.indices, vec![NONE; n + 1]);
        let mut graph = Self { cols, rows, lists, patterns, firsts, lowest: 0, order: Vec::new() };
        (0..n).rev().for_each(|j| graph.enqueue(j));
        graph
    }

    fn enqueue(&mut self, j: usize) {
        let Column { score, weight: 1.., .. } = self.cols[j] else { return };
        let next = std::mem::replace(&mut self.firsts[score], j);
        (self.cols[j].links, self.lowest) = ([NONE, next], self.lowest.min(score));
        if let Some(next) = self.cols.get_mut(next) {
            next.links[0] = j;
        }
    }

    fn dequeue(&mut self, j: usize) {
        let Column { score, links: [previous, next], .. } = self.cols[j];
        *self.cols.get_mut(previous).map_or(&mut self.firsts[score], |col| &mut col.links[1]) =
            next;
        if let Some(next) = self.cols.get_mut(next) {
            next.links[0] = previous;
        }
    }

    /// Gives a column and its twins the next places.
    fn place(&mut self, mut j: usize) {
        for _ in 0..take(&mut self.cols[j].weight) {
            j = self.cols[j].twin;
            self.order.push(j);
        }
    }

    /// Eliminates the column of the lowest score, which merges its rows into the pivot row. Returns
    /// the index of one of those rows, which the pivot row takes over, and the columns of the pivot
    /// row.
    fn eliminate_best(&mut self, step: usize) -> (usize, Vec<usize>) {
        self.lowest += self.firsts[self.lowest..].iter().take_while(|&&j| j == NONE).count();
        let (pivot, mut row) = (self.firsts[self.lowest], Vec::new());
        self.dequeue(pivot);
        self.place(pivot);
        let rows = &self.lists[self.cols[pivot].rows.clone()];
        for &i in rows {
            self.rows[i].weight = 0;
            row.extend(take(&mut self.patterns[i]).iter().filter(|&&j| {
                let col = &mut self.cols[j];
                col.weight > 0 && std::mem::replace(&mut col.step, step) != step
            }));
        }
        (rows[0], row)
    }

    /// Finds how much each row that meets the pivot row has outside it. A row that has nothing
    /// outside is absorbed.
    fn measure_rows(&mut self, row: &[usize], step: usize) {
        for &j in row {
            self.dequeue(j);
            let Column { rows, weight, .. } = &self.cols[j];
            for &i in &self.lists[rows.clone()] {
                let other @ Row { weight: 1.., .. } = &mut self.rows[i] else { continue };
                let before = if other.step == step { other.outside } else { other.weight };
                (other.outside, other.step) = (before - weight, step);
                if other.outside == 0 {
                    (other.weight, self.patterns[i]) = (0, Cow::default());
                }
            }
        }
    }

    /// Scores the pivot row's columns by their other rows, and merges those that have the same
    /// rows. A column that has no other row costs nothing, and is eliminated at once.
    fn merge_twins(&mut self, row: &[usize]) {
        let mut keys = Vec::with_capacity(row.len());
        for &j in row {
            let (col, mut sum) = (&mut self.cols[j], 0);
            let all = col.rows.clone();
            (col.rows.end, col.score) = (all.start, 0);
            for place in all {
                let i = self.lists[place];
                if self.rows[i].weight > 0 {
                    self.lists[col.rows.end] = i;
                    col.rows.end += 1;
                    (col.score, sum) = (col.score + self.rows[i].outside, sum + i);
                }
            }
            if col.rows.is_empty() { self.place(j) } else { keys.push((sum, j)) }
        }
        keys.sort_by_key(|key| key.0);
        for alike in keys.chunk_by(|x, y| x.0 == y.0) {
            for (index, &(_, j)) in alike.iter().enumerate().rev() {
                for &(_, other) in alike[..index].iter().rev() {
                    let [col, other] = self.cols.get_disjoint_mut([j, other]).expect("they differ");
                    if col.weight == 0 {
                        break;
                    }
                    if other.weight > 0
                        && self.lists[col.rows.clone()] == self.lists[other.rows.clone()]
                    {
                        col.weight += take(&mut other.weight);
                        std::mem::swap(&mut col.twin, &mut other.twin);
                    }
                }
            }
        }
    }

    /// Adds the pivot row to the lists of its columns, each of which has just lost a row and so has
    /// space for it. `count` columns are to be ordered in all.
    fn add_row(&mut self, name: usize, row: Vec<usize>, count: usize) {
        let weight: usize = row.iter().map(|&j| self.cols[j].weight).sum();
        for &j in &row {
            let col = &mut self.cols[j];
            self.lists[col.rows.end] = name;
            col.rows.end += 1;
            col.score = (col.score + weight).min(count - self.order.len()) - col.weight;
            self.enqueue(j);
        }
        if weight > 0 {
            (self.rows[name].weight, self.patterns[name]) = (weight, row.into());
        }
    }
}
