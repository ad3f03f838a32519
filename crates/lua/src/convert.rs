//! JSON to Lua and back. Lua has one kind of table, one kind of number and no null, so the way back
//! consults the JSON that each table came from.

use std::{collections::HashMap, ffi::c_void};

use mlua::{Lua, Table};
use serde_json::{Map, Number, Value};

use crate::Error;

const MAX_DEPTH: usize = 120;
/// A result can repeat one table or string without end at no cost in Lua's own memory.
const MAX_RESULT_BYTES: usize = 32 << 20;
/// Roughly what a JSON value takes, besides its text.
const BYTES_PER_VALUE: usize = 64;
/// Where Kubernetes takes only a map, so that a new empty table cannot be meant as a list.
const MAP_FIELDS: [&str; 4] = ["metadata", "labels", "annotations", "nodeSelector"];

pub(crate) struct Converter<'a> {
    lua: &'a Lua,
    object: &'a Value,
    origins: HashMap<*const c_void, &'a Value>,
    /// Keeps the tables in `origins` alive, so that no new one takes the address of one.
    kept: Table,
    bytes_left: usize,
}

impl<'a> Converter<'a> {
    pub(crate) fn new(lua: &'a Lua, object: &'a Value) -> mlua::Result<Self> {
        Ok(Self {
            lua,
            object,
            origins: HashMap::new(),
            kept: lua.create_table()?,
            bytes_left: MAX_RESULT_BYTES,
        })
    }

    pub(crate) fn input(&mut self) -> mlua::Result<mlua::Value> {
        self.lua_value(self.object)
    }

    fn lua_value(&mut self, value: &'a Value) -> mlua::Result<mlua::Value> {
        let table = match value {
            Value::Null => return Ok(mlua::Nil),
            Value::Bool(truth) => return Ok(mlua::Value::Boolean(*truth)),
            Value::Number(n) => return Ok(mlua::Value::Number(n.as_f64().unwrap_or_default())),
            Value::String(text) => return self.lua.create_string(text).map(mlua::Value::String),
            Value::Array(items) => {
                // A hole would cut `ipairs` short.
                let table = self.lua.create_table_with_capacity(items.len(), 0)?;
                for item in items.iter().filter(|item| !item.is_null()) {
                    table.raw_push(self.lua_value(item)?)?;
                }
                table
            }
            Value::Object(map) => {
                let table = self.lua.create_table_with_capacity(0, map.len())?;
                for (key, item) in map {
                    table.raw_set(key.as_str(), self.lua_value(item)?)?;
                }
                table
            }
        };
        self.origins.insert(table.to_pointer(), value);
        self.kept.raw_push(&table)?;
        Ok(mlua::Value::Table(table))
    }

    pub(crate) fn output(&mut self, result: mlua::Value) -> Result<Value, Error> {
        self.json(result, &Value::Null, 0)
    }

    /// `like` is what stood at this place in the input, if anything.
    fn json(&mut self, value: mlua::Value, like: &'a Value, depth: usize) -> Result<Value, Error> {
        self.charge(BYTES_PER_VALUE)?;
        match value {
            mlua::Value::Nil => Ok(Value::Null),
            mlua::Value::Boolean(truth) => Ok(truth.into()),
            mlua::Value::Integer(int) if like.as_f64() != Some(int as f64) => Ok(int.into()),
            mlua::Value::Integer(_) => Ok(like.clone()),
            mlua::Value::Number(float) if like.as_f64() == Some(float) => Ok(like.clone()),
            mlua::Value::Number(float) => Number::from_f64(float)
                .map(Value::Number)
                .ok_or_else(|| bad("a number that is infinite or not a number")),
            mlua::Value::String(text) => self.text(&text).map(Value::String),
            mlua::Value::Table(_) if depth == MAX_DEPTH => Err(bad(format!(
                "a table that holds itself, or is nested over {MAX_DEPTH} deep"
            ))),
            mlua::Value::Table(table) => self.table(&table, like, depth + 1),
            other => Err(bad(format!("a {}, which is not data", other.type_name()))),
        }
    }

    fn table(&mut self, table: &Table, like: &'a Value, depth: usize) -> Result<Value, Error> {
        let origin = self.origins.get(&table.to_pointer()).copied();
        let like = match origin {
            Some(origin) => origin,
            None if like.is_null() && self.copies_the_object(table) => self.object,
            None => like,
        };
        let earlier_items: Vec<_> = (like.as_array().into_iter().flatten())
            .filter(|item| !item.is_null())
            .collect();
        self.charge(earlier_items.len())?;
        let (mut items, mut map) = (Vec::new(), Map::new());
        for entry in table.pairs::<mlua::Value, mlua::Value>() {
            match entry.map_err(|_| Error::TooMuchMemory)? {
                (mlua::Value::Integer(index @ 1..), item) => {
                    let like = earlier_items.get(index as usize - 1).copied();
                    items.push((index, self.json(item, like.unwrap_or(&Value::Null), depth)?));
                }
                (mlua::Value::String(key), item) => {
                    let key = self.text(&key)?;
                    let (fresh, like) = (like[&key].is_null(), &like[&key]);
                    let mut item = self.json(item, like, depth)?;
                    if fresh && MAP_FIELDS.contains(&&*key) && item == Value::Array(Vec::new()) {
                        item = Map::new().into();
                    }
                    map.insert(key, item);
                }
                _ => {
                    return Err(bad(
                        "a table with a key that is neither text nor a position",
                    ));
                }
            }
        }
        if items.is_empty() && (!map.is_empty() || like.is_object()) {
            let entries = origin.and_then(Value::as_object).into_iter().flatten();
            for (key, _) in entries.filter(|(_, item)| item.is_null()) {
                self.charge(key.len() + BYTES_PER_VALUE)?;
                map.entry(key).or_insert(Value::Null);
            }
            return Ok(map.into());
        }
        items.sort_by_key(|(index, _)| *index);
        if !map.is_empty() || (items.iter().zip(1..)).any(|((index, _), due)| *index != due) {
            return Err(bad("a list with gaps or with named keys"));
        }
        let items: Vec<_> = items.into_iter().map(|(_, item)| item).collect();
        match like.as_array() {
            Some(earlier) if earlier.len() > items.len() && items.iter().eq(earlier_items) => {
                self.charge(earlier.len() * BYTES_PER_VALUE)?;
                Ok(like.clone())
            }
            _ => Ok(items.into()),
        }
    }

    fn copies_the_object(&self, table: &Table) -> bool {
        ["apiVersion", "kind"].into_iter().all(|field| {
            let ours = table.raw_get::<mlua::LuaString>(field);
            ours.is_ok_and(|ours| self.object[field].as_str().is_some_and(|text| ours == text))
        })
    }

    fn text(&mut self, text: &mlua::LuaString) -> Result<String, Error> {
        self.charge(text.as_bytes().len())?;
        Ok(text.to_string_lossy())
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Error> {
        self.bytes_left = (self.bytes_left.checked_sub(bytes)).ok_or(Error::TooMuchMemory)?;
        Ok(())
    }
}

fn bad(what: impl Into<String>) -> Error {
    Error::BadResult(what.into())
}
