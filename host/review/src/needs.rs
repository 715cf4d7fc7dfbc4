//! The rules about the modules and programs that scripts need.

use std::collections::HashSet;

use crate::file::File;
use crate::kind::Kind;
use crate::rule::{MISSING_IMPORT, MISSING_PROGRAM, OPTIONAL_IMPORT, PROGRAM};
use crate::runtime::is_shell_built_in;
use crate::syntax::{Import, Language};
use crate::text::{among, folder_of, name_of, stem_of};
use crate::{Finding, Runtime};

/// Scripts import these only where they find themselves on Windows.
const WINDOWS_ONLY: &str = "msvcrt winreg winsound";

pub(crate) fn judge(files: &[File], runtime: &Runtime) -> Vec<Finding> {
    // Scripts extend `sys.path` freely, so a module anywhere in the package counts as there.
    let python = files.iter().filter(|file| file.kind == Kind::Script(Language::Python));
    let modules: HashSet<_> =
        python.flat_map(|it| folder_of(&it.path).split('/').chain([stem_of(&it.path)])).collect();
    let code = files.iter().filter(|file| file.kind.is_code());
    let mut own: HashSet<_> =
        code.map(|file| name_of(&file.path).trim_end_matches(".wasm")).collect();
    own.extend(files.iter().flat_map(|file| file.outline.defined.iter().map(String::as_str)));

    let mut findings = Vec::new();
    for file in files {
        for import in &file.outline.imports {
            if let Some(name) = missing(import, &modules, runtime) {
                let is_optional = import.is_optional || among(WINDOWS_ONLY, name);
                let rule = if is_optional { &OPTIONAL_IMPORT } else { &MISSING_IMPORT };
                findings.push(Finding::new(rule, &file.path, import.line, name));
            }
        }
        for (name, line) in file.outline.programs.iter() {
            if !is_shell_built_in(name) && !own.contains(name) {
                let rule =
                    if runtime.commands.contains(name) { &PROGRAM } else { &MISSING_PROGRAM };
                findings.push(Finding::new(rule, &file.path, line, name));
            }
        }
    }
    findings
}

/// The distribution's top-level name, if neither the runtime nor the package has it.
fn missing<'a>(import: &'a Import, own: &HashSet<&str>, runtime: &Runtime) -> Option<&'a str> {
    let name = import.name.as_str();
    if name.starts_with(['.', '/']) {
        return None;
    }
    if import.language == Language::Python {
        let top = name.split('.').next()?;
        return (!runtime.has_python_module(top) && !own.contains(top)).then_some(top);
    }
    let end = name.match_indices('/').nth(name.starts_with('@').into());
    let top = end.map_or(name, |(at, _)| &name[..at]);
    (!runtime.has_node_module(top)).then_some(top)
}
