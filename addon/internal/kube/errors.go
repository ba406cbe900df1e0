package kube

import (
	"errors"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The server gives these failures no code of their own, only their wording.
var (
	immutableText   = regexp.MustCompile(`(?i)\bimmutable\b|may not change|may not be changed|cannot change|updates to .* are forbidden`)
	webhookText     = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	unknownText     = regexp.MustCompile(`\.?(\S+): field not declared in schema`)
	noAccountText   = regexp.MustCompile(`error looking up service account \S+/default:`)
	lacksRightsText = regexp.MustCompile(`is forbidden: User ".*" cannot `)
)

// Causes returns the faults for which the server found an object invalid.
func Causes(err error) []metav1.StatusCause {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil {
		return nil
	}
	return status.Status().Details.Causes
}

// ImmutableFields returns the fields that err says cannot be changed. An
// admission policy's denial names no field, so it never counts.
func ImmutableFields(err error) []string {
	var paths []string
	for _, cause := range Causes(err) {
		if cause.Field != "" && immutableText.MatchString(cause.Message) {
			paths = append(paths, cause.Field)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// UnknownFields returns the fields that err says the kind does not have.
func UnknownFields(err error) []string {
	var paths []string
	for _, match := range unknownText.FindAllStringSubmatch(err.Error(), -1) {
		paths = append(paths, match[1])
	}
	slices.Sort(paths)
	return paths
}

// SilentWebhook returns the webhook that did not answer, if that is what err says.
func SilentWebhook(err error) string {
	if match := webhookText.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}

// NamespaceNotReady reports whether err says that the object's namespace is
// still being deleted, or still lacks its default ServiceAccount.
func NamespaceNotReady(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) ||
		apierrors.IsForbidden(err) && noAccountText.MatchString(err.Error())
}

// LacksRights reports whether err comes from authorization. Admission answers
// with the same code.
func LacksRights(err error) bool {
	return apierrors.IsForbidden(err) && lacksRightsText.MatchString(err.Error())
}
