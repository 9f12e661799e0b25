package report

import (
	"encoding/json"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/ib"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/selftest"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
	"github.com/ibdoctor/ibdoctor/umad/mad"
)

func TestSelfTestsFileForABugReport(t *testing.T) {
	reading := selftest.Reading{Facts: host.NewFacts()}
	reading.Facts.Devices["secret_0"] = host.Device{
		Device: hw.Device{Name: "secret_0", Firmware: fact.Known("28.39.1002"), NodeGUID: fact.Known[ib.GUID](0x5ec2e7)},
		Ports:  fact.Known([]hw.Port{{Number: 1}}),
	}
	queries := reading.Queries()
	comparisons, result := selftest.Compare([]selftest.Run{
		{Query: queries[0], Output: "Firmware version: 28.39.1002\nNode GUID: 0x00000000005ec2e8\n"},
		{Query: queries[1], Err: errors.New("it failed: stat of secret_0")},
	}, reading)
	result.Merge(selftest.Judge(comparisons))
	var tally selftest.Tally
	tally.Add(false, new(mad.PowerSupplies), time.Millisecond, mad.NoRegister)
	r := NewSelfTest("1.0.0", reading, comparisons, tally.Rows())
	r.Conclude(New("selftest", "secret-host", verdict.Decide(selftest.Question, result, policy.Policy{})))

	got, err := json.MarshalIndent(r.Redacted(), "", "\t")
	want, readErr := os.ReadFile("testdata/selftest.json")
	if err := errors.Join(err, readErr); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)+"\n"); diff != "" {
		t.Error(diff)
	}
}
