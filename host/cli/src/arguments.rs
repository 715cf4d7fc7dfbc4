//! The commands and their flags.

pub(crate) mod packages;
mod policy;

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use guildhall_app::{AuditEvent, COMPILE_COMMAND, Mode, ModelChoice, RunId, RunOptions};

pub(crate) use self::policy::Policy;

/// Runs third-party AI experts and expert teams without trusting them.
#[derive(Parser)]
#[command(name = "guildhall", version)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the example team in a temporary workspace, from recorded model replies
    #[command(after_help = "Example:\n  guildhall demo")]
    Demo,
    /// Run an expert or a team to its final answer
    #[command(
        after_help = "Example:\n  guildhall run ./team 'Audit expenses.csv' --model openai/NAME"
    )]
    Run {
        #[command(flatten)]
        target: Target,
        /// What the expert should do
        request: String,
        #[command(flatten)]
        session: Session,
        /// Write the model's replies to a file
        #[arg(long, value_name = "FILE", conflicts_with = "replay")]
        record: Option<PathBuf>,
        /// Take the model's replies from a recording, and call no model; tools and hooks run for real
        #[arg(long, value_name = "FILE")]
        replay: Option<PathBuf>,
        /// Print each event as a line of JSON, with the answer in the last
        #[arg(long)]
        json: bool,
    },
    /// Talk with an expert or a team, and switch between them
    #[command(after_help = "Example:\n  guildhall chat crew --model openai/NAME")]
    Chat {
        /// An installed package's name, a folder, an archive, or `crew` [default: no expert]
        #[arg(value_name = "PKG")]
        package: Option<PathBuf>,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        session: Session,
        /// Go on from an earlier run, with its settings
        #[arg(long, value_name = "RUN", exclusive = true)]
        resume: Option<Option<RunId>>,
    },
    /// List the latest runs
    #[command(after_help = "Example:\n  guildhall runs --all")]
    Runs {
        /// Every run, archived ones too
        #[arg(long)]
        all: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Show a run's board, members and mail, or a member's transcript
    #[command(after_help = "Example:\n  guildhall show 12 --member builder")]
    Show {
        /// The run's number [default: the latest]
        run: Option<RunId>,
        /// Print this member's transcript
        #[arg(long, conflicts_with = "json")]
        member: Option<String>,
        /// Print all of it, every transcript included, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Go on with a run that was interrupted
    #[command(after_help = "Example:\n  guildhall resume 12")]
    Resume {
        /// The run's number [default: the latest]
        run: Option<RunId>,
        /// Print each event as a line of JSON, with the answer in the last
        #[arg(long)]
        json: bool,
    },
    /// Cancel a run, in whichever process it is
    #[command(after_help = "Example:\n  guildhall cancel 12")]
    Cancel {
        /// The run's number [default: the latest]
        run: Option<RunId>,
    },
    /// Take a finished run off the list; nothing of it is removed
    #[command(after_help = "Example:\n  guildhall archive 12")]
    Archive {
        /// The run's number [default: the latest]
        run: Option<RunId>,
    },
    /// Run one command in a member's sandbox, with no model
    #[command(
        after_help = "Example:\n  guildhall exec ./team -- bash -c 'python3 a.py | jq .total'"
    )]
    Exec {
        #[command(flatten)]
        member: Member,
        /// The command and its arguments
        #[arg(last = true, required = true)]
        argv: Vec<String>,
    },
    /// Print the system prompt that a member is given
    #[command(after_help = "Example:\n  guildhall prompt ./team --as auditor")]
    Prompt(Member),
    /// Show what a run or an exec did, and what it was denied
    #[command(after_help = "Example:\n  guildhall audit 12 --member auditor --kind denial --json")]
    Audit(Audit),
    /// Show how a run or an exec changed your files
    #[command(after_help = "Example:\n  guildhall changes 12")]
    Changes {
        /// The run's number [default: the latest]
        run: Option<RunId>,
        /// List the files, without their diffs
        #[arg(long, conflicts_with = "json")]
        names: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Put the files that a run or an exec changed back as they were
    #[command(after_help = "Example:\n  guildhall undo 12")]
    Undo {
        /// The run's number [default: the latest]
        run: Option<RunId>,
        /// Put back files that have been changed since, too. What is replaced is kept
        #[arg(long)]
        force: bool,
    },
    /// Free the space that old runs' originals take. Those runs can then not be undone
    #[command(after_help = "Example:\n  guildhall prune --keep-days 7")]
    Prune {
        /// Keep the originals of the runs of this many days
        #[arg(long, value_name = "DAYS", default_value_t = 30)]
        keep_days: u16,
    },
    /// Open the web console, on this machine alone
    #[command(after_help = "Example:\n  guildhall serve --model openai/NAME")]
    Serve {
        /// [default: any free port]
        #[arg(long, default_value_t = 0, hide_default_value = true)]
        port: u16,
        #[command(flatten)]
        place: Place,
        #[command(flatten)]
        model: Model,
    },
    /// Serve an expert's persona, skills and sandboxed tools to an MCP client, over stdio
    #[command(
        after_help = "Example:\n  claude mcp add auditor -- guildhall mcp ./team --as auditor"
    )]
    Mcp {
        #[command(flatten)]
        member: Member,
        #[command(flatten)]
        model: Model,
    },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  guildhall completions bash > ~/.local/share/bash-completion/completions/guildhall"
    )]
    Completions { shell: clap_complete::Shell },
    #[command(flatten)]
    Packages(packages::Packages),
    /// Check, show, explain, compare and draft policies
    #[command(subcommand, after_help = "Example:\n  guildhall policy show ./team")]
    Policy(Policy),
    #[command(name = COMPILE_COMMAND, hide = true)]
    Compile { memory: u64 },
}

