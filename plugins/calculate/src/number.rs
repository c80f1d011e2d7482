//! Numbers that stay exact for as long as they are whole and fit 128 bits.

use std::fmt;

use toolkeep_sdk::Result;

#[derive(Clone, Copy)]
pub(crate) enum Number {
    Whole(i128),
    Real(f64),
}

use Number::{Real, Whole};

impl Number {
    pub(crate) fn real(value: f64) -> Result<Self> {
        if value.is_nan() {
            return Err("the result is not a real number".into());
        }
        if value.is_infinite() {
            return Err("the result is infinite or too large".into());
        }
        Ok(Real(value))
    }

    fn as_f64(self) -> f64 {
        match self {
            Whole(whole) => whole as f64,
            Real(real) => real,
        }
    }

    pub(crate) fn apply(self, operator: char, other: Self) -> Result<Self> {
        let a = self.as_f64();
        let b = other.as_f64();
        if b == 0.0 && "/%".contains(operator) {
            return Err("division by zero".into());
        }
        let exact = match (self, operator, other) {
            (Whole(a), '+', Whole(b)) => a.checked_add(b),
            (Whole(a), '-', Whole(b)) => a.checked_sub(b),
            (Whole(a), '*', Whole(b)) => a.checked_mul(b),
            (Whole(a), '/', Whole(b)) if a.checked_rem(b) == Some(0) => a.checked_div(b),
            (Whole(a), '%', Whole(b)) => a.checked_rem_euclid(b),
            (Whole(a), '^', Whole(b)) => b.try_into().ok().and_then(|power| a.checked_pow(power)),
            _ => None,
        };
        if let Some(whole) = exact {
            return Ok(Whole(whole));
        }
        Self::real(match operator {
            '+' => a + b,
            '-' => a - b,
            '*' => a * b,
            '/' => a / b,
            '%' => a.rem_euclid(b),
            _ => a.powf(b),
        })
    }

    pub(crate) fn factorial(self) -> Result<Self> {
        match self {
            // The product overflows long before a large count is reached.
            Whole(n @ 0..) => (1..=n).try_fold(Whole(1), |product, factor| product.apply('*', Whole(factor))),
            _ => Err("a factorial needs a whole number that is not negative".into()),
        }
    }

    pub(crate) fn function(name: &str, args: &[Self]) -> Result<Self> {
        let by_size = |a: &&Self, b: &&Self| a.as_f64().total_cmp(&b.as_f64());
        let unary: fn(f64) -> f64 = match (name, args) {
            ("pi" | "π", []) => return Ok(Real(std::f64::consts::PI)),
            ("e", []) => return Ok(Real(std::f64::consts::E)),
            ("min", [first, ..]) => return Ok(*args.iter().min_by(by_size).unwrap_or(first)),
            ("max", [first, ..]) => return Ok(*args.iter().max_by(by_size).unwrap_or(first)),
            ("pow", [base, power]) => return base.apply('^', *power),
            ("factorial", [n]) => return n.factorial(),
            ("log", [x, base]) => return Self::real(x.as_f64().log(base.as_f64())),
            ("round", [x, Whole(places @ -300..=300)]) => {
                let scale = 10f64.powi(*places as i32);
                return Self::real((x.as_f64() * scale).round() / scale);
            }
            ("round" | "floor" | "ceil", [whole @ Whole(_)]) | ("abs", [whole @ Whole(0..)]) => return Ok(*whole),
            ("abs", [negative @ Whole(_)]) => return Whole(0).apply('-', *negative),
            ("abs", [_]) => f64::abs,
            ("round", [_]) => f64::round,
            ("floor", [_]) => f64::floor,
            ("ceil", [_]) => f64::ceil,
            ("sqrt", [_]) => f64::sqrt,
            ("cbrt", [_]) => f64::cbrt,
            ("exp", [_]) => f64::exp,
            ("ln", [_]) => f64::ln,
            ("log" | "log10", [_]) => f64::log10,
            ("log2", [_]) => f64::log2,
            ("sin", [_]) => f64::sin,
            ("cos", [_]) => f64::cos,
            ("tan", [_]) => f64::tan,
            ("asin", [_]) => f64::asin,
            ("acos", [_]) => f64::acos,
            ("atan", [_]) => f64::atan,
            _ => {
                return Err(format!(
                    "{name} with {} arguments is not known. There are pi, e, abs, round, floor, ceil, sqrt, cbrt, pow, \
                     exp, ln, log, log2, min, max, and sin, cos, tan and their inverses in radians",
                    args.len()
                )
                .into());
            }
        };
        Self::real(unary(args[0].as_f64()))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Whole(whole) => whole.fmt(f),
            Real(real) => {
                // Fifteen digits hide binary rounding, so that 0.1 + 0.2 is 0.3.
                let real = format!("{real:.14e}").parse().unwrap_or(real) + 0.0;
                if real == 0.0 || (1e-6..1e15).contains(&real.abs()) { real.fmt(f) } else { write!(f, "{real:e}") }
            }
        }
    }
}
