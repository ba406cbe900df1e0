package plan_test

import (
	"encoding/json"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

var (
	us       = plan.Owner{StateNamespace: "state", Name: "us"}
	settings = object.NewID(object.ConfigMap, "ns", "settings")
)

func write(manager string, operation metav1.ManagedFieldsOperationType, second int64, fields string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: operation, APIVersion: "v1",
		Time: &metav1.Time{Time: time.Unix(second, 0)}, FieldsV1: metav1.NewFieldsV1(fields),
	}
}

func ourApply(second int64, fields string) metav1.ManagedFieldsEntry {
	return write(v1alpha1.FieldManager, metav1.ManagedFieldsOperationApply, second, fields)
}

func TestOwnership(t *testing.T) {
	applied := func(uid types.UID, by plan.Owner) metav1.ObjectMeta {
		return metav1.ObjectMeta{UID: uid, Labels: by.Labels(), ManagedFields: []metav1.ManagedFieldsEntry{ourApply(1, "{}")}}
	}
	entry := func(state plan.State, uid types.UID) *plan.Entry { return &plan.Entry{State: state, UID: uid} }
	var (
		bare         = metav1.ObjectMeta{UID: "1"}
		copiedLabels = metav1.ObjectMeta{UID: "1", Labels: us.Labels()}
		namespace    = object.NewID(object.Namespace, "", "ns")
		account      = object.NewID(object.ServiceAccount, "ns", "default")
	)
	createdFor := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{UID: "1", Annotations: map[string]string{v1alpha1.AnnotationCreatedFor: name}}
	}
	for _, tt := range []struct {
		name      string
		id        object.ID
		entry     *plan.Entry
		live      metav1.ObjectMeta
		claim     plan.Claim
		mayDelete bool
	}{
		{"as we left it", settings, entry(plan.Settled, "1"), applied("1", us), plan.Ours, true},
		{"stripped of its labels", settings, entry(plan.Settled, "1"), bare, plan.Ours, true},
		{"restored from a backup", settings, entry(plan.Settled, "0"), applied("1", us), plan.Ours, false},
		{"replaced by someone", settings, entry(plan.Settled, "0"), bare, plan.Foreign, false},
		{"taken by another add-on", settings, entry(plan.Settled, "1"), applied("1", plan.Owner{StateNamespace: "state", Name: "them"}), plan.Contested, false},
		{"of a namesake elsewhere", settings, entry(plan.Settled, "1"), applied("1", plan.Owner{StateNamespace: "other", Name: "us"}), plan.Contested, false},

		{"created just before a crash", settings, entry(plan.Pending, ""), applied("1", us), plan.Ours, true},
		{"created by someone after a crash", settings, entry(plan.Pending, ""), bare, plan.Foreign, false},
		{"to be adopted", settings, entry(plan.Adopting, "1"), bare, plan.Allowed, false},
		{"adopted just before a crash", settings, entry(plan.Adopting, "1"), applied("1", us), plan.Allowed, true},
		{"replaced since its adoption was allowed", settings, entry(plan.Adopting, "0"), bare, plan.Foreign, false},

		{"unknown", settings, nil, bare, plan.Foreign, false},
		{"with labels that a controller copied", settings, nil, copiedLabels, plan.Foreign, false},
		{"left when the record went", settings, nil, applied("1", us), plan.Left, false},
		{"a namespace made for us", namespace, nil, createdFor("us"), plan.Ours, false},
		{"a namespace made for another", namespace, nil, createdFor("them"), plan.Foreign, false},
		{"a default account that beat us to it", account, entry(plan.Pending, ""), bare, plan.Ours, false},
		{"a default account that was there", account, nil, bare, plan.Foreign, false},
	} {
		live := plan.Observe(&tt.live)
		if got := us.Claim(tt.id, tt.entry, live); got != tt.claim {
			t.Errorf("%s: the claim is %v, want %v", tt.name, got, tt.claim)
		}
		if tt.entry != nil && us.MayDelete(*tt.entry, live) != tt.mayDelete {
			t.Errorf("%s: MayDelete is %t", tt.name, !tt.mayDelete)
		}
	}
}

func TestVital(t *testing.T) {
	for id, want := range map[object.ID]bool{
		object.NewID(object.Namespace, "", "kube-system"):          true,
		object.NewID(object.Namespace, "", "fitout-system"):        true,
		object.NewID(object.Namespace, "", us.StateNamespace):      true,
		object.NewID(object.CRD, "", "installedaddons.fitout.dev"): true,
		object.NewID(object.Namespace, "", "kube-flannel"):         false,
		object.NewID(object.ServiceAccount, "ns", "default"):       false,
	} {
		if got := us.Vital(id); got != want {
			t.Errorf("%s: got %t", id, got)
		}
	}
}

