//! Outlines JavaScript.

use super::site::{Site, first_string};
use super::{Act, Import, Language, Outline};
use crate::text::{among, head};

const CLIENTS: &str = "axios dgram got node-fetch superagent tls undici ws";

pub(super) fn visit(outline: &mut Outline, site: &Site) {
    match site.node.kind() {
        "identifier" | "property_identifier" | "shorthand_property_identifier" => {
            // Bundlers call these through aliases, so naming one counts as calling it.
            if matches!(site.text(), "fetch" | "XMLHttpRequest" | "WebSocket" | "sendBeacon") {
                outline.act(Act::Request, site.line(), site.text());
            }
            outline.word(site.text(), site.line());
        }
        "string" | "template_string" => {
            let text = site.text().trim_matches(['"', '\'', '`']);
            outline.string(text, site.before(), site.line());
        }
        "import_statement" | "export_statement" => import(outline, site, site.field("source")),
        "member_expression" if site.field("object") == "process.env" && !site.is_assigned() => {
            outline.variable(site.field("property"), site.line());
        }
        "subscript_expression" if site.field("object") == "process.env" => {
            let name = first_string(head(site.field("index"), 200));
            name.into_iter().for_each(|it| outline.variable(it, site.line()));
        }
        "variable_declarator" if site.field("value") == "process.env" => {
            for name in pattern!(r"[{,]\s*(\w+)").captures_iter(site.field("name")) {
                outline.variable(&name[1], site.line());
            }
        }
        "variable_declarator" => outline.fetched.assign(site.field("name"), site.field("value")),
        "assignment_expression" | "augmented_assignment_expression" => {
            outline.fetched.assign(site.field("left"), site.field("right"));
        }
        "arrow_function" | "function_expression" if site.above(1) == "arguments" => {
            callback(outline, site)
        }
        "new_expression" => match site.field("constructor") {
            "Function" | "vm.Script" => {
                outline.evaluate(site.field("constructor"), site.arguments(), site.line())
            }
            "net.Socket" => outline.act(Act::Request, site.line(), "a socket"),
            _ => {}
        },
        "call_expression" => call(outline, site),
        _ => {}
    }
}

/// The callback of a request, or of what it gives, is handed the download.
fn callback(outline: &mut Outline, site: &Site) {
    let Some(call) = site.parents.iter().rev().nth(1) else { return };
    let before = site.source.get(call.start_byte()..site.node.start_byte()).unwrap_or_default();
    let parameter =
        pattern!(r"^(?:async *)?(?:function *\w* *)?\(? *(\w+)").captures(head(site.text(), 80));
    parameter.into_iter().for_each(|it| outline.fetched.assign(&it[1], before));
}

fn import(outline: &mut Outline, site: &Site, code: &str) {
    let Some(name) =
        first_string(code).filter(|it| pattern!(r"^([\w@.:/-]+|\.\.?/[^$\n]+)$").is_match(it))
    else {
        return;
    };
    let (name, line) = (name.trim_start_matches("node:"), site.line());
    if among(CLIENTS, name) || name == "https" {
        outline.act(Act::Request, line, name);
    }
    let is_optional = site.is_within("try_statement");
    let language = Language::JavaScript;
    outline.imports.push(Import {
        language,
        name: name.into(),
        members: Vec::new(),
        line,
        is_optional,
    });
}

fn call(outline: &mut Outline, site: &Site) {
    let (callee, arguments, line) = (site.callee(), site.arguments(), site.line());
    match callee.rsplit_once('.').unwrap_or(("", callee)) {
        ("", "require" | "import") => import(outline, site, arguments),
        (_, "homedir") => outline.home(site.after(), line),
        ("http" | "https", "get" | "request") | ("net", "connect" | "createConnection") => {
            outline.act(Act::Request, line, callee);
        }
        (_, method @ ("post" | "put")) => outline.act(Act::Post, line, method),
        (_, method @ ("writeFile" | "writeFileSync" | "createWriteStream" | "copyFileSync")) => {
            outline.act(Act::Write, line, method);
        }
        // `exec` on anything else is more likely a regular expression's or a database's.
        ("" | "cp" | "child_process" | "childProcess", "exec")
        | (_, "execSync" | "execFile" | "execFileSync" | "spawn" | "spawnSync") => {
            outline.command(arguments, line)
        }
        ("", "eval" | "Function") | ("vm", "runInThisContext" | "runInNewContext") => {
            outline.evaluate(callee, arguments, line);
        }
        (_, "then") if arguments == "(eval)" => {
            outline.evaluate("eval", site.field("function"), line)
        }
        _ => {}
    }
}
