package host

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/fixtures"
)

func TestMain(m *testing.M) {
	ServeIfChild()
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func written(t *testing.T, description string) string {
	t.Helper()
	dir := t.TempDir()
	if err := fixtures.Write(dir, description); err != nil {
		t.Fatal(err)
	}
	return dir
}

func gatherFrom(t *testing.T, path string) (*Facts, error) {
	t.Helper()
	return Gather(t.Context(), path, Wants{Log: true, Labels: true, Managers: true}, time.Minute)
}

func TestFactsSurviveJSON(t *testing.T) {
	for _, h := range fixtures.Hosts() {
		facts, back := must(gatherFrom(t, written(t, "include "+h.Name))), &Facts{}
		if err := json.Unmarshal(must(json.Marshal(facts)), back); err != nil || !reflect.DeepEqual(facts, back) || len(back.Adapters()) == 0 {
			t.Errorf("%s: %v\n%+v\n%+v", h.Name, err, facts, back)
		}
	}
}

func TestAStuckReadHidesNoOtherDevice(t *testing.T) {
	const state = "sys/class/infiniband/mlx5_0/ports/1/state"
	dir := written(t, "include healthy\nremove "+state)
	if err := syscall.Mkfifo(filepath.Join(dir, state), 0o600); err != nil {
		t.Fatal(err)
	}
	adapters := must(Gather(t.Context(), dir, Wants{}, 2*time.Second)).Adapters()
	stuck, other := adapters[0], adapters[1]
	if !stuck.Device.Ports.Lacks(fact.TimedOut) || !stuck.Device.Board.Known() || len(other.Ports) != 1 {
		t.Errorf("got %+v\nand %+v", stuck, other)
	}
}

func TestSelect(t *testing.T) {
	facts := must(gatherFrom(t, written(t, `include healthy
		[sys/class/infiniband/mlx5_0/ports/2]
		gids/0 = fe80:0000:0000:0000:0000:0000:0000:0002
		[sys/class/infiniband]
		mlx5_10/ports/1/state = 4: ACTIVE`)))
	for name, want := range map[string]string{
		"":                    "mlx5_0:1 mlx5_0:2 mlx5_1:1 mlx5_10:1",
		"mlx5_0":              "mlx5_0:1 mlx5_0:2",
		"mlx5_0:2":            "mlx5_0:2",
		"mlx5_0/2":            "mlx5_0:2",
		"3B:00.1":             "mlx5_1:1",
		"0000:3b:00.0:2":      "mlx5_0:2",
		"ib0":                 "mlx5_0:1",
		"0x2":                 "mlx5_0:2",
		"0c42:a103:0017:2b41": "mlx5_1:1",
		"mlx5_0:3":            "mlx5_0 has no port 3; it has mlx5_0:1, mlx5_0:2",
		"mlx5":                `there is no device "mlx5"; this host has mlx5_0, mlx5_1, mlx5_10`,
	} {
		adapters, err := facts.Select(name)
		var got []string
		for _, a := range adapters {
			for _, port := range a.Ports {
				got = append(got, port.Name)
			}
		}
		if err != nil {
			got = []string{err.Error()}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q", name, got)
		}
	}
}

type member struct {
	tar.Header
	content string
}

func file(name, content string) member {
	return member{tar.Header{Name: name, Size: int64(len(content))}, content}
}

func link(kind byte, name, target string) member {
	return member{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target}}
}

func tarOf(members ...member) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, m := range members {
		must(0, w.WriteHeader(&m.Header))
		must(w.Write([]byte(m.content)))
	}
	w.Close() // fails for a member that only claims its size
	return archive.Bytes()
}

func gzipOf(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write(data))
	must(0, w.Close())
	return packed.Bytes()
}

// gatherArchive also checks that nothing is left behind.
func gatherArchive(t *testing.T, data []byte) (*Facts, error) {
	t.Helper()
	path, scratch := filepath.Join(t.TempDir(), "node7.tar.gz"), t.TempDir()
	must(0, os.WriteFile(path, data, 0o600))
	t.Setenv("TMPDIR", scratch)
	facts, err := gatherFrom(t, path)
	if left := must(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return facts, err
}

const boardID = "sys/class/infiniband/mlx4_0/board_id"

func TestArchivesAsPeopleMakeThem(t *testing.T) {
	for _, top := range []string{"", "./", "/", "node7/", "../../"} {
		archive := tarOf(
			file(top+"sys/x", "MT_1\n"), file(top+"sys/x", "MT_1\n"), link(tar.TypeLink, top+boardID, top+"sys/x"),
			file(top+"dmesg", "mlx4_core: hello\n"), file(top+"etc/shadow", "not needed"))
		for _, data := range [][]byte{archive, gzipOf(archive)} {
			facts, err := gatherArchive(t, data)
			if err != nil || !fact.Is(facts.Devices["mlx4_0"].Board, "MT_1") || !facts.Log.Known() || facts.Name != "node7" {
				t.Errorf("under %q: %+v, %v", top, facts, err)
			}
		}
	}
}

func TestAnArchiveCannotWriteOutsideItself(t *testing.T) {
	outside := t.TempDir()
	_, err := gatherArchive(t, tarOf(link(tar.TypeSymlink, "sys/out", outside), file("sys/out/planted", "x")))
	if _, statErr := os.Stat(filepath.Join(outside, "planted")); err == nil || !errors.Is(statErr, os.ErrNotExist) {
		t.Errorf("got %v, and the file: %v", err, statErr)
	}
}

func TestBadArchivesAreRefusedWithTheReason(t *testing.T) {
	good := gzipOf(tarOf(file(boardID, "MT_1")))
	badChecksum := bytes.Clone(good)
	badChecksum[len(good)-6] ^= 1
	for want, data := range map[string][]byte{
		"not a tar archive": []byte("CA 'mlx4_0'\n"),
		"xz":                []byte("\xfd7zXZ\x00"),
		"cut off":           good[:len(good)-12],
		"damaged":           badChecksum,
		"no sys/":           tarOf(file("README", "hello")),
		"holds neither":     tarOf(file("sys/kernel/x", "1")),
		"holds 2 hosts":     tarOf(file("a/"+boardID, "1"), file("b/"+boardID, "1")),
		"2 GiB":             tarOf(member{Header: tar.Header{Name: "sys/bomb", Size: 3 << 30}}),
	} {
		if _, err := gatherArchive(t, data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
