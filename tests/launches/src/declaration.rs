//! Reads a kernel's parameters from the text of its program, without a compiler.
//!
//! It knows only as much C as parameter lists use: pointers, `i64`, structs of `i64` and `real`,
//! and macros such as `MATRIX` that stand for several of those.

use tessal_core::gpu::Arg;

/// What a kernel's parameter and a launch's argument must agree on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Pointer,
    Value {
        bytes: usize,
    },
    /// A value that the backend encodes, which is CUDA's `__grid_constant__` tensor map.
    Native,
}

impl Kind {
    fn of(argument: &Arg) -> Self {
        match argument {
            Arg::Memory(_) => Self::Pointer,
            Arg::Value(bytes) => Self::Value { bytes: bytes.as_slice().len() },
            _ => Self::Native,
        }
    }
}

/// A kernel's name and parameters, with its macros expanded.
pub struct Declaration {
    pub(crate) name: String,
    /// Each parameter's kind, with the text in the kernel's list that it comes from.
    parameters: Vec<(Kind, String)>,
}

impl Declaration {
    /// Finds the kernel called `name` in a program.
    pub(crate) fn new(program: &str, name: &str) -> Self {
        let code = program.lines().map(|line| line.split("//").next().unwrap_or_default());
        let program = Program(Vec::from_iter(code).join("\n").replace("\\\n", " "));
        let (_, list) = (program.0.split_once(&format!("void {name}(")))
            .unwrap_or_else(|| panic!("the program does not define {name}"));
        let mut parameters = Vec::new();
        for written in split_list(list) {
            parameters
                .extend(program.kinds(written).into_iter().map(|kind| (kind, written.into())));
        }
        Self { name: name.to_owned(), parameters }
    }

    /// Compares a launch's arguments with the parameters, and describes the first difference.
    pub(crate) fn check(&self, arguments: &[Arg]) -> Result<(), String> {
        let name = &self.name;
        for (index, (argument, (kind, written))) in
            arguments.iter().zip(&self.parameters).enumerate()
        {
            let given = Kind::of(argument);
            if given != *kind {
                return Err(format!(
                    "argument {index} of {name} is a {given:?}, but `{written}` needs a {kind:?}"
                ));
            }
        }
        match (arguments.len(), self.parameters.len()) {
            (given, declared) if given == declared => Ok(()),
            (given, declared) => Err(format!("{name} has {declared} parameters, but gets {given}")),
        }
    }
}

/// Splits a list at its commas, up to its end or to the parenthesis that closes it.
fn split_list(list: &str) -> Vec<&str> {
    let mut items = Vec::new();
    let (mut start, mut end) = (0, list.len());
    let mut depth = 0;
    for (index, letter) in list.char_indices() {
        match letter {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ')' => {
                end = index;
                break;
            }
            ',' if depth == 0 => {
                items.push(list[start..index].trim());
                start = index + 1;
            }
            _ => {}
        }
    }
    items.push(list[start..end].trim());
    items
}

/// The type in a declaration, and the text after it.
fn split_type(declaration: &str) -> (&str, &str) {
    let unqualified = declaration.trim().trim_start_matches("const ");
    let parts = unqualified.split_once(char::is_whitespace);
    parts.unwrap_or_else(|| panic!("`{declaration}` is neither a declaration nor a known macro"))
}

/// The text of a program, without comments or continued lines.
struct Program(String);

impl Program {
    /// The kinds of the parameters that one item of a parameter list stands for.
    fn kinds(&self, item: &str) -> Vec<Kind> {
        // A macro's arguments are names, or types that are pointed to, so they change no kind.
        let name = item.split('(').next().unwrap_or_default();
        if let Some(body) = self.macro_body(name) {
            return split_list(body).into_iter().flat_map(|item| self.kinds(item)).collect();
        }
        vec![match item {
            _ if item.contains('*') => Kind::Pointer,
            _ if item.contains("__grid_constant__") => Kind::Native,
            _ => Kind::Value { bytes: self.size_of(split_type(item).0) },
        }]
    }

    fn macro_body(&self, name: &str) -> Option<&str> {
        self.0.lines().find_map(|line| {
            let rest = line.strip_prefix("#define ")?.strip_prefix(name)?;
            rest.strip_prefix(' ').or_else(|| Some(rest.strip_prefix('(')?.split_once(')')?.1))
        })
    }

    fn size_of(&self, name: &str) -> usize {
        let is_defined = |name| self.macro_body(name).is_some();
        match name {
            "i64" | "u64" => 8,
            "int" | "u32" => 4,
            "real" if is_defined("PRECISION_F64") || is_defined("PRECISION_C64") => 8,
            "real" => 4,
            _ => self.size_of_struct(name),
        }
    }

    /// The size of a `typedef struct`, which must have no padding.
    fn size_of_struct(&self, name: &str) -> usize {
        let (_, fields) = (self.0.split_once(&format!("}} {name};")))
            .and_then(|(before, _)| before.rsplit_once("typedef struct {"))
            .unwrap_or_else(|| panic!("the size of `{name}` is not known"));
        let elements = |declarator: &str| match declarator.split(['[', ']']).nth(1) {
            Some(len) => len.parse().expect("an array's length is a number"),
            None => 1,
        };
        let size_of_line = |line| {
            let (field_type, declarators) = split_type(line);
            self.size_of(field_type) * declarators.split(',').map(elements).sum::<usize>()
        };
        fields.split(';').filter(|line| !line.trim().is_empty()).map(size_of_line).sum()
    }
}
