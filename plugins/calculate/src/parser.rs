//! Reads and evaluates an expression in one pass.

use toolkeep_sdk::Result;

use crate::number::Number;

const MAX_BYTES: usize = 100_000;
const MAX_DEPTH: usize = 200;
const COMMA: &str = "a comma is ambiguous: write 1000.5, with a point and no separators";

/// How tightly each kind of operator binds.
const SUM: u8 = 1;
const PRODUCT: u8 = 2;
const POWER: u8 = 3;

pub(crate) fn evaluate(expression: &str) -> Result<Number> {
    if expression.len() > MAX_BYTES {
        return Err(format!("the expression is longer than {MAX_BYTES} bytes").into());
    }
    let plain =
        expression.to_lowercase().replace("**", "^").replace(['×', '·'], "*").replace('÷', "/").replace('−', "-");
    let mut parser = Parser { rest: plain.trim_end().trim_end_matches('='), depth: 0 };
    let value = parser.expression(SUM)?;
    match parser.peek() {
        None => Ok(value),
        Some(',') => Err(COMMA.into()),
        Some(_) => Err(parser.expected("an operator")),
    }
}

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn eat(&mut self, wanted: char) -> bool {
        let found = self.peek() == Some(wanted);
        if found {
            self.take(wanted.len_utf8());
        }
        found
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn expected(&self, what: &str) -> Box<dyn std::error::Error> {
        match self.rest.chars().take(20).collect::<String>().as_str() {
            "" => format!("expected {what} at the end").into(),
            place => format!("expected {what} at \"{place}\"").into(),
        }
    }

    fn expression(&mut self, loosest: u8) -> Result<Number> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("the expression nests more than {MAX_DEPTH} deep").into());
        }
        let mut value = self.operand()?;
        while self.eat('!') {
            value = value.factorial()?;
        }
        // Before a `*`, a `%` can only mean a percentage.
        if self.rest.trim_start().strip_prefix('%').is_some_and(|after| after.trim_start().starts_with('*')) {
            self.eat('%');
            value = value.apply('/', Number::Whole(100))?;
        }
        loop {
            let (operator, precedence, right) = match self.peek() {
                Some(operator @ ('+' | '-')) => (operator, SUM, PRODUCT),
                Some(operator @ ('*' | '/' | '%')) => (operator, PRODUCT, POWER),
                Some('^') => ('^', POWER, POWER),
                _ => break,
            };
            if precedence < loosest {
                break;
            }
            self.eat(operator);
            // "50% + 5" could as well be a percentage as a remainder.
            if operator == '%' && !self.peek().is_some_and(|next| next.is_ascii_digit() || next == '(') {
                return Err("% gives a remainder; for a percentage, divide by 100".into());
            }
            value = value.apply(operator, self.expression(right)?)?;
        }
        self.depth -= 1;
        Ok(value)
    }

    fn operand(&mut self) -> Result<Number> {
        match self.peek() {
            Some(sign @ ('+' | '-')) => {
                self.eat(sign);
                Number::Whole(0).apply(sign, self.expression(POWER)?)
            }
            Some('(') => match self.arguments()?[..] {
                [value] => Ok(value),
                _ => Err(COMMA.into()),
            },
            Some('0'..='9' | '.') => self.number(),
            Some(first) if first.is_alphabetic() => {
                let name = self.take(self.rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(self.rest.len()));
                let args = if self.peek() == Some('(') { self.arguments()? } else { Vec::new() };
                Number::function(name, &args)
            }
            _ => Err(self.expected("a number")),
        }
    }

    fn arguments(&mut self) -> Result<Vec<Number>> {
        self.eat('(');
        let mut args = vec![self.expression(SUM)?];
        while self.eat(',') {
            args.push(self.expression(SUM)?);
        }
        if self.eat(')') { Ok(args) } else { Err(self.expected("a closing bracket")) }
    }

    fn number(&mut self) -> Result<Number> {
        let mut previous = ' ';
        let is_part = |c: char| {
            let after_e = std::mem::replace(&mut previous, c) == 'e';
            c.is_ascii_digit() || c == '.' || c == 'e' || (after_e && "+-".contains(c))
        };
        let text = self.take(self.rest.len() - self.rest.trim_start_matches(is_part).len());
        match text.parse() {
            Ok(whole) => Ok(Number::Whole(whole)),
            Err(_) => Number::real(text.parse().map_err(|_| format!("\"{text}\" is not a number"))?),
        }
    }
}
