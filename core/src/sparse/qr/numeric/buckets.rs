//! The schedule of one front's tiles, after Yeralan, Davis, Sid-Lakhdar and Ranka, ACM TOMS 44(2), 2017.
//!
//! Each tile of columns has a bucket, with the rows that start in it. In a round, bundles of a
//! bucket's rows are factored. A bundle's triangle stays in the bucket, and its other rows go on to
//! the next. So the zeros under the staircase are never touched, and many buckets work at once.
//! Buckets hold single rows rather than tiles of them, so that a dead column need only send one
//! more row on.

use std::mem::take;
use std::ops::Range;

use super::settings::Settings;
use crate::sparse::multifrontal::Node;
use crate::sparse::op::Bundle;
use crate::sparse::qr::reflectors::BundleBatch;

/// The buckets of one front. Rows have the numbers that their wave gives them, and the methods'
/// `lefts` has the first column of each.
pub(super) struct Buckets {
    settings: Settings,
    cols: usize,
    pivots: usize,
    buckets: Vec<Vec<u32>>,
    /// The first bucket that is not finished.
    first: usize,
    /// The rows of the front's triangle so far, from the top.
    pub finished: Vec<u32>,
}

/// The bundle that finishes a bucket.
#[derive(Clone, Copy)]
pub(super) struct LastBundle {
    /// The position of the bundle in its batch.
    pub index: usize,
    /// A bit for each of the bundle's columns that is a pivot.
    pub pivot_mask: u64,
    /// A bit for each pivot that is live unless values say otherwise.
    pub expected: u64,
}

impl Buckets {
    /// Puts each of a front's rows into the bucket of its first column.
    pub fn new(settings: Settings, node: &Node, rows: Range<usize>, lefts: &[u32]) -> Self {
        let (cols, pivots) = (node.cols(), node.pivots.len());
        let mut buckets = vec![Vec::new(); cols.div_ceil(settings.width)];
        rows.for_each(|row| buckets[lefts[row] as usize / settings.width].push(row as u32));
        Self { settings, cols, pivots, buckets, first: 0, finished: Vec::new() }
    }

    /// Whether any work is left, once the buckets that need none are passed over.
    pub fn is_busy(&mut self, lefts: &[u32]) -> bool {
        while let Some(rows) = self.buckets.get_mut(self.first) {
            if rows.len() <= self.settings.height {
                rows.sort_by_key(|&row| lefts[row as usize]);
            }
            let is_triangle = rows.is_sorted_by(|&x, &y| lefts[x as usize] < lefts[y as usize]);
            if !is_triangle
                || rows.first().is_some_and(|&row| (lefts[row as usize] as usize) < self.pivots)
            {
                return true;
            }
            self.finished.append(rows);
            self.first += 1;
        }
        false
    }

    /// Adds the bundles of a round, for a front that is busy. Returns the first bucket's last
    /// bundle if the round has it, and that must then be [settled](Self::settle).
    pub fn round(&mut self, lefts: &mut [u32], batch: &mut BundleBatch) -> Option<LastBundle> {
        let Settings { width, height, look_ahead, .. } = self.settings;
        // The rows that leave one bucket arrive in the next after its bundles are made. `coming`
        // counts them.
        let (mut last, mut arriving, mut coming) = (None, Vec::new(), 0);
        for tile in self.first..self.buckets.len() {
            let (start, is_first) = (tile * width, tile == self.first);
            let (cols, len) = (width.min(self.cols - start), self.buckets[tile].len());
            if is_first && len <= height {
                last = Some(self.finish(lefts, batch));
                coming = len.saturating_sub(cols);
                continue;
            }
            // Only a full bundle is worth its work, or one that lets the bucket be finished a round
            // sooner.
            let (full, rest) = (len / height, len % height);
            let next = |rest: usize| full * cols + rest + coming;
            let bundled =
                match is_first || (rest > cols && next(rest) > height && next(cols) <= height) {
                    _ if !is_first && !look_ahead => 0,
                    true => len,
                    false => len - rest,
                };
            let (mut leaving, bundles) = (Vec::new(), bundled.div_ceil(height));
            if bundles > 0 {
                let rows = take(&mut self.buckets[tile]);
                for bundle in
                    (0..bundles).map(|k| &rows[k * bundled / bundles..(k + 1) * bundled / bundles])
                {
                    batch.add(bundle, start..start + cols, 0, self.cols);
                    let (triangle, others) = bundle.split_at(cols.min(bundle.len()));
                    (start as u32..)
                        .zip(triangle)
                        .for_each(|(left, &row)| lefts[row as usize] = left);
                    others.iter().for_each(|&row| lefts[row as usize] = (start + cols) as u32);
                    self.buckets[tile].extend(triangle);
                    leaving.extend(others);
                }
                self.buckets[tile].extend(&rows[bundled..]);
            }
            self.buckets[tile].append(&mut arriving);
            (coming, arriving) = (leaving.len(), leaving);
        }
        last
    }

    /// Adds the bundle that takes all rows of the first bucket.
    fn finish(&self, lefts: &[u32], batch: &mut BundleBatch) -> LastBundle {
        let (rows, start) = (&self.buckets[self.first], self.first * self.settings.width);
        let end = self.cols.min(start + self.settings.width);
        let pivots = self.pivots.clamp(start, end) - start;
        let (mut pivot_mask, mut expected) = (0, 0u64);
        for j in 0..pivots {
            let head = rows.get(expected.count_ones() as usize);
            expected |=
                u64::from(head.is_some_and(|&row| lefts[row as usize] as usize <= start + j)) << j;
            pivot_mask |= 1 << j;
        }
        LastBundle { index: batch.add(rows, start..end, pivots, self.cols), pivot_mask, expected }
    }

    /// Finishes the first bucket, now that the mask of its last bundle's `live` pivots is known.
    pub fn settle(&mut self, bundle: &Bundle, live: u64, lefts: &mut [u32]) {
        let (mut rows, start) =
            (take(&mut self.buckets[self.first]).into_iter(), bundle.first as u32);
        for (j, row) in
            (0..bundle.cols).filter(|&j| j >= bundle.tested || live >> j & 1 == 1).zip(&mut rows)
        {
            lefts[row as usize] = lefts[row as usize].max(start + j as u32);
            self.finished.push(row);
        }
        self.first += 1;
        if let Some(next) = self.buckets.get_mut(self.first) {
            next.extend(rows.inspect(|&row| lefts[row as usize] = start + bundle.cols as u32));
        }
    }
}
