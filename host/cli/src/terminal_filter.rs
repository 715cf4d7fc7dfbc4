//! Reduces a guest's output to text and colour, for a terminal.
//!
//! No input byte is copied. The output is generated from what the parser recognizes, so a terminal
//! that parses differently still receives no other sequence, and never an unfinished one.

use encoding_rs::{Decoder, UTF_8};
use vte::{Params, Parser, Perform};

/// The SGR parameters that are followed by a palette index or an RGB value.
const EXTENDED_COLOURS: [u16; 3] = [38, 48, 58];

pub(crate) struct TerminalFilter {
    decoder: Decoder,
    parser: Parser,
    writer: SafeWriter,
}

#[derive(Default)]
struct SafeWriter {
    output: String,
    has_style: bool,
    is_mid_line: bool,
    /// Whether a carriage return has ended the line, which a following line feed would end again.
    follows_carriage_return: bool,
}

impl TerminalFilter {
    pub(crate) fn new() -> Self {
        let decoder = UTF_8.new_decoder_without_bom_handling();
        Self { decoder, parser: Parser::new(), writer: SafeWriter::default() }
    }

    /// Returns the output for the next `input`. A character or a sequence may span calls.
    pub(crate) fn filter(&mut self, input: &[u8], is_last: bool) -> String {
        let capacity = self.decoder.max_utf8_buffer_length(input.len());
        let mut text = String::with_capacity(capacity.expect("a pipe's chunk is small"));
        // With that capacity the decoder consumes all of `input`.
        let (_result, _read_bytes, _has_errors) =
            self.decoder.decode_to_string(input, &mut text, is_last);
        self.parser.advance(&mut self.writer, text.as_bytes());
        std::mem::take(&mut self.writer.output)
    }

    /// Returns whether any colour or text attribute has been passed on.
    pub(crate) fn has_style(&self) -> bool {
        self.writer.has_style
    }
}

impl Perform for SafeWriter {
    fn print(&mut self, character: char) {
        if character == '\t' || !character.is_control() {
            self.output.push(character);
            self.is_mid_line = true;
            self.follows_carriage_return = false;
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.print('\t'),
            b'\n' if self.follows_carriage_return => self.follows_carriage_return = false,
            b'\r' if !self.is_mid_line => {}
            // A carriage return would let the next text overwrite this line.
            b'\n' | b'\r' => {
                self.output.push('\n');
                self.is_mid_line = false;
                self.follows_carriage_return = byte == b'\r';
            }
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], is_cut: bool, action: char) {
        if action != 'm' || is_cut || !intermediates.is_empty() {
            return;
        }
        let attributes = select_attributes(params);
        if !attributes.is_empty() {
            self.output.extend(["\x1b[", &attributes.join(";"), "m"]);
            self.has_style = true;
        }
    }
}

/// Keeps colours, weight, italics, underline, reverse video and strike-through. It drops blinking,
/// concealment and font selection, which on the Linux console changes how controls are read.
fn select_attributes(params: &Params) -> Vec<String> {
    let mut attributes = Vec::new();
    let mut parameters = params.iter();
    while let Some(parameter) = parameters.next() {
        match *parameter {
            [code] if EXTENDED_COLOURS.contains(&code) => {
                let (mode, value_count) = match parameters.next() {
                    Some([5]) => (5, 1),
                    Some([2]) => (2, 3),
                    _ => break,
                };
                let values = parameters.by_ref().take(value_count);
                let values = values.filter(|value| matches!(value, [0..=255])).flatten();
                let colour: Vec<_> = [code, mode].into_iter().chain(values.copied()).collect();
                if colour.len() == 2 + value_count {
                    attributes.push(join_numbers(&colour, ";"));
                }
            }
            [code, 2 | 5, ..] if EXTENDED_COLOURS.contains(&code) => {
                attributes.push(join_numbers(parameter, ":"));
            }
            [4, 0..=5] | [0..=4 | 7 | 9 | 21..=24 | 27 | 29..=49 | 59 | 90..=97 | 100..=107] => {
                attributes.push(join_numbers(parameter, ":"));
            }
            _ => {}
        }
    }
    attributes
}

fn join_numbers(numbers: &[u16], separator: &str) -> String {
    numbers.iter().map(u16::to_string).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_and_colour_pass_however_the_input_is_split() {
        let cases: [(&[u8], &str); 16] = [
            ("é中a😀\tb\n".as_bytes(), "é中a😀\tb\n"),
            (b"\x1b[01;31mred\x1b[m", "\x1b[1;31mred\x1b[0m"),
            (b"\x1b[38;5;8;48;2;1;8;3m\x1b[38:5:8;4:3m", "\x1b[38;5;8;48;2;1;8;3m\x1b[38:5:8;4:3m"),
            (b"\x1b[8ma\x1b[5;11;32m\x1b[38;9;8m\x1b[38;2;8m", "a\x1b[32m"),
            (b"\x1b[>4;2m\x1b[?1049h\x1b[2J\x1b[1A\x1b[6na", "a"),
            (b"a\x1b]52;c;QQ==\x07b\x1b]0;title\x1b\\c", "abc"),
            (b"a\x1bPq#0\x1b\\b\x1b_Gx\x1b\\c\x1b^x\x1b\\d", "abcd"),
            (b"\x1bc\x1b(0\x1b7\x1b#8a", "a"),
            (b"a\x07\x08\x0e\x05\x0b\x0c\x00\x7fb", "ab"),
            ("\u{9b}2J\u{9d}0;x\u{9c}".as_bytes(), "2J0;x"),
            (b"\x9b2J\xc0\x9b\xffa", "\u{fffd}2J\u{fffd}\u{fffd}\u{fffd}a"),
            (b"a\xe4\xb8\x1b[2Jb\xe4", "a\u{fffd}b\u{fffd}"),
            (b"a\r\nb\r\n\r\n\rc\rd", "a\nb\n\nc\nd"),
            (b"a\x1b]0;unterminated", "a"),
            (b"a\x1b[3", "a"),
            (b"\x1b\x1b[2J[2J", "[2J"),
        ];
        for (input, expected) in cases {
            for chunk_bytes in 1..=input.len() {
                let mut filter = TerminalFilter::new();
                let mut output: String =
                    input.chunks(chunk_bytes).map(|chunk| filter.filter(chunk, false)).collect();
                output += &filter.filter(&[], true);
                assert_eq!(output, expected, "{} in chunks of {chunk_bytes}", input.escape_ascii());
            }
        }
    }
}
