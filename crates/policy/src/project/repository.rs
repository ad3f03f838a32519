//! Repository URLs against a project's `sourceRepos` and `sourceIntegrity`.

use std::{iter::Peekable, str::Chars};

use tiphys_model::{GitPolicy, Source, SourceIntegrity, glob_matches};

use super::Refusal;

const MAX_URL_BYTES: usize = 2048;
const MAX_BRACE_DEPTH: usize = 8;
const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

pub(super) fn check(rules: &[String], url: &str) -> Result<(), Refusal> {
    if rules.iter().any(|rule| rule == "*") && !rules.iter().any(|rule| rule.starts_with('!')) {
        return Ok(());
    }
    if url.len() > MAX_URL_BYTES {
        return Err(Refusal::Uncheckable("of more than 2048 bytes"));
    }
    let url = normalise(url);
    // Git would follow it out of the directory that a rule allows, or into one that a rule denies.
    if url
        .split('/')
        .any(|segment| matches!(segment.replace("%2e", ".").as_str(), "." | ".."))
    {
        return Err(Refusal::Uncheckable("with . or .. in its path"));
    }
    let mut verdict = Err(Refusal::NotListed("sourceRepos"));
    for (index, rule) in rules.iter().enumerate() {
        let allows = match rule.strip_prefix('!').map(normalise) {
            Some(denied) if matches(&denied, &url) || matches(bare(&denied), bare(&url)) => {
                return Err(Refusal::Denied("sourceRepos", index));
            }
            // As in Argo CD, a denial allows everything that it does not deny.
            Some(_) => true,
            None => verdict.is_ok() || rule.trim() == "*" || matches(&normalise(rule), &url),
        };
        if allows {
            verdict = Ok(());
        }
    }
    verdict
}

/// Whether a policy asks for this source's commits to be signed. Policies cover Git alone.
pub(super) fn must_be_verified(integrity: &SourceIntegrity, source: &Source) -> bool {
    let url = &source.repo_url;
    if !source.chart.is_empty() || url.starts_with("oci://") {
        return false;
    }
    let covers = |policy: &&GitPolicy| {
        let mut patterns = policy.repos.iter().map(|repo| repo.url.as_str());
        let excluded = patterns
            .clone()
            .filter_map(|pattern| pattern.strip_prefix('!'))
            .any(|p| glob_matches(p, url));
        !excluded && patterns.any(|pattern| glob_matches(pattern, url))
    };
    let mut policies = integrity.git.policies.iter().filter(covers);
    // Two policies for one repository are a mistake, which must not turn verification off.
    policies
        .next()
        .is_some_and(|policy| policy.gpg.mode != "none" || policies.next().is_some())
}

/// The URL for a message: an HTTP user name is often a token.
pub(super) fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://").filter(|(scheme, _)| *scheme != "ssh") else {
        return url.to_owned();
    };
    let login = rest
        .split('/')
        .next()
        .and_then(|authority| authority.rfind('@'));
    format!(
        "{scheme}://{}",
        login.and_then(|at| rest.get(at + 1..)).unwrap_or(rest)
    )
}

/// Lower case, no `.git`, and both spellings of SSH as `user@host/path`.
fn normalise(url: &str) -> String {
    let lower = url.trim().to_lowercase();
    let url = lower.strip_suffix(".git").unwrap_or(&lower);
    let after_scheme = url.strip_prefix("ssh://");
    let rest = after_scheme.unwrap_or(url);
    let Some((login, path)) = rest.split_once(':') else {
        return rest.to_owned();
    };
    let is_ssh = login.contains('@') && !login.contains('/');
    let is_port = after_scheme.is_some()
        && path
            .chars()
            .take_while(|c| *c != '/')
            .all(|c| c.is_ascii_digit() || c == '*');
    if is_ssh && !is_port {
        format!("{login}/{path}")
    } else {
        rest.to_owned()
    }
}

/// Servers answer to `repo/` and `repo.git/` too, so a denial has to cover them.
fn bare(url: &str) -> &str {
    let url = url.trim_end_matches('/');
    url.strip_suffix(".git").unwrap_or(url)
}

/// A glob in which `*` and `?` stop at `/`, and `**` does not, even inside a segment, where glob
/// libraries for file paths do not take it. A malformed pattern matches nothing.
pub(super) fn matches(pattern: &str, url: &str) -> bool {
    let Some(literal) = pattern.find(SPECIAL) else {
        return pattern == url;
    };
    let (prefix, pattern) = pattern.split_at(literal);
    let Some(rest) = url.strip_prefix(prefix) else {
        return false;
    };
    // In Argo CD the two ends around a lone `**` may overlap, so `a/**/b` covers `a/b`.
    if let Some(suffix) = pattern
        .strip_prefix("**")
        .filter(|suffix| !suffix.contains(SPECIAL))
    {
        return url.ends_with(suffix);
    }
    let text: Vec<char> = rest.chars().collect();
    advance(&mut pattern.chars().peekable(), &text, vec![0], 0)
        .is_some_and(|ends| ends.contains(&text.len()))
}

/// Reads a pattern, or one alternative of it, and moves the ascending places in `text` at which a
/// match can stand. Tracking them all at once needs no backtracking.
fn advance(
    pattern: &mut Peekable<Chars<'_>>,
    text: &[char],
    mut places: Vec<usize>,
    depth: usize,
) -> Option<Vec<usize>> {
    let step = |places: &[usize], fits: &dyn Fn(char) -> bool| -> Vec<usize> {
        places
            .iter()
            .filter(|at| text.get(**at).is_some_and(|c| fits(*c)))
            .map(|at| at + 1)
            .collect()
    };
    while let Some(symbol) = pattern.next_if(|c| depth == 0 || !matches!(c, ',' | '}')) {
        places = match symbol {
            '*' => {
                let crosses = pattern.next_if_eq(&'*').is_some();
                let mut running = false;
                let reached = |at: &usize| {
                    let here = running || places.binary_search(at).is_ok();
                    running = here && (crosses || text.get(*at) != Some(&'/'));
                    here
                };
                (0..=text.len()).filter(reached).collect()
            }
            '?' => step(&places, &|c| c != '/'),
            '[' => {
                let negated = pattern.next_if_eq(&'!').is_some();
                let mut ranges = Vec::new();
                while pattern.next_if_eq(&']').is_none() {
                    let low = pattern.next()?;
                    ranges.push(
                        low..=if pattern.next_if_eq(&'-').is_some() {
                            pattern.next()?
                        } else {
                            low
                        },
                    );
                }
                step(&places, &|c| {
                    ranges.iter().any(|range| range.contains(&c)) != negated
                })
            }
            '{' if depth == MAX_BRACE_DEPTH => return None,
            '{' => {
                let mut ends = advance(pattern, text, places.clone(), depth + 1)?;
                while pattern.next()? == ',' {
                    ends.extend(advance(pattern, text, places.clone(), depth + 1)?);
                    ends.sort_unstable();
                    ends.dedup();
                }
                ends
            }
            _ => {
                let literal = if symbol == '\\' {
                    pattern.next()?
                } else {
                    symbol
                };
                step(&places, &|c| c == literal)
            }
        };
    }
    Some(places)
}
