//! The commands, end to end.

#![cfg(feature = "cli")]

mod check_and_bench;
mod eig_svd;
mod faults;
mod folder;
mod grid;
mod manual;
mod public;
mod public_matrices;
mod public_tridiagonals;
mod solve;
mod sparse;
mod tune;

use std::path::Path;
use std::process::Command;

/// What a run of the binary gave.
struct Run {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Run {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    #[track_caller]
    fn json(&self) -> serde_json::Value {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The binary, to run in a folder, on the CPU unless the arguments say otherwise.
fn tessal(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tessal"));
    command
        .current_dir(folder)
        .envs([("TESSAL_DEVICE", "cpu"), ("TESSAL_TUNING", "off")])
        .args(arguments.split_whitespace());
    command
}

/// The values of a real Matrix Market array.
fn values(file: &Path) -> Vec<f64> {
    let text = std::fs::read_to_string(file).unwrap();
    let lines = text.lines().filter(|line| !line.starts_with('%')).skip(1);
    lines.map(|line| line.trim().parse().unwrap()).collect()
}
