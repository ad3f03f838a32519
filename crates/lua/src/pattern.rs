//! Lua's string patterns, with a step limit. Lua's own matcher backtracks in C, where a pattern
//! such as `.-.-.-.-x` can run for hours and nothing can stop it.

use std::ops::Range;

const MAX_CAPTURES: usize = 32;
const MAX_NESTING: usize = 200;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    OutOfSteps,
    Malformed(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Capture {
    Open(usize),
    Text(Range<usize>),
    Position(usize),
}

pub(crate) struct Matcher<'a> {
    text: &'a [u8],
    pub(crate) steps_left: u64,
    pub(crate) captures: Vec<Capture>,
}

/// Where the match ends, if there is one.
type Outcome = Result<Option<usize>, Failure>;

impl<'a> Matcher<'a> {
    pub(crate) fn new(text: &'a [u8], steps_left: u64) -> Self {
        Self {
            text,
            steps_left,
            captures: Vec::new(),
        }
    }

    /// The first match that begins at one of `starts`.
    pub(crate) fn find(
        &mut self,
        pattern: &[u8],
        starts: impl Iterator<Item = usize>,
    ) -> Result<Option<Range<usize>>, Failure> {
        for start in starts {
            if let Some(end) = self.rest(pattern, start, 0)? {
                if self.captures.iter().any(|c| matches!(c, Capture::Open(_))) {
                    return Err(Failure::Malformed("unfinished capture"));
                }
                return Ok(Some(start..end));
            }
        }
        Ok(None)
    }

    fn spend(&mut self, steps: usize) -> Result<(), Failure> {
        self.steps_left = self.steps_left.saturating_sub(steps as u64);
        if self.steps_left == 0 {
            return Err(Failure::OutOfSteps);
        }
        Ok(())
    }

    /// Matches all of `pattern` from `at`. Leaves the captures as they were if it does not.
    fn rest(&mut self, mut pattern: &[u8], mut at: usize, depth: usize) -> Outcome {
        if depth > MAX_NESTING {
            return Err(Failure::Malformed("pattern too complex"));
        }
        loop {
            self.spend(1)?;
            let (next, after) = match pattern {
                [] => return Ok(Some(at)),
                [b'$'] => return Ok((at == self.text.len()).then_some(at)),
                [b'(', b')', after @ ..] => {
                    return self.open(Capture::Position(at), after, at, depth);
                }
                [b'(', after @ ..] => return self.open(Capture::Open(at), after, at, depth),
                [b')', after @ ..] => return self.close(after, at, depth),
                [b'%', b'b', open, close, after @ ..] => (self.balanced(at, *open, *close)?, after),
                [b'%', b'b', ..] => return Err(Failure::Malformed("missing arguments to '%b'")),
                [b'%', b'f', set @ ..] => {
                    let (set, after) = split_class(set)?;
                    (self.frontier(set, at)?, after)
                }
                [b'%', digit @ b'0'..=b'9', after @ ..] => (self.repeat_of(*digit, at)?, after),
                _ => match split_class(pattern)? {
                    (class, [times @ (b'?' | b'*' | b'+' | b'-'), after @ ..]) => {
                        return self.repeated(class, *times, after, at, depth);
                    }
                    (class, after) => (self.accepts(class, at)?.then_some(at + 1), after),
                },
            };
            let Some(next) = next else { return Ok(None) };
            (pattern, at) = (after, next);
        }
    }

    fn accepts(&mut self, class: &[u8], at: usize) -> Result<bool, Failure> {
        self.spend(class.len())?;
        Ok(self.text.get(at).is_some_and(|byte| in_class(class, *byte)))
    }

