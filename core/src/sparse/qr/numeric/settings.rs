//! The tuning of sparse QR, and the sizes that follow from it for one matrix.

use crate::backend::tuning::{Driver, Shape, WHOLE, driver_parameters};
use crate::base::{Layout, Precision};
use crate::routines::recursion::{NEVER, OFF_OR_ON};
use crate::runtime::Queue;
use crate::sparse::multifrontal::{Forest, Node, Sizes};

driver_parameters! {
    /// How sparse QR cuts its fronts into tiles, and groups them into waves.
    pub(crate) struct SparseQrParameters {
        /// The columns of a bundle.
        width: usize = 0, tuned &[16, 24, 32, 48, 64];
        /// The rows of a bundle, as a multiple of its columns.
        tiles: usize = 0, tuned &[2, 3, 4, 6, 8, 12, 16];
        /// Whether panels are factored during the updates.
        look_ahead: bool = false, tuned OFF_OR_ON;
        /// Whether a wave is first enqueued whole, as if no column were dependent.
        speculate: bool = false, tuned OFF_OR_ON;
        /// The tasks that the updates of a round are cut into.
        update_tasks: usize = 0, tuned &[1, 64, 256, 512, 1024, 2048];
        /// The thousands of flops for each column from which a front goes to the dense
        /// factorization.
        dense: usize = 0, tuned &[10_000, 30_000, 100_000, 300_000, WHOLE];
        /// The size of a wave, in percent of the largest front.
        wave: usize = 0, tuned NEVER;
        /// The least size of a wave, in elements.
        least_wave: usize = 0, tuned NEVER;
    }
}

pub(crate) const SPARSE_QR: Driver<SparseQrParameters> =
    Driver::new("sparse-qr").with_rule(|entry, _| {
        entry.param("width").is_none_or(|width| (1..=64).contains(&width))
            && entry.param("tiles").is_none_or(|tiles| (2..=1024).contains(&tiles))
    });

/// A batch of bundles ends when its tables have about so many words, so that the device works while
/// the next is planned.
pub(super) const BATCH_WORDS: usize = 1 << 18;

/// The [parameters](SparseQrParameters) as one factorization uses them.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Settings {
    /// The most columns of a bundle.
    pub width: usize,
    /// The most rows of a bundle.
    pub height: usize,
    pub look_ahead: bool,
    pub speculate: bool,
    pub update_tasks: usize,
    /// The flops for each column from which a front goes to the dense factorization.
    dense_flops: f64,
    /// The most elements of a wave.
    pub wave_elements: usize,
}

impl Settings {
    pub fn new(queue: &Queue, precision: Precision, rows: usize, forest: &Forest) -> Self {
        let cols = forest.order.len();
        let tuned = queue.parameters(&SPARSE_QR, precision, Shape::new(rows, cols, cols, 1));
        let largest = forest.nodes.iter().map(|node| node.sizes.of_front).max().unwrap_or(0);
        let width = tuned.width.max(1);
        Self {
            width,
            height: width * tuned.tiles.max(2),
            look_ahead: tuned.look_ahead,
            speculate: tuned.speculate,
            update_tasks: tuned.update_tasks.clamp(1, BATCH_WORDS),
            dense_flops: 1e3 * tuned.dense as f64,
            wave_elements: tuned.least_wave.max((largest / 100).saturating_mul(tuned.wave)),
        }
    }

    /// Whether a front is large enough for the dense factorization.
    pub fn prefers_dense(self, node: &Node) -> bool {
        node.sizes.flops >= self.dense_flops * node.cols() as f64
    }

    /// The elements that a front is likely to take, with its padding.
    pub fn elements_of(self, node: &Node) -> usize {
        let Sizes { rows, of_front, .. } = node.sizes;
        let rectangle = rows * Layout::padded_leading_dimension(node.cols());
        if self.prefers_dense(node) {
            rectangle + 8
        } else {
            rectangle.min(of_front + rows * self.width) + 8
        }
    }

    /// The most rows and columns of a bundle's panel.
    pub fn tile(self) -> [usize; 2] {
        [self.height, self.width]
    }
}
