package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/fitout-dev/fitout/addon"
)

func awaited(name, reason string) addon.ObjectStatus {
	return addon.ObjectStatus{ID: addon.ID{Kind: "Deployment", Namespace: "ns", Name: name}, Reason: reason}
}

func TestFrame(t *testing.T) {
	objects := []addon.ObjectStatus{
		awaited("web", "0 of 2 pods ready: cannot pull the image"),
		awaited("with-a-name-that-is-too-long", "two\nlines \x1b[2J"),
	}
	want := []string{
		"⠴ waiting for 2 objects (1m5s)",
		"  Deployment ns/web",
		"    0 of 2 pods ready: cannot",
		"    pull the image",
		"  Deployment ns/with-a-name-th…",
		`    two lines \u001b[2J`,
	}
	if diff := cmp.Diff(want, stream{}.frame(objects, 65500*time.Millisecond, 32, 24)); diff != "" {
		t.Errorf("frame (-want +got):\n%s", diff)
	}
}

func TestFrameFitsTheTerminal(t *testing.T) {
	var objects []addon.ObjectStatus
	for i := range 3 * maxShown {
		objects = append(objects, awaited(fmt.Sprint("名前\t", i), strings.Repeat("wide 文字\r\n🙂", i)+strings.Repeat("x", 10*i)))
	}
	for _, width := range []int{1, 2, 5, 6, 7, 20, 80, 500} {
		for _, height := range []int{1, 2, 3, 24, 500} {
			rows := stream{colour: true}.frame(objects, time.Hour, width, height)
			if len(rows) == 0 || len(rows) > height {
				t.Errorf("%dx%d: %d rows", width, height, len(rows))
			}
			for _, row := range rows {
				if ansi.StringWidth(row) >= width || strings.ContainsAny(row, "\t\r\n") {
					t.Errorf("%dx%d: the row %q does not fit", width, height, row)
				}
			}
		}
	}
}

// capture returns a console whose two streams go to one file, and a reader of that.
func capture(t *testing.T) (*console, func() string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return newConsole(file, file), func() string {
		text, err := os.ReadFile(file.Name())
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
}

func TestResultsEraseTheFrame(t *testing.T) {
	c, output := capture(t)
	c.waiting.objects = []addon.ObjectStatus{awaited("web", "why")}
	c.draw()
	frame := output()
	c.printStdout("one\n")
	c.printStdout("two\n")
	if got, want := output(), frame+eraser+"one\ntwo\n"; got != want || !strings.Contains(frame, ansi.CursorUp(2)) {
		t.Errorf("got %q, want %q, with the cursor back in the frame's first row", got, want)
	}
}

func TestLogTellsLastingReasonsOnce(t *testing.T) {
	c, output := capture(t)
	for _, look := range []struct {
		waited time.Duration
		reason string
	}{
		{0, "its controller has not seen the change yet"},
		{tellAfter, "0 of 2 pods ready"},
		{2 * tellAfter, "0 of 2 pods ready"},
		{3 * tellAfter, "1 of 2 pods ready"},
	} {
		c.waiting.objects = []addon.ObjectStatus{awaited("web", look.reason)}
		c.tell(look.waited)
	}
	want := "waiting     Deployment ns/web: 0 of 2 pods ready\n" + "waiting     Deployment ns/web: 1 of 2 pods ready\n"
	if got := output(); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestColour(t *testing.T) {
	for _, tt := range []struct {
		name, term, noColor string
		tty, live, colour   bool
	}{
		{name: "a terminal", term: "xterm", tty: true, live: true, colour: true},
		{name: "NO_COLOR", term: "xterm", noColor: "1", tty: true, live: true},
		{name: "a dumb terminal", term: "dumb", tty: true},
		{name: "a pipe", term: "xterm"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			t.Setenv("TERM", tt.term)
			t.Setenv("NO_COLOR", tt.noColor)
			s := newStream(nil, tt.tty)
			rows := slices.Concat(s.frame([]addon.ObjectStatus{awaited("web", "why")}, 0, 80, 24), []string{s.changeLine(addon.Change{Action: addon.Created}, done)})
			if colour := strings.Contains(strings.Join(rows, ""), "\x1b"); s.terminal != tt.live || colour != tt.colour {
				t.Errorf("live is %t and colour %t, want %t and %t", s.terminal, colour, tt.live, tt.colour)
			}
		})
	}
}
