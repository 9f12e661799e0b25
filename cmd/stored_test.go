package cmd

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/history"
	"github.com/ibdoctor/ibdoctor/internal/host/snapshot"
	"github.com/ibdoctor/ibdoctor/internal/subnet"
	fabrichistory "github.com/ibdoctor/ibdoctor/internal/subnet/history"
)

var release = flag.String("release", "", "write every stored key into testdata/keys, for the release with this number")

// storedTypes are what users' files are decoded into.
var storedTypes = map[string]reflect.Type{
	"snapshot":       reflect.TypeFor[host.Facts](),
	"history":        reflect.TypeFor[history.State](),
	"sweep":          reflect.TypeFor[subnet.Map](),
	"fabric-history": reflect.TypeFor[fabrichistory.State](),
}

// No real host or fabric has a value for every key. These files do: each release encoded its own types, filled by [fill].
func TestEveryStoredKeyOpens(t *testing.T) {
	for kind, stored := range storedTypes {
		if *release != "" {
			writeEveryKey(t, filepath.Join("testdata/keys", kind+"."+*release+".json"), stored)
		}
		files, _ := filepath.Glob(filepath.Join("testdata/keys", kind+".*.json"))
		if len(files) == 0 {
			t.Errorf("no release has a %s", kind)
		}
		for _, file := range files {
			content, err := os.ReadFile(file)
			value := reflect.New(stored).Interface()
			if err == nil {
				err = json.Unmarshal(content, value)
			}
			if err != nil {
				t.Fatalf("%s: %v", file, err)
			}
			if lost := lostInWriting(content, value); lost != "" {
				t.Errorf("%s: %s", file, lost)
			}
		}
	}
}

// lostInWriting names a part of a file that is not in the JSON of what was read from it.
func lostInWriting(content []byte, read any) string {
	var before, now any
	again, err := json.Marshal(read)
	if err == nil {
		err = errors.Join(json.Unmarshal(content, &before), json.Unmarshal(again, &now))
	}
	if err != nil {
		return err.Error()
	}
	return firstLoss("", before, now, nil)
}

// reopens FILE...: each snapshot or history is read, and can be written again with every value.
func reopens(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		content := []byte(ts.ReadFile(file))
		var read any
		var err error
		switch filepath.Base(file) {
		case "state.json":
			read, err = history.Decode(content)
		case "fabric.json":
			read, err = fabrichistory.Decode(content)
		default:
			read, err = snapshot.Decode(content)
			var stored struct{ Facts json.RawMessage }
			ts.Check(json.Unmarshal(content, &stored))
			content = stored.Facts
		}
		ts.Check(err)
		if lost := lostInWriting(content, read); lost != "" {
			ts.Fatalf("%s: %s", file, lost)
		}
	}
}

func writeEveryKey(t *testing.T, file string, stored reflect.Type) {
	t.Helper()
	value := reflect.New(stored)
	fill(value.Elem(), nil)
	content, err := json.Marshal(value.Interface())
	if err != nil {
		t.Fatal(err)
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644) // a release's file never changes
	if err != nil {
		t.Fatal(err)
	}
	_, err = out.Write(append(content, '\n'))
	if err := errors.Join(err, out.Close()); err != nil {
		t.Fatal(err)
	}
}

// fill sets everything in a value to 1, true or "1". It leaves empty what is of a type that encloses it.
func fill(v reflect.Value, enclosing []reflect.Type) {
	enclosing = append(enclosing, v.Type())
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0).UTC()))
	case v.Type().Name() == "PCIAddress":
		v.SetString("0000:01:00.0")
	case strings.HasPrefix(v.Type().String(), "fact.Of["):
		field, _ := v.Type().FieldByName("value")
		value := reflect.New(field.Type.Elem())
		fill(value.Elem(), enclosing)
		content, _ := json.Marshal(map[string]any{"value": value.Interface()})
		if err := json.Unmarshal(content, v.Addr().Interface()); err != nil {
			panic(err)
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if (field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct) && field.Tag.Get("json") != "-" && !isRecursive(field.Type, enclosing) {
				fill(value, enclosing)
			}
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), enclosing)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), enclosing)
	case kind == reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), enclosing)
		}
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, enclosing)
		fill(value, enclosing)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.String:
		v.SetString("1")
	case kind == reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

func isRecursive(t reflect.Type, enclosing []reflect.Type) bool {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return slices.Contains(enclosing, t)
}
