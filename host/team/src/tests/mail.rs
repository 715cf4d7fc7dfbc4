use super::*;

#[test]
fn the_leads_last_text_ends_the_mission_once_nothing_is_open() {
    let mut mission = team();
    mission.all("a", [READ, send("team-lead", "A"), said("")]);
    mission.all("b", [READ, send("chief", "B")]);
    assert_eq!(mission.round.turns, 4, "two results wake the lead once");
    mission.all("chief", [READ, said("answer")]);
    assert_eq!((mission.status, mission.outcome()), (MissionStatus::Active, None));
    mission.all("b", [said("")]);
    assert_eq!(mission.outcome(), Some(Ok("answer")));
}

#[test]
fn a_silent_member_is_reminded_once_and_then_quoted() {
    let mut mission = team();
    mission.all("a", [READ, said("first")]);
    assert_eq!(mission.waiting_for("a"), [(LetterKind::Reminder, "member")]);
    mission.all("a", [READ, said("second")]);
    assert_eq!(mission.waiting_for("chief"), [(LetterKind::Unreported, "second")]);
    assert_eq!(mission.tasks[0].status, TaskStatus::Done);
}

#[test]
fn the_lead_hears_the_result_of_a_follow_up_and_of_work_after_a_note() {
    let mut mission = team();
    mission.all("a", [READ, send("chief", "done"), said("")]);
    mission.all("chief", [READ, send("a", "one more thing"), said("waiting")]);
    mission.all("a", [READ, said("that too")]);
    let worked = Command::EndTurn(Ending::Said { text: "result".into(), worked_since_mail: true });
    mission.all("b", [READ, send("chief", "starting"), worked]);
    let expected = [
        (LetterKind::Unreported, "that too"),
        (LetterKind::Message, "starting"),
        (LetterKind::Unreported, "result"),
    ];
    assert_eq!(mission.waiting_for("chief"), expected);
}

#[test]
fn an_answer_in_plain_text_is_passed_on_even_with_more_mail_waiting() {
    let mut mission = team();
    mission.all("a", [READ, send("chief", "done"), said("")]);
    mission.all("chief", [READ, send("a", "first")]);
    mission.all("a", [READ]);
    mission.all("chief", [send("a", "second")]);
    mission.all("a", [said("to the first")]);
    assert_eq!(mission.waiting_for("chief"), [(LetterKind::Unreported, "to the first")]);
}

#[test]
fn mistakes_are_refused_with_advice() {
    let mut mission = team();
    mission.all("b", [Command::EndTurn(Ending::Failed("gone".into()))]);
    let mut refusal = |by, command| mission.execute(&name(by), command).unwrap_err().to_string();
    assert_eq!(
        refusal("chief", send("b", "")),
        "nobody called `b` can be written to; those who can are: a"
    );
    assert!(refusal("chief", add("A")).starts_with("`a` is taken"));
    assert!(refusal("chief", create()).contains("exists already"));
    assert!(refusal("chief", add("../x")).starts_with("a member's name"));
    assert_eq!(refusal("chief", add("Team-Lead")), "the lead cannot start itself");
    assert_eq!(refusal("a", add("c")), "only the lead may do this");
}

#[test]
fn ten_thousand_letters_arrive_in_order() {
    let mut mission = team();
    mission.all("a", (0..10_000).map(|number| send("chief", &number.to_string())));
    let numbers =
        mission.waiting_for("chief").into_iter().map(|(_, text)| text.parse::<u32>().unwrap());
    assert!(numbers.eq(0..10_000));
    assert_eq!(
        mission.execute(&name("a"), send("chief", "")),
        Err(Refusal::MailboxFull(name("chief")))
    );
}

