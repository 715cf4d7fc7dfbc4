//! Prints how many words a file has.

fn main() -> std::io::Result<()> {
    // WASI starts a program in `/`, and the shell's folder is in `PWD`.
    std::env::set_current_dir(std::env::var("PWD").unwrap_or_else(|_| "/".into()))?;
    let path = std::env::args().nth(1).ok_or_else(|| std::io::Error::other("usage: count-words FILE"))?;
    println!("{}", std::fs::read_to_string(path)?.split_whitespace().count());
    Ok(())
}
