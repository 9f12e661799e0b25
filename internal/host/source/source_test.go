package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
)

func TestMain(m *testing.M) {
	gather.ServeIfChild()
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func xzOf(data []byte) []byte {
	var packed bytes.Buffer
	w := must(xz.NewWriter(&packed))
	must(w.Write(data))
	must(0, w.Close())
	return packed.Bytes()
}

type entry struct {
	tar.Header
	content string
}

func file(name, content string) entry {
	return entry{tar.Header{Name: name, Size: int64(len(content))}, content}
}

func link(kind byte, name, target string) entry {
	return entry{Header: tar.Header{Typeflag: kind, Name: name, Linkname: target}}
}

func tarOf(entries ...entry) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, m := range entries {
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
func gatherArchive(t *testing.T, data []byte) (*host.Facts, error) {
	t.Helper()
	path, scratch := filepath.Join(t.TempDir(), "node7.tar.gz"), t.TempDir()
	must(0, os.WriteFile(path, data, 0o600))
	t.Setenv("TMPDIR", scratch)
	facts, err := Request{From: path, Wants: gather.Wants{Log: true}, Deadline: time.Minute}.Gather(t.Context())
	if left := must(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return facts, err
}

const boardID = "sys/class/infiniband/mlx4_0/board_id"

func TestArchivesWithAnyTopDirectory(t *testing.T) {
	for _, top := range []string{"", "./", "/", "node7/", "../../"} {
		archive := tarOf(
			file(top+"sys/devices/x", "MT_1\n"), file(top+"sys/devices/x", "MT_1\n"), link(tar.TypeLink, top+boardID, top+"sys/devices/x"),
			file(top+"dmesg", "mlx4_core: hello\n"), file(top+"etc/shadow", "not needed"))
		for _, data := range [][]byte{archive, gzipOf(archive), xzOf(archive)} {
			facts, err := gatherArchive(t, data)
			if err != nil || !fact.Is(facts.Devices["mlx4_0"].BoardID, "MT_1") || !facts.Log.Known() || facts.Name != "node7" {
				t.Errorf("under %q: %+v, %v", top, facts, err)
			}
		}
	}
}

func TestAnArchiveCannotWriteOutsideItself(t *testing.T) {
	outside := t.TempDir()
	_, err := gatherArchive(t, tarOf(link(tar.TypeSymlink, "sys/devices/out", outside), file("sys/devices/out/planted", "x")))
	if _, statErr := os.Stat(filepath.Join(outside, "planted")); err == nil || !errors.Is(statErr, os.ErrNotExist) {
		t.Errorf("got %v, and the file: %v", err, statErr)
	}
}

func TestBadArchivesAreRefusedWithTheReason(t *testing.T) {
	good := gzipOf(tarOf(file(boardID, "MT_1")))
	badChecksum := bytes.Clone(good)
	badChecksum[len(good)-6] ^= 1
	for want, data := range map[string][]byte{
		"no output of ibstat": []byte("hello\n"),
		"empty":               nil,
		"binary data":         {1, 2, 3},
		"zstd":                []byte("\x28\xb5\x2f\xfd"),
		"limit of 32 MiB":     gzipOf(bytes.Repeat([]byte("words\n"), paste.Limit.Bytes/5)),
		"64 MiB":              tarOf(entry{Header: tar.Header{Name: "dmesg", Size: 65 << 20}}),
		"cut off":             good[:len(good)-12],
		"damaged":             badChecksum,
		"no sys/":             tarOf(file("README", "hello")),
		"holds neither":       tarOf(file("sys/module/x", "1")),
		"holds 2 hosts":       tarOf(file("a/"+boardID, "1"), file("b/"+boardID, "1")),
		"4 GiB":               tarOf(entry{Header: tar.Header{Name: "sys/bomb", Size: 5 << 30}}),
	} {
		if _, err := gatherArchive(t, data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestTooManyEntriesAreRefused(t *testing.T) {
	one := tarOf(file("a", ""))[:512]
	if _, err := readArchive(bytes.NewReader(bytes.Repeat(one, maxMembers+1))); err == nil || !strings.Contains(err.Error(), "300000 files") {
		t.Errorf("got %v", err)
	}
}

func TestLongNamesOfSkippedMembersAreRefused(t *testing.T) {
	const nameSize, endMarkerSize = 512 << 10, 1024
	one := tarOf(file(strings.Repeat("a", nameSize), ""))
	archive := bytes.Repeat(one[:len(one)-endMarkerSize], keptLimit.Bytes/nameSize+1)
	if _, err := readArchive(bytes.NewReader(archive)); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
}

func TestUnpackingIsBounded(t *testing.T) {
	for pattern, fits := range map[string]bool{
		"sys/devices/pci0000:00/%d/infiniband/m/ports/1/a/b/c/d/state": false,
		"sys/devices/" + strings.Repeat("a/", maxDepth) + "%d":         false,
		"sys/devices/system/memory/memory%d/a/b/c/d/e/f/g/h/state":     true,
	} {
		var entries []entry
		for i := range keptLimit.Items / 10 {
			entries = append(entries, file(fmt.Sprintf(pattern, i), ""))
		}
		if _, err := readArchive(bytes.NewReader(tarOf(entries...))); (err == nil) != fits || !fits && !strings.Contains(err.Error(), "over the limit") {
			t.Errorf("%s: got %v", pattern, err)
		}
	}
}

func TestLargeXZDictionaryIsRefusedByName(t *testing.T) {
	packed := xzOf(tarOf(file(boardID, "1")))
	header := packed[12:][:4*(int(packed[12])+1)] // of the first block
	body := header[:len(header)-4]
	body[4] = lzma.EncodeDictCap(192 << 20)
	binary.LittleEndian.PutUint32(header[len(body):], crc32.ChecksumIEEE(body))
	if _, err := gatherArchive(t, packed); err == nil || !strings.Contains(err.Error(), "128 MiB for an xz dictionary") {
		t.Errorf("got %v", err)
	}
}

func TestSosreport(t *testing.T) {
	const top = "sosreport-node7-2026-01-02-abcdefg/"
	facts, err := gatherArchive(t, xzOf(tarOf(
		file(top+"sys/module/mlx5_core/initstate", "live"),
		file(top+"sos_commands/host/hostname", "cn12.example.org\n"),
		file(top+"sos_commands/host/uptime", " 10:00:00 up 3 days,  4:05,  1 user,  load average: 0.1, 0.1, 0.1\n"),
		file(top+"sos_commands/date/date", "Fri Jan  2 10:00:00 UTC 2026\n"),
		file(top+"sos_commands/kernel/dmesg", "[    1.000000] mlx5_core 0000:3b:00.0: firmware version: 20.39.1002\n"),
		file(top+"sos_commands/infiniband/ibstat", "CA 'mlx5_0'\n\tPort 1:\n\t\tState: Active\n"),
		file(top+"sos_commands/infiniband/ibv_devinfo_-v", "hca_id:\tmlx5_0\n\tboard_id:\t\t\tMT_0000000223\n"),
		file(top+"sos_commands/infiniband/ibdev2netdev_-v", "0000:3b:00.0 mlx5_0 (MT4123 - MCX653105A-HDAT) ConnectX-6 fw 20.39.1002 port 1 (ACTIVE) ==> ib0 (Up)\n"),
		file(top+"sos_commands/infiniband/perfquery_-C_mlx5_0_-P_1", "# Port counters: Lid 5 port 1\nLinkDownedCounter:...............255\n"),
		file(top+"sos_commands/pci/lspci_-nnvv", "3b:00.0 Infiniband controller [0207]: Mellanox Technologies [15b3:101b]\n"),
		link(tar.TypeSymlink, top+"lspci", "sos_commands/pci/lspci_-nnvv"))))
	if err != nil || len(facts.Adapters()) != 1 {
		t.Fatalf("%+v, %v", facts, err)
	}
	a := facts.Adapters()[0]
	if chip, _ := a.Chip(); chip.Name != "ConnectX-6" || !fact.Is(a.Device.BoardID, "MT_0000000223") || !a.Ports[0].Active() ||
		!fact.Is(a.Ports[0].Counters.Or(nil)["link_downed"], 255) {
		t.Errorf("got %+v", a)
	}
	if facts.Name != "cn12.example.org" || facts.Uptime.Or(0).Truncate(time.Hour) != 76*time.Hour || !facts.Log.Known() || !facts.Time.Known() {
		t.Errorf("got %+v", facts)
	}
}

func FuzzArchive(f *testing.F) {
	f.Add(tarOf(file(boardID, "1"), file("../"+boardID, "2"), file("/dmesg", "3")))
	f.Fuzz(func(t *testing.T, archive []byte) {
		members, _ := readArchive(bytes.NewReader(archive))
		for _, m := range members {
			if !filepath.IsLocal(m.name) {
				t.Errorf("%q would be written outside the copy", m.name)
			}
		}
	})
}
