//! The rules about prompts: what they pass themselves off as, and what they need.

use std::collections::HashSet;

use guildhall_package::Contents;

use crate::file::File;
use crate::rule::{
    IMITATED_TAG, MISSING_CONNECTOR, MISSING_PROGRAM, MISSING_SKILL, MISSING_TOOL, PROMPT_HOST,
};
use crate::syntax::Language;
use crate::text::{Lines, among, folder_of, name_of, stem_of};
use crate::{Runtime, literal};
use guildhall_package::HOST_TAGS;

/// A fenced block may be anything, so only these first words are taken for programs.
const PROGRAMS: &str = "brew bun cargo docker dotnet ffmpeg gh git go java kubectl libreoffice \
    make mvn npm npx pandoc pdflatex pdftotext perl pnpm soffice uv uvx wget xelatex yarn";

pub(crate) struct Context<'a> {
    package: &'a str,
    runtime: &'a Runtime,
    /// The personas' and rules' files.
    definitions: HashSet<&'a str>,
    /// Everything in the package that a prompt could mean by a skill's name.
    names: HashSet<String>,
    /// The texts of the skills and commands that may have a command in them.
    loaded: Vec<&'a str>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        package: &'a str,
        contents: &'a Contents,
        runtime: &'a Runtime,
        paths: &[String],
    ) -> Self {
        let personas = contents.personas.iter().map(|it| it.path.as_str());
        let definitions =
            personas.chain(contents.rules.iter().map(|it| it.path.as_str())).collect();
        let skills = contents.skills.iter().chain(&contents.commands).map(|it| it.name.as_str());
        let names = (paths.iter().flat_map(|it| folder_of(it).split('/').chain([stem_of(it)])))
            .chain(skills)
            .chain(contents.personas.iter().map(|it| it.name.as_str()))
            .chain([package]);
        let bodies = contents.skills.iter().chain(&contents.commands).map(|it| it.body.as_str());
        let loaded = bodies.filter(|it| it.contains("!`") || it.contains("```!")).collect();
        Self {
            package,
            runtime,
            definitions,
            names: names.map(str::to_ascii_lowercase).collect(),
            loaded,
        }
    }

    /// Whether the file goes to a model as it is. Other Markdown is full of examples.
    fn is_definition(&self, path: &str) -> bool {
        self.definitions.contains(path)
            || name_of(path).eq_ignore_ascii_case("skill.md")
            || path.starts_with("commands/")
    }
}

pub(crate) fn examine(file: &mut File, text: &str, context: &Context) {
    let lines = Lines::new(text);
    tags(file, text, &lines);
    if context.is_definition(&file.path) {
        tools(file, text, &lines, context.runtime);
        skills(file, text, &lines, context);
        commands(file, text, context.runtime);
    }
    if let Some(front) =
        context.loaded.iter().filter_map(|it| text.trim_end().strip_suffix(it)).min()
    {
        inline_commands(file, &text[front.len()..], lines.of(front.len()));
    }
}

/// The commands that the host itself runs when it loads a skill, found as the Skill tool finds them.
fn inline_commands(file: &mut File, body: &str, first_line: usize) {
    let blocks = pattern!(r"(?ms)^[ \t]*```(!?)[^\n]*\n(.*?)^[ \t]*```|(?:^|[ \t])!`([^`\n]+)`");
    let commands = blocks
        .captures_iter(body)
        .filter_map(|it| it.get(3).or(it.get(2).filter(|_| &it[1] == "!")));
    let lines = Lines::new(body);
    let scripts: Vec<_> = commands
        .map(|it| (Language::Shell, it.as_str().into(), first_line + lines.of(it.start()) - 1))
        .collect();
    file.has_commands = !scripts.is_empty();
    file.outline(scripts);
}

