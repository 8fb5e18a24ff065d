//! The analysis of a square sparse matrix: its pivots' order, and the fronts that follow from that.

use std::fmt;
use std::sync::Arc;

use super::op::{CONJUGATED_TARGET, Factorization, MIRRORED_ENTRY};
use super::options::SquareOptions;
use super::parameters::SPARSE_SQUARE;
use super::rows::{Rows, concatenate};
use super::supernodes::{Chains, NONE, entries_of, flops_of, inverse};
use super::tree::Tree;
use crate::backend::tuning::Shape;
use crate::base::{Field, Precision, Result, host, largest_part};
use crate::runtime::Queue;
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::ordering::matching::{
    UNMATCHED, contract_pairs, match_columns, match_symmetric,
};
use crate::sparse::ordering::{Graph, GraphOrdering, Ordering, order_graph};
use crate::sparse::pattern::Lists;
use crate::sparse::threads::Threads;

/// The analysis of a square sparse matrix for Cholesky, LDL or LU. It is on the host, and serves
/// any values on the matrix's pattern. A clone shares it.
///
/// Cholesky and LDL take a Hermitian matrix by either triangle or by both: an entry above the diagonal
/// counts only if its mirror image is not stored. LDL and LU also look at the values, to bring large
/// entries to where the pivots will be. That choice may go stale if the values change much, which
/// [the status](super::factors::SparseFactors::refactor) or [the solver](super::solver::SparseSolver) notices.
#[derive(Clone)]
pub struct Symbolic(pub(super) Arc<Analysed>);

/// The contents of a [`Symbolic`].
pub(super) struct Analysed {
    pub kind: Factorization,
    pub options: SquareOptions,
    ordering: Ordering,
    pub pattern: Arc<Lists>,
    /// The rows of the matrix, and for LU those of its adjoint.
    pub rows: Vec<Rows>,
    pub tree: Tree,
    /// The row at each position. The tree has the column.
    pub row_order: Vec<u32>,
    /// The exponents of two from which the scaling of the columns starts.
    pub exponents: Vec<i32>,
    /// The offset among the factors for each place among the values.
    pub targets: Vec<u64>,
}

/// A graph whose vertices stand for the unknowns.
struct Matched {
    graph: Graph,
    /// The row that goes with each column, if that is not its own.
    row_of: Option<Vec<u32>>,
    pairs: Option<Pairs>,
    exponents: Vec<i32>,
}

/// The vertices of a graph in which two unknowns that will share a pivot are one.
struct Pairs {
    weights: Vec<u32>,
    /// The unknowns of each vertex, with `NONE` for a second that it lacks.
    unknowns: Vec<[u32; 2]>,
    vertex_of: Vec<u32>,
}

impl Symbolic {
    /// Analyses a matrix for the device of a queue, which decides only what [`Ordering::Auto`] means.
    /// The result does not depend on the number of threads.
    ///
    /// # Errors
    /// `InvalidArgument` if the matrix is not square or has 2³¹ entries, or if the options do not fit it.
    #[inline(never)]
    pub fn new<T: Field>(
        queue: &Queue,
        a: &SparseMatrix<T>,
        kind: Factorization,
        options: &SquareOptions,
    ) -> Result<Self> {
        require!(a.rows() == a.cols(), "a", "it is {} × {}, not square", a.rows(), a.cols());
        let is_matched = kind != Factorization::Cholesky && options.regularization.is_none();
        let values = if is_matched { a.values() } else { &[] };
        let sizes = host::collect(values.iter().map(|&x| largest_part(x).into()))?;
        Self::of_pattern(
            queue,
            T::PRECISION,
            &a.pattern,
            is_matched.then_some(sizes),
            kind,
            options,
        )
    }

