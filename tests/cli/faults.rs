//! The commands where memory or the disk runs out, files lie, and processes race or are killed.

#![cfg(target_os = "linux")]

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use flate2::{Compression, write::GzEncoder};

use super::folder::Folder;
use super::{Run, public, tessal};

/// Runs the binary through `launcher` from a shell, after `setup`.
fn after(folder: &Folder, launcher: &[&str], setup: &str, arguments: &str) -> Command {
    let binary = tessal(folder.0.path(), "");
    let mut command = Command::new("env");
    command.args(launcher).args(["sh", "-c", &format!("{setup} && exec \"$0\" {arguments}")]);
    command.arg(binary.get_program()).current_dir(folder.0.path());
    command.envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

/// Each thread's stack and arena would draw on a limit of the address space.
const FEW_THREADS: [(&str, &str); 2] = [("RAYON_NUM_THREADS", "2"), ("MALLOC_ARENA_MAX", "1")];

/// Runs it with so many MiB of address space.
fn capped(folder: &Folder, mebibytes: usize, arguments: &str) -> Run {
    let mut command = after(folder, &[], &format!("ulimit -v {}", mebibytes << 10), arguments);
    Run::of(command.envs(FEW_THREADS))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::default());
    packed.write_all(bytes).and_then(|()| packed.finish()).unwrap()
}

fn names(folder: &Path) -> Vec<String> {
    let all = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    let mut all = Vec::from_iter(all.map(|name| name.into_string().unwrap()));
    all.sort();
    all
}

#[test]
fn a_file_that_claims_too_much_or_unpacks_without_end_is_refused_at_once() {
    let folder = Folder::new();
    let list =
        |rest: &str| format!("%%MatrixMarket matrix coordinate real general\n{rest}").into_bytes();
    let npy = |shape: &str| {
        let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n");
        [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()].concat()
    };
    // 8 GiB, in 8 MiB.
    let endless = |start: Vec<u8>, piece: &str| {
        [gzip(&start), gzip(piece.repeat((1 << 20) / piece.len()).as_bytes()).repeat(8192)].concat()
    };
    let padded = format!("1 1 1{}\n", " ".repeat(1 << 19));
    for (bytes, cause) in [
        (list("1000000 1000000 1000000000000\n1 1 1\n"), "too short"),
        (npy("(1000000, 1000000)"), "too short"),
        (endless(list("1000000 1000000 1000000000000\n"), "1 1 1\n"), "too short"),
        (endless(list("1000000 1000000 1000000000\n"), "1 1 1\n"), "more memory"),
        (endless(list("2 2 1000000000\n"), "1 1 1\n"), "too many"),
        (endless(list("2 2 1\n"), "1 1 1\n"), "more entries"),
        (endless(list("2 2 100000\n"), &padded), "blank space"),
        (endless(list("2 2 1\n1 1 1\n"), "\n"), "blank space"),
        (endless(list(""), "% comment\n"), "comments"),
        (endless(Vec::new(), "\0"), "line is longer"),
        (endless(npy("(30000, 30000)"), "\0"), "more memory"),
        (endless(npy("(2, 2)"), "\0"), "too long"),
    ] {
        fs::write(folder.0.path().join("a"), bytes).unwrap();
        let (start, run) = (Instant::now(), capped(&folder, 1024, "solve a"));
        assert!(run.status == Some(2) && run.stderr.contains(cause), "{cause}: {}", run.stderr);
        assert!(start.elapsed() < Duration::from_secs(10), "{cause}: {:?}", start.elapsed());
    }
}

#[test]
fn reading_millions_of_entries_is_linear_in_time_and_memory() {
    let folder = Folder::new();
    folder.array("b.mtx", "1");
    // It reads all of A before it finds that B does not fit.
    let read = |entries: usize, seconds: f64| {
        let (n, mut rng) = (entries / 10, fastrand::Rng::with_seed(0));
        let mut text =
            format!("%%MatrixMarket matrix coordinate real general\n{n} {n} {entries}\n");
        text.extend(
            (0..entries).map(|_| format!("{} {} 0.5\n", rng.usize(1..=n), rng.usize(1..=n))),
        );
        fs::write(folder.0.path().join("a.mtx"), text).unwrap();
        let limits = format!("ulimit -v {} && ulimit -t {}", 100_000 + entries / 8, seconds.ceil());
        let mut command = after(&folder, &[], &limits, "solve a.mtx b.mtx");
        let (start, run) = (Instant::now(), Run::of(command.envs(FEW_THREADS)));
        assert!(run.status == Some(2) && run.stderr.contains("b.mtx"), "{}", run.stderr);
        start.elapsed().as_secs_f64()
    };
    // The larger one misses the caches more often.
    let most = if public::wants_all() { 10_000_000 } else { 3_000_000 };
    read(most, 25.0 * read(most / 10, 60.0));
}

