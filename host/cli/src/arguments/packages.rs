//! The commands that author, review and install packages, and their flags.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use guildhall_app::Level;

#[derive(Subcommand)]
pub(crate) enum Packages {
    /// Say what packages reach for, whether they work here, and what policy gives them
    #[command(
        after_help = "Example:\n  guildhall review ./team --fail-on high --baseline accepted.json"
    )]
    Review(Review),
    /// Review a package, and install it if you accept
    #[command(
        after_help = "Example:\n  guildhall install 'https://example.com/experts.git#v2:teams/audit'"
    )]
    Install {
        /// A folder, a zip or tarball, URL[#REF[:FOLDER]] for git, NAME@MARKETPLACE, or a folder of packages
        source: String,
        /// Accept without being asked. It grants nothing
        #[arg(long, short)]
        yes: bool,
        /// Refuse unless the package, or its archive, has this digest
        #[arg(long, value_name = "DIGEST")]
        sha256: Option<String>,
    },
    /// Fetch packages afresh, show what has changed in their reach, and replace them if you accept
    #[command(after_help = "Example:\n  guildhall update audit-team")]
    Update {
        /// [default: every installed package]
        names: Vec<String>,
        /// Accept without being asked. It grants nothing
        #[arg(long, short)]
        yes: bool,
    },
    /// Remove an installed package
    #[command(after_help = "Example:\n  guildhall uninstall audit-team")]
    Uninstall { name: String },
    /// List the installed packages
    #[command(after_help = "Example:\n  guildhall list --json")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Search the installed packages and the marketplaces, in English or Chinese
    #[command(after_help = "Example:\n  guildhall search 股票研究")]
    Search {
        query: Vec<String>,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Add, list and remove the places that packages are installed from
    #[command(after_help = "Example:\n  guildhall marketplace add ./experts")]
    #[command(subcommand)]
    Marketplace(Marketplace),
    /// Start a new expert or team
    #[command(after_help = "Example:\n  guildhall init audit-team --team --skill node")]
    Init {
        /// The new folder, whose name is the package's
        folder: PathBuf,
        /// A lead with two members
        #[arg(long)]
        team: bool,
        /// The language of its example skill
        #[arg(long, value_enum, default_value = "python")]
        skill: Skill,
    },
    /// Check a package against the rules for publishing
    #[command(after_help = "Example:\n  guildhall validate ./audit-team")]
    Validate {
        /// Its folder or archive
        #[arg(value_name = "PATH")]
        package: PathBuf,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Validate a package of your own, and install it into my-experts
    #[command(after_help = "Example:\n  guildhall register ./audit-team")]
    Register { folder: String },
    /// Validate a package, and write it as a reproducible zip
    #[command(after_help = "Example:\n  guildhall pack ./audit-team")]
    Pack {
        /// Its folder or archive
        #[arg(value_name = "PATH")]
        package: PathBuf,
        /// [default: NAME-VERSION.zip]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub(crate) enum Marketplace {
    /// Add a folder or a git repository, or fetch one afresh
    #[command(after_help = "Example:\n  guildhall marketplace add ./experts --name ours")]
    Add {
        source: String,
        /// [default: the name in its marketplace.json, or its folder's]
        #[arg(long)]
        name: Option<String>,
    },
    /// List them
    #[command(after_help = "Example:\n  guildhall marketplace list --json")]
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Forget one
    #[command(after_help = "Example:\n  guildhall marketplace remove ours")]
    Remove { name: String },
}

#[derive(Args)]
pub(crate) struct Review {
    /// Packages, or folders that hold some
    #[arg(value_name = "PKG", required = true)]
    pub(crate) packages: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    pub(crate) format: Format,
    /// The same as --format json
    #[arg(long, conflicts_with = "format")]
    pub(crate) json: bool,
    /// In text, list every finding and not only the summary
    #[arg(long)]
    pub(crate) all: bool,
    /// Show the rights under this policy
    #[arg(long, value_name = "FILE")]
    pub(crate) policy: Option<PathBuf>,
    /// An earlier version to compare with
    #[arg(long, value_name = "OLD")]
    pub(crate) against: Option<PathBuf>,
    /// Exit with status 1 on a finding of this level or above: note, low, medium or high
    #[arg(long, value_name = "LEVEL")]
    pub(crate) fail_on: Option<Level>,
    /// The JSON of an earlier review, whose findings are accepted and fail nothing
    #[arg(long, value_name = "FILE", requires = "fail_on")]
    pub(crate) baseline: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    Sarif,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Skill {
    Python,
    Node,
    Rust,
}
