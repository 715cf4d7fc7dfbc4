//! Skill, and the text of a skill or a slash command.

use std::sync::LazyLock;

use guildhall_access::View;
use guildhall_package::Skill;
use guildhall_policy::{Action, Tool};
use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::{Value, json};

use super::bash::{KEPT_OUTPUT, TIMEOUT, describe};
use super::{Call, ToolResult, arguments};
use crate::{Agent, Installed, text};

/// A fenced block, which is a command if it opens with `!`; or a command in a line.
static BLOCKS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?ms)^[ \t]*```(!?)[^\n]*\n(.*?)^[ \t]*```|(^|[ \t])!`([^`\n]+)`"));
static WORDS: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"]*)"|'([^']*)'|(\S+)"#));
static SLOTS: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$ARGUMENTS|\$([1-9])(?-u:\b)"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

#[derive(Deserialize)]
struct Arguments {
    skill: String,
    #[serde(default)]
    args: String,
}

impl Call<'_> {
    pub(super) async fn skill(&self, input: &Value) -> ToolResult {
        let Arguments { skill, args } = arguments::parse(input)?;
        let missing =
            || format!("this package has no skill `{skill}`; your prompt lists those that it has");
        let (installed, found) = self.agent.services.expert.skill(&skill).ok_or_else(missing)?;
        Ok(self.agent.skill_text(self.view(), installed, found, &args).await)
    }
}

impl Installed {
    /// A skill as it is written, with its folders filled in. None of its commands is run.
    pub fn skill_source(&self, skill: &Skill) -> String {
        let (folder, body) = (self.root.join(&skill.folder), self.instructions(skill));
        text::plain_result(&text::render(
            "skill",
            json!({ "folder": folder, "body": body, "arguments": "" }),
        ))
    }

    fn instructions(&self, skill: &Skill) -> String {
        let (names, folder) = (
            ["${CLAUDE_SKILL_DIR}", "${CODEBUDDY_SKILL_DIR}", "{baseDir}"],
            self.root.join(&skill.folder),
        );
        names
            .iter()
            .fold(self.expand(&skill.body), |body, name| body.replace(name, folder.as_str()))
    }
}

impl Agent {
    /// The instructions, with their folder, their arguments and their commands' output filled in.
    pub(crate) async fn skill_text(
        &self,
        view: &View,
        installed: &Installed,
        skill: &Skill,
        arguments: &str,
    ) -> String {
        let (folder, arguments) = (installed.root.join(&skill.folder), arguments.trim());
        let source = installed.instructions(skill);
        let words =
            WORDS.captures_iter(arguments).filter_map(|word| word.iter().skip(1).flatten().next());
        let words: Vec<_> = words.map(|word| word.as_str()).collect();
        // In a skill's prose, or in a listing, `$1` is a price or a shell's own.
        let fill = |text: &str, numbered: bool| {
            let filled = SLOTS.replace_all(text, |slot: &Captures<'_>| {
                match slot.get(1).and_then(|it| it.as_str().parse::<usize>().ok()) {
                    Some(number) => words
                        .get(number - 1)
                        .filter(|_| numbered)
                        .map_or(&slot[0], |word| word)
                        .to_owned(),
                    None => arguments.to_owned(),
                }
            });
            filled.into_owned()
        };
        let (mut body, mut done) = (String::new(), 0);
        for block in BLOCKS.captures_iter(&source).collect::<Vec<_>>() {
            let whole = block.get_match();
            body += &fill(&source[done..whole.start()], skill.folder.is_empty());
            done = whole.end();
            match block.get(4).or(block.get(2).filter(|_| &block[1] == "!")) {
                Some(line) => {
                    body += block.get(3).map_or("", |space| space.as_str());
                    body +=
                        &self.output_of(view, installed, line.as_str(), arguments, &words).await;
                }
                None => body += &fill(whole.as_str(), false),
            }
        }
        body += &fill(&source[done..], skill.folder.is_empty());
        let unplaced = if source.contains("$ARGUMENTS") { "" } else { arguments };
        text::render("skill", json!({ "folder": folder, "body": body, "arguments": unplaced }))
    }

    /// Runs a command of the text as a Bash call. The arguments reach it as data, never as syntax.
    async fn output_of(
        &self,
        view: &View,
        installed: &Installed,
        line: &str,
        arguments: &str,
        words: &[&str],
    ) -> String {
        let action =
            Action::Tool { name: Tool::Bash, input: json!({ "command": line }).to_string() };
        if let Err(error) = view.asking(|view| view.check(&action)).await {
            return format!("[not run: {error}]");
        }
        let pieces = line.split('"').enumerate();
        let pieces = pieces.map(|(index, piece)| {
            if index % 2 == 0 { piece.replace("$ARGUMENTS", "\"$@\"") } else { piece.into() }
        });
        let mut command = installed.shell(&pieces.collect::<Vec<_>>().join("\""));
        command.argv.extend(["bash"].iter().chain(words).map(ToString::to_string));
        command.env.push(("ARGUMENTS".into(), arguments.into()));
        describe(
            self.services.command(&self.seat.role, view, command, Some(TIMEOUT), KEPT_OUTPUT).await,
        )
    }
}
