//! Any bytes are a matrix of finite values, a tuning table, or an error.

#![no_main]

// The readers are private to the program, so their source is taken in.
#[allow(dead_code, unused_imports)]
#[path = "../src/cli"]
mod cli {
    mod error;
    pub mod files;
    mod output;

    pub use error::{Error, Result};
}

use std::sync::LazyLock;

use cli::files::{Contents, Whole, read_as};
use tempfile::NamedTempFile;
use tessal::{Queue, c64};

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
static QUEUE: LazyLock<Queue> = LazyLock::new(|| Queue::open("cpu").unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        let _ = QUEUE.tuning().with_table(text);
    }
    std::fs::write(FILE.path(), bytes).unwrap();
    for sparse in [false, true] {
        match read_as(FILE.path(), Some(sparse)) {
            Ok(Contents::Dense(a)) if a.rows * a.cols < 1 << 16 => {
                assert_eq!(a.place_not_finite::<c64>(), None);
                let indices =
                    [a.rows, a.cols].map(|len| Vec::from_iter((0..len.min(9)).step_by(2)));
                let part = Whole::open(FILE.path()).unwrap().part(&indices).unwrap();
                for (p, &i) in indices[0].iter().enumerate() {
                    indices[1]
                        .iter()
                        .enumerate()
                        .for_each(|(q, &j)| assert_eq!(part.get(p, q), a.get(i, j)));
                }
            }
            Ok(Contents::Dense(_)) => return,
            Ok(Contents::Sparse(a)) => assert!(a.matrix.values().iter().all(|x| x.is_finite())),
            Err(error) => assert_eq!(error.status(), 2),
        }
    }
});
