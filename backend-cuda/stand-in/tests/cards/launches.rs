//! Every routine on every card: no launch is refused, and no card falls off a cliff.

use tessal_conformance::Routine;
use tessal_core::tuning::{Entry, Shape};
use tessal_core::{Precision, Queue};

use crate::machine::{Launches, Machine, launches, refusals, supported_cards};

/// How many times the H100's launches another card may take.
const MOST_RATIO: usize = 3;

/// Shapes on both sides of what the cards can hold in their registers, in groups that each grow.
const SHAPES: &[&[[usize; 4]]] = &[
    &[
        [24, 24, 24, 1],
        [200, 200, 200, 1],
        [512, 512, 512, 1],
        [1024, 1024, 1024, 1],
        [1500, 1500, 1500, 1],
        [4096, 4096, 4096, 1],
        [9000, 9000, 9000, 1],
        [33_000, 33_000, 33_000, 1],
    ],
    &[[5000, 32, 32, 1], [14_000, 16, 16, 1], [32_000, 32, 32, 1], [1_000_000, 20, 20, 1]],
    &[[8000, 128, 128, 1], [30_000, 256, 256, 1], [60_000, 128, 128, 1], [130_000, 100, 100, 1]],
    &[[32, 32_000, 32, 1], [256, 30_000, 256, 1]],
    &[
        [48, 48, 48, 4],
        [64, 64, 64, 1000],
        [150, 150, 150, 300],
        [600, 600, 600, 8],
        [4000, 32, 32, 16],
    ],
];

/// Groups of one shape each, with sizes that are uniform in their logarithms, and whose matrices
/// fit in an H100's memory.
fn random_shapes(count: usize) -> Vec<Vec<[usize; 4]>> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut up_to = |most: usize| (most as f64).powf(rng.f64()) as usize;
    let shape = |index| {
        let (m, batch) = (16 * up_to(10_000), if index % 3 == 0 { up_to(300) } else { 1 });
        let n = if index % 2 == 0 { m } else { 8 * up_to(m / 8) };
        vec![[m, n, n, batch]]
    };
    let fits = |group: &Vec<[usize; 4]>| group[0][0] * group[0][1] * group[0][3] < 1 << 30;
    (0..).map(shape).filter(fits).take(count).collect()
}

fn total(launches: &Launches) -> usize {
    launches.values().sum()
}

/// How much is compared.
struct Extent {
    precisions: &'static [Precision],
    random_shapes: usize,
    /// Once a routine takes more launches than this on the H100, it is spared the rest of the
    /// group.
    most_launches: usize,
    /// Each problem goes to one in so many of the cards, in turn.
    period: usize,
}

fn compare_with_the_h100(extent: Extent) {
    let cards = Vec::from_iter(supported_cards().map(|card| &*card.name));
    Machine::new(&cards.join(",")).run(|| {
        let open = |index| Queue::open(&format!("cuda:{index}")).unwrap();
        let queues = Vec::from_iter((0..cards.len()).map(open));
        let h100 = &queues[cards.iter().position(|&card| card == "h100").unwrap()];
        let mut groups = random_shapes(extent.random_shapes);
        groups.extend(SHAPES.iter().map(|group| group.to_vec()));
        let (mut cliffs, mut turn, mut rng) = (Vec::new(), 0, fastrand::Rng::with_seed(1));
        let mut compare = |routine: &Routine, precision, [m, n, k, batch]: [usize; 4]| {
            let (name, shape) = (routine.name(), Shape::new(m, n, k, batch));
            let by_rows = [rng.bool(), rng.bool()];
            let count = |queue| launches(queue, name, precision, shape, by_rows).unwrap();
            let on_h100 = total(&count(h100));
            if on_h100 > extent.most_launches {
                return false;
            }
            turn = (turn + 1) % extent.period;
            for (card, queue) in cards.iter().zip(&queues).skip(turn).step_by(extent.period) {
                let (here, case) = (count(queue), format!("{m}x{n}x{k} batch {batch}"));
                if total(&here) > MOST_RATIO * on_h100 {
                    let counts = format!("{} for {on_h100}, {here:?}", total(&here));
                    cliffs.push(format!("{name} {precision} {case} on {card}: {counts}"));
                }
            }
            true
        };
        // What a routine that waits launches depends on results, and there are none.
        for routine in Routine::all().iter().filter(|routine| !routine.waits()) {
            // A routine of square matrices takes only the first size.
            let suits = |&&[m, n, ..]: &&[usize; 4]| routine.dimensions().len() > 1 || m == n;
            for &precision in extent.precisions.iter().filter(|p| routine.precisions().contains(p))
            {
                for group in &groups {
                    group.iter().filter(suits).all(|&shape| compare(routine, precision, shape));
                }
            }
        }
        assert!(cliffs.is_empty(), "{}", cliffs.join("\n"));
        assert_eq!(refusals(), 0);
    });
}

#[test]
fn eigenvalues_and_tall_panels_take_the_same_few_launches_on_every_card() {
    let cards = Vec::from_iter(supported_cards().map(|card| &*card.name));
    Machine::new(&cards.join(",")).run(|| {
        let problems = [("syevd-values", 1024, 1024), ("geqrf", 32_000, 32), ("getrf", 60_000, 64)];
        for (routine, m, n) in problems {
            for precision in [Precision::F32, Precision::F64, Precision::C32] {
                let count = |index| {
                    let queue = Queue::open(&format!("cuda:{index}")).unwrap();
                    total(
                        &launches(&queue, routine, precision, Shape::new(m, n, n, 1), [false; 2])
                            .unwrap(),
                    )
                };
                let counts = Vec::from_iter((0..cards.len()).map(count));
                let are_alike = counts.iter().all(|&count| count == counts[0] && count < 30);
                assert!(are_alike, "{routine} {precision} takes {counts:?} on {cards:?}");
            }
        }
    });
}

/// The shared memory of a pipelined kernel depends on how its inputs are stored.
#[test]
fn every_pipelined_entry_fits_its_cards_in_every_storage_order() {
    let cards = Vec::from_iter(supported_cards().map(|card| &*card.name));
    Machine::new(&cards.join(",")).run(|| {
        for index in 0..cards.len() {
            let queue = Queue::open(&format!("cuda:{index}")).unwrap();
            let is_pipelined = |entry: &&Entry| entry.param("step_k").is_some();
            for entry in queue.tuning().entries().iter().filter(is_pipelined) {
                let queue = queue.with_tuning(queue.tuning().forcing(entry));
                for &precision in entry.precisions() {
                    for by_rows in [[false, true], [true, false], [false; 2], [true; 2]] {
                        let shape = Shape::new(16, 16, 16, 1);
                        launches(&queue, entry.routine(), precision, shape, by_rows).unwrap();
                    }
                }
            }
        }
    });
}

#[test]
fn no_card_takes_over_three_times_the_launches_of_an_h100() {
    let precisions = &[Precision::F64];
    compare_with_the_h100(Extent { precisions, random_shapes: 0, most_launches: 100, period: 4 });
}

#[test]
#[ignore = "takes minutes"]
fn no_card_does_so_in_any_precision_or_at_random_shapes() {
    let precisions = Precision::ALL;
    compare_with_the_h100(Extent { precisions, random_shapes: 60, most_launches: 2000, period: 2 });
}