    fn of_pattern(
        queue: &Queue,
        precision: Precision,
        pattern: &Arc<Lists>,
        sizes: Option<Vec<f64>>,
        kind: Factorization,
        options: &SquareOptions,
    ) -> Result<Self> {
        span!("sparse::analyse", queue, precision);
        let (n, entries) = (pattern.len(), pattern.indices.len());
        require!(entries < 1 << 31, "a", "it has {entries} entries, and may have 2^31 - 1");
        let (is_kept, threads) = (options.check(kind, n)?, Threads::for_entries(entries));
        let rows = match kind {
            Factorization::Lu => {
                let (of_matrix, of_adjoint) =
                    threads.join(|| Rows::of_matrix(pattern), || Rows::of_adjoint(pattern));
                vec![of_matrix?, of_adjoint?]
            }
            _ => vec![Rows::of_hermitian(pattern, threads)?],
        };
        let matched = match (kind, sizes) {
            (_, None) => Matched {
                graph: rows[0].graph(threads)?,
                row_of: None,
                pairs: None,
                exponents: host::filled(0, n)?,
            },
            (Factorization::Lu, Some(sizes)) => {
                Matched::by_rows(pattern, &rows[0], sizes, &is_kept, threads)?
            }
            (_, Some(sizes)) => Matched::in_pairs(&rows[0], &sizes, &is_kept, threads)?,
        };
        let worth = queue.parameters(&SPARSE_SQUARE, precision, Shape::new(n, n, n, 1)).dissection;
        let (ordering, chains) = matched.eliminate(options, worth, threads)?;
        let Matched { row_of, pairs, exponents, .. } = matched;
        let unknowns = |vertex: u32| {
            pairs.as_ref().map_or([vertex, NONE], |pairs| pairs.unknowns[vertex as usize])
        };
        let tree = Tree::new(kind, &chains, &unknowns, threads)?;
        drop(chains);
        let row_order = host::collect(
            tree.order.iter().map(|&j| row_of.as_ref().map_or(j, |rows| rows[j as usize])),
        )?;
        let targets = targets(kind, &tree, &row_order, &rows[0], pattern, threads)?;
        let (options, pattern) = (options.clone(), pattern.clone());
        Ok(Self(Arc::new(Analysed {
            kind,
            options,
            ordering,
            pattern,
            rows,
            tree,
            row_order,
            exponents,
            targets,
        })))
    }

    /// The factorization that the analysis is for.
    pub fn kind(&self) -> Factorization {
        self.0.kind
    }

    /// The order of the matrix.
    pub fn order(&self) -> usize {
        self.0.tree.order.len()
    }

    /// The ordering that was used, which is never [`Ordering::Auto`].
    pub fn ordering(&self) -> &Ordering {
        &self.0.ordering
    }

    /// The number of fronts.
    pub fn fronts(&self) -> usize {
        self.0.tree.nodes.len()
    }

    /// The entries of `L` with its diagonal, or of `L + U`. They include the zeros that merging
    /// small fronts adds.
    pub fn factor_entries(&self) -> usize {
        let of_l: u64 = self
            .0
            .tree
            .nodes
            .iter()
            .map(|node| entries_of(node.pivots, node.size - node.pivots))
            .sum();
        if self.0.kind == Factorization::Lu {
            2 * of_l as usize - self.order()
        } else {
            of_l as usize
        }
    }

    /// The multiplications and additions of one factorization.
    pub fn flops(&self) -> f64 {
        let eliminated = self.0.tree.nodes.iter().filter(|node| node.is_kept == 0);
        let of_l: f64 = eliminated.map(|node| flops_of(node.pivots, node.size - node.pivots)).sum();
        if self.0.kind == Factorization::Lu { 2.0 * of_l } else { of_l }
    }
}

impl fmt::Debug for Symbolic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Symbolic")
            .field("kind", &self.kind())
            .field("order", &self.order())
            .finish_non_exhaustive()
    }
}

