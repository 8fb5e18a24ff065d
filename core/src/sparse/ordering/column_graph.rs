//! The graph of `Aᴴ A`, in which two columns are neighbours if they share a row.

use super::graph::{Groups, Run, scramble};
use super::singletons::Rest;
use super::{Graph, GraphOrdering, order_graph};
use crate::base::{Result, host};
use crate::sparse::pattern::Lists;
use crate::sparse::threads::Threads;

/// The graph of `Aᴴ A` without the dense rows of `A`. Columns of one pattern are one vertex, and
/// each row is a clique of vertices.
pub struct ColumnGraph<'a> {
    a: &'a Rest,
    /// The columns of each vertex.
    columns: Groups,
    /// Where each row's clique starts in `members`. A dense or repeated row has none.
    starts: Vec<usize>,
    members: Vec<u32>,
}

impl<'a> ColumnGraph<'a> {
    pub fn new(a: &'a Rest) -> Result<Self> {
        let (m, n) = (a.by_rows.len(), a.cols.len());
        require!(m.max(n) < 1 << 31, "ordering", "only COLAMD can order 2^31 rows or columns");
        let threads = Threads::for_entries(a.by_columns.indices.len());
        let is_sparse = |i: usize| !Rest::is_dense(a.by_rows[i].len(), n);
        let (first_columns, first_rows) = threads
            .join(|| first_alike(&a.by_columns, &is_sparse), || first_alike(&a.by_rows, &|_| true));
        let (first_columns, first_rows) = (first_columns?, first_rows?);
        let (mut vertex_of, mut count) = (host::zeros::<u32>(n)?, 0);
        for (j, &first) in first_columns.iter().enumerate() {
            vertex_of[j] = if first == j { count } else { vertex_of[first] };
            count += u32::from(first == j);
        }
        let columns = Groups::new(&vertex_of, count as usize)?;

        let mut starts = host::with_capacity(m + 1)?;
        let mut members = host::with_capacity(a.by_rows.indices.len())?;
        starts.push(0);
        for (i, &first) in first_rows.iter().enumerate() {
            if first == i && is_sparse(i) {
                let firsts = a.by_rows[i].iter().filter(|&&j| first_columns[j] == j);
                members.extend(firsts.map(|&j| vertex_of[j]));
            }
            starts.push(members.len());
        }
        Ok(Self { a, columns, starts, members })
    }

    /// The pairs of vertices in all cliques, which is the work of listing the edges.
    pub fn pairs(&self) -> f64 {
        self.starts.windows(2).map(|span| ((span[1] - span[0]) as f64).powi(2)).sum()
    }

    /// The columns in the order of their elimination.
    pub fn order(&self, method: GraphOrdering) -> Result<Vec<usize>> {
        let Self { a, columns, starts, members } = self;
        let cliques = |v: usize| {
            let rows = a.by_columns[columns.of(v)[0] as usize].iter();
            rows.map(|&i| &members[starts[i]..starts[i + 1]])
        };
        let graph = union_of_cliques(columns.len(), cliques, Threads::for_entries(members.len()))?;
        let weights = host::collect((0..columns.len()).map(|v| columns.of(v).len() as u32))?;
        let vertices = order_graph(&graph, Some(&weights), method)?;
        host::collect(vertices.iter().flat_map(|&v| columns.of(v as usize)).map(|&j| j as usize))
    }
}

/// For each line, the first that has the same indices among those that count.
///
/// Lines are compared by a hash of 64 bits alone. A collision could only cost some fill.
fn first_alike(lines: &Lists, counts: &dyn Fn(usize) -> bool) -> Result<Vec<usize>> {
    let hash = |line: usize| {
        let indices = lines[line].iter().filter(|&&index| counts(index));
        indices.fold(0u64, |sum, &index| sum.wrapping_add(scramble(index as u64)))
    };
    let mut keys = host::collect((0..lines.len()).map(|line| (hash(line), line)))?;
    keys.sort_unstable();
    let mut firsts = host::zeros(lines.len())?;
    for alike in keys.chunk_by(|x, y| x.0 == y.0) {
        alike.iter().for_each(|&(_, line)| firsts[line] = alike[0].1);
    }
    Ok(firsts)
}

/// The graph of `n` vertices, given the cliques that each is in.
fn union_of_cliques<'a, I: Iterator<Item = &'a [u32]>>(
    n: usize,
    cliques: impl Fn(usize) -> I + Sync,
    threads: Threads,
) -> Result<Graph> {
    let runs = Run::cut((0..n).map(|v| cliques(v).map(<[u32]>::len).sum()));
    let (mut starts, mut parts) = (host::zeros::<usize>(n + 1)?, vec![Vec::new(); runs.len()]);
    let tasks = runs.iter().zip(Run::by_vertices(&runs, &mut starts[1..])).zip(&mut parts);
    threads.for_each(tasks, |((run, degrees), part)| {
        // One more than the last vertex that listed each one.
        let mut listed_by = host::zeros::<u32>(n)?;
        for (v, degree) in run.vertices.clone().zip(degrees) {
            let (start, mark) = (part.len(), v as u32 + 1);
            listed_by[v] = mark;
            for clique in cliques(v) {
                host::reserve(part, clique.len())?;
                let is_new = |u: &u32| std::mem::replace(&mut listed_by[*u as usize], mark) != mark;
                part.extend(clique.iter().copied().filter(is_new));
            }
            *degree = part.len() - start;
        }
        Ok(())
    })?;
    (0..n).for_each(|v| starts[v + 1] += starts[v]);
    let mut neighbours = host::with_capacity(starts[n])?;
    parts.into_iter().for_each(|part| neighbours.extend(part));
    Ok(Graph { starts, neighbours })
}
