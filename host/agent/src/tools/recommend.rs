//! Recommending experts, in a chat that has none. The model only proposes: the person chooses, and
//! the choice is then reviewed like any other install.

use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Call, ToolResult, arguments};
use crate::{Choice, Question};

const MOST_FOUND: usize = 8;
const MOST_SUGGESTED: usize = 3;

#[derive(Clone, Serialize)]
pub struct Suggestion {
    /// `NAME@MARKET`.
    pub id: String,
    pub description: String,
    pub is_expert: bool,
}

type Search = Box<dyn Fn(&str) -> Vec<Suggestion> + Send + Sync>;

pub struct Recommender {
    search: Search,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What the last search found, and under which of the person's requests.
    found: (usize, Vec<Suggestion>),
    /// The last reply that suggested anything.
    reply: Option<usize>,
    /// Whatever the person has been shown, they are not shown again.
    shown: HashSet<String>,
    chosen: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Query {
    #[serde(rename = "type", default)]
    kind: String,
    user_intent: String,
    #[serde(default)]
    keywords: Value,
}

impl Recommender {
    /// `search` gives the best matches first.
    pub fn new(search: impl Fn(&str) -> Vec<Suggestion> + Send + Sync + 'static) -> Self {
        Self { search: Box::new(search), state: Mutex::default() }
    }

    /// What the person has chosen since the last call.
    pub fn take_choice(&self) -> Option<String> {
        self.state().chosen.take()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Call<'_> {
    pub(super) fn search_plugins(&self, input: &Value) -> ToolResult {
        let (Query { kind, user_intent, keywords }, recommender) =
            (arguments::parse(input)?, self.recommender()?);
        let keywords = if keywords.is_null() { String::new() } else { keywords.to_string() };
        let mut found = (recommender.search)(&format!("{user_intent} {keywords}"));
        found.retain(|it| it.is_expert || kind != "expert");
        found.truncate(MOST_FOUND);
        let text = json!(found).to_string();
        recommender.state().found = (self.agent.desk.mission().requests(), found);
        Ok(text)
    }

    pub(super) async fn suggest_plugin(&self, input: &Value) -> ToolResult {
        let (recommender, given) = (self.recommender()?, input.as_object().into_iter().flatten());
        let ids: Vec<_> = given
            .filter(|(key, _)| key.starts_with("pluginId"))
            .filter_map(|(_, id)| id.as_str())
            .filter(|id| !id.is_empty())
            .collect();
        let mut choices = self.admit(&mut recommender.state(), &ids)?;
        choices.push(Choice { label: "None of these".into(), description: String::new() });
        let question = Question {
            text: "These may help. Review one, to install it and switch to it?".into(),
            choices,
            several: false,
        };
        let answer = self.agent.desk.ask(&self.agent.seat.name, &question).await;
        let Some(chosen) = answer.filter(|answer| ids.contains(&answer.as_str())) else {
            return Ok(
                "The user wants none of them. Do not suggest them again, and do the work yourself."
                    .into(),
            );
        };
        let told = format!(
            "The user will review {chosen} once you end your turn, so end it now with one short line."
        );
        recommender.state().chosen = Some(chosen);
        Ok(told)
    }

    fn admit(&self, state: &mut State, ids: &[&str]) -> Result<Vec<Choice>, String> {
        if !(1..=MOST_SUGGESTED).contains(&ids.len()) {
            return Err(format!("suggest from 1 to {MOST_SUGGESTED}"));
        }
        if state.reply == Some(self.agent.transcript.replies) {
            return Err("you have made a suggestion in this reply already".into());
        }
        let is_fresh = state.found.0 == self.agent.desk.mission().requests();
        let choice = |id: &&str| match state.found.1.iter().find(|it| is_fresh && it.id == *id) {
            None => Err(format!(
                "`{id}` is not among the results of this request's last search_plugins"
            )),
            Some(_) if state.shown.contains(*id) => {
                Err(format!("the user has passed over `{id}` already"))
            }
            Some(found) => Ok(Choice {
                label: found.id.clone(),
                description: found.description.chars().take(200).collect(),
            }),
        };
        let choices = ids.iter().map(choice).collect::<Result<_, _>>()?;
        state.reply = Some(self.agent.transcript.replies);
        state.shown.extend(ids.iter().map(ToString::to_string));
        Ok(choices)
    }

    fn recommender(&self) -> Result<&Recommender, String> {
        self.agent.services.recommender.as_ref().ok_or_else(|| "an expert is chosen already".into())
    }
}
