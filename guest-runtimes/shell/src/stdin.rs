//! Which of bashkit's utilities would read standard input, judged by their arguments.
//!
//! They are handed all their input before they start. Reading it for every one would make `ls`
//! wait for the end of a terminal, and leave nothing for a later `$(cat)`.

use crate::{is_among, options};

/// Commands that read standard input whatever their arguments.
const READERS: &str = "envsubst xargs";

/// Commands that read it unless they are given a file, each with its options that take a value.
const FILTERS: &[(&str, &str)] = &[
    ("awk gawk", "-F -e -f -v --assign --field-separator --file"),
    ("base32 basenc fmt", "-w --width --wrap"),
    ("cksum md5sum rev tsort", ""),
    ("expand unexpand", "-t"),
    ("hexdump od strings xxd", "-A -N -c -e -g -j -l -n -s -t"),
    ("jq yq", "-f -o -p --from-file --indent"),
    ("nl", "-b -i -n -s -v -w"),
    ("paste", "-d --delimiters"),
    ("rg", "-A -B -C -M -T -e -f -g -m -r -t --color --glob --max-count --regexp --replace --type"),
    ("sed", "-e -f -l --expression --file"),
    ("sha1sum sha224sum sha256sum sha384sum sha512sum shasum", "-a"),
    ("sort", "-S -T -k -o -t --field-separator --key --output"),
    ("shuf", "-n -o"),
    ("tac uniq", "-f -s -w"),
];

/// Filters whose first operand is a program, unless one of these options gives it.
const PROGRAMMED: &str = "awk gawk jq rg sed yq";
const PROGRAM_OPTIONS: &str = "-f --expression --file --from-file --regexp";

pub fn is_read_by(name: &str, args: &[String]) -> bool {
    let filter = FILTERS.iter().find(|(names, _)| is_among(name, names));
    if filter.is_none() && !is_among(name, "cmp comm dd join numfmt patch") {
        return is_among(name, READERS);
    }
    let (operands, options) = split(args, filter.map_or("", |(_, options)| options));
    let has = |names: &str| options.iter().any(|option| is_among(option, names));
    let (first, is_awk) = (operands.first().copied().unwrap_or_default(), name.ends_with("awk"));
    let named = operands.contains(&"-");
    match name {
        _ if has("--help --version") => false,
        "jq" | "yq" if has("-n --null-input") => has("-f --from-file") || reads_inputs(first),
        // These two do not open `/dev/stdin` as a file.
        "awk" | "gawk" | "sed" if args.iter().any(|arg| arg.contains("/dev/stdin")) => true,
        _ if is_awk && only_begins(first) => false,
        "rg" if has("--files") => false,
        "shuf" if has("-e -i --echo --input-range") => false,
        "numfmt" => operands.is_empty(),
        "dd" => !args.iter().any(|arg| arg.starts_with("if=")),
        "patch" => true,
        "cmp" => named || operands.len() == 1,
        "comm" | "join" => named,
        _ => {
            let by_option = has(PROGRAM_OPTIONS) || (has("-e") && !is_among(name, "jq yq"));
            let program = is_among(name, PROGRAMMED) && !by_option;
            let is_file = |operand: &&str| !(is_awk && operand.contains('='));
            named || has("--args --jsonargs") || !operands.iter().skip(program.into()).any(is_file)
        }
    }
}

/// How many bytes a utility will use, where its options say.
pub fn wanted_by(name: &str, args: &[String]) -> Option<u64> {
    let value = |option: &str| {
        let at = args.iter().position(|arg| arg.starts_with(option))?;
        let joined = Some(&args[at][option.len()..]).filter(|it| !it.is_empty());
        options::size(joined.or(args.get(at + 1).map(String::as_str))?).ok()
    };
    let skips = |option: &str| args.iter().any(|arg| arg.starts_with(option));
    match name {
        "dd" if !skips("skip=") && !skips("ibs=") => {
            value("count=")?.checked_mul(value("bs=").unwrap_or(512))
        }
        "hexdump" if !skips("-s") => value("-n"),
        "od" if !skips("-j") => value("-N"),
        "xxd" if !skips("-s") && !skips("-r") => value("-l"),
        _ => None,
    }
}

/// The operands, and the options without their values. `valued` lists those that take one.
fn split<'a>(args: &'a [String], valued: &str) -> (Vec<&'a str>, Vec<String>) {
    let (mut args, mut operands, mut options) = (args.iter().map(String::as_str), vec![], vec![]);
    while let Some(arg) = args.next().filter(|arg| *arg != "--") {
        if is_among(arg, "--arg --argjson --rawfile --slurpfile") {
            args.nth(1);
        } else if arg.starts_with("--") {
            options.extend(arg.split('=').next().map(String::from));
            if is_among(arg, valued) {
                args.next();
            }
        } else if arg.starts_with('-') && arg != "-" {
            // In a cluster such as `-nk2`, the first letter that takes a value takes the rest.
            for (at, letter) in arg.char_indices().skip(1) {
                options.push(format!("-{letter}"));
                if is_among(&format!("-{letter}"), valued) {
                    if at + 1 == arg.len() {
                        args.next();
                    }
                    break;
                }
            }
        } else {
            operands.push(arg);
        }
    }
    operands.extend(args);
    (operands, options)
}

/// Whether a jq program calls `input` or `inputs`, as opposed to naming `$input` or `{input: 1}`.
fn reads_inputs(program: &str) -> bool {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    program.match_indices("input").any(|(at, word)| {
        let after = &program[at + word.len()..];
        let after = after.strip_prefix('s').unwrap_or(after);
        !program[..at].ends_with(|it| is_in_word(it) || "$.\"".contains(it))
            && !after.starts_with(|it| is_in_word(it) || it == ':')
    })
}

/// An awk program that is one `BEGIN` block reads no input.
fn only_begins(program: &str) -> bool {
    let mut depth = 0;
    let end = program.find(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == '}' && depth == 0
    });
    program.trim_start().starts_with("BEGIN")
        && !program.contains("getline")
        && end.is_some_and(|end| program[end + 1..].trim().is_empty())
}
