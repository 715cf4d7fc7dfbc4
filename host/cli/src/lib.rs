//! The command line: a thin front end on `guildhall-app`.
//!
//! Results go to standard output, and progress to standard error. This crate owns what a terminal
//! is shown, and so keeps outside text inert.

mod arguments;
mod audit;
mod changes;
mod chat;
mod events;
mod exec;
mod install;
mod logger;
mod out;
mod packages;
mod policy;
mod progress;
mod review;
mod run;
mod runs;
mod servers;
mod signals;
mod terminal;
mod terminal_filter;
mod terminal_state;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use guildhall_app::{ASSISTANT, Allocation, Environment, Guests, Host, ModelChoice, inert};
use tokio::runtime::Runtime;

use crate::arguments::{Arguments, Command};
use crate::out::Out;
use crate::progress::{Display, Style};
use crate::signals::wait_for_termination;
use crate::terminal::Terminal;

/// For a failure of Guildhall's own under `exec`, where the lower statuses are the command's.
const EXEC_FAILED: u8 = 125;

pub fn main(guests: &'static Guests) -> ExitCode {
    let command = Arguments::parse().command;
    let failed = if matches!(command, Command::Exec { .. }) { EXEC_FAILED } else { 1 };
    let result = run_command(command, guests);
    terminal_state::restore_terminal();
    match result {
        Ok(status) => status.into(),
        // Whoever was reading has seen enough, as under `| head`.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|it: &io::Error| it.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            tell(&format!("error: {}", inert::line(&error.to_string())));
            failed.into()
        }
    }
}

/// Dispatches `command`, with what every command does before and afterwards.
fn run_command(command: Command, guests: &'static Guests) -> Result<u8> {
    signals::install_handlers()?;
    let style = match command {
        Command::Run { json: true, .. } | Command::Resume { json: true, .. } => Style::Json,
        Command::Run { .. } | Command::Resume { .. } | Command::Demo => Style::Run,
        Command::Chat { .. } => Style::Chat,
        _ => Style::Quiet,
    };
    let display = Display::new(style);
    logger::install_logger(&display);
    // A command that needs the environment reports why there is none.
    let environment = Environment::of_process().ok();
    let environment = environment.filter(|_| !matches!(command, Command::Compile { .. }));
    environment.iter().for_each(Environment::restrict_home);
    let result = dispatch(command, guests, style, &display);
    environment.iter().for_each(Environment::remove_unused_versions);
    result
}

fn dispatch(
    command: Command,
    guests: &'static Guests,
    style: Style,
    display: &Display,
) -> Result<u8> {
    let environment = Environment::of_process;
    let terminal = |environment: &Environment| Terminal {
        display: display.clone(),
        home: environment.home.clone(),
    };
    let host = |environment: Environment| {
        let terminal = terminal(&environment);
        let allocation =
            if style == Style::Quiet { Allocation::OnDemand } else { Allocation::Pooled };
        let host = Host::new(environment, guests, allocation, display.observer())?;
        anyhow::Ok(host.with_person(Arc::new(terminal)))
    };
    // A server's terminal, if it has one, is not where its person is looking.
    let unattended =
        || anyhow::Ok(Host::new(environment()?, guests, Allocation::Pooled, display.observer())?);
    match command {
        Command::Demo => {
            let host = host(environment()?)?;
            let (options, request) = host.demo()?;
            block_on(async {
                run::finish(
                    host.run(&options, request, wait_for_termination()).await?,
                    display,
                    false,
                )
            })
        }
        Command::Run { target, request, session, record, replay, json } => {
            let (host, mut options) = (host(environment()?)?, session.options(target.into()));
            (options.record, options.model) =
                (record, replay.map_or(options.model, ModelChoice::Replay));
            block_on(async {
                run::finish(
                    host.run(&options, &request, wait_for_termination()).await?,
                    display,
                    json,
                )
            })
        }
        Command::Resume { run, json } => {
            let host = host(environment()?)?;
            block_on(async {
                run::finish(host.resume(run, wait_for_termination()).await?, display, json)
            })
        }
        Command::Chat { package, place, session, resume } => {
            let host = host(environment()?)?;
            let conversation = match resume {
                Some(run) => host.reopen(run)?,
                None => {
                    host.chat(&session.options(place.with(package.unwrap_or(ASSISTANT.into()))))?
                }
            };
            with_runtime(|runtime| {
                chat::chat(&host, conversation, &terminal(host.environment()), runtime)
            })
        }
        Command::Runs { all, json } => runs::list(&environment()?, all, json),
        Command::Show { run, member, json } => {
            runs::show(&environment()?, run, member.as_deref(), json)
        }
        Command::Cancel { run } => done(&format!("Cancelled run {}.", environment()?.cancel(run)?)),
        Command::Archive { run } => {
            done(&format!("Archived run {}.", environment()?.archive(run)?))
        }
        Command::Exec { member, argv } => {
            block_on(exec::exec(&host(environment()?)?, member, argv, display))
        }
        Command::Prompt(member) => {
            let mut out = Out::new();
            out.text(
                &host(environment()?)?.prompt(&member.target.into(), member.name.as_deref())?,
            )?;
            out.end(true)
        }
        Command::Audit(arguments) => audit::print(&environment()?, arguments),
        Command::Changes { run, names, json } => {
            changes::changes(&environment()?, run, names, json)
        }
        Command::Undo { run, force } => changes::undo(&environment()?, run, force),
        Command::Prune { keep_days } => changes::prune(&environment()?, keep_days),
        Command::Packages(command) => {
            let environment = environment()?;
            packages::dispatch(command, &environment, &terminal(&environment), || {
                host(environment.clone())
            })
        }
        Command::Policy(command) => policy::dispatch(command, environment()?, host),
        Command::Serve { port, place, model } => {
            servers::console(unattended()?, port, model.options(place.with("crew".into())))
        }
        Command::Mcp { member, model } => servers::mcp(unattended()?, member, model),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "guildhall", &mut script);
            Ok(io::stdout().write_all(&script).map(|()| 0)?)
        }
        Command::Compile { memory } => Ok(guildhall_app::compile_for_parent(memory).map(|()| 0)?),
    }
}

fn done(line: &str) -> Result<u8> {
    let mut out = Out::new();
    out.line(line)?;
    out.end(true)
}

fn block_on(work: impl Future<Output = Result<u8>>) -> Result<u8> {
    with_runtime(|runtime| runtime.block_on(work))
}

fn with_runtime(work: impl FnOnce(&Runtime) -> Result<u8>) -> Result<u8> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let status = work(&runtime);
    // The default waits for a search that was cancelled to finish.
    runtime.shutdown_background();
    status
}

/// Writes a line to standard error. If that is closed, there is nobody left to tell.
fn tell(line: &str) {
    let reset = terminal_state::get_style_reset(&io::stderr());
    drop(io::stderr().write_all(format!("{reset}{line}\n").as_bytes()));
}
