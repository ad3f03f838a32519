//! `test` and `match`. A search costs the text's length times the size of the compiled pattern.

use std::collections::{BTreeMap, btree_map::Entry};

use regex_lite::{Match, Regex, RegexBuilder};
use serde_json::{Value, json};

use crate::{
    Cause,
    budget::{Budget, Outcome, Stop},
    syntax::within,
};

/// The engine does not tell a pattern's size, only whether it is within a limit.
const SIZES: [usize; 4] = [1 << 10, 1 << 12, 1 << 14, 1 << 16];
const SIZE_PER_COST: usize = 32;
const MAX_GROUPS: usize = 32;
const MAX_BYTES: usize = 4096;

/// The patterns compiled in this run, each with its cost for one byte of text.
#[derive(Default)]
pub(crate) struct Patterns(BTreeMap<String, (Regex, usize)>);

impl Patterns {
    pub(crate) fn test(
        &mut self,
        text: &str,
        arguments: &[&Value],
        budget: &mut Budget,
    ) -> Outcome<bool> {
        let (regex, cost) = self.compiled(arguments, budget)?;
        budget.bytes((text.len() + 1).saturating_mul(*cost))?;
        Ok(regex.is_match(text))
    }

    pub(crate) fn find(
        &mut self,
        text: &str,
        arguments: &[&Value],
        budget: &mut Budget,
    ) -> Outcome<Option<Value>> {
        if matches!(arguments, [_, Value::String(flags)] if flags.contains('g')) {
            return Err(Cause::Unsupported("match with the flag g".into()).into());
        }
        let (regex, cost) = self.compiled(arguments, budget)?;
        budget.bytes((text.len() + 1).saturating_mul(cost * regex.captures_len()))?;
        let Some(groups) = regex.captures(text) else {
            return Ok(None);
        };
        let describe = |found: Option<Match<'_>>| match found {
            Some(found) => {
                let offset = text[..found.start()].chars().count();
                json!({"offset": offset, "length": found.as_str().chars().count(), "string": found.as_str()})
            }
            None => json!({"offset": -1, "length": 0, "string": null}),
        };
        let captures = groups
            .iter()
            .zip(regex.capture_names())
            .skip(1)
            .map(|(found, name)| {
                let mut capture = describe(found);
                capture["name"] = name.into();
                capture
            });
        let mut whole = describe(groups.get(0));
        whole["captures"] = captures.collect();
        budget.walk(&whole)?;
        Ok(Some(whole))
    }

    fn compiled(&mut self, arguments: &[&Value], budget: &mut Budget) -> Outcome<&(Regex, usize)> {
        let (pattern, flags) = match arguments {
            [Value::String(pattern)] | [Value::String(pattern), Value::Null] => (pattern, ""),
            [Value::String(pattern), Value::String(flags)] => (pattern, flags.as_str()),
            _ => return Err(Stop::Failed),
        };
        within(
            pattern.len() + flags.len(),
            MAX_BYTES,
            "bytes in a regular expression",
        )?;
        budget.bytes(pattern.len() + flags.len())?;
        if !flags.chars().all(|flag| matches!(flag, 'g' | 'i' | 'm')) {
            return Err(Stop::Failed);
        }
        // jq's `m` lets a dot match a line break.
        let mode = |flag, mode| if flags.contains(flag) { mode } else { "" };
        let source = [mode('i', "(?i)"), mode('m', "(?s)"), pattern].concat();
        Ok(match self.0.entry(source) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let compiled = compile(unknown.key(), budget)?;
                unknown.insert(compiled)
            }
        })
    }
}

/// A pattern that does not compile is refused, not failed: it may be one that Go's engine takes.
fn compile(source: &str, budget: &mut Budget) -> Outcome<(Regex, usize)> {
    let mut problem = String::new();
    for size in SIZES {
        budget.steps(source.len() + size / SIZE_PER_COST)?;
        match RegexBuilder::new(source)
            .size_limit(size)
            .nest_limit(16)
            .build()
        {
            Ok(regex) => {
                within(
                    regex.captures_len() - 1,
                    MAX_GROUPS,
                    "groups in a regular expression",
                )?;
                // Its working memory holds every group for every state.
                budget.bytes(size * regex.captures_len())?;
                return Ok((regex, size / SIZE_PER_COST));
            }
            Err(error) => problem = error.to_string(),
        }
    }
    Err(Cause::Unsupported(format!("one of its regular expressions ({problem})")).into())
}
