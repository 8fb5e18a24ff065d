//! `tessal tune`, and the files that it keeps.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::{Run, tessal};

/// Blocks that any others beat, and an entry for a device that is not there.
const SLOW: &str = r#"# My notes.
version = 2

# Far too small.
[[entry]]
routine = "gemm"
variant = "cpu_packed"
params = { mc = 1, kc = 4, nc = 1 }

[[entry]]
scope = { model = "Another" }
routine = "gemm"
variant = "its by_user"
"#;

/// The binary, with the user's tuning file named.
fn with_file(folder: &Path, file: &str, arguments: &str) -> Command {
    let mut command = tessal(folder, arguments);
    command.env("TESSAL_TUNING", file);
    command
}

/// The entries of gemm in f32 that come from a file.
fn in_force(folder: &Path, file: &str) -> Vec<Value> {
    let run = Run::of(&mut with_file(folder, file, "tune --show gemm --precision f32 --json"));
    assert_eq!((run.status, &*run.stderr), (Some(0), ""));
    let entries = run.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    entries.filter(|entry| entry["source"] == "file" && entry["path"] == file).collect()
}

#[test]
fn results_are_kept_as_they_come_and_can_be_shipped() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let line = "tune gemm --precision f32 --budget 12 --json";
    fs::write(folder.join("mine.toml"), SLOW).unwrap();
    let mut tuner = with_file(folder, "mine.toml", line);
    // On a busy machine the wait for a second thread would take longer than any product.
    let mut tuner = tuner.env("RAYON_NUM_THREADS", "1").stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(tuner.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    tuner.kill().and_then(|()| tuner.wait()).unwrap();

    let row: Value = serde_json::from_str(&first).unwrap();
    assert_eq!(row["routine"], "gemm");
    assert!(row["after_seconds"].as_f64() < row["before_seconds"].as_f64(), "{row}");
    let text = fs::read_to_string(folder.join("mine.toml")).unwrap();
    assert!(SLOW.lines().all(|line| text.contains(line)), "{text}");
    let entries = in_force(folder, "mine.toml");
    let [tuned, .., by_user] = &entries[..] else { panic!("{entries:?}") };
    assert!(tuned["measured_on"].is_string() && tuned["params"]["kc"].as_u64() > Some(4));
    assert!(by_user["measured_on"].is_null() && by_user["params"]["kc"] == 4);

    // A second export replaces the first.
    fs::write(folder.join("table.toml"), "version = 2\nscope.kind = 'cpu'\n").unwrap();
    for _ in 0..2 {
        let run = Run::of(&mut with_file(folder, "mine.toml", "tune --export table.toml"));
        assert_eq!(run.status, Some(0), "{}", run.stderr);
        let shipped = in_force(folder, "table.toml");
        assert_eq!((shipped.len(), &shipped[0]["params"]), (entries.len() - 1, &tuned["params"]));
    }
    assert!(!fs::read_to_string(folder.join("table.toml")).unwrap().contains("model"));

    let foreign = "version = 2\nscope.backend = 'cuda'\n";
    fs::write(folder.join("table.toml"), foreign).unwrap();
    let run = Run::of(&mut with_file(folder, "mine.toml", "tune --export table.toml"));
    assert!(run.status == Some(2) && run.stderr.contains("leaves out cpu"), "{}", run.stderr);
    assert_eq!(fs::read_to_string(folder.join("table.toml")).unwrap(), foreign);
}

#[cfg(target_os = "linux")]
#[test]
fn the_usual_file_is_made_and_then_found() {
    let folder = tempfile::tempdir().unwrap();
    let run = |arguments| {
        let mut command = tessal(folder.path(), arguments);
        Run::of(command.env_remove("TESSAL_TUNING").env("XDG_CONFIG_HOME", folder.path()))
    };
    let tuned = run("tune trtri --precision f32 --budget 0.1");
    assert!(tuned.status == Some(0) && !tuned.stderr.contains("warning"), "{}", tuned.stderr);
    let path = folder.path().join("tessal/tuning.toml");
    assert!(fs::read_to_string(&path).unwrap().starts_with("version = 2"));
    // As an editor on Windows saves it.
    fs::write(&path, format!("\u{feff}{}", SLOW.replace('\n', "\r\n"))).unwrap();
    assert!(run("tune --show").stdout.contains(&format!("from {}, not measured", path.display())));
}

