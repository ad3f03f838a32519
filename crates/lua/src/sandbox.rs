//! One run: a fresh interpreter, the globals of `prelude.lua`, the script, and its error's wording.

use std::{ops::Range, rc::Rc};

use mlua::{
    Function, HookTriggers, Lua, LuaOptions, LuaString, MultiValue, StdLib, Table, VmState,
    chunk::ChunkMode,
};
use serde_json::Value;

use crate::{
    Error, Input, Libraries,
    budget::{Budget, Limits},
    convert::Converter,
    pattern::{Capture, Failure, Matcher},
};

const INSTRUCTIONS_PER_CHECK: u32 = 100;
const MAX_MESSAGE_CHARS: usize = 500;

pub(crate) fn run(
    source: &str,
    libraries: Libraries,
    input: Input<'_>,
    limits: Limits,
) -> Result<Value, Error> {
    let budget = Rc::new(Budget::new(limits));
    let explain = |error: mlua::Error| budget.overrun().unwrap_or_else(|| describe(&error));
    let standard = StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::OS;
    let lua = Lua::new_with(standard, LuaOptions::new()).map_err(explain)?;
    let mut converter = Converter::new(&lua, input.object).map_err(explain)?;
    let mut call = || {
        let globals = globals(&lua, libraries, input.now, &budget)?;
        globals.set("obj", converter.input()?)?;
        let params = lua.create_table_from(input.params.iter().copied())?;
        globals.set("actionParams", params)?;
        let script = compile(&lua, source, &globals)?;
        lua.set_memory_limit(lua.used_memory() + limits.memory)?;
        let budget = budget.clone();
        let triggers = HookTriggers::new().every_nth_instruction(INSTRUCTIONS_PER_CHECK);
        lua.set_hook(triggers, move |_, _| {
            spend(&budget, INSTRUCTIONS_PER_CHECK.into()).map(|()| VmState::Continue)
        })?;
        script.call::<MultiValue>(())
    };
    let mut results = call().map_err(explain)?;
    lua.remove_hook();
    converter.output(results.pop_back().unwrap_or_default())
}

fn spend(budget: &Budget, steps: u64) -> mlua::Result<()> {
    budget.spend(steps).map_err(mlua::Error::runtime)
}

fn globals(lua: &Lua, libraries: Libraries, now: i64, budget: &Rc<Budget>) -> mlua::Result<Table> {
    let host = lua.create_table()?;
    host.set("open", libraries == Libraries::Open)?;
    host.set("now", now)?;
    let left = budget.clone();
    let charge = move |_: &Lua, steps| spend(&left, steps);
    host.set("spend", lua.create_function(charge)?)?;
    let left = budget.clone();
    let rethrow = move |_: &Lua, caught: mlua::Value| {
        let out_of_memory = match &caught {
            mlua::Value::String(message) => *message == "not enough memory",
            mlua::Value::Error(error) => describe(error) == Error::TooMuchMemory,
            _ => false,
        };
        if out_of_memory {
            left.note_out_of_memory();
        }
        spend(&left, 1)
    };
    host.set("rethrow_overrun", lua.create_function(rethrow)?)?;
    let left = budget.clone();
    let search = move |lua: &Lua, arguments| find(lua, &left, arguments);
    host.set("find", lua.create_function(search)?)?;
    let prelude = lua.load(include_str!("prelude.lua"));
    prelude.set_name("=prelude").call(host)
}

/// Scripts written for Lua 5.1 may have escapes such as `"\."`, which there mean the character.
fn compile(lua: &Lua, source: &str, globals: &Table) -> mlua::Result<Function> {
    const MAX_LOOSE_ESCAPES: usize = 200;
    let mut source = source.trim_start_matches('\u{FEFF}').to_owned();
    let load = |source: &str| {
        let chunk = lua.load(source).set_name("=script");
        let chunk = chunk.set_mode(ChunkMode::Text);
        chunk.set_environment(globals.clone()).into_function()
    };
    for _ in 0..MAX_LOOSE_ESCAPES {
        match load(&source) {
            Ok(script) => return Ok(script),
            Err(error) => match loose_escape(&source, &describe(&error)) {
                Some(backslash) => source.remove(backslash),
                None => return Err(error),
            },
        };
    }
    load(&source)
}

