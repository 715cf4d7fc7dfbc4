//! A guest that does what each line of its input says, and prints one line of what came of it.
//! It uses WASI alone, so it also runs on a stock host.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, Seek, SeekFrom, Write};
use std::time::{Duration, UNIX_EPOCH};

const PAGE: usize = 1 << 16;

fn main() {
    for line in io::stdin().lines().map(Result::unwrap) {
        let words: Vec<_> = line.split(' ').chain(["", ""]).collect();
        match attempt(words[0], words[1], words[2]) {
            Ok(result) => println!("ok {result}"),
            Err(error) => println!("error {:?}", error.kind()),
        }
    }
}

fn attempt(operation: &str, path: &str, other: &str) -> io::Result<String> {
    let (mut how, bytes) = (File::options(), other.as_bytes());
    let describe = |it: fs::Metadata| {
        format!("{} {} {:?}", it.is_dir(), it.is_symlink(), it.is_file().then(|| it.len()))
    };
    match operation {
        "read" => return fs::read(path).map(|bytes| bytes.escape_ascii().to_string()),
        "stat" => return fs::metadata(path).map(describe),
        "lstat" => return fs::symlink_metadata(path).map(describe),
        "readlink" => return fs::read_link(path).map(|target| target.display().to_string()),
        "list" => {
            let names = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            names.sort();
            return Ok(format!("{names:?}"));
        }
        "write" => fs::write(path, bytes),
        "append" => how.append(true).create(true).open(path)?.write_all(bytes),
        "create" => File::create_new(path)?.write_all(bytes),
        "patch" => {
            let mut file = how.read(true).write(true).open(path)?;
            file.seek(SeekFrom::Start(bytes.len() as u64)).and_then(|_| file.write_all(b"#"))
        }
        "resize" => how.write(true).open(path)?.set_len(bytes.len() as u64),
        "touch" => how.write(true).open(path)?.set_modified(UNIX_EPOCH + Duration::from_secs(7)),
        "mkdir" => fs::create_dir(path),
        "rmdir" => fs::remove_dir(path),
        "remove" => fs::remove_file(path),
        "rename" => fs::rename(path, other),
        "link" => fs::hard_link(path, other),
        "hoard" => (0..path.parse().unwrap())
            .try_for_each(|_: u32| File::open(other).map(std::mem::forget)),
        "recurse" => return Ok(recurse(path.parse().unwrap()).to_string()),
        "stain" => {
            let was_clean = grow().iter().all(|byte| *byte == 0);
            grow().fill(1);
            return Ok(was_clean.to_string());
        }
        "spin" => loop {
            black_box(());
        },
        _ => panic!("no such operation"),
    }
    .map(|()| String::new())
}

fn recurse(depth: u64) -> u64 {
    if depth == 0 { 0 } else { black_box(recurse(depth - 1)) + 1 }
}

/// The same 64 pages each time, which the first call adds to the memory.
fn grow() -> &'static mut [u8] {
    static START: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::arch::wasm32::memory_grow(0, 64));
    // SAFETY: the allocator does not know these pages, and no caller keeps the slice.
    unsafe { std::slice::from_raw_parts_mut((*START * PAGE) as *mut u8, 64 * PAGE) }
}
