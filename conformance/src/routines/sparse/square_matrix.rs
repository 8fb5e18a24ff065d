//! The test matrices of sparse Cholesky, LDL and LU.
//!
//! Each row and each column has one dominant entry, so a matrix is well conditioned once it is
//! scaled. All members of a case have those entries in the same places.

use std::collections::BTreeSet;

use tessal_core::c64;
use tessal_core::sparse::{Factorization, SparseMatrix};

use crate::case::{Case, Data};
use crate::data::Source;

/// The graph of a matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Graph {
    /// Two random edges for each unknown.
    Random,
    /// A square grid, which nested dissection cuts into a deep tree.
    Plane,
    /// A clique of up to 70 last unknowns, to which each other has a few edges. Its front has many
    /// children, and the last row is full.
    Hub,
    /// A cubic grid of about so many points.
    Cube,
}

/// The triangles of a Hermitian matrix that are stored.
#[derive(Clone, Copy, PartialEq)]
pub enum Stored {
    Lower,
    Upper,
    /// Both, of which the upper is not read.
    Both,
}

/// The pattern of a case's matrices, from which each member's values follow.
pub struct Pattern {
    kind: Factorization,
    stored: Stored,
    /// What is added to each random entry.
    weights: SparseMatrix<f64>,
    columns: Vec<usize>,
    /// The powers of two that scale the rows, and those that scale the columns.
    pub units: [Vec<f64>; 2],
}

impl Graph {
    /// The number of unknowns for a case's first size.
    pub fn order(self, size: usize) -> usize {
        if self == Self::Cube { cube_side(size).pow(3) } else { size }
    }

    /// The edges, each with its later unknown first.
    fn edges(self, n: usize, source: Source) -> BTreeSet<(usize, usize)> {
        let along = |side: usize, step: usize| {
            (0..n).filter(move |j| j / step % side + 1 < side).map(move |j| (j + step, j))
        };
        let hub = n - (n.div_ceil(3)).min(70);
        let pairs = match self {
            Self::Random => Vec::from_iter((0..2 * n).map(|k| (k / 2, source.index(k, n)))),
            Self::Plane => {
                let side = n.isqrt() + 1;
                along(side, 1).chain(along(side, side)).collect()
            }
            Self::Cube => {
                let side = cube_side(n);
                [1, side, side * side].into_iter().flat_map(|step| along(side, step)).collect()
            }
            Self::Hub => (hub..n)
                .flat_map(|i| (hub..i).map(move |j| (i, j)))
                .chain((0..3 * hub).map(|k| (k / 3, hub + source.index(k, n - hub))))
                .chain((0..hub).map(|j| (n - 1, j)))
                .collect(),
        };
        let edges = pairs.into_iter().map(|(i, j)| (i.max(j), i.min(j)));
        edges.filter(|&(i, j)| i != j && i < n).collect()
    }
}

fn cube_side(points: usize) -> usize {
    (points as f64).cbrt().round() as usize
}

