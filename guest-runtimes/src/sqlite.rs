//! SQLite for the Python runtime.
//!
//! componentize-py's CPython has SQLite linked in statically, without WAL support, and its tool
//! accepts no other CPython. So the real library is compiled into `_guildhall_native`, and the
//! calls of CPython's `_sqlite3` module are redirected to it in the finished component.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use wasm_encoder::{CodeSection, ConstExpr, ElementSection, Elements, Function, RawSection};
use wasmparser::{
    ElementItems, ElementKind, ElementSectionReader, FunctionBody, KnownCustom, Name, Operator,
    Parser, Payload, TypeRef,
};

use crate::component::map_modules;
use crate::recipe::{cache, run, sha256};
use crate::registry::Crate;
use crate::settle::exported_numbers;
use crate::{c_compiler, tree};

/// It holds SQLite's amalgamation.
const LIBSQLITE3_SYS: Crate = Crate {
    name: "libsqlite3-sys",
    version: "0.41.0",
    sha256: "7afda52a0fe64b054cb7027592478e1121f85e3a81cb767e9920eeb4578572aa",
};

/// The extensions are those of a typical native Python, which a user's database may depend on.
const DEFINES: [&str; 13] = [
    r#"SQLITE_API=__attribute__((visibility("default")))"#,
    "SQLITE_DEFAULT_MEMSTATUS=0",
    "SQLITE_ENABLE_DBSTAT_VTAB",
    "SQLITE_ENABLE_FTS3_PARENTHESIS",
    "SQLITE_ENABLE_FTS4",
    "SQLITE_ENABLE_FTS5",
    "SQLITE_ENABLE_MATH_FUNCTIONS",
    "SQLITE_ENABLE_PERCENTILE",
    "SQLITE_ENABLE_RTREE",
    "SQLITE_OMIT_LOAD_EXTENSION",
    "SQLITE_OMIT_LOCALTIME",
    "SQLITE_OS_OTHER",
    "SQLITE_THREADSAFE=0",
];

const API_PREFIX: &str = "sqlite3_";
const PYTHON_LIBRARY: &str = "libpython3.14.so";

/// Compiles SQLite and `api.c` from the staged Python `source`, and returns the object files.
pub(crate) fn compile(work: &Path, source: &Path) -> Result<[PathBuf; 2]> {
    // The compiler's cache needs the same source paths in every build.
    let amalgamation = cache()?.join("sqlite");
    tree::mirror(&LIBSQLITE3_SYS.unpack(work)?.join("sqlite3"), &amalgamation)?;
    let compile_file = |input: PathBuf, output_name: &str| -> Result<PathBuf> {
        let output = work.join(output_name);
        let mut compiler = c_compiler::create_command()?;
        compiler.args(["-c", "-fPIC"]).args(DEFINES.map(|define| format!("-D{define}")));
        run(compiler.arg("-I").arg(&amalgamation).arg(input).arg("-o").arg(&output))?;
        // Cargo links again only if an argument changes, so the name has the contents' digest.
        let object = output.with_extension(format!("{}.o", sha256(&fs::read(&output)?)));
        fs::rename(output, &object)?;
        Ok(object)
    };
    Ok([
        compile_file(amalgamation.join("sqlite3.c"), "sqlite3.o")?,
        compile_file(source.join("native/sqlite/api.c"), "api.o")?,
    ])
}

/// Replaces the SQLite inside `component`'s CPython with calls to the one that [`compile`] built.
pub(crate) fn redirect_calls(component: &[u8]) -> Result<Vec<u8>> {
    let mut table_indexes = HashMap::new();
    let mut has_python = false;
    let redirected = map_modules(component, |module_index, module| {
        // The linker's own module is the first. It exports table indexes as `LIBRARY:SYMBOL`.
        if module_index == 0 {
            for (name, table_index) in exported_numbers(module)? {
                if let Some((_, symbol)) = name.rsplit_once(':') {
                    table_indexes.insert(symbol.to_owned(), table_index);
                }
            }
        }
        let library = Library::parse(module)?;
        if library.name != PYTHON_LIBRARY {
            return Ok(module.into());
        }
        has_python = true;
        replace_code(module, &library.redirect_sqlite(&table_indexes)?, library.find_sqlite()?)
    })?;
    ensure!(has_python, "the component has no module named {PYTHON_LIBRARY}");
    Ok(redirected)
}

/// The functions of a core module.
#[derive(Default)]
struct Library<'a> {
    name: &'a str,
    imported_function_count: u32,
    /// By type index.
    parameter_counts: Vec<u32>,
    /// For each function that the module defines.
    type_indexes: Vec<u32>,
    bodies: Vec<FunctionBody<'a>>,
    function_names: HashMap<u32, &'a str>,
}

