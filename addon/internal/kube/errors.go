package kube

import (
	"errors"
	"net"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// The server gives these failures no code of their own, only their wording.
var (
	immutableText   = regexp.MustCompile(`(?i)\bimmutable\b|may not change|may not be changed|cannot change|updates to .* are forbidden`)
	webhookText     = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	conversionText  = regexp.MustCompile(`conversion webhook for .* failed`)
	unknownText     = regexp.MustCompile(`\.?(\S+): field not declared in schema`)
	wrongTypeText   = regexp.MustCompile(`(?m)(?:: |^\s*)\.(\S+): expected (\w+)[^,]*, got `)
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

// SchemaFaults returns the unknown fields and wrong types that err tells of.
// Unlike err, they quote no value.
func SchemaFaults(err error) []string {
	var faults []string
	for _, match := range unknownText.FindAllStringSubmatch(err.Error(), -1) {
		faults = append(faults, "unknown field "+match[1])
	}
	for _, match := range wrongTypeText.FindAllStringSubmatch(err.Error(), -1) {
		faults = append(faults, match[1]+" must be a "+strings.Replace(match[2], "numeric", "number", 1))
	}
	slices.Sort(faults)
	return faults
}

// SilentWebhook returns the webhook that did not answer, if that is what err says.
func SilentWebhook(err error) string {
	if match := webhookText.FindStringSubmatch(err.Error()); match != nil {
		return match[1]
	}
	return ""
}

// SilentConversion reports whether err says that a CRD's conversion webhook failed.
func SilentConversion(err error) bool {
	return err != nil && conversionText.MatchString(err.Error())
}

// NamespaceNotReady reports whether err says that the object's namespace is
// still being deleted, or still lacks its default ServiceAccount.
func NamespaceNotReady(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) ||
		apierrors.IsForbidden(err) && noAccountText.MatchString(err.Error())
}

// Outage reports whether err says that the API server is away or restarting.
func Outage(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsTooManyRequests(err) || apierrors.IsServerTimeout(err) || apierrors.IsTimeout(err)
}

// LacksRights reports whether err comes from authorization. Admission answers
// with the same code.
func LacksRights(err error) bool {
	return apierrors.IsForbidden(err) && lacksRightsText.MatchString(err.Error())
}