impl Pattern {
    /// Makes the pattern of a case. With `case.unit`, LDL and LU get a diagonal of zeros.
    pub fn new(case: &Case, kind: Factorization, graph: Graph, stored: Stored) -> Self {
        let (n, source) = (graph.order(case.size[0]), Source::new(case, "pattern", 0));
        let (is_lu, edges) = (kind == Factorization::Lu, graph.edges(n, source));
        let mut degrees = vec![0.0; n];
        for &(i, j) in &edges {
            (degrees[i], degrees[j]) = (degrees[i] + 1.0, degrees[j] + 1.0);
        }
        // LU lacks a third of the mirror images, unless it is being timed.
        let has_image =
            |&(i, j): &(usize, usize)| !is_lu || graph == Graph::Cube || (i + 2 * j) % 3 > 0;
        let images = edges.iter().copied().filter(has_image).map(|(i, j)| (j, i));
        let dominant = (0..n).map(|j| {
            let i = match kind {
                Factorization::Ldl if case.unit => (j ^ 1).min(n - 1),
                Factorization::Lu if case.unit => (j + 1) % n,
                _ => j,
            };
            let is_negative = kind != Factorization::Cholesky && source.index(i.min(j), 3) == 0;
            let size = 3.0 + 1.5 * (degrees[i] + degrees[j]);
            (i, j, if is_negative { -size } else { size })
        });
        let is_stored = |&(i, j, _): &(usize, usize, f64)| match stored {
            Stored::Lower if !is_lu => i >= j,
            Stored::Upper if !is_lu => i <= j,
            _ => true,
        };
        let small = edges.iter().copied().chain(images).map(|(i, j)| (i, j, 0.0));
        let weights = SparseMatrix::from_triplets(n, n, small.chain(dominant).filter(is_stored))
            .expect("the entries lie inside");
        let most = match case.data {
            // Pivots are chosen under the scaling of a matching, which depends on the units. So
            // only refinement undoes wild ones, as the checks of the solver see.
            Data::IllConditioned if kind != Factorization::Cholesky => 2,
            Data::IllConditioned if case.epsilon() < 1e-10 => 100,
            Data::IllConditioned => 12,
            _ => 0,
        };
        let units = [0, usize::from(is_lu)].map(|side| {
            let power = |i| source.index((7 + side) * n + i, 2 * most + 1) as i32 - most as i32;
            Vec::from_iter((0..n).map(|i| 2f64.powi(power(i))))
        });
        let columns = weights.triplets().map(|entry| entry.1).collect();
        Self { kind, stored, weights, columns, units }
    }

    pub fn order(&self) -> usize {
        self.weights.rows()
    }

    /// The number of stored values.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    fn position(&self, place: usize) -> (usize, usize) {
        (self.weights.indices()[place], self.columns[place])
    }

    fn is_read(&self, place: usize) -> bool {
        let (i, j) = self.position(place);
        self.kind == Factorization::Lu || self.stored != Stored::Both || i >= j
    }

    /// The value at a place, in a member with no defect.
    fn sound_value(&self, source: Source, place: usize) -> c64 {
        let (i, j) = self.position(place);
        let random = match self.kind {
            Factorization::Lu => source.at(i, j),
            _ if i < j => source.at(j, i).conj(),
            _ => source.at(i, j),
        };
        (random + self.weights.values()[place]) * self.units[0][i] * self.units[1][j]
    }

    /// The unknown whose row and column are zero in a member, if it is singular.
    pub fn zero_unknown(&self, source: Source) -> Option<usize> {
        (source.has(Data::Singular) && self.order() > 0).then(|| source.index(0, self.order()))
    }

    /// The value at a place, which is NaN if it must not be read.
    pub fn value(&self, source: Source, place: usize) -> c64 {
        let (i, j) = self.position(place);
        match source.non_finite() {
            _ if !self.is_read(place) => f64::NAN.into(),
            _ if self.zero_unknown(source).is_some_and(|zero| zero == i || zero == j) => c64::ZERO,
            Some(value) if place == source.index(1, self.len()) => value.into(),
            _ => self.sound_value(source, place),
        }
    }

    /// A matrix to analyse, whose values are those of no member.
    pub fn analysed(&self, case: &Case) -> SparseMatrix<c64> {
        let (source, mut places) = (Source::new(case, "analysed", 0), 0..);
        self.weights.map(|_| self.sound_value(source, places.next().expect("it has no end")))
    }

    /// The entries of the whole matrix that some stored values stand for.
    pub fn entries(&self, values: &[c64]) -> Vec<(usize, usize, c64)> {
        let mut entries = Vec::new();
        for (place, &x) in values.iter().enumerate().filter(|&(place, _)| self.is_read(place)) {
            match self.position(place) {
                (i, j) if self.kind == Factorization::Lu => entries.push((i, j, x)),
                (i, j) if i == j => entries.push((i, j, x.re.into())),
                (i, j) => entries.extend([(i, j, x), (j, i, x.conj())]),
            }
        }
        entries
    }
}
