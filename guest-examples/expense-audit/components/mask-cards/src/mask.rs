//! Finds card numbers and masks them.

use serde_json::Value;

/// A tool's arguments with the card numbers masked, if they hold any.
pub(crate) fn arguments(json: &str) -> Option<String> {
    let original: Value = serde_json::from_str(json).ok()?;
    let mut input = original.clone();
    for key in ["content", "new_string"] {
        if let Some(Value::String(text)) = input.get_mut(key) {
            *text = mask(text);
        }
    }
    (input != original).then(|| input.to_string())
}

/// Replaces all but the last four digits of each card number.
fn mask(text: &str) -> String {
    let (mut masked, mut rest) = (String::new(), text);
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        masked += &rest[..start];
        rest = &rest[start..];
        let end =
            rest.find(|it: char| !it.is_ascii_digit() && !" -".contains(it)).unwrap_or(rest.len());
        let number = rest[..end].trim_end_matches([' ', '-']);
        let digits: String = number.chars().filter(char::is_ascii_digit).collect();
        if is_card(&digits) {
            masked += &format!("**** {}", &digits[digits.len() - 4..]);
        } else {
            masked += number;
        }
        rest = &rest[number.len()..];
    }
    masked + rest
}

/// The right length, and a valid Luhn check digit.
fn is_card(digits: &str) -> bool {
    let weigh = |(place, digit): (usize, u8)| {
        let value = u32::from(digit - b'0') << (place % 2);
        value / 10 + value % 10
    };
    (13..=19).contains(&digits.len())
        && digits.bytes().rev().enumerate().map(weigh).sum::<u32>() % 10 == 0
}
