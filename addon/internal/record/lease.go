package record

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/fitout-dev/fitout/addon/internal/kube"
)

// client-go's leader election is not used here: it waits out a whole term even
// for a Lease that expired last year, and cannot say whom it is waiting for.
const (
	leaseTerm  = 15 * time.Second
	renewEvery = 2 * time.Second
	// renewWithin is shorter than the term, so a holder stops before another may start.
	renewWithin = 10 * time.Second
	retryEvery  = 250 * time.Millisecond
	// clockSkew is how far a holder's clock is trusted to be from ours.
	clockSkew = time.Minute
)

// ErrLeaseLost is why a run that could not keep its Lease was cancelled.
var ErrLeaseLost = errors.New("lost the add-on's Lease, so another writer may be at work; run the command again")

func leaseName(addon string) string { return "addon." + addon }

// A Lock is a held Lease.
type Lock struct {
	leases  typed.LeaseInterface
	lease   *coordinationv1.Lease
	stop    context.CancelFunc
	renewer sync.WaitGroup
}

// Lock takes the add-on's Lease, and calls busy once for each holder that it
// waits for. If the Lease is later lost, it calls lost with [ErrLeaseLost].
func (s Store) Lock(ctx context.Context, name string, busy func(holder string), lost func(error)) (*Lock, error) {
	l := &Lock{leases: s.Client.Leases.Leases(s.Namespace)}
	if err := l.acquire(ctx, leaseName(name), busy); err != nil {
		return nil, fmt.Errorf("taking the Lease %s/%s: %w", s.Namespace, leaseName(name), err)
	}
	// The Lease is kept past the end of ctx, while the outcome is recorded.
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.renewer.Go(func() {
		if !l.keep(ctx) {
			lost(ErrLeaseLost)
		}
	})
	return l, nil
}

// Unlock deletes the Lease if it is still ours. If that fails, it expires.
func (l *Lock) Unlock(ctx context.Context) {
	l.stop()
	l.renewer.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewWithin)
	defer cancel()
	if current, ours, _ := l.read(ctx); ours {
		_ = l.leases.Delete(ctx, current.Name, *metav1.NewRVDeletionPrecondition(current.ResourceVersion))
	}
}

func (l *Lock) acquire(ctx context.Context, name string, busy func(holder string)) error {
	host, _ := os.Hostname() // only a hint for whoever waits
	identity := fmt.Sprintf("%s_%d_%s", host, os.Getpid(), rand.Text()[:6])
	var (
		holder, version string
		since           time.Time // when we first saw that version
	)
	for {
		now := metav1.NowMicro()
		mine := &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: &identity, LeaseDurationSeconds: new(int32(leaseTerm.Seconds())), AcquireTime: &now, RenewTime: &now,
			},
		}
		current, err := l.leases.Get(ctx, name, metav1.GetOptions{})
		if err == nil && current.ResourceVersion != version {
			version, since = current.ResourceVersion, now.Time
		}
		switch {
		case apierrors.IsNotFound(err):
			l.lease, err = l.leases.Create(ctx, mine, metav1.CreateOptions{})
		case err != nil:
		case expired(current.Spec, since, now.Time):
			mine.ResourceVersion = version
			l.lease, err = l.leases.Update(ctx, mine, metav1.UpdateOptions{})
		default:
			if holder != *current.Spec.HolderIdentity {
				holder = *current.Spec.HolderIdentity
				busy(holder)
			}
			if err = kube.Pause(ctx, retryEvery); err == nil {
				continue
			}
		}
		switch {
		case err != nil && ctx.Err() != nil && holder != "":
			return fmt.Errorf("%w while %s holds it", context.Cause(ctx), holder)
		case !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err):
			return err
		}
	}
}

// expired reports whether a Lease that we have seen unchanged since then is free.
func expired(lease coordinationv1.LeaseSpec, since, now time.Time) bool {
	term := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0)) * time.Second
	return ptr.Deref(lease.HolderIdentity, "") == "" || now.Sub(since) > term ||
		lease.RenewTime != nil && now.Sub(lease.RenewTime.Time) > term+clockSkew
}

// keep renews the Lease until ctx ends, or returns false when it is lost.
func (l *Lock) keep(ctx context.Context) bool {
	deadline := time.Now().Add(renewWithin)
	for kube.Pause(ctx, renewEvery) == nil {
		now := metav1.NowMicro()
		attempt, cancel := context.WithDeadline(ctx, deadline)
		current, ours, err := l.read(attempt)
		if ours {
			current.Spec.RenewTime = &now
			_, err = l.leases.Update(attempt, current, metav1.UpdateOptions{})
		}
		cancel()
		switch {
		case ctx.Err() != nil:
		case ours && err == nil:
			deadline = now.Add(renewWithin)
		case err == nil || time.Now().After(deadline):
			return false
		}
	}
	return true
}

// read returns the Lease as it is now. Reading it each time, rather than
// remembering its version, survives a renewal whose answer was lost.
func (l *Lock) read(ctx context.Context) (current *coordinationv1.Lease, ours bool, err error) {
	current, err = l.leases.Get(ctx, l.lease.Name, metav1.GetOptions{})
	return current, err == nil && ptr.Equal(current.Spec.HolderIdentity, l.lease.Spec.HolderIdentity), kube.IgnoreNotFound(err)
}
