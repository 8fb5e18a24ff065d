//! Which points to try next.
//!
//! Each kernel is an arm with its own axes. An arm gets turns according to its best speed so far,
//! with credit for being little tried. Within it, the pool is the neighbours of its best points and
//! some random ones, and those are taken that the [model](crate::model) finds most promising.

use std::collections::HashSet;

use fastrand::Rng;
use tessal_core::{Queue, Result};

use crate::model;

/// An arm's first points are random, since the model needs something to go on.
const RANDOM_START: usize = 4;
/// An arm that has failed this often and never run is given up.
const MOST_FAILURES: usize = 48;
/// The most points of an arm that the model ranks at a time.
const POOL: usize = 400;

/// A value for each axis of an arm.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Point {
    pub arm: usize,
    pub values: Vec<u32>,
}

/// The state of the search in one class.
pub struct Search<'a> {
    /// The values along each axis of each arm, ascending.
    arms: Vec<Vec<&'a [u32]>>,
    is_valid: &'a dyn Fn(&Point) -> bool,
    /// Points that go before all others.
    seeds: Vec<Point>,
    tried: HashSet<Point>,
    /// The points that ran and their seconds, fastest first.
    timed: Vec<(Point, f64)>,
    rng: Rng,
    cpu: &'a Queue,
}

impl<'a> Search<'a> {
    pub fn new(
        arms: Vec<Vec<&'a [u32]>>,
        is_valid: &'a dyn Fn(&Point) -> bool,
        mut seeds: Vec<Point>,
        rng: Rng,
        cpu: &'a Queue,
    ) -> Self {
        let mut seen = HashSet::new();
        seeds.retain(|seed| is_valid(seed) && seen.insert(seed.clone()));
        Self { arms, is_valid, seeds, tried: HashSet::new(), timed: Vec::new(), rng, cpu }
    }

    /// Notes a point's time, or that it has none.
    pub fn record(&mut self, point: Point, seconds: Option<f64>) {
        self.tried.insert(point.clone());
        if let Some(seconds) = seconds {
            let place = self.timed.partition_point(|(_, other)| *other <= seconds);
            self.timed.insert(place, (point, seconds));
        }
    }

    /// The points that ran and their seconds, fastest first.
    pub fn ranking(&self) -> &[(Point, f64)] {
        &self.timed
    }

    /// Returns up to `count` untried points, the most promising first. An empty list means that the
    /// space is exhausted.
    pub fn propose(&mut self, count: usize) -> Result<Vec<Point>> {
        self.seeds.retain(|seed| !self.tried.contains(seed));
        let mut chosen = Vec::from_iter(self.seeds.iter().take(count).cloned());
        let mut pools = Vec::new();
        for arm in 0..self.arms.len() {
            pools.push((self.merit(arm), self.pool(arm)?));
        }
        while chosen.len() < count {
            pools.retain(|(merit, pool)| *merit > 0.0 && !pool.is_empty());
            let mut lot = self.rng.f64() * pools.iter().map(|(merit, _)| merit).sum::<f64>();
            let drawn = pools.iter_mut().find(|(merit, _)| {
                lot -= merit;
                lot <= 0.0
            });
            let Some((_, pool)) = drawn else { break };
            // Each turn gives the deviation another weight, so that the points of a round differ.
            let exploration = 2.0 * self.rng.f64();
            let promise = |index: &usize| pool[*index].1.0 + exploration * pool[*index].1.1;
            let best = (0..pool.len()).max_by(|i, j| promise(i).total_cmp(&promise(j)));
            let (point, _) = pool.swap_remove(best.expect("the pool is not empty"));
            if !chosen.contains(&point) {
                chosen.push(point);
            }
        }
        Ok(chosen)
    }

    fn timed_on(&self, arm: usize) -> impl Iterator<Item = &(Point, f64)> {
        self.timed.iter().filter(move |(point, _)| point.arm == arm)
    }

    /// Returns an arm's weight in the draw for the next turn.
    fn merit(&self, arm: usize) -> f64 {
        let Some((_, seconds)) = self.timed_on(arm).next() else {
            return f64::from(self.tried.iter().filter(|p| p.arm == arm).count() < MOST_FAILURES);
        };
        let credit = 1.0 + 3.0 / self.timed_on(arm).count() as f64;
        (credit * self.timed[0].1 / seconds).min(1.0).powi(6)
    }

