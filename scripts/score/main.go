// Score runs ibdoctor explain on labelled logs, and prints the misses and the totals.
//
//	go run ./scripts/score [-ibdoctor PROGRAM] [DIR]
//
// DIR holds the logs and a cases.tsv with the columns file, verdict, decode and
// keywords. It defaults to the real samples. The exit code is 1 unless every
// verdict and every decode is right, and 80% of the keywords are found.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	program := flag.String("ibdoctor", "", "the program to score (default: build this checkout)")
	flag.Parse()
	dir := cmp.Or(flag.Arg(0), filepath.Join(cmp.Or(os.Getenv("IBDOCTOR_SAMPLES"), "../shared/samples"), "logs"))
	passed, err := run(*program, dir)
	if err != nil {
		fmt.Fprintln(os.Stderr, "score:", err)
		os.Exit(2)
	}
	if !passed {
		os.Exit(1)
	}
}

func run(program, dir string) (passed bool, err error) {
	cases, err := readCases(filepath.Join(dir, "cases.tsv"))
	if err != nil {
		return false, err
	}
	if program == "" {
		scratch, err := os.MkdirTemp("", "ibdoctor-score-")
		if err != nil {
			return false, err
		}
		defer os.RemoveAll(scratch)
		program = filepath.Join(scratch, "ibdoctor")
		if out, err := exec.Command("go", "build", "-o", program, "github.com/ibdoctor/ibdoctor").CombinedOutput(); err != nil {
			return false, fmt.Errorf("%w\n%s", err, out)
		}
	}

	var verdicts, decodes, keywords tally
	for _, c := range cases {
		r, err := explain(program, filepath.Join(dir, c.file))
		if err != nil {
			return false, fmt.Errorf("%s: %w", c.file, err)
		}
		verdicts.count(c.file, "verdict", r.verdict() == c.verdict, fmt.Sprintf("want %s, got %s", c.verdict, r.verdict()))
		decodes.require(c.file, "decode", c.decode, r.allText())
		keywords.require(c.file, "keywords", c.keywords, r.headline())
	}
	fmt.Printf("verdicts %s, decodes %s, keywords %s\n", verdicts, decodes, keywords)
	return verdicts.right == verdicts.all && decodes.right == decodes.all && keywords.right*5 >= keywords.all*4, nil
}

type testCase struct{ file, verdict, decode, keywords string }

func readCases(name string) ([]testCase, error) {
	text, err := os.ReadFile(name)
	if err != nil {
		return nil, fmt.Errorf("%w; name a directory that has one, or set IBDOCTOR_SAMPLES", err)
	}
	rows := strings.FieldsFunc(strings.TrimPrefix(string(text), "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' })
	if len(rows) < 2 {
		return nil, fmt.Errorf("%s has no cases", name)
	}
	heading := strings.Split(rows[0], "\t")
	var cases []testCase
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		var c testCase
		for column, into := range map[string]*string{"file": &c.file, "verdict": &c.verdict, "decode": &c.decode, "keywords": &c.keywords} {
			at := slices.Index(heading, column)
			if at < 0 || at >= len(cells) {
				return nil, fmt.Errorf("%s has no column %s in the row of %s", name, column, cells[0])
			}
			*into = strings.TrimSpace(cells[at])
		}
		cases = append(cases, c)
	}
	return cases, nil
}

type report struct {
	Status, Summary string
	Findings        []struct {
		Scope, Title, Why string
		Seen, Causes, Fix []string
	}
}

func explain(program, log string) (r report, err error) {
	command := exec.Command(program, "explain", "--json", log)
	command.Stderr = os.Stderr
	out, err := command.Output()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		return r, err
	}
	return r, json.Unmarshal(out, &r)
}

func (r report) verdict() string {
	switch {
	case r.Status == "ok":
		return "harmless"
	case r.Status == "unknown":
		return "no answer"
	case r.Findings[0].Scope == "elsewhere":
		return "not-fabric"
	}
	return "problem"
}

func (r report) allText() string {
	var parts []string
	for _, f := range r.Findings {
		parts = slices.Concat(parts, []string{f.Title, f.Why}, f.Seen, f.Causes, f.Fix)
	}
	return strings.Join(parts, "\n")
}

// headline is the text that is searched for keywords: the top finding's title, why, first
// three causes and fix. With no finding it is the summary.
func (r report) headline() string {
	if len(r.Findings) == 0 {
		return r.Summary
	}
	f := r.Findings[0]
	return strings.Join(slices.Concat([]string{f.Title, f.Why}, f.Causes[:min(len(f.Causes), 3)], f.Fix), "\n")
}

type tally struct{ right, all int }

func (t tally) String() string { return fmt.Sprintf("%d/%d", t.right, t.all) }

func (t *tally) count(file, what string, right bool, miss string) {
	t.all++
	if right {
		t.right++
	} else {
		fmt.Printf("%s: %s: %s\n", file, what, miss)
	}
}

// require takes requirements separated by ";", or "-" for none. Each has alternatives separated by "|".
func (t *tally) require(file, what, requirements, text string) {
	if requirements == "-" || requirements == "" {
		return
	}
	text = strings.ToLower(text)
	unmet := slices.DeleteFunc(strings.Split(requirements, ";"), func(requirement string) bool {
		alternatives := strings.Split(strings.ToLower(requirement), "|")
		return slices.ContainsFunc(alternatives, func(word string) bool { return strings.Contains(text, word) })
	})
	t.count(file, what, len(unmet) == 0, "none of "+strings.Join(unmet, ", and none of "))
}
