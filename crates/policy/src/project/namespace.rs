//! The lists of namespaces that may hold Applications: names, globs and `/regular expressions/`.

use std::{cell::RefCell, collections::HashMap};

use fancy_regex::{Regex, RegexBuilder};
use tiphys_model::glob_matches;

const MAX_BACKTRACKS: usize = 100_000;
const MAX_COMPILED_BYTES: usize = 1 << 20;
const MAX_REMEMBERED: usize = 256;

/// Whether `patterns` let Applications live in `namespace`. The control namespace always may.
pub fn namespace_enabled(namespace: &str, control_namespace: &str, patterns: &[String]) -> bool {
    namespace == control_namespace
        || patterns.iter().any(|pattern| {
            match pattern
                .strip_prefix('/')
                .and_then(|rest| rest.strip_suffix('/'))
            {
                Some(expression) => is_found(expression, namespace),
                None => glob_matches(pattern, namespace),
            }
        })
}

/// Look-ahead is how people say "all but", so this is a backtracking engine. An expression that is
/// malformed or over a limit matches nothing, which in these lists grants nothing.
fn is_found(expression: &str, namespace: &str) -> bool {
    thread_local! {
        static COMPILED: RefCell<HashMap<String, Option<Regex>>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() >= MAX_REMEMBERED && !compiled.contains_key(expression) {
            compiled.clear();
        }
        let regex = compiled.entry(expression.to_owned()).or_insert_with(|| {
            let mut builder = RegexBuilder::new(expression);
            builder
                .backtrack_limit(MAX_BACKTRACKS)
                .delegate_size_limit(MAX_COMPILED_BYTES)
                .build()
                .ok()
        });
        regex
            .as_ref()
            .is_some_and(|regex| regex.is_match(namespace).unwrap_or(false))
    })
}
