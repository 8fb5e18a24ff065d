//! Compiled kernels on disk.
//!
//! An entry is a checksum and a binary, named by a hash of the compiler and the whole program,
//! headers included. It appears
//! by renaming, so processes share a folder without locks. No failure here fails a call: a folder
//! that cannot be written is only read, and an entry that is damaged is compiled again.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

/// The folder of compiled kernels, unless the cache is off.
pub(super) struct DiskCache {
    folder: Option<PathBuf>,
}

/// The file of one compiled kernel, unless it is not to be kept.
pub(super) struct CacheEntry {
    path: Option<PathBuf>,
}

impl DiskCache {
    /// The cache in the folder that `TESSAL_CACHE` names, or else in the user's cache folder.
    pub fn from_environment() -> Self {
        let folder = match std::env::var_os("TESSAL_CACHE").filter(|folder| !folder.is_empty()) {
            Some(folder) if folder == "off" => None,
            Some(folder) => Some(folder.into()),
            None => dirs::cache_dir().map(|folder| folder.join("tessal")),
        };
        Self { folder }
    }

    /// The entry for a program, whose kernel is called `name`. Without a `compiler` nothing is
    /// kept.
    pub fn entry(&self, name: &str, compiler: Option<&str>, program: &str) -> CacheEntry {
        let path = self.folder.as_ref().zip(compiler).map(|(folder, compiler)| {
            let hash = xxh3_128([compiler, program].join("\0").as_bytes());
            folder.join(format!("{name}-{hash:032x}.bin"))
        });
        CacheEntry { path }
    }
}

impl CacheEntry {
    /// Returns the binary, unless the file is missing or damaged.
    pub fn read(&self) -> Option<Vec<u8>> {
        let bytes = std::fs::read(self.path.as_ref()?).ok()?;
        let (checksum, binary) = bytes.split_first_chunk()?;
        (u128::from_le_bytes(*checksum) == xxh3_128(binary)).then(|| binary.to_vec())
    }

    /// Stores the binary, if the folder can be written.
    pub fn write(&self, binary: &[u8]) {
        if let Some(path) = &self.path
            && let Err(error) = write_whole(path, binary)
        {
            tracing::debug!("could not keep {}: {error}", path.display());
        }
    }
}

/// Writes an entry under a temporary name and renames it, so that no reader sees a part of it.
fn write_whole(path: &Path, binary: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
    std::fs::create_dir_all(folder)?;
    // A plain file, unlike the default temporary one, can be read by the others who share a cache.
    let mut file =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    file.write_all(&xxh3_128(binary).to_le_bytes())?;
    file.write_all(binary)?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_found_only_by_its_compiler_and_source() {
        let folder = tempfile::tempdir().unwrap();
        let cache = DiskCache { folder: Some(folder.path().join("new")) };
        cache.entry("gemm", Some("compiler 1"), "source").write(b"binary");
        assert_eq!(cache.entry("gemm", Some("compiler 1"), "source").read().unwrap(), b"binary");
        assert_eq!(cache.entry("gemm", Some("compiler 2"), "source").read(), None);
        assert_eq!(cache.entry("gemm", Some("compiler 1"), "other source").read(), None);
    }

    #[test]
    fn a_damaged_entry_is_a_miss_and_can_be_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let entry = DiskCache { folder: Some(folder.path().into()) }.entry("gemm", Some(""), "");
        entry.write(b"binary");
        let path = entry.path.as_ref().unwrap();
        let whole = std::fs::read(path).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&whole[..position], &flipped] {
                std::fs::write(path, damaged).unwrap();
                assert_eq!(entry.read(), None);
            }
        }
        entry.write(b"again");
        assert_eq!(entry.read().unwrap(), b"again");
    }

    #[test]
    fn a_folder_that_cannot_be_made_is_only_a_miss() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let entry =
            DiskCache { folder: Some(file.path().join("below")) }.entry("gemm", Some(""), "");
        entry.write(b"binary");
        assert_eq!(entry.read(), None);
    }
}
