//! Fuzzes the readers: any bytes give a matrix of finite values, a tuning table, or an error.

#![no_main]

use std::sync::LazyLock;

use tempfile::NamedTempFile;
use tessal::io::{self, Contents, PartReader, Storage};
use tessal::{Queue, c64};

static FILE: LazyLock<NamedTempFile> = LazyLock::new(|| NamedTempFile::new().unwrap());
static QUEUE: LazyLock<Queue> = LazyLock::new(|| Queue::open("cpu").unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(text) = str::from_utf8(bytes) {
        let _ = QUEUE.tuning().with_table(text);
    }
    std::fs::write(FILE.path(), bytes).unwrap();
    for storage in [Storage::Dense, Storage::Sparse] {
        match io::read(FILE.path(), storage) {
            Ok(Contents::Dense(a)) if a.rows * a.cols < 1 << 16 => {
                assert_eq!(a.first_not_finite::<c64>(), None);
                let indices = a.size().map(|len| Vec::from_iter((0..len.min(9)).step_by(2)));
                let part = PartReader::open(FILE.path()).unwrap().read(&indices).unwrap();
                for (p, &i) in indices[0].iter().enumerate() {
                    for (q, &j) in indices[1].iter().enumerate() {
                        assert_eq!(part.get(p, q), a.get(i, j));
                    }
                }
            }
            Ok(Contents::Dense(_)) => return,
            Ok(Contents::Sparse(a)) => assert!(a.matrix.values().iter().all(|x| x.is_finite())),
            Err(error) => assert!(matches!(error, io::Error::File { .. }), "{error}"),
        }
    }
});
