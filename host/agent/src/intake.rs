//! A session's start and end, and what happens to a request before the model reads it.

use guildhall_team::{Letter, LetterKind, Role};
use serde_json::json;

use crate::hooks::{Event, Occasion};
use crate::{Agent, Halt};

impl Agent {
    /// `source` is `startup`, `resume` or `compact`.
    pub async fn start_session(&mut self, source: &str) -> Result<(), Halt> {
        if self.seat.role != Role::Lead {
            return Ok(());
        }
        self.add_context(Occasion::new(Event::SessionStart, source, json!({ "source": source })))
            .await
    }

    pub async fn end_session(&self, reason: &str) -> Result<(), Halt> {
        self.run_hooks_alone(Occasion::new(Event::SessionEnd, reason, json!({ "reason": reason })))
            .await
            .map(drop)
    }

    /// The request with any slash command expanded, and what hooks add to it; or why one blocks it.
    pub async fn receive(
        &self,
        request: &str,
    ) -> Result<Result<(String, Vec<Letter>), String>, Halt> {
        let fields = json!({ "prompt": request, "user_prompt": request });
        let outcome =
            self.run_hooks_alone(Occasion::new(Event::UserPromptSubmit, "", fields)).await?;
        if let Some(reason) = outcome.block.or(outcome.stop) {
            return Ok(Err(format!("a hook blocked the request: {reason}")));
        }
        let (name, arguments) =
            request.trim().split_once(char::is_whitespace).unwrap_or((request.trim(), ""));
        let text = match self.services.expert.skill(name).filter(|_| name.starts_with('/')) {
            Some((installed, skill)) => {
                let mut trace = self.trace();
                let text = self.skill_text(&trace.view, installed, skill, arguments).await;
                trace.finish().await.map(|()| text)?
            }
            None => request.into(),
        };
        Ok(Ok((
            text,
            outcome
                .context
                .into_iter()
                .map(|note| Letter::notice(LetterKind::Hook, note))
                .collect(),
        )))
    }

    pub(crate) async fn add_context(&mut self, occasion: Occasion) -> Result<(), Halt> {
        let notes = self.run_hooks_alone(occasion).await?.context;
        if notes.is_empty() {
            return Ok(());
        }
        // Nothing may come between a call and its result.
        self.answer_open_calls(true)?;
        self.notify("hook", json!({ "notes": notes, "keep_working": false }))
    }
}
