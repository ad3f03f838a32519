-- Builds the globals that a user's script sees. Only what is named here is reachable. A library
-- function that could run long in C, where the budget is not checked, is replaced.

local host = ...
local pcall, next, type, error, rawlen, rawget = pcall, next, type, error, rawlen, rawget
local concat, sort, unpack, sub = table.concat, table.sort, table.unpack, string.sub

local function pick(library, names)
  local picked = {}
  for name in string.gmatch(names, "%S+") do picked[name] = library[name] end
  return picked
end

local function expect(kind, value, name)
  if kind == "string" and type(value) == "number" then return tostring(value) end
  if type(value) ~= kind then
    error("bad argument to '" .. name .. "' (" .. kind .. " expected, got " .. type(value) .. ")")
  end
  return value
end

local env = pick(_G, [[
  assert error getmetatable ipairs next rawequal rawget rawlen rawset select tonumber tostring type
]])
env._G, env.unpack = env, unpack
function env.print() end

local function caught(ok, ...)
  if not ok then host.rethrow_overrun((...)) end
  return ok, ...
end

function env.pcall(...) return caught(pcall(...)) end

-- Lua's own xpcall can run the handler with the budget's hook switched off.
function env.xpcall(body, handler, ...)
  local function handle(ok, ...)
    if ok then return true, ... end
    return false, handler((...))
  end
  return handle(caught(pcall(body, ...)))
end

-- So does a finalizer.
function env.setmetatable(t, meta)
  if type(meta) == "table" and rawget(meta, "__gc") ~= nil then error("__gc is not supported") end
  return setmetatable(t, meta)
end

local function key_order(a, b)
  local kind, other = type(a), type(b)
  if kind ~= other then return kind < other end
  return (kind == "string" or kind == "number") and a < b
end

-- Lua's order changes from run to run, and a message built in it would rewrite a status each time.
function env.pairs(t)
  local keys, count, in_order = {}, 0, true
  for key in next, expect("table", t, "pairs") do
    count = count + 1
    keys[count], in_order = key, in_order and key == count
  end
  if not in_order then sort(keys, key_order) end
  local at = 0
  return function()
    while at < count do
      at = at + 1
      local value = rawget(t, keys[at])
      if value ~= nil then return keys[at], value end
    end
  end, t, nil
end

env.table = pick(table, "concat maxn pack unpack")

function env.table.getn(t) return rawlen(expect("table", t, "getn")) end

function env.table.insert(t, ...)
  local last = rawlen(expect("table", t, "insert")) + 1
  local at, value = ...
  if select("#", ...) < 2 then at, value = last, at end
  for i = last, at + 1, -1 do t[i] = t[i - 1] end
  t[at] = value
end

function env.table.remove(t, at)
  local last = rawlen(expect("table", t, "remove"))
  at = at or last
  if at < 1 or at > last then return nil end
  local value = t[at]
  for i = at, last do t[i] = t[i + 1] end
  return value
end

function env.table.sort(t, before)
  sort(t, function(a, b)
    if before then return before(a, b) end
    return a < b
  end)
end

env.os = { difftime = os.difftime }
function env.os.time(date) return date and os.time(date) or host.now end
function env.os.date(format, time) return os.date(format or "%c", time or host.now) end

function env.require(name)
  if type(env[name]) ~= "table" then error("module '" .. tostring(name) .. "' is not available") end
  return env[name]
end

getmetatable("").__index = nil
if not host.open then return env end

env.math = pick(math, [[
  abs acos asin atan atan2 ceil cos cosh deg exp floor fmod frexp huge ldexp log max min modf pi pow
  rad random sin sinh sqrt tan tanh
]])
env.math.mod = math.fmod
function env.math.log10(x) return math.log(x, 10) end
function env.math.randomseed() end

local text = pick(string, "byte char format len lower reverse sub upper")
env.string, getmetatable("").__index = text, text

function text.rep(s, count, separator)
  if s == "" and (separator or "") == "" then return "" end
  return string.rep(s, count, separator)
end

-- These get a match as the host gives it: its first and last position, then its captures.
local function captures(s, first, last, ...)
  if not first then return nil end
  if ... == nil then return sub(s, first, last) end
  return ...
end

local function replacement(with, s, first, last, ...)
  if type(with) == "function" then return with(captures(s, first, last, ...)) end
  if type(with) == "table" then return with[(captures(s, first, last, ...))] end
  local groups = { [0] = sub(s, first, last), captures(s, first, last, ...) }
  return (string.gsub(with, "%%(.?)", function(c)
    host.spend(1)
    if not tonumber(c) then return c end
    return groups[tonumber(c)] or error("invalid capture index in replacement string")
  end))
end

function text.find(s, pattern, from, plain)
  s, pattern = expect("string", s, "find"), expect("string", pattern, "find")
  return host.find(s, pattern, from or 1, plain and "plain" or "find")
end

function text.match(s, pattern, from)
  s, pattern = expect("string", s, "match"), expect("string", pattern, "match")
  return captures(s, host.find(s, pattern, from or 1, "match"))
end

function text.gmatch(s, pattern)
  s, pattern = expect("string", s, "gmatch"), expect("string", pattern, "gmatch")
  local from = 1
  local function advance(first, last, ...)
    if first then from = math.max(first, last) + 1 end
    return captures(s, first, last, ...)
  end
  return function() return advance(host.find(s, pattern, from, "unanchored")) end
end
text.gfind = text.gmatch

function text.gsub(s, pattern, with, limit)
  s, pattern = expect("string", s, "gsub"), expect("string", pattern, "gsub")
  local parts, copied, from, count = {}, 0, 1, 0
  while count < (limit or math.huge) do
    local found = { host.find(s, pattern, from, "match") }
    local first, last = found[1], found[2]
    if not first then break end
    parts[#parts + 1] = sub(s, copied + 1, first - 1)
    parts[#parts + 1] = replacement(with, s, unpack(found)) or sub(s, first, last)
    copied, from, count = last, math.max(first, last) + 1, count + 1
    if sub(pattern, 1, 1) == "^" then break end
  end
  return concat(parts) .. sub(s, copied + 1), count
end

return env
