//! Rendering a page, in the person's language.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use axum::Form;
use axum::extract::{FromRequestParts, State};
use axum::http::header::{ACCEPT_LANGUAGE, REFERER};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use guildhall_app::{AuditEvent, Denial, inert};
use minijinja::value::Serde;
use minijinja::{Environment, Value};
use serde::Deserialize;
use serde_json::json;

use crate::{Shared, lock, markdown};

macro_rules! templates {
    ($($name:literal),*) => { [$((concat!($name, ".html"), include_str!(concat!("../templates/", $name, ".html")))),*] };
}

const TEMPLATES: [(&str, &str); 14] = templates![
    "artifact",
    "audit",
    "base",
    "changes",
    "detail",
    "draft",
    "error",
    "hall",
    "market",
    "parts",
    "review",
    "rights",
    "table",
    "transcript"
];

/// By the English, which stands in the templates.
static CHINESE: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    toml::from_str(include_str!("../templates/zh.toml")).expect("the translations are valid")
});

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_formatter(|out, state, value| {
        match value.as_str().filter(|_| !value.is_safe()) {
            Some(text) => minijinja::escape_formatter(out, state, &inert::text(text).into()),
            None => minijinja::escape_formatter(out, state, value),
        }
    });
    environment.add_function("t", |state: &minijinja::State<'_, '_>, english: &str| {
        let is_chinese = state.lookup("language").is_some_and(|it| it.as_str() == Some("zh"));
        CHINESE.get(english).filter(|_| is_chinese).map_or(english, String::as_str).to_owned()
    });
    environment.add_filter("line", inert::line);
    environment.add_filter("plain", markdown::plain);
    environment.add_filter("glance", inert::glance);
    environment
        .add_filter("markdown", |text: &str| Value::from_safe_string(markdown::render(text)));
    environment.add_filter("url", |text: &str| {
        percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
    });
    environment.add_filter("hue", |text: &str| {
        text.bytes().fold(0_u32, |sum, byte| (sum * 31 + u32::from(byte)) % 65_521) % 8
    });
    for (name, source) in TEMPLATES {
        environment.add_template(name, source).expect("the templates are valid");
    }
    environment
});

/// What the person has chosen over their browser's own settings.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Preferences {
    language: Option<String>,
    theme: Option<String>,
}

/// One request for a page.
pub(crate) struct Visit {
    pub(crate) shared: Arc<Shared>,
    pub(crate) language: &'static str,
}

impl FromRequestParts<Arc<Shared>> for Visit {
    type Rejection = std::convert::Infallible;

    async fn from_request_parts(
        parts: &mut Parts,
        shared: &Arc<Shared>,
    ) -> Result<Self, Self::Rejection> {
        let asked =
            parts.headers.get(ACCEPT_LANGUAGE).and_then(|it| it.to_str().ok()).map(String::from);
        let language = lock(&shared.preferences).language.clone().or(asked).unwrap_or_default();
        Ok(Self {
            shared: shared.clone(),
            language: if language.starts_with("zh") { "zh" } else { "en" },
        })
    }
}

impl Visit {
    /// Does work that reads files, off the server's thread. Its error is shown as a page.
    pub(crate) async fn respond(
        self,
        work: impl FnOnce(&Self) -> anyhow::Result<Response> + Send + 'static,
    ) -> Response {
        let work = move || work(&self).unwrap_or_else(|error| self.failure(&error));
        tokio::task::spawn_blocking(work)
            .await
            .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
    }

    pub(crate) fn failure(&self, error: &dyn std::fmt::Display) -> Response {
        let page = self.page("error.html", json!({ "error": error.to_string() }));
        (
            StatusCode::BAD_REQUEST,
            page.unwrap_or_else(|_| inert::line(&error.to_string()).into_response()),
        )
            .into_response()
    }

    pub(crate) fn page(
        &self,
        template: &str,
        mut context: serde_json::Value,
    ) -> anyhow::Result<Response> {
        let mut pending = json!(self.shared.host.pending()?);
        for inquiry in pending.as_array_mut().into_iter().flatten() {
            if let Ok(denial) = Denial::deserialize(&inquiry["denial"]) {
                inquiry["words"] = in_words(&AuditEvent::Denial(denial));
            }
        }
        (context["pending"], context["root"], context["language"]) =
            (pending, json!(self.shared.root), json!(self.language));
        context["theme"] = json!(lock(&self.shared.preferences).theme);
        Ok(Html(ENVIRONMENT.get_template(template)?.render(Serde(context))?).into_response())
    }

    pub(crate) fn redirect(&self, path: &str) -> Response {
        Redirect::to(&format!("{}{path}", self.shared.root)).into_response()
    }

    /// To the page that the request came from.
    pub(crate) fn back(&self, headers: &HeaderMap) -> Response {
        let path = headers
            .get(REFERER)
            .and_then(|it| Some(it.to_str().ok()?.split_once(&self.shared.root)?.1));
        self.redirect(path.unwrap_or("/"))
    }
}

/// An event as the commands print it. A denial's rule and fix stand apart.
pub(crate) fn in_words(event: &AuditEvent) -> serde_json::Value {
    match event {
        AuditEvent::Denial(it) => {
            json!({ "what": it.action.to_string(), "rule": it.rule.to_string(), "fix": it.fix })
        }
        other => json!({ "what": other.to_string().split_once(": ").map(|(_, what)| what) }),
    }
}

pub(crate) async fn prefer(
    State(shared): State<Arc<Shared>>,
    visit: Visit,
    headers: HeaderMap,
    Form(new): Form<Preferences>,
) -> Response {
    let old = &mut *lock(&shared.preferences);
    *old = Preferences {
        language: new.language.or(old.language.take()),
        theme: new.theme.or(old.theme.take()),
    };
    visit.back(&headers)
}

#[cfg(test)]
mod tests {
    use super::{CHINESE, TEMPLATES};

    #[test]
    fn all_that_the_templates_say_is_translated() {
        let said = TEMPLATES.iter().flat_map(|(_, source)| source.split(" t(\"").skip(1));
        let said: Vec<_> = said.map(|rest| rest.split_once('"').unwrap().0).collect();
        let lacking: Vec<_> =
            said.iter().filter(|english| !CHINESE.contains_key(**english)).collect();
        assert!(said.len() > 50 && lacking.is_empty(), "{lacking:?}");
    }
}
