//! A short list of beginnings of names that covers the functions which ran, and few others.

use std::collections::{BTreeMap, BTreeSet};

/// A further prefix must keep this many bytes of unused code out.
const PREFIX_COST: u64 = 2000;

/// The bytes of code under each name. All instances of a generic function have one name.
pub type Sizes = BTreeMap<String, u64>;

/// A Rust function's symbol without the hash at its end, which changes with any dependency.
pub fn stem(symbol: &str) -> Option<&str> {
    let stem = symbol.get(..symbol.len().checked_sub(17)?)?;
    (symbol.starts_with("_ZN") && stem.ends_with("17h")).then_some(stem)
}

/// Removes from `sizes` what the result covers.
pub fn take(sizes: &mut Sizes, used: &BTreeSet<String>) -> Vec<String> {
    let all = Vec::from_iter(sizes.iter().map(|(name, size)| (name.as_str(), *size)));
    let prefixes = Vec::from_iter(cover(&all, used).1.into_iter().map(str::to_owned));
    sizes.retain(|name, _| !prefixes.iter().any(|prefix| name.starts_with(prefix)));
    prefixes
}

/// The cheapest cover of sorted names, and its cost.
fn cover<'a>(names: &[(&'a str, u64)], used: &BTreeSet<String>) -> (u64, Vec<&'a str>) {
    if !names.iter().any(|(name, _)| used.contains(*name)) {
        return (0, Vec::new());
    }
    let (first, last) = (names[0].0, names[names.len() - 1].0);
    let pairs = first.bytes().zip(last.bytes());
    let common = pairs.take_while(|(a, b)| a == b).count();
    let whole = PREFIX_COST + names.iter().map(|(_, size)| size).sum::<u64>();
    if common < first.len() {
        let parts = names.chunk_by(|a, b| a.0.as_bytes()[common] == b.0.as_bytes()[common]);
        let (costs, prefixes): (Vec<_>, Vec<_>) = parts.map(|part| cover(part, used)).unzip();
        if costs.iter().sum::<u64>() < whole {
            return (costs.iter().sum(), prefixes.concat());
        }
    }
    (whole, vec![&first[..common]])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stem_has_no_hash() {
        let symbol = "_ZN4core3fmt5write17h0123456789abcdefE";
        assert_eq!(stem(symbol), Some("_ZN4core3fmt5write17h"));
        assert_eq!(
            (stem("mi_free"), stem("lua_pushcclosure_of_C")),
            (None, None)
        );
    }

    #[test]
    fn small_unused_functions_come_along_and_large_ones_do_not() {
        let all = [("a1", 9), ("a2", 9), ("a3", 9), ("b1", 9), ("b2", 9000)];
        let mut sizes = Sizes::from(all.map(|(name, size)| (name.into(), size)));
        let used = ["a1", "a3", "b1"].map(String::from).into();
        assert_eq!(take(&mut sizes, &used), ["a", "b1"]);
        assert_eq!(Vec::from_iter(sizes.keys()), ["b2"]);
    }

    #[test]
    fn whatever_ran_is_covered() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut function = |_| {
                let letters = (0..random.usize(1..5)).map(|_| random.char('a'..='c'));
                (letters.collect(), random.u64(..5000))
            };
            let mut sizes = Sizes::from_iter((0..30).map(&mut function));
            let used = BTreeSet::from_iter(sizes.keys().filter(|_| random.bool()).cloned());
            take(&mut sizes, &used);
            assert!(used.iter().all(|name| !sizes.contains_key(name)));
        }
    }
}
