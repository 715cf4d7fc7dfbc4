//! The one-liners in which scripts use perl as a better `sed` or `grep`.
//!
//! There is no perl: it has no name in `/usr/bin`, so a script that looks for it takes its other
//! way. But hooks call `perl -0777 -pe 's/…/…/s'` without looking, and hide the failure. A program
//! made of the statements below runs, and any other fails as a missing command does.
//!
//! `s/PATTERN/TEXT/gimsx`; `print`, `print $1` and `print "TEXT"`, each perhaps followed by `if`,
//! `unless` or `while` and `/PATTERN/`.

use std::fs;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use fancy_regex::{Captures, Regex, RegexBuilder};

use crate::call::Call;
use crate::create;
use crate::guildhall::expert::system;
use crate::options::Options;
use crate::text;

enum Piece {
    Text(char),
    Group(usize),
}

enum Statement {
    Substitute {
        pattern: Regex,
        text: Vec<Piece>,
        all: bool,
    },
    /// Without a text, it prints the record.
    Print {
        pattern: Regex,
        text: Option<Vec<Piece>>,
        all: bool,
        negated: bool,
    },
}

pub async fn run(call: &Call<'_>) -> Result<i32> {
    // `-i` takes the rest of its word, and `-0777` may start one.
    let mut backup = None;
    let mut args = call.args.to_vec();
    for arg in args.iter_mut().filter(|arg| arg.starts_with('-')) {
        *arg = arg.replace("0777", "g");
        if let Some(at) = arg.find(['e', 'i']).filter(|at| arg[*at..].starts_with('i')) {
            backup = Some(arg.split_off(at + 1));
        }
    }
    let options =
        Options::parse(&args, "+ e= g i l n p w").ok().filter(|it| it.has("n p") && it.has("e"));
    let program = options.as_ref().and_then(|options| parse(&options.values("e").join(";")));
    let Some((options, program)) = options.zip(program) else {
        system::missing("perl");
        bail!(
            "command not found. This sandbox runs only `perl -pe` and `perl -ne` one-liners of \
             `s///` and `print if //`; use python3, sed or awk"
        );
    };
    for name in options.inputs() {
        let input = text::decode(call.read(name).await?);
        let output = filter(&program, &options, &input)?;
        let output = text::encode(output.as_bytes());
        match &backup {
            Some(suffix) if *name != "-" => {
                if !suffix.is_empty() {
                    let backup_name = format!("{name}{suffix}");
                    create::back_up_file(&call.path(name), &call.path(&backup_name))
                        .context(backup_name)?;
                }
                fs::write(call.path(name), output).with_context(|| name.to_string())?;
            }
            _ => call.print(output).await?,
        }
    }
    Ok(0)
}

fn filter(program: &[Statement], options: &Options<'_>, input: &str) -> Result<String> {
    let (slurps, prints, mut out) = (options.has("g"), options.has("p"), String::new());
    let ending = if options.has("l") { "\n" } else { "" };
    for record in input.split_inclusive(|character| character == '\n' && !slurps) {
        let mut record =
            record.strip_suffix(ending).filter(|_| !slurps).unwrap_or(record).to_owned();
        for statement in program {
            match statement {
                Statement::Substitute { pattern, text, all } => {
                    let fill = |groups: &Captures<'_, str>| expand(text, groups);
                    record = pattern.try_replacen(&record, usize::from(!all), fill)?.into_owned();
                }
                Statement::Print { pattern, negated: true, .. } => {
                    if !pattern.is_match(&record)? {
                        out.extend([&record, ending]);
                    }
                }
                Statement::Print { pattern, text, all, .. } => {
                    for groups in pattern.captures_iter(record.as_str()).take(if *all {
                        usize::MAX
                    } else {
                        1
                    }) {
                        let groups = groups?;
                        out += &text.as_ref().map_or(record.clone(), |text| expand(text, &groups));
                        out += ending;
                    }
                }
            }
        }
        if prints {
            out.extend([&record, ending]);
        }
    }
    Ok(out)
}

fn expand(text: &[Piece], groups: &Captures<'_, str>) -> String {
    let mut out = String::new();
    for piece in text {
        match piece {
            Piece::Text(character) => out.push(*character),
            Piece::Group(number) => out += groups.get(*number).map_or("", |it| it.as_str()),
        }
    }
    out
}

