package manifest_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fitout-dev/fitout/internal/object"
	"github.com/fitout-dev/fitout/internal/render/input"
	"github.com/fitout-dev/fitout/internal/render/manifest"
)

// secret stands for a value that no message may quote.
const secret = "hunter2"

func file(text string) input.File {
	return input.File{Name: "f", Data: []byte(text)}
}

// inYAML returns an object of four lines.
func inYAML(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata:\n  name: " + name + "\n"
}

func inJSON(name string) string {
	return `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "` + name + `"}}`
}

func origins(objects []object.Object) string {
	var all []string
	for _, o := range objects {
		all = append(all, o.GetName()+" at "+o.Origin)
	}
	return strings.Join(all, ", ")
}

func checkError(t *testing.T, err error, prefix string) {
	t.Helper()
	if err == nil || !strings.HasPrefix(err.Error(), prefix) {
		t.Fatalf("got error %v\nwant one that starts with %s", err, prefix)
	}
	if strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "\n") {
		t.Errorf("the error quotes a value or has several lines: %v", err)
	}
}

func TestRead(t *testing.T) {
	a, b := inYAML("a"), inYAML("b")
	for _, tt := range []struct{ name, text, want string }{
		{"empty", "", ""},
		{"only empty documents", "# c\n---\n---\nnull\n--- {}\n--- []\n", ""},
		{"two documents", a + "---\n" + b, "a at f:1, b at f:6"},
		{"no final newline", strings.TrimSpace(a), "a at f:1"},
		{"comments", "# c\n--- # c\n\n# c\n" + a + "---#c\n" + b + "---", "a at f:5, b at f:10"},
		{"end markers", a + "...\n" + b + "...\n---\n", "a at f:1, b at f:6"},
		{"directive", "%YAML 1.2\n---\n" + a, "a at f:3"},
		{"marks of joined files", a + "---\n\uFEFF" + b + "\uFEFF---\n" + inJSON("c"), "a at f:1, b at f:6, c at f:11"},
		{"marker in a block", a + "x: |\n  ---\n  ...\n---x: 1\n", "a at f:1"},
		{"on the marker's line", "--- " + inJSON("a") + "\n---\t" + inJSON("b"), "a at f:1, b at f:2"},
		{"concatenated JSON", "\n" + inJSON("a") + inJSON(`}\"`) + "\n\n" + inJSON("c"), `a at f:2, }" at f:2, c at f:4`},
		{"JSON and a comment", inJSON("a") + " # c\n", "a at f:1"},
		{"flow style", "{apiVersion: v1, kind: Secret, metadata: {name: a}}", "a at f:1"},
		{"array", "[" + inJSON("a") + ", null, " + inJSON("b") + "]", "a at f:1: [0], b at f:1: [2]"},
		{"list", "apiVersion: v1\nkind: List\nitems:\n- " + inJSON("a"), "a at f:1: items[0]"},
		{"list of any kind", "apiVersion: x/v1\nkind: Box\nitems:\n- " + inJSON("a"), "a at f:1: items[0]"},
		{"empty lists", "apiVersion: v1\nkind: List\nitems: []\n---\napiVersion: v1\nkind: PodList\nitems: null", ""},
		{"an object whose kind ends in List", "apiVersion: x/v1\nkind: AllowList\nmetadata: {name: a}", "a at f:1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			objects, err := manifest.Read(t.Context(), file(tt.text), new(input.Budget))
			if got := origins(objects); err != nil || got != tt.want {
				t.Errorf("got %q, %v; want %q", got, err, tt.want)
			}
		})
	}
}

func aliasBomb() string {
	text := "a0: &a0 [x, x]\n"
	for i := 1; i < 100; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	return text
}

