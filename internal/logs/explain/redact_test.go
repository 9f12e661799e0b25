package explain_test

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/fixtures/samples"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/snapshot"
	"github.com/ibdoctor/ibdoctor/internal/logs"
	"github.com/ibdoctor/ibdoctor/internal/logs/catalog/layers"
	"github.com/ibdoctor/ibdoctor/internal/logs/explain"
)

// scan keeps the lines of jobs and tools too, of which a snapshot has only those that name a driver first.
func scan(t *testing.T, text string) (records []logs.Record) {
	t.Helper()
	_, err := layers.Filter().Scan(strings.NewReader(text), func(r logs.Record) { records = append(records, r) })
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func hostWith(records ...logs.Record) *host.Facts {
	facts := host.NewFacts()
	facts.Log = fact.Known(logs.Log{Records: records})
	return facts
}

func redact(t *testing.T, records []logs.Record) []logs.Record {
	t.Helper()
	content, err := snapshot.Encode(hostWith(records...), true)
	if err != nil {
		t.Fatal(err)
	}
	facts, err := snapshot.Decode(content)
	if err != nil {
		t.Fatal(err)
	}
	return facts.Log.Or(logs.Log{}).Records
}

func verdicts(records ...logs.Record) (list []string) {
	for _, f := range explain.OfHost(hostWith(records...)).Result().Findings {
		list = append(list, fmt.Sprint(f.ID, " ", f.Severity, " ", f.Title))
	}
	return list
}

func causes(records ...logs.Record) (list []string) {
	for _, f := range explain.OfHost(hostWith(records...)).Result().Findings {
		list = append(list, fmt.Sprint(f.Causes))
	}
	return list
}

func texts(records []logs.Record) (text string) {
	for _, r := range records {
		text += r.Text + "\n"
	}
	return text
}

func wantSame(t *testing.T, describe func(...logs.Record) []string, before, after []logs.Record) {
	t.Helper()
	if want, got := describe(before...), describe(after...); !slices.Equal(got, want) {
		t.Errorf("%.2000s\ngives %q, but\n%.2000s\ngives %q", texts(before), want, texts(after), got)
	}
}

// wantSameOfLog asks for the same causes only of the lines that a snapshot holds.
func wantSameOfLog(t *testing.T, text string) {
	t.Helper()
	all := scan(t, text)
	wantSame(t, verdicts, all, redact(t, all))
	kept, err := layers.Filter().Read("", strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	wantSame(t, causes, kept.Records, redact(t, kept.Records))
}

func TestRedactionKeepsTheDiagnosisOfEveryExample(t *testing.T) {
	examples := explain.AllExamples()
	for _, example := range examples {
		wantSameOfLog(t, example)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
		wantSameOfLog(t, strings.Join(examples[:100], "\n"))
	}
}

func TestRedactionKeepsTheDiagnosisOfRealLogs(t *testing.T) {
	for _, dir := range []string{"logs", "reports"} {
		for _, row := range samples.Table(t, dir+"/cases.tsv") {
			text, err := os.ReadFile(samples.Path(t, dir+"/"+row[0]))
			if err != nil {
				t.Fatal(err)
			}
			wantSameOfLog(t, string(text))
		}
	}
}

// An entry's functions may read text that its example lacks. That belongs in its layer's Preserve or Phrases.
func TestRedactionKeepsWhatEntriesRead(t *testing.T) {
	const mlx4, mlx5 = "mlx4_core 0000:03:00.0: ", "mlx5_core 0000:3b:00.0: "
	for _, text := range []string{
		mlx4 + "QUERY_FW command failed, aborting",
		mlx4 + "NOP command failed to generate MSI-X interrupt IRQ 3)",
		mlx4 + "LSO is not supported, please upgrade to later FW version to use LSO",
		mlx4 + "SW2HW_NOVEL command failed (-5)",
		mlx5 + "mlx5_sriov_enable:100:(pid 5): pci_enable_sriov failed : -12",
		mlx5 + "mlx5_lag_novel:100:(pid 5): cannot frobnicate",
		mlx5 + "mlx5_lag_novel:100:(pid 5): frobnicating",
		mlx5 + "frobnicator is unavailable",
		mlx5 + "frobnicator is corrupted\n" + mlx5 + "[ 900.0] defrobnicator is corrupted",
		mlx5 + "Port module event[error]: module 0, Cable error, Bus stuck (I2C or data shorted)",
		"ib_mthca 0000:04:00.0: Catastrophic error detected: uplink bus error",
		"mlx5_core: unknown parameter 'novel' ignored",
		"mlx5_core: Unknown parameter `novel'",
		"modprobe: ERROR: could not insert 'mlx5_core': Key was rejected by service",
		"modprobe: ERROR: could not insert 'mlx5_core': Exec format error",
		"modprobe: ERROR: could not insert 'nvidia_peermem': Invalid argument",
		"Mar 20 03:58:22 cn60 modprobe[12]: novel: Unknown symbol ib_register_client",
		"Mar 20 03:58:22 cn60 modprobe[12]: InfiniBand said: " + mlx5 + "Fatal error 1 detected",
		"Linux version 6.4.0-rc3-site\n" + mlx4 + "command 0x13 failed: fw status = 0x3",
		"NETDEV WATCHDOG: ib_store (mlx5_core): transmit queue 3 timed out",
		"mlx4_en: store17: TX timeout on queue: 3",
		"mlx5_gpu7:novel:12:(pid 5): reg umr failed (6)",
		"ibs5_store: multicast join failed for ff12:401b:8000:0000:0000:0000:ffff:ffff, status -22",
		"ib0: multicast join failed for ff12:601b:ffff:0000:0000:0001:ff17:2b40, status -22",
		"{1}[Hardware Error]: event severity: info\n{1}[Hardware Error]:   device_id: 0000:3b:00.0",
		"3b:00.0 Infiniband controller: Mellanox Technologies\npcieport 0000:3a:00.0: AER: Corrected error received: 0000:3b:00.0",
		"pci 0000:5e:00.0: [144d:a808] type 00 class 0x010802\npcieport 0000:3a:00.0: AER: Corrected error received: 0000:5e:00.0",
	} {
		if len(verdicts(scan(t, text)...)) == 0 {
			t.Errorf("%q gives no finding", text)
		}
		wantSameOfLog(t, text)
	}
}

// secrets are followed by the parts of them that must not be left either.
var secrets = [][]string{
	{"gpu17"}, {"phoenix"}, {"master"}, {"summit"}, {"payroll"}, {"Tiger"}, {"secret_app", "secret"}, {"cafe01"}, {"db27"}, {"größ"},
	{"stor03.acme.example", "stor03", "acme"}, {"rack-7731", "rack", "7731"}, {"/home/alice/run", "alice"}, {"ib_gpu17", "gpu"}, {"mlx5_west", "west"},
	{"nqn.2014-08.org.acme:payroll", "acme", "payroll"}, {"projx-OST0004", "projx"}, {"RFE1234A56789", "56789"}, {"MT2011X12345", "X12345"}, {"884412097"},
	{"10.219.183.144", "219", "183"}, {"10.219.183.144:4420", "219"}, {"10.219.183.144@o2ib3", "219"}, {"10.219.183.[144-150]", "219"}, {"7731@gni", "7731"},
	{"10-219-183-144", "219"}, {"10_219_183_144", "219"}, {"10 219 183 144", "219"}, {"182171536"}, {"0x500000adbb790", "adbb790"},
	{"2001:db8:7731::9942", "db8", "7731", "9942"}, {"[2001:7731::9942]:20049", "7731", "9942"}, {"::ffff:10.219.183.144", "219"}, {"fd42:7731::", "7731"},
	{"fe80::e42:a103:17:2b40", "a103", "2b40"}, {"fe80:0000:0000:0000:0c42:a103:0017:2b40", "a103", "2b40"},
	{"0c:42:a1:97:2b:e4", "a1:97", "2b:e4"}, {"0C-42-AB-97-2B-E4", "-97", "2B-"}, {"0c42.a197.2be4", "a197", "2be4"}, {"0c42a1972be4", "a197"},
	{"0x0c42a10300172b40", "a103"}, {"0c42:a103:0017:2b40", "a103"}, {"ibx0c42a10300172b40", "a103"}, {"0x0c42 0xa103 0x0017 0x2b40", "a103"},
}

// anyWord takes a PCI address or a version for one word: with a number planted in it, it would be another.
var anyWord = regexp.MustCompile(`(?:[0-9a-f]+[:.])+[0-9a-f]+\b(?:-\d\b)?|\w+`)

// In the place of a code, a count, a version or a PCI address, what starts with a number is read as one.
var (
	number           = regexp.MustCompile(`^(?:0x)?[0-9A-Fa-f]{1,8}$|^[0-9a-f:]+(?:\.\d+){1,2}$`)
	afterNumber      = regexp.MustCompile(`\d[ -]$`)
	startsWithNumber = regexp.MustCompile(`^(?:0x)?[0-9A-Fa-f]+\b|^rack-`)
)

// plant returns the example once with a secret in place of each word, and once with one before it.
func plant(example string, random *rand.Rand) (variants []string, planted [][]string) {
	end := len(example)
	for _, at := range append(anyWord.FindAllStringIndex(example, -1), []int{end, end}) {
		before := example[:at[0]]
		if at[0] == end {
			before += " "
		}
		takesNumber := number.MatchString(example[at[0]:at[1]]) || afterNumber.MatchString(before)
		for _, rest := range []string{example[at[1]:], " " + example[at[0]:]} {
			secret := secrets[random.IntN(len(secrets))]
			for takesNumber && startsWithNumber.MatchString(secret[0]) {
				secret = secrets[random.IntN(len(secrets))]
			}
			variants = append(variants, before+secret[0]+rest)
			planted = append(planted, secret)
		}
	}
	return variants, planted
}

func TestNoSecretSurvivesInAnyPlaceOfAnyExample(t *testing.T) {
	for _, example := range explain.AllExamples() {
		random := rand.New(rand.NewPCG(uint64(crc32.ChecksumIEEE([]byte(example))), 1)) // so that a new entry changes no other's cases
		clean := scan(t, example)
		variants, planted := plant(clean[len(clean)-1].Text, random)
		var before []logs.Record
		for i, text := range variants {
			before = append(before, logs.Record{Text: text, Line: i + 1})
		}
		after := redact(t, before)
		for i := range after {
			for _, part := range planted[i] {
				if strings.Count(after[i].Text, part) > strings.Count(example, part) {
					t.Errorf("%q is left of\n%s\n%s", part, before[i].Text, after[i].Text)
				}
			}
			wantSame(t, verdicts, before[i:i+1], after[i:i+1])
		}
	}
}
