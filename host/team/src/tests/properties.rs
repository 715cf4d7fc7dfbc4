use std::collections::HashMap;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;

const BUDGETS: Budgets =
    Budgets { spawns: 5, depth: 2, turns: 60, unread: 4, tasks: 8, rejections: 1 };

fn command() -> impl Strategy<Value = Command> {
    let member = || select(vec!["chief", "a", "b", "c"]);
    let id = || (0..5_usize).prop_map(TaskId);
    let ids = move || vec(id(), 0..3);
    let spec = (
        option::weighted(0.9, member()),
        select(vec![Source::Queue, Source::Assigned, Source::Assigned]),
        ids(),
        0..5,
    );
    let statuses = vec![
        QueueStatus::Pending,
        QueueStatus::InProgress,
        QueueStatus::Completed,
        QueueStatus::Deleted,
    ];
    let update = (
        id(),
        option::of(select(statuses)),
        option::of(option::of(member().prop_map(name))),
        vec(id(), 0..2),
    );
    let text = String::new;
    prop_oneof![
        2 => Just(create()),
        1 => Just(Command::DeleteTeam),
        2 => member().prop_map(add),
        4 => member().prop_map(|to| send(to, "")),
        1 => Just(Command::Send { to: None, text: text(), task: None }),
        1 => any::<bool>().prop_map(move |background| Command::StartSubAgent { casting: "p".into(), prompt: text(), call: text(), background }),
        1 => Just(Command::Collect(name("chief#1"))),
        1 => member().prop_map(move |to| Command::RequestShutdown { to: Some(to.into()), text: text() }),
        1 => any::<bool>().prop_map(move |approve| Command::AnswerShutdown { approve, text: text() }),
        12 => spec.prop_map(|(owner, source, depends_on, kind)| Command::AddTask(NewTask {
            owner: owner.map(name),
            source,
            depends_on,
            kind: if kind < 2 && source == Source::Assigned { TaskKind::Review } else { TaskKind::Work },
            requires_synthesis: kind == 2 && source == Source::Assigned,
            ..NewTask::default()
        })),
        5 => update.prop_map(|(task, status, owner, blocked_by)| Command::UpdateTask { task, status, owner, blocks: Vec::new(), blocked_by }),
        1 => id().prop_map(Command::CancelTask),
        2 => ids().prop_map(move |on| Command::Report { summary: text(), blocked_on: Some(on) }),
        8 => select(vec![Verdict::Approve, Verdict::Reject]).prop_map(move |it| Command::FinishTask { summary: text(), verdict: Some(it) }),
        1 => Just(Command::Conclude("x".into())),
        10 => Just(READ),
        10 => Just(said("")),
        1 => Just(Command::EndTurn(Ending::Failed(text()))),
    ]
}

/// Tools take ids and names from the mission, so a command names nothing that is not there.
fn is_well_formed(mission: &Mission, command: &Command) -> bool {
    let (ids, owner) = match command.clone() {
        Command::AddTask(spec) => (spec.depends_on, spec.owner),
        Command::UpdateTask { task, blocked_by, owner, .. } => {
            ([blocked_by, vec![task]].concat(), owner.flatten())
        }
        Command::CancelTask(task) => (vec![task], None),
        Command::Report { blocked_on, .. } => (blocked_on.unwrap_or_default(), None),
        _ => (Vec::new(), None),
    };
    ids.iter().all(|id| id.0 < mission.tasks.len())
        && owner.is_none_or(|owner| mission.member(&owner).is_some())
}

/// Goes through the log by itself, and checks each event against the state before it.
fn check_log(log: &[Event]) -> Result<Mission, TestCaseError> {
    let (mut mission, mut unread) = (Mission::default(), HashMap::<_, Vec<_>>::new());
    for event in log {
        match event {
            Event::TaskChanged { task, status: TaskStatus::Running } => {
                let spec = &mission.tasks[task.0].spec;
                prop_assert!(!spec.requires_synthesis, "{task} ran while it was held");
                for status in spec.depends_on.iter().map(|it| mission.status_of(*it)) {
                    let deleted = status == TaskStatus::Cancelled && spec.source == Source::Queue;
                    prop_assert!(
                        deleted || matches!(status, TaskStatus::Done | TaskStatus::Review),
                        "{task} ran too early"
                    );
                }
            }
            Event::Mailed { to, letter } => unread.entry(to).or_default().push(letter.clone()),
            Event::Delivered { member } => {
                prop_assert_eq!(unread.remove(member).unwrap_or_default(), mission.inbox(member))
            }
            _ => {}
        }
        mission.apply(event);
    }
    for member in &mission.members {
        prop_assert_eq!(&unread.remove(&member.name).unwrap_or_default(), &member.inbox);
    }
    Ok(mission)
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn invariants_hold_under_any_commands(
        protocol in select(vec![Protocol::Members, Protocol::Missions]),
        steps in vec((any::<usize>(), command()), 0..200),
    ) {
        let (mut mission, mut log) = begin(protocol, BUDGETS);
        for (choice, command) in steps {
            let working: Vec<_> = mission.working().cloned().collect();
            prop_assert_eq!(working.is_empty(), mission.is_closed(), "an open mission has a way forward");
            let Some(by) = working.get(choice % working.len().max(1)) else { break };
            if !is_well_formed(&mission, &command) {
                continue;
            }
            let before = mission.clone();
            let recipients = match &command {
                Command::Send { to, .. } => mission.address(by, to.as_deref()).unwrap_or_default(),
                _ => Vec::new(),
            };
            match mission.execute(by, command) {
                Ok(events) => log.extend(events),
                Err(_) => {
                    prop_assert_eq!(&mission, &before);
                    continue;
                }
            }
            for to in &recipients {
                let messages = |mission: &Mission| mission.inbox(to).iter().filter(|it| it.kind == LetterKind::Message).count();
                prop_assert_eq!(messages(&mission), messages(&before) + 1, "an acknowledged message is there once");
            }
            prop_assert!(mission.round.turns <= BUDGETS.turns && mission.spawned <= BUDGETS.spawns);
            prop_assert!(mission.members.iter().all(|it| mission.depth(&it.name) <= BUDGETS.depth));
            prop_assert!(mission.tasks.iter().all(|task| task.rejections <= BUDGETS.rejections));
            prop_assert!(mission.tasks.len() <= BUDGETS.tasks + BUDGETS.spawns);
        }
        // Members who only read their mail and end their turns bring any mission to its end.
        for _ in 0..=BUDGETS.turns {
            let Some(by) = mission.working().last().cloned() else { break };
            log.extend([READ, said("")].into_iter().flat_map(|command| mission.execute(&by, command).unwrap_or_default()));
        }
        prop_assert!(mission.is_closed() && mission.open_tasks().next().is_none());
        if mission.status == MissionStatus::Done {
            // Nobody is woken only to hear that there is nothing to do.
            let is_moot = |letter: &Letter| matches!(letter.kind, LetterKind::Failed | LetterKind::Withdrawn);
            prop_assert!(mission.inbox(mission.lead()).iter().all(|it| it.kind == LetterKind::Withdrawn));
            prop_assert!(mission.members.iter().all(|it| it.inbox.iter().all(is_moot) || it.state == MemberState::Stopped));
        }
        prop_assert_eq!(check_log(&log)?, mission);
    }
}
