//! `tessal check` and `tessal bench`, as a script sees them.

use std::fs;
use std::path::Path;
use std::process::Output;

use serde_json::Value;

fn tessal(folder: &Path, line: &str) -> Output {
    crate::tessal(folder, line).output().unwrap()
}

#[track_caller]
fn json_lines(folder: &Path, line: &str) -> Vec<Value> {
    let output = tessal(folder, &format!("{line} --json"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let text = String::from_utf8(output.stdout).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[track_caller]
fn assert_refused(folder: &Path, line: &str, status: i32, cause: &str) {
    let output = tessal(folder, line);
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(status), "{line}: {message}");
    assert!(message.contains(cause) && output.stdout.is_empty(), "{line}: {message}");
}

#[test]
fn check_reports_as_json_and_junit() {
    let folder = tempfile::tempdir().unwrap();
    let line = "check gemm potrf --precision c32 --seed 3 --effort quick --junit out.xml";
    let summary = &json_lines(folder.path(), line)[0];
    assert!(["failed", "skipped", "host_fallbacks"].iter().all(|&key| summary[key] == 0));
    let routines = summary["routines"].as_array().unwrap();
    assert_eq!(Vec::from_iter(routines.iter().map(|part| &part["routine"])), ["gemm", "potrf"]);
    let junit = fs::read_to_string(folder.path().join("out.xml")).unwrap();
    assert_eq!(summary["passed"], junit.matches("<testcase ").count());
    assert!(junit.contains("c32 random cases"), "{junit}");
}

#[test]
fn a_routine_answers_to_its_other_spellings() {
    let folder = tempfile::tempdir().unwrap();
    for (given, name) in [("heevd", "syevd"), ("ungqr", "orgqr"), ("hemv", "hemv")] {
        let line = format!("bench {given} --precision c32 --size 4 --runs 1");
        assert_eq!(json_lines(folder.path(), &line)[0]["routine"], name);
    }
}

#[test]
fn bad_usage_is_status_2_and_a_missing_device_3() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("bad.toml"), "version = 9").unwrap();
    for (line, status, cause) in [
        ("check gemn", 2, "gemm"),
        ("check getrf --precision f16", 2, "no check has one of these routines"),
        ("check --effort hard", 2, "quick, standard or thorough"),
        ("check --device cpu:7", 3, "cpu:7"),
        ("bench", 2, "ROUTINE"),
        ("bench gemm --size 0", 2, "MxNxK"),
        ("bench gemm --size 1x2x3x4", 2, "MxNxK"),
        ("bench potrf --size 4x5", 2, "order"),
        ("bench getrf --precision bf16", 2, "getrf has no precision bf16"),
        ("bench potrf --size 9..8", 2, "L at most N"),
        ("bench getri --size 8..9", 2, "takes no range of sizes"),
        ("bench gemm --size 8..9 --transpose T", 2, "--transpose"),
        ("bench potrf --batch 0", 2, "fill"),
        ("tune --batched --device cpu -o none.toml", 2, "nothing to tune"),
        ("compile", 2, "ROUTINE"),
        ("compile getrf --precision f16", 2, "getrf has no precision f16"),
        ("compile gemm --size 0", 2, "--size"),
        ("bench gemm --runs 0", 2, "--runs"),
        ("bench axpy --calls 0", 2, "--calls"),
        ("bench axpy --size 4x5", 2, "length"),
        ("bench spmv --size 4000000000", 3, "out of memory"),
        ("bench potrf --transpose T", 2, "takes --transpose"),
        ("bench gemm --spectrum geometric", 2, "takes --spectrum"),
        ("bench syevd --condition 10", 2, "without --spectrum"),
        ("bench --tuning bad.toml gemm --plot bad.toml", 2, "would replace an input"),
        ("bench gemm --size 2..4 --batch 18446744073709551615", 3, "out of memory"),
        ("tune --show --bare", 2, "--bare"),
        ("bench gemm --tuning none.toml", 2, "none.toml"),
        ("bench gemm --tuning bad.toml", 2, "version 9"),
        ("bench getrs --size 4000000000", 3, "out of memory"),
    ] {
        assert_refused(folder.path(), line, status, cause);
    }
}

