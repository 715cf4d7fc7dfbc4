//! Takes out of a component of shared libraries what only linking them needed.
//!
//! Once the snapshot is made no library can move, so the addresses that its code looks up become
//! constants. Names and unused exports go too, since each start of the host would load them.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use wasm_encoder::{CodeSection, Encode, ExportKind, ExportSection, Instruction, RawSection};
use wasmparser::{
    ComponentAlias, ExternalKind, FunctionBody, KnownCustom, Name, Operator, Parser, Payload,
    TypeRef,
};

use crate::component::map_modules;

pub(crate) fn settle(component: &[u8]) -> Result<Vec<u8>> {
    let (used, mut addresses) = (used_names(component)?, HashMap::new());
    map_modules(component, |index, module| {
        // The linker's own module is the first.
        if index == 0 {
            addresses = exported_numbers(module)?;
        }
        rewrite(module, &constants(module, &addresses)?, &used)
    })
}

fn payloads(wasm: &[u8]) -> impl Iterator<Item = wasmparser::Result<Payload<'_>>> {
    Parser::new(0).parse_all(wasm)
}

/// Every name by which anything could be taken from a module.
fn used_names(component: &[u8]) -> Result<HashSet<&str>> {
    let mut names = HashSet::new();
    for payload in payloads(component) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    names.insert(import?.name);
                }
            }
            Payload::ComponentAliasSection(aliases) => {
                for alias in aliases {
                    if let ComponentAlias::CoreInstanceExport { name, .. } = alias? {
                        names.insert(name);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(names)
}

/// The initial value of each exported global, in a module that imports none.
pub(crate) fn exported_numbers(module: &[u8]) -> Result<HashMap<String, i32>> {
    let (mut values, mut numbers) = (Vec::new(), HashMap::new());
    for payload in payloads(module) {
        match payload? {
            Payload::GlobalSection(globals) => {
                for global in globals {
                    values.push(global?.init_expr.get_operators_reader().read()?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Global
                        && let Operator::I32Const { value } = values[export.index as usize]
                    {
                        numbers.insert(export.name.into(), value);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(numbers)
}

/// For each global that a library imports, the address that it holds, if it is an address. The
/// linker exports those as `LIBRARY:SYMBOL`.
fn constants(module: &[u8], addresses: &HashMap<String, i32>) -> Result<Vec<Option<i32>>> {
    let (mut library, mut globals) = ("", Vec::new());
    for payload in payloads(module) {
        match payload? {
            Payload::ImportSection(imports) => {
                globals = imports.into_imports().collect::<Result<_, _>>()?;
                globals.retain(|import| matches!(import.ty, TypeRef::Global(_)));
            }
            Payload::CustomSection(section) => {
                if let KnownCustom::Name(mut names) = section.as_known()
                    && let Some(Ok(Name::Module { name, .. })) = names.next()
                {
                    library = name;
                }
            }
            _ => {}
        }
    }
    let symbols = globals.iter().map(|import| match (import.module, import.name) {
        ("GOT.mem" | "GOT.func", symbol) => Some(symbol),
        ("env", base @ ("__memory_base" | "__table_base")) => base.strip_prefix("__"),
        _ => None,
    });
    Ok(symbols.map(|symbol| addresses.get(&format!("{library}:{}", symbol?)).copied()).collect())
}

fn rewrite(module: &[u8], constants: &[Option<i32>], used: &HashSet<&str>) -> Result<Vec<u8>> {
    let (mut result, mut code, mut functions) =
        (wasm_encoder::Module::new(), CodeSection::new(), 0);
    for payload in payloads(module) {
        match payload? {
            Payload::CustomSection(_) => {}
            Payload::ExportSection(exports) => {
                let mut kept = ExportSection::new();
                for export in exports {
                    let export = export?;
                    let kind = match export.kind {
                        ExternalKind::Func | ExternalKind::FuncExact => ExportKind::Func,
                        ExternalKind::Table => ExportKind::Table,
                        ExternalKind::Memory => ExportKind::Memory,
                        ExternalKind::Global => ExportKind::Global,
                        ExternalKind::Tag => ExportKind::Tag,
                    };
                    if used.contains(export.name) {
                        kept.export(export.name, kind, export.index);
                    }
                }
                result.section(&kept);
            }
            Payload::CodeSectionStart { count, .. } => functions = count,
            Payload::CodeSectionEntry(body) => {
                if code.raw(&with_constants(module, &body, constants)?).len() == functions {
                    result.section(&code);
                }
            }
            other => {
                if let Some((id, at)) = other.as_section() {
                    let data = &module[at.start as usize..at.end as usize];
                    result.section(&RawSection { id, data });
                }
            }
        }
    }
    Ok(result.finish())
}

fn with_constants(
    module: &[u8],
    body: &FunctionBody,
    constants: &[Option<i32>],
) -> Result<Vec<u8>> {
    let (mut code, mut copied) = (Vec::new(), body.range().start as usize);
    let mut operators = body.get_operators_reader()?;
    while !operators.eof() {
        if let (Operator::GlobalGet { global_index }, at) = operators.read_with_offset()?
            && let Some(Some(address)) = constants.get(global_index as usize)
        {
            code.extend(&module[copied..at as usize]);
            Instruction::I32Const(*address).encode(&mut code);
            copied = operators.original_position() as usize;
        }
    }
    code.extend(&module[copied..body.range().end as usize]);
    Ok(code)
}
