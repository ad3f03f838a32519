//! What scripts can do, what they cannot, and how they are stopped.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use tiphys_lua::{Error, Input, Libraries, Script};

fn input(object: &Value) -> Input<'_> {
    Input {
        object,
        params: &[("size", "3")],
        now: 86_400,
    }
}

fn run_on(object: &Value, source: &str) -> Result<Value, Error> {
    Script::new(source, Libraries::Open).run(input(object))
}

fn run(source: &str) -> Result<Value, Error> {
    run_on(&json!({}), source)
}

#[test]
fn lua_5_1_and_5_2_idioms_both_work() {
    for (source, expected) in [
        ("return table.getn({1, 2})", json!(2)),
        ("return {unpack({1, 2})}", json!([1, 2])),
        ("goto done; do return 1 end ::done:: return 2", json!(2)),
        (r#"return "a\.b\-\\.\." "#, json!(r"a.b-\..")),
        ("\u{FEFF}local a = 1\r\nreturn a\r\n", json!(1)),
        ("return tonumber(actionParams.size) / 2", json!(1.5)),
        (
            "return require('os').date('!%Y-%m-%dT%XZ')",
            json!("1970-01-02T00:00:00Z"),
        ),
        ("return os.time()", json!(86_400)),
        ("return ('a b'):upper():gsub(' ', '-')..''", json!("A-B")),
        ("return {pcall(error, 'x')}", json!([false, "x"])),
        (
            "return {xpcall(error, function(e) return e..'!' end, 'x')}",
            json!([false, "x!"]),
        ),
        (
            "t = {3, 1} table.insert(t, 2) table.insert(t, 1, 9) table.remove(t, 2) table.sort(t)
             return t",
            json!([1, 2, 9]),
        ),
        (
            "s = '' for k in pairs({d=1, a=1, c=1, e=1, b=1, 'x'}) do s = s..k end return s",
            json!("1abcde"),
        ),
    ] {
        assert_eq!(run(source), Ok(expected), "{source}");
    }
}

#[test]
fn nothing_outside_is_reachable() {
    let names = "io debug package coroutine load loadstring loadfile dofile collectgarbage \
                 os.execute os.getenv os.remove os.rename os.exit os.tmpname os.setlocale \
                 string.dump ('').dump _G.io require('os').execute";
    for name in names.split_whitespace() {
        assert_eq!(
            run(&format!("return type({name})")),
            Ok(json!("nil")),
            "{name}"
        );
    }
    assert!(run("return require('io')").is_err());
    let bytecode = run("\x1BLuaR").unwrap_err().to_string();
    assert!(bytecode.contains("binary chunk"), "{bytecode}");
}

#[test]
fn string_and_math_need_open_libraries() {
    let basic = |source| Script::new(source, Libraries::Basic).run(input(&json!({})));
    assert_eq!(
        basic("return string == nil and math == nil"),
        Ok(json!(true))
    );
    assert!(basic("return ('a'):find('a')").is_err());
}

#[test]
fn runs_share_nothing() {
    let script = Script::new("n = (n or 0) + 1 return n", Libraries::Basic);
    for _ in 0..2 {
        assert_eq!(script.run(input(&json!({}))), Ok(json!(1)));
    }
}

#[test]
fn errors_name_the_line() {
    for (source, expected) in [
        ("\nif x then", "line 2: 'end' expected near <eof>"),
        (
            "\n\nx = obj.a.b",
            "line 3: attempt to index field 'a' (a nil value)",
        ),
        ("\nerror('no')", "line 2: no"),
        (
            "\nerror({})",
            "line 2: the script raised a table as an error",
        ),
        (
            "\npairs(obj.a)",
            "line 2: bad argument to 'pairs' (table expected, got nil)",
        ),
        (
            "\nstring.find('a', '[')",
            "line 2: malformed pattern (missing ']')",
        ),
        (
            "setmetatable({}, {__gc = print})",
            "line 1: __gc is not supported",
        ),
        (
            "return {print}",
            "the script returned a function, which is not data",
        ),
        (
            "return {1, a = 2}",
            "the script returned a list with gaps or with named keys",
        ),
        (
            "return {[2] = 1}",
            "the script returned a list with gaps or with named keys",
        ),
        (
            "return 1/0",
            "the script returned a number that is infinite or not a number",
        ),
        (
            "obj.a = obj return obj",
            "the script returned a table that holds itself, or is nested over 120 deep",
        ),
    ] {
        assert_eq!(run(source).unwrap_err().to_string(), expected);
    }
}

#[test]
fn endless_scripts_are_stopped() {
    for source in [
        "while true do end",
        "local function f() return f() end f()",
        "local function f() while true do end end while true do pcall(f) end",
        "local function f() while true do end end pcall(f) return 'caught'",
        "local function f() while true do end end xpcall(f, f)",
        "string.find(string.rep('a', 5000), '.-.-.-.-.-b')",
        "pcall(string.gsub, string.rep('a', 40), string.rep('a?', 40)..string.rep('a', 40), '')",
        "table.insert({}, -2^40, 1)",
        "table.sort(setmetatable({}, {__len = function() return 2^30 end}), function() end)",
    ] {
        assert_eq!(run(source), Err(Error::TooLong), "{source}");
    }
    assert_eq!(run("return string.rep('', 2^31 - 1)"), Ok(json!("")));
}

#[test]
fn greedy_scripts_are_stopped() {
    for source in [
        "s = 'a' while true do s = s..s end",
        "pcall(string.rep, 'a', 2^30) return 'caught'",
        "t = {} for i = 1, 60 do t = {t, t} end return t",
        "s, t = string.rep('a', 2^20), {} for i = 1, 1e4 do t[i] = s end return t",
    ] {
        assert_eq!(run(source), Err(Error::TooMuchMemory), "{source}");
    }
}

#[test]
fn recursion_cannot_overflow_the_real_stack() {
    for source in [
        "local function f() return 1 + f() end f()",
        "local function f() string.gsub('a', 'a', f) end f()",
        "local function f() table.sort({1, 2}, f) end f()",
        "string.find(string.rep('a', 9999), string.rep('a?', 9999))",
        &format!("return {}", "{".repeat(100_000)),
    ] {
        assert!(run(source).is_err(), "{source:.60}");
    }
}

#[test]
fn an_overrun_shortens_the_budget_but_spares_ordinary_runs() {
    let script = Script::new("for i = 1, obj.n do end return 'done'", Libraries::Basic);
    let count_to = |n: f64| script.run(input(&json!({"n": n})));
    assert_eq!(count_to(1e6), Ok(json!("done")));
    assert_eq!(count_to(1e18), Err(Error::TooLong));
    assert_eq!(count_to(1e6), Err(Error::TooLong));
    assert_eq!(count_to(1e3), Ok(json!("done")));
}

#[test]
fn a_copy_of_the_object_keeps_its_empty_maps() {
    let object = json!({"apiVersion": "v1", "kind": "A", "a": [{"map": {}, "list": []}]});
    let source = "
        local function copy(v)
          if type(v) ~= 'table' then return v end
          local t = {} for k, item in pairs(v) do t[k] = copy(item) end return t
        end
        return {{resource = copy(obj)}, {labels = {}, args = {}}}";
    let expected = json!([{"resource": object}, {"labels": {}, "args": []}]);
    assert_eq!(run_on(&object, source), Ok(expected));
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "[a1é\\x00]{0,3}".prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 30, 4, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..4).prop_map(Value::from),
            vec(("[a1]{0,2}|labels", inner), 0..4).prop_map(|map| map.into_iter().collect()),
        ]
    })
}

