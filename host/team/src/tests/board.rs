use TaskStatus::{Blocked, Done, Failed, Ready, Review, Running, WaitingDependencies};

use super::*;

fn task(owner: &str, depends_on: &[usize]) -> NewTask {
    let depends_on = depends_on.iter().map(|number| TaskId(number - 1)).collect();
    NewTask { owner: Some(name(owner)), source: Source::Assigned, depends_on, ..NewTask::default() }
}

fn review(owner: &str, of: &[usize]) -> NewTask {
    NewTask { kind: TaskKind::Review, ..task(owner, of) }
}

fn crew(tasks: impl IntoIterator<Item = NewTask>) -> Mission {
    let mut mission = begin(Protocol::Missions, Budgets { rejections: 1, ..Budgets::default() }).0;
    mission.all(
        "chief",
        [READ].into_iter().chain(tasks.into_iter().map(Command::AddTask)).chain([said("")]),
    );
    mission
}

fn finish(summary: &str, verdict: Option<Verdict>) -> [Command; 3] {
    [READ, Command::FinishTask { summary: summary.into(), verdict }, said("")]
}

fn update(status: Option<QueueStatus>, owner: Option<&str>) -> Command {
    let owner = owner.map(|owner| Some(name(owner)));
    Command::UpdateTask {
        task: TaskId(2),
        status,
        owner,
        blocks: Vec::new(),
        blocked_by: Vec::new(),
    }
}

impl Mission {
    fn statuses(&self) -> Vec<TaskStatus> {
        self.tasks.iter().map(|task| task.status).collect()
    }
}

#[test]
fn a_task_starts_after_its_dependencies_and_gets_their_summaries_and_artifacts() {
    let mut mission = crew([task("a", &[]), task("b", &[1]), task("a", &[])]);
    assert_eq!(mission.statuses(), [Running, WaitingDependencies, Ready]);
    assert_eq!(
        mission.cards().filter_map(|card| card.waits_for).collect::<Vec<_>>(),
        ["t1", "a to start it"]
    );
    mission.all(
        "a",
        [Command::Publish(vec![crate::Publication {
            title: "Map".into(),
            path_or_uri: "/mission/m".into(),
            summary: String::new(),
            copied_from: None,
        }])],
    );
    assert_eq!(mission.status_of(TaskId(0)), Running);
    mission.all("a", finish("found it", None));
    assert_eq!(
        mission.waiting_for("b")[1..],
        [
            (LetterKind::Upstream, " (done)\nfound it"),
            (LetterKind::Artifact, "a1: Map, at /mission/m")
        ]
    );
    assert_eq!(
        mission.execute(&name("chief"), Command::Conclude("x".into())),
        Err(Refusal::WorkIsOpen("t2, t3".into()))
    );
    ["a", "b"].into_iter().for_each(|member| mission.all(member, finish("", None)));
    assert_eq!(mission.status, MissionStatus::AwaitingLeaderReview);
    mission.all("chief", [READ, Command::Conclude("final".into()), said("chatter")]);
    assert_eq!(mission.outcome(), Some(Ok("final")));
    assert_eq!(["t2", "2", "task_7_2"].map(|id| mission.task_id(id).unwrap()), [TaskId(1); 3]);
}

#[test]
fn a_hold_is_released_only_by_the_leads_message_after_the_dependencies() {
    let mut mission =
        crew([task("a", &[]), NewTask { requires_synthesis: true, ..task("b", &[1]) }]);
    mission.all("a", [READ, send("chief", "?")]);
    mission.all("chief", [READ, send("b", "too early"), said("")]);
    mission.all(
        "a",
        [
            Command::FinishTask { summary: String::new(), verdict: None },
            send("b", "not the lead"),
            said(""),
        ],
    );
    assert_eq!(
        (mission.statuses(), mission.working().count()),
        (vec![Done, WaitingDependencies], 1)
    );
    assert_eq!(mission.waiting_for("chief")[1], (LetterKind::Synthesis, "b"));
    mission.all("chief", [READ, send("b", "now")]);
    assert_eq!((mission.status_of(TaskId(1)), mission.waiting_for("b").len()), (Running, 5));
}

#[test]
fn a_review_gates_its_work_and_sends_it_back_a_bounded_number_of_times() {
    for (verdict, ending) in
        [(Verdict::Approve, [Done, Done, Running]), (Verdict::Reject, [Failed, Failed, Failed])]
    {
        let mut mission = crew([task("a", &[]), review("b", &[1]), task("a", &[1])]);
        mission.all("a", finish("draft", None));
        assert_eq!(mission.statuses(), [Review, Running, WaitingDependencies]);
        assert_eq!(
            mission.execute(&name("b"), finish("", None)[1].clone()),
            Err(Refusal::NoVerdict)
        );
        mission.all("b", finish("no tests", Some(Verdict::Reject)));
        assert_eq!(mission.statuses(), [Running, WaitingDependencies, WaitingDependencies]);
        assert!(mission.waiting_for("a")[0].1.ends_with("no tests"));
        mission.all("a", finish("again", None));
        mission.all("b", finish("", Some(verdict)));
        assert_eq!(mission.statuses(), ending);
    }
}

