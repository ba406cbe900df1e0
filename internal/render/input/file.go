package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A File is content and the name by which messages refer to it.
type File struct {
	Name string
	Data []byte
}

// Read reads r to its end, byte for byte.
func (b *Budget) Read(name string, r io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxFileBytes+1))
	if err != nil {
		return File{}, PathError(name, err)
	}
	if len(data) > MaxFileBytes {
		return File{}, Limitf("%s: larger than the limit of %d MiB for one file; split it", name, MaxFileBytes>>20)
	}
	if err := b.Spend(len(data), 0); err != nil {
		return File{}, fmt.Errorf("%s: %w", name, err)
	}
	return File{Name: name, Data: data}, nil
}

// ReadFile reads the file at path, byte for byte.
func (b *Budget) ReadFile(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, PathError(path, err)
	}
	defer func() { _ = f.Close() }() // only read, so closing cannot lose data
	return b.Read(path, f)
}

// ReadText reads the file at path as [File.Text].
func (b *Budget) ReadText(path string) (File, error) {
	f, err := b.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	return f.Text()
}

// Text returns f as UTF-8 with no byte order mark and with LF line ends, so
// that a file renders the same whichever system saved it.
func (f File) Text() (File, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), f.Data)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", f.Name, err)
	}
	// The JSON and Jsonnet parsers would replace a stray byte without a word.
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			return File{}, fmt.Errorf("%s:%d: not UTF-8 text; save the file as UTF-8", f.Name, number)
		}
	}
	return File{Name: f.Name, Data: bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))}, nil
}

// PathError words a file system error as "path: cause", like the other errors
// of a source, without the name of the system call.
func PathError(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
