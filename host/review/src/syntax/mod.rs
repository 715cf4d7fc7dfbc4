//! Parses a script into an outline of what it names and does. It judges nothing.

mod fetched;
mod guard;
mod javascript;
mod outline;
mod python;
mod shell;
mod site;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

pub(crate) use self::outline::{Act, Import, Names, Outline};
use self::site::Site;
use crate::text::name_of;

/// Recovery from errors can take quadratic time, on input that is made for it.
const PATIENCE: Duration = Duration::from_secs(10);
const DEEPEST_NODE: usize = 1000;
/// How far scripts nest in scripts, as in `bash -c "python3 -c …"`.
const DEEPEST_SCRIPT: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    JavaScript,
    Shell,
}

impl Language {
    pub(crate) fn run_by(program: &str) -> Option<Self> {
        match name_of(program).trim_end_matches(|it: char| it.is_ascii_digit() || it == '.').trim()
        {
            "python" => Some(Self::Python),
            "node" => Some(Self::JavaScript),
            "sh" | "bash" | "zsh" | "dash" => Some(Self::Shell),
            _ => None,
        }
    }
}

impl Outline {
    /// Of one file's scripts, each with its first line.
    pub(crate) fn of(scripts: Vec<(Language, String, usize)>) -> Self {
        let (mut outline, deadline) = (Self::default(), Instant::now() + PATIENCE);
        outline.embedded = scripts;
        for _ in 0..=DEEPEST_SCRIPT {
            for (language, source, line) in std::mem::take(&mut outline.embedded) {
                outline.read(language, &source, line, deadline);
            }
        }
        outline.is_partial |= !outline.embedded.is_empty();
        outline
    }

    fn read(&mut self, language: Language, source: &str, first_line: usize, deadline: Instant) {
        let Some(tree) = parse(language, source, deadline) else {
            self.is_partial = true;
            return;
        };
        let (mut cursor, mut parents, mut misread) = (tree.walk(), Vec::new(), 0);
        loop {
            let node = cursor.node();
            if node.is_error() {
                misread += node.byte_range().len();
            }
            if node.is_named() {
                let site = Site { node, parents: &parents, source, first_line };
                match language {
                    Language::Python => python::visit(self, &site),
                    Language::JavaScript => javascript::visit(self, &site),
                    Language::Shell => shell::visit(self, &site),
                }
            }
            if parents.len() == DEEPEST_NODE {
                self.is_partial = true;
            } else if cursor.goto_first_child() {
                parents.push(node);
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    // The grammars stumble on odd corners of valid code, and recover at once.
                    self.is_partial |= misread > 200 && misread * 4 > source.len();
                    return;
                }
                parents.pop();
            }
        }
    }
}

fn parse(language: Language, source: &str, deadline: Instant) -> Option<Tree> {
    let source = guard::safe_input(language, source)?;
    let grammar = match language {
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::JavaScript => tree_sitter_javascript::LANGUAGE,
        Language::Shell => tree_sitter_bash::LANGUAGE,
    };
    let mut parser = Parser::new();
    parser.set_language(&grammar.into()).ok()?;
    let mut progress = |_: &ParseState| match Instant::now() < deadline {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    // The parser asks for progress only between tokens, and a scanner can read far for each one.
    let mut input = |at: usize, _| {
        let rest = source.get(at..).filter(|_| Instant::now() < deadline);
        rest.map_or(&[][..], |rest| &rest[..rest.len().min(4096)])
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(&mut input, None, Some(options)).filter(|_| Instant::now() < deadline)
}