fn parse(mut source: &str) -> Option<Vec<Statement>> {
    let (rest, mut program) = (&mut source, Vec::new());
    while take(rest, ";") || !rest.is_empty() {
        if rest.is_empty() {
            break;
        } else if take(rest, "print") {
            program.push(print(rest)?);
        } else {
            *rest = rest.strip_prefix('s')?;
            let open = rest.chars().next().filter(|it| "/|#!,~%:@{".contains(*it))?;
            *rest = &rest[1..];
            let close = if open == '{' { '}' } else { open };
            let source = until(rest, close)?;
            (open != '{' || take(rest, "{")).then_some(())?;
            let text = template(&until(rest, close)?)?;
            let (pattern, all) = pattern(&source, rest)?;
            program.push(Statement::Substitute { pattern, text, all });
        }
        (rest.trim().is_empty() || rest.trim_start().starts_with(';')).then_some(())?;
    }
    Some(program)
}

fn print(rest: &mut &str) -> Option<Statement> {
    let text = if take(rest, "\"") {
        Some(template(&until(rest, '"')?)?)
    } else if rest.starts_with('$') {
        let (variable, after) = rest.split_once(' ')?;
        *rest = after;
        Some(template(variable)?)
    } else {
        None
    };
    let word = ["if", "unless", "while"].into_iter().find(|word| take(rest, word))?;
    (take(rest, "/") || take(rest, "m/")).then_some(())?;
    let (pattern, all) = pattern(&until(rest, '/')?, rest)?;
    let negated = word == "unless";
    let is_sound = all == (word == "while") && !(negated && text.is_some());
    is_sound.then_some(Statement::Print { pattern, text, all, negated })
}

/// Takes `word` if it is next. White space around it goes too, but not after a quote or a slash.
fn take(rest: &mut &str, word: &str) -> bool {
    *rest = rest.trim_start();
    let Some(after) = rest.strip_prefix(word) else { return false };
    *rest = if word.ends_with(['"', '/', '{']) { after } else { after.trim_start() };
    true
}

/// Takes the text up to a delimiter that no backslash protects.
fn until(rest: &mut &str, close: char) -> Option<String> {
    let mut escaped = false;
    let end = rest.find(|character| {
        let closes = character == close && !escaped;
        escaped = character == '\\' && !escaped;
        closes
    })?;
    let text = rest[..end].to_owned();
    *rest = &rest[end + 1..];
    Some(text)
}

/// Compiles a pattern with the flags that follow it, and says whether `g` is among them.
fn pattern(source: &str, rest: &mut &str) -> Option<(Regex, bool)> {
    /// An escape, a bracketed class, an interpolation, or `$`.
    static TOKEN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\\.|[$@][\w{]|\[\^?\]?(?:\\.|[^\]])*\]|\$").ok());
    let (flags, after) = rest.split_at(rest.find(|it| !"gimsx".contains(it)).unwrap_or(rest.len()));
    *rest = after;
    let mut interpolates = false;
    let source = TOKEN.as_ref()?.replace_all(source, |token: &Captures<'_, str>| match &token[0] {
        // In perl it also matches before a final newline.
        "$" if !flags.contains('m') => r"(?=\n?\z)".to_owned(),
        // Without `use utf8`, these classes hold ASCII only.
        r"\s" => "[[:space:]]".into(),
        r"\S" => "[^[:space:]]".into(),
        r"\w" => "[[:word:]]".into(),
        r"\W" => "[^[:word:]]".into(),
        r"\d" => "[0-9]".into(),
        r"\<" | r"\>" => token[0][1..].into(),
        other => {
            interpolates |= other.len() > 1 && other.starts_with(['$', '@']);
            other.into()
        }
    });
    let modes: String =
        flags.chars().filter(|it| *it != 'g').map(|it| format!("(?{it})")).collect();
    let regex = RegexBuilder::new(&(modes + &source)).backtrack_limit(usize::MAX).build();
    Some((regex.ok().filter(|_| !interpolates)?, flags.contains('g')))
}

/// A text in double quotes, which may name nothing but the groups of a match.
fn template(source: &str) -> Option<Vec<Piece>> {
    let (mut rest, mut pieces) = (source.chars().peekable(), Vec::new());
    let group = |digit: char| digit.to_digit(10).map(|it| Piece::Group(it as usize));
    while let Some(character) = rest.next() {
        pieces.push(match character {
            '\\' => match rest.next()? {
                'n' => Piece::Text('\n'),
                'r' => Piece::Text('\r'),
                't' => Piece::Text('\t'),
                digit @ '1'..='9' => group(digit)?,
                other if other.is_alphanumeric() => return None,
                other => Piece::Text(other),
            },
            '$' => match rest.next()? {
                '&' => Piece::Group(0),
                '{' => group(rest.next()?).filter(|_| rest.next() == Some('}'))?,
                digit => group(digit).filter(|_| !rest.peek().is_some_and(char::is_ascii_digit))?,
            },
            '@' if rest.peek().is_some_and(|it| it.is_alphabetic()) => return None,
            other => Piece::Text(other),
        });
    }
    Some(pieces)
}
