//! Finding and describing devices.

use tessal_core::device::Info;
use tessal_core::registry::Backend;
use tessal_core::{Precision, Queue, Result, registry};

use crate::installation::Installation;

fn backend() -> &'static Backend {
    registry::backends().into_iter().find(|backend| backend.name() == "hip").unwrap()
}

fn devices() -> Result<Vec<Info>> {
    backend().devices()
}

/// Asserts that the GPUs that are left out have reasons that contain these texts.
fn assert_left_out(expected: &[&str]) {
    let reasons = Vec::from_iter(backend().left_out().iter().map(ToString::to_string));
    let matches = reasons.iter().zip(expected).all(|(reason, text)| reason.contains(text));
    assert!(reasons.len() == expected.len() && matches, "{reasons:?}");
}

fn is_described_by(major: u32) {
    Installation::new(major, "gfx90a:sramecc+:xnack-,gfx1030").run(|| {
        let devices = devices().unwrap();
        let names = devices.iter().map(|info| [&*info.name, &info.architecture]);
        assert_eq!(Vec::from_iter(names), [["hip:0", "gfx90a"], ["hip:1", "gfx1030"]]);
        for (info, wave) in devices.iter().zip([64, 32]) {
            assert_eq!((&*info.model, &*info.vendor), ("Stand-in", "amd"));
            assert_eq!(info.memory_bytes, 4 << 30);
            let queue = Queue::open(&info.name).unwrap();
            let gemv = queue.tuning().entries().iter().find(|entry| entry.routine() == "gemv");
            assert_eq!(gemv.unwrap().param("run"), Some(wave));
        }
        assert_eq!(Queue::best().unwrap().info().name, "hip:0");
        assert_left_out(&[]);
    });
}

#[test]
fn rocm_5_describes_its_devices() {
    is_described_by(5);
}

#[test]
fn rocm_6_describes_its_devices() {
    is_described_by(6);
}

#[test]
fn rocm_7_describes_its_devices() {
    is_described_by(7);
}

#[test]
fn a_machine_without_a_gpu_says_so() {
    Installation::new(6, "").run(|| {
        let reason = devices().unwrap_err().to_string();
        assert!(reason.contains("HIP 6.2 finds no AMD GPU"), "{reason}");
        assert_left_out(&[]);
    });
}

#[test]
fn a_target_that_the_compiler_lacks_is_refused() {
    Installation::new(6, "gfx9999:xnack-").run(|| {
        let reason = devices().unwrap_err().to_string();
        assert!(reason.contains("cannot compile for `gfx9999`"), "{reason}");
    });
}

#[test]
fn a_refused_device_does_not_hide_the_others() {
    Installation::new(6, "gfx9999,gfx1100").run(|| {
        assert_eq!(Vec::from_iter(devices().unwrap().iter().map(Info::index)), [1]);
        assert_left_out(&["hip:0: the hipRTC of ROCm 6.2 cannot compile for `gfx9999`"]);
    });
}

#[test]
fn without_hiprtc_every_gpu_is_left_out() {
    Installation::new(7, "gfx942,gfx1100").without("libhiprtc").run(|| {
        assert!(devices().is_err());
        assert_left_out(&["hip:0: libhiprtc.so.7 was not found", "hip:1: libhiprtc.so.7"]);
    });
}

#[test]
fn a_runtime_of_an_unknown_version_leaves_its_gpus_out() {
    Installation::new(7, "gfx942").with_variable("STAND_IN_ROCM", "8").run(|| {
        assert_left_out(&["HIP is of version 8.2"]);
    });
}

#[test]
fn mfma_is_offered_only_where_it_exists_and_is_in_no_shipped_table() {
    Installation::new(6, "gfx90a,gfx942,gfx1030,gfx1100").run(|| {
        for (index, offered) in [Precision::FIELDS, Precision::ALL, &[], &[]].iter().enumerate() {
            let queue = Queue::open(&format!("hip:{index}")).unwrap();
            let (spaces, entries) = (queue.tuning().spaces(), queue.tuning().entries());
            let mfma = spaces.iter().find(|space| space.variant() == Some("mfma"));
            assert_eq!(mfma.map_or(&[][..], |space| space.precisions()), *offered);
            assert!(entries.iter().all(|entry| entry.variant() != Some("mfma")));
        }
    });
}
