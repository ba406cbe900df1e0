package addon_test

import (
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"github.com/fitout-dev/fitout/addon"
)

// This also restores an add-on as a backup tool would: every UID is new.
func TestFormat1(t *testing.T) {
	t.Parallel()
	w := &world{T: t, ns: "fixture", name: "app", admin: dynamic.NewForConfigOrDie(cluster.Config)}
	w = w.via(cluster.Config)
	w.create(namespace("$NS"))
	w.named("setup").apply(configMap("setup", ""))
	stored, err := os.ReadFile("testdata/format-1.yaml")
	w.must(err)
	for _, manifest := range strings.Split(string(stored), "---\n")[1:] {
		u := w.parse(manifest)
		_, err := w.resource(u.GetKind(), u.GetNamespace()).Create(t.Context(), u, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
		w.must(err)
	}
	history, err := w.engine.History(t.Context(), w.name)
	w.must(err)
	w.equal("revisions", 2, len(history))

	// What the second revision was applied from.
	w.ignore = []addon.Ignore{{Kind: "ConfigMap", Path: "data.theirs"}}
	second := list(configMap("conf", "a: two, theirs: x"), secret("token", "t: two"),
		workload{container: "envFrom: [{configMapRef: {name: conf}}, {secretRef: {name: token}}]"}.String())
	// The hashes are part of the format: an upgrade of fitout must roll no pod.
	// Only the ownership of fields, which went to whoever restored them, is repaired.
	result := w.converges(second, "repaired ConfigMap/conf", "repaired Secret/token", "repaired Deployment/web", "released Secret/key")
	w.equal("revision", int64(2), result.Revision)
	w.has("Deployment/web", ".metadata.generation", "1")

	w.edit("ConfigMap/conf", `{data: {theirs: mine}}`)
	_, err = w.engine.Rollback(t.Context(), w.name, 1, w.with(adopt).opts)
	w.must(err)
	w.has("ConfigMap/conf", ".data", `{"a":"one","theirs":"mine"}`)
	w.has("Secret/token", ".data.t", "b25l")
}