#[test]
fn one_review_of_a_chain_does_not_hold_the_chain_up_and_a_silent_one_passes_nothing() {
    let mut mission = crew([task("a", &[]), task("a", &[1]), review("b", &[1, 2])]);
    (0..2).for_each(|_| mission.all("a", finish("", None)));
    assert_eq!(mission.statuses(), [Review, Review, Running]);
    (0..2).for_each(|_| mission.all("b", [READ, said("looks fine")]));
    assert_eq!(mission.statuses(), [Failed; 3]);
}

#[test]
fn a_blocked_task_resumes_after_its_blockers_or_a_message() {
    let blocked = |on: &[usize]| Command::Report {
        summary: String::new(),
        blocked_on: Some(on.iter().map(|it| TaskId(it - 1)).collect()),
    };
    let mut mission = crew([task("a", &[]), task("b", &[])]);
    mission.all("a", [READ, blocked(&[2]), said("")]);
    assert_eq!(
        mission.execute(&name("b"), blocked(&[1])),
        Err(Refusal::Circle(TaskId(1), TaskId(0)))
    );
    mission.all("b", [READ, blocked(&[]), said("")]);
    assert_eq!(mission.statuses(), [Blocked; 2]);
    mission.all("chief", [READ, send("b", "use the other key")]);
    mission.all("b", finish("unblocked", None));
    assert_eq!(mission.statuses(), [Running, Done]);
}

#[test]
fn a_lead_that_ignores_its_wake_ups_is_stopped() {
    let mut mission = crew([task("a", &[])]);
    mission.all("a", finish("", None));
    (0..3).for_each(|_| mission.all("chief", [READ, said("waiting")]));
    assert_eq!(mission.outcome(), Some(Err("chief ignored 2 wake-ups and gave no final response")));
}

#[test]
fn of_two_who_claim_a_task_one_wins_and_the_lead_cannot_finish_it() {
    let mut mission = team();
    mission.all(
        "a",
        [Command::AddTask(NewTask::default()), update(None, Some("a")), send("chief", "mine")],
    );
    let taken = Err(Refusal::NotYours(TaskId(2), name("a")));
    assert_eq!(mission.execute(&name("b"), update(None, Some("b"))), taken);
    assert_eq!(mission.execute(&name("b"), update(Some(QueueStatus::InProgress), None)), taken);
    assert_eq!(mission.execute(&name("chief"), update(Some(QueueStatus::Completed), None)), taken);
    mission.all("a", [Command::EndTurn(Ending::Failed(String::new()))]);
    mission.all("b", [update(Some(QueueStatus::Completed), None)]);
    assert_eq!(mission.statuses(), [Failed, Running, Done]);
}

#[test]
fn nothing_that_waits_for_a_review_starts_once_it_has_rejected_for_good() {
    let mut mission = crew([task("a", &[]), review("b", &[1]), task("a", &[2])]);
    for _ in 0..2 {
        mission.all("a", finish("draft", None));
        mission.all("b", finish("bad", Some(Verdict::Reject)));
    }
    assert_eq!(mission.statuses(), [Failed; 3]);
}

#[test]
fn an_approval_does_not_outlast_the_version_that_it_passed() {
    let mut mission = crew([task("a", &[]), review("b", &[1]), review("b", &[1])]);
    mission.all("a", finish("first", None));
    mission.all("b", finish("fine", Some(Verdict::Approve)));
    mission.all("b", finish("bad", Some(Verdict::Reject)));
    mission.all("a", finish("second", None));
    assert_eq!(mission.statuses(), [Review, Running, Ready]);
}

#[test]
fn a_task_whose_owner_says_nothing_fails() {
    let mut mission = crew([task("a", &[]), task("b", &[1])]);
    mission.all("a", [READ, said(""), READ]);
    assert_eq!(mission.completed_by_ending(&name("a"), "a result"), [TaskId(0)]);
    mission.all("a", [said("")]);
    assert_eq!(mission.statuses(), [Failed; 2]);
}

#[test]
fn cancelling_a_task_ends_its_owners_turn() {
    let mut mission = crew([task("a", &[]), task("b", &[])]);
    mission.all("a", [READ]);
    mission.all("b", [READ, send("chief", "a is not needed")]);
    mission.all("chief", [READ, Command::CancelTask(TaskId(0))]);
    assert!(mission.working().all(|member| *member != name("a")));
}

#[test]
fn an_owner_is_told_when_a_task_is_taken_back() {
    let mut mission = team();
    let queued = NewTask { owner: Some(name("b")), ..NewTask::default() };
    mission.all("a", [READ, send("chief", "?")]);
    mission.all("chief", [READ, Command::AddTask(queued), update(None, Some("a"))]);
    assert_eq!(
        mission.waiting_for("b").last(),
        Some(&(LetterKind::Withdrawn, "it has another owner now"))
    );
}
