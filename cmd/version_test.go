package cmd

import (
	"runtime/debug"
	"testing"
)

func TestRecordedBuild(t *testing.T) {
	inClone := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}}
	for _, c := range []struct {
		version  string
		settings []debug.BuildSetting
		want     string
	}{
		{"v1.2.3", inClone, "1.2.3, commit 0123456789ab"},
		{"v1.2.3", nil, "1.2.3"},
		{"v0.0.0-20260102030405-ba9876543210", nil, "0.0.0-20260102030405-ba9876543210, commit ba9876543210"},
		{"", nil, "(devel)"},
	} {
		if got := recordedBuild(&debug.BuildInfo{Main: debug.Module{Version: c.version}, Settings: c.settings}).String(); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
