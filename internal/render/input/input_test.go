package input_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fitout-dev/fitout/internal/render/input"
)

func TestText(t *testing.T) {
	for name, data := range map[string]string{
		"clean":      "é\nb\n",
		"CRLF":       "é\r\nb\r\n",
		"UTF-8 mark": "\xef\xbb\xbfé\nb\n",
		"UTF-16LE":   "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00",
		"UTF-16BE":   "\xfe\xff\x00\xe9\x00\n\x00b\x00\n",
	} {
		got, err := input.File{Name: "f", Data: []byte(data)}.Text()
		if err != nil || string(got.Data) != "é\nb\n" {
			t.Errorf("%s: got %q, %v", name, got.Data, err)
		}
	}
}

func TestTextRefusesLatin1(t *testing.T) {
	for _, mark := range []string{"", "\xef\xbb\xbf"} {
		_, err := input.File{Name: "f", Data: []byte(mark + "a\ncaf\xe9\n")}.Text()
		if err == nil || !strings.HasPrefix(err.Error(), "f:2: not UTF-8") {
			t.Errorf("with the mark %q: got %v", mark, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestLimits(t *testing.T) {
	_, endlessErr := new(input.Budget).Read("f", endless{})

	var full input.Budget
	if err := full.Spend(input.MaxTotalBytes, input.MaxValues); err != nil {
		t.Fatalf("at the limits: %v", err)
	}
	valuesErr := full.Spend(0, 1)
	_, totalErr := full.Read("f", strings.NewReader("x"))

	for want, err := range map[string]error{"64 MiB for one file": endlessErr, "5000000 values": valuesErr, "256 MiB": totalErr} {
		if _, ok := errors.AsType[input.LimitError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the limit of %s", err, want)
		}
	}
}

func TestMissingFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "none.yaml")
	_, err := new(input.Budget).ReadText(path)
	if !errors.Is(err, fs.ErrNotExist) || !strings.HasPrefix(err.Error(), path+": ") {
		t.Errorf("got %v", err)
	}
}
