//! A run's model replies as JSON lines, keyed by member and request number.
//!
//! A reply is only true to what the model had seen. So a recording also holds the tool results
//! before each reply, which a replay checks, and the order of the members' steps, which a replay
//! keeps: then each reads the same mail, and finds the same files from the others.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::Write;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{ModelError, Reply, Request};

const VERSION: u32 = 1;

/// Dates, clock times and durations, which differ between any two runs.
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"[0-9]{4}-[0-9]{2}-[0-9]{2}";
    let time = r"[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?";
    let duration = r"[0-9]+(\.[0-9]+ ?s|(\.[0-9]+)? ?ms)(?-u:\b)";
    Regex::new(&[date, time, duration].join("|")).expect("the pattern is valid")
});

/// A moment at which what a member does can depend on the others, or matter to them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    /// It reads its mail for this request.
    Ask(usize),
    /// It starts this call of the reply to this request.
    Start(usize, usize),
    Finish(usize, usize),
    /// It ends its turn after this request.
    End(usize),
    /// Its time to answer a request to shut down runs out.
    Expire,
}

#[derive(Serialize, Deserialize)]
struct Header {
    guildhall_recording: u32,
    model: String,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a member with a step, a reply or a failure")]
enum Line {
    Step { member: String, step: Step },
    Answer(Answer),
}

#[derive(Serialize, Deserialize)]
struct Answer {
    member: String,
    turn: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    results: Vec<String>,
    #[serde(flatten)]
    outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Reply(Reply),
    Failure(String),
}

pub struct Recorder(Mutex<Draft>);

struct Draft {
    file: File,
    /// Lines are held back until the first reply, so a run that never reaches its model leaves
    /// an earlier recording as it was.
    unwritten: String,
    begun: bool,
}

impl Recorder {
    pub fn new(file: File, model: &str) -> Self {
        let header = json_line(&Header { guildhall_recording: VERSION, model: model.into() });
        Self(Mutex::new(Draft { file, unwritten: header, begun: false }))
    }

    pub(crate) fn step(&self, member: &str, step: Step) -> Result<(), ModelError> {
        self.write(&Line::Step { member: member.into(), step }, false)
    }

    pub(crate) fn answer(
        &self,
        request: &Request<'_>,
        answer: &Result<Reply, ModelError>,
    ) -> Result<(), ModelError> {
        let outcome = match answer {
            Ok(reply) => Outcome::Reply(reply.clone()),
            Err(error) if error.is_one_members() => Outcome::Failure(error.to_string()),
            Err(_) => return Ok(()),
        };
        let results = request.new_results().map(|result| result.text.clone()).collect();
        let line = Answer { member: request.member.into(), turn: request.number, results, outcome };
        self.write(&Line::Answer(line), answer.is_ok())
    }

