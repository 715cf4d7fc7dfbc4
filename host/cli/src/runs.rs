//! `runs` and `show`.

use anyhow::{Result, anyhow};
use guildhall_app::{
    Delivery, Environment, Listed, Message, Overview, Participant, Posted, Run, RunId,
};

use crate::inert;
use crate::out::Out;

pub(crate) fn list(environment: &Environment, all: bool, json: bool) -> Result<u8> {
    let (runs, mut out) = (environment.list_runs(all)?, Out::new());
    if json {
        return out.json(&runs, true);
    }
    let width = runs.iter().map(|it| it.standing().len()).max().unwrap_or(0);
    for listed in &runs {
        let Run { id, kind, package, request, started, archived, .. } = &listed.run;
        let (id, started, standing) =
            (id.to_string(), started.strftime("%F %R"), listed.standing());
        let archived = if *archived { " (archived)" } else { "" };
        out.line(format!(
            "{id:>4}  {started}  {kind:<4}  {standing:<width$}  {package}{archived}: {}",
            inert::glance(request)
        ))?;
    }
    out.end(true)
}

pub(crate) fn show(
    environment: &Environment,
    run: Option<RunId>,
    member: Option<&str>,
    json: bool,
) -> Result<u8> {
    let (overview, mut out) = (environment.show(run)?, Out::new());
    if json {
        return out.json(&overview, true);
    }
    match member {
        Some(name) => {
            let names = || {
                overview.members.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", ")
            };
            let found = overview.members.iter().find(|it| it.name.is_like(name));
            transcript(
                &mut out,
                found.ok_or_else(|| {
                    anyhow!("the run has no member `{name}`. It has: {}", names())
                })?,
            )?;
        }
        None => table(&mut out, &overview)?,
    }
    out.end(true)
}

fn table(out: &mut Out, overview: &Overview) -> Result<()> {
    let Overview {
        listed: listed @ Listed { run, .. },
        plan,
        answer,
        tasks,
        artifacts,
        members,
        mail,
        ..
    } = overview;
    out.line(format!(
        "Run {}: {} in {}, {}",
        run.id,
        run.package,
        run.workspace,
        listed.standing()
    ))?;
    out.line(format!("Request: {}", inert::glance(&run.request)))?;
    let mut section = |title: &str, lines: Vec<String>| {
        let heading = [String::new(), title.into()].into_iter().filter(|_| !lines.is_empty());
        heading
            .chain(lines.iter().map(|line| format!("  {line}")))
            .try_for_each(|line| out.source(&line))
    };
    let lines =
        |text: &Option<String>| text.iter().flat_map(|it| it.lines()).map(String::from).collect();
    section("Plan", lines(plan))?;
    let cards = tasks.iter().flat_map(|card| {
        let (task, owner) =
            (&card.task, card.task.spec.owner.as_ref().map_or("nobody", |it| it.as_str()));
        let head =
            format!("{}  {}  {owner}: {}", card.id, task.status, inert::glance(&task.spec.title));
        let latest = if task.status.is_open() { &task.progress } else { &task.summary };
        let notes = card
            .waits_for
            .iter()
            .map(|what| format!("waits for {what}"))
            .chain((!latest.is_empty()).then(|| inert::glance(latest)));
        [head].into_iter().chain(notes.map(|note| format!("      {note}")))
    });
    section("Board", cards.collect())?;
    let artifact = |Delivery { artifact, place }: &Delivery| {
        let from = artifact.task.map(|task| format!("from {task}  ")).unwrap_or_default();
        format!("{}  {from}{}: {place}", artifact.id, artifact.title)
    };
    section("Artifacts", artifacts.iter().map(artifact).collect())?;
    let participant = |Participant { name, persona, state, usage, .. }: &Participant| {
        let persona =
            if persona == name.as_str() { String::new() } else { format!(" ({persona})") };
        format!("{name}{persona}: {state}, {} tokens in, {} out", usage.input, usage.output)
    };
    section(
        "Members (--member NAME prints a transcript)",
        members.iter().map(participant).collect(),
    )?;
    let posted = |Posted { to, letter }: &Posted| {
        let from = letter.from.as_ref().map(|from| format!(" from {from}")).unwrap_or_default();
        let task = letter.task.map(|task| format!(" on {task}")).unwrap_or_default();
        format!("{}{task}{from} to {to}: {}", letter.kind, inert::glance(&letter.text))
    };
    section("Mail", mail.iter().map(posted).collect())?;
    section("Answer", lines(answer))?;
    Ok(section("Stopped", lines(&run.outcome.clone().filter(|outcome| outcome != "done")))?)
}

fn transcript(out: &mut Out, member: &Participant) -> Result<()> {
    for message in &member.transcript {
        let (title, text) = match message {
            Message::User { text } => ("received".into(), text.clone()),
            Message::Tool(result) => (format!("result of {}", result.name), result.text.clone()),
            Message::Assistant(reply) => {
                let calls =
                    reply.calls.iter().map(|call| format!("\n{} {}", call.name, call.arguments));
                (member.name.to_string(), reply.text.clone() + &calls.collect::<String>())
            }
        };
        out.line(format!("[{title}]"))?;
        text.trim().lines().try_for_each(|line| out.source(&format!("  {line}")))?;
    }
    Ok(())
}
