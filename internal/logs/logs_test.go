package logs_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/text/encoding/unicode"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
)

var plainMessages = []string{
	"mlx4_core 0000:03:00.0: command 0x13 failed: fw status = 0x1",
	"mlx4_core 0000:03:00.0: Failed to initialize event queue table, aborting.",
	"<mlx4_ib> mlx4_ib_add: counter index 0 for port 1 allocated 0",
}

func formatted(prefix, ending string) string {
	return prefix + strings.Join(plainMessages, ending+prefix) + ending
}

func read(t *testing.T, text string) logs.Log {
	t.Helper()
	log, err := layers.Filter().Read("test", iotest.HalfReader(strings.NewReader(text)))
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func texts(log logs.Log) (list []string) {
	for _, r := range log.Records {
		list = append(list, r.Text)
	}
	return list
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy) string {
	text, _ := unicode.UTF16(order, bom).NewEncoder().String(formatted("", "\r\n"))
	return text
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, text)
	w.Close()
	return packed.String()
}

func TestEveryFormatGivesTheSameMessages(t *testing.T) {
	plain := formatted("", "\n")
	for name, text := range map[string]string{
		"no last newline":   strings.TrimSpace(plain),
		"CRLF":              formatted("", "\r\n"),
		"CR CR LF":          formatted("", "\r\r\n"),
		"CR":                formatted("", "\r"),
		"BOM":               "\ufeff" + plain,
		"UTF-16LE":          utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":          utf16(unicode.BigEndian, unicode.UseBOM),
		"gzip":              gzipped(plain),
		"prompts":           "[root@node7 ~]# dmesg | tail\n" + plain + "[root@node7 ~]#\n",
		"prose":             "It says:\n" + plain + "Any ideas?\n",
		"no-break spaces":   strings.ReplaceAll(plain, " ", "\u00a0"),
		"after a crash":     "Jan 2 03:04:05 node7 cron: hello\n" + strings.Repeat("\x00", 5000) + plain,
		"copytruncate":      strings.Repeat("\x00", 50_000) + plain,
		"colour":            formatted("\x1b[32m[    1.500000] \x1b[0m", "\x1b[0m\n"),
		"mail":              formatted("> > ", "\n"),
		"dmesg":             formatted("[   37.722095] ", "\n"),
		"dmesg -T":          formatted("[Wed Feb  5 14:24:37 2025] ", "\n"),
		"dmesg -r":          formatted("<3>[   37.722095] ", "\n"),
		"dmesg -x":          formatted("kern  :err   : [   37.722095] ", "\n"),
		"caller id":         formatted("[   37.722095][  T123] ", "\n"),
		"kmsg":              formatted("3,368,4477510,-;", "\n SUBSYSTEM=pci\n"),
		"syslog":            formatted("Feb  3 04:20:58 cn47 kernel: [20555.923385] ", "\n"),
		"ISO":               formatted("2025-10-22T00:05:35.923385+00:00 io26 kernel: ", "\n"),
		"pdsh":              formatted("node7: [   37.722095] ", "\n"),
		"clush, dmesg -t":   "node7: " + plainMessages[0] + "\nnode7: " + plainMessages[1] + "\n" + plainMessages[2],
		"dmesg -d":          formatted("[   37.722095 <    0.000012>] ", "\n"),
		"dmesg -d -t":       formatted("[<    0.000012>] ", "\n"),
		"dmesg -d -T":       formatted("[Wed Feb  5 14:24:37 2025 <    0.000012>] ", "\n"),
		"dmesg -H":          formatted("[Feb 5 14:24] ", "\n"),
		"dmesg -H, later":   formatted("[  +0.000012] ", "\n"),
		"dmesg -T, zh":      formatted("[三 2月  5 14:24:37 2025] ", "\n"),
		"dmesg --json":      "{\n   \"dmesg\": [\n      {\n" + formatted(`  "pri": 3,`+"\n"+`  "time":  1.5,`+"\n"+`  "msg": "`, "\"\n      },{\n"),
		"journal, fr":       formatted("févr. 05 14:24:37 cn47 kernel: ", "\n"),
		"RFC 3164":          formatted("<3>Feb  3 04:20:58 192.0.2.7 kernel: ", "\n"),
		"RFC 5424":          formatted(`<3>1 2025-10-22T00:05:35.9Z io26 kernel - - [meta id="\]1"][b] `+"\ufeff", "\n"),
		"BusyBox":           formatted("Feb  3 04:20:58 cn47 kern.err kernel: [20555.923385] ", "\n"),
		"netconsole":        formatted("Feb  3 04:20:58 cn47 [20555.923385] ", "\n"),
		"grep -n":           formatted("/var/log/messages-20250203:812:Feb  3 04:20:58 cn47 kernel: ", "\n"),
		"grep --colour":     strings.ReplaceAll(plain, "mlx", "\x1b[01;31m\x1b[Kmlx\x1b[m\x1b[K"),
		"srun -l":           formatted(" 12: ", "\n"),
		"mpirun":            formatted("[1,12]<stderr>:", "\n"),
		"mpirun 5":          formatted("[prterun-cn1-4012@1,12]<stderr>: ", "\n"),
		"torchrun":          formatted("[default3]:[rank11]: ", "\n"),
		"kubectl":           formatted("[pod/a-0/main] 2025-10-22T00:05:35.923385Z ", "\n"),
		"Docker":            formatted(`{"log":"`, `\n","stream":"stderr"}`+"\n"),
		"backquotes":        formatted("`", "`\n"),
		"prose after dmesg": formatted("[   37.722095] ", "\n") + "This is all that it says\n",
		"Markdown":          strings.ReplaceAll(plain, "0000:03:00.0", "[0000:03:00.0](http://0000:03:00.0/)"),
		"web archive":       strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace(formatted("> ", "\n")),
		"80 columns":        regexp.MustCompile(`.{80}`).ReplaceAllString(formatted("[   37.722095] ", "\n"), "$0\n"),
		"run together":      plainMessages[0] + " " + plainMessages[1] + "\n" + plainMessages[2],
		"narrow window":     strings.Replace(plain, "fw status", "fw\nstatus", 1),
		"one long line":     formatted("[   37.722095] ", " "),
		"wrapped": strings.NewReplacer("queue table", "queue\n> table", "status = ", "status =\n> ", "1 allocated", "1\n> allocated").
			Replace(formatted("> [   37.722095] ", "\n")),
		"quoted-printable": strings.NewReplacer("= ", "=3D ", "queue table", "queue t=\nable").Replace(formatted("[   37.722095] ", "\n")),
	} {
		if got := texts(read(t, text)); !slices.Equal(got, plainMessages) {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func wrapped(text, quoting string, width int) string {
	var all []string
	for line := range strings.Lines(text) {
		all = append(all, quoting)
		for word := range strings.FieldsSeq(line) {
			if len(all[len(all)-1])+len(word) > width {
				all = append(all, quoting)
			}
			all[len(all)-1] += word + " "
		}
	}
	return strings.ReplaceAll(strings.Join(all, "\n"), " \n", "\n")
}

func TestWrappedLinesAreJoined(t *testing.T) {
	for _, stamp := range []string{"[37.722095] ", "[Wed Feb 5 14:24:37 2025] ", "Feb 3 04:20:58 cn47 kernel: [20555.923385] "} {
		for width := logs.MinWrap; width <= 132; width++ {
			text := wrapped(formatted(stamp, "\n"), "> ", width)
			if got := texts(read(t, text)); !slices.Equal(got, plainMessages) {
				t.Errorf("at %d columns, got %q from\n%s", width, got, text)
			}
		}
	}
}

func TestPrefixesAreRecorded(t *testing.T) {
	log := read(t, "other\nFeb 29 04:20:58 cn47 kernel: mlx4 a\nFeb 29 04:21:00 cn47 kernel: mlx4 b\n3,1,2500000,-;mlx4 c\n<6>mlx4 d\n")
	a, b, c, d := log.Records[0], log.Records[1], log.Records[2], log.Records[3]
	if gap, _ := b.Since(a); a.Host != "cn47" || a.Line != 2 || a.Place() != "Feb 29 04:20:58" || gap != 2*time.Second {
		t.Errorf("syslog: %+v, %+v", a, b)
	}
	if !c.Error || c.Uptime.Or(0) != 2500*time.Millisecond || d.Error || log.Lines != 5 {
		t.Errorf("priorities: %+v, %+v in %d lines", c, d, log.Lines)
	}
}

func TestEveryJournalFormat(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/journalctl.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, form := range archive.Files {
		for _, before := range []string{"", "$ journalctl -k\n"} {
			log := read(t, before+string(form.Data))
			if !slices.Equal(texts(log), plainMessages) {
				t.Fatalf("%s: got %q", form.Name, texts(log))
			}
			if form.Name == "cat" {
				continue
			}
			second, third := log.Records[1], log.Records[2]
			gap, _ := third.Since(second)
			if gap.Round(time.Second) != time.Second || third.Program != "kernel" || (third.Host == "cn47") == strings.HasSuffix(form.Name, "no-hostname") {
				t.Errorf("%s: got %+v after %+v", form.Name, third, second)
			}
		}
	}
}

func TestHostAndProgram(t *testing.T) {
	const date = "Feb 3 04:20:58"
	for log, want := range map[string]logs.Record{
		date + " cn4 OpenSM[7]: SM port is down":                {Text: "OpenSM[7]: SM port is down", Host: "cn4", Program: "OpenSM", Date: date},
		date + " 012345 [F00D] 0x01 -> a: ERR 3113: b":          {Text: "0x01 -> a: ERR 3113: b", Date: date},
		date + " cn4 reboot-tool: running /sbin/rmmod mlx4_ib":  {Text: "reboot-tool: running /sbin/rmmod mlx4_ib", Host: "cn4", Program: "reboot-tool", Date: date},
		date + " mlx5-lab cron[1]: hello":                       {},
		date + " infiniband mlx5_0: a":                          {Text: "infiniband mlx5_0: a", Date: date},
		date + " mlx5_core ens1: a":                             {Text: "mlx5_core ens1: a", Date: date},
		"node7: ibwarn: [1] a":                                  {Text: "ibwarn: [1] a", Host: "node7"},
		"node7: ib0: a":                                         {Text: "ib0: a", Host: "node7"},
		"sminfo: iberror: a":                                    {Text: "sminfo: iberror: a"},
		"hsn0: multicast join failed":                           {Text: "hsn0: multicast join failed"},
		"ib0: ipoib_cm_handle_tx_wc: a":                         {Text: "ib0: ipoib_cm_handle_tx_wc: a"},
		"gpu2:301:302 [1] NCCL WARN a":                          {Text: "NCCL WARN a", Host: "gpu2"},
		"[1738765478.000123] [gpu2:301  :0] a.c:1 UCX  ERROR":   {Text: "a.c:1 UCX ERROR", Host: "gpu2", Date: "2025-02-05T14:24:38Z"},
		"---------------\ncn[1-3] (3)\n---------------\nib0: a": {Text: "ib0: a", Host: "cn[1-3]"},
		"fib_trie: zlib_inflate of glib0: librdma":              {},
		`{"MESSAGE":[105,98,48,58,32,27,91,109,97]}`:            {Text: "ib0: a"},
	} {
		var got logs.Record
		if _, err := layers.Filter().Scan(strings.NewReader(log), func(r logs.Record) { got = r }); err != nil {
			t.Fatal(err)
		}
		if got.Line = 0; !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v", log, got)
		}
	}
}

func TestADumpJoinsItsMessage(t *testing.T) {
	const row = "00 00 00 00 00 00 81 15 00 00 00 00 00 00 00 d2"
	log := read(t, "[ 1.000000] mlx5_0: dump error cqe\n"+strings.Repeat("[ 1.000001] 00000010: "+row+"\n", 5)+"[ 2.000000] mlx5_0: dump error cqe\n")
	if want := []string{"mlx5_0: dump error cqe" + strings.Repeat(" "+row, 4), "mlx5_0: dump error cqe"}; !slices.Equal(texts(log), want) {
		t.Errorf("got %q", texts(log))
	}
}

func TestAge(t *testing.T) {
	now := time.Date(2026, time.January, 1, 1, 0, 0, 0, time.FixedZone("", 3600))
	for stamp, want := range map[string]time.Duration{
		"[ 3540.000000]":                        time.Minute,
		"Dec 31 23:00:00 a kernel: [ 1.000000]": 2 * time.Hour,
		"[Tue Dec 31 01:00:00 2024]":            366 * 24 * time.Hour,
		"2025-12-31T23:30:00,000000+00:00":      30 * time.Minute,
		"2025-12-31T18:00:00-0500 a kernel:":    time.Hour,
		"[Jan 1 00:50]":                         10 * time.Minute,
		"Wed 2025-12-31 23:00:00 UTC a kernel:": time.Hour,
		"Thu 2026-01-01 02:00:00 +03 a kernel:": time.Hour,
		"1767222000.000000 a kernel:":           time.Hour,
		"":                                      -1,
	} {
		age, known := read(t, stamp+" "+plainMessages[0]).Records[0].Age(fact.Known(now), fact.Known(time.Hour))
		if known != (want >= 0) || known && age != want {
			t.Errorf("%q: got %v, %v", stamp, age, known)
		}
	}
}

func TestNonLogInputIsRejected(t *testing.T) {
	for content, want := range map[string]string{
		"\x7fELF\x02\x01\x01\x00\x00\x03\x00>\x01":                  "binary",
		strings.Repeat("\x00", 5000):                                "binary",
		"\xfd7zXZ\x00":                                              "cut off",
		utf16(unicode.LittleEndian, unicode.IgnoreBOM):              "UTF-8",
		"dmesg: read kernel buffer failed: Operation not permitted": "as root",
		"-- No entries --\n":                                        "as root",
		"LPKSHHRH":                                                  "journalctl",
		gzipped(formatted("", "\n"))[:40]:                           "unexpected EOF",
	} {
		if _, err := layers.Filter().Read("test", strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.12q: got %v, want %q", content, err, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(formatted("> Feb  3 04:20:58 cn47 kernel: [20555.923385] ", "\r\n"))
	f.Add("{\n\t\"MESSAGE\" : \"ib0: a\"\n}\n---------------\ncn1\n---------------\ncn2: [cn1:1:0] dump error cqe\n")
	f.Add(wrapped(formatted("<3>1 2025-10-22T00:05:35Z a kernel - - - [Feb 5 14:24] ", "\n"), "", 70))
	f.Add(formatted("3,368,4477510,-;", "=\n"))
	f.Add("00000000 0 00:00:00 kernel: mlx4") // a date as long as an ISO one, until its space goes
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = layers.Filter().Scan(io.LimitReader(strings.NewReader(text), 1<<16), func(r logs.Record) {
			if r.Text == "" || strings.ContainsAny(r.Text, "\r\n") {
				t.Errorf("got the record %q", r.Text)
			}
			r.Since(r)
		})
	})
}
