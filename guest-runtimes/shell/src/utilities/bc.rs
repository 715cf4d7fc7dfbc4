//! `bc` as a calculator: expressions and assignments, without loops or definitions.
//!
//! bashkit's own uses floating point and rounds, so `scale=2; 2/3` differs.

mod number;

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use self::number::Number;
use crate::call::Call;
use crate::is_among;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&str; 6] = ["||", "&&", "<= >= == != < >", "+ -", "* / %", "^"];
const KEYWORDS: &str = "define for if print read while";

/// Longer numbers are broken with a backslash.
const LINE: usize = 68;

pub async fn run(call: &Call<'_>) -> Result<i32> {
    let options = call.options("l|mathlib q|quiet")?;
    let scale = if options.has("l") { 20 } else { 0 };
    let settings = [("scale", scale), ("ibase", 10), ("obase", 10)];
    let variables = settings.map(|(name, value)| (name.into(), Number::whole(value))).into();
    let mut machine = Machine { variables, rest: String::new() };
    for name in options.operands.iter().chain(&["-"]) {
        let source = String::from_utf8(call.read(name).await?)?.replace("\\\n", "");
        let lines = source.lines().map(|line| line.split('#').next().unwrap_or_default());
        for statement in lines.flat_map(|line| line.split(';')).map(str::trim) {
            let word = statement.split(|it: char| !it.is_alphanumeric()).next().unwrap_or_default();
            match statement {
                "" => {}
                "quit" | "halt" => return Ok(0),
                _ if is_among(word, KEYWORDS) => return Err(call.lacks(word)),
                // As GNU's does, it reports a mistake and goes on, to end with status 0.
                _ => match machine.statement(statement) {
                    Ok(text) => call.print(text).await?,
                    Err(error) => call.warn(error).await,
                },
            }
        }
    }
    Ok(0)
}

struct Machine {
    variables: HashMap<String, Number>,
    /// What is left of the statement at hand.
    rest: String,
}

impl Machine {
    /// What the statement prints.
    fn statement(&mut self, text: &str) -> Result<String> {
        self.rest = text.into();
        let name = self.word();
        let operator = self.take("== = += -= *= /=").filter(|it| *it != "==" && !name.is_empty());
        if operator.is_none() {
            self.rest = text.into();
        }
        let mut value = self.expression(0)?;
        ensure!(self.rest.trim().is_empty(), "syntax error");
        if let Some(operator) = operator {
            if operator != "=" {
                value = self.apply(&operator[..1], &self.get(&name), &value)?;
            }
            self.variables.insert(name, value);
            return Ok(String::new());
        }
        let digits = match self.setting("obase")? {
            10 => value.to_string(),
            base @ 2..=16 if value.scale == 0 => value.digits.to_str_radix(base).to_uppercase(),
            _ => bail!("obase is available only for whole numbers, and up to 16"),
        };
        self.variables.insert("last".into(), value);
        let lines: Vec<_> = digits.as_bytes().chunks(LINE).map(String::from_utf8_lossy).collect();
        Ok(lines.join("\\\n") + "\n")
    }

    fn expression(&mut self, level: usize) -> Result<Number> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.expression(level + 1)?;
        while let Some(operator) = self.take(operators) {
            let right = self.expression(if operator == "^" { level } else { level + 1 })?;
            left = self.apply(operator, &left, &right)?;
        }
        Ok(left)
    }

    fn apply(&self, operator: &str, left: &Number, right: &Number) -> Result<Number> {
        let (scale, order) = (self.setting("scale")?, left.compare(right));
        let truth = match operator {
            "+" => return Ok(left.plus(right)),
            "-" => return Ok(left.plus(&right.clone().negated())),
            "*" => return Ok(left.times(right, scale)),
            "/" => return left.over(right, scale),
            "%" => return Ok(left.plus(&left.over(right, scale)?.times(right, u32::MAX).negated())),
            "^" => return left.power(right.small()?, scale),
            "||" => !left.is_zero() || !right.is_zero(),
            "&&" => !left.is_zero() && !right.is_zero(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "==" => order.is_eq(),
            _ => order.is_ne(),
        };
        Ok(Number::whole(u8::from(truth)))
    }

    fn operand(&mut self) -> Result<Number> {
        match self.take("- ! (") {
            Some("-") => return Ok(self.operand()?.negated()),
            Some("!") => return Ok(Number::whole(u8::from(self.expression(2)?.is_zero()))),
            Some(_) => return self.enclosed(),
            None => {}
        }
        let word = self.word();
        if !word.starts_with(|it: char| it.is_ascii_lowercase()) {
            return Number::parse(&word, self.setting("ibase")?.clamp(2, 16))
                .context("syntax error");
        } else if self.take("(").is_none() {
            return Ok(self.get(&word));
        }
        let (argument, scale) = (self.enclosed()?, self.setting("scale")?);
        match word.as_str() {
            "sqrt" => argument.root(scale),
            "scale" => Ok(Number::whole(argument.scale)),
            "length" => Ok(Number::whole(argument.digits.magnitude().to_string().len())),
            "a" | "c" | "e" | "l" | "s" => argument.function(&word, scale),
            _ => bail!("Function {word} not defined."),
        }
    }

    fn enclosed(&mut self) -> Result<Number> {
        let value = self.expression(0)?;
        self.take(")").map(|_| value).context("syntax error")
    }

    fn take(&mut self, tokens: &'static str) -> Option<&'static str> {
        let rest = self.rest.trim_start();
        let token = tokens.split(' ').find(|token| rest.starts_with(token))?;
        self.rest = rest[token.len()..].into();
        Some(token)
    }

    fn word(&mut self) -> String {
        let rest = self.rest.trim_start();
        let end = rest.find(|it: char| !it.is_ascii_alphanumeric() && !"._".contains(it));
        let (word, rest) = rest.split_at(end.unwrap_or(rest.len()));
        let word = word.to_owned();
        self.rest = rest.into();
        word
    }

    fn get(&self, name: &str) -> Number {
        self.variables.get(name).cloned().unwrap_or_default()
    }

    fn setting(&self, name: &str) -> Result<u32> {
        Ok(self.get(name).small()?.max(0).unsigned_abs())
    }
}
