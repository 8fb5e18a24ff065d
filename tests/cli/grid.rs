//! The commands on several devices of one process. `.ci/mpi` runs them on several processes.

use tessal::c64;

use super::folder::Folder;
use super::{public, values};

#[test]
fn every_method_and_shape_gives_the_solution_and_the_figures_of_one_device() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(1));
    let general = Vec::from_iter((0..23 * 23).map(|_| rng.f64() - 0.5));
    let mirrored = |diagonal: f64| {
        let entry =
            |i: usize, j: usize| if i == j { diagonal } else { general[i.max(j) * 23 + i.min(j)] };
        Vec::from_iter((0..23 * 23).map(|at| entry(at / 23, at % 23)))
    };
    let (definite, indefinite) = (mirrored(9.0), mirrored(0.1));
    let cases = [
        (23, 23, &general, "lu"),
        (23, 23, &definite, "cholesky"),
        (23, 23, &indefinite, "lu"),
        (23, 9, &general, "qr"),
        (9, 23, &general, "qr"),
    ];
    for (rows, cols, a, method) in cases {
        folder.npy("a.npy", &[rows as u64, cols as u64], &a[..rows * cols]);
        folder.npy("b.npy", &[rows as u64, 5], &general[100..100 + 5 * rows]);
        let one =
            folder.run(&format!("solve a.npy b.npy -o one.mtx --json --method {method}")).json();
        let all = folder
            .run("solve a.npy b.npy -o all.mtx --json --device cpu,cpu,cpu,cpu,cpu,cpu --block 2")
            .json();
        assert_eq!(
            [&all["method"], &all["grid"], &all["rank"]],
            [&method.into(), &"2x3".into(), &one["rank"]]
        );
        assert!(all["backward_error"].as_f64().unwrap() <= 2.0 * f64::EPSILON, "{all}");
        for (key, slack) in [("rcond", 0.0), ("residual_norm", 1e-12)] {
            let [one, all] = [&one, &all].map(|report| report[key].as_f64().unwrap());
            assert!(
                (one - all).abs() <= 1e-9 * one + slack,
                "{key} is {all}, and on one device {one}"
            );
        }
        let [one, all] = ["one.mtx", "all.mtx"].map(|name| values(&folder.0.path().join(name)));
        assert!(one.len() == all.len() && one.iter().zip(all).all(|(x, y)| (x - y).abs() < 1e-10));
    }
}

#[test]
fn a_thin_matrix_gets_blocks_that_suit_its_length() {
    let folder = Folder::new();
    folder.npy("a.npy", &[400, 2], &Vec::from_iter((0..800).map(|at| f64::from(at).sin())));
    assert_eq!(folder.run("solve a.npy --device cpu,cpu --grid 2x1 --json").json()["block"], 200);
}

#[test]
fn a_complex_matrix_is_hermitian_only_if_all_its_mirror_images_are_conjugates() {
    let folder = Folder::new();
    for (corner, diagonal, method) in [(-1.0, 0.0, "cholesky"), (1.0, 0.0, "lu"), (-1.0, 1.0, "lu")]
    {
        let a = [
            c64::new(4.0, 0.0),
            c64::new(1.0, 1.0),
            c64::new(1.0, corner),
            c64::new(4.0, diagonal),
        ];
        folder.npy("a.npy", &[2, 2], &a);
        assert_eq!(folder.run("solve a.npy --device cpu,cpu --json").json()["method"], method);
    }
}

#[test]
fn a_fault_in_any_part_is_told_once_with_its_status() {
    let folder = Folder::new();
    folder.array("singular.mtx", "1 2; 2 4").array("skew.mtx", "1 2; 3 4").array("short.mtx", "1");
    folder.npy("nan.npy", &[2, 2], &[1.0, 0.0, 0.0, f64::NAN]);
    folder.npy("large.npy", &[2, 2], &[1.0, 1e300, 0.0, 1.0]);
    for (arguments, status, cause) in [
        ("singular.mtx", 1, "is singular in f64: pivot 2 is zero"),
        ("singular.mtx --method cholesky", 1, "pivot 2 is not positive"),
        ("skew.mtx --method cholesky", 2, "needs a symmetric"),
        ("nan.npy", 2, "nan.npy: entry (2, 2) is not finite (on rank 1)"),
        ("large.npy --precision f32", 2, "entry (1, 2) overflows f32"),
        ("skew.mtx short.mtx", 2, "the matrix has 2 rows"),
        ("missing.npy", 2, "missing.npy"),
        ("skew.mtx -o nowhere/x.npy", 2, "cannot write"),
        ("skew.mtx --method svd", 2, "a grid has the methods"),
        ("skew.mtx --grid 2x2", 2, "needs 4 ranks, but --device lists 2"),
    ] {
        let run = folder.run(&format!("solve {arguments} --device cpu,cpu"));
        assert_eq!(
            (run.status, &*run.stdout, run.stderr.lines().count()),
            (Some(status), "", 1),
            "{}",
            run.stderr
        );
        assert!(run.stderr.contains(cause), "{}", run.stderr);
    }
    assert_eq!(folder.run("eig skew.mtx --device cpu,cpu").status, Some(2));
    assert_eq!(folder.run("solve skew.mtx --block 1").status, Some(2));
}

#[test]
fn public_matrices_solve_on_the_processor_and_each_device_together() {
    let Some(matrices) = public::folder("matrices") else { return };
    for (device, file) in public::devices()
        .iter()
        .flat_map(|device| ["west0479.mtx", "494_bus.mtx"].map(|name| (device, name)))
    {
        let arguments = format!("solve {file} --device cpu,{device} --grid 2x1 --block 64 --json");
        let report = super::Run::of(&mut super::tessal(&matrices, &arguments)).json();
        assert!(
            report["backward_error"].as_f64().unwrap() < 1e-15 && report["host_fallbacks"] == 0,
            "{report}"
        );
    }
}

#[test]
fn the_benchmark_checks_a_grid_beside_one_device() {
    for routine in ["potrf", "getrf", "geqrf"] {
        let line = Folder::new()
            .run(&format!(
                "bench {routine} --size 50 --device cpu,cpu --block 8 --runs 1 --peer --json"
            ))
            .json();
        assert_eq!([&line["peer"], &line["grid"]], ["Tessal on one device", "1x2"]);
        assert!(
            line["error"].as_f64().unwrap() < 1.0 && line["sent_bytes"].as_u64().unwrap() > 0,
            "{line}"
        );
    }
}
