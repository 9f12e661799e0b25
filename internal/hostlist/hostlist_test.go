package hostlist

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestFold(t *testing.T) {
	for names, want := range map[string]string{
		"":                                    "",
		"node003 node005 node004 node003":     "node[003-005]",
		"n9 n10 n11 n1":                       "n[1,9-11]",
		"n08 n09 n10 n8 n9":                   "n[8-9,08-10]",
		"n098 n099 n100 n98":                  "n[98,098-100]",
		"r1n1 r1n2 r2n1 r2n2 r3n1":            "r[1-2]n[1-2],r3n1",
		"login a1-ib a2-ib 10.0.0.1 10.0.0.2": "10.0.0.[1-2],a[1-2]-ib,login",
		"n1234567890123456789 n1":             "n1,n1234567890123456789",
	} {
		if got := Fold(strings.Fields(names)).Hosts; got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestExpand(t *testing.T) {
	for ranges, want := range map[string]string{
		"n[08-10]":             "n08 n09 n10",
		"n[1-9/4],m":           "n1 n5 n9 m",
		"r[1-2]n[1, 3].ib":     "r1n1.ib r1n3.ib r2n1.ib r2n3.ib",
		"n[1-4]!n[2-3],n3":     "n1 n3 n4",
		"n[1-3] ! n2":          "n1 n3",
		"\r\n a\r\nb, c  a,\n": "a b c",
	} {
		if got := strings.Join(expand(t, ranges), " "); got != want {
			t.Errorf("%q: got %s, want %s", ranges, got, want)
		}
	}
}

func TestExpandRejectsBadRanges(t *testing.T) {
	for ranges, want := range map[string]string{
		" ":                          "no host",
		"n1!n1":                      "no host",
		"n[3-1]":                     "ascending span",
		"n[]":                        "ascending span",
		"n[1-9/0]":                   "ascending span",
		"n[+1]":                      "ascending span",
		"n[1-3":                      "not a name",
		"n1-3]":                      "not a name",
		"n[08-100]":                  "padded",
		"n[1-9]!@down":               "nodeset -f",
		"login1 @compute":            "nodeset -f",
		"@compute":                   "nodeset -f",
		"n[1-9]&n[5-20]":             "nodeset -f",
		"n[0-999999999999999999]":    "over 250000",
		"a[1-1000]b[1-1000]":         "over 250000",
		"a[1-200000],b[1-200000]":    "over 250000",
		"a[1-250000],b":              "over 250000",
		strings.Repeat("[1]n", 1000): "too long",
	} {
		if _, err := Expand(ranges); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", ranges, err, want)
		}
	}
}

func TestExpandUndoesFold(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	number := func() string {
		return fmt.Sprintf("%0*d", random.IntN(4), []int{0, 8, 97}[random.IntN(3)]+random.IntN(5))
	}
	for range 500 {
		var names []string
		for range 1 + random.IntN(200) {
			pattern := []string{"n%", "n%", "n%-ib", "r%n%", "%.%.x%", "login"}[random.IntN(6)]
			for strings.Contains(pattern, "%") {
				pattern = strings.Replace(pattern, "%", number(), 1)
			}
			names = append(names, pattern)
		}
		set := Fold(names)
		got, want := slices.Sorted(slices.Values(expand(t, set.Hosts))), slices.Compact(slices.Sorted(slices.Values(names)))
		if !slices.Equal(got, want) || set.Count != len(want) {
			t.Fatalf("%q folds to %+v, which expands to %q", want, set, got)
		}
		if again := Fold(got); again != set {
			t.Fatalf("in another order, %s folds to %s", set.Hosts, again.Hosts)
		}
	}
}

func TestNamesSortByTheirNumbers(t *testing.T) {
	want := []string{"10.0.0.9", "10.0.0.10", "gpu2", "n", "n9", "n9-ib", "n10", "n010"}
	if got := slices.SortedFunc(slices.Values(slices.Sorted(slices.Values(want))), Compare); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func expand(t *testing.T, hosts string) []string {
	t.Helper()
	names, err := Expand(hosts)
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// FuzzExpand checks that folding a list keeps its hosts.
func FuzzExpand(f *testing.F) {
	f.Add("node[001-010,20-30/2],r[1-2]n[8-11]!r2n9 login1.example.org")
	f.Fuzz(func(t *testing.T, ranges string) {
		names, err := Expand(ranges)
		if err != nil || len(names) > 1000 {
			return
		}
		folded := Fold(names).Hosts
		again, err := Expand(folded)
		slices.Sort(names)
		slices.Sort(again)
		if !slices.Equal(names, again) {
			t.Errorf("%q was folded to %q, which gives %q, %v", ranges, folded, again, err)
		}
	})
}
