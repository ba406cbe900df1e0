// Package desired turns rendered objects into what the engine applies: in one
// normal form, hashed, and with their dependencies known. It is pure.
package desired

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/fitout-dev/fitout/addon/internal/fields"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// An Object is one object of an add-on. It is held as JSON, a tenth the size of
// maps, because most objects are never looked at again.
type Object struct {
	ID      object.ID
	Version string
	Origin  string
	JSON    json.RawMessage
	// Hash covers all that decides what is applied.
	Hash string
	// Config is the salted hash of the add-on's config that a workload uses, or "".
	Config string
	Stage  plan.Stage
	// Needs lists what must be written first, if the add-on has it.
	Needs []object.ID
	// Gates lists what must be ready first: for an instance of the add-on's own
	// CRD, that CRD and the workloads behind the webhooks that it passes.
	Gates  []object.ID
	Owners []metav1.OwnerReference
	Ignore []fields.Path
}

// A Set is all the objects of an add-on.
type Set struct {
	// Objects are sorted by stage, then by identity.
	Objects []*Object
	// Digest identifies the set's content.
	Digest string
	CRDs   map[schema.GroupKind]*CRD
	// Webhooks has the names of the add-on's admission webhooks.
	Webhooks []string
	// Autoscaled has the targets of the add-on's autoscalers.
	Autoscaled map[object.ID]bool
}

// Input is what a [Set] is built from.
type Input struct {
	// Objects are changed in place.
	Objects []object.Object
	// Namespace is given to namespaced objects that name none.
	Namespace string
	Ignore    []Ignore
	Salt      string
	// Namespaced tells the scope of the kinds that the cluster serves.
	Namespaced func(schema.GroupKind) (namespaced, known bool)
}

// Build checks the objects and brings them into normal form.
func Build(in Input) (*Set, error) {
	set := &Set{CRDs: findCRDs(in.Objects), Autoscaled: make(map[object.ID]bool)}
	objects, err := object.Unique(in.Objects)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		set.place(o.Unstructured, in)
		normalize(o.Unstructured)
	}
	// With namespaces filled in, two objects may have come to one identity.
	if objects, err = object.Unique(objects); err != nil {
		return nil, err
	}
	ignored, err := parseIgnores(in.Ignore)
	if err != nil {
		return nil, err
	}
	contents, err := configContents(objects, ignored)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		built, err := set.build(o, in.Salt, ignored, contents)
		if err != nil {
			return nil, o.Errorf("%w", err)
		}
		set.Objects = append(set.Objects, built)
		if built.ID.GroupKind() == object.Autoscaler {
			set.Autoscaled[ScaleTarget(o.Unstructured)] = true
		}
	}
	slices.SortFunc(set.Objects, func(a, b *Object) int { return cmp.Or(cmp.Compare(a.Stage, b.Stage), a.ID.Compare(b.ID)) })
	set.linkWebhooks(objects)

	hashes := make([]string, len(set.Objects))
	for i, o := range set.Objects {
		hashes[i] = o.Hash
	}
	set.Digest = hash(hashes...)
	return set, nil
}

// place gives u the namespace that its kind's scope calls for.
func (s *Set) place(u *unstructured.Unstructured, in Input) {
	kind := u.GroupVersionKind().GroupKind()
	namespaced, known := in.Namespaced(kind)
	if crd := s.CRDs[kind]; crd != nil {
		namespaced, known = crd.Namespaced, true
	}
	switch {
	case !known:
	case !namespaced:
		u.SetNamespace("")
	case u.GetNamespace() == "":
		u.SetNamespace(in.Namespace)
	}
}

func (s *Set) build(o object.Object, salt string, ignored ignores, contents map[object.ID]string) (*Object, error) {
	raw, err := json.Marshal(o.Object)
	if err != nil {
		return nil, err
	}
	id := object.IDOf(o.Unstructured)
	crd := s.CRDs[id.GroupKind()]
	built := &Object{
		ID:      id,
		Version: o.GroupVersionKind().Version,
		Origin:  o.Origin,
		JSON:    raw,
		Config:  configHash(o.Unstructured, salt, contents),
		Stage:   plan.ApplyStage(id.GroupKind(), crd != nil),
		Needs:   needs(o.Unstructured, crd),
		Owners:  o.GetOwnerReferences(),
		Ignore:  ignored.of(id),
	}
	if tokenAccount(o.Unstructured) != "" {
		built.Stage = plan.Bindings // a controller deletes it if its account does not exist
	}
	built.Hash = hash(string(raw), built.Config, fmt.Sprint(built.Ignore))
	return built, nil
}

// ImpliedNamespace returns a namespace that an add-on needs but does not declare.
func ImpliedNamespace(name, addon string) *Object {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(object.Namespace.WithVersion("v1"))
	u.SetName(name)
	u.SetAnnotations(map[string]string{v1alpha1.AnnotationCreatedFor: addon})
	raw, err := u.MarshalJSON()
	if err != nil {
		panic(fmt.Sprintf("encoding a map of strings: %v", err))
	}
	return &Object{ID: object.IDOf(u), Version: "v1", JSON: raw, Stage: plan.Foundations}
}

// Decode returns a new copy of the object, with nothing of ours on it.
func (o *Object) Decode() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	if err := kjson.Unmarshal(o.JSON, &u.Object); err != nil {
		panic(fmt.Sprintf("decoding %s, which this package encoded: %v", o.ID, err))
	}
	return u
}

// Body returns a new copy of the object as it is applied.
func (o *Object) Body(owner plan.Owner, pin plan.Pin) *unstructured.Unstructured {
	u := o.Decode()
	for key, value := range owner.Labels() {
		ensure(u.Object, "metadata", "labels")[key] = value
	}
	if stamp := pin.StampFor(o.Config); stamp != "" {
		ensure(object.PodTemplate(u), "metadata", "annotations")[v1alpha1.AnnotationConfigHash] = stamp
	}
	return u
}

// Errorf returns an error that starts with the object's origin and identity.
func (o *Object) Errorf(format string, args ...any) error {
	return o.ID.Errorf(o.Origin, format, args...)
}

// ensure returns the map at path, making it if need be.
func ensure(m map[string]any, path ...string) map[string]any {
	for _, key := range path {
		if object.Map(m, key) == nil {
			m[key] = map[string]any{}
		}
		m = object.Map(m, key)
	}
	return m
}

func hash(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		h.Write(fmt.Appendf(nil, "%d:%s", len(part), part))
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}