func TestVouches(t *testing.T) {
	const fields = `{"f:data":{"f:a":{},"f:b":{}}}`
	type meta = metav1.ObjectMeta
	added := func(m *meta) {
		m.ResourceVersion = "2"
		m.ManagedFields = append(m.ManagedFields, write("someone", metav1.ManagedFieldsOperationUpdate, 20, `{"f:data":{"f:c":{}}}`))
	}
	for _, tt := range []struct {
		name   string
		change func(*plan.Entry, *meta)
		want   bool
	}{
		{"untouched", func(*plan.Entry, *meta) {}, true},
		{"added to", func(_ *plan.Entry, m *meta) { added(m) }, true},
		{"added to, and encoded otherwise", func(_ *plan.Entry, m *meta) {
			added(m)
			m.ManagedFields[0] = ourApply(10, `{"f:data": {"f:b": {}, "f:a": {}}}`)
		}, true},
		{"an untouched Secret", func(e *plan.Entry, _ *meta) { e.Kind = "Secret" }, true},

		{"a Secret that was written to", func(e *plan.Entry, m *meta) { added(m); e.Kind = "Secret" }, false},
		{"a field of ours taken", func(_ *plan.Entry, m *meta) { added(m); m.ManagedFields[0] = ourApply(10, `{"f:data":{"f:a":{}}}`) }, false},
		{"applied in our name, then added to", func(_ *plan.Entry, m *meta) { added(m); m.ManagedFields[0] = ourApply(15, fields) }, false},
		{"written in our name within the second", func(_ *plan.Entry, m *meta) { m.ResourceVersion = "2" }, false},
		{"a new generation", func(_ *plan.Entry, m *meta) { added(m); m.Generation++ }, false},
		{"its managers erased", func(_ *plan.Entry, m *meta) { m.ManagedFields = nil; added(m) }, false},
		{"recreated", func(_ *plan.Entry, m *meta) { m.UID = "2" }, false},
		{"being deleted", func(_ *plan.Entry, m *meta) { m.DeletionTimestamp = &metav1.Time{} }, false},
		{"never settled", func(e *plan.Entry, _ *meta) { e.State = plan.Pending }, false},
		{"autoscaled", func(e *plan.Entry, _ *meta) { e.Autoscaled = true }, false},
	} {
		m := &meta{UID: "1", ResourceVersion: "1", Generation: 1, ManagedFields: []metav1.ManagedFieldsEntry{ourApply(10, fields)}}
		entry := plan.Entry{ID: settings, UID: m.UID, Seen: plan.Observe(m).Fingerprint()}
		tt.change(&entry, m)
		if got := entry.Vouches(plan.Observe(m)); got != tt.want {
			t.Errorf("%s: got %t", tt.name, got)
		}
	}
}

func TestOrder(t *testing.T) {
	widget := schema.GroupKind{Group: "example.com", Kind: "Widget"}
	applied := []schema.GroupKind{object.CRD, object.Role, object.RoleBinding, object.Deployment, object.ValidatingWebhooks, widget}
	for i, a := range applied[:len(applied)-1] {
		if b := applied[i+1]; plan.ApplyStage(a, false) >= plan.ApplyStage(b, b == widget) {
			t.Errorf("%s is not applied before %s", a, b)
		}
	}
	if plan.ApplyStage(widget, false) >= plan.Workloads {
		t.Error("an instance of someone else's CRD is applied after the pods that may need it")
	}
	pruned := []schema.GroupKind{widget, object.CRD, object.ValidatingWebhooks, object.Deployment, object.RoleBinding, object.Role, object.Namespace}
	for i, a := range pruned[:len(pruned)-1] {
		if b := pruned[i+1]; plan.PruneRank(a) >= plan.PruneRank(b) {
			t.Errorf("%s is not pruned before %s", a, b)
		}
	}
}

// Clusters hold inventories that earlier versions wrote.
func TestStoredForm(t *testing.T) {
	const stored = `{"salt":"s","digest":"d","entries":[{"group":"apps","kind":"Deployment","namespace":"ns","name":"web",` +
		`"state":"kept","uid":"u","hash":"h","seen":{"resourceVersion":"1","generation":2,"fields":"f"},"schema":3,` +
		`"autoscaled":true,"unfinished":true,"pin":{"config":"c","stamp":"p"},"deleteData":true,"reason":"r"}]}`
	var inventory plan.Inventory
	if err := json.Unmarshal([]byte(stored), &inventory); err != nil {
		t.Fatal(err)
	}
	if again, err := json.Marshal(inventory); err != nil || string(again) != stored || inventory.Entries[0].Declared() {
		t.Errorf("got %s, %v\nwant %s, which is not declared", again, err, stored)
	}
}
