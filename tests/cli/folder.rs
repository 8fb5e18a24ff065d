//! A temporary folder with small input files, in which to run the command.

use std::fs;

use npyz::WriterBuilder;
use tempfile::TempDir;

use super::{Run, tessal};

/// A scratch folder to run in.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Writes a Matrix Market array. Columns end in `;`, and the parts of a complex number are
    /// joined by `_`.
    pub fn array(&self, name: &str, columns: &str) -> &Self {
        let kind = if columns.contains('_') { "complex" } else { "real" };
        let cols = columns.split(';').count();
        let values: Vec<_> = columns.split([';', ' ']).filter(|word| !word.is_empty()).collect();
        let rows = values.len() / cols;
        let body = values.join("\n").replace('_', " ");
        let text = format!("%%MatrixMarket matrix array {kind} general\n{rows} {cols}\n{body}\n");
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    pub fn npy<T: npyz::AutoSerialize + Copy>(&self, name: &str, shape: &[u64], by_rows: &[T]) {
        let file = fs::File::create(self.0.path().join(name)).unwrap();
        let options = npyz::WriteOptions::new().default_dtype().shape(shape);
        let mut writer = options.writer(std::io::BufWriter::new(file)).begin_nd().unwrap();
        writer.extend(by_rows.iter().copied()).unwrap();
        writer.finish().unwrap();
    }

    pub fn run(&self, arguments: &str) -> Run {
        Run::of(&mut tessal(self.0.path(), arguments))
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }
}