    fn write(&self, line: &Line, begins: bool) -> Result<(), ModelError> {
        let Draft { file, unwritten, begun } = &mut *lock(&self.0);
        *unwritten += &json_line(line);
        if begins && !std::mem::replace(begun, true) {
            file.set_len(0)?;
        }
        if *begun {
            file.write_all(std::mem::take(unwritten).as_bytes())?;
        }
        Ok(())
    }
}

fn json_line(line: &impl Serialize) -> String {
    serde_json::to_string(line).expect("a line has only strings for keys") + "\n"
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Replay {
    model: String,
    answers: HashMap<(String, usize), Answer>,
    /// The steps that have yet to be taken.
    steps: Mutex<VecDeque<(String, Step)>>,
}

impl Replay {
    pub fn parse(text: &str) -> Result<Self, ModelError> {
        let unreadable =
            |index: usize, detail: String| ModelError::Recording { line: index + 1, detail };
        let lines = text.trim_start_matches('\u{feff}').lines().enumerate();
        let mut lines = lines.filter(|(_, line)| !line.trim().is_empty());
        let (index, first) = lines.next().unwrap_or_default();
        let header = serde_json::from_str::<Header>(first).ok();
        let header =
            header.filter(|header| header.guildhall_recording == VERSION).ok_or_else(|| {
                unreadable(
                    index,
                    format!("it is not a recording of version {VERSION}, as --record writes"),
                )
            })?;
        let (mut answers, mut steps) = (HashMap::new(), VecDeque::new());
        for (index, line) in lines {
            match serde_json::from_str(line)
                .map_err(|error| unreadable(index, error.to_string()))?
            {
                Line::Step { member, step } => steps.push_back((member, step)),
                Line::Answer(answer) => {
                    if let Some(Answer { member, turn, .. }) =
                        answers.insert((answer.member.clone(), answer.turn), answer)
                    {
                        return Err(unreadable(
                            index,
                            format!("turn {turn} of {member} is there twice"),
                        ));
                    }
                }
            }
        }
        Ok(Self { model: header.model, answers, steps: Mutex::new(steps) })
    }

    /// The model whose replies these are.
    pub fn model(&self) -> &str {
        &self.model
    }

    pub(crate) fn step(&self, member: &str, step: Step) -> Result<Option<String>, ModelError> {
        let mut steps = lock(&self.steps);
        let own = steps.iter().filter(|(owner, _)| owner == member).map(|(_, step)| *step);
        let mut own = own.filter(|recorded| *recorded != Step::Expire).peekable();
        let (recorded, turn) = match step {
            // A member with no step left was stopped by another, and waits for that.
            _ if !steps.is_empty() && own.peek().is_none() => (true, 0),
            Step::Expire => (!steps.is_empty(), 0),
            Step::Ask(turn) | Step::End(turn) => (own.next() == Some(step), turn),
            // Only the calls of one reply can overtake each other.
            Step::Start(turn, _) | Step::Finish(turn, _) => {
                (own.any(|recorded| recorded == step), turn)
            }
        };
        if !recorded {
            return Err(ModelError::Diverged(format!(
                "{member} did something else at turn {turn}"
            )));
        }
        let taken = steps.pop_front_if(|(owner, next)| owner == member && *next == step).is_some();
        Ok(steps.front().filter(|_| !taken).map(|(owner, _)| owner.clone()))
    }

    pub(crate) fn has_answer(&self, member: &str, turn: usize) -> bool {
        self.answers.contains_key(&(member.into(), turn))
    }

    pub(crate) fn reply(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        let Request { member, number, .. } = *request;
        let answer = self.answers.get(&(member.into(), number));
        let answer = answer
            .ok_or_else(|| ModelError::Diverged(format!("it has no turn {number} for {member}")))?;
        let mut recorded = answer.results.iter();
        for result in request.new_results() {
            if let Some((then, now)) =
                first_difference(recorded.next().map_or("", |it| it), &result.text)
            {
                let tool = &result.name;
                return Err(ModelError::Diverged(format!(
                    "before turn {number} of {member}, {tool} gave {now:?} where it had given {then:?}"
                )));
            }
        }
        match &answer.outcome {
            Outcome::Reply(reply) => Ok(reply.clone()),
            Outcome::Failure(message) => Err(ModelError::Recorded(message.clone())),
        }
    }
}

/// The first lines that differ, other than by the clock.
fn first_difference(then: &str, now: &str) -> Option<(String, String)> {
    let (mut then, mut now) = (then.lines(), now.lines());
    let start = |line: Option<&str>| line.unwrap_or("[nothing more]").chars().take(200).collect();
    loop {
        match (then.next(), now.next()) {
            (None, None) => return None,
            (Some(a), Some(b))
                if a == b || CLOCK.replace_all(a, "…") == CLOCK.replace_all(b, "…") => {}
            (a, b) => return Some((start(a), start(b))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::first_difference;

    #[test]
    fn only_the_clock_may_differ() {
        assert_eq!(
            first_difference("2027-01-02T10:00:01 ok in 0.31s", "2028-03-04T11:59:00 ok in 1.2s"),
            None
        );
        assert_eq!(
            first_difference("a\ntotal 0.31", "a\ntotal 1.2"),
            Some(("total 0.31".into(), "total 1.2".into()))
        );
        assert_eq!(first_difference("a\nb", "a"), Some(("b".into(), "[nothing more]".into())));
    }
}