    fn repeated(
        &mut self,
        class: &[u8],
        times: u8,
        after: &[u8],
        at: usize,
        depth: usize,
    ) -> Outcome {
        let mut end = at;
        if times == b'-' {
            loop {
                let found = self.rest(after, end, depth + 1)?;
                if found.is_some() || !self.accepts(class, end)? {
                    return Ok(found);
                }
                end += 1;
            }
        }
        while (times != b'?' || end == at) && self.accepts(class, end)? {
            end += 1;
        }
        for end in (at + usize::from(times == b'+')..=end).rev() {
            if let Some(found) = self.rest(after, end, depth + 1)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    fn open(&mut self, capture: Capture, after: &[u8], at: usize, depth: usize) -> Outcome {
        if self.captures.len() == MAX_CAPTURES {
            return Err(Failure::Malformed("too many captures"));
        }
        self.captures.push(capture);
        let found = self.rest(after, at, depth + 1)?;
        if found.is_none() {
            self.captures.pop();
        }
        Ok(found)
    }

    fn close(&mut self, after: &[u8], at: usize, depth: usize) -> Outcome {
        let (index, start) = (self.captures.iter().enumerate().rev())
            .find_map(|(index, capture)| match capture {
                Capture::Open(start) => Some((index, *start)),
                _ => None,
            })
            .ok_or(Failure::Malformed("invalid pattern capture"))?;
        self.captures[index] = Capture::Text(start..at);
        let found = self.rest(after, at, depth + 1)?;
        if found.is_none() {
            self.captures[index] = Capture::Open(start);
        }
        Ok(found)
    }

    fn balanced(&mut self, at: usize, open: u8, close: u8) -> Outcome {
        if self.text.get(at) != Some(&open) {
            return Ok(None);
        }
        let mut unclosed = 1;
        for (index, byte) in self.text.iter().enumerate().skip(at + 1) {
            self.spend(1)?;
            if *byte == close {
                unclosed -= 1;
            } else if *byte == open {
                unclosed += 1;
            }
            if unclosed == 0 {
                return Ok(Some(index + 1));
            }
        }
        Ok(None)
    }

    fn frontier(&mut self, set: &[u8], at: usize) -> Outcome {
        if !set.starts_with(b"[") {
            return Err(Failure::Malformed("missing '[' after '%f' in pattern"));
        }
        self.spend(set.len())?;
        let inside = |at: Option<usize>| {
            let byte = at.and_then(|at| self.text.get(at));
            in_class(set, byte.copied().unwrap_or(0))
        };
        Ok((!inside(at.checked_sub(1)) && inside(Some(at))).then_some(at))
    }

    /// `%1` to `%9`: the text of an earlier capture, again.
    fn repeat_of(&mut self, digit: u8, at: usize) -> Outcome {
        let index = usize::from(digit.wrapping_sub(b'1'));
        let earlier = match self.captures.get(index) {
            Some(Capture::Text(range)) => &self.text[range.clone()],
            Some(Capture::Position(_)) => return Ok(None),
            _ => return Err(Failure::Malformed("invalid capture index")),
        };
        self.spend(earlier.len())?;
        let here = self.text.get(at..at + earlier.len());
        Ok((here == Some(earlier)).then_some(at + earlier.len()))
    }
}

/// Splits off what matches one byte: `a`, `%d` or `[...]`.
fn split_class(pattern: &[u8]) -> Result<(&[u8], &[u8]), Failure> {
    let length = match pattern {
        [] | [b'%'] => return Err(Failure::Malformed("malformed pattern (ends with '%')")),
        [b'%', ..] => 2,
        [b'[', inside @ ..] => {
            // The first member of a set may be `]`.
            let mut at = 1 + usize::from(inside.starts_with(b"^"));
            loop {
                let member = (pattern.get(at))
                    .ok_or(Failure::Malformed("malformed pattern (missing ']')"))?;
                at += if *member == b'%' { 2 } else { 1 };
                if pattern.get(at) == Some(&b']') {
                    break at + 1;
                }
            }
        }
        _ => 1,
    };
    Ok(pattern.split_at(length))
}

fn in_class(class: &[u8], byte: u8) -> bool {
    match class {
        [b'.'] => true,
        [b'%', name] => in_named_class(*name, byte),
        [b'[', b'^', members @ .., b']'] => !in_set(members, byte),
        [b'[', members @ .., b']'] => in_set(members, byte),
        literal => literal == [byte],
    }
}

fn in_set(mut members: &[u8], byte: u8) -> bool {
    loop {
        let (found, rest) = match members {
            [] => return false,
            [b'%', name, rest @ ..] => (in_named_class(*name, byte), rest),
            [low, b'-', high, rest @ ..] => ((*low..=*high).contains(&byte), rest),
            [member, rest @ ..] => (*member == byte, rest),
        };
        if found {
            return true;
        }
        members = rest;
    }
}

fn in_named_class(name: u8, byte: u8) -> bool {
    let member = match name.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'g' => byte.is_ascii_graphic(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => byte.is_ascii_whitespace() || byte == 0x0B,
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return name == byte,
    };
    member != name.is_ascii_uppercase()
}
