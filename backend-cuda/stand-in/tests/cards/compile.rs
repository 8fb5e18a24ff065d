//! The kernels that each card's tables choose, given to real compilers.

use std::env;

use tessal_core::Queue;
use tessal_core::tuning::Entry;

use crate::machine::{Machine, function, real_nvrtc, refusals};

/// The oldest NVRTC that the manual claims.
const OLDEST: &str = "12.0";

/// The number of shares into which the portable entries are cut. Two sampling tests take one each.
const SHARES: usize = 5;

/// Which entries a test compiles, unless `STAND_IN_ALL` asks for all, in every precision.
#[derive(Clone, Copy, PartialEq)]
enum Sample {
    /// The first entry of each kernel that only CUDA has, and of QR, in one precision.
    Native,
    /// The entries of `Native`, and one precision of each other entry in the share of this number.
    AndShare(usize),
}

/// Compiles the kernels of a card with a version of NVRTC.
fn compile(card: &str, version: &str, sample: Sample) {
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
            // Counted from the end, the entries that all cards have get the same numbers. Counted
            // within a routine, they keep them when another routine gains an entry.
            let later = entries[index..].iter().filter(|later| later.routine() == entry.routine());
            let number = later.count() + entry.routine().bytes().map(usize::from).sum::<usize>();
            // The many fused entries differ only in their sizes.
            let shares = if tessal_launches::is_fused(entry) { 3 * SHARES } else { SHARES };
            let is_native = !matches!(entry.variant(), Some("portable" | "turns" | "overflow"));
            // The panel of QR stands for the kernels whose blocks wait for each other.
            let is_due = (is_native || entry.routine() == "geqrf") && is_first
                || sample == Sample::AndShare(number % shares);
            let all = entry.precisions();
            let turn = if tessal_launches::is_sparse_square(entry) { 1 } else { number / shares }
                % all.len();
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

macro_rules! compile_tests {
    ($($name:ident: $card:literal, $version:literal, $sample:expr;)+) => {$(
        #[test]
        #[ignore = "needs real compilers"]
        fn $name() {
            compile($card, $version, $sample);
        }
    )+};
}

// NVRTC 13 has dropped Pascal and Volta, and 12.0 is older than Blackwell. The tests whose names
// start with `sample` reach every branch of the kernels on the architecture and the compiler.
compile_tests! {
    sample_p100_with_12_0: "p100", "12.0", Sample::Native;
    sample_t4_with_13_0: "t4", "13.0", Sample::AndShare(0);
    sample_h100_pcie_with_12_0: "h100-pcie", "12.0", Sample::Native;
    sample_h100_with_13_0: "h100", "13.0", Sample::AndShare(1);
    sample_rtx3060_with_13_0: "rtx3060", "13.0", Sample::Native;
    p100_with_12_9: "p100", "12.9", Sample::Native;
    gtx1080_with_12_0: "gtx1080", "12.0", Sample::Native;
    gtx1080_with_12_9: "gtx1080", "12.9", Sample::Native;
    v100_with_12_0: "v100", "12.0", Sample::Native;
    v100_with_12_9: "v100", "12.9", Sample::Native;
    t4_with_12_0: "t4", "12.0", Sample::Native;
    a100_with_12_0: "a100", "12.0", Sample::Native;
    a100_with_13_0: "a100", "13.0", Sample::Native;
    rtx3060_with_12_0: "rtx3060", "12.0", Sample::Native;
    rtx4090_with_12_0: "rtx4090", "12.0", Sample::Native;
    rtx4090_with_13_0: "rtx4090", "13.0", Sample::Native;
    h100_mig_with_12_0: "h100-mig", "12.0", Sample::Native;
    h100_mig_with_13_0: "h100-mig", "13.0", Sample::Native;
    h100_pcie_with_13_0: "h100-pcie", "13.0", Sample::Native;
    h100_with_12_0: "h100", "12.0", Sample::Native;
    b200_with_12_9: "b200", "12.9", Sample::Native;
    b200_with_13_0: "b200", "13.0", Sample::Native;
    rtx5090_with_12_9: "rtx5090", "12.9", Sample::Native;
    rtx5090_with_13_0: "rtx5090", "13.0", Sample::Native;
}
