use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;

use super::*;

fn object() -> Value {
    json!({
        "notes": {"a/b": "1", "a.b": "2", "x-1": "3", "none": null},
        "items": [
            {"name": "app", "image": "zed:1", "port": 80, "env": [{"name": "A"}, {"name": "B"}]},
            {"name": "proxy", "image": "envoy:2", "port": 443},
            {"name": "Log", "image": "zap", "port": 9.5},
        ],
    })
}

fn run(expression: &str, object: &Value) -> Result<String, Cause> {
    let paths = Query::parse(expression)
        .and_then(|query| query.paths(object))
        .map_err(|error| error.cause)?;
    let word = |segment: &Segment| match segment {
        Segment::Field(name) => format!(":{name}"),
        Segment::Index(index) => format!(":{index}"),
    };
    Ok(paths
        .iter()
        .map(|path| path.iter().map(word).collect::<String>())
        .collect::<Vec<_>>()
        .join(" "))
}

#[test]
fn paths() {
    for (expression, expected) in [
        (r#".notes["a/b"]"#, ":notes:a/b"),
        (r#".notes."a.b""#, ":notes:a.b"),
        ("\t.notes.[\"a.b\"] # why\r\n", ":notes:a.b"),
        (r#".notes["x-\(.items | length - 2)"]"#, ":notes:x-1"),
        (
            ".notes.none, .notes.absent, .absent.deeper[3], .items[7]",
            ":notes:none",
        ),
        (
            ".items[-1].name, .items[0].name",
            ":items:0:name :items:2:name",
        ),
        (".items[0].name, .items, .items", ":items"),
        (".items[1:]", ":items:1 :items:2"),
        (".items[1:][1:][].port", ":items:2:port"),
        (".items[:-1] | last | .port", ":items:1:port"),
        (
            ".items[].env[]?.name",
            ":items:0:env:0:name :items:0:env:1:name",
        ),
        (
            r#".items[] | select(.name == "proxy").image"#,
            ":items:1:image",
        ),
        (r#".. | select(.name? == "B")"#, ":items:0:env:1"),
        (".. | numbers | select(. > 100)", ":items:1:port"),
        (".absent // .notes.none // .items", ":items"),
        (
            ".items[] | if .env then .env elif .port > 99 then .port else empty end",
            ":items:0:env :items:1:port",
        ),
        (
            ".items[1].port as $port | .items[] | select(.port == $port)",
            ":items:1",
        ),
        (
            r#".notes | .[keys[] | select(startswith("a"))]"#,
            ":notes:a.b :notes:a/b",
        ),
        (
            r#".notes | (to_entries[] | select(.value == "3").key) as $key | .[$key]"#,
            ":notes:x-1",
        ),
        (". as $root | $root.notes", ":notes"),
        ("first(.items[].env[])", ":items:0:env:0"),
        ("limit(2; .items[])", ":items:0 :items:1"),
        ("try .items[].env[]", ":items:0:env:0 :items:0:env:1"),
        (r#"getpath(["items", 1])"#, ":items:1"),
        // A failure anywhere, or a result that is not a place, names nothing at all.
        (".items[].env[].name", ""),
        (".notes, .items.name", ""),
        (".notes, (.items | length)", ""),
        (".items | map(select(.port == 80)) | .[]", ""),
        (".notes as $notes | $notes", ""),
        ("last(.items[1:])", ""),
    ] {
        assert_eq!(
            run(expression, &object()).as_deref(),
            Ok(expected),
            "{expression}"
        );
    }
}

#[test]
fn conditions() {
    for (condition, indexes) in [
        (r#".name == "app" and (.image | startswith("z"))"#, "0"),
        (r#".port == 80.0 or (.image | endswith(":2"))"#, "01"),
        (r#"has("env") | not"#, "12"),
        (r#".name[-1] == "y""#, "1"),
        (r#".name | IN("app", "Log")"#, "02"),
        (r#"IN(.name; "proxy")"#, "1"),
        (r#".name | in({app: 1, "Log": 1})"#, "02"),
        (r#".name as $name | ["app", "proxy"] | index($name)"#, "01"),
        (r#"[.name] | inside(["apple"])"#, "0"),
        (r#".name | test("^(log|app)$"; "i")"#, "02"),
        (r#".image | match(":(\\d)").captures[0].string == "2""#, "1"),
        (r#".image | contains("voy")"#, "1"),
        (r#"contains({env: [{name: "B"}]})"#, "0"),
        (r#"any(.env[]?; .name == "B")"#, "0"),
        (r#".env // [] | all(.name == "A")"#, "12"),
        (r#"isempty(.env[]?)"#, "12"),
        (
            r#".image | split(":") | join("-") | ascii_upcase == "ZED-1""#,
            "0",
        ),
        (
            r#".image | ltrimstr("z") | rtrimstr("p") | .[0:1] == "a""#,
            "2",
        ),
        (r#"(.port * 2 | tostring) == "19""#, "2"),
        (r#"(.image[-1:] | tonumber)? % 2 == 0"#, "1"),
        (r#"keys - ["name", "port"] == ["image"]"#, "12"),
        (
            r#"with_entries(select(.value | type == "number")) == {port: ([40, 40] | add)}"#,
            "0",
        ),
    ] {
        let expected: Vec<_> = indexes
            .chars()
            .map(|index| format!(":items:{index}"))
            .collect();
        assert_eq!(
            run(&format!(".items[] | select({condition})"), &object()),
            Ok(expected.join(" ")),
            "{condition}"
        );
    }
}

#[test]
fn errors_name_the_expression_and_the_cause() {
    for (expression, cause) in [
        ("", "expected term at character 1"),
        (r#".["é"] | "#, "expected term at character 10"),
        (".a[", "expected closing bracket at character 4"),
        (".a) | (.b", "expected token at character 3"),
        (".a | selct(.b)", "the function selct/1 is not supported"),
        ("$ENV.HOME", "$ENV is not defined"),
        (".a = 1", "assignment is not supported"),
    ] {
        assert_eq!(
            Query::parse(expression).unwrap_err().to_string(),
            format!("jq expression `{expression}`: {cause}")
        );
    }
}

#[test]
fn what_may_never_end_is_refused() {
    for expression in [
        "def f: f; f",
        "repeat(.)",
        "range(1e18)",
        "while(true; .)",
        "until(false; .)",
        "recurse(.)",
        "reduce .[] as $x (.; [., .])",
        "label $out | .",
        "input",
        "env",
        "halt",
        r#"("a" * 1e18)?"#,
        r#""a" | test("((a{999}){999}){999}")"#,
    ] {
        assert!(
            matches!(run(expression, &object()), Err(Cause::Unsupported(_))),
            "{expression}"
        );
    }
}

#[test]
fn what_grows_without_measure_runs_out_of_budget() {
    let doubled = |start: &str, step: &str| format!("{start}{}", format!(" | {step}").repeat(40));
    let wide = json!({"text": "a".repeat(1 << 20), "list": vec![0; 5000]});
    for expression in [
        doubled(".", "(., .)"),
        doubled(".list", "[., .]"),
        doubled(".list", "{a: ., b: .}"),
        doubled(".text", ". + ."),
        doubled(".text", r#""\(.)\(.)""#),
        format!("({})?", doubled(".", "(., .)")),
        ".list[] as $a | .list[] as $b | .list[] | empty".into(),
        "select(.list[] == .list[])".into(),
        "select(.list - [.list[] + 1])".into(),
        ".text as $text | .list | join($text)".into(),
        r#".text | test("(a{40}){40}b")"#.into(),
    ] {
        assert_eq!(run(&expression, &wide), Err(Cause::Budget), "{expression}");
    }
}

#[test]
fn a_large_object_fits_the_budget() {
    let items: Vec<_> = (0..10_000)
        .map(|n| json!({"name": format!("n{n}"), "value": "v".repeat(100)}))
        .collect();
    let large = json!({"items": items});
    for expression in [
        r#".. | select(.name? == "n9999")"#,
        r#".items[] | select(.name | test("^n9{4}$"))"#,
    ] {
        assert_eq!(
            run(expression, &large).as_deref(),
            Ok(":items:9999"),
            "{expression}"
        );
    }
}

#[test]
fn no_nesting_overflows_half_of_a_threads_usual_stack() {
    let shapes = [
        ("(", ")"),
        ("[", "]"),
        ("(", ""),
        ("{a:", "}"),
        (".[", "]"),
        (r#""\("#, r#")""#),
        ("all(", ")"),
        ("- ", ""),
        ("try ", ""),
        ("if . then ", " else . end"),
        (". as $x | ", ""),
        (".|", ""),
        (".,", ""),
        ("", "+."),
        ("", " .a"),
        ("", "//."),
    ];
    let check = move || {
        for (before, after) in shapes {
            let nested = |depth| {
                run(
                    &format!("{}.{}", before.repeat(depth), after.repeat(depth)),
                    &json!({}),
                )
            };
            let refused =
                (1..600).find(|depth| matches!(nested(*depth), Err(Cause::TooLarge { .. })));
            assert!(
                refused.is_some_and(|depth| depth > 10),
                "{before} {after}: {refused:?}"
            );
            for depth in [127, 255, 1000, 100_000]
                .into_iter()
                .filter(|depth| Some(*depth) > refused)
            {
                assert!(
                    matches!(nested(depth), Err(Cause::TooLarge { .. })),
                    "{before} {after} {depth}"
                );
            }
        }
    };
    std::thread::Builder::new()
        .stack_size(1 << 20)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn a_query_can_be_shared_between_threads() {
    let query = Query::parse(".notes").unwrap();
    let paths = std::thread::scope(|scope| {
        scope
            .spawn(|| query.clone().paths(&object()))
            .join()
            .unwrap()
    });
    assert_eq!(paths, Ok(vec![vec![Segment::Field("notes".into())]]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_path_exists_and_none_is_inside_another(
        expression in r"(\.items|\.notes|\.\.)( \| (\.\[\]\??|\.\[-?[0-3]\]\??|\.\[-?[0-3]:[0-3]?\]\??|\.env\??|\.\.|arrays|\(\., \.\[\]\?\))){0,4}",
    ) {
        let object = object();
        let paths = Query::parse(&expression).unwrap().paths(&object).unwrap();
        for path in &paths {
            let found = path.iter().try_fold(&object, |value, segment| match segment {
                Segment::Field(name) => value.get(name),
                Segment::Index(index) => value.get(index),
            });
            prop_assert!(found.is_some());
            prop_assert_eq!(paths.iter().filter(|other| other.starts_with(path)).count(), 1);
        }
    }

    #[test]
    fn a_syntax_error_points_into_the_text(text in r#"[.a1é"\\()\[\]{}|,:;?$@# u-]{0,12}"#) {
        if let Err(Cause::Syntax { position, .. }) = run(&text, &object()) {
            prop_assert!((1..=text.chars().count() + 1).contains(&position));
        }
    }
}