#[test]
fn running_out_of_host_memory_is_told_and_writes_nothing() {
    let (folder, mut rng) = (Folder::new(), fastrand::Rng::with_seed(0));
    folder.npy("tall.npy", &[600_000, 8], &Vec::from_iter((0..4_800_000).map(|_| rng.f64())));
    for arguments in ["solve tall.npy -o x.npy", "svd tall.npy --u x.npy"] {
        // From too little for the file, until it is enough.
        let mut caps =
            (100..2000).step_by(15).map(|cap| capped(&folder, cap, arguments)).peekable();
        assert_ne!(caps.peek().unwrap().status, Some(0));
        for run in caps.take_while(|run| run.status != Some(0)) {
            assert!(
                matches!(run.status, Some(2 | 3)) && run.stderr.contains("memory"),
                "{}",
                run.stderr
            );
            assert_eq!(names(folder.0.path()), ["tall.npy"]);
        }
        fs::remove_file(folder.0.path().join("x.npy")).unwrap();
    }
}

#[test]
fn a_kill_or_a_full_disk_while_writing_leaves_the_old_result_and_nothing_else() {
    let folder = Folder::new();
    folder.array("a.mtx", "3").array("x.mtx", "7").npy("b.npy", &[1, 5000], &[1.0; 5000]);
    let old = folder.read("x.mtx");
    // The signal comes in the middle of the file, and if it is ignored the write fails.
    for (setup, status) in [("ulimit -c 0", None), ("trap '' XFSZ", Some(2))] {
        let setup = format!("{setup} && ulimit -f 20");
        let run = Run::of(&mut after(&folder, &[], &setup, "solve a.mtx b.npy -o x.mtx"));
        assert_eq!(run.status, status, "{}", run.stderr);
        assert!(status.is_none() || run.stderr.contains("x.mtx: cannot write"), "{}", run.stderr);
        assert!(
            folder.read("x.mtx") == old && names(folder.0.path()) == ["a.mtx", "b.npy", "x.mtx"]
        );
    }
}

#[test]
fn no_state_of_the_kernel_cache_changes_a_result() {
    let Some(device) = public::devices().into_iter().find(|name| name != "cpu") else {
        return public::skip("the kernel cache, which the CPU does not use".into());
    };
    let folder = Folder::new();
    // The benchmark checks its answer, and needs few kernels.
    let arguments = format!("bench gemv --size 9 --runs 1 --device {device} --json");
    let [cache, pocl] = ["cache", "pocl"].map(|name| folder.0.path().join(name));
    let solve = |launcher, setup| {
        let mut command = after(&folder, launcher, setup, &arguments);
        command
            .envs([("TESSAL_CACHE", &cache), ("POCL_CACHE_DIR", &pocl)])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let succeeds = |child: std::process::Child| {
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(report["error"].as_f64().unwrap() < 1.0, "{report}");
    };

    [(); 4].map(|()| solve(&[], "true")).into_iter().for_each(succeeds);
    let entries = names(&cache);
    assert!(
        !entries.is_empty() && entries.iter().all(|name| name.ends_with(".bin")),
        "{entries:?}"
    );

    let (path, len) = (cache.join(&entries[0]), |path: &_| fs::metadata(path).unwrap().len());
    let half = len(&path) / 2;
    fs::File::options().write(true).open(&path).unwrap().set_len(half).unwrap();
    let inside = |path: &Path| fs::read_dir(path).into_iter().flatten().flatten();
    let builds = || inside(&pocl).map(|entry| inside(&entry.path()).count()).sum::<usize>();
    let before = builds();
    succeeds(solve(&[], "true"));
    assert!(len(&path) > half && names(&cache) == entries);
    assert!(before == 0 || builds() == before + 1, "two compiles shared a folder of PoCL's");

    let mounts =
        Command::new("unshare").args(["-rm", "mount", "-t", "tmpfs", "none"]).arg(&cache).output();
    if !mounts.is_ok_and(|output| output.status.success()) {
        return public::skip("a full or read-only cache, which needs `unshare -rm`".into());
    }
    succeeds(solve(&["unshare", "-rm"], "mount -t tmpfs -o size=4k none cache"));
    succeeds(solve(&["unshare", "-rm"], "mount -t tmpfs -o ro none cache"));
    succeeds(solve(&["unshare", "-rm"], "mount --bind -o ro cache cache"));
}
