//! Reads what a WebAssembly component imports, which is all that it can reach.

use wasmparser::{Parser, Payload};

use crate::file::File;
use crate::rule::{COMPONENT_IMPORT, MISSING_IMPORT, UNREVIEWED};
use crate::syntax::Act;

pub(crate) fn examine(file: &mut File, bytes: &[u8]) {
    if !Parser::is_component(bytes) {
        return file.give_up(&UNREVIEWED, "a WebAssembly module");
    }
    let Ok(imports) = imports(bytes) else {
        return file.give_up(&UNREVIEWED, "a malformed component");
    };
    for import in imports {
        let name = import.split('@').next().unwrap_or(import);
        if name == "wasi:http/outgoing-handler" {
            file.outline.act(Act::Request, 1, name);
        }
        let is_here = name.starts_with("wasi:") || name.starts_with("guildhall:");
        file.report(if is_here { &COMPONENT_IMPORT } else { &MISSING_IMPORT }, 1, name);
    }
}

/// The outermost component's imports. Those nested in it are satisfied from within.
fn imports(bytes: &[u8]) -> wasmparser::Result<Vec<&str>> {
    let (mut names, mut depth) = (Vec::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    let import = import?;
                    if !matches!(import.ty, wasmparser::ComponentTypeRef::Type(_)) {
                        names.push(import.name.name);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(names)
}