impl Matched {
    /// Permutes the rows so that the product of the diagonal is the largest.
    fn by_rows(
        pattern: &Lists,
        rows: &Rows,
        mut sizes: Vec<f64>,
        is_kept: &[bool],
        threads: Threads,
    ) -> Result<Self> {
        hide_kept(pattern, &mut sizes, is_kept);
        let matching = match_columns(pattern, &sizes)?;
        let (mut row_of, mut is_taken) = (matching.rows, host::collect(is_kept.iter().copied())?);
        row_of.iter().filter(|&&i| i != UNMATCHED).for_each(|&i| is_taken[i as usize] = true);
        let mut left_over = (0..is_taken.len() as u32).filter(|&i| !is_taken[i as usize]);
        for (j, row) in row_of.iter_mut().enumerate().filter(|(_, row)| **row == UNMATCHED) {
            *row = if is_kept[j] {
                j as u32
            } else {
                left_over.next().expect("as many rows are left as columns")
            };
        }
        let graph = rows.permuted_graph(pattern, &row_of, &inverse(&row_of)?, threads)?;
        Ok(Self { graph, row_of: Some(row_of), pairs: None, exponents: matching.column_exponents })
    }

    /// Joins the unknowns of a Hermitian matrix that need each other for a pivot.
    fn in_pairs(rows: &Rows, sizes: &[f64], is_kept: &[bool], threads: Threads) -> Result<Self> {
        let pattern = Lists {
            starts: host::collect(rows.starts.iter().map(|&start| start as usize))?,
            indices: host::collect(rows.entries.iter().map(|entry| entry[0] as usize))?,
        };
        let mut sizes = host::collect(
            rows.entries.iter().map(|entry| sizes[(entry[1] & !MIRRORED_ENTRY) as usize]),
        )?;
        hide_kept(&pattern, &mut sizes, is_kept);
        let (matching, graph) =
            threads.join(|| match_symmetric(&pattern, &sizes), || rows.graph(threads));
        let (matching, partner) = matching.map(|found| (found.exponents, found.partner))?;
        let contracted = contract_pairs(&graph?, &partner)?;
        let unknowns = host::collect(contracted.firsts.iter().map(|&first| {
            [first, Some(partner[first as usize]).filter(|&second| second != first).unwrap_or(NONE)]
        }))?;
        let mut vertex_of = host::filled(0, partner.len())?;
        for (vertex, &first) in (0..).zip(&contracted.firsts) {
            (vertex_of[first as usize], vertex_of[partner[first as usize] as usize]) =
                (vertex, vertex);
        }
        let pairs = Some(Pairs { weights: contracted.weights, unknowns, vertex_of });
        Ok(Self { graph: contracted.graph, row_of: None, pairs, exponents: matching })
    }

