//! The `policy` commands and their flags.

use std::path::PathBuf;

use clap::Subcommand;
use guildhall_app::RunId;

use super::{Member, Target};

#[derive(Subcommand)]
pub(crate) enum Policy {
    /// Check policy files, and run their [[test]] tables
    #[command(after_help = "Example:\n  guildhall policy check policy.toml")]
    Check {
        /// Files to check, each by itself [default: the home policy and the ceiling, together]
        files: Vec<PathBuf>,
        /// The same as naming the file
        #[arg(long, value_name = "FILE")]
        policy: Vec<PathBuf>,
    },
    /// Show each member's effective rights
    #[command(after_help = "Example:\n  guildhall policy show ./team --policy policy.toml")]
    Show {
        #[command(flatten)]
        target: Target,
        /// Show this member alone
        #[arg(long = "as", value_name = "MEMBER")]
        member: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Say whether a member may do something, which line decides, and what would allow it
    #[command(
        after_help = "Example:\n  guildhall policy explain ./team --as auditor write out/report.md"
    )]
    Explain {
        #[command(flatten)]
        member: Member,
        /// read PATH, write PATH, GET URL, connect ADDRESS:PORT, fetch URL, search QUERY,
        /// secret NAME [URL], tool NAME, mail MEMBER, or hooks
        #[arg(required = true)]
        action: Vec<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Show what one policy allows that another does not
    #[command(after_help = "Example:\n  guildhall policy diff old.toml new.toml --fail-if-wider")]
    Diff {
        old: PathBuf,
        new: PathBuf,
        /// Exit with status 1 if anything has widened
        #[arg(long)]
        fail_if_wider: bool,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Draft a policy that allows what a run was denied
    #[command(after_help = "Example:\n  guildhall policy suggest > draft.toml")]
    Suggest {
        /// The run's number [default: the latest]
        run: Option<RunId>,
    },
}
