//! bc's numbers: decimals of any length, which are cut off and never rounded.

use std::cmp::Ordering;
use std::fmt;

use anyhow::{Context, Result, ensure};
use num_bigint::{BigInt, Sign};

/// `digits` divided by ten to the power of `scale`.
#[derive(Clone, Default)]
pub struct Number {
    pub digits: BigInt,
    pub scale: u32,
}

/// The places that the library's series carry beyond those asked for.
const GUARD: u32 = 20;

fn ten(power: u32) -> BigInt {
    BigInt::from(10).pow(power)
}

impl Number {
    pub fn whole(value: impl Into<BigInt>) -> Self {
        Self { digits: value.into(), scale: 0 }
    }

    pub fn parse(text: &str, base: u32) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        // A lone digit has its own value in any base, so `ibase=A` always means ten.
        let base = if text.len() == 1 { 16 } else { base };
        let digits = BigInt::parse_bytes(format!("{whole}{fraction}").as_bytes(), base)?;
        let scale = fraction.len() as u32;
        Some(Self { digits: digits * ten(scale) / BigInt::from(base).pow(scale), scale })
    }

    pub fn is_zero(&self) -> bool {
        self.digits.sign() == Sign::NoSign
    }

    pub fn at(&self, scale: u32) -> Self {
        Self { digits: &self.digits * ten(scale) / ten(self.scale), scale }
    }

    pub fn small(&self) -> Result<i32> {
        self.at(0).digits.try_into().ok().context("number too large")
    }

    pub fn negated(self) -> Self {
        Self { digits: -self.digits, ..self }
    }

    pub fn plus(&self, other: &Self) -> Self {
        let scale = self.scale.max(other.scale);
        Self { digits: self.at(scale).digits + other.at(scale).digits, scale }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        self.plus(&other.clone().negated()).digits.cmp(&BigInt::ZERO)
    }

    pub fn times(&self, other: &Self, scale: u32) -> Self {
        let exact = Self { digits: &self.digits * &other.digits, scale: self.scale + other.scale };
        exact.at(exact.scale.min(scale.max(self.scale).max(other.scale)))
    }

    pub fn over(&self, other: &Self, scale: u32) -> Result<Self> {
        ensure!(!other.is_zero(), "Divide by zero");
        let digits = &self.digits * ten(scale + other.scale) / (&other.digits * ten(self.scale));
        Ok(Self { digits, scale })
    }

    pub fn power(&self, exponent: i32, scale: u32) -> Result<Self> {
        let times = exponent.unsigned_abs();
        let exact = Self { digits: self.digits.pow(times), scale: self.scale * times };
        match exponent {
            ..0 => Self::whole(1).over(&exact, scale),
            _ => Ok(exact.at(exact.scale.min(scale.max(self.scale)))),
        }
    }

    pub fn root(&self, scale: u32) -> Result<Self> {
        ensure!(self.digits.sign() != Sign::Minus, "Square root of a negative number");
        let scale = scale.max(self.scale);
        Ok(Self { digits: self.at(2 * scale).digits.sqrt(), scale })
    }

    /// A function of the math library, by its letter.
    pub fn function(&self, letter: &str, scale: u32) -> Result<Self> {
        let growth = if "ces".contains(letter) { self.small()?.unsigned_abs() / 2 } else { 0 };
        let places = scale + GUARD + growth;
        let (one, mut x) = (ten(places), self.at(places).digits);
        // Sums a series, given how each term follows from the last and what divides it.
        let series =
            |mut term: BigInt, factor: BigInt, step: fn(u32) -> u32, divisor: fn(u32) -> u32| {
                let mut sum = BigInt::ZERO;
                for index in 0.. {
                    sum += &term / divisor(index);
                    term = term * &factor / &one / step(index + 1);
                    if term.sign() == Sign::NoSign {
                        break;
                    }
                }
                sum
            };
        // The series for the logarithm and the arc tangent converge only near 1 and 0.
        const HALVINGS: u32 = 10;
        let digits = match letter {
            "e" => series(one.clone(), x, |n| n, |_| 1),
            "s" => series(x.clone(), -&x * &x / &one, |n| 2 * n * (2 * n + 1), |_| 1),
            "c" => series(one.clone(), -&x * &x / &one, |n| 2 * n * (2 * n - 1), |_| 1),
            "l" => {
                ensure!(x.sign() == Sign::Plus, "Logarithm of a number that is not positive");
                (0..HALVINGS).for_each(|_| x = (&x * &one).sqrt());
                let y = (&x - &one) * &one / (&x + &one);
                series(y.clone(), &y * &y / &one, |_| 1, |n| 2 * n + 1) << (HALVINGS + 1)
            }
            _ => {
                (0..HALVINGS).for_each(|_| x = &x * &one / (&one + (&one * &one + &x * &x).sqrt()));
                series(x.clone(), -&x * &x / &one, |_| 1, |n| 2 * n + 1) << HALVINGS
            }
        };
        Ok(Self { digits, scale: places }.at(scale))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.scale == 0 || self.is_zero() {
            return write!(f, "{}", self.digits);
        }
        let (sign, scale) =
            (if self.digits.sign() == Sign::Minus { "-" } else { "" }, self.scale as usize);
        let digits = format!("{:0>scale$}", self.digits.magnitude().to_string());
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        write!(f, "{sign}{whole}.{fraction}")
    }
}
