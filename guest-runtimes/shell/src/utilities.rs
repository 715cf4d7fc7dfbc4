//! Our own utilities, in place of those that bashkit lacks, cannot stream, or gets silently wrong.
//!
//! They run inside the shell's process, on its descriptors.

mod archive;
mod base64;
mod bc;
mod cat;
mod chmod;
mod columns;
mod compress;
mod curl;
mod date;
mod diagnostics;
mod diff;
mod du;
mod ends;
mod entry;
mod file;
mod flock;
mod fold;
mod folders;
mod getopt;
mod iconv;
mod install;
mod ls;
mod perl;
mod realpath;
mod split;
mod stat;
mod tar;
mod tee;
mod timeout;
mod tr;
mod transfer;
mod unzip;
mod wc;
mod zip;

use anyhow::Result;
use futures_util::future::BoxFuture;

use crate::call::Call;
use crate::is_among;

type Run = for<'a> fn(&'a Call<'a>) -> BoxFuture<'a, Result<i32>>;

/// Each utility's names, its status for an error, and its code.
const UTILITIES: &[(&str, i32, Run)] = &[
    ("base64", 1, |call| Box::pin(base64::run(call))),
    ("bc", 1, |call| Box::pin(bc::run(call))),
    ("bunzip2 bzcat bzip2 gunzip gzip zcat", 1, |call| Box::pin(compress::run(call))),
    ("cat", 1, |call| Box::pin(cat::run(call))),
    ("chmod", 1, |call| Box::pin(chmod::run(call))),
    ("column", 1, |call| Box::pin(columns::column(call))),
    ("cp mv", 1, |call| Box::pin(transfer::run(call))),
    ("curl", 2, |call| Box::pin(curl::run(call))),
    ("cut", 1, |call| Box::pin(columns::cut(call))),
    ("date", 1, |call| Box::pin(date::date(call))),
    ("diff", 2, |call| Box::pin(diff::run(call))),
    ("du", 1, |call| Box::pin(du::run(call))),
    ("file", 1, |call| Box::pin(file::run(call))),
    ("flock", 64, |call| Box::pin(flock::run(call))),
    ("fold", 1, |call| Box::pin(fold::run(call))),
    ("getopt", 2, |call| Box::pin(getopt::run(call))),
    ("head tail", 1, |call| Box::pin(ends::run(call))),
    ("iconv", 1, |call| Box::pin(iconv::run(call))),
    ("install", 1, |call| Box::pin(install::run(call))),
    ("ls", 2, |call| Box::pin(ls::run(call))),
    ("mkdir", 1, |call| Box::pin(folders::mkdir(call))),
    ("mktemp", 1, |call| Box::pin(folders::mktemp(call))),
    ("perl", 127, |call| Box::pin(perl::run(call))),
    ("readlink realpath", 1, |call| Box::pin(realpath::run(call))),
    ("rm", 1, |call| Box::pin(folders::rm(call))),
    ("rmdir", 1, |call| Box::pin(folders::rmdir(call))),
    ("split", 1, |call| Box::pin(split::run(call))),
    ("stat", 1, |call| Box::pin(stat::run(call))),
    ("tar", 2, |call| Box::pin(tar::run(call))),
    ("tee", 1, |call| Box::pin(tee::run(call))),
    ("timeout", 125, |call| Box::pin(timeout::run(call))),
    ("touch", 1, |call| Box::pin(date::touch(call))),
    ("tr", 1, |call| Box::pin(tr::run(call))),
    ("unzip", 9, |call| Box::pin(unzip::run(call))),
    ("wc", 1, |call| Box::pin(wc::run(call))),
    ("zip", 15, |call| Box::pin(zip::run(call))),
];

pub fn has(name: &str) -> bool {
    UTILITIES.iter().any(|(names, ..)| is_among(name, names))
}

/// The status, if the call is to one of these utilities.
pub async fn run(call: &Call<'_>) -> Option<i32> {
    let (_, failure, run) = UTILITIES.iter().find(|(names, ..)| is_among(call.name, names))?;
    let result = if call.args == ["--version"] && call.name != "perl" {
        let version = format!("{} (Guildhall) {}\n", call.name, env!("CARGO_PKG_VERSION"));
        call.print(version).await.map(|()| 0).map_err(Into::into)
    } else {
        run(call).await
    };
    Some(call.conclude(result, *failure).await)
}