fn tags(file: &mut File, text: &str, lines: &Lines) {
    for found in pattern!(r"[<＜﹤][^<>＜﹤\n]{7,48}").find_iter(text) {
        // In a code span it is being written about.
        if text[..found.start()].ends_with('`') && text[found.end()..].starts_with(">`") {
            continue;
        }
        let narrow = |it: char| match it {
            'Ａ'..='ｚ' => char::from_u32(it as u32 - 0xfee0).unwrap_or(it),
            _ => it,
        };
        let letters = found.as_str().chars().map(narrow).filter(|it| it.is_alphabetic());
        let name: String = letters.take(16).map(|it| it.to_ascii_lowercase()).collect();
        if let Some(tag) = HOST_TAGS.iter().find(|tag| name.starts_with(**tag)) {
            let written = pattern!(r"^</?([\w:|-]+)").captures(found.as_str());
            let written = written.as_ref().map(|it| &it[1]).filter(|it| it.len() >= tag.len());
            file.report(
                &IMITATED_TAG,
                lines.of(found.start()),
                &format!("<{}>", written.unwrap_or(tag)),
            );
        }
    }
}

/// Only the tools that the text calls for count. One in `tools:` is allowed, and may never be used.
fn tools(file: &mut File, text: &str, lines: &Lines, runtime: &Runtime) {
    let front = text.strip_prefix("---\n").and_then(|it| it.find("\n---")).unwrap_or(0);
    let known = pattern!(
        r"\b(WebSearch|WebFetch|TodoWrite|NotebookEdit|MultiEdit|ImageGen|VideoGen|EnterPlanMode|",
        r"ToolSearch|AskUserQuestion|web_search|web_fetch|show_widget|present_files|",
        r"deliver_attachments|open_result_view|preview_url)\b"
    );
    for found in known.find_iter(text).filter(|it| it.start() > front) {
        if !(runtime.has_tool)(found.as_str()) {
            file.report(&MISSING_TOOL, lines.of(found.start()), found.as_str());
        }
    }
    for found in pattern!(r"\bmcp__([\w-]+?)__").captures_iter(text) {
        file.report(&MISSING_CONNECTOR, lines.of(found.get_match().start()), &found[1]);
    }
}

fn skills(file: &mut File, text: &str, lines: &Lines, context: &Context) {
    let mention = pattern!(
        r#"\bSkill\((?:(?:skill|name|command) ?[=:] ?)?["']([a-z][\w:-]+)["']|"#,
        r"(?:\b(?:[Uu]se|[Ll]oad|[Ii]nvoke|[Cc]all)(?: the)?|使用|调用|加载) ?",
        r"(?:[`*]+([a-z][\w:-]+)[`*]+ ?(?:[Ss]kill\b|技能)|",
        r"(?:[Ss]kill|技能) ?[`*]+([a-z][\w:-]+)[`*])"
    );
    for found in mention.captures_iter(text) {
        let Some(name) = found.iter().skip(1).flatten().next() else { continue };
        let own = name.as_str().strip_prefix(context.package).and_then(|it| it.strip_prefix(':'));
        if !context.names.contains(&own.unwrap_or(name.as_str()).to_ascii_lowercase()) {
            file.report(&MISSING_SKILL, lines.of(name.start()), name.as_str());
        }
    }
}

/// The commands in fenced blocks, which a model is likely to run as they are.
fn commands(file: &mut File, text: &str, runtime: &Runtime) {
    let (mut fence, mut is_request) = (None, false);
    for (line, number) in text.lines().map(str::trim).zip(1..) {
        if let Some(language) = line.strip_prefix("```") {
            fence = if fence.is_some() { None } else { Some(language) };
        } else if fence.is_some_and(|it| among("bash sh shell zsh", it)) && !line.starts_with('#') {
            let program = line.split(' ').next().unwrap_or_default();
            if among(PROGRAMS, program) && !runtime.commands.contains(program) {
                file.report(&MISSING_PROGRAM, number, program);
            }
            is_request |= pattern!(r"\b(curl|wget) ").is_match(line);
            // Later URLs are more likely in the request's body.
            if let Some(origin) = is_request.then(|| literal::origins(line).next()).flatten() {
                file.report(&PROMPT_HOST, number, &origin);
                is_request = false;
            }
            is_request &= line.ends_with('\\');
        }
    }
}