#[derive(Args)]
pub(crate) struct Audit {
    /// The run's number [default: the latest]
    pub(crate) run: Option<RunId>,
    /// Every run
    #[arg(long, conflicts_with = "run")]
    pub(crate) all: bool,
    /// Only this member and its sub-agents
    #[arg(long)]
    pub(crate) member: Option<String>,
    /// Only events of these kinds
    #[arg(long, value_delimiter = ',', value_parser = AuditEvent::KINDS)]
    pub(crate) kind: Vec<String>,
    /// Only events with this text in them, such as a path or a host
    #[arg(long = "match", value_name = "TEXT")]
    pub(crate) text: Option<String>,
    /// Print a JSON array
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct Target {
    /// An installed package's name, a folder, an archive, or `crew`
    #[arg(value_name = "PKG")]
    package: PathBuf,
    #[command(flatten)]
    place: Place,
}

#[derive(Args)]
pub(crate) struct Place {
    /// The folder that the expert works in [default: the current folder]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// A policy whose grants replace those of the home folder's policy.toml
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Member {
    #[command(flatten)]
    pub(crate) target: Target,
    /// The member's id [default: the lead]
    #[arg(long = "as", value_name = "MEMBER")]
    pub(crate) name: Option<String>,
}

#[derive(Args)]
pub(crate) struct Model {
    /// Such as openai/NAME or anthropic/NAME, with the provider's usual key variable; or a name
    /// from config.toml [default: that file's `model`]
    #[arg(long, value_name = "PROVIDER/NAME")]
    pub(crate) model: Option<String>,
    /// Where the provider's API is, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    pub(crate) base_url: Option<String>,
}

#[derive(Args)]
pub(crate) struct Session {
    #[command(flatten)]
    model: Model,
    /// `plan` changes nothing until you accept a plan, and `ask` changes nothing at all
    #[arg(long, default_value = "craft", ignore_case = true,
          value_parser = PossibleValuesParser::new(["craft", "plan", "ask"]).try_map(|name| mode(&name)))]
    mode: Mode,
    /// Add another package's skills, agents and hooks. Members get only what both are granted
    #[arg(long, value_name = "PKG")]
    with: Vec<PathBuf>,
    /// Give the members a file to read, in /attachments
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
}

pub(crate) fn mode(name: &str) -> Result<Mode, &'static str> {
    serde_json::from_value(name.to_lowercase().into())
        .map_err(|_| "the modes are craft, plan and ask")
}

impl Place {
    pub(crate) fn with(self, package: PathBuf) -> guildhall_app::Target {
        guildhall_app::Target { package, workspace: self.workspace, policy: self.policy }
    }
}

impl From<Target> for guildhall_app::Target {
    fn from(Target { package, place }: Target) -> Self {
        place.with(package)
    }
}

impl Model {
    pub(crate) fn options(self, target: guildhall_app::Target) -> RunOptions {
        let model = ModelChoice::Live { name: self.model, base_url: self.base_url };
        RunOptions {
            target,
            with: Vec::new(),
            attach: Vec::new(),
            mode: Mode::Craft,
            model,
            record: None,
        }
    }
}

impl Session {
    pub(crate) fn options(self, target: guildhall_app::Target) -> RunOptions {
        let Self { model, mode, with, attach } = self;
        RunOptions { with, attach, mode, ..model.options(target) }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn each_command_has_an_example_of_itself() {
        let root = super::Arguments::command();
        let mut all: Vec<_> = root.get_subcommands().filter(|it| !it.is_hide_set()).collect();
        while let Some(command) = all.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains(&format!(" {}", command.get_name())), "{}", command.get_name());
            all.extend(command.get_subcommands());
        }
    }
}
