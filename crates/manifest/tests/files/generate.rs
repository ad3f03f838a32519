//! Seeded generators of awkward values and awkward YAML.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::Value;

/// `TIPHYS_SEED` tries other cases than the usual ones.
pub fn seeded(cases: u32) -> Config {
    let seed = std::env::var("TIPHYS_SEED").ok();
    Config {
        cases,
        rng_seed: RngSeed::Fixed(seed.and_then(|seed| seed.parse().ok()).unwrap_or(1)),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn samples<S: Strategy>(count: usize, strategy: S) -> Vec<S::Value> {
    let mut runner = TestRunner::new(seeded(1));
    (0..count)
        .map(|_| match strategy.new_tree(&mut runner) {
            Ok(tree) => tree.current(),
            Err(why) => panic!("{why}"),
        })
        .collect()
}

pub const ENCODINGS: usize = 8;

pub fn encode(text: &str, encoding: usize) -> Vec<u8> {
    let text = text.replace('\n', ["\n", "\r\n"][encoding % 2]);
    let marked = format!("\u{FEFF}{text}");
    match encoding / 2 {
        0 => text.into_bytes(),
        1 => marked.into_bytes(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    }
}

const WORDS: &str = "y Y yes Yes YES yEs n N no No NO nO true True TRUE tRue false False FALSE on On \
    ON oN off Off OFF null Null NULL nULL ~ .inf -.inf +.Inf .INF .nan .NaN inf nan -inf +nan \
    Infinity << = 0644 0o17 0O17 089 0x1F 0X1f -0x1F 0x 0b101 -0b101 0b-1 0b+1 0B1 1_000 _1 1e3 \
    1E+3 1e999 1e-999 1.10 1. .5 -.5 +.5 . -0 -0.0 1:30 2024-01-01 2024-01-01T10:00:00Z 0x1p-2 \
    9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 \
    18446744073709551615 18446744073709551616 +9223372036854775808 1e18 1e19 1e21 123456.7 \
    1234567.8 0.00001 1.2345678901234567e18 aGk= /w== 4oI= text é 😀";

/// Text that is, or nearly is, something other than a string.
pub fn scalar() -> impl Strategy<Value = String> {
    prop_oneof![
        select(WORDS.split_whitespace().collect::<Vec<_>>()).prop_map(String::from),
        "[-+]?(0[xXoObB]?)?[0-9_]{1,5}[a-f]?",
        "[-+]?[0-9_]{0,3}\\.[0-9_]{0,3}([eE][-+]?[0-9_]{0,3})?",
        "[0189][-+0189._:eExob]{0,4}[01]",
        "-?[1-9][0-9]{14,22}",
    ]
}

fn string() -> impl Strategy<Value = String> {
    prop_oneof![
        8 => scalar(),
        8 => r##"[-a1:,?&*!|>'"#%@`{}\[\]<.\\ \t\n]{0,5}"##,
        6 => vec(select(&["a", "b: c", " ", "\t", "\n", "\n", "#", "---", "..."][..]), 0..8)
            .prop_map(|parts| parts.concat()),
        3 => "[a\\x00\\x1B\\x7F\\x{85}\\x{A0}\\x{2028}\\x{3000}\\x{FEFF}\\x{FFFF}\\x{10FFFF}\r\n]{1,3}",
        1 => (990..1040usize).prop_map(|length| "k".repeat(length)),
    ]
}

pub fn value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i64>().prop_map(Value::from),
        // Any other whole float reads back as the integer that it equals.
        1 => any::<f64>()
            .prop_filter("not an integer", |f| f.fract() != 0.0 || f.abs() > 1e19)
            .prop_map(Value::from),
        10 => string().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec((string(), inner), 0..4).prop_map(|entries| entries.into_iter().collect()),
        ]
    })
}

pub fn tagged() -> impl Strategy<Value = String> {
    let tags = "!!str !!int !!float !!bool !!null !!binary !!timestamp !!map !!merge !!other !local \
                ! !<tag:yaml.org,2002:int> &anchor";
    let tag = select(tags.split_whitespace().collect::<Vec<_>>());
    let quote = select(&["", "", "'", "\""][..]);
    (tag, quote, scalar()).prop_map(|(tag, quote, text)| format!("v: {tag} {quote}{text}{quote}\n"))
}

pub fn merges() -> impl Strategy<Value = String> {
    let entries = [
        "a: 1",
        "a: {x: 1}",
        "b: 2",
        "c: *one",
        "d: &one {a: again}",
        "*word : aliased",
        "<<: *one",
        "<<: *two",
        "<<: [*one, *two]",
        "<<: [*two, {c: inline}]",
        "<<: {<<: *two, b: inline}",
        "<<: []",
        "'<<': *one",
        "!!merge <<: *two",
        "! <<: *two",
        "<<: *list",
        "<<: *word",
        "<<:",
        "e: *missing",
    ];
    vec(select(entries.to_vec()), 1..4).prop_map(|entries| {
        let anchors = "&one {a: one, b: one}, &two {a: {y: 2}, c: two}, &list [*one], &word a";
        format!("anchors: [{anchors}]\nv:\n  {}\n", entries.join("\n  "))
    })
}