#[test]
fn a_faulty_file_is_named_passed_over_and_never_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let second = |entry: &str| {
        format!("version = 2\n[[entry]]\nroutine = 'trsm'\nparams.leaf = 8\n[[entry]]\n{entry}\n")
    };
    let gemm = |rest: &str| second(&format!("routine = 'gemm'\n{rest}"));
    let portable = "variant = 'portable'\nparams = { tile_m = 30, tile_n = 32, tile_k = 8, \
                    threads_m = 8, threads_n = 8, stages = 1 }";
    for (text, cause) in [
        (second("routine = 'gem'"), "entry 2, line 5: there is no routine `gem`"),
        (second("routine = 'gem"), "entry 2, line 6: "),
        (second("routine = 'potrf'\nparams.block = 0"), "entry 2, line 5: `block` is 0"),
        (second("routine = 'potrf'\nparams.blok = 8"), "has no parameter `blok`"),
        (second("routine = 'potrf'\nparams.block = -8"), "entry 2, line 7: "),
        (second("routine = 'ger'"), "ger needs a `variant`"),
        (gemm("variant = 'packd'"), "cpu has no kernel `packd` of gemm"),
        (gemm("precisions = ['f65']"), "entry 2, line 7: "),
        (gemm("variant = 'cpu_packed'\nparams.mc = 8"), "needs the parameter `kc`"),
        (gemm("variant = 'cpu_packed'\nparams = { mc = 0, kc = 8, nc = 8 }"), "`mc` is 0"),
        (gemm(portable), "cannot take these parameters together"),
        ("version = 3\nnew = true\n".into(), "it has version 3"),
    ] {
        fs::write(folder.path().join("bad.toml"), &text).unwrap();
        let show = Run::of(&mut with_file(folder.path(), "bad.toml", "tune --show"));
        assert!(
            show.stderr.starts_with("warning: ") && show.stderr.contains(cause),
            "{}",
            show.stderr
        );
        assert!(show.status == Some(0) && !show.stdout.contains("bad.toml"));
        let tune = Run::of(&mut tessal(folder.path(), "tune gemm -o bad.toml"));
        assert!(tune.status == Some(2) && tune.stderr.contains(cause), "{}", tune.stderr);
        assert_eq!(fs::read_to_string(folder.path().join("bad.toml")).unwrap(), text);
    }
}

#[test]
fn an_entry_that_does_not_compile_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    // OpenCL has no exchange between lanes, which keeping fewer sums than lanes needs.
    let table = "version = 2\nentry = [{ routine = 'symv', variant = 'tiled', params = \
                 { threads = 64, tile = 32, lanes = 16, kept = 1, items = 2, resident = 1 } }]";
    fs::write(folder.path().join("stale.toml"), table).unwrap();
    let line = "bench symv --device opencl --precision f32 --size 40";
    let run = Run::of(&mut with_file(folder.path(), "stale.toml", line));
    if Run::of(&mut tessal(folder.path(), "devices --device opencl")).status != Some(0) {
        return writeln!(std::io::stderr(), "SKIPPED: there is no OpenCL device").unwrap();
    }
    assert_eq!(run.status, Some(0), "{}", run.stderr);
    assert_eq!(run.stderr.matches("passing over an entry of stale.toml: tessal_symv").count(), 1);
}

#[test]
fn what_cannot_be_done_is_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, cause) in [
        ("tune --budget 0 -o new.toml", "positive number"),
        ("tune rotg -o new.toml", "nothing to tune"),
        ("tune -o absent/new.toml", "cannot write"),
        ("tune", "name one with -o"),
        ("tune --bare", "--output"),
        ("tune --export new.toml", "no results"),
    ] {
        let run = Run::of(&mut with_file(folder.path(), "off", arguments));
        assert!(run.status == Some(2) && run.stderr.contains(cause), "{arguments}: {}", run.stderr);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
