package manifest_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/fitout-dev/fitout/internal/render/input"
	"github.com/fitout-dev/fitout/internal/render/manifest"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		inYAML("a") + "--- # c\n" + inJSON("b") + inJSON("c") + "\n...\n",
		inYAML("a") + "x: &x {a: !!binary aGk=, 1.5: [yes, 0x1]}\ny: {<<: *x, a: 2001-01-01}\n",
		"%YAML 1.1\n---\napiVersion: v1\nkind: List\nitems:\n- " + inJSON("a"),
		"\xff\xfea\x00:\x00",
		aliasBomb(),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		text, err := file(data).Text()
		if err != nil {
			checkPosition(t, err)
			return
		}
		objects, err := manifest.Read(t.Context(), text, new(input.Budget))
		if err != nil {
			checkPosition(t, err)
		}
		for _, o := range objects {
			// The copy panics on any type that an unstructured object may not hold.
			if _, err := json.Marshal(runtime.DeepCopyJSON(o.Object)); err != nil {
				t.Errorf("%s cannot be sent: %v", o.Origin, err)
			}
		}
	})
}

func checkPosition(t *testing.T, err error) {
	t.Helper()
	if !strings.HasPrefix(err.Error(), "f:") {
		t.Errorf("the error names no file: %v", err)
	}
}
