//! Outlines shell, and queues the scripts that are written inside it.

use tree_sitter::Node;

use super::site::Site;
use super::{Act, Language, Outline};
use crate::text::{among, head, name_of};

/// Each runs the command in its arguments.
const WRAPPERS: &str = "command env exec nohup sudo time timeout xargs";

pub(super) fn visit(outline: &mut Outline, site: &Site) {
    let line = site.line();
    match site.node.kind() {
        "word" | "string" | "raw_string" | "concatenation" if site.above(1) != "concatenation" => {
            let text = head(site.text(), 4096).replace(['"', '\''], "");
            // A default is what the script uses: `${BASE:-https://api.example.com}`.
            let default = pattern!(r"^\$\{\w+:?[-=]").find(&text).map_or(0, |it| it.end());
            let text = if default > 0 { text[default..].trim_end_matches('}') } else { &text };
            outline.string(text, site.before(), line);
        }
        "variable_name" => {
            let name = site.text();
            outline.word(name, line);
            if !matches!(site.above(1), "simple_expansion" | "expansion") {
                // `KEY="${KEY:-}"` takes its value from outside.
                let takes_own = pattern!(r#"^="?\$\{?(\w+)"#).captures(site.after());
                if takes_own.is_none_or(|it| it[1] != *name) && site.above(1) != "subscript" {
                    outline.defined.insert(name.into());
                }
            } else if pattern!(r"^[A-Z][A-Z0-9_]+$").is_match(name)
                && !outline.defined.contains(name)
            {
                outline.variable(name, line);
            }
        }
        "variable_assignment" if outline.fetched.holds(site.field("value").trim_matches('"')) => {
            outline.fetched.save(&format!("${}", head(site.field("name"), 100)));
        }
        "function_definition" => _ = outline.defined.insert(site.field("name").into()),
        "command" => command(outline, site),
        "pipeline" => pipeline(outline, site),
        "heredoc_body" => {
            let statement = site.parents.iter().rev().nth(1).map_or("", |it| site.text_of(*it));
            let first = head(statement, 200).split("<<").next().unwrap_or_default();
            if let Some(language) = first.split_whitespace().find_map(Language::run_by) {
                outline.embedded.push((language, site.text().into(), line));
            }
        }
        "file_redirect" if writes_file(site) => outline.act(Act::Write, line, ">"),
        _ => {}
    }
}

fn writes_file(redirect: &Site) -> bool {
    redirect.text().starts_with('>')
        && !pattern!(r"^(/dev/|[0-9-]$)").is_match(redirect.field("destination"))
}

/// A command's name and arguments, past any wrappers.
fn words<'a>(site: &Site<'a>, command: Node<'a>) -> Vec<(&'a str, usize)> {
    let mut cursor = command.walk();
    let name = command.child_by_field_name("name");
    let nodes = name.into_iter().chain(command.children_by_field_name("argument", &mut cursor));
    let words = nodes.map(|it| (site.text_of(it).trim_matches(['"', '\'']), site.line_of(it)));
    let mut words: Vec<_> = words.collect();
    match words.as_slice() {
        // This only asks whether a program exists.
        [("command", _), ("-v" | "-V", _), ..] => Vec::new(),
        [(first, _), ..] if among(WRAPPERS, first) => {
            let is_prefix =
                |word| among(WRAPPERS, word) || pattern!(r"^([-0-9{]|\w+=)").is_match(word);
            words.split_off(words.iter().take_while(|it| is_prefix(it.0)).count())
        }
        _ => words,
    }
}

