//! Every routine on every card: no launch is refused, and no card falls off a cliff.

use tessal_conformance::Routine;
use tessal_core::tuning::Shape;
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

fn total(launches: &Launches) -> usize {
    launches.values().sum()
}

/// Compares the cards with the H100 in some precisions. Once a routine takes more than
/// `most_launches` on the H100, it is spared the larger shapes of the group. Each problem goes to
/// one in every `period` cards, in turn.
fn compare_with_the_h100(precisions: &[Precision], most_launches: usize, period: usize) {
    let cards = Vec::from_iter(supported_cards().map(|card| &*card.name));
    Machine::new(&cards.join(",")).run(|| {
        let queues = Vec::from_iter((0..cards.len()).map(|index| Queue::open(&format!("cuda:{index}")).unwrap()));
        let h100 = &queues[cards.iter().position(|&card| card == "h100").unwrap()];
        let (mut cliffs, mut turn) = (Vec::new(), 0);
        // What a routine that waits launches depends on results, and there are none.
        for routine in Routine::all().iter().filter(|routine| !routine.waits()) {
            for &precision in routine.precisions().iter().filter(|precision| precisions.contains(precision)) {
                for group in SHAPES {
                    for &[m, n, k, batch] in *group {
                        let shape = Shape::new(m, n, k, batch);
                        // A routine of square matrices takes only the first size.
                        if routine.dimensions().len() == 1 && m != n {
                            continue;
                        }
                        let count = |queue| launches(queue, routine.name(), precision, shape).unwrap();
                        let on_h100 = total(&count(h100));
                        if on_h100 > most_launches {
                            break;
                        }
                        turn = (turn + 1) % period;
for (card, queue) in cards.iter().zip(&queues).skip(turn).step_by(period) {
                            let here = count(queue);
                            if total(&here) > MOST_RATIO * on_h100 {
                                cliffs.push(format!("{} {precision} {m}x{n}x{k} batch {batch} on {card}: {} for {on_h100}, {here:?}", routine.name(), total(&here)));
                            }
                        }
                    }
                }
            }
        }
        assert!(cliffs.is_empty(), "{}", cliffs.join("\n"));
        assert_eq!(refusals(), 0);
    });
}

#[test]
fn no_card_takes_over_three_times_the_launches_of_an_h100() {
    compare_with_the_h100(&[Precision::F64], 300, 4);
}

#[test]
#[ignore = "takes minutes"]
fn no_card_does_so_in_any_precision_at_the_largest_sizes() {
    compare_with_the_h100(Precision::ALL, 20_000, 1);
}
