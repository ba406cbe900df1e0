// The functions that programs written for kubecfg expect.

local isList(o) = o.apiVersion == 'v1' && o.kind == 'List';
local notAnObject(caller, o) = error '%s found a %s where a Kubernetes object should be; remove it, or hide its field with ::' % [caller, std.type(o)];

// Returns [the value at keys], or [] if there is none, since null is a value too.
local find(value, keys, hidden) = std.foldl(
  function(found, key) [v[key] for v in found if std.isObject(v) && std.objectHasEx(v, key, hidden)],
  keys,
  [value],
);

// std.objectHas lists all fields on each call, which is slow on a large index.
local has(index, key) = (index { found:: key in super }).found;

// Adds o to nested maps. It avoids +:, which would cost a stack frame for each
// object added before.
local insert(index, keys, o) =
  local key = keys[0];
  if std.length(keys) == 1 then
    assert !has(index, key) : '%s %s appears twice; remove or rename one' % [o.kind, o.metadata.name];
    index { [key]: o }
  else
    local inner = insert(if has(index, key) then index[key] else {}, keys[1:], o);
    assert std.isObject(inner);  // finds a duplicate now, even if nothing reads it
    index { [key]: inner };

{
  parseJson:: std.native('parseJson'),
  parseYaml:: std.native('parseYaml'),
  manifestJson(value, indent=4):: std.native('manifestJson')(value, indent),
  manifestYaml:: std.native('manifestYaml'),
  escapeStringRegex:: std.native('escapeStringRegex'),
  regexMatch:: std.native('regexMatch'),
  regexSubst:: std.native('regexSubst'),
  validateJSONSchema:: std.native('validateJSONSchema'),

  isK8sObject(o):: std.isObject(o) && std.objectHas(o, 'apiVersion') && std.objectHas(o, 'kind'),

  deepMap(func, o)::
    if o == null then null
    else if $.isK8sObject(o) then
      if isList(o) then o { items: $.deepMap(func, o.items) } else func(o)
    else if std.isObject(o) then { [key]: $.deepMap(func, o[key]) for key in std.objectFields(o) }
    else if std.isArray(o) then [$.deepMap(func, item) for item in o]
    else notAnObject('deepMap', o),

  fold(func, o, init)::
    if o == null then init
    else if $.isK8sObject(o) then
      if isList(o) then $.fold(func, o.items, init) else func(init, o)
    else if std.isObject(o) then $.fold(func, std.objectValues(o), init)
    else if std.isArray(o) then std.foldl(function(acc, item) $.fold(func, item, acc), o, init)
    else notAnObject('fold', o),

  layouts:: {
    local gvk(o) = o.apiVersion + '.' + o.kind,
    gvkName(accum, o):: insert(accum, [gvk(o), o.metadata.name], o),
    gvkNsName(accum, o):: insert(accum, [gvk(o), std.get(o.metadata, 'namespace', '_'), o.metadata.name], o),
  },

  toOverlay(v)::
    if std.isObject(v) then
      { [key]: v[key] for key in std.objectFields(v) if !std.isObject(v[key]) } +
      { [key]+: $.toOverlay(v[key]) for key in std.objectFields(v) if std.isObject(v[key]) }
    else v,

  getPath(obj, path, default=null, inc_hidden=true)::
    local found = find(obj, std.split(path, '.'), inc_hidden);
    if std.length(found) > 0 then found[0] else default,
  objectHasPath(obj, path, inc_hidden=false):: std.length(find(obj, std.split(path, '.'), inc_hidden)) > 0,
  objectHasPathAll(obj, path):: $.objectHasPath(obj, path, inc_hidden=true),
}
