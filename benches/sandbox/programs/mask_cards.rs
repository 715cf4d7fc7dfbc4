//! The example team's component hook as a native program, from the same source.

#[path = "../../../guest-examples/expense-audit/components/mask-cards/src/mask.rs"]
mod mask;

use std::io;

fn main() -> io::Result<()> {
    println!("{}", mask::arguments(&io::read_to_string(io::stdin())?).unwrap_or_default());
    Ok(())
}
