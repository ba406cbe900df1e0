package manifest_test

import (
	"context"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/json"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/fitout-dev/fitout/internal/render/input"
	"github.com/fitout-dev/fitout/internal/render/manifest"
)

func TestMain(m *testing.M) {
	// A default, which -rapid.seed overrides.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// checkAsKubectl compares our reading of one document with kubectl's.
func checkAsKubectl(t rapid.TB, text string) {
	t.Helper()
	converted, err := kubeyaml.ToJSON([]byte(text))
	if err != nil {
		t.Fatalf("kubectl on %q: %v", text, err)
	}
	var want any
	if err := json.Unmarshal(converted, &want); err != nil {
		t.Fatalf("kubectl on %q: %v", text, err)
	}
	got, err := manifest.Decode(context.Background(), file(text), new(input.Budget))
	if err != nil || len(got) != 1 {
		t.Fatalf("%q: got %v, %v", text, got, err)
	}
	if diff := cmp.Diff(want, got[0].Value); diff != "" {
		t.Errorf("%q (-kubectl +ours):\n%s", text, diff)
	}
}

func TestScalarsAsKubectl(t *testing.T) {
	for scalar := range strings.SplitSeq(`y|N|yes|No|ON|off|oN|True|tRUE|"yes"|'on'|!!str no|!!bool yes|=|`+
		`0|-0|+1|010|0644|089|0o17|0x1F|0b11|1_000|1:30|9223372036854775807|!!int "7"|!!str 7|`+
		`1.0|1.10|.5|1e3|1e-3|1.2.3|!!float 1|2001-01-01|2001-01-01T10:00:00Z|!!binary aGk=|"é\U0001F600"`, "|") {
		checkAsKubectl(t, "key: "+scalar)
		checkAsKubectl(t, scalar+": value")
	}
	for _, value := range []string{"", "~", "Null", "<<", "1e30", "18446744073709551615", "|\n yes\n", ">-\n a\n b\n"} {
		checkAsKubectl(t, "key: "+value)
	}
}

func values(depth int) *rapid.Generator[any] {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("-.#:'\"\\{}[],*&!%|> \n\tyno01eé")), 0, 6, -1)
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Float64Range(-1e6, 1e6).AsAny(), text.AsAny(),
	}
	if depth > 0 {
		inner := values(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(text, inner, 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

func TestDocumentsAsKubectl(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document := map[string]any{"a": values(3).Draw(t, "a"), "b": values(3).Draw(t, "b")}
		for _, marshal := range []func(any) ([]byte, error){json.Marshal, yaml.Marshal} {
			text, err := marshal(document)
			if err != nil {
				t.Fatal(err)
			}
			checkAsKubectl(t, string(text))
		}
	})
}
