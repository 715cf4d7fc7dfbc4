//! What a front end is told while work goes on. Most of its text comes from packages and models.

use std::sync::Arc;

use guildhall_access::AuditEvent;
use guildhall_agent::Activity;
use guildhall_store::RunId;

pub type Observer = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

#[derive(Debug)]
pub enum Progress<'a> {
    /// A runtime is being compiled, as happens once for each version of Guildhall.
    Compiling {
        runtime: &'a str,
    },
    Started {
        run: RunId,
        package: &'a str,
        model: &'a str,
        replayed: bool,
    },
    /// The chosen policy has tables for teams, and none for this one, which may be a misspelling.
    NoTable {
        file: &'a str,
        package: &'a str,
    },
    /// A policy's table seems meant for this package, and its key does not name it.
    PolicyNote(&'a guildhall_policy::PolicyError),
    /// The package has hooks for these events that are not run.
    IdleHooks(&'a [String]),
    /// There is nobody at this front end, so a question waits in the console.
    AskedInConsole,
    Activity {
        member: &'a str,
        activity: Activity,
    },
    /// The mission has changed, and that is committed.
    Mission(&'a guildhall_team::Event),
    /// The next words of the member that the person is talking to, with the person's own paths.
    Saying(&'a str),
    /// A denial, a missing command or a fault.
    Trouble {
        member: &'a str,
        event: &'a AuditEvent,
    },
    /// A member has ended its turn, and with a reason if it cannot go on.
    Rested {
        member: &'a str,
        failure: Option<&'a str>,
    },
}