    /// Orders the vertices and eliminates them. `Auto` takes nested dissection if minimum degree leaves
    /// `worth` flops for each edge, and at once if that is 0.
    fn eliminate(
        &self,
        options: &SquareOptions,
        worth: usize,
        threads: Threads,
    ) -> Result<(Ordering, Chains)> {
        let (n, weights) = (self.graph.len(), self.pairs.as_ref().map(|pairs| &pairs.weights[..]));
        let vertex_of = |unknown: usize| {
            self.pairs.as_ref().map_or(unknown as u32, |pairs| pairs.vertex_of[unknown])
        };
        let (kept, mut is_kept) =
            (host::collect(options.kept.iter().copied().map(vertex_of))?, host::filled(false, n)?);
        kept.iter().for_each(|&vertex| is_kept[vertex as usize] = true);
        let without_kept = (!kept.is_empty()).then(|| {
            concatenate(n, threads, &|v, out: &mut Vec<u32>| {
                let neighbours =
                    &self.graph.neighbours[self.graph.starts[v]..self.graph.starts[v + 1]];
                host::reserve(out, neighbours.len())?;
                out.extend(neighbours.iter().filter(|&&u| !is_kept[u as usize] && !is_kept[v]));
                Ok(())
            })
        });
        let without_kept =
            without_kept.transpose()?.map(|(starts, neighbours)| Graph { starts, neighbours });
        let graph = without_kept.as_ref().unwrap_or(&self.graph);
        let by = |ordering: Ordering| {
            // Each vertex takes the place of the last of its unknowns.
            let of_unknowns = |unknowns: &mut dyn DoubleEndedIterator<Item = usize>| {
                let mut is_listed = host::filled(false, n)?;
                let mut order = host::collect(
                    unknowns
                        .rev()
                        .map(vertex_of)
                        .filter(|&v| !std::mem::replace(&mut is_listed[v as usize], true)),
                )?;
                order.reverse();
                Ok(order)
            };
            let mut order = match &ordering {
                Ordering::Natural => of_unknowns(&mut (0..self.exponents.len())),
                Ordering::Given(given) => of_unknowns(&mut given.iter().copied()),
                Ordering::NestedDissection => {
                    order_graph(graph, weights, GraphOrdering::NestedDissection)
                }
                _ => order_graph(graph, weights, GraphOrdering::MinimumDegree),
            }?;
            order.retain(|&vertex| !is_kept[vertex as usize]);
            order.extend(&kept);
            Ok((ordering, Chains::new(&self.graph, weights, order, n - kept.len(), threads)?))
        };
        match &options.ordering {
            Ordering::Auto if worth == 0 => by(Ordering::NestedDissection),
            Ordering::Auto => {
                let first = by(Ordering::Amd)?;
                if first.1.cost().1 < worth as f64 * (graph.neighbours.len() + n) as f64 {
                    return Ok(first);
                }
                let second = by(Ordering::NestedDissection)?;
                Ok(if second.1.cost().1 < first.1.cost().1 { second } else { first })
            }
            Ordering::Colamd => by(Ordering::Amd),
            ordering => by(ordering.clone()),
        }
    }
}

/// Makes the entries in kept rows and columns count as absent.
fn hide_kept(pattern: &Lists, sizes: &mut [f64], is_kept: &[bool]) {
    if is_kept.contains(&true) {
        pattern
            .pairs()
            .zip(sizes)
            .filter(|((j, i), _)| is_kept[*i] || is_kept[*j])
            .for_each(|(_, size)| *size = 0.0);
    }
}

/// Finds where each value goes among the factors.
fn targets(
    kind: Factorization,
    tree: &Tree,
    row_order: &[u32],
    rows: &Rows,
    pattern: &Lists,
    threads: Threads,
) -> Result<Vec<u64>> {
    const TASK_ENTRIES: usize = 1 << 15;
    let (of_rows, of_cols) = (inverse(row_order)?, inverse(&tree.order)?);
    let mut front_of = host::with_capacity(row_order.len())?;
    (0u32..)
        .zip(&tree.nodes)
        .for_each(|(front, node)| front_of.extend((0..node.pivots).map(|_| front)));
    // Only a Hermitian matrix with both its triangles has as many entries by rows as are stored.
    let reads_upper = kind == Factorization::Lu || rows.entries.len() != pattern.indices.len();
    let mut targets = host::zeros(pattern.indices.len())?;
    threads.for_each_chunk(&mut targets, TASK_ENTRIES, |start, targets| {
        let mut col = pattern.starts.partition_point(|&first| first <= start) - 1;
        for (place, target) in (start..).zip(targets) {
            col += pattern.starts[col + 1..].iter().take_while(|&&end| end <= place).count();
            if pattern.indices[place] < col && !reads_upper {
                continue;
            }
            let (i, j) = (of_rows[pattern.indices[place]], of_cols[col]);
            let node = &tree.nodes[front_of[i.min(j) as usize] as usize];
            let offset =
                tree.row_in(node, i.max(j)) + u64::from(i.min(j) - node.first) * u64::from(node.ld);
            *target = match kind {
                Factorization::Lu if i <= j => node.upper + offset,
                _ if i < j => (node.lower + offset) | CONJUGATED_TARGET,
                _ => node.lower + offset,
            };
        }
        Ok(())
    })?;
    Ok(targets)
}
