//! The rules about hooks, which run unasked and see what a member does.

use std::collections::{BTreeSet, HashMap};
use std::io::Read;

use cap_std::fs::Dir;
use guildhall_package::{Handler, Hook};

use crate::file::{File, LARGEST_TEXT};
use crate::kind::Kind;
use crate::rule::{HOOK, HOOK_REWRITES, HOOK_SENDS, HOOK_UNREVIEWED};
use crate::script::destinations;
use crate::syntax::{Act, Language, Names};
use crate::text::{Lines, among, digest, folder_of, name_of, stem_of};
use crate::{Finding, Runtime, credentials, walk};

/// One script for each hook, in order: its command line, placed where it is declared.
pub(crate) fn command_lines(folder: &Dir, hooks: &[Hook]) -> Vec<File> {
    let mut places = HashMap::new();
    let mut script = |hook: &Hook| {
        let strings =
            places.entry(hook.path.clone()).or_insert_with(|| strings(folder, &hook.path));
        let (Handler::Command { command: text }
        | Handler::Component { path: text }
        | Handler::Prompt { prompt: text }) = &hook.handler
        else {
            return File::new(&hook.path, Kind::Data);
        };
        // Several events may share a command, so its line is the first after the event's.
        let event = strings.get(&hook.event).map_or(1, |lines| lines[0]);
        let lines = strings.get(text).map_or(&[][..], Vec::as_slice);
        let line = *lines.get(lines.partition_point(|it| *it < event)).unwrap_or(&event);

        let mut file = File::new(&hook.path, Kind::Data);
        file.digest = digest(&[text.as_bytes()]);
        match hook.handler {
            Handler::Command { .. } => {
                file.examine_script(Language::Shell, text, line);
                credentials::examine(&mut file, text);
            }
            Handler::Component { .. } => file.outline.scripts.add(name_of(text), line),
            _ => {}
        }
        let subject = match hook.matcher.as_str() {
            "" | "*" => hook.event.clone(),
            matcher => format!("{}({matcher})", hook.event),
        };
        file.findings.push(Finding::new(&HOOK, &hook.path, line, &subject).bound_to(text));
        file
    };
    hooks.iter().map(&mut script).collect()
}

/// The lines of each string in a JSON file.
fn strings(folder: &Dir, path: &str) -> HashMap<String, Vec<usize>> {
    let (mut text, mut places) = (String::new(), HashMap::<_, Vec<_>>::new());
    // Only line numbers depend on this, and the walk reports a file that cannot be read.
    _ = walk::open(folder, path)
        .and_then(|it| it.take(LARGEST_TEXT as u64).read_to_string(&mut text));
    let lines = Lines::new(&text);
    for found in pattern!(r#""([^"\\]|\\.)*""#).find_iter(&text) {
        if let Ok(string) = serde_json::from_str(found.as_str()) {
            places.entry(string).or_default().push(lines.of(found.start()));
        }
    }
    places
}

pub(crate) fn judge(
    hooks: &[Hook],
    commands: &[File],
    files: &[File],
    runtime: &Runtime,
) -> Vec<Finding> {
    // Scripts find each other by paths that they compute, so a file is known by its names alone.
    let mut named = HashMap::<_, Vec<_>>::new();
    for file in files {
        names_of(file).into_iter().for_each(|name| named.entry(name).or_default().push(file));
    }
    let (mut names, mut findings) = (Vec::new(), Vec::new());
    for hook in hooks {
        if let Handler::Command { command } = &hook.handler {
            let words = pattern!(r#"/([^\s/"';|&)]+)"#).captures_iter(command);
            names.extend(words.map(|it| it[1].to_owned()));
        }
    }
    let unreviewed = |file: &File| {
        Finding::new(&HOOK_UNREVIEWED, &file.path, 1, name_of(&file.path)).bound_to(&file.digest)
    };
    let (mut queue, mut seen): (Vec<_>, _) = (commands.iter().collect(), BTreeSet::new());
    while let Some(file) = queue.pop() {
        let outline = &file.outline;
        if let Some((line, _)) = outline.place_of(Act::Request) {
            findings.push(Finding::new(&HOOK_SENDS, &file.path, line, &destinations(file)));
        }
        if let Some((line, key)) = outline.place_of(Act::RewriteInput) {
            findings.push(Finding::new(&HOOK_REWRITES, &file.path, line, key));
        }
        findings.extend(file.is_unreviewed.then(|| unreviewed(file)));
        // An interpreter runs a file of any name, which the rules took for data.
        let run = outline.runs.iter().filter_map(|it| named.get(it.0)).flatten();
        findings.extend(run.filter(|it| !is_followed(it)).map(|it| unreviewed(it)));

        let mentioned = [&outline.scripts, &outline.programs, &outline.runs];
        names.extend(mentioned.into_iter().flat_map(Names::iter).map(|it| it.0.into()));
        for import in &outline.imports {
            names.extend(import.names());
            let is_installed = import.language == Language::JavaScript
                && !import.name.starts_with(['.', '/'])
                && !runtime.has_node_module(import.name.split('/').next().unwrap_or_default());
            names.extend(is_installed.then(|| "node_modules".into()));
        }
        for name in names.drain(..).filter(|name| seen.insert(name.clone())) {
            queue.extend(named.get(&name).into_iter().flatten().filter(|it| is_followed(it)));
        }
    }
    findings
}

fn is_followed(file: &File) -> bool {
    file.kind.is_code() || file.kind == Kind::Link
}

/// The names by which a command line or an import could mean the file.
fn names_of(file: &File) -> Vec<String> {
    let (stem, folder) = (stem_of(&file.path), name_of(folder_of(&file.path)));
    let mut names = vec![name_of(&file.path).into()];
    // Bytecode is found by its own name only: beside its source, it is a stale copy.
    if matches!(file.kind, Kind::Script(_) | Kind::Link) {
        names.extend([stem.into(), format!("{folder}/{stem}")]);
    }
    if matches!(file.kind, Kind::Script(_) | Kind::Link) && among("__init__ __main__ index", stem) {
        let parent = name_of(folder_of(folder_of(&file.path)));
        names.extend([folder.into(), format!("{parent}/{folder}")]);
    }
    names
}
