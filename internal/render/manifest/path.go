package manifest

import (
	"fmt"
	"strconv"
	"strings"
)

// maxPathKey is the most characters of one key that a Path shows.
const maxPathKey = 80

// A Path leads to a value within a document, as in web.ports[0]["a.b"]. The
// empty Path is the document itself.
type Path string

// Field returns the path of a key in the map at p.
func (p Path) Field(key string) Path {
	switch {
	case key == "" || len(key) > maxPathKey || strings.ContainsFunc(key, needsQuotes):
		return p + Path(fmt.Sprintf("[%.*q]", maxPathKey, key))
	case p == "":
		return Path(key)
	}
	return p + "." + Path(key)
}

// Index returns the path of an item in the list at p.
func (p Path) Index(i int) Path {
	return p + "[" + Path(strconv.Itoa(i)) + "]"
}

func needsQuotes(r rune) bool {
	return !strconv.IsPrint(r) || strings.ContainsRune(` ."[]`, r)
}
