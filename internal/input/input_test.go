package input

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"
)

const message = "mlx5_core 0000:3b:00.0: Link down\n"

// bzipped is message after bzip2, which the standard library cannot write.
const bzipped = "\x42\x5a\x68\x39\x31\x41\x59\x26\x53\x59\x99\x37\x4c\x73\x00\x00\x0d\xdf\x80\x40\x10\x40\x01\x4a\x10\x00\x04\x00" +
	"\x00\x9e\x2f\x90\xc0\x20\x00\x22\x20\xd0\x68\x34\xd0\xd3\x42\x80\x0c\x46\x9a\x68\xd0\x78\x64\x82\x01\x07\xd2\xb1" +
	"\x61\x32\x9e\x30\x71\xf6\x8d\x51\x97\xaa\xc0\xdf\x17\x72\x45\x38\x50\x90\x99\x37\x4c\x73"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}

func xzipped(text string) string {
	var packed bytes.Buffer
	w := must(xz.NewWriter(&packed))
	must(io.WriteString(w, text))
	must(0, w.Close())
	return packed.String()
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) string {
	return must(unicode.UTF16(order, bom).NewEncoder().String(message))
}

var oneMiB = Limit{Bytes: 1 << 20, Items: 10, Remedy: "give less"}

func TestOpenUnpacksAndDecodes(t *testing.T) {
	for name, content := range map[string]string{
		"plain": message, "UTF-8 BOM": "\ufeff" + message, "gzip": gzipped(message), "bzip2": bzipped, "xz": xzipped(message),
		"UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM), "UTF-16LE in xz": xzipped(utf16(unicode.LittleEndian, unicode.UseBOM)),
	} {
		if got, err := oneMiB.ReadAll(iotest.OneByteReader(strings.NewReader(content))); string(got) != message {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestOpenTakesALogWithRunsOfNULs(t *testing.T) {
	nuls := strings.Repeat("\x00", 10_000)
	for _, content := range []string{nuls + message, message + nuls + message, "ib0: up\n" + nuls[:100] + "ib0: up\n", message + nuls} {
		got, err := oneMiB.ReadAll(strings.NewReader(content))
		if err != nil || string(StripInvisible(got)) != strings.ReplaceAll(content, "\x00", "") {
			t.Errorf("%.20q: got %.20q, %v", content, got, err)
		}
	}
}

func TestBadInputIsRefusedWithARemedy(t *testing.T) {
	for content, want := range map[string]string{
		utf16(unicode.LittleEndian, unicode.IgnoreBOM): "as UTF-8 text",
		utf16(unicode.BigEndian, unicode.IgnoreBOM):    "as UTF-8 text",
		strings.Repeat("\x00", 5000):                   "binary data",
		gzipped("%PDF-1.7"):                            "a PDF, not text; copy",
		"PK\x03\x04":                                   "a zip archive, not text; unpack",
		strings.Repeat("a", 257) + "ustar":             "a tar archive",
		gzipped(message)[:30]:                          "cut off (unexpected EOF); copy it again",
		xzipped(message)[:40]:                          "cut off",
		bzipped[:40]:                                   "cut off",
		gzipped(strings.Repeat(message, 1<<15)):        "over the limit of 1 MiB; give less",
	} {
		if _, err := oneMiB.ReadAll(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.12q: got %v, want %q", content, err, want)
		}
	}
}

func TestReadErrorAfterTheFirstLinesIsKept(t *testing.T) {
	failure := errors.New("input/output error")
	for _, lines := range []int{1, 1000} {
		_, err := oneMiB.ReadAll(io.MultiReader(strings.NewReader(strings.Repeat(message, lines)), iotest.ErrReader(failure)))
		if !errors.Is(err, failure) {
			t.Errorf("after %d lines: got %v", lines, err)
		}
	}
}

func TestLines(t *testing.T) {
	long := strings.Repeat("x", maxLine)
	for text, want := range map[string][]string{
		"a\nb\r\nc\r\r\nd\re": {"a", "b", "c", "d", "e+"},
		"a\r\rb\n\n":          {"a", "", "b", ""},
		long + "y\n":          {long + "+", "y"},
	} {
		var got []string
		for lines := Lines(iotest.HalfReader(strings.NewReader(text))); lines.Scan(); {
			got = append(got, lines.Text())
			if lines.Partial() {
				got[len(got)-1] += "+"
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%.20q: got %.20q", text, got)
		}
	}
}

func TestOnlyCleanReplacesQuotes(t *testing.T) {
	const line = "\x1b[01;31m\u201cib0\u201d\x1b[m\u00a0up\u200b"
	if got := string(StripInvisible([]byte(line))); got != "\u201cib0\u201d up" {
		t.Errorf("StripInvisible gives %q", got)
	}
	if got := Clean("> " + line); got != `"ib0" up` {
		t.Errorf("Clean gives %q", got)
	}
}

func TestCutLabel(t *testing.T) {
	for line, want := range map[string][2]string{
		"cn7: a": {"cn7", "a"}, "cn[1-4,9]:  a": {"cn[1-4,9]", " a"}, "  12: a": {"12", "a"}, "P1  12: a": {"P1  12", "a"}, "nœud1:": {"nœud1", ""},
		"cn7:a": {"", "cn7:a"}, "two words: a": {"", "two words: a"}, "P1 cn7: a": {"", "P1 cn7: a"}, ": a": {"", ": a"}, "": {},
	} {
		var label, rest []byte
		asBytes := []byte(line)
		allocations := testing.AllocsPerRun(10, func() { label, rest = CutLabel(asBytes) })
		if got := [2]string{string(label), string(rest)}; got != want || allocations != 0 {
			t.Errorf("%q: got %q, with %v allocations", line, got, allocations)
		}
	}
}

func TestHeader(t *testing.T) {
	var header Header
	var got []string
	for _, line := range []string{ClushRule, "cn[1-3] (3)", ClushRule, "ok", dshbakRule, "cn4", dshbakRule, ClushRule, "two words", ClushRule} {
		if hosts, _ := header.Read([]byte(line)); hosts != "" {
			got = append(got, hosts)
		}
	}
	if !slices.Equal(got, []string{"cn[1-3]", "cn4"}) || !header.Incomplete() {
		t.Errorf("got %q, and then %+v", got, header)
	}
}

func TestCheckJSON(t *testing.T) {
	many := func(element string) string { return strings.Repeat(element, oneMiB.Items+1) }
	for text, fits := range map[string]bool{
		`{"a":[` + many("{},"):          false,
		`{"b":[` + many("null,"):        false,
		`{"c\\":[` + many("0,"):         false,
		`{"d":` + many("["):             false,
		`{` + many(many(`"e":0,`)):      false,
		`{` + many(`"e":0,`):            true,
		`{"":{"":{` + many(`"e":0,`):    false,
		`{"":[{` + many(`"e":0,`):       true,
		`{"f":"\"[` + many("0,") + `"}`: true,
		`{"g":0} [` + many("0,"):        true,
	} {
		if err := oneMiB.CheckJSON([]byte(text)); (err == nil) != fits {
			t.Errorf("%.20s: got %v", text, err)
		}
	}
}

func FuzzLines(f *testing.F) {
	f.Add("cn1: \x1b[1ma\r\r\n" + ClushRule + "\rP1 2: \u00a0b")
	f.Add(gzipped(message))
	f.Fuzz(func(t *testing.T, content string) {
		text, err := oneMiB.ReadAll(strings.NewReader(content))
		if err != nil {
			return
		}
		for lines := Lines(bytes.NewReader(text)); lines.Scan(); {
			line := lines.Text()
			if label, rest := CutLabel(line); strings.ContainsAny(line, "\r\n") || !strings.HasSuffix(line, rest) || label == "" && rest != line {
				t.Errorf("got the line %q, with the label %q and the rest %q", line, label, rest)
			}
		}
	})
}

func TestBlocksLoseNothingAtTheirEdges(t *testing.T) {
	text := strings.Repeat("a \x1b[31mred\x1b[0m line\r\n", 100_000) + strings.Repeat("x", 300_000)
	want := strings.Repeat("a red line\n", 100_000) + strings.Repeat("x", 300_000)
	var got strings.Builder
	failing := io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF))
	err := Blocks(iotest.HalfReader(failing), bytes.Clone, func(block, found []byte) error {
		if !bytes.Equal(block, found) {
			t.Error("a block came with the result of another")
		}
		got.Write(block)
		return nil
	})
	if got.String() != want || !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %d bytes of %d, and %v", got.Len(), len(want), err)
	}
}
