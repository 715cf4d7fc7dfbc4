//! Stats and reads each file in the folders of `/workspace/small`, and prints the bytes read.

use std::{fs, io};

fn main() -> io::Result<()> {
    let mut bytes = 0;
    for folder in fs::read_dir("/workspace/small")? {
        for file in fs::read_dir(folder?.path())? {
            let path = file?.path();
            if fs::metadata(&path)?.is_file() {
                bytes += fs::read(&path)?.len();
            }
        }
    }
    println!("{bytes} bytes");
    Ok(())
}
