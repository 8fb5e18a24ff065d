//! The text of kernels and their headers, and the resolving of `#include` lines.

use std::hash::{Hash, Hasher};

use crate::base::{Error, Result};

/// The source of the portable kernel `tessal_NAME`, from `kernels/NAME.cl` beside the calling file.
macro_rules! source {
    ($name:literal) => {
        $crate::gpu::source!($name, &[])
    };
    ($name:literal, $headers:expr) => {
        const {
            let text = include_str!(concat!("kernels/", $name, ".cl"));
            &$crate::gpu::Source::new(concat!("tessal_", $name), text).with_headers($headers)
        }
    };
}
pub(crate) use source;

/// The headers that any kernel may include.
const SHARED_HEADERS: &[Header] = &[
    Header::new("block.h", include_str!("include/block.h")),
    Header::new("block_group.h", include_str!("include/block_group.h")),
    Header::new("complex.h", include_str!("include/complex.h")),
    Header::new("elementwise.h", include_str!("include/elementwise.h")),
    Header::new("sketch.h", include_str!("include/sketch.h")),
    Header::new("float_bits.h", include_str!("include/float_bits.h")),
    Header::new("householder.h", include_str!("include/householder.h")),
    Header::new("larfg.h", include_str!("include/larfg.h")),
    Header::new("lines.h", include_str!("include/lines.h")),
    Header::new("matrix.h", include_str!("include/matrix.h")),
    Header::new("mixed.h", include_str!("include/mixed.h")),
    Header::new("scalar.h", include_str!("include/scalar.h")),
    Header::new("subgroup.h", include_str!("include/subgroup.h")),
];

/// A file that a kernel can `#include`.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    name: &'static str,
    text: &'static str,
}

impl Header {
    /// The header that the line `#include "name"` stands for.
    pub const fn new(name: &'static str, text: &'static str) -> Self {
        Self { name, text }
    }
}

/// The text of a kernel.
///
/// The compiler gets one text, which needs no files: each line `#include "name"` is replaced by
/// that header the first time, and dropped after that. This happens before any `#if` is evaluated,
/// so whatever a conditional header includes must also be included ahead of the condition.
///
/// A name is looked up among the [source's headers](Self::with_headers), and then among these:
///
/// | Header | Contents |
/// |---|---|
/// | `dialect.h` | The backend's [`dialect`](super::Runtime::dialect) |
/// | `sketch.h` | Pseudo-random numbers |
/// | `scalar.h`, `float_bits.h` | Arithmetic in the op's precision; exponents and powers of two |
/// | `complex.h` | Complex arithmetic in a real precision too |
/// | `matrix.h`, `mixed.h` | The arguments that a [`KernelCall`](super::KernelCall) passes |
/// | `block.h`, `block_group.h` | Reductions over a block, and over several cooperating blocks |
/// | `elementwise.h`, `lines.h`, `subgroup.h` | Ways to share out a batch among threads |
/// | `larfg.h`, `householder.h` | Householder reflectors |
#[derive(Debug)]
pub struct Source {
    pub(super) name: &'static str,
    text: &'static str,
    headers: &'static [Header],
}

impl Source {
    /// A source that defines the kernel function `name`. No two sources of a device may have the
    /// same name.
    pub const fn new(name: &'static str, text: &'static str) -> Self {
        Self { name, text, headers: &[] }
    }

    /// Makes more headers available to `#include`, such as all those in the kernel's folder. Only
    /// the included ones become part of the program.
    pub const fn with_headers(self, headers: &'static [Header]) -> Self {
        Self { headers, ..self }
    }

    /// Appends the kernel to `program`, with its includes resolved.
    pub(super) fn write_resolved(&self, dialect: &'static str, program: &mut String) -> Result<()> {
        let dialect = [Header::new("dialect.h", dialect)];
        let available = [self.headers, &dialect, SHARED_HEADERS].concat();
        let kernel = Header::new(self.name, self.text);
        paste(kernel, &available, &mut Vec::new(), program)
    }
}

/// Appends `file` to `program`, with each header that is not yet `included` in place of its line.
fn paste(
    file: Header,
    available: &[Header],
    included: &mut Vec<&'static str>,
    program: &mut String,
) -> Result<()> {
    for line in file.text.lines() {
        let directive = line.trim();
        match directive.strip_prefix("#include \"").and_then(|rest| rest.split_once('"')) {
            Some((name, _)) if included.contains(&name) => {}
            Some((name, _)) => {
                let header = available.iter().find(|header| header.name == name);
                let header = header.ok_or_else(|| {
                    Error::device(format!(
                        "{} includes \"{name}\", which is not among its source's headers",
                        file.name
                    ))
                })?;
                included.push(name);
                paste(*header, available, included, program)?;
            }
            // Only editors need this line, and some compilers object to it in a main file.
            None if directive == "#pragma once" => {}
            None => program.extend([line, "\n"]),
        }
    }
    Ok(())
}

/// Sources are compared on every launch, so only their names are.
impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Source {}

impl Hash for Source {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADERS: &[Header] = &[
        Header::new("a.h", "#pragma once\n#include \"dialect.h\"\n#include \"b.h\"\na"),
        Header::new("b.h", "#include \"a.h\" // a circle\r\nb\r\n"),
        Header::new("unused.h", "unused"),
    ];

    fn resolved(text: &'static str) -> Result<String> {
        let mut program = String::new();
        Source::new("kernel", text)
            .with_headers(HEADERS)
            .write_resolved("dialect", &mut program)?;
        Ok(program)
    }

    #[test]
    fn each_included_header_is_pasted_once() {
        let program = resolved("#include \"a.h\"\n#include \"b.h\"\n// #include \"c.h\"\nkernel");
        assert_eq!(program.unwrap(), "dialect\nb\na\n// #include \"c.h\"\nkernel\n");
    }

    #[test]
    fn a_missing_header_is_named() {
        let error = resolved("#include \"c.h\"").unwrap_err().to_string();
        assert!(error.contains("kernel includes \"c.h\""), "{error}");
    }
}
