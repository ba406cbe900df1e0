package simnode

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// missing is what a pod needs and does not have, in a kubelet's words.
type missing struct {
	// mounts has a message for each volume that cannot be set up.
	mounts []string
	// env has a message, by name, for each container that cannot be configured.
	env map[string]string
}

func (m missing) any() bool { return len(m.mounts)+len(m.env) > 0 }

// findMissing looks up what the pod has yet to use. What it has mounted, or read
// into a container's environment, may go away without harm.
func findMissing(ctx context.Context, client corev1client.CoreV1Interface, pod *corev1.Pod) (missing, error) {
	m := missing{env: map[string]string{}}
	mounted := sets.New[string]()
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, mount := range container.VolumeMounts {
			mounted.Insert(mount.Name)
		}
		if created(previousStatus(pod, container)) {
			continue
		}
		fault, err := firstFault(ctx, client, pod.Namespace, envReferences(container))
		if err != nil {
			return missing{}, err
		}
		if fault != "" {
			m.env[container.Name] = fault
		}
	}

	if hasCondition(&pod.Status, corev1.PodReadyToStartContainers) {
		return m, nil
	}
	for _, volume := range pod.Spec.Volumes {
		if !mounted.Has(volume.Name) {
			continue
		}
		fault, err := firstFault(ctx, client, pod.Namespace, volumeReferences(volume))
		if err != nil {
			return missing{}, err
		}
		if fault != "" {
			m.mounts = append(m.mounts, fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, fault))
		}
	}
	return m, nil
}

type kind string

const (
	configMap kind = "ConfigMap"
	secret    kind = "Secret"
)

// A reference is a pod's use of a ConfigMap or Secret.
type reference struct {
	kind     kind
	name     string
	optional *bool
	// envKey is the key that a variable reads, and items those that a volume
	// holds. With neither, any content will do.
	envKey string
	items  []corev1.KeyToPath
}

func envReferences(container corev1.Container) []reference {
	var refs []reference
	for _, from := range container.EnvFrom {
		if r := from.ConfigMapRef; r != nil {
			refs = append(refs, reference{kind: configMap, name: r.Name, optional: r.Optional})
		}
		if r := from.SecretRef; r != nil {
			refs = append(refs, reference{kind: secret, name: r.Name, optional: r.Optional})
		}
	}
	for _, env := range container.Env {
		if env.ValueFrom == nil {
			continue
		}
		if r := env.ValueFrom.ConfigMapKeyRef; r != nil {
			refs = append(refs, reference{kind: configMap, name: r.Name, optional: r.Optional, envKey: r.Key})
		}
		if r := env.ValueFrom.SecretKeyRef; r != nil {
			refs = append(refs, reference{kind: secret, name: r.Name, optional: r.Optional, envKey: r.Key})
		}
	}
	return refs
}

func volumeReferences(volume corev1.Volume) []reference {
	var refs []reference
	if v := volume.ConfigMap; v != nil {
		refs = append(refs, reference{kind: configMap, name: v.Name, optional: v.Optional, items: v.Items})
	}
	if v := volume.Secret; v != nil {
		refs = append(refs, reference{kind: secret, name: v.SecretName, optional: v.Optional, items: v.Items})
	}
	if volume.Projected == nil {
		return refs
	}
	for _, source := range volume.Projected.Sources {
		if v := source.ConfigMap; v != nil {
			refs = append(refs, reference{kind: configMap, name: v.Name, optional: v.Optional, items: v.Items})
		}
		if v := source.Secret; v != nil {
			refs = append(refs, reference{kind: secret, name: v.Name, optional: v.Optional, items: v.Items})
		}
	}
	return refs
}

// firstFault describes the first reference that is not met, or returns "".
func firstFault(ctx context.Context, client corev1client.CoreV1Interface, namespace string, refs []reference) (string, error) {
	for _, ref := range refs {
		if ref.optional != nil && *ref.optional {
			continue
		}
		keys, err := ref.keys(ctx, client, namespace)
		if apierrors.IsNotFound(err) {
			return fmt.Sprintf("%s %q not found", strings.ToLower(string(ref.kind)), ref.name), nil
		}
		if err != nil {
			return "", err
		}
		if ref.envKey != "" && !keys.Has(ref.envKey) {
			return fmt.Sprintf("couldn't find key %s in %s %s/%s", ref.envKey, ref.kind, namespace, ref.name), nil
		}
		for _, item := range ref.items {
			if keys.Has(item.Key) {
				continue
			}
			if ref.kind == secret {
				return "references non-existent secret key: " + item.Key, nil
			}
			return "configmap references non-existent config key: " + item.Key, nil
		}
	}
	return "", nil
}

// keys returns the keys that the object has.
func (r reference) keys(ctx context.Context, client corev1client.CoreV1Interface, namespace string) (sets.Set[string], error) {
	if r.kind == secret {
		object, err := client.Secrets(namespace).Get(ctx, r.name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return sets.KeySet(object.Data), nil
	}
	object, err := client.ConfigMaps(namespace).Get(ctx, r.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return sets.KeySet(object.Data).Union(sets.KeySet(object.BinaryData)), nil
}
