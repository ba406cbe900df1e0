package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/fitout-dev/fitout/addon"
	"github.com/fitout-dev/fitout/api/v1alpha1"
)

// Only the terminal's own palette is used, so that any theme can be read.
var (
	plain  ansi.Style
	bold   = ansi.Style{}.Bold()
	faint  = ansi.Style{}.Faint()
	red    = ansi.Style{}.ForegroundColor(ansi.Red)
	green  = ansi.Style{}.ForegroundColor(ansi.Green)
	yellow = ansi.Style{}.ForegroundColor(ansi.Yellow)
	cyan   = ansi.Style{}.ForegroundColor(ansi.Cyan)
)

// A stream is standard output or standard error.
type stream struct {
	file             *os.File
	terminal, colour bool
}

func newStream(file *os.File) stream {
	terminal := term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	return stream{file: file, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == ""}
}

// paint returns text in a style. Every text from a source or the cluster passes
// through it, and so cannot give the terminal orders.
func (s stream) paint(style ansi.Style, text string) string {
	if text = defuse(text); s.colour && text != "" {
		return style.Styled(text)
	}
	return text
}

// defuse spells out control characters, but for newline and tab, as JSON would.
func defuse(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// line returns one line about one subject: a word in a column, the subject, and a note.
func (s stream) line(style ansi.Style, word, subject, note string) string {
	const column = len(v1alpha1.HealthUnavailable) + 1
	if subject != "" && note != "" {
		note = ": " + note
	}
	oneLine := strings.NewReplacer("\n", `\n`).Replace
	return s.paint(style, word) + strings.Repeat(" ", max(1, column-len(word))) + s.paint(plain, oneLine(subject)) + s.paint(faint, oneLine(note)) + "\n"
}

func (s stream) changeLine(c addon.Change) string {
	note := c.Note
	if c.Action == addon.Failed {
		note = "" // the error at the end has it
	}
	return s.line(actionStyle(c.Action), string(c.Action), c.ID.String(), note)
}

func actionStyle(action addon.Action) ansi.Style {
	switch action {
	case addon.Unchanged:
		return faint
	case addon.Created, addon.Adopted:
		return green
	case addon.Deleted, addon.Failed:
		return red
	case addon.Kept, addon.Released, addon.Held:
		return cyan
	}
	return yellow
}

func healthStyle(health v1alpha1.Health) ansi.Style {
	switch health {
	case v1alpha1.HealthReady:
		return green
	case v1alpha1.HealthUpdating, v1alpha1.HealthDegraded:
		return yellow
	}
	return red
}

// tally returns "2 created, 5 unchanged".
func tally(result *addon.Result) string {
	counts := make(map[addon.Action]int)
	for _, c := range result.Changes {
		counts[c.Action]++
	}
	var parts []string
	for _, action := range []addon.Action{
		addon.Failed, addon.Held, addon.Created, addon.Adopted, addon.Updated, addon.Repaired, addon.Recreated,
		addon.Deleted, addon.Kept, addon.Released, addon.Unchanged,
	} {
		if counts[action] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], action))
		}
	}
	if parts == nil {
		return "no objects"
	}
	return strings.Join(parts, ", ")
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
