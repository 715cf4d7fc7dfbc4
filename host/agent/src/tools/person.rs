//! AskUserQuestion and ExitPlanMode.

use guildhall_team::Mode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, ToolError, ToolResult, arguments};
use crate::hooks::{Event, Occasion};
use crate::{Choice, Question};

const ACCEPT: &str = "Accept the plan";

#[derive(Deserialize)]
struct Questions {
    questions: Vec<Value>,
}

#[derive(Deserialize)]
struct Plan {
    plan: String,
}

impl Call<'_> {
    pub(super) async fn ask_user(&self, input: &Value) -> ToolResult {
        let mut answers = Vec::new();
        for asked in arguments::parse::<Questions>(input)?.questions {
            // Models write a question or an option as an object, or as bare text.
            let text = |value: &Value, key: &str| {
                value.as_str().or(value[key].as_str()).unwrap_or_default().to_owned()
            };
            let choice = |option: &Value| Choice {
                label: text(option, "label"),
                description: text(&option["description"], ""),
            };
            let choices = asked["options"].as_array().into_iter().flatten().map(choice).collect();
            let question = Question {
                text: text(&asked, "question"),
                choices,
                several: asked["multiSelect"] == true,
            };
            let answer =
                self.put(&question, "Decide for yourself, and say what you assumed").await?;
            answers.push(json!({ "question": question.text, "answer": answer }));
        }
        Ok(json!(answers).to_string())
    }

    pub(super) async fn present_plan(&self, input: &Value) -> ToolResult {
        let Plan { plan } = arguments::parse(input)?;
        if self.agent.desk.mission().mode() != Mode::Plan {
            return Err(String::from("the session is not in plan mode").into());
        }
        let choices = [(ACCEPT, "and carry it out"), ("Keep planning", "")];
        let choices = choices.map(|(label, description)| Choice {
            label: label.into(),
            description: description.into(),
        });
        let question = Question { text: plan, choices: choices.into(), several: false };
        match self.put(&question, "Give the plan as your answer").await? {
            answer if answer == ACCEPT => self.agent.desk.set_mode(Mode::Craft)?,
            answer => return Ok(format!("The user has not accepted the plan, and says: {answer}")),
        }
        Ok("The user has accepted the plan. Carry it out.".into())
    }

    async fn put(&self, question: &Question, otherwise: &str) -> Result<String, ToolError> {
        let fields = json!({ "notification_type": "elicitation_dialog", "message": question.text });
        self.agent
            .run_hooks(
                self.view(),
                Occasion::new(Event::Notification, "elicitation_dialog", fields),
            )
            .await?;
        let answer = self.agent.desk.ask(&self.agent.seat.name, question).await;
        Ok(answer.ok_or_else(|| format!("there is nobody to ask. {otherwise}"))?)
    }
}