#[test]
fn bench_prints_a_line_for_each_case() {
    let line = "bench gemm getrf --precision f32,c64 --size 24 --size 30x20 --transpose NN,TN --batch 2 --runs 1";
    let lines = json_lines(Path::new("."), line);
    assert_eq!(lines.len(), 2 * 2 * 2 + 2 * 2);
    let product = &lines[3];
    let case = ["routine", "precision", "size", "transpose"].map(|key| &product[key]);
    assert_eq!(case, ["gemm", "f32", "30x20x20", "TN"]);
    let number = |key| product[key].as_f64().unwrap();
    let flops = number("gflops") * 1e9 * number("seconds");
    assert!((flops / (number("batch") * 2.0 * 30.0 * 20.0 * 20.0) - 1.0).abs() < 1e-9);
    assert!(number("error") > 0.0 && number("error") < 1.0);
    assert!(number("peak_bytes") >= 2.0 * 4.0 * 1600.0);
    assert!(
        ["peer", "peer_seconds", "ratio"].iter().all(|&key| product.get(key) == Some(&Value::Null))
    );
}

#[test]
fn a_suite_takes_the_place_of_routines_and_their_options() {
    let folder = crate::folder::Folder::new();
    folder.array("a.mtx", "1 2 3; 4 5 7");
    let run = folder.run("bench --suite sparse --matrix a.mtx --json");
    let size = |line| serde_json::from_str::<serde_json::Value>(line).unwrap()["matrix"].clone();
    assert_eq!(
        Vec::from_iter(run.stdout.lines().map(size)),
        [serde_json::Value::Null, "a.mtx".into()]
    );
    for arguments in
        ["gemm --suite", "--suite --size 8", "--suite batched", "--suite --device cpu,cpu"]
    {
        assert_eq!(folder.run(&format!("bench {arguments}")).status, Some(2), "{arguments}");
    }
}

#[test]
fn bench_transposes_what_it_can_and_counts_a_band() {
    let line = "bench gbmv ger --size 10x2 --transpose N,NT,T --calls 3 --runs 1";
    let lines = json_lines(Path::new("."), line);
    let transposes = Vec::from_iter(lines.iter().map(|line| line["transpose"].as_str()));
    assert_eq!(transposes, [Some("N"), Some("T"), None]);
    let number = |key| lines[0][key].as_f64().unwrap();
    let elements = 10.0 + 2.0 * (9.0 + 8.0);
    assert!((number("gflops") * 1e9 * number("seconds") / (2.0 * elements) - 1.0).abs() < 1e-9);
    assert_eq!(lines[0]["calls"], 3);
}

#[test]
fn bench_sweeps_tunings_and_plots_their_names_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["a&b.toml", "plain.toml"];
    for (file, block) in files.iter().zip([4, 16]) {
        let table = format!(
            "version = 2\n[[entry]]\nroutine = 'getrf'\nparams = {{ block = {block}, leaf = 2 }}"
        );
        fs::write(folder.path().join(file), table).unwrap();
    }
    let line =
        "bench getrf --size 40,64 --runs 2 --tuning a&b.toml --tuning plain.toml --plot out.svg";
    let lines = json_lines(folder.path(), line);
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["tuning"])), files.repeat(2));
    assert_ne!(lines[2]["error"], lines[3]["error"], "other blocks round otherwise");
    let svg = fs::read_to_string(folder.path().join("out.svg")).unwrap();
    assert!(svg.contains("a&amp;b.toml") && svg.contains("<polyline"), "{svg}");
}

