package record

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// A blob is gzipped JSON, cut into Secrets.
const (
	secretType = "fitout.dev/state"
	keyFormat  = "format"
	keyChunk   = "chunk"

	labelRecord = "fitout.dev/record"
	// labelGeneration is the generation that the record has once it points to the blob.
	labelGeneration = "fitout.dev/generation"

	chunkSize = 768 << 10 // a Secret holds at most 1 MiB
	maxBlob   = 1 << 30   // before compression
)

var (
	errDamaged = errors.New("damaged")
	secrets    = kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("secrets"), Kind: "Secret", Namespaced: true}
)

func (s Store) writeBlob(ctx context.Context, r *Record, part string, content any) (v1alpha1.Blob, error) {
	raw, err := json.Marshal(content)
	if err != nil {
		return v1alpha1.Blob{}, err
	}
	if len(raw) > maxBlob {
		return v1alpha1.Blob{}, fmt.Errorf("the %s of %s is over the limit of %d MiB; split the add-on", part, r.Name, maxBlob>>20)
	}
	packed, err := compress(raw)
	if err != nil {
		return v1alpha1.Blob{}, err
	}
	blob := v1alpha1.Blob{Name: fmt.Sprintf("%s.%s.%s", r.Name, part, strings.ToLower(rand.Text()[:8])), SHA256: digest(packed)}
	for chunk := range slices.Chunk(packed, chunkSize) {
		_, err := s.Client.Core.Secrets(s.Namespace).Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Name:   chunkName(blob, blob.Chunks),
				Labels: map[string]string{labelRecord: r.Name, labelGeneration: strconv.FormatInt(r.Generation+1, 10)},
				OwnerReferences: []metav1.OwnerReference{{
					APIVersion: v1alpha1.GroupVersion.String(), Kind: records.Kind, Name: r.Name, UID: r.UID,
				}},
			},
			Type:      secretType,
			Immutable: new(true),
			Data:      map[string][]byte{keyFormat: []byte(strconv.Itoa(format)), keyChunk: chunk},
		}, metav1.CreateOptions{FieldManager: v1alpha1.FieldManager})
		if err != nil {
			return v1alpha1.Blob{}, fmt.Errorf("saving the %s of %s: %w", part, r.Name, err)
		}
		blob.Chunks++
	}
	return blob, nil
}

func (s Store) readBlob(ctx context.Context, blob v1alpha1.Blob, content any) error {
	var packed []byte
	for i := range blob.Chunks {
		secret, err := s.Client.Core.Secrets(s.Namespace).Get(ctx, chunkName(blob, i), metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("%w: the Secret %s is missing", errDamaged, chunkName(blob, i))
		}
		if err != nil {
			return err
		}
		if stored, _ := strconv.Atoi(string(secret.Data[keyFormat])); stored > format {
			return newerFormat(strconv.Itoa(stored))
		}
		packed = append(packed, secret.Data[keyChunk]...)
	}
	if digest(packed) != blob.SHA256 {
		return fmt.Errorf("%w: the Secrets %s.* do not match their digest", errDamaged, blob.Name)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || json.NewDecoder(io.LimitReader(unpacked, maxBlob)).Decode(content) != nil {
		// The decoder's own words could quote a Secret.
		return fmt.Errorf("%w: the Secrets %s.* do not hold gzipped JSON", errDamaged, blob.Name)
	}
	return nil
}

// Sweep deletes the record's blobs that r does not point to. Those written for
// a later generation stay: a writer that stalled and woke must not take away
// what its successor saved.
func (s Store) Sweep(ctx context.Context, r *Record) error {
	used := make(map[string]bool)
	if r.Spec.Inventory != nil {
		used[r.Spec.Inventory.Name] = true
	}
	for _, revision := range r.Spec.History {
		used[revision.Content.Name] = true
	}
	var garbage []string
	err := s.Client.ReadMetadata(secrets).List(ctx, s.Namespace, labelRecord+"="+r.Name, func(m *metav1.PartialObjectMetadata) bool {
		generation, _ := strconv.ParseInt(m.Labels[labelGeneration], 10, 64)
		// One without an owner was restored from a backup, and its generation says nothing.
		later := slices.ContainsFunc(m.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID != r.UID || generation > r.Generation })
		if !later && !used[m.Name[:max(0, strings.LastIndex(m.Name, "."))]] {
			garbage = append(garbage, m.Name)
		}
		return true
	})
	if err == nil {
		err = kube.Each(ctx, garbage, func(ctx context.Context, name string) error {
			return kube.IgnoreNotFound(s.Client.Core.Secrets(s.Namespace).Delete(ctx, name, metav1.DeleteOptions{}))
		})
	}
	if err != nil {
		return fmt.Errorf("deleting the old state of %s: %w", r.Name, err)
	}
	return nil
}

func compress(raw []byte) ([]byte, error) {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(raw)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

func chunkName(blob v1alpha1.Blob, i int) string { return blob.Name + "." + strconv.Itoa(i) }

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
