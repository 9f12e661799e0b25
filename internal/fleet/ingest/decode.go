package ingest

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/segmentio/encoding/json" // most of the time goes to decoding, and this halves it

	"github.com/ibdoctor/ibdoctor/internal/fleet"
	"github.com/ibdoctor/ibdoctor/internal/fleet/hostlist"
	"github.com/ibdoctor/ibdoctor/internal/host/health"
	"github.com/ibdoctor/ibdoctor/internal/host/snapshot"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

// schema is the newest that is read. A newer one may mean something else by the same keys.
const schema = 1

// digest never fails: a report that cannot be used makes its host unknown.
func digest(k *fleet.Interner, o object) *fleet.Response {
	d, err := parse(o)
	var a *fleet.Response
	if err == nil {
		a, err = k.Summarize(d)
	}
	if err != nil {
		a = fleet.Failure(err.Error())
	}
	a.Name = hostlist.Sanitize(d.Host)
	if err != nil && d.Host == "" {
		a.Name = hostlist.Sanitize(nameInRemains(o.text))
	}
	return a
}

// parse returns what it could decode even with an error.
func parse(o object) (d fleet.Document, err error) {
	switch {
	case o.oversized:
		return d, fleet.ErrOversized
	case o.isOpen():
		return d, errors.New("its report is cut off, or mixed with other output")
	}
	err = json.Unmarshal(o.text, &d)
	switch {
	case d.Snapshot != 0:
		return diagnose(o.text)
	case d.Schema > schema:
		return d, fmt.Errorf("its report has schema %d, and this ibdoctor reads %d; use a newer one here", d.Schema, schema)
	case d.Command != "check" && d.Command != "status" && d.Command != "":
		return d, fmt.Errorf("its report is that of %q, not of check or status", words.Excerpt(d.Command))
	case err != nil:
		return d, errors.New("its report is damaged, or mixed with other output")
	}
	return d, nil
}

// diagnose gives the report that status would print for a snapshot.
func diagnose(text []byte) (d fleet.Document, err error) {
	facts, err := snapshot.Decode(text)
	if err != nil {
		return d, errors.New(words.Excerpt(err.Error()))
	}
	adapters := facts.Adapters()
	usual := policy.Default()
	result := health.DiagnoseAt(health.Site{Policy: usual, Booting: health.IsBooting(facts, usual.BootGrace)}, facts, adapters)
	envelope := report.New("status", facts.Name, verdict.Decide(health.HostQuestion, result, usual))
	return fleet.DocumentOf(report.NewHost(envelope, adapters)), nil
}

// nameInRemains finds whose a damaged report is. The name comes early, so it usually survives.
func nameInRemains(text []byte) string {
	_, rest, _ := bytes.Cut(text, []byte(`"host":`))
	var name string
	_ = json.NewDecoder(bytes.NewReader(rest)).Decode(&name) // it stays empty
	return name
}
