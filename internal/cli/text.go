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

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func newStream(file *os.File, tty bool) stream {
	terminal := tty && os.Getenv("TERM") != "dumb"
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
		if isControl(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func isControl(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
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

// A tense words an action.
type tense func(addon.Action) string

func done(action addon.Action) string { return string(action) }

// planned keeps a dry run from reading as if something had happened.
func planned(action addon.Action) string {
	verb, ok := map[addon.Action]string{
		addon.Created: "create", addon.Adopted: "adopt", addon.Updated: "update", addon.Repaired: "repair",
		addon.Recreated: "recreate", addon.Deleted: "delete", addon.Kept: "keep", addon.Released: "release", addon.Held: "hold",
	}[action]
	if !ok {
		return done(action)
	}
	return "to " + verb
}

func (s stream) changeLine(c addon.Change, word tense) string {
	note := c.Note
	if c.Action == addon.Failed {
		note = "" // the error at the end has it
	}
	return s.line(actionStyle(c.Action), word(c.Action), c.ID.String(), note)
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
func tally(result *addon.Result, word tense) string {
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
			parts = append(parts, fmt.Sprintf("%d %s", counts[action], word(action)))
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
