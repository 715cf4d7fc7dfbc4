//! Finds hosts and paths in a script's strings.

use std::net::Ipv4Addr;

use crate::syntax::{Act, Outline};
use crate::text::name_of;

/// The origin of each URL, in the form of a policy's `net` entry. A URL's user, path and query can
/// hold a key, and are dropped.
pub(crate) fn origins(text: &str) -> impl Iterator<Item = String> {
    let url = pattern!(
        r#"(?i-u:http|ws)([sS]?)://(?:[^\s/@"'`]*@)?([A-Za-z0-9.-]+)(:[0-9]+)?([{$%<_]?)"#
    );
    url.captures_iter(text).filter_map(|found| {
        let host = found[2].trim_end_matches('.').to_ascii_lowercase();
        let is_whole = found[4].is_empty() || !found[2].ends_with(['.', '-']);
        let port = match found.get(3).map(|it| it.as_str()) {
            Some(port) if port[1..].parse::<u16>().is_ok_and(|it| it > 0) => port,
            Some(_) => return None,
            None => "",
        };
        (is_whole && is_host(&host))
            .then(|| format!("http{}://{host}{port}", found[1].to_lowercase()))
    })
}

fn is_host(host: &str) -> bool {
    // XML namespaces, and names that are kept for examples.
    let is_never_dialled = pattern!(
        r"^(schemas?|ns)\.|^(www\.)?(w3|purl|json-schema|sitemaps)\.org$|",
        r"(^|\.)example\.(com|org|net)$|\.(example|invalid)$|xxx|",
        r"^your([.-]|api|app|company|domain|host|name|org|server|service|site|website)"
    );
    let is_name = pattern!(r"^([a-z0-9]+(-[a-z0-9]+)*\.|xn--[a-z0-9-]+\.)+[a-z]{2,}$");
    host == "localhost"
        || host.parse::<Ipv4Addr>().is_ok()
        || (host.len() < 254 && is_name.is_match(host) && !is_never_dialled.is_match(host))
}

/// Whether an origin is a bare address, or a name for this machine or its network.
pub(crate) fn is_local(origin: &str) -> bool {
    pattern!(r"(//[0-9.]+|[/.](localhost|local|internal))(:[0-9]+)?$").is_match(origin)
}

/// Takes in a string, given the code just before it.
pub(crate) fn read(outline: &mut Outline, text: &str, before: &str, line: usize) {
    if text.contains("://") {
        let url = pattern!(r"^(?i-u:(http|ws)s?)://\S*(\{[^}]*\}\S*)*$|^(curl|wget) ");
        let only_shown = pattern!(
            r"(?i-u)(referr?er|xmlns|homepage|namespace|href)[\]\x22' ]*[:=,] *$|",
            // As a key these are a header or a result. A constant of such a name may be requested.
            r"(origin|link)([\]\x22']+ *[:=,]|:) *$|(?-i:link) *= *$|",
            r"(echo|printf|print\(|log\(|startswith\(|replace\() *$"
        );
        let is_target = url.is_match(text.trim()) && !only_shown.is_match(before);
        let names = if is_target { &mut outline.hosts } else { &mut outline.addresses };
        origins(text).for_each(|origin| names.add(&origin, line));
        return;
    }
    if text == "POST" {
        outline.act(Act::Post, line, text);
    }
    if text.len() > 200 || !text.contains(['.', '/', '\\']) {
        return;
    }
    // A sentence about a path is not a use of it, though a file's own name may have a space.
    let (name, is_sentence) = (name_of(text), text.contains(char::is_whitespace));
    if pattern!(r"\S\.(py|[cm]?js|sh|bash|ts|wasm)$").is_match(name)
        && (!is_sentence || name.contains(' '))
    {
        outline.scripts.add(name, line);
    }
    if is_sentence {
        return;
    }
    if let Some(found) = pattern!(r"(?:^|/)(node_modules|\.venv)/[\w@.]").captures(text) {
        outline.scripts.add(&found[1], line);
    }
    let names_host = pattern!(
        r"(?i-u)(host(name)?|endpoint|Connection)[\x22']? *[:=(] *$|",
        r"connect(ion|_ex)?\((\(|[0-9]+,) *$"
    );
    if names_host.is_match(before) && is_host(text) {
        outline.hosts.add(&format!("https://{text}"), line);
    }
    if pattern!(r"^/dev/(tcp|udp)/").is_match(text) {
        outline.act(Act::Request, line, "a socket");
    }
    // A guard that compares a path does not use it.
    if before.ends_with("== ") {
        return;
    }
    let path = pattern!(r"^(\$HOME|\$\{HOME\})/").replace(text, "~/");
    if path.starts_with("~/") {
        outline.act(Act::UseHome, line, "~");
    }
    let private = pattern!(
        r"(?:^|/)(\.(?:zshrc|zshenv|zprofile|bashrc|bash_profile|profile|(?:bash|zsh)_history|",
        r"netrc|git-credentials|gnupg|ssh|aws|kube/config|docker/config\.json)|etc/shadow)(?:/|$)"
    );
    let outside = pattern!(
        r"^(~/|/(etc|home|Users|root|var|opt|mnt|proc|sys|Library|Applications|System|Volumes|",
        r"usr/(local|share))/|[A-Z]:[\\/]+[A-Z])[\w./\\-]*"
    );
    if let Some(found) = private.captures(&path) {
        outline.private_files.add(&found[1], line);
    } else if let Some(found) = outside.find(&path) {
        outline.paths.add(found.as_str(), line);
    }
}