#[test]
fn a_team_is_deleted_once_each_member_has_agreed_kept_silent_or_run_out_of_time() {
    let mut mission = team();
    let answer = |approve| Command::AnswerShutdown { approve, text: "bye".into() };
    let ask = || Command::RequestShutdown { to: None, text: String::new() };
    assert_eq!(mission.execute(&name("a"), answer(true)), Err(Refusal::NotAsked));
    mission.all("a", [READ, send("chief", "done")]);
    mission.all("chief", [READ, add("c"), ask()]);
    mission.all("a", [READ, answer(false)]);
    assert_eq!(
        mission.execute(&name("chief"), Command::DeleteTeam),
        Err(Refusal::StillActive("a, b, c".into()))
    );
    assert_eq!(mission.expire(&name("a")), []);
    mission.all("chief", [READ, ask()]);
    mission.all("a", [READ, answer(true)]);
    mission.all("b", [READ, said("silent")]);
    mission.expire(&name("c"));
    assert_eq!(
        mission.waiting_for("chief").iter().filter(|(kind, _)| *kind == LetterKind::Gone).count(),
        3
    );
    mission.all("chief", [READ, Command::DeleteTeam, said("answer")]);
    assert_eq!(mission.outcome(), Some(Ok("answer")));
    let statuses: Vec<_> = mission.tasks.iter().map(|task| task.status).collect();
    assert_eq!(statuses, [TaskStatus::Done, TaskStatus::Cancelled, TaskStatus::Cancelled]);
}

#[test]
fn a_background_result_wakes_its_parent_unless_it_was_taken() {
    let start = || Command::StartSubAgent {
        casting: "p".into(),
        prompt: String::new(),
        call: String::new(),
        background: true,
    };
    let mut mission = begin(Protocol::Members, Budgets::default()).0;
    mission.all("chief", [READ, start(), start()]);
    mission.all("chief#1", [said("first")]);
    mission.all("chief", [Command::Collect(name("chief#1")), said("waiting")]);
    mission.all("chief#2", [said("second")]);
    assert_eq!(
        (mission.outcome(), mission.waiting_for("chief")),
        (None, vec![(LetterKind::Finished, "second")])
    );
}

#[test]
fn a_cancelled_request_leaves_nothing_for_the_next_but_the_team() {
    let mut mission = team();
    mission.cancel("stopped");
    assert_eq!(mission.execute(&name("a"), add("c")), Err(Refusal::Closed));
    mission.request(Some("b"), Vec::new(), "and you?".into());
    assert_eq!(mission.working().collect::<Vec<_>>(), [&name("b")]);
    assert_eq!(mission.waiting_for("b"), [(LetterKind::Direct, "and you?")]);
    mission.all("b", [READ, said("fine")]);
    assert_eq!(mission.outcome(), Some(Ok("fine")));
}

#[test]
fn a_result_that_follows_an_acknowledgement_reaches_the_lead() {
    let mut mission = team();
    mission.all("a", [READ, send("chief", "On it"), said("The total is 42 euros.")]);
    mission.all("b", [READ, send("chief", "The total is 42 euros."), said("Sent.")]);
    let kinds: Vec<_> = mission.waiting_for("chief").into_iter().map(|(kind, _)| kind).collect();
    assert_eq!(kinds, [LetterKind::Message, LetterKind::Unreported, LetterKind::Message]);
}

#[test]
fn the_answer_is_the_last_text_of_whoever_was_addressed() {
    let mut mission = begin(Protocol::Missions, Budgets::default()).0;
    mission.all("chief", [READ, said("hello")]);
    mission.request(Some("a"), Vec::new(), "you there?".into());
    mission.all("a", [READ, send("chief", "I was asked"), said("direct")]);
    mission.all("chief", [READ, send("a", "noted"), said("Noted.")]);
    assert!(mission.has_answer_of(&name("a")));
    mission.all("a", [READ, send("chief", "ok"), said("")]);
    mission.all("chief", [READ, said("Noted.")]);
    assert_eq!(mission.outcome(), Some(Ok("direct")));
}

#[test]
fn a_stopped_member_can_be_started_again_as_the_same_persona() {
    let mut mission = team();
    mission.all("a", [READ, Command::EndTurn(Ending::Failed("lost".into()))]);
    let other = Command::AddTeammate {
        name: "a".into(),
        casting: "b".into(),
        title: String::new(),
        prompt: String::new(),
    };
    assert_eq!(mission.execute(&name("chief"), other), Err(Refusal::NameTaken(name("a"))));
    mission.all("chief", [READ, add("a")]);
    assert_eq!(mission.waiting_for("a"), [(LetterKind::Task, "do it")]);
}
