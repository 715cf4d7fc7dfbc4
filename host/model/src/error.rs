/// Each says what to do about it. None holds a key or a request.
#[derive(Debug, thiserror::Error)]
pub enum ModelError {
    #[error("{url} wants payment ({detail}). Add credit to the account")]
    Unpaid { url: String, detail: String },
    #[error("`{0}` is not a model: write PROVIDER/NAME, such as openai/NAME. The providers are {names}", names = crate::provider::provider_names())]
    Name(String),
    #[error("`{0}` is not an http or https URL: write it as http://localhost:8080/v1")]
    Url(String),
    #[error(
        "{variable} is not set. Set it to your API key, or give --base-url for a server that needs none"
    )]
    NoKey { variable: String },
    #[error("{variable} holds a character that no key has. Set it to the key alone")]
    BadKey { variable: String },
    #[error("{url} refused the API key ({detail}). Set {variable} to a key that it accepts")]
    Unauthorized { url: String, variable: String, detail: String },
    #[error(
        "cannot reach the model at {url} ({detail}). Check that the server is running, and that --base-url is its address"
    )]
    Unreachable { url: String, detail: String },
    #[error(
        "{url} has no such model or path ({detail}). Check --model, and that --base-url ends where the API begins, usually in /v1"
    )]
    NotFound { url: String, detail: String },
    #[error(
        "{url} answered with no stream of events. Check --base-url, and that the server streams"
    )]
    NoStream { url: String },
    #[error("the model at {url} kept failing ({detail}). Try again later")]
    Failing { url: String, detail: String },
    #[error(
        "`extra` cannot be sent to Ollama's own API. Use openai/NAME, with its /v1 as `base_url`"
    )]
    NoExtra,
    #[error("the model refused the request ({0})")]
    Rejected(String),
    /// `Failing` or `Rejected`, from a recording.
    #[error("{0}")]
    Recorded(String),
    #[error("the recording is unreadable at line {line}: {detail}")]
    Recording { line: usize, detail: String },
    #[error("the run has left its recording: {0}. Record it again with --record")]
    Diverged(String),
    #[error("cannot write the recording: {0}")]
    Io(#[from] std::io::Error),
}

impl ModelError {
    /// Whether the fault may lie with one conversation, as when it has outgrown the context, so
    /// that the other members can go on.
    pub fn is_one_members(&self) -> bool {
        matches!(self, Self::Failing { .. } | Self::Rejected(_) | Self::Recorded(_))
    }

    /// Whether the request was refused for its length. Providers agree on no code for that.
    pub fn is_overflow(&self) -> bool {
        const SIGNS: [&str; 7] = [
            "context",
            "too long",
            "too large",
            "too many tokens",
            "token limit",
            "number of tokens",
            "input length",
        ];
        let (Self::Rejected(detail) | Self::Recorded(detail)) = self else { return false };
        SIGNS.iter().any(|sign| detail.to_lowercase().contains(sign))
    }
}
