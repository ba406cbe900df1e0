// Package record keeps each add-on's state in the cluster: an InstalledAddon,
// the Secrets that it points to, and the Lease that keeps writers apart.
//
// The Secrets are immutable and written first. One compare-and-swap on the
// InstalledAddon then makes them count, so a writer can die at any point.
package record

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"

	"github.com/fitout-dev/fitout/addon/internal/desired"
	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/plan"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

const (
	// format is the version of the record's layout and of its blobs' content. A
	// writer drops the fields that it does not know, so a new field that must not
	// be dropped takes a new format, as does any change to an old one.
	format = 1
	// maxRevisions is how many revisions of an add-on are stored.
	maxRevisions = 10
)

var records = kube.Resource{
	GroupVersionResource: v1alpha1.GroupVersion.WithResource("installedaddons"),
	Kind:                 "InstalledAddon",
	Namespaced:           true,
}

// A Store holds the records of one state namespace.
type Store struct {
	Client    *kube.Client
	Namespace string
}

// A Record is an InstalledAddon with its inventory.
type Record struct {
	v1alpha1.InstalledAddon
	Inventory plan.Inventory
}

// Exists reports whether the record is in the cluster.
func (r *Record) Exists() bool { return r.UID != "" }

// Content is what a revision stores. Its JSON form is part of the format.
type Content struct {
	// Salt keeps the blob's digest, which is in the record, from confirming a
	// guess at a Secret.
	Salt    string            `json:"salt"`
	Ignore  []desired.Ignore  `json:"ignore,omitempty"`
	Objects []json.RawMessage `json:"objects"`
}

// Names returns the names of all records, sorted.
func (s Store) Names(ctx context.Context) ([]string, error) {
	var names []string
	err := s.Client.ReadMetadata(records).List(ctx, s.Namespace, "", func(m *metav1.PartialObjectMetadata) bool {
		names = append(names, m.Name)
		return true
	})
	if kube.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("listing the records in %s: %w", s.Namespace, err)
	}
	slices.Sort(names)
	return names, nil
}

// Load returns the add-on's record, or a blank one if it has none.
func (s Store) Load(ctx context.Context, name string) (*Record, error) {
	var tried *Record
	for {
		r := &Record{}
		r.Name, r.Namespace = name, s.Namespace
		u, err := s.records().Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			err = r.decode(u)
		}
		if kube.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the record of %s: %w", name, err)
		}
		if r.Spec.Inventory == nil {
			r.Inventory.Salt = rand.Text()
			return r, nil
		}
		err = s.readBlob(ctx, *r.Spec.Inventory, &r.Inventory)
		if errors.Is(err, errDamaged) && (tried == nil || tried.ResourceVersion != r.ResourceVersion) {
			tried = r // another writer may just have replaced the inventory
			continue
		}
		if err != nil {
			return nil, s.explain(name, "inventory", err)
		}
		return r, nil
	}
}

// Current reports whether r's spec is still the one in the cluster.
func (s Store) Current(ctx context.Context, r *Record) (bool, error) {
	latest, err := s.Client.Metadata(records, s.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return !r.Exists(), kube.IgnoreNotFound(err)
	}
	return latest.UID == r.UID && latest.Generation == r.Generation, nil
}

// Content returns a stored revision.
func (s Store) Content(ctx context.Context, r *Record, number int64) (*Content, error) {
	i := slices.IndexFunc(r.Spec.History, func(rev v1alpha1.Revision) bool { return rev.Number == number })
	if i < 0 {
		return nil, fmt.Errorf("%s has no revision %d; the last %d are kept", r.Name, number, maxRevisions)
	}
	content := &Content{}
	if err := s.readBlob(ctx, r.Spec.History[i].Content, content); err != nil {
		return nil, s.explain(r.Name, fmt.Sprint("revision ", number), err)
	}
	return content, nil
}

func (s Store) explain(name, part string, err error) error {
	if errors.Is(err, errDamaged) {
		return fmt.Errorf("the %s of %s is %w; restore it from a backup, or run \"kubectl -n %s delete installedaddon %s\", which deletes none of its objects, and apply again",
			part, name, err, s.Namespace, name)
	}
	return fmt.Errorf("reading the %s of %s: %w", part, name, err)
}

