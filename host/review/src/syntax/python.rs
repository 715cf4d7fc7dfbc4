//! Outlines Python.

use super::site::{Site, first_string};
use super::{Act, Import, Language, Outline};
use crate::text::{among, head, tail};

const CLIENTS: &str = "aiohttp boto3 ftplib httpx openai anthropic oss2 paramiko requests smtplib \
    urllib3 websocket websockets";

pub(super) fn visit(outline: &mut Outline, site: &Site) {
    match site.node.kind() {
        "identifier" => outline.word(site.text(), site.line()),
        // A string that is a whole statement is documentation.
        "string" if site.above(1) != "expression_statement" => {
            let text = site.text().trim_start_matches(|it: char| it.is_ascii_alphabetic());
            outline.string(text.trim_matches(['"', '\'']), site.before(), site.line());
        }
        "import_statement" => names(site).for_each(|name| import(outline, site, name)),
        "import_from_statement" => {
            // Under another name, its calls would go unseen.
            if site.text().contains("urlopen as ") {
                outline.act(Act::Request, site.line(), "urlopen");
            }
            let module = site.field("module_name");
            match module.trim_matches('.') {
                "" => names(site).for_each(|name| import(outline, site, &format!(".{name}"))),
                _ => {
                    import(outline, site, module);
                    let last = outline.imports.last_mut().expect("it was just added");
                    last.members = names(site).map(String::from).collect();
                }
            }
        }
        "subscript" if site.field("value").ends_with("environ") && !site.is_assigned() => {
            let name = first_string(head(site.field("subscript"), 200));
            name.into_iter().for_each(|it| outline.variable(it, site.line()));
        }
        // The name of a variable is often kept in a constant: `ENV_KEY = "API_KEY"`.
        "assignment" if pattern!(r"(^|_)ENV(_|$)").is_match(head(site.field("left"), 60)) => {
            let name = first_string(head(site.field("right"), 100));
            if let Some(name) = name.filter(|it| pattern!(r"^[A-Z0-9]+_[A-Z0-9_]+$").is_match(it)) {
                outline.variable(name, site.line());
            }
        }
        "assignment" | "augmented_assignment" => {
            outline.fetched.assign(site.field("left"), site.field("right"))
        }
        "as_pattern" => outline.fetched.assign(site.field("alias"), site.text()),
        "call" => call(outline, site),
        _ => {}
    }
}

fn names<'a>(site: &Site<'a>) -> impl Iterator<Item = &'a str> {
    let mut cursor = site.node.walk();
    let nodes = site.node.children_by_field_name("name", &mut cursor);
    let names: Vec<_> = nodes.filter_map(|it| site.text_of(it).split_whitespace().next()).collect();
    names.into_iter()
}

fn import(outline: &mut Outline, site: &Site, name: &str) {
    let line = site.line();
    let top = name.split('.').next().unwrap_or(name);
    if among(CLIENTS, top) {
        // A client goes by too many names to follow, so having one counts as using it.
        outline.act(Act::Request, line, name);
    }
    let is_optional = site.is_within("try_statement");
    outline.imports.push(Import {
        language: Language::Python,
        name: name.into(),
        members: Vec::new(),
        line,
        is_optional,
    });
}

fn call(outline: &mut Outline, site: &Site) {
    let (callee, arguments, line) = (site.callee(), site.arguments(), site.line());
    let (owner, method) = callee.rsplit_once('.').unwrap_or(("", callee));
    match (tail(owner, 20), method) {
        (_, "getenv") => {
            first_string(arguments).into_iter().for_each(|it| outline.variable(it, line))
        }
        (owner, "get" | "pop") if owner.ends_with("environ") => {
            first_string(arguments).into_iter().for_each(|it| outline.variable(it, line));
        }
        (owner, "home") if owner.ends_with("Path") => outline.home(site.after(), line),
        (_, "expanduser") if first_string(arguments) == Some("~") => {
            outline.home(site.after(), line);
        }
        (
            _,
            "urlopen" | "build_opener" | "create_connection" | "open_connection" | "sendto"
            | "HTTPSConnection" | "HTTPConnection",
        ) => {
            outline.act(Act::Request, line, method);
        }
        // A socket's address is a pair, where a database's is a name.
        (owner, "connect" | "connect_ex")
            if arguments.starts_with("((")
                || (outline.imports("socket") && !outline.imports(owner)) =>
        {
            outline.act(Act::Request, line, "a socket");
        }
        (_, "urlretrieve") => {
            let target = pattern!(r#", *(?:filename *= *)?["']([^"']+)"#).captures(arguments);
            target.into_iter().for_each(|it| outline.fetched.save(&it[1]));
            outline.act(Act::Request, line, method);
            outline.act(Act::Write, line, method);
        }
        (_, "post" | "put") => outline.act(Act::Post, line, method),
        (_, "Request") if arguments.contains("data") => outline.act(Act::Post, line, method),
        (_, "write_text" | "write_bytes" | "extractall" | "copyfile" | "copytree" | "copy2")
        | ("shutil", "move" | "copy")
        | ("os", "replace" | "rename") => outline.act(Act::Write, line, method),
        (_, "open") if pattern!(r#"["'][wax][bt+]*["']"#).is_match(arguments) => {
            outline.act(Act::Write, line, method);
        }
        ("subprocess" | "sp", "run" | "call")
        | (_, "Popen" | "check_output" | "check_call" | "getoutput" | "create_subprocess_exec")
        | (_, "create_subprocess_shell")
        | ("os", "system" | "popen" | "execvp") => outline.command(arguments, line),
        ("", "run" | "call") if outline.imports_from("subprocess", method) => {
            outline.command(arguments, line)
        }
        ("", "system" | "popen") if outline.imports_from("os", method) => {
            outline.command(arguments, line)
        }
        (_, "__import__" | "import_module") => {
            let name = first_string(arguments).filter(|it| pattern!(r"^[\w.]+$").is_match(it));
            name.into_iter().for_each(|it| import(outline, site, it));
        }
        ("", "exec" | "eval") => outline.evaluate(method, arguments, line),
        _ => {}
    }
}
