//! `chat`.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use guildhall_app::{Conversation, Host, Report};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tokio::runtime::Runtime;

use crate::install::Installer;
use crate::signals::{complete_stop, wait_for_interrupt};
use crate::terminal::Terminal;
use crate::terminal_state::with_saved_modes;
use crate::{arguments, inert, run, tell};

const HELP: &str = "\
/expert PKG   Switch to another expert, and keep the conversation
/expert       Drop the expert
/mode MODE    craft acts, plan acts once you accept a plan, ask only reads
/compact      Sum the conversation up, to make room
/1, /2, …     Send one of the expert's quick prompts
@NAME …       Write to one member of the team
/quit         Leave, as Ctrl-D does. Ctrl-C stops the turn in progress";

struct Chat<'a> {
    host: &'a Host,
    terminal: &'a Terminal,
    runtime: &'a Runtime,
    conversation: Conversation,
    /// The totals so far.
    report: Option<Report>,
}

/// Exits 0 unless the last request failed.
pub(crate) fn chat(
    host: &Host,
    conversation: Conversation,
    terminal: &Terminal,
    runtime: &Runtime,
) -> Result<u8> {
    let (mut chat, mut editor) =
        (Chat { host, terminal, runtime, conversation, report: None }, DefaultEditor::new()?);
    chat.introduce();
    loop {
        complete_stop();
        let prompt = inert::line(&format!(
            "{} ({})> ",
            chat.conversation.package(),
            chat.conversation.mode()
        ));
        let line = match with_saved_modes(|| editor.readline(&prompt)) {
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => break,
            line => line?,
        };
        editor.add_history_entry(&line)?;
        match line.trim_start_matches('\u{feff}').trim() {
            "" => {}
            "/quit" | "/exit" => break,
            line => chat
                .take(line)
                .unwrap_or_else(|error| tell(&inert::line(&format!("error: {error}")))),
        }
    }
    runtime.block_on(chat.conversation.close());
    chat.report.iter().for_each(run::sum_up);
    Ok(u8::from(chat.report.is_some_and(|report| report.answer.is_err())))
}

impl Chat<'_> {
    fn take(&mut self, line: &str) -> Result<()> {
        let (word, rest) = line
            .split_once(char::is_whitespace)
            .map_or((line, ""), |(word, rest)| (word, rest.trim()));
        match word {
            "/help" => {
                tell(HELP);
                self.conversation
                    .commands()
                    .for_each(|(name, it)| tell(&inert::glance(&format!("/{name:<12} {it}"))));
            }
            "/mode" => {
                self.conversation.set_mode(arguments::mode(rest).map_err(anyhow::Error::msg)?)?
            }
            "/compact" => self.runtime.block_on(async {
                tokio::select! {
                    compacted = self.conversation.compact() => Ok(compacted?),
                    () = wait_for_interrupt() => anyhow::Ok(()),
                }
            })?,
            "/expert" => {
                let package = Some(rest.trim_matches(['"', '\'']))
                    .filter(|it| !["", "none", "off"].contains(it));
                self.switch(package.map(guildhall_app::typed_path))?;
            }
            _ if self.is_unknown_command(word) => {
                anyhow::bail!("there is no command {word}. /help lists them")
            }
            _ => {
                let number = line.strip_prefix('/').and_then(|number| number.parse::<usize>().ok());
                let quick = number
                    .map(|number| self.quick_prompts().into_iter().nth(number.wrapping_sub(1)));
                let quick = quick.map(|prompt| {
                    prompt.ok_or_else(|| anyhow::anyhow!("there is no quick prompt {line}"))
                });
                self.say(quick.transpose()?.as_deref().unwrap_or(line))?;
            }
        }
        Ok(())
    }

    /// A request may begin with a path, such as `/data/a.csv`.
    fn is_unknown_command(&self, word: &str) -> bool {
        let is_name = |name: &&str| name.chars().all(|it| it.is_ascii_alphabetic() || it == '-');
        word.strip_prefix('/').filter(is_name).is_some_and(|name| {
            !self.conversation.commands().any(|(known, _)| {
                known.rsplit(':').next().is_some_and(|it| it.eq_ignore_ascii_case(name))
            })
        })
    }

    fn say(&mut self, request: &str) -> Result<()> {
        // Ctrl-C ends the turn. SIGTERM and SIGHUP have no listener, and end the process.
        let report = self.runtime.block_on(self.conversation.say(request, wait_for_interrupt()));
        complete_stop();
        self.terminal.display.clear();
        let streamed = self.terminal.display.end_stream();
        let squeezed = |text: &str| text.split_whitespace().collect::<String>();
        match &report.answer {
            // An answer that was given through a tool, or held back, has not streamed.
            Ok(answer) if !squeezed(&streamed).ends_with(&squeezed(answer)) => {
                writeln!(io::stdout(), "{}", inert::text(answer.trim_end()))?
            }
            Ok(_) => {}
            Err(reason) => tell(&inert::line(&format!("[{reason}]"))),
        }
        self.report = Some(report);
        let Some(chosen) = self.conversation.take_choice() else { return Ok(()) };
        let Self { host, terminal, runtime, .. } = *self;
        let id = match host.environment().installed_as(&chosen) {
            Ok(id) => id,
            Err(_) => Installer { host, terminal, runtime, yes: false }.one(host.fetch(
                host.environment().origin(&chosen)?,
                None,
                None,
            )?)?,
        };
        self.switch(Some(id.to_string().into()))
    }

    fn switch(&mut self, package: Option<PathBuf>) -> Result<()> {
        let next = self.host.switch(&self.conversation, package)?;
        self.runtime.block_on(std::mem::replace(&mut self.conversation, next).close());
        self.report.take().iter().for_each(run::sum_up);
        self.introduce();
        Ok(())
    }

    fn introduce(&self) {
        (1..)
            .zip(self.quick_prompts())
            .for_each(|(number, prompt)| tell(&format!("  /{number}  {}", inert::line(&prompt))));
        tell("/help lists the commands.");
    }

    fn quick_prompts(&self) -> Vec<String> {
        self.conversation
            .quick_prompts(self.host.language())
            .into_iter()
            .map(String::from)
            .collect()
    }
}
