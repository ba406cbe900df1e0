package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Right is leave to use a verb on a resource, such as "secrets" or
// "deployments/status". An empty namespace or name means all.
type Right struct {
	Verb            string
	Resource        schema.GroupResource
	Namespace, Name string
}

// Everything is the right of a cluster administrator.
var Everything = Right{Verb: "*", Resource: schema.GroupResource{Group: "*", Resource: "*"}}

// Allowed asks the server whether the user has a right.
func (c *Client) Allowed(ctx context.Context, right Right) (bool, error) {
	resource, subresource, _ := strings.Cut(right.Resource.Resource, "/")
	review, err := c.reviews.Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: right.Verb, Group: right.Resource.Group, Resource: resource, Subresource: subresource,
			Namespace: right.Namespace, Name: right.Name,
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("asking for your rights: %w", err)
	}
	return review.Status.Allowed, nil
}

// Lacking returns those of the rights that the user does not have, in words
// and without the objects' names, sorted.
func (c *Client) Lacking(ctx context.Context, rights []Right) ([]string, error) {
	var (
		mu      sync.Mutex
		lacking []string
	)
	err := Each(ctx, rights, func(ctx context.Context, right Right) error {
		allowed, err := c.Allowed(ctx, right)
		if err != nil || allowed {
			return err
		}
		words := right.Verb + " " + right.Resource.String()
		if right.Namespace != "" {
			words += " in " + right.Namespace
		}
		mu.Lock()
		defer mu.Unlock()
		lacking = append(lacking, words)
		return nil
	})
	slices.Sort(lacking)
	return slices.Compact(lacking), err
}
