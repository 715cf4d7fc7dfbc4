//! `policy`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use guildhall_app::{
    Checked, Difference, Environment, Expectation, Explanation, Host, Shown, Tested, Verdict,
};

use crate::arguments::Policy;
use crate::changes::count;
use crate::out::Out;
use crate::{inert, tell};

pub(crate) fn dispatch(
    command: Policy,
    environment: Environment,
    host: impl FnOnce(Environment) -> Result<Host>,
) -> Result<u8> {
    match command {
        Policy::Check { files, policy } => {
            let (files, host) = ([files, policy].concat(), host(environment)?);
            if files.is_empty() {
                host.check_members()?;
            }
            check(host.environment(), &files)
        }
        Policy::Show { target, member, json } => {
            show(&host(environment)?.show_policy(&target.into(), member.as_deref())?, json)
        }
        Policy::Explain { member, action, json } => explain(
            &host(environment)?.explain(
                &member.target.into(),
                member.name.as_deref(),
                &action.join(" "),
            )?,
            json,
        ),
        Policy::Diff { old, new, fail_if_wider, json } => {
            diff(&environment.diff_policies(&old, &new)?, fail_if_wider, json)
        }
        Policy::Suggest { run } => {
            let (draft, mut out) = (environment.suggest_policy(run, inert::line)?, Out::new());
            out.text(&draft)?;
            tell(
                "This is a draft. The package chose what it tried, so read each line before you use it with --policy.",
            );
            out.end(true)
        }
    }
}

fn check(environment: &Environment, files: &[PathBuf]) -> Result<u8> {
    let (mut out, mut failures) = (Out::new(), 0);
    let named = files.iter().map(PathBuf::as_path).map(Some);
    for file in named.chain(files.is_empty().then_some(None::<&Path>)) {
        let Checked { files, tests, unset, misspelled_keys } = environment.check_policy(file)?;
        for note in unset.iter().chain(&misspelled_keys) {
            tell(&inert::line(&format!("note: {note}")));
        }
        let failed: Vec<_> =
            tests.iter().filter(|test| test.verdict.kind() != test.expected).collect();
        for Tested { origin, subject, action, expected, verdict } in &failed {
            let why = match verdict {
                Verdict::Allow => String::new(),
                Verdict::Ask(denial) | Verdict::Deny(denial) => format!(": {}", denial.rule),
            };
            out.line(format!(
                "{origin}: expected {expected} for {subject} to {action}, and got {}{why}",
                verdict.kind()
            ))?;
        }
        out.line(match (files.join(", "), failed.len()) {
            (files, _) if files.is_empty() => {
                "There is no policy file, so the built-in default holds.".into()
            }
            (files, 0) => format!("{files}: valid; {} passed", count(tests.len(), "test")),
            (files, failed) => {
                format!("{files}: {failed} of {} failed", count(tests.len(), "test"))
            }
        })?;
        failures += failed.len();
    }
    out.end(failures == 0)
}

fn show(shown: &Shown, json: bool) -> Result<u8> {
    let (Shown { package, digest, files, members }, mut out) = (shown, Out::new());
    if json {
        return out.json(shown, true);
    }
    out.line(format!("{package} ({digest})"))?;
    out.line(format!(
        "Policy: {}",
        [&["the built-in default".into()], &files[..]].concat().join(", ")
    ))?;
    rights(&mut out, members)?;
    out.end(true)
}

pub(crate) fn rights(out: &mut Out, members: &[guildhall_app::MemberRights]) -> Result<()> {
    for (names, rights) in guildhall_app::MemberRights::groups(members) {
        out.line("")?;
        out.line(names.join(", "))?;
        for (key, entries) in rights.rows() {
            let keys = [key].into_iter().chain(std::iter::repeat(""));
            keys.zip(entries)
                .try_for_each(|(key, entry)| out.line(format!("  {key:<10} {entry}")))?;
        }
    }
    Ok(())
}

fn explain(explanation: &Explanation, json: bool) -> Result<u8> {
    let (Explanation { member, action, verdict, rule, fix }, mut out) = (explanation, Out::new());
    if json {
        return out.json(explanation, true);
    }
    out.line(match verdict {
        Expectation::Allow => format!("allow: {member} may {action}"),
        Expectation::Ask => format!("ask: {member} needs approval to {action}"),
        Expectation::Deny => format!("deny: {member} may not {action}"),
    })?;
    out.line(format!("  rule: {rule}"))?;
    if *verdict != Expectation::Allow {
        out.line(format!(
            "  fix:  {}",
            fix.as_deref().unwrap_or("none: your policy cannot allow this")
        ))?;
    }
    out.end(true)
}

fn diff(differences: &[Difference], fail_if_wider: bool, json: bool) -> Result<u8> {
    let (wider, mut out) = (differences.iter().any(|it| !it.widened.is_empty()), Out::new());
    if json {
        return out.json(&differences, !(wider && fail_if_wider));
    }
    for Difference { table, widened, narrowed } in differences {
        out.line(table)?;
        widened.iter().try_for_each(|right| out.line(format!("  widened:  {right}")))?;
        narrowed.iter().try_for_each(|right| out.line(format!("  narrowed: {right}")))?;
    }
    if !wider {
        out.line("The new policy allows nothing more.")?;
    }
    out.end(!(wider && fail_if_wider))
}