// AddRevision stores content and makes it r's target. Like any change to r, it
// counts only once r is saved.
func (s Store) AddRevision(ctx context.Context, r *Record, content Content, source string, rollbackTo int64) error {
	content.Salt = r.Inventory.Salt
	number := r.Spec.Revision + 1
	blob, err := s.writeBlob(ctx, r, fmt.Sprint("revision-", number), content)
	if err != nil {
		return err
	}
	history := append(slices.Clone(r.Spec.History), v1alpha1.Revision{
		Number: number, Time: metav1.Now(), Source: source, Objects: len(content.Objects), RollbackTo: rollbackTo, Content: blob,
	})
	r.Spec.Revision, r.Spec.History = number, history[max(0, len(history)-maxRevisions):]
	return nil
}

// Save writes r's spec and inventory, unless the record has changed since it was read.
func (s Store) Save(ctx context.Context, r *Record) error {
	blob, err := s.writeBlob(ctx, r, "inventory", r.Inventory)
	if err != nil {
		return err
	}
	r.Spec.Format, r.Spec.Inventory = format, &blob
	return s.update(ctx, r)
}

// SaveStatus writes r's status, unless the record has changed since it was read.
func (s Store) SaveStatus(ctx context.Context, r *Record) error {
	return s.update(ctx, r, "status")
}

// Empty makes r blank and deletes its blobs. A record never points to a blob
// that is gone, and a blob never outlives its record.
func (s Store) Empty(ctx context.Context, r *Record) error {
	r.Spec = v1alpha1.InstalledAddonSpec{Format: format, Deleting: true}
	if err := s.update(ctx, r); err != nil {
		return err
	}
	return s.Sweep(ctx, r)
}

// Delete deletes a record that has been emptied and not written since.
func (s Store) Delete(ctx context.Context, r *Record) error {
	err := s.records().Delete(ctx, r.Name, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &r.ResourceVersion}})
	if kube.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the record of %s: %w", r.Name, err)
	}
	return nil
}

// ErrOvertaken means that another writer changed the record first.
var ErrOvertaken = errors.New("someone else changed it meanwhile; run the command again")

// update is the compare-and-swap. It compares the generation, which counts
// changes to the spec: a new status or label is no reason to stop.
func (s Store) update(ctx context.Context, r *Record, subresource ...string) error {
	r.APIVersion, r.Kind = v1alpha1.GroupVersion.String(), records.Kind
	for {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&r.InstalledAddon)
		if err != nil {
			return err
		}
		u, err := s.records().Update(ctx, &unstructured.Unstructured{Object: content}, metav1.UpdateOptions{FieldManager: v1alpha1.FieldManager}, subresource...)
		if err == nil {
			return r.decode(u)
		}
		if apierrors.IsConflict(err) {
			err = s.refresh(ctx, r)
		}
		if err != nil {
			return fmt.Errorf("saving the record of %s: %w", r.Name, err)
		}
	}
}

// refresh takes the record's latest metadata, if its spec is still the one that r was read with.
func (s Store) refresh(ctx context.Context, r *Record) error {
	latest, err := s.Client.Metadata(records, s.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if latest.UID != r.UID || latest.Generation != r.Generation || latest.ResourceVersion == r.ResourceVersion {
		return ErrOvertaken
	}
	r.ObjectMeta = latest.ObjectMeta
	return nil
}

func (r *Record) decode(u *unstructured.Unstructured) error {
	if stored, _, _ := unstructured.NestedInt64(u.Object, "spec", "format"); stored > format {
		return newerFormat(fmt.Sprint(stored))
	}
	r.InstalledAddon = v1alpha1.InstalledAddon{}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &r.InstalledAddon)
}

func newerFormat(stored string) error {
	return fmt.Errorf("it has format %s, and this fitout reads format %d; upgrade fitout", stored, format)
}

func (s Store) records() dynamic.ResourceInterface { return s.Client.Objects(records, s.Namespace) }
