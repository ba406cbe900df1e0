package jsonnet

import "regexp"

// rewordings replace those of go-jsonnet's messages that quote a value, which
// may be a secret, or that leave the next step unsaid. They are compiled on use,
// so that only a failed run pays for them.
var rewordings = []struct{ pattern, replacement string }{
	{`(?s)\((?:STRING_\w+|VERBATIM_STRING_\w+), ".*"\)`, "a string"},
	{`\(NUMBER, ".*"\)`, "a number"},
	{`(?s)^.*(Unknown escape sequence in string literal|escape sequence was malformed).*`, `invalid escape sequence in a string; write \\ for a backslash`},
	{`(?s)^.* is not a base (\d+) integer$`, "the string is not a base $1 integer"},
	{`^(failed to parse YAML): [\w ]+: yaml: (line \d+: .*)$`, "$1: $2"},
	{`(?s)^(failed to parse YAML): .*`, "$1; kubecfg.parseYaml tells the line and the cause"},
	{`^(failed to parse JSON): invalid character '.+?' `, "$1: unexpected character "},
	{`^(failed to parse JSON): json: cannot unmarshal number.*`, "$1: a number is too large"},
	{`^(base64 encountered invalid codepoint value).*`, "$1; pass the string through std.encodeUTF8 first"},
	{`(?s)^(Assertion failed)\. .* != .*`, "$1: the arguments of std.assertEqual differ; show them with std.trace"},

	{`^max stack frames exceeded\.$`, "recursion is too deep; look for a function, field or import that refers to itself"},
	{`^Undefined external variable: (.*)$`, "the external variable $1 is not set; pass --ext-str $1=VALUE"},
	{`^Missing argument: (.*)$`, "the argument $1 is missing; pass it in the call, or to a top-level function with --tla-str $1=VALUE"},
	{`^couldn't manifest function as JSON$`, "found a function in the output; call it, or hide its field with ::"},
}

func reword(cause string) string {
	for _, r := range rewordings {
		if re := regexp.MustCompile(r.pattern); re.MatchString(cause) {
			return re.ReplaceAllString(cause, r.replacement)
		}
	}
	return cause
}