    /// Returns some untried points of an arm, each with the predicted mean and deviation of its
    /// speed.
    fn pool(&mut self, arm: usize) -> Result<Vec<(Point, (f64, f64))>> {
        let axes = &self.arms[arm];
        let places = |point: &Point| {
            let place = |(axis, value): (&&[u32], &u32)| axis.partition_point(|v| v < value);
            Vec::from_iter(axes.iter().zip(&point.values).map(place))
        };
        let known = Vec::from_iter(self.timed_on(arm).map(|(p, time)| (places(p), 1.0 / time)));
        let (rng, mut pool, mut seen) = (&mut self.rng, Vec::new(), HashSet::new());
        for _ in 0..50 * POOL {
            let mut at = Vec::from_iter(axes.iter().map(|axis| rng.usize(..axis.len())));
            if known.len() >= RANDOM_START && rng.f64() < 0.8 {
                // Rules tie axes together, so a neighbour may differ in several.
                at.clone_from(&known[rng.usize(..3).min(rng.usize(..4))].0);
                for _ in 0..rng.usize(1..=4) {
                    let axis = rng.usize(..at.len());
                    at[axis] =
                        at[axis].saturating_add_signed([-2, -1, -1, 1, 1, 2][rng.usize(..6)]);
                }
            }
            let value = |(axis, &at): (&&[u32], &usize)| axis[at.min(axis.len() - 1)];
            let point = Point { arm, values: axes.iter().zip(&at).map(value).collect() };
            if seen.insert(point.clone()) && !self.tried.contains(&point) && (self.is_valid)(&point)
            {
                pool.push(point);
            }
            if pool.len() == POOL {
                break;
            }
        }
        let guesses = match known.len() {
            ..RANDOM_START => pool.iter().map(|_| (rng.f64(), 0.0)).collect(),
            _ => model::predict(self.cpu, &known, &Vec::from_iter(pool.iter().map(places)))?,
        };
        Ok(pool.into_iter().zip(guesses).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZES: &[u32] = &[1, 2, 4, 8, 16, 32];

    fn is_valid(point: &Point) -> bool {
        point.values[2] <= point.values[0] && point.values[3] <= point.values[1]
    }

    /// A model of a tiled product's time: ratios of parameters matter, one resource has a cliff,
    /// and the second arm is slower throughout. The least time is 1.
    fn seconds(point: &Point) -> f64 {
        let v = Vec::from_iter(point.values.iter().map(|&value| f64::from(value).log2()));
        let misses = [v[0] - v[2] - 2.0, v[1] - v[3] - 1.0, v[0] - 4.0, v[1] - 3.0, v[4] - 2.0];
        let cliff = if v[0] + v[1] + v[5] > 9.0 { 3.0 } else { 1.0 + 0.1 * (2.0 - v[5]).max(0.0) };
        misses
            .iter()
            .fold(cliff * (1 + point.arm) as f64, |time, miss| time * (1.0 + 0.15 * miss.abs()))
    }

    #[test]
    fn sixty_tries_beat_six_hundred_random_ones() {
        let cpu = Queue::open("cpu").unwrap();
        let mut searched = 0.0;
        let mut random = 0.0;
        for seed in 0..8 {
            let (arms, mut rng) = (vec![vec![SIZES; 6]; 2], Rng::with_seed(seed));
            let mut search = Search::new(arms, &is_valid, Vec::new(), rng.fork(), &cpu);
            for _ in 0..15 {
                for point in search.propose(4).unwrap() {
                    assert!(is_valid(&point));
                    search.record(point.clone(), Some(seconds(&point)));
                }
            }
            searched += search.ranking()[0].1;
            let points = std::iter::repeat_with(|| Point {
                arm: rng.usize(..2),
                values: (0..6).map(|_| SIZES[rng.usize(..6)]).collect(),
            });
            random += points.filter(is_valid).take(600).map(|p| seconds(&p)).fold(9.0, f64::min);
        }
        assert!(searched < random, "{searched} against {random}");
    }

    #[test]
    fn a_small_space_is_tried_once_over_with_the_seed_first() {
        let cpu = Queue::open("cpu").unwrap();
        let seed = Point { arm: 0, values: vec![3, 64] };
        let (arms, seeds) = (vec![vec![SIZES; 2]], vec![seed.clone()]);
        let mut search = Search::new(arms, &|_| true, seeds, Rng::new(), &cpu);
        let mut all = vec![];
        while let points @ [_, ..] = &search.propose(5).unwrap()[..] {
            for point in points {
                // Some fail.
                search.record(point.clone(), (point.values[0] > 1).then_some(1.0));
                all.push(point.clone());
            }
        }
        assert_eq!((&all[0], all.len(), HashSet::<_>::from_iter(&all).len()), (&seed, 37, 37));
    }
}
