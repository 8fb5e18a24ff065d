//! Runs the Rust examples of the manual as doctests. `.ci/manual` runs the opening examples that
//! are in other languages, and fails if a page that opens with Rust is missing from this list.

macro_rules! pages {
    ($($name:ident: $path:literal,)+) => {
        $(#[doc = include_str!($path)] struct $name;)+
    };
}

pages! {
    Readme: "../README.md",
    Accuracy: "../docs/accuracy.md",
    Backends: "../docs/backends.md",
    Band: "../docs/band.md",
    Batches: "../docs/batches.md",
    Blas: "../docs/blas.md",
    Distributed: "../docs/distributed.md",
    Eigen: "../docs/eigen.md",
    Embedding: "../docs/embedding.md",
    Functions: "../docs/functions.md",
    Indefinite: "../docs/indefinite.md",
    Migrating: "../docs/migrating.md",
    Solvers: "../docs/solvers.md",
    Sparse: "../docs/sparse.md",
    SparseQr: "../docs/sparse-qr.md",
    Tuning: "../docs/tuning.md",
    Unsymmetric: "../docs/unsymmetric.md",
}