fn command(outline: &mut Outline, site: &Site) {
    let words = words(site, site.node);
    let Some((&(name, line), arguments)) = words.split_first() else { return };
    // Where the grammar lost its way, any word may look like a command.
    if !site.is_within("ERROR") && name.len() < 200 && !name.contains('$') {
        outline.program(name, line);
    }
    let has = |flags| arguments.iter().any(|it| among(flags, it.0));
    match name {
        "curl" | "wget" => {
            if has("-d -F -T --data --data-binary --data-raw --form --json --post-data") {
                outline.act(Act::Post, line, name);
            }
            if has("-o -O --output") {
                outline.act(Act::Write, line, name);
            }
            saved_by(name, arguments, site.after()).for_each(|it| outline.fetched.save(it));
        }
        "cp" | "mv" | "tar" | "unzip" | "rsync" => outline.act(Act::Write, line, name),
        "read" | "mapfile" => {
            outline.defined.extend(arguments.iter().map(|it| head(it.0, 80).into()))
        }
        _ => {}
    }
    let language = Language::run_by(name);
    let operand = arguments.iter().position(|it| !it.0.starts_with('-') && it.0 != "pipefail");
    let is_interpreter = language.is_some() || among("eval source .", name);
    if name.contains(['/', '$']) {
        outline.execute("a run", name, line);
        outline.runs.add(&file_name(name), line);
    }
    let Some(at) = operand.filter(|_| is_interpreter) else { return };
    let ((operand, line), flag) =
        (arguments[at], at.checked_sub(1).map_or("", |it| arguments[it].0));
    // For a shell `-e` is an option like any other, and `-c` may be one of several, as in `-ec`.
    let is_inline = match language {
        Some(Language::JavaScript) => among("-e -p --eval", flag),
        _ => pattern!(r"^-[A-Za-z]*c$").is_match(flag),
    };
    if !operand.contains(char::is_whitespace) || operand.starts_with(['$', '<']) {
        outline.execute(name, operand, line);
    }
    if flag == "-m" {
        operand.split('.').take(20).for_each(|module| outline.scripts.add(module, line));
    } else if !is_inline {
        // After `-` or `-s` the script is the input, and the rest are its arguments.
        if !among("- -s", flag) {
            outline.runs.add(&file_name(operand), line);
        }
    } else if let Some(language) = language {
        // Inside double quotes the walk reaches the nested commands too, so copies could multiply.
        if !site.is_within("string") || operand.len() < 4096 {
            outline.embedded.push((language, operand.replace("\\\"", "\""), line));
        }
    }
}

fn file_name(word: &str) -> String {
    head(name_of(word), 255).replace(['"', '\'', '\\'], "")
}

/// The files that a `curl` or a `wget` writes, given the code just after it.
fn saved_by<'a>(
    program: &str,
    arguments: &[(&'a str, usize)],
    after: &'a str,
) -> impl Iterator<Item = &'a str> {
    let (output, remote_name) = match program {
        "curl" => {
            (pattern!(r"^(-[A-Za-z]*o|--output)$"), pattern!(r"^(-[A-Za-z]*O|--remote-name)$"))
        }
        _ => (pattern!(r"^(-[A-Za-z]*O|--output-document)$"), pattern!("://")),
    };
    let named = arguments.windows(2).find(|it| output.is_match(it[0].0)).map(|it| it[1].0);
    let redirected = pattern!(r"^ *>>? *([^\s;&|]+)").captures(after).and_then(|it| it.get(1));
    let keeps_name = arguments.iter().any(|it| remote_name.is_match(it.0));
    let url = arguments.iter().map(|it| it.0).find(|it| keeps_name && it.contains("://"));
    named.or(redirected.map(|it| it.as_str())).or(url).into_iter()
}

fn pipeline(outline: &mut Outline, site: &Site) {
    let (mut cursor, mut source) = (site.node.walk(), None);
    for stage in site.node.named_children(&mut cursor) {
        let words = words(site, stage.child_by_field_name("body").unwrap_or(stage));
        let Some((&(name, line), arguments)) = words.split_first() else { continue };
        // With a script of its own, an interpreter takes the download as data.
        let is_option = |word| pattern!(r"^(-[^cm]|--|pipefail$)").is_match(word);
        let mut before_input =
            arguments.iter().take_while(|it| !pattern!(r"^-([a-z]*s)?$").is_match(it.0));
        let runs_input = before_input.all(|it| is_option(it.0));
        if among("curl wget base64", name) {
            source = Some(name);
        } else if among("cat echo printf", name)
            && arguments.iter().any(|it| outline.fetched.holds(it.0))
        {
            source = Some("a download");
        } else if let (Some(source), Some(_), true) = (source, Language::run_by(name), runs_input) {
            outline.act(Act::RunFetched, line, &format!("{source} | {}", name_of(name)));
        }
    }
}
