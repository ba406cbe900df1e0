package addon_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/addon"
)

func TestRollback(t *testing.T) {
	w := newWorld(t)
	_, err := w.engine.Rollback(t.Context(), w.name, 0, w.opts)
	w.failed(err, "no such add-on")
	first := list(crd(size), widget("one", "size: 1"), configMap("conf", "a: one"), mounting("conf", ""), secret("old", "a: b"))
	w.apply(first...)
	_, err = w.engine.Rollback(t.Context(), w.name, 0, w.opts)
	w.failed(err, "no earlier revision")
	first[0] = crd(size + ", colour: {type: string}")
	w.apply(first[0], widget("one", "size: 2"), configMap("conf", "a: two"), mounting("conf", ""), secret("new", ""))

	result, err := w.engine.Rollback(t.Context(), w.name, 0, w.opts)
	w.must(err)
	w.changed(result, "updated Widget/one", "updated ConfigMap/conf", "updated Deployment/web", "created Secret/old", "deleted Secret/new")
	w.has("Secret/old", ".data.a", "Yg==")
	w.settled(first...) // the first revision, with the second's CRD

	history, err := w.engine.History(t.Context(), w.name)
	w.must(err)
	if last := history[len(history)-1]; len(history) != 3 || last.Number != 3 || last.RollbackTo != 1 || last.Objects != len(first) {
		t.Errorf("history: %+v", history)
	}
}

func TestRevisionsAreBounded(t *testing.T) {
	w := newWorld(t)
	for i := range 12 {
		w.apply(configMap("conf", fmt.Sprint("a: v", i+1)))
	}
	w.has(w.record(), ".spec.history[*].number", "3 4 5 6 7 8 9 10 11 12")
	w.holdsExactly("ConfigMap/conf")
	_, err := w.engine.Rollback(t.Context(), w.name, 2, w.opts)
	w.failed(err, "no revision 2")
	_, err = w.engine.Rollback(t.Context(), w.name, 3, w.opts)
	w.must(err)
	w.has("ConfigMap/conf", ".data.a", "v3")
}

func TestRevisionLargerThanASecret(t *testing.T) {
	w := newWorld(t)
	random := rand.NewChaCha8([32]byte{})
	var objects []string
	for i := range 4 {
		noise := make([]byte, 500<<10) // which does not compress
		_, _ = random.Read(noise)
		objects = append(objects, configMap(fmt.Sprint("big", i), "noise: "+base64.StdEncoding.EncodeToString(noise)))
	}
	w.apply(objects...)
	w.has(w.record(), ".spec.history[0].content.chunks", "3")
	before := w.field("ConfigMap/big3", ".data.noise")
	w.apply(objects[0])
	_, err := w.engine.Rollback(t.Context(), w.name, 1, w.opts)
	w.must(err)
	if w.field("ConfigMap/big3", ".data.noise") != before {
		t.Error("the content did not survive")
	}
}

func TestDamagedOrNewerStateChangesNothing(t *testing.T) {
	inventory := func(w *world) string {
		return "Secret/" + w.state() + "/" + w.field(w.record(), ".spec.inventory.name") + ".0"
	}
	replaceInventory := func(data string) func(*world) {
		return func(w *world) {
			ref := inventory(w)
			w.remove(ref)
			w.create(in(w.state(), secret(ref[strings.LastIndex(ref, "/")+1:], data)))
		}
	}
	for name, test := range map[string]struct {
		damage func(*world)
		want   string
	}{
		"missing":      {func(w *world) { w.remove(inventory(w)) }, "the inventory of app is damaged: the Secret"},
		"altered":      {replaceInventory(`format: "1", chunk: x`), "do not match their digest"},
		"newer blob":   {replaceInventory(`format: "2"`), "it has format 2, and this fitout reads format 1; upgrade fitout"},
		"newer record": {func(w *world) { w.edit(w.record(), `{spec: {format: 2}}`) }, "upgrade fitout"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			a := configMap("a", "")
			w.apply(a, configMap("b", ""))
			test.damage(w)
			w.refuses(list(a), test.want)
			_, err := w.engine.Delete(t.Context(), w.name, w.opts)
			w.failed(err, test.want)
			w.wroteNothing()

			// The way out that the message names.
			w.remove(w.record())
			w.converges(list(a))
			w.exist("ConfigMap/b")
		})
	}
}

func TestList(t *testing.T) {
	w := newWorld(t)
	for _, want := range [][]string{nil, {"b"}, {"a", "b"}} {
		if want != nil {
			w.named(want[0]).apply(configMap(want[0], ""))
		}
		got, err := w.engine.List(t.Context())
		w.must(err)
		w.equal("names", want, got)
	}
}

func TestProgressReportsEachObjectOnce(t *testing.T) {
	w := newWorld(t)
	w.apply(configMap("same", ""), configMap("dropped", ""), volume)
	reported := &addon.Result{}
	result := w.with(func(o *addon.Options) {
		o.Progress.Changed = func(c addon.Change) { reported.Changes = append(reported.Changes, c) }
	}).apply(configMap("same", ""), configMap("added", ""))
	w.changed(reported, "created ConfigMap/added", "deleted ConfigMap/dropped", "kept PersistentVolume/$NS")
	w.equal("count", len(result.Changes), len(reported.Changes))
}
