//! The kernels that each card's tables choose, given to real compilers.

use std::env;

use tessal_core::Queue;
use tessal_core::tuning::Entry;

use crate::machine::{Machine, function, real_nvrtc, refusals};

/// The number of tests that share the entries out among them, if they take only a sample.
const SHARES: usize = 6;

/// Compiles the kernels of a card with a version of NVRTC. With `STAND_IN_ALL` set, that is every
/// entry in every precision. Otherwise it is one precision of every entry in this test's `share`,
/// and of the first entry of each kernel that is written for certain instructions.
fn compile(card: &str, version: &str, share: usize) {
    Machine::new(card).with("STAND_IN_REAL_NVRTC", real_nvrtc(version)).run(|| {
        let queue = Queue::open("cuda").unwrap();
        let wants_all = env::var_os("STAND_IN_ALL").is_some();
        let entries = Vec::from_iter(
            queue.tuning().entries().iter().filter(|entry| entry.variant().is_some()),
        );
        for (index, &entry) in entries.iter().enumerate() {
            let kernel =
                |entry: &Entry| (entry.routine().to_owned(), entry.variant().map(str::to_owned));
            let is_first = entries[..index].iter().all(|earlier| kernel(earlier) != kernel(entry));
            // Counted from the end, the entries that all cards share have the same numbers.
            let is_due = (entries.len() - index) % SHARES == share
                || is_first && entry.variant() != Some("portable");
            let all = entry.precisions();
            let turn = (index + share) % all.len();
            let precisions = if wants_all {
                all
            } else if is_due {
                &all[turn..=turn]
            } else {
                &[]
            };
            let forced = queue.with_tuning(queue.tuning().forcing(entry));
            for &precision in precisions {
                tessal_launches::launch(&forced, entry, precision)
                    .unwrap_or_else(|error| panic!("{error}"));
            }
        }
        assert_eq!((queue.host_fallbacks(), refusals()), (0, 0));
        // SAFETY: that is the function's type, and one compiler has built both sides.
        let spills = unsafe { function::<fn() -> Vec<String>>("stand_in_spills")() };
        assert!(spills.is_empty() || version == OLDEST, "{}", spills.join("\n"));
    });
}

/// The oldest NVRTC that the manual claims.
const OLDEST: &str = "12.0";

macro_rules! compile_tests {
    ($($name:ident: $card:literal, $version:literal, $share:expr;)+) => {$(
        #[test]
        #[ignore = "needs real compilers"]
        fn $name() {
            compile($card, $version, $share);
        }
    )+};
}

// NVRTC 13 has dropped Pascal and Volta, and 12.0 is older than Blackwell. The tests whose names
// start with `sample` reach every branch of the kernels on the architecture and the compiler.
compile_tests! {
    sample_p100_with_12_0: "p100", "12.0", 0;
    sample_t4_with_13_0: "t4", "13.0", 1;
    sample_a100_with_12_0: "a100", "12.0", 2;
    sample_h100_pcie_with_12_0: "h100-pcie", "12.0", 3;
    sample_h100_with_13_0: "h100", "13.0", 4;
    sample_rtx5090_with_13_0: "rtx5090", "13.0", 5;
    p100_with_12_9: "p100", "12.9", 0;
    gtx1080_with_12_0: "gtx1080", "12.0", 1;
    gtx1080_with_12_9: "gtx1080", "12.9", 2;
    v100_with_12_0: "v100", "12.0", 3;
    v100_with_12_9: "v100", "12.9", 4;
    t4_with_12_0: "t4", "12.0", 5;
    a100_with_13_0: "a100", "13.0", 0;
    rtx3060_with_12_0: "rtx3060", "12.0", 1;
    rtx3060_with_13_0: "rtx3060", "13.0", 2;
    rtx4090_with_12_0: "rtx4090", "12.0", 3;
    rtx4090_with_13_0: "rtx4090", "13.0", 4;
    h100_mig_with_12_0: "h100-mig", "12.0", 5;
    h100_mig_with_13_0: "h100-mig", "13.0", 0;
    h100_pcie_with_13_0: "h100-pcie", "13.0", 1;
    h100_with_12_0: "h100", "12.0", 2;
    b200_with_12_9: "b200", "12.9", 3;
    b200_with_13_0: "b200", "13.0", 4;
    rtx5090_with_12_9: "rtx5090", "12.9", 5;
}