/// The offset of the backslash that the compiler complains of.
fn loose_escape(source: &str, error: &Error) -> Option<usize> {
    let Error::Failed { line, message } = error else {
        return None;
    };
    let escape = message.strip_prefix("invalid escape sequence near '")?;
    let escape = escape.strip_suffix('\'')?;
    let earlier = source.split_inclusive('\n').take((*line)?.checked_sub(1)?);
    let mut at: usize = earlier.map(str::len).sum();
    loop {
        at += source.get(at..)?.find('\\')?;
        if source[at..].starts_with(escape) {
            return Some(at);
        }
        at += if source[at..].starts_with("\\\\") {
            2
        } else {
            1
        };
    }
}

/// Returns as `string.find` does. The mode is `plain`, `find`, `match` or `unanchored`.
fn find(
    lua: &Lua,
    budget: &Budget,
    (text, pattern, from, mode): (LuaString, LuaString, f64, LuaString),
) -> mlua::Result<MultiValue> {
    let (text, pattern) = (text.as_bytes(), pattern.as_bytes());
    let from = match from as isize {
        from @ ..0 => text.len().saturating_add_signed(from),
        from => from.unsigned_abs().saturating_sub(1),
    };
    let mut matcher = Matcher::new(&text, budget.steps_left());
    let special = |byte: &u8| b"^$*+?.([%-".contains(byte);
    let mut steps = pattern.len() / 64;
    let found = match (text.get(from..), pattern.strip_prefix(b"^")) {
        (None, _) => Ok(None),
        (Some(rest), _) if mode == "plain" || (mode == "find" && !pattern.iter().any(special)) => {
            let at = memchr::memmem::find(rest, &pattern);
            steps += at.unwrap_or(rest.len()) / 64;
            Ok(at.map(|at| from + at..from + at + pattern.len()))
        }
        (_, Some(anchored)) if mode != "unanchored" => matcher.find(anchored, from..=from),
        _ => matcher.find(&pattern, from..=text.len()),
    };
    spend(
        budget,
        steps as u64 + budget.steps_left() - matcher.steps_left,
    )?;
    let number = |number: usize| mlua::Value::Number(number as f64);
    let Range { start, end } = match found {
        Ok(Some(range)) => range,
        Ok(None) | Err(Failure::OutOfSteps) => return Ok(vec![mlua::Nil].into()),
        Err(Failure::Malformed(why)) => return Err(mlua::Error::runtime(why)),
    };
    let captures = matcher.captures.into_iter().map(|capture| match capture {
        Capture::Text(range) => lua.create_string(&text[range]).map(mlua::Value::String),
        Capture::Position(at) | Capture::Open(at) => Ok(number(at + 1)),
    });
    let place = [Ok(number(start + 1)), Ok(number(end))];
    place.into_iter().chain(captures).collect()
}

fn describe(error: &mlua::Error) -> Error {
    let (mut cause, mut trace) = (error, "");
    while let mlua::Error::CallbackError {
        cause: inner,
        traceback,
    } = cause
    {
        (cause, trace) = (inner, traceback);
    }
    let text = match cause {
        mlua::Error::MemoryError(_) => return Error::TooMuchMemory,
        mlua::Error::SyntaxError { message, .. } | mlua::Error::RuntimeError(message) => message,
        other => &other.to_string(),
    };
    // An error raised inside the prelude has the script's line only in its traceback.
    let line = [text, trace].into_iter().find_map(|text| {
        let mut places = text.lines().map(str::trim_start);
        places.find_map(|place| {
            place
                .strip_prefix("script:")?
                .split_once(':')?
                .0
                .parse()
                .ok()
        })
    });
    let message = text.split("\nstack traceback:").next().unwrap_or_default();
    let message = match message.split_once(": ") {
        Some((place, rest)) if place.starts_with("script:") || place.starts_with("prelude:") => {
            rest
        }
        _ => message,
    };
    // A table given to `error` prints as its address, which differs from run to run.
    let message = match message.starts_with("table: ") {
        true => "the script raised a table as an error".into(),
        false => message.chars().take(MAX_MESSAGE_CHARS).collect(),
    };
    Error::Failed { line, message }
}
