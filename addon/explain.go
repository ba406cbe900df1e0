package addon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fitout-dev/fitout/addon/internal/kube"
	"github.com/fitout-dev/fitout/addon/internal/mask"
	"github.com/fitout-dev/fitout/internal/object"
)

// A refusal is the engine's own reason not to write an object.
type refusal string

func (r refusal) Error() string { return string(r) }

// A notYet is a reason to try a write again later.
type notYet string

func (n notYet) Error() string { return string(n) }

// passing reports whether a write failed for a reason that time, or the rest of
// the run, can be expected to remove.
func (r *run) passing(s *step, err error) bool {
	_, isNotYet := errors.AsType[notYet](err)
	kindNotServed := apierrors.IsNotFound(err) && !objectMissing(err)
	return isNotYet || kube.NamespaceNotReady(err) ||
		kube.SilentWebhook(err) != "" && slices.Contains(r.set.Webhooks, kube.SilentWebhook(err)) ||
		r.crdOf(s) != nil && (kindNotServed || kube.SilentConversion(err))
}

// objectMissing tells an object that is not found from a kind that is not served.
func objectMissing(err error) bool {
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
}

const askForRights = "ask an administrator, or use other credentials"

// advise adds the next step to an error about missing rights.
func advise(err error) error {
	if kube.LacksRights(err) {
		return fmt.Errorf("%w; %s", err, askForRights)
	}
	return err
}

// explain words the server's error about the step's object for a person.
func (s *step) explain(err error) error {
	if _, ours := errors.AsType[refusal](err); ours {
		return err
	}
	if faults := kube.SchemaFaults(err); len(faults) > 0 {
		err = fmt.Errorf("%s; check the spelling, indentation and quotes", strings.Join(faults, ", "))
	} else if causes := kube.Causes(err); len(causes) > 0 {
		var faults []string
		for _, cause := range causes {
			faults = append(faults, strings.TrimPrefix(cause.Field+": "+cause.Message, ": "))
		}
		if strings.Contains(err.Error(), `Invalid value: "null"`) {
			faults = append(faults, "remove the keys that have no value")
		}
		err = errors.New("the server rejects it: " + strings.Join(faults, "; "))
	}
	if s.ID.GroupKind() == object.Secret {
		return errors.New(s.mask(err.Error())) // not wrapped: the original has the values
	}
	return err
}

// mask hides the values of the step's Secret, declared and live, in a text.
func (s *step) mask(text string) string {
	if s.ID.GroupKind() != object.Secret {
		return text
	}
	return mask.For(s.Decode(), s.liveSecret)(text)
}

// withWarnings turns the server's warnings about the step's object into notices.
func (r *run) withWarnings(ctx context.Context, s *step) context.Context {
	return kube.WithWarnings(ctx, func(text string) { r.notice("%s: %s", s.ID, s.mask(text)) })
}
