//! Tests of the orderings of graphs and of the matchings.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::graph::{Adjacency, Graph};
use super::matching::{UNMATCHED, contract_pairs, match_columns, match_symmetric};
use super::symmetric::GraphOrdering::{MinimumDegree, NestedDissection};
use super::symmetric::{order_graph, order_on};
use super::{Ordering, Singletons};
use crate::sparse::pattern::Lists;
use crate::sparse::threads::Threads;

fn graph_of(n: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Graph {
    let both_ways = edges.into_iter().filter(|(u, v)| u != v).flat_map(|(u, v)| [(u, v), (v, u)]);
    let mut entries = Vec::from_iter(both_ways);
    entries.sort_unstable();
    entries.dedup();
    let Lists { starts, indices } = Lists::grouped(n, entries.iter().copied());
    Graph { starts, neighbours: indices.into_iter().map(|v| v as u32).collect() }
}

/// The five-point mesh, or the nine-point one if it `has_diagonals`.
fn mesh(width: usize, height: usize, has_diagonals: bool) -> Graph {
    let steps = &[(1, 0), (0, 1), (1, 1), (-1, 1)][..if has_diagonals { 4 } else { 2 }];
    let edges = (0..width * height).flat_map(|v| {
        steps.iter().filter_map(move |&(right, down)| {
            let (x, y) = ((v % width).wrapping_add_signed(right), v / width + down);
            (x < width && y < height).then(|| (v, y * width + x))
        })
    });
    graph_of(width * height, edges)
}

/// The entries of the Cholesky factor and the height of the elimination tree. It also checks that
/// the order is a permutation.
fn fill_and_height(graph: &Graph, order: &[u32]) -> (usize, usize) {
    let n = graph.len();
    let mut positions = vec![n; n];
    order.iter().enumerate().for_each(|(k, &v)| positions[v as usize] = k);
    assert!(order.len() == n && !positions.contains(&n), "the order is no permutation");
    let (mut parents, mut seen_by, mut fill) = (vec![n; n], vec![n; n], n);
    for (k, &v) in order.iter().enumerate() {
        for mut j in graph.of(v).iter().map(|&u| positions[u as usize]) {
            while j < k && std::mem::replace(&mut seen_by[j], k) != k {
                parents[j] = parents[j].min(k);
                (j, fill) = (parents[j], fill + 1);
            }
        }
    }
    let mut heights = vec![0; n + 1];
    (0..n).for_each(|j| heights[parents[j]] = heights[parents[j]].max(heights[j] + 1));
    (fill, heights[n])
}

/// A graph with local and distant edges, hubs and indistinguishable vertices in random shares.
fn random_graph(random: &mut Rng, most_nodes: usize) -> Graph {
    let (nodes, copies) = (random.usize(1..=most_nodes), 1 + random.usize(..4) / 3);
    let (reach, hubs) = (1 << random.u32(1..10), random.usize(..3));
    let mut edges = Vec::from_iter((0..nodes).map(|v| (v, v)));
    for _ in 0..random.usize(..4 * nodes) {
        let v = random.usize(..nodes);
        edges.push((v, (v + random.usize(..reach)) % nodes));
        edges.extend((random.usize(..8) < hubs).then(|| (v, random.usize(..hubs) % nodes)));
    }
    let copied = |(u, v)| {
        (0..copies * copies).map(move |k| (u + k / copies * nodes, v + k % copies * nodes))
    };
    graph_of(nodes * copies, edges.into_iter().flat_map(copied))
}

#[test]
fn random_graphs_get_permutations() {
    let mut random = Rng::with_seed(1);
    for case in 0..90 {
        let graph = random_graph(&mut random, [6, 100, 700][case % 3]);
        let heaviest = 1 << random.u32(..20);
        let weights = Vec::from_iter((0..graph.len()).map(|_| random.u32(1..=heaviest)));
        for method in [MinimumDegree, NestedDissection] {
            let order = order_graph(&graph, random.bool().then_some(&weights), method).unwrap();
            fill_and_height(&graph, &order);
        }
    }
    assert!(order_graph(&graph_of(0, []), None, NestedDissection).unwrap().is_empty());
}

#[test]
fn the_order_does_not_depend_on_the_threads() {
    let pools = [2, 5].map(Threads::exactly);
    for graph in [mesh(150, 130, true), mesh(90, 90, false)] {
        let order = |threads| order_on(threads, &graph, None, NestedDissection).unwrap();
        let alone = order(Threads::ALONE);
        fill_and_height(&graph, &alone);
        assert!(pools.into_iter().all(|threads| order(threads) == alone));
    }
}

#[test]
fn meshes_fill_little() {
    for (has_diagonals, method, most) in [
        (false, MinimumDegree, 85_000),
        (false, NestedDissection, 76_000),
        (true, MinimumDegree, 143_000),
        (true, NestedDissection, 133_000),
    ] {
        let graph = mesh(70, 70, has_diagonals);
        let (fill, _) = fill_and_height(&graph, &order_graph(&graph, None, method).unwrap());
        assert!(fill <= most, "{method:?} leaves {fill} entries");
    }
}

#[test]
fn dissection_gives_thin_graphs_shallow_trees() {
    for (width, most) in [(1, 30), (3, 70)] {
        let graph = mesh(width, 6000, false);
        let order = order_graph(&graph, None, NestedDissection).unwrap();
        let (_, height) = fill_and_height(&graph, &order);
        assert!(height <= most, "a strip of width {width} has a tree of height {height}");
    }
}

#[test]
fn diagonal_and_arrow_matrices_do_not_fill() {
    let n = 5000;
    for method in [MinimumDegree, NestedDissection] {
        let (diagonal, arrow) = (graph_of(n, []), graph_of(n, (0..n).map(|v| (7, v))));
        let measure = |graph| fill_and_height(graph, &order_graph(graph, None, method).unwrap());
        assert_eq!((measure(&diagonal), measure(&arrow)), ((n, 1), (2 * n - 1, 2)));
    }
}

#[test]
fn weights_count_towards_degrees() {
    // On this ring, only vertex 4 has two light neighbours.
    let ring = graph_of(6, (0..6).map(|v| (v, (v + 1) % 6)));
    let order = order_graph(&ring, Some(&[9, 9, 9, 1, 5, 1]), MinimumDegree).unwrap();
    assert_eq!(order[0], 4);
}

#[test]
fn qr_merges_repeated_columns_and_keeps_them_together() {
    // Each node of the mesh has three unknowns, which lie far apart.
    let (graph, n) = (mesh(20, 20, false), 400);
    let mut pattern = Lists::default();
    for v in (0..3 * n).map(|j| (j % n) as u32) {
        let nodes = graph.of(v).iter().copied().chain([v]);
        pattern.push(nodes.flat_map(|u| [0, n, 2 * n].map(|first| first + u as usize)));
    }
    let a = Singletons::default().rest(&pattern, 3 * n);
    let (ordering, by_default) = Ordering::Auto.apply(&a).unwrap();
    assert_eq!(ordering, Ordering::Amd);
    let natural = Ordering::Natural.apply(&a).unwrap().1;
    for tree in [by_default, Ordering::NestedDissection.apply(&a).unwrap().1] {
        assert_eq!(BTreeSet::from_iter(&tree.cols).len(), 3 * n);
        assert!(tree.cols.chunks(3).all(|node| node.iter().all(|j| j % n == node[0] % n)));
        assert!(4 * tree.fill() < natural.fill());
    }
}

/// A small matrix of magnitudes by columns, with ties or with the whole range of exponents. Some
/// entries are zero or not finite, and so are absent.
fn random_matrix(random: &mut Rng, is_symmetric: bool) -> Vec<Vec<f64>> {
    let (n, density, range) =
        (random.usize(..7), random.f64(), [1.0, 8.0, 1020.0][random.usize(..3)]);
    let mut a = vec![vec![0.0; n]; n];
    for (i, j) in (0..n * n).map(|place| (place % n, place / n)) {
        let exponent = (2.0 * random.f64() - 1.0) * range;
        a[j][i] = match random.usize(..40) {
            _ if is_symmetric && i < j => a[i][j],
            _ if random.f64() > density => 0.0,
            0 => f64::NAN,
            1 => f64::INFINITY,
            2 => 5e-324,
            _ => if range == 1.0 { exponent.round() } else { exponent }.exp2(),
        };
    }
    a
}

/// Every entry of a matrix as stored, the absent ones too.
fn compressed(a: &[Vec<f64>]) -> (Lists, Vec<f64>) {
    let mut pattern = Lists::default();
    a.iter().for_each(|column| pattern.push(0..column.len()));
    (pattern, a.concat())
}

/// The row and `log₂` of each entry that a column has.
fn logarithms(column: &[f64]) -> impl Iterator<Item = (usize, f64)> {
    column.iter().map(|value| value.log2()).enumerate().filter(|(_, log)| log.is_finite())
}

/// The size and `log₂` of the product of the best matching that avoids the rows in `taken`.
fn brute_force(columns: &[Vec<f64>], taken: u32) -> (usize, f64) {
    let Some((column, rest)) = columns.split_first() else { return (0, 0.0) };
    let choices = logarithms(column).filter(|(i, _)| taken >> i & 1 == 0).map(|(i, log)| {
        let (size, sum) = brute_force(rest, taken | 1 << i);
        (size + 1, sum + log)
    });
    choices.fold(brute_force(rest, taken), |best, other| if other > best { other } else { best })
}

/// `log₂` of the bound on a scaled entry, with an allowance for the rounding of costs.
const SCALED_BOUND: f64 = 1.001;

#[test]
fn matchings_are_optimal_and_scale_their_entries_to_one() {
    let mut random = Rng::with_seed(2);
    for _ in 0..1500 {
        let a = random_matrix(&mut random, false);
        let (pattern, magnitudes) = compressed(&a);
        let matching = match_columns(&pattern, &magnitudes).unwrap();
        let (mut rows, mut sum) = (BTreeSet::new(), 0.0);
        for (j, column) in a.iter().enumerate() {
            for (i, log) in logarithms(column) {
                let scaled =
                    log + f64::from(matching.row_exponents[i] + matching.column_exponents[j]);
                assert!(scaled <= SCALED_BOUND, "{a:?}");
                if matching.rows[j] == i as u32 {
                    assert!(scaled >= -SCALED_BOUND && rows.insert(i), "{a:?}");
                    sum += log;
                }
            }
        }
        let (size, best) = brute_force(&a, 0);
        let matched = matching.rows.iter().filter(|&&i| i != UNMATCHED).count();
        assert_eq!((rows.len(), matched), (size, size), "{a:?}");
        assert!(size < a.len() || sum > best - 0.003, "{a:?}");
    }
}

#[test]
fn long_augmenting_paths_keep_the_scaling_that_proves_them_optimal() {
    let mut random = Rng::with_seed(4);
    // Random values need searches from all free columns. Convection makes those give up.
    for is_convection in [false, true] {
        let (graph, mut pattern) = (mesh(70, 70, false), Lists::default());
        (0..4900).for_each(|v| pattern.push(graph.of(v).iter().map(|&u| u as usize)));
        let magnitudes = Vec::from_iter(pattern.pairs().map(|(j, i)| match is_convection {
            true => 6.0 + 2.0 * f64::from(i > j),
            false => (4.0 * random.f64()).exp2(),
        }));
        let matching = match_columns(&pattern, &magnitudes).unwrap();
        let mut rows = BTreeSet::new();
        for ((j, i), magnitude) in pattern.pairs().zip(magnitudes) {
            let exponent = matching.row_exponents[i] + matching.column_exponents[j];
            let scaled = magnitude.log2() + f64::from(exponent);
            assert!(scaled <= SCALED_BOUND);
            assert!(matching.rows[j] != i as u32 || (scaled >= -SCALED_BOUND && rows.insert(i)));
        }
        assert_eq!(rows.len(), 4900);
    }
}

#[test]
fn symmetric_matchings_pair_large_entries() {
    let mut random = Rng::with_seed(3);
    for _ in 0..1500 {
        let a = random_matrix(&mut random, true);
        let (pattern, magnitudes) = compressed(&a);
        let matching = match_symmetric(&pattern, &magnitudes).unwrap();
        assert_eq!(a.len() - matching.unmatched.len(), brute_force(&a, 0).0, "{a:?}");
        for (j, column) in a.iter().enumerate() {
            let scaled = |i: usize| {
                column[i].log2() + f64::from(matching.exponents[i] + matching.exponents[j])
            };
            assert!(logarithms(column).all(|(i, _)| scaled(i) <= SCALED_BOUND), "{a:?}");
            let partner = matching.partner[j] as usize;
            assert_eq!(matching.partner[partner], j as u32);
            assert!(partner == j || scaled(partner).abs() <= SCALED_BOUND, "{a:?}");
        }
    }
}

#[test]
fn a_saddle_point_is_contracted_by_its_pairs() {
    // Constraints 3 and 4 hold unknowns 0 and 2, and unknown 1 lies between those.
    let a = [
        [1.0, 0.1, 0.0, 2.0, 0.0],
        [0.1, 1.0, 0.1, 0.1, 0.0],
        [0.0, 0.1, 1.0, 0.0, 2.0],
        [2.0, 0.1, 0.0, 0.0, 0.0],
        [0.0, 0.0, 2.0, 0.0, 0.0],
    ];
    let (pattern, magnitudes) = compressed(&a.map(Vec::from));
    let partner = match_symmetric(&pattern, &magnitudes).unwrap().partner;
    assert_eq!(partner, [3, 1, 4, 0, 2]);
    let graph = graph_of(5, pattern.pairs().filter(|&(j, i)| a[j][i] > 0.0));
    let pairs = contract_pairs(&graph, &partner).unwrap();
    assert_eq!(pairs.graph, graph_of(3, [(0, 1), (1, 2)]));
    assert_eq!((pairs.weights, pairs.firsts), (vec![2, 1, 2], vec![0, 1, 2]));
}
