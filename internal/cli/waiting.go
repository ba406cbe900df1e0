package cli

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/fitout-dev/fitout/addon"
)

const (
	frameEvery = 100 * time.Millisecond
	// tellAfter keeps a log free of the states that every rollout passes through.
	tellAfter = time.Second
	// maxShown is how many awaited objects are shown at a time.
	maxShown = 10

	// eraser clears from the cursor's row down. It starts in the second column:
	// tmux copies a screen that is erased from its corner into the scrollback.
	eraser = "\r " + ansi.EraseScreenBelow + "\r"
)

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// A waitList is the console's view of what is awaited.
type waitList struct {
	objects []addon.ObjectStatus
	since   time.Time

	// On a terminal:
	drawn     bool // the cursor is in the first row of a frame
	animating bool
	animator  sync.WaitGroup

	// Elsewhere, the reason last printed for each object.
	told map[addon.ID]string
}

// showWaiting replaces the list of what is awaited.
func (c *console) showWaiting(objects []addon.ObjectStatus) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := &c.waiting
	if len(w.objects) == 0 {
		w.since = time.Now()
	}
	w.objects = objects
	switch {
	case !c.stderr.terminal:
		c.tell(time.Since(w.since))
	case len(objects) == 0:
		c.erase()
	case !w.animating:
		w.animating = true
		w.animator.Go(c.animate)
	}
}

// tell prints a plain line for each reason that is new.
func (c *console) tell(waited time.Duration) {
	if waited < tellAfter {
		return
	}
	w := &c.waiting
	if w.told == nil {
		w.told = make(map[addon.ID]string)
	}
	for _, o := range w.objects[:min(len(w.objects), maxShown)] {
		if w.told[o.ID] != o.Reason {
			w.told[o.ID] = o.Reason
			c.write(c.stderr.line(yellow, "waiting", o.ID.String(), o.Reason))
		}
	}
}

// animate draws frames until nothing is awaited.
func (c *console) animate() {
	ticker := time.NewTicker(frameEvery)
	defer ticker.Stop()
	for c.draw() {
		<-ticker.C
	}
}

func (c *console) draw() (again bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := &c.waiting
	if w.animating = len(w.objects) > 0; !w.animating {
		return false
	}
	width, height, err := term.GetSize(int(c.stderr.file.Fd()))
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	rows := c.stderr.frame(w.objects, time.Since(w.since), width, height)
	c.write(eraser + fromTop(rows)) // one write, so that it does not flicker
	w.drawn = true
	return true
}

// fromTop draws rows and leaves the cursor at the end of the first. Counting
// rows back from the last would go wrong when a resized terminal wraps them anew.
func fromTop(rows []string) string {
	if len(rows) == 1 {
		return rows[0]
	}
	return "\n" + strings.Join(rows[1:], "\n") + ansi.CursorUp(len(rows)-1) + "\r" + rows[0]
}

// frame returns the rows that show what is awaited. They fit the terminal: a
// row that wrapped or scrolled away could not be erased.
func (s stream) frame(objects []addon.ObjectStatus, waited time.Duration, width, height int) []string {
	const indent = "    "
	mark := string(spinner[int(waited/frameEvery)%len(spinner)])
	rows := []string{fmt.Sprintf("%s waiting for %s (%s)", s.paint(yellow, mark), plural(len(objects), "object"), waited.Truncate(time.Second))}
	for _, o := range objects[:min(len(objects), maxShown)] {
		rows = append(rows, "  "+defuse(strings.Join(strings.Fields(o.ID.String()), " ")))
		reason := defuse(strings.Join(strings.Fields(o.Reason), " "))
		for row := range strings.SplitSeq(ansi.Wrap(reason, max(1, width-len(indent)-1), ""), "\n") {
			rows = append(rows, indent+s.paint(faint, row))
		}
	}
	rows = rows[:min(len(rows), max(1, height-1))]
	for i, row := range rows {
		rows[i] = ansi.Truncate(row, width-1, "…")
	}
	return rows
}

func (c *console) erase() {
	if c.waiting.drawn {
		c.write(eraser)
		c.waiting.drawn = false
	}
}
