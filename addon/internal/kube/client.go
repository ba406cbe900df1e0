// Package kube is the engine's access to the API server: objects of any kind,
// named by their identity.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/fitout-dev/fitout/api/v1alpha1"
	"github.com/fitout-dev/fitout/internal/object"
)

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	Core   corev1.CoreV1Interface
	Leases coordinationv1.LeasesGetter

	host      string
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery *discovery.DiscoveryClient
	reviews   authorizationv1.SelfSubjectAccessReviewInterface
}

// New returns a client. It makes no request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		// The default of 5 a second predates the server's own flow control.
		// What bounds our load is the number of requests in flight.
		config.QPS = -1
	}
	if config.UserAgent == "" {
		config.UserAgent = v1alpha1.FieldManager
	}
	config.WarningHandlerWithContext = contextWarnings{}
	shared, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Client{host: config.Host}
	if c.Core, err = corev1.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	if c.Leases, err = coordinationv1.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	if c.discovery, err = discovery.NewDiscoveryClientForConfigAndClient(config, shared); err != nil {
		return nil, err
	}
	authorization, err := authorizationv1.NewForConfigAndClient(config, shared)
	if err != nil {
		return nil, err
	}
	c.reviews = authorization.SelfSubjectAccessReviews()
	return c, nil
}

// Objects returns the plain client for a resource in a namespace.
func (c *Client) Objects(r Resource, namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(r.GroupVersionResource).Namespace(namespace)
}

// Metadata returns the metadata-only client for a resource in a namespace.
func (c *Client) Metadata(r Resource, namespace string) metadata.ResourceInterface {
	return c.metadata.Resource(r.GroupVersionResource).Namespace(namespace)
}

// Get reads one whole object.
func (c *Client) Get(ctx context.Context, r Resource, id object.ID) (*unstructured.Unstructured, error) {
	return c.Objects(r, id.Namespace).Get(ctx, id.Name, metav1.GetOptions{})
}

// Owner returns the metadata of the object that ref names, from a dependent in
// the given namespace, or nil if there is none with that UID.
func (c *Client) Owner(ctx context.Context, kinds *Kinds, ref metav1.OwnerReference, namespace string) (*metav1.PartialObjectMetadata, error) {
	r, err := kinds.Preferred(OwnerKind(ref))
	if errors.Is(err, ErrNoSuchKind) || err == nil && r.Namespaced && namespace == "" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !r.Namespaced {
		namespace = ""
	}
	owner, err := c.Metadata(r, namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if err != nil || owner.UID != ref.UID {
		return nil, IgnoreNotFound(err)
	}
	return owner, nil
}

// OwnerKind returns the kind of the object that ref names.
func OwnerKind(ref metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}

// Apply applies body on the server, overruling other managers of its fields.
func (c *Client) Apply(ctx context.Context, r Resource, body *unstructured.Unstructured) (*metav1.PartialObjectMetadata, error) {
	patch, err := applyPatch(body)
	if err != nil {
		return nil, err
	}
	return c.Metadata(r, body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, patch, applyOptions())
}

// Create is [Client.Apply] for an object that must not exist yet. If it does,
// the error is a conflict. A plain create would not record us as the applier.
func (c *Client) Create(ctx context.Context, r Resource, body *unstructured.Unstructured) (*metav1.PartialObjectMetadata, error) {
	// No object has this version, and the server checks it only against one that exists.
	body.SetResourceVersion("1")
	defer body.SetResourceVersion("")
	return c.Apply(ctx, r, body)
}

// DryApply returns what [Client.Apply] would make of the object.
func (c *Client) DryApply(ctx context.Context, r Resource, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	patch, err := applyPatch(body)
	if err != nil {
		return nil, err
	}
	return c.Objects(r, body.GetNamespace()).Patch(ctx, body.GetName(), types.ApplyPatchType, patch, applyOptions(metav1.DryRunAll))
}

func applyOptions(dryRun ...string) metav1.PatchOptions {
	// Apply refuses unknown fields at every level of validation. The higher ones
	// only parse the patch a second time, for repeated keys, which ours lacks.
	return metav1.PatchOptions{FieldManager: v1alpha1.FieldManager, Force: new(true), DryRun: dryRun, FieldValidation: metav1.FieldValidationIgnore}
}

var notYAML = regexp.MustCompile(`[\x{7f}-\x{9f}\x{feff}\x{fffe}\x{ffff}]`)

// applyPatch encodes body as JSON that is also YAML, which is how the server
// reads it. YAML refuses some characters that JSON allows, and turns U+0085
// into a space, unless they are escaped.
func applyPatch(body *unstructured.Unstructured) ([]byte, error) {
	raw, err := json.Marshal(body.Object)
	if err != nil {
		return nil, err
	}
	for _, b := range raw {
		if b >= 0x7f {
			return notYAML.ReplaceAllFunc(raw, func(char []byte) []byte {
				return fmt.Appendf(nil, `\u%04x`, []rune(string(char))[0])
			}), nil
		}
	}
	return raw, nil
}

// Edit turns the object from into to, or fails with a conflict if it has
// changed since from was read. It is a patch, so it needs no right to update.
func (c *Client) Edit(ctx context.Context, r Resource, from, to *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	// Without its version, from makes the patch name that of to as a precondition.
	from = from.DeepCopy()
	from.SetResourceVersion("")
	before, err := json.Marshal(from.Object)
	if err != nil {
		return nil, err
	}
	after, err := json.Marshal(to.Object)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.CreateMergePatch(before, after)
	if err != nil {
		return nil, err
	}
	options := metav1.PatchOptions{FieldManager: v1alpha1.FieldManager, DryRun: dryRun}
	return c.Objects(r, to.GetNamespace()).Patch(ctx, to.GetName(), types.MergePatchType, patch, options)
}

// Delete asks for the deletion of the object with that UID and no other.
func (c *Client) Delete(ctx context.Context, r Resource, id object.ID, uid types.UID, policy metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &uid}, PropagationPolicy: &policy}
	return c.Metadata(r, id.Namespace).Delete(ctx, id.Name, options)
}

type warningsKey struct{}

// WithWarnings returns a context whose requests pass the server's warnings to
// warn. Other requests drop them.
func WithWarnings(ctx context.Context, warn func(string)) context.Context {
	return context.WithValue(ctx, warningsKey{}, warn)
}

type contextWarnings struct{}

func (contextWarnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if warn, ok := ctx.Value(warningsKey{}).(func(string)); ok {
		warn(text)
	}
}