func TestReadErrors(t *testing.T) {
	// Each text is the second document of its file, and starts on line 6.
	for _, tt := range []struct{ name, text, want string }{
		{"no kind", "apiVersion: v1\nmetadata: {}", "f:6: not a Kubernetes object: it has no kind;"},
		{"no apiVersion", "kind: Secret", "f:6: not a Kubernetes object: it has no apiVersion;"},
		{"neither", "a: {}", "f:6: not a Kubernetes object: it has no apiVersion and no kind;"},
		{"bad item", "apiVersion: v1\nkind: List\nitems: [{a: {}}]", "f:6: items[0]: not a Kubernetes object"},
		{"object that would vanish", inYAML("b") + "items: []", "f:6: the empty field items"},
		{"scalar", secret, "f:6: found a string where"},
		{"duplicate key", "a: 1\nb: 2\na: " + secret, `f:8: the key "a" appears twice`},
		{"duplicate key, spelled differently", "1: a\n'1': b", `f:7: the key "1" appears twice`},
		{"indentation", "a:\n  b: 1\n  c:\n    d: 1\n   e: " + secret + "\nf: 1\n", "f:10: invalid YAML: did not find expected key"},
		{"tab", "a:\n  b: 1\n\tc: 2\nd: 1\n", "f:8: invalid YAML: found a tab"},
		{"open quote", "a: 1\nb: \"" + secret + "\nc: 1\nd: 1\n", "f:7: invalid YAML: found unexpected end of stream"},
		{"colon", "a: b: " + secret + "\nc: 1", "f:6: invalid YAML: mapping values are not allowed"},
		{"control character", "a: 1\nb: \x01\nc: 1", "f:7: invalid YAML: control characters"},
		{"text after a flow map", "{a: 1}\n{b: 2}", "f:7: invalid YAML"},
		{"asterisk", "a: 1\nb: *" + secret + "\nc: 1", "f:7: an alias has no anchor"},
		{"exclamation mark", "a: !" + secret, "f:6: unknown tag"},
		{"wrong tag", "a: !!int " + secret, "f:6: the value does not fit its tag !!int"},
		{"binary", "a: !!binary /w==", "f:6: the !!binary value is not text"},
		{"infinity", "a: .inf", "f:6: the number is not finite"},
		{"null key", "~: " + secret, "f:6: a key is null"},
		{"template", "a: {{ " + secret + " }}", "f:6: a key is a map or a list"},
		{"merged scalar", "<<: " + secret, "f:6: only maps can be merged"},
		{"two merges", "<<: {}\n<<: {}", "f:7: the key << appears twice"},
		{"alias cycle", "a: &a\n  b: *a", "f:7: an alias is inside its own anchor"},
		{"JSON syntax", "{\n\"a\": 1\n\"b\": \"" + secret + "\"}", "f:8: invalid JSON: unexpected character after object key:value pair"},
		{"JSON cut short", inJSON("b") + "\n{\n\"a\": [", "f:8: invalid JSON: unexpected end"},
		{"JSON comment", "// c\n" + inJSON("b"), "f:6: JSON and YAML have no // comments"},
		{"JSON duplicate", `{"a": {"b": 1, "b": "` + secret + `"}}`, `f:6: duplicate field "a.b"`},
		{"JSON number", `{"a": 1e999}`, "f:6: a number is too large"},
		{"first of many faults", strings.Repeat("a: .nan\n---\n", 500), "f:6: the number is not finite"},

		{"alias bomb", aliasBomb(), "f:27: aliases expand the document past the limit"},
		{"aliases of a large string", "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 20) + "]", "f:7: aliases expand"},
		{"deep JSON", strings.Repeat("[", 1e6), "f:6: nested deeper than the limit"},
		{"deep YAML", strings.Repeat("- ", 201) + "a", "f:6: nested deeper than the limit"},
		{"YAML too deep to parse", strings.Repeat("- ", 20_000), "f:6: nested deeper than the limit"},
		{"large document", strings.Repeat("a", 16<<20+1), "f:6: the document is larger than the limit"},
		{"many values", "[" + strings.Repeat("0,", input.MaxValues) + "0]", "f:6: the source has more than the limit"},
		{"many documents", strings.Repeat("---\n", 200_000), "f: more than the limit of 200000 documents"},
		{"many JSON documents", strings.Repeat("[]", 200_001), "f: more than the limit of 200000 documents"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, err := manifest.Read(t.Context(), file(inYAML("a")+"---\n"+tt.text), new(input.Budget))
			checkError(t, err, tt.want)
		})
	}
}

func TestAliasesCountTowardsTheTotal(t *testing.T) {
	document := "a: &a " + strings.Repeat("x", 10_000) + "\nb: [" + strings.Repeat("*a,", 1000) + "]\n---\n"
	_, err := manifest.Decode(t.Context(), file(strings.Repeat(document, 30)), new(input.Budget))
	checkError(t, err, "f: the source is larger than the limit")
}

func TestMergeKeys(t *testing.T) {
	documents, err := manifest.Decode(t.Context(), file(`
one: &one {a: 1, b: 1, inner: {}}
two: &two {b: 2, c: 2}
after: {<<: *two, c: 3}
before: {c: 3, <<: *two}
both: {<<: [*one, *two]}
quoted: {"<<": *two}
`), new(input.Budget))
	if err != nil {
		t.Fatal(err)
	}
	got := documents[0].Value.(map[string]any)
	object.Map(got, "one", "inner")["edit"] = "must not show in the aliases"
	for key, want := range map[string]map[string]any{
		"after":  {"b": int64(2), "c": int64(3)},
		"before": {"b": int64(2), "c": int64(3)},
		"both":   {"a": int64(1), "b": int64(1), "c": int64(2), "inner": map[string]any{}},
		"quoted": {"<<": got["two"]},
	} {
		if diff := cmp.Diff(want, got[key]); diff != "" {
			t.Errorf("%s (-want +got):\n%s", key, diff)
		}
	}
}

func TestReadOutput(t *testing.T) {
	output := fmt.Sprintf(`{"z": [[%s], null], "a.b": {"kind": {"y": %s, "X": %s}, "empty": {}}}`, inJSON("a"), inJSON("b"), inJSON("c"))
	objects, err := manifest.ReadOutput(file(output), new(input.Budget))
	want := `c at f: ["a.b"].kind.X, b at f: ["a.b"].kind.y, a at f: z[0][0]`
	if got := origins(objects); err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}

	for output, want := range map[string]string{
		`"` + secret + `"`:                 "f: found a string where",
		`{"a": {"b": ["` + secret + `"]}}`: "f: a.b[0]: found a string where",
		`{"a": true}`:                      "f: a: found a boolean where",
		`{"a": 1.5}`:                       "f: a: found a number where",
		`{"a": {"kind": "Secret", "data": {"k": "v"}}}`:     "f: a: not a Kubernetes object: it has no apiVersion;",
		strings.Repeat("[", 201) + strings.Repeat("]", 201): "f: nested deeper than the limit",
	} {
		_, err := manifest.ReadOutput(file(output), new(input.Budget))
		checkError(t, err, want)
	}
}

func TestReadCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := manifest.Read(ctx, file(inYAML("a")), new(input.Budget)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
