//! The canonical form of a URL is stable, and is what the HTTP client and the policy both see.

#![no_main]

use std::sync::LazyLock;

use guildhall_policy::{Action, Policy, PolicyFile, Rights, Subject, Url, Verdict};
use libfuzzer_sys::fuzz_target;

const PREFIXES: [&str; 4] = ["", "http://", "https://example.com", "https://example.com/v1/"];

static RIGHTS: LazyLock<Rights> = LazyLock::new(|| {
    let text = "version = 1\n[default]\nnet = ['https://example.com/v1']";
    let file = PolicyFile::parse("policy.toml", text.into(), &|path| path.into()).unwrap();
    Policy::default().with_chosen(file).unwrap().rights(Subject::named("kit", "ann"))
});

fuzz_target!(|input: (u8, &str)| {
    let (prefix_index, suffix) = input;
    let text = format!("{}{suffix}", PREFIXES[usize::from(prefix_index) % PREFIXES.len()]);
    let Ok(url) = Url::parse(&text) else { return };
    assert_eq!(Url::parse(&url.to_string()).as_ref(), Ok(&url), "{text:?} is not stable");
    assert!(!url.host().is_empty() && !url.host().ends_with('.'), "{url}");
    assert!(!url.authority().contains('@') && !url.target().contains('#'), "{url}");
    assert!(url.target().starts_with('/'), "{url}");
    assert!(!url.path().split('/').any(|name| name == ".." || name == "."), "{url}");
    if let Ok(uri) = url.to_string().parse::<http::Uri>() {
        assert_eq!(uri.host(), Some(url.host()), "{url}");
        assert_eq!(uri.path(), url.path(), "{url}");
    }
    if RIGHTS.judge(&Action::Request { method: "GET".into(), url: url.clone() }) == Verdict::Allow {
        assert_eq!((url.is_https(), url.authority()), (true, "example.com"), "{url}");
        assert!(url.path() == "/v1" || url.path().starts_with("/v1/"), "{url}");
        let decoded = url.path().to_lowercase().replace("%2e", ".").replace("%2f", "/");
        assert!(!decoded.replace("%5c", "/").split('/').any(|name| name == ".."), "{url}");
    }
});