#[test]
fn bench_fills_and_mixes_batches_and_plots_the_time_of_a_member() {
    let folder = tempfile::tempdir().unwrap();
    let lines =
        json_lines(folder.path(), "bench potrf --size 2,1..3 --batch fill --runs 1 --plot out.svg");
    assert_eq!([&lines[0]["size"], &lines[1]["size"]], ["2", "1..3"]);
    let number = |key| lines[1][key].as_f64().unwrap();
    let flops = number("gflops") * 1e9 * number("seconds") / number("batch");
    assert!(number("batch") == 262_144.0 && (flops - (1.0 + 8.0 + 27.0) / 9.0).abs() < 0.05);
    assert!(fs::read_to_string(folder.path().join("out.svg")).unwrap().contains("ns a member"));
}

#[test]
fn compile_takes_every_routine_and_leaves_nothing_for_a_later_run() {
    let folder = tempfile::tempdir().unwrap();
    let all = tessal_conformance::Routine::all().iter();
    for precision in [tessal::Precision::F32, tessal::Precision::C32] {
        let routines = all.clone().filter(|routine| {
            routine.precisions().iter().find(|p| !p.is_half()) == Some(&precision)
        });
        let names = Vec::from_iter(routines.map(|routine| routine.name()));
        let line =
            format!("compile {} --precision {precision} --size 3 --batch 2", names.join(" "));
        assert_eq!(json_lines(folder.path(), &line).len(), names.len());
    }
    if tessal::registry::open("opencl").is_ok() {
        let kernels_after = |line: &str| {
            let mut command = crate::tessal(
                folder.path(),
                &format!("{line} --precision f32 --device opencl --json"),
            );
            crate::Run::of(command.env("TESSAL_CACHE", "kernels")).json();
            let names = fs::read_dir(folder.path().join("kernels"))
                .unwrap()
                .map(|file| file.unwrap().file_name());
            names.filter(|name| name.to_string_lossy().starts_with("tessal_gemv")).count()
        };
        let ahead = kernels_after("compile gemv --size 30");
        assert!(
            ahead > 0 && kernels_after("bench gemv --size 17x29 --transpose T --runs 1") == ahead
        );
    }
}

#[test]
#[cfg(not(feature = "peers"))]
fn a_peer_needs_its_feature() {
    assert_refused(Path::new("."), "bench gemm --peer", 2, "--features peers");
}

/// This test needs OpenBLAS.
#[test]
#[cfg(feature = "peers")]
fn openblas_gives_the_same_answers() {
    let (all, real, complex) = ("f32,f64,c32,c64", "f32,f64", "c32,c64");
    for (routines, size, precisions) in [
        ("axpy scal copy swap dot asum nrm2 iamax iamin rot", "33", all),
        ("symv trmv tpmv trsv tpsv syr potrf", "33", all),
        ("spmv syr2 spr spr2", "33", real),
        ("dotc hemv hpmv her her2 hpr hpr2", "33", complex),
        ("gemv gbmv tbmv tbsv ger", "33x20", all),
        ("gemm symm syrk herk syr2k syrkx trmm trsm potrs getrf getrs", "33x20", all),
        ("sbmv", "33x20", real),
        ("hbmv geru gerc hemm her2k herkx", "33x20", complex),
    ] {
        let is_transposable =
            |name| tessal_conformance::Routine::named(name).unwrap().transposable() > 0;
        let transpose =
            if routines.split(' ').any(is_transposable) { "--transpose NT,TN" } else { "" };
        let options = format!("--size {size} --precision {precisions} --runs 1 {transpose}");
        for line in json_lines(Path::new("."), &format!("bench {routines} {options} --peer")) {
            assert!(
                line["peer"].as_str().is_some_and(|peer| peer.starts_with("OpenBLAS")),
                "{line}"
            );
            let [ours, theirs, ratio] =
                ["seconds", "peer_seconds", "ratio"].map(|key| line[key].as_f64().unwrap());
            assert!((ratio * ours / theirs - 1.0).abs() < 1e-9);
        }
    }
    let batched = json_lines(Path::new("."), "bench potrf --size 8 --batch 2 --runs 1 --peer");
    assert!(batched[0]["peer"].is_null());
}