pub fn block_scalar() -> impl Strategy<Value = String> {
    let header = "[|>]([-+]?2?|2[-+])( # note)?";
    let lines = [
        "",
        "",
        " ",
        "  ",
        "  a",
        "  b c ",
        "    d",
        "  # e",
        "  ---",
        "  f\n  \tg",
    ];
    let end = select(
        &[
            "",
            "\n",
            "\n\n",
            "\nnext: 1\n",
            "\n# end\n",
            "\n---\n",
            "\n...\n",
        ][..],
    );
    (header, vec(select(lines.to_vec()), 0..5), end)
        .prop_map(|(header, lines, end)| format!("v: {header}\n{}{end}", lines.join("\n")))
}

/// Plain and quoted scalars over several lines, with escapes.
pub fn flow_scalar() -> impl Strategy<Value = String> {
    let parts = [
        "a",
        "b",
        " ",
        "\n ",
        "\n\n  ",
        "''",
        "\\n",
        "\\t",
        "\\\\",
        "\\\"",
        "\\x41",
        "\\xe9",
        "\\u00e9",
        "\\U0001F600",
        "\\0",
        "\\e",
        "\\_",
        "\\N",
        "\\ ",
        "\\\n ",
        "\\d",
        "é",
        "a:b",
        "a#b",
    ];
    (
        select(&["", "'", "\""][..]),
        vec(select(parts.to_vec()), 0..5),
    )
        .prop_map(|(quote, parts)| format!("v: {quote}{}{quote}\n", parts.concat()))
}

/// Whole files. `NAME` stands for the case's name.
pub fn stream() -> impl Strategy<Value = String> {
    let documents = [
        "apiVersion: v1\nkind: A\nmetadata:\n  name: NAME\nv: |\n  é😀\n",
        "  apiVersion: v1\n  kind: B\n  metadata: {name: NAME}\n",
        "{apiVersion: v1, kind: C, metadata: {name: NAME}, v: 010}\n",
        "{\"apiVersion\": \"v1\", \"kind\": \"D\",\n\t\"metadata\": {\"name\": \"NAME\"}, \"v\": 1.0}\n",
        "apiVersion: v1\nkind: EList\nitems:\n- metadata: {name: NAME}\n- metadata: {name: NAME}\n",
        "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: a/v1, kind: F, metadata: {name: NAME}}\n",
        "apiVersion: v1\nkind: List\nitems: null\n",
        "# only a comment\n",
        "null\n",
        "apiVersion: v1\nkind: G\nmetadata: {name: NAME}\n...\n",
        "",
    ];
    let separators = [
        "---\n",
        "---\n",
        "---\n",
        "--- \t\n",
        "--- # note\n",
        "---\n---\n",
        "\n# end\n---\n",
        "\n---\n\n",
        "----\n",
        "--- a\n",
    ];
    let pair = (select(separators.to_vec()), select(documents.to_vec()));
    (any::<bool>(), vec(pair, 1..4), any::<bool>()).prop_map(|(opens, pairs, ends)| {
        let parts = pairs.into_iter().flat_map(<[&str; 2]>::from);
        let text: String = parts.skip(usize::from(!opens)).collect();
        if ends { text } else { text.trim_end().into() }
    })
}

/// Pieces of syntax in any order, most of it invalid.
pub fn syntax() -> impl Strategy<Value = String> {
    let parts = [
        "a", "b", "1", "k: ", "k:", ": ", ":", " ", " ", "\t", "\n", "\n ", "\n  ", "\n  ", "- ",
        "-", "? ", "?", "[", "]", "{", "}", ",", ", ", "[a]", "{a: b}", "\"q\"", "'s'", "#c",
        " #c", "&x ", "*x", "!!str ", "|", ">-", "%", "@",
    ];
    vec(select(parts.to_vec()), 1..7).prop_map(|parts| format!("x: &x y\nv: {}\n", parts.concat()))
}

/// A tidy document with a slip or two of the kind that hands and templates make.
pub fn slips() -> impl Strategy<Value = String> {
    const TIDY: &str = r#"a: &x
  b: "q" # c
  c: [1, 's', {d: e, f: [g]}]
  h: |
    one
    two
  i:
  - j: *x2
    k: >-
      l
  -
    - m
  # c
  o: {
    "p": 1,
    q: [
      r
    ]
  }
  s: "t
    u"
  v:
    |
    w
z: two
  lines
"#;
    let typed = select(&["", "", "", " ", "  ", "\t", "\n", "\n  ", "#", "-", ","][..]);
    vec((0..TIDY.len(), 0..3usize, typed), 1..3).prop_map(|slips| {
        let mut text = TIDY.to_owned();
        for (at, removed, typed) in slips {
            text.replace_range(at.min(text.len())..(at + removed).min(text.len()), typed);
        }
        format!("x: &x2 y\n{text}")
    })
}
