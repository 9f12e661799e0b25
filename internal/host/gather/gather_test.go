package gather

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/fixtures"
	"github.com/ibdoctor/ibdoctor/hw"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/sys/wire"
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

func gatherFrom(t *testing.T, path string) (*host.Facts, error) {
	t.Helper()
	return Read(t.Context(), path, Wants{Log: true, VPD: true, PCIe: true, Traffic: true, SM: true}, time.Minute)
}

func TestFactsSurviveJSON(t *testing.T) {
	options := cmp.Options{
		cmp.Exporter(func(reflect.Type) bool { return true }),
		cmp.Transformer("Text", func(gap fact.Gap) string {
			return strings.TrimPrefix(string(gap.Reason), string(fact.NotCaptured)) + gap.Detail
		}),
		cmpopts.IgnoreFields(hw.Interface{}, "Index"), // only the reader uses it
	}
	for _, h := range fixtures.Hosts() {
		facts, back := must(gatherFrom(t, written(t, "include "+h.Name))), host.NewFacts()
		err := json.Unmarshal(must(json.Marshal(facts)), back)
		if diff := cmp.Diff(facts, back, options); err != nil || diff != "" || len(back.Adapters()) == 0 {
			t.Errorf("%s: %v\n%s", h.Name, err, diff)
		}
	}
}

// fill sets every exported field, at every depth, and gives each list and map one element.
func fill(t *testing.T, v reflect.Value, outer ...reflect.Type) {
	t.Helper()
	if slices.Contains(outer, v.Type()) { // a bond's members are interfaces too
		return
	}
	outer = append(outer, v.Type())
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(-7)
	case v.CanUint():
		v.SetUint(7)
	case v.CanFloat():
		v.SetFloat(0.7)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("text")
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), outer...)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0), outer...)
	case kind == reflect.Array:
		fill(t, v.Index(0), outer...)
	case kind == reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(t, element, outer...)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), element)
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if isFact := v.Type().PkgPath() == reflect.TypeFor[fact.Gap]().PkgPath(); field.IsExported() || isFact && field.Name == "value" {
				fill(t, reflect.NewAt(field.Type, value.Addr().UnsafePointer()).Elem(), outer...)
			}
		}
	default:
		t.Errorf("a %s cannot be sent to or from the child", v.Type())
	}
}

func TestEveryFieldOfAJobAndOfTheFactsCanBeSent(t *testing.T) {
	var got, want struct {
		Job   job
		Facts host.Facts
	}
	fill(t, reflect.ValueOf(&want).Elem())
	if err := wire.Decode(wire.Append(nil, &want), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v\ngot  %+v\nwant %+v", err, got, want)
	}
}

func TestACopyMayHaveANameThatIsNotUTF8(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "caf\xe9")
	if err := os.Rename(written(t, "include healthy"), dir); err != nil {
		t.Fatal(err)
	}
	if facts, err := gatherFrom(t, dir); err != nil || len(facts.Adapters()) == 0 {
		t.Errorf("got %+v, %v", facts, err)
	}
}

func TestAStuckReadHidesNoOtherDevice(t *testing.T) {
	const state = "sys/class/infiniband/mlx5_0/ports/1/state"
	dir := written(t, "include healthy\nremove "+state)
	if err := syscall.Mkfifo(filepath.Join(dir, state), 0o600); err != nil {
		t.Fatal(err)
	}
	adapters := must(Read(t.Context(), dir, Wants{}, 2*time.Second)).Adapters()
	stuck, other := adapters[0], adapters[1]
	if !stuck.Device.Ports.Lacks(fact.TimedOut) || !stuck.Device.BoardID.Known() || len(other.Ports) != 1 {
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

func TestAStuckVPDDoesNotUseUpTheDeadline(t *testing.T) {
	const address = "0000:3b:00.0"
	dir := written(t, "include healthy")
	if err := syscall.Mkfifo(filepath.Join(dir, "sys/bus/pci/devices", address, "vpd"), 0o600); err != nil {
		t.Fatal(err)
	}
	facts := must(Read(t.Context(), dir, Wants{VPD: true}, 4*time.Second))
	if facts.TimedOut || !facts.VPDs[address].Lacks(fact.TimedOut) || len(facts.Adapters()[0].Ports) != 1 {
		t.Errorf("got %+v", facts)
	}
}