fn any_pattern() -> impl Strategy<Value = String> {
    let parts = "a b 1 . %a %d %S %p %. [ab] [^a] [a-c%d] []] [a-] * + - ? ( ) () (a) (.-) (%w+) \
                 ^ $ %1 %b() %f[%w] % [";
    let parts: Vec<_> = parts.split_whitespace().collect();
    vec(select(parts), 0..5).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(Config {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn what_is_left_alone_comes_back_exactly(value in any_json()) {
        let object = json!({"v": value});
        prop_assert_eq!(run_on(&object, "return obj"), Ok(object.clone()));
    }

    #[test]
    fn patterns_match_as_in_lua(text in "[ab1 .()\\]-]{0,8}", pattern in any_pattern(), from in -3..5) {
        let source = format!(r##"
            local s, p, out = "{text}", "{pattern}", {{}}
            local function note(ok, ...)
              out[#out + 1] = ok and "|" or "error"
              for i = 1, ok and select("#", ...) or 0 do out[#out + 1] = tostring((select(i, ...))) end
            end
            note(pcall(string.find, s, p, {from}))
            note(pcall(string.find, s, p, {from}, true))
            note(pcall(string.match, s, p, {from}))
            note(pcall(string.gsub, s, p, "<%1%%%0>"))
            note(pcall(string.gsub, s, p, {{a = "A", b = false}}, 2))
            note(pcall(string.gsub, s, p, function(a, b) return b end))
            note(pcall(function() for a, b in s:gmatch(p) do note(true, a, b) end end))
            return table.concat(out, " ")
        "##);
        let expected: String = mlua::Lua::new().load(&source).eval()?;
        let ours = run(&source)?;
        // Lua notices an unfinished capture only where it is used.
        let both_refuse = expected.contains("error") && ours.to_string().contains("error");
        prop_assert!(both_refuse || ours == expected, "{ours} is not {expected:?}");
    }
}
