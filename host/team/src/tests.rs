mod board;
mod mail;
mod properties;

use super::*;

fn name(name: &str) -> MemberName {
    MemberName::try_from(name.to_owned()).unwrap()
}

fn said(text: &str) -> Command {
    Command::EndTurn(Ending::Said { text: text.into(), worked_since_mail: false })
}

fn send(to: &str, text: &str) -> Command {
    Command::Send { to: Some(to.into()), text: text.into(), task: None }
}

fn add(member: &str) -> Command {
    Command::AddTeammate {
        name: member.into(),
        casting: member.into(),
        title: String::new(),
        prompt: "do it".into(),
    }
}

fn create() -> Command {
    Command::CreateTeam { name: "desk".into(), description: String::new() }
}

const READ: Command = Command::ReadMail;

impl Mission {
    fn all(&mut self, by: &str, commands: impl IntoIterator<Item = Command>) {
        for command in commands {
            self.execute(&name(by), command).unwrap();
        }
    }

    fn waiting_for(&self, member: &str) -> Vec<(LetterKind, &str)> {
        self.inbox(&name(member)).iter().map(|letter| (letter.kind, letter.text.as_str())).collect()
    }
}

/// A lead, `chief`, who has started `a` and `b` and now waits.
fn team() -> Mission {
    let mut mission = begin(Protocol::Members, Budgets::default()).0;
    mission.all("chief", [READ, create(), add("a"), add("b"), said("waiting")]);
    mission
}

fn begin(protocol: Protocol, budgets: Budgets) -> (Mission, Vec<Event>) {
    let (mut mission, mut log) =
        Mission::new("7".into(), protocol, "chief", &["a".into(), "b".into()], budgets);
    log.extend(mission.request(None, Vec::new(), "go".into()));
    (mission, log)
}
