//! Which provider a model's name means. Only the operator chooses one; a package never does.

use std::fmt;
use std::str::FromStr;

use genai::adapter::AdapterKind;

use crate::ModelError;

/// These need more than a URL and a key, or have no tool calls in genai.
const UNSUPPORTED: [AdapterKind; 3] =
    [AdapterKind::Vertex, AdapterKind::BedrockApi, AdapterKind::Cohere];

/// Names that people know a provider by, beside genai's.
const ALIASES: [(&str, &str); 4] =
    [("qwen", "aliyun"), ("glm", "bigmodel"), ("openrouter", "open_router"), ("google", "gemini")];

/// `PROVIDER/NAME`. The name may hold slashes of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelName {
    pub(crate) adapter: AdapterKind,
    pub(crate) name: String,
}

impl ModelName {
    /// The environment variable in which the provider's key is usually kept, if it needs one.
    pub fn key_variable(&self) -> Option<&'static str> {
        self.adapter.default_key_env_name()
    }

    pub fn shares_provider(&self, other: &Self) -> bool {
        self.adapter == other.adapter
    }

    /// Whether genai reads a suffix such as `-max` as an effort, and lets a request's body put the
    /// real name back. The others have the name in their URL, or leave it alone.
    pub(crate) fn needs_disguise(&self) -> bool {
        use AdapterKind::{
            Baidu, Fireworks, Gemini, GeminiIx, Ollama, OllamaCloud, Omlx, OpenCodeGo,
        };
        ![Gemini, GeminiIx, Ollama, OllamaCloud, OpenCodeGo, Fireworks, Baidu, Omlx]
            .contains(&self.adapter)
    }
}

fn providers() -> impl Iterator<Item = AdapterKind> {
    AdapterKind::all().iter().copied().filter(|kind| !UNSUPPORTED.contains(kind))
}

pub(crate) fn provider_names() -> String {
    providers().map(|kind| kind.as_lower_str()).collect::<Vec<_>>().join(", ")
}

impl FromStr for ModelName {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        let parsed = text.trim().split_once('/').and_then(|(provider, name)| {
            let provider = provider.to_ascii_lowercase().replace('-', "_");
            let alias = ALIASES.iter().find(|(alias, _)| *alias == provider);
            let provider = alias.map_or(provider.as_str(), |(_, own)| own);
            let adapter = providers().find(|kind| kind.as_lower_str() == provider)?;
            (!name.is_empty()).then(|| Self { adapter, name: name.into() })
        });
        parsed.ok_or_else(|| ModelError::Name(text.into()))
    }
}

impl fmt::Display for ModelName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.adapter.as_lower_str(), self.name)
    }
}
