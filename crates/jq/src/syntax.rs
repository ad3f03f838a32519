//! Text to `jaq`'s syntax tree. Its lexer and parser recurse, so each gets only what fits the stack.

use jaq_core::load::{
    Lexer, Parser,
    lex::{StrPart, Tok, Token},
    parse::Term,
    span,
};

use crate::Cause;

const MAX_BYTES: usize = 4096;
const MAX_BRACKETS: usize = 128;
const MAX_TOKENS: usize = 512;
const MAX_NESTING: usize = 32;
/// What nests without brackets.
const PREFIXES: [&str; 8] = ["-", "as", "def", "foreach", "if", "label", "reduce", "try"];
const MAX_PREFIXES: usize = 32;

pub(crate) fn parse(text: &str) -> Result<Term<&str>, Cause> {
    within(text.len(), MAX_BYTES, "bytes")?;
    within(
        text.matches(['(', '[', '{']).count(),
        MAX_BRACKETS,
        "opening brackets",
    )?;
    let syntax = |first: Option<(&str, &str)>| {
        let (expected, found) = first.unwrap_or(("an expression", text));
        let position = text
            .get(..span(text, found).start)
            .unwrap_or(text)
            .chars()
            .count()
            + 1;
        Cause::Syntax {
            expected: expected.to_owned(),
            position,
        }
    };
    let tokens = (Lexer::new(text).lex()).map_err(|errors| {
        syntax(
            errors
                .first()
                .map(|(expected, found)| (expected.as_str(), *found)),
        )
    })?;
    Size::default().add(&tokens, 0)?;
    Parser::new(&tokens)
        .parse(|parser| parser.term())
        .map_err(|errors| {
            syntax(
                errors
                    .first()
                    .map(|(expected, found)| (expected.as_str(), Token::opt_as_str(*found, text))),
            )
        })
}

pub(crate) fn within(count: usize, limit: usize, what: &'static str) -> Result<(), Cause> {
    if count > limit {
        Err(Cause::TooLarge { limit, what })
    } else {
        Ok(())
    }
}

#[derive(Default)]
struct Size {
    tokens: usize,
    prefixes: usize,
}

impl Size {
    fn add(&mut self, tokens: &[Token<&str>], depth: usize) -> Result<(), Cause> {
        within(depth, MAX_NESTING, "levels of brackets")?;
        for Token(text, token) in tokens {
            self.tokens += 1;
            self.prefixes += usize::from(PREFIXES.contains(text));
            match token {
                Tok::Block(inner) => self.add(inner, depth + 1)?,
                Tok::Str(parts) => {
                    for part in parts {
                        if let StrPart::Term(inner) = part {
                            self.add(std::slice::from_ref(inner), depth)?;
                        }
                    }
                }
                _ => {}
            }
        }
        within(self.tokens, MAX_TOKENS, "tokens")?;
        within(self.prefixes, MAX_PREFIXES, "uses of if, try, as and -")
    }
}