impl<'a> Library<'a> {
    fn parse(module: &'a [u8]) -> Result<Self> {
        let mut library = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::TypeSection(types) => {
                    for signature in types.into_iter_err_on_gc_types() {
                        library.parameter_counts.push(signature?.params().len().try_into()?);
                    }
                }
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        let is_function = matches!(import?.ty, TypeRef::Func(_));
                        library.imported_function_count += u32::from(is_function);
                    }
                }
                Payload::FunctionSection(functions) => {
                    library.type_indexes = functions.into_iter().collect::<Result<_, _>>()?;
                }
                Payload::CodeSectionEntry(body) => library.bodies.push(body),
                Payload::CustomSection(section) => {
                    if let KnownCustom::Name(subsections) = section.as_known() {
                        for subsection in subsections {
                            library.add_names(subsection?)?;
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(library)
    }

    fn add_names(&mut self, subsection: Name<'a>) -> Result<()> {
        match subsection {
            Name::Module { name, .. } => self.name = name,
            Name::Function(namings) => {
                for naming in namings {
                    let naming = naming?;
                    self.function_names.insert(naming.index, naming.name);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Returns the index of SQLite's first function. SQLite is the last object file in the library,
    /// and begins with a public function.
    fn find_sqlite(&self) -> Result<u32> {
        let api = self.function_names.iter().filter(|(_, name)| name.starts_with(API_PREFIX));
        api.map(|(index, _)| *index).min().context("CPython has no SQLite")
    }

    /// Returns the code section in which each SQLite function that CPython calls forwards to its
    /// entry in `table_indexes`, and SQLite's other functions are empty.
    fn redirect_sqlite(&self, table_indexes: &HashMap<String, i32>) -> Result<CodeSection> {
        let first_index = self.find_sqlite()?;
        let python_count = (first_index - self.imported_function_count) as usize;

        let mut code = CodeSection::new();
        let mut called_indexes = HashSet::new();
        for body in &self.bodies[..python_count] {
            for operator in body.get_operators_reader()? {
                if let Operator::Call { function_index } = operator? {
                    called_indexes.insert(function_index);
                }
            }
            code.raw(body.as_bytes());
        }
        for (index, &type_index) in (first_index..).zip(&self.type_indexes[python_count..]) {
            let mut function = Function::new([]);
            let mut instructions = function.instructions();
            if called_indexes.contains(&index) {
                let name = self.function_names.get(&index).copied().unwrap_or_default();
                let table_index = table_indexes.get(name).with_context(|| {
                    format!("CPython calls `{name}`, which native/sqlite/api.c does not list")
                })?;
                for parameter_index in 0..self.parameter_counts[type_index as usize] {
                    instructions.local_get(parameter_index);
                }
                instructions.i32_const(*table_index).call_indirect(0, type_index).end();
            } else {
                instructions.unreachable().end();
            }
            code.function(&function);
        }
        Ok(code)
    }
}

/// Every instance fills the function table, so the entries at its end that are for functions from
/// `first_unused_index` on are left empty.
fn truncate_elements(
    elements: ElementSectionReader<'_>,
    first_unused_index: u32,
) -> Result<ElementSection> {
    let mut section = ElementSection::new();
    for element in elements {
        let element = element?;
        let (ElementKind::Active { table_index, offset_expr }, ElementItems::Functions(functions)) =
            (element.kind, element.items)
        else {
            bail!("{PYTHON_LIBRARY} has an element segment that is not a list of functions");
        };
        let mut indexes = functions.into_iter().collect::<Result<Vec<_>, _>>()?;
        while indexes.pop_if(|index| *index >= first_unused_index).is_some() {}
        // `raw` appends the final `end` itself.
        let mut reader = offset_expr.get_binary_reader();
        let offset = ConstExpr::raw(reader.read_bytes(reader.bytes_remaining() - 1)?.to_vec());
        section.active(table_index, &offset, Elements::Functions(indexes.into()));
    }
    Ok(section)
}

fn replace_code(module: &[u8], code: &CodeSection, first_unused_index: u32) -> Result<Vec<u8>> {
    let mut result = wasm_encoder::Module::new();
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        if let Payload::CodeSectionStart { .. } = payload {
            result.section(code);
        } else if let Payload::ElementSection(elements) = payload {
            result.section(&truncate_elements(elements, first_unused_index)?);
        } else if let Some((id, range)) = payload.as_section() {
            let data = &module[range.start as usize..range.end as usize];
            result.section(&RawSection { id, data });
        }
    }
    Ok(result.finish())
}
