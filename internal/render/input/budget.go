// Package input reads the files of one source within fixed limits, and turns
// them into the plain text that the parsers expect.
package input

import (
	"fmt"
	"sync/atomic"
)

// The limits are far above real use. They are there so that a wrong path or a
// runaway generator ends in a message and not in the machine's swap.
const (
	// MaxFileBytes limits one file, or standard input.
	MaxFileBytes = 64 << 20
	// MaxTotalBytes limits a source's files and all that they expand to.
	MaxTotalBytes = 256 << 20
	// MaxValues limits a source's maps, lists and scalars. Bytes alone do not
	// bound memory well: a map is seven bytes to write and hundreds to hold.
	MaxValues = 5_000_000
)

// A LimitError says that input is too large, as opposed to malformed.
type LimitError string

func (e LimitError) Error() string { return string(e) }

// Limitf formats a [LimitError].
func Limitf(format string, args ...any) error {
	return LimitError(fmt.Sprintf(format, args...))
}

// A Budget counts what one source has used of the limits. The zero value is
// ready to use, from any number of goroutines.
type Budget struct {
	bytes, values atomic.Int64
}

// Spend records the use of bytes and values, and fails once either is used up.
func (b *Budget) Spend(bytes, values int) error {
	if b.bytes.Add(int64(bytes)) > MaxTotalBytes {
		return Limitf("the source is larger than the limit of %d MiB; split it", MaxTotalBytes>>20)
	}
	if b.values.Add(int64(values)) > MaxValues {
		return Limitf("the source has more than the limit of %d values; split it", MaxValues)
	}
	return nil
}
