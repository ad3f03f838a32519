//! What files read as, and how bad ones are refused.

use proptest::prelude::*;
use serde_json::{Value, json};
use tiphys_manifest::{
    Object,
    read::{self, Cause, MAX_DEPTH},
};

use crate::generate;

fn value(text: &str) -> Value {
    read::value(text).unwrap_or_else(|error| panic!("{text:?}: {error}"))
}

fn found(text: impl AsRef<[u8]>) -> Vec<(String, usize)> {
    let objects = read::objects(text.as_ref()).unwrap_or_else(|error| panic!("{error}"));
    let describe = |o: &Object| format!("{} {} {}", o.api_version(), o.kind(), o.name());
    objects
        .iter()
        .map(|at| (describe(&at.object), at.line))
        .collect()
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    match read::objects(text.as_ref()) {
        Ok(objects) => panic!("read as {objects:?}"),
        Err(error) => error.to_string(),
    }
}

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n";

#[test]
fn scalars_follow_yaml_1_1_and_go() {
    assert_eq!(
        value("[yes, ON, y, off, N, yEs, 'yes', \"off\", ~, Null]"),
        json!([
            true, true, true, false, false, "yEs", "yes", "off", null, null
        ])
    );
    assert_eq!(
        value("[0644, 0o17, 089, 0x1F, 1_000, 1e3, 1.10, 1:30, 2024-01-01, 1e999]"),
        json!([
            420,
            15,
            89,
            31,
            1000,
            1000,
            1.1,
            "1:30",
            "2024-01-01",
            "1e999"
        ])
    );
    assert_eq!(
        value("on: 1\n0x10: 2\n1.50: 3"),
        json!({"true": 1, "16": 2, "1.5": 3})
    );
    assert_eq!(value(r#"{"a": 1.0, "b": 1e3}"#), json!({"a": 1, "b": 1000}));
}

#[test]
fn the_later_key_wins() {
    assert_eq!(value("a: 1\na: 2"), json!({"a": 2}));
    assert_eq!(value("a: 1\n<<: {a: 2}"), json!({"a": 2}));
    assert_eq!(value("<<: {a: 2}\na: 1"), json!({"a": 1}));
    assert_eq!(value("<<: [{a: 1}, {a: 2, b: 3}]"), json!({"a": 1, "b": 3}));
}

#[test]
fn slips_that_kubectl_forgives_are_read() {
    for (text, expected) in [
        ("a: \"b\"# c\nd: [1]#e", json!({"a": "b", "d": [1]})),
        ("a: [-f, -, cat -]", json!({"a": ["-f", "-", "cat -"]})),
        ("a:\n  b:\n  |\n    c\n", json!({"a": {"b": "c\n"}})),
        (
            "a:\n  b: {\n\t\"c\": [\n\t\t'd'\n\t]\n\t}",
            json!({"a": {"b": {"c": ["d"]}}}),
        ),
    ] {
        assert_eq!(value(text), expected);
    }
    for text in ["a:\n\tb: 1", "a: 1\n|\n  b"] {
        assert!(read::value(text).is_err(), "{text:?}");
    }
}

#[test]
fn a_value_is_one_document() {
    assert_eq!(value("# nothing\n"), Value::Null);
    assert_eq!(value("---\na: null\n---\n"), json!({"a": null}));
    assert_eq!(value("a: |\n  text"), json!({"a": "text"}));
    let error = read::value("a: 1\n---\nb: 2").unwrap_err();
    assert_eq!((error.line, error.cause), (3, Cause::SecondDocument));
}

#[test]
fn every_way_of_saving_reads_the_same() {
    let text = format!("---\n# empty\n--- # first\n{POD}---\n---\n{POD}");
    for encoding in 0..generate::ENCODINGS {
        assert_eq!(
            found(generate::encode(&text, encoding)),
            [("v1 Pod a".into(), 4), ("v1 Pod a".into(), 10)],
            "encoding {encoding}"
        );
    }
}

#[test]
fn json_streams_have_lines_too() {
    let pod = "{\n\t\"apiVersion\": \"v1\", \"kind\": \"Pod\"\n}\n";
    let lines: Vec<_> = found(pod.repeat(3)).into_iter().map(|at| at.1).collect();
    assert_eq!(lines, [1, 4, 7]);
    assert_eq!(
        refusal(format!("{pod}{pod}{{\n\"a\" 1}}")),
        "line 8, column 5: invalid JSON: expected `:`"
    );
}

#[test]
fn lists_are_flattened() {
    let text = "\
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Pod, metadata: {name: a}}
- apiVersion: apps/v1
  kind: DeploymentList
  items:
  - metadata: {name: b}
---
{apiVersion: v1, kind: ConfigMapList, items: null}
---
{apiVersion: example.com/v1, kind: AllowList, metadata: {name: c}}
";
    assert_eq!(
        found(text),
        [
            ("v1 Pod a".into(), 4),
            ("apps/v1 Deployment b".into(), 8),
            ("example.com/v1 AllowList c".into(), 12)
        ]
    );
}

#[test]
fn empty_labels_and_annotations_are_fine() {
    assert_eq!(found(format!("{POD}  labels:\n  annotations:\n")).len(), 1);
}

#[test]
fn errors_name_the_line_and_the_field() {
    let second = |text: &str| refusal(format!("{POD}---\n{text}"));
    for (text, error) in [
        ("apiVersion: v1\nknd: Pod", "line 6: kind is missing"),
        ("kind: Pod", "line 6: apiVersion is missing"),
        ("kind: List\nitmes: []", "line 6: items is missing"),
        ("- a", "line 6: expected a Kubernetes object, found a list"),
        (
            &format!("{POD}  labels:\n    debug: off"),
            "line 11: metadata.labels.debug must be a string, not a boolean: put it in quotes",
        ),
        (
            &format!("{POD}  annotations: []"),
            "line 10: metadata.annotations must be a map, not a list",
        ),
        (
            "kind: PodList\napiVersion: v1\nitems:\n- {}\n- metadata:\n    name: 7",
            "line 11: items[1].metadata.name must be a string, not a number: put it in quotes",
        ),
        (
            "a: 1\nb: \"open",
            "line 7, column 4: invalid YAML: unclosed quote",
        ),
        (
            "a: 1\n--- b: 2",
            "line 7: invalid YAML: only a comment may follow `---` on its line",
        ),
        (
            "a: &a [*a]",
            "line 6, column 8: invalid YAML: an alias is inside its own anchor",
        ),
    ] {
        assert_eq!(second(text), error);
    }
    assert_eq!(
        refusal(b"a: 1\nb: caf\xE9\n"),
        "line 2: the text is not valid UTF-8"
    );
    assert_eq!(
        refusal(b"\xFF\xFEa\0\n\0b"),
        "line 2: the text is not valid UTF-16"
    );
}

#[test]
fn lines_can_be_found_afterwards() {
    let text = format!("{POD}---\n{POD}  namespace: 1\nspec:\n  ports:\n  - 1\n  - 2\n");
    let bytes = text.as_bytes();
    assert_eq!(read::line_of(bytes, 6, &["spec", "ports", "1"]), Some(14));
    assert_eq!(read::line_of(bytes, 1, &["spec"]), None);
    let second = read::documents(bytes).unwrap().remove(1);
    assert_eq!(read::objects_of(second.clone()).unwrap_err().line, 6);
    assert_eq!(read::objects_in(bytes, second).unwrap_err().line, 10);
}

#[test]
fn errors_never_quote_a_value() {
    for text in [
        "a: !!int §hunter2",
        "a: !!binary §hunter2",
        "a: *§hunter2",
        "a: !§hunter2!x y",
        "a: \"\\§hunter2\"",
        "a: §hunter2: b",
        "a: 1\n--- §hunter2",
        "§hunter2",
        "{\"a\": 1}{\"a\": 1}{\"a\": §hunter2}",
        "kind: Secret\napiVersion: v1\nmetadata: §hunter2",
    ] {
        let error = read::objects(text.as_bytes()).unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(!shown.contains("hunter") && !shown.contains('§'), "{shown}");
    }
    assert!(!refusal("a: @x").contains('@'));
}

#[test]
fn depth_is_limited_however_it_is_reached() {
    let flow = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    let block = |depth: usize| "- ".repeat(depth) + "x";
    let json = |depth: usize| r#"{"a":"#.repeat(depth) + "1" + &"}".repeat(depth);
    let aliases = |depth: usize| {
        let link = |n| format!("- &a{n} [*a{}]\n", n - 1);
        "- &a1 x\n".to_owned() + &(2..=depth).map(link).collect::<String>()
    };
    let shapes: [&dyn Fn(usize) -> String; 4] = [&flow, &block, &json, &aliases];
    for shape in shapes {
        let deepest = Object::new(json!({"a": value(&shape(MAX_DEPTH))}));
        assert_eq!(deepest.pack().unpack(), deepest);
        for depth in [MAX_DEPTH + 1, 100_000] {
            assert_eq!(
                read::value(&shape(depth)).unwrap_err().cause,
                Cause::TooDeep
            );
        }
    }
}

#[test]
fn aliases_are_limited_over_the_whole_file() {
    let doubling = |levels: usize, leaf: &str| {
        let level = |n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1);
        format!("a0: &a0 {leaf}\n") + &(1..=levels).map(level).collect::<String>()
    };
    let medium = format!("a: &a [{}]\nb: [{}]\n", "x,".repeat(4000), "*a,".repeat(90));
    assert!(read::value(&medium).is_ok());
    for text in [
        doubling(60, "x"),
        doubling(12, "x"),
        doubling(7, &"x".repeat(1 << 20)),
        [&*medium; 5].join("---\n"),
    ] {
        let error = read::documents(text.as_bytes()).unwrap_err();
        assert_eq!(error.cause, Cause::TooManyAliases);
    }
}

#[test]
fn size_alone_is_not_limited() {
    let fields = (0..100_000).map(|n| format!("  f{n}: {{type: string}} # why\n"));
    let text = format!("properties:\n{}", fields.collect::<String>());
    assert_eq!(
        value(&text)["properties"].as_object().unwrap().len(),
        100_000
    );
}

proptest! {
    #![proptest_config(generate::seeded(2000))]

    #[test]
    fn any_text_reads_or_names_one_of_its_lines(text in r##"[-a1é:,?&*!|>'"#%{}\[\]<. \t\n]{0,40}"##) {
        if let Err(error) = read::objects(text.as_bytes()) {
            prop_assert!((1..=text.lines().count() + 1).contains(&error.line), "{error}");
        }
    }
}
